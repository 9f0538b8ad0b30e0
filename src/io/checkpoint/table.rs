//! The bytes of the table of items, and the limits on what it may say.

use std::collections::HashSet;

use bytemuck::Pod;

use super::header::{HEADER_BYTES, take};
use super::item::{Attribute, Axis, Content, Item, Numbers};
use crate::error::{Result, bail, error};
use crate::kernel::scalar::ScalarType::{self, Bool, F32, F64, I32, I64, U8, U16, U32, U64};
use crate::particle::saved::Counts;

const MOST_TABLE_BYTES: u64 = 4 << 20;
const MOST_ITEMS: u64 = 1 << 14;
const MOST_NAME_BYTES: u64 = 255;
const MOST_STATE_BYTES: u64 = 1 << 30;
const MOST_AXES: u64 = 8;
const MOST_ATTRIBUTES: u64 = 1 << 10;
const MOST_SCALARS: u64 = 1 << 16;

const STATE: u8 = 1;
const FIELD: u8 = 2;
const PARTICLES: u8 = 3;

/// Their codes count from 1.
const SCALARS: [ScalarType; 9] = [I32, U32, I64, U64, F32, F64, Bool, U8, U16];

pub(super) fn check_size(bytes: u64, items: u64) -> Result<()> {
    check_count("the number of items", items, 0, MOST_ITEMS)?;
    check_count("the table's length in bytes", bytes, 0, MOST_TABLE_BYTES)
}

fn check_count(what: &str, count: u64, least: u64, most: u64) -> Result<()> {
    if !(least..=most).contains(&count) {
        bail!(InvalidInput, "{what} is {count}, and must be from {least} to {most}");
    }
    Ok(())
}

/// An item's entry. What [`decode`] would refuse is refused here, before any of it is written.
pub(super) fn encode(name: &str, content: &Content, checksum: u32) -> Result<Vec<u8>> {
    let mut entry = Writer(Vec::new());
    entry.name(name);
    entry.put(checksum);
    match content {
        Content::State { bytes } => {
            entry.put(STATE);
            entry.put(*bytes);
        }
        Content::Field { axes, element } => {
            entry.put(FIELD);
            entry.axes(axes);
            entry.numbers(*element);
        }
        Content::Particles { axes, counts, attributes } => {
            entry.put(PARTICLES);
            entry.axes(axes);
            entry.put([counts.total, counts.next_id]);
            counts.absorbed.iter().for_each(|&faces| entry.put(faces));
            entry.count(attributes.len());
            for attribute in attributes {
                entry.name(&attribute.name);
                entry.numbers(attribute.numbers);
            }
        }
    }
    Reader(&entry.0).item(0)?;
    Ok(entry.0)
}

/// The `count` items of a table, whose data must fill the file from the header to `data_end`.
pub(super) fn decode(table: &[u8], count: u32, data_end: u64) -> Result<Vec<Item>> {
    let (mut reader, mut items, mut end) = (Reader(table), Vec::new(), HEADER_BYTES as u64);
    for number in 0..count {
        let item =
            reader.item(end).map_err(|error| error.context(format_args!("item {number}")))?;
        end = end.saturating_add(item.bytes);
        items.push(item);
    }
    if !reader.0.is_empty() {
        bail!(InvalidInput, "its table goes on for {} bytes after the last item", reader.0.len());
    }
    if end != data_end {
        bail!(InvalidInput, "its items end at byte {end}, but its table starts at {data_end}");
    }
    check_distinct(items.iter().map(|item| &*item.name))?;
    Ok(items)
}

fn check_distinct<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|&name| !seen.insert(name)) {
        Some(name) => bail!(InvalidInput, "the name {name:?} is used twice"),
        None => Ok(()),
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn put<T: Pod>(&mut self, value: T) {
        self.0.extend_from_slice(bytemuck::bytes_of(&value));
    }

    fn count(&mut self, count: usize) {
        self.put(u32::try_from(count).unwrap_or(u32::MAX));
    }

    fn name(&mut self, name: &str) {
        self.count(name.len());
        self.0.extend_from_slice(name.as_bytes());
    }

    fn numbers(&mut self, numbers: Numbers) {
        let code = SCALARS.iter().position(|&scalar| scalar == numbers.scalar).map_or(0, |n| n + 1);
        self.put(code as u8);
        self.count(numbers.count);
    }

    fn axes(&mut self, axes: &[Axis]) {
        self.count(axes.len());
        for axis in axes {
            self.put(axis.cells);
            self.put([axis.origin, axis.spacing]);
            self.put([axis.is_periodic, axis.is_nodal].map(u8::from));
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<T: Pod>(&mut self) -> Result<T> {
        take(&mut self.0).ok_or_else(|| error!(InvalidInput, "the table ends inside it"))
    }

    fn count(&mut self, what: &str, most: u64) -> Result<usize> {
        let count = self.take::<u32>()?;
        check_count(what, count.into(), 1, most).map(|()| count as usize)
    }

    fn flag(&mut self) -> Result<bool> {
        let flag = self.take::<u8>()?;
        check_count("a flag", flag.into(), 0, 1).map(|()| flag == 1)
    }

    fn name(&mut self) -> Result<String> {
        let length = self.count("a name's length in bytes", MOST_NAME_BYTES)?;
        let bytes = (0..length).map(|_| self.take()).collect::<Result<_>>()?;
        String::from_utf8(bytes).map_err(|_| error!(InvalidInput, "a name is not UTF-8"))
    }

    fn numbers(&mut self) -> Result<Numbers> {
        let code = self.take::<u8>()?;
        check_count("the code of a scalar", code.into(), 1, SCALARS.len() as u64)?;
        let count = self.count("the number of scalars in a value", MOST_SCALARS)?;
        Ok(Numbers { scalar: SCALARS[code as usize - 1], count })
    }

    fn axes(&mut self) -> Result<Vec<Axis>> {
        let axes = (0..self.count("the number of axes", MOST_AXES)?).map(|_| {
            let (cells, [origin, spacing]) = (self.take()?, self.take::<[f64; 2]>()?);
            Ok(Axis { cells, origin, spacing, is_periodic: self.flag()?, is_nodal: self.flag()? })
        });
        axes.collect()
    }

    fn particles(&mut self) -> Result<Content> {
        let (axes, [total, next_id]) = (self.axes()?, self.take::<[u64; 2]>()?);
        let absorbed = axes.iter().map(|_| self.take()).collect::<Result<Vec<[u64; 2]>>>()?;
        let made: u128 = absorbed.iter().flatten().chain([&total]).map(|&n| u128::from(n)).sum();
        if made > next_id.into() {
            bail!(InvalidInput, "{made} particles are kept or absorbed, with only {next_id} ids");
        }
        let attributes = (0..self.count("the number of attributes", MOST_ATTRIBUTES)?)
            .map(|_| Ok(Attribute { name: self.name()?, numbers: self.numbers()? }))
            .collect::<Result<Vec<_>>>()?;
        check_distinct(attributes.iter().map(|attribute| &*attribute.name))?;
        let scalars = attributes.iter().map(|attribute| attribute.numbers.count as u64).sum();
        check_count("the number of scalars in a particle", scalars, 1, MOST_SCALARS)?;
        Ok(Content::Particles { axes, counts: Counts { total, next_id, absorbed }, attributes })
    }

    fn item(&mut self, offset: u64) -> Result<Item> {
        let (name, checksum) = (self.name()?, self.take()?);
        let content = match self.take()? {
            STATE => {
                let bytes = self.take()?;
                check_count("a state's length in bytes", bytes, 0, MOST_STATE_BYTES)?;
                Content::State { bytes }
            }
            FIELD => Content::Field { axes: self.axes()?, element: self.numbers()? },
            PARTICLES => self.particles()?,
            kind => bail!(InvalidInput, "there is no kind of item with the code {kind}"),
        };
        let Some(bytes) = content.bytes() else {
            bail!(InvalidInput, "its length does not fit in 64 bits")
        };
        Ok(Item { name, content, offset, bytes, checksum })
    }
}

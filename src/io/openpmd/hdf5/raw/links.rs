//! The links of a group, in each of the three ways that HDF5 keeps them.

use std::collections::BTreeMap;
use std::ffi::CStr;

use super::header::{LINK, LINK_INFO, SYMBOL_TABLE};
use super::{Fields, Raw, dense};
use crate::error::Result;
use crate::io::openpmd::hdf5::guard::damaged;

/// In one path, as in the HDF5 library.
const MOST_SOFT_LINKS: u32 = 16;

pub(super) type Links = BTreeMap<String, Target>;

#[derive(Clone)]
pub(super) enum Target {
    Header(u64),
    Path(String),
    OtherFile,
}

impl Raw {
    /// The names of all links of the group at `path`, in order.
    pub(crate) fn names(&mut self, path: &str) -> Result<Vec<String>> {
        let group = self.find(path)?;
        Ok(self.links_of(group)?.keys().cloned().collect())
    }

    /// The address of the header of the object at `path`.
    pub(super) fn find(&mut self, path: &str) -> Result<u64> {
        self.follow(self.root, path, &mut 0)
    }

    fn follow(&mut self, group: u64, path: &str, soft_links: &mut u32) -> Result<u64> {
        let mut place = if path.starts_with('/') { self.root } else { group };
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            place = match self.links_of(place)?.get(name).cloned() {
                Some(Target::Header(address)) => address,
                Some(Target::Path(path)) if *soft_links < MOST_SOFT_LINKS => {
                    *soft_links += 1;
                    self.follow(place, &path, soft_links)?
                }
                _ => return Err(damaged(format_args!("the link {name} leads nowhere"))),
            };
        }
        Ok(place)
    }

    fn links_of(&mut self, group: u64) -> Result<&Links> {
        if !self.links.contains_key(&group) {
            let mut links = Links::new();
            for (kind, body) in self.messages(group)? {
                match kind {
                    SYMBOL_TABLE => self.add_symbols(Fields(&body), &mut links)?,
                    LINK => self.add_link(Fields(&body), &mut links)?,
                    LINK_INFO => (self.dense_messages(&body, dense::LINKS)?.iter())
                        .try_for_each(|message| self.add_link(Fields(message), &mut links))?,
                    _ => {}
                }
            }
            self.links.insert(group, links);
        }
        Ok(&self.links[&group])
    }

    fn add_link(&self, mut message: Fields, links: &mut Links) -> Result<()> {
        let (_version, flags) = (message.number(1)?, message.number(1)?);
        let kind = if flags & 8 != 0 { message.number(1)? } else { 0 };
        message.skip_if(flags & 4 != 0, 8)?;
        message.skip_if(flags & 0x10 != 0, 1)?;
        let text = |message: &mut Fields, length_bytes| {
            let length = message.size(length_bytes)?;
            message.take(length).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
        };
        let name = text(&mut message, 1 << (flags & 3))?;
        let target = match kind {
            0 => Target::Header(message.number(self.address_bytes)?),
            1 => Target::Path(text(&mut message, 2)?),
            _ => Target::OtherFile,
        };
        links.insert(name, target);
        Ok(())
    }

    /// The oldest way: a B-tree whose leaves point to symbols, with their names in a heap.
    fn add_symbols(&self, mut table: Fields, links: &mut Links) -> Result<()> {
        const SOFT_LINK: u64 = 2;
        let (address, length) = (self.address_bytes, self.length_bytes);
        let mut nodes = vec![table.number(address)?];
        let heap = self.local_heap(table.number(address)?)?;
        // Names that overlap could otherwise take far more memory than the file has.
        let mut unused = heap.len();
        let mut text = |offset: usize| {
            let text = heap.get(offset..).and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
            let text = text.filter(|text| text.count_bytes() < unused);
            let text = text.ok_or_else(|| damaged("a name is not in its heap"))?;
            unused -= text.count_bytes() + 1;
            Result::<_>::Ok(text.to_string_lossy().into_owned())
        };
        while let Some(node) = nodes.pop() {
            let start = self.read(node, 8)?;
            let count = Fields(&start[6..]).size(2)?;
            if start.starts_with(b"TREE") {
                let bytes =
                    self.block(node, b"TREE", 4 + 2 * address + count * (length + address))?;
                let mut children = Fields(&bytes);
                children.take(4 + 2 * address)?;
                for _ in 0..count {
                    children.take(length)?;
                    nodes.push(children.number(address)?);
                }
                continue;
            }
            let bytes = self.block(node, b"SNOD", 4 + count * (length + address + 24))?;
            let mut symbols = Fields(&bytes[4..]);
            for _ in 0..count {
                let (name, header) = (text(symbols.size(length)?)?, symbols.number(address)?);
                let (kind, mut scratch) = (symbols.number(4)?, Fields(&symbols.take(20)?[4..]));
                let target = match kind {
                    SOFT_LINK => Target::Path(text(scratch.size(4)?)?),
                    _ => Target::Header(header),
                };
                links.insert(name, target);
            }
        }
        Ok(())
    }

    fn local_heap(&self, address: u64) -> Result<Vec<u8>> {
        let header =
            self.block(address, b"HEAP", 4 + 2 * self.length_bytes + self.address_bytes)?;
        let mut header = Fields(&header);
        header.take(4)?;
        let (bytes, _free) = (header.number(self.length_bytes)?, header.take(self.length_bytes)?);
        self.read(header.number(self.address_bytes)?, bytes)
    }
}

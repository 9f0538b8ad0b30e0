//! Two things that `hdf5-pure` passes over in silence: the names of soft and external links, and
//! the bytes of attributes that it cannot decode, such as long doubles.
//!
//! This follows the HDF5 File Format Specification, version 3.0. Every read counts against the
//! file's budget, which ends any loop.

mod dense;
mod header;
mod links;

use std::collections::HashMap;

use hdf5_pure::{Source, Superblock};

use self::header::{ATTRIBUTE, ATTRIBUTE_INFO};
use self::links::Links;
use super::guard::{Bounded, damaged};
use crate::error::Result;

pub(super) struct Raw {
    source: Bounded,
    /// What addresses are counted from.
    base: u64,
    root: u64,
    address_bytes: usize,
    length_bytes: usize,
    /// By the address of their group.
    links: HashMap<u64, Links>,
}

impl Raw {
    pub(super) fn new(source: Bounded, superblock: &Superblock) -> Self {
        Self {
            source,
            base: superblock.base_address.get(),
            root: superblock.root_group_address.get(),
            address_bytes: superblock.offset_size.get().into(),
            length_bytes: superblock.length_size.get().into(),
            links: HashMap::new(),
        }
    }

    /// The data of an attribute of the object at `path`, perhaps with up to 7 bytes of padding.
    pub(super) fn attribute(&mut self, path: &str, name: &str) -> Result<Vec<u8>> {
        let object = self.find(path)?;
        for (kind, body) in self.messages(object)? {
            let candidates = match kind {
                ATTRIBUTE => vec![body],
                ATTRIBUTE_INFO => self.dense_messages(&body, dense::ATTRIBUTES)?,
                _ => continue,
            };
            for message in &candidates {
                let (own, data) = name_and_data(Fields(message))?;
                if own.strip_suffix(&[0]) == Some(name.as_bytes()) {
                    return Ok(data.to_vec());
                }
            }
        }
        Err(damaged("an attribute is not where its object says"))
    }

    fn read(&self, address: u64, bytes: u64) -> Result<Vec<u8>> {
        let bytes = usize::try_from(bytes).map_err(damaged)?;
        self.source.read_exact_at(self.base.saturating_add(address), bytes).map_err(damaged)
    }

    /// Up to so many `bytes` after the `signature` of a block, which may be the last in the file.
    fn block(&self, address: u64, signature: &[u8], bytes: usize) -> Result<Vec<u8>> {
        let left = self.source.len().saturating_sub(self.base.saturating_add(address));
        let block = self.read(address, left.min((signature.len() + bytes) as u64))?;
        let expected = || damaged(format_args!("there is no {}", signature.escape_ascii()));
        Ok(block.strip_prefix(signature).ok_or_else(expected)?.to_vec())
    }

    fn is_undefined(&self, address: u64) -> bool {
        address.trailing_ones() as usize >= 8 * self.address_bytes
    }
}

fn name_and_data(mut message: Fields<'_>) -> Result<(&[u8], &[u8])> {
    let (version, _flags) = (message.number(1)?, message.number(1)?);
    let [name, datatype, dataspace] = [message.size(2)?, message.size(2)?, message.size(2)?];
    let padded = |bytes: usize| if version == 1 { bytes.next_multiple_of(8) } else { bytes };
    message.take(usize::from(version >= 3))?;
    let name = &message.take(padded(name))?[..name];
    message.take(padded(datatype) + padded(dataspace))?;
    Ok((name, message.0))
}

/// What is left of a structure.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8]> {
        self.0.split_off(..bytes).ok_or_else(|| damaged("a structure is cut short"))
    }

    fn number(&mut self, bytes: usize) -> Result<u64> {
        Ok(self.take(bytes)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn size(&mut self, bytes: usize) -> Result<usize> {
        usize::try_from(self.number(bytes)?).map_err(damaged)
    }

    /// Passes over a field that is there only if a flag `is_set`.
    fn skip_if(&mut self, is_set: bool, bytes: usize) -> Result<()> {
        self.take(if is_set { bytes } else { 0 }).map(drop)
    }
}

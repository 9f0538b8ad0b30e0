//! The messages in an object's header.

use super::{Fields, Raw};
use crate::error::Result;

pub(super) const LINK_INFO: u64 = 0x02;
pub(super) const LINK: u64 = 0x06;
pub(super) const ATTRIBUTE: u64 = 0x0c;
const CONTINUATION: u64 = 0x10;
pub(super) const SYMBOL_TABLE: u64 = 0x11;
pub(super) const ATTRIBUTE_INFO: u64 = 0x15;

/// The flag of a message that only points to one elsewhere.
const SHARED: u64 = 2;

impl Raw {
    /// Each with its type.
    pub(super) fn messages(&self, header: u64) -> Result<Vec<(u64, Vec<u8>)>> {
        let start = self.block(header, b"", 34)?;
        let mut prefix = Fields(&start);
        let is_old = !start.starts_with(b"OHDR");
        // The bytes of a message's type, those after its flags, and those around a later block.
        let (type_bytes, spare_bytes, margin, length) = if is_old {
            prefix.take(8)?;
            let length = prefix.number(4)?;
            prefix.take(4).map(|_| (2, 3, 0, length))?
        } else {
            prefix.take(5)?;
            let flags = prefix.number(1)?;
            prefix.skip_if(flags & 0x20 != 0, 16)?;
            prefix.skip_if(flags & 0x10 != 0, 4)?;
            (1, if flags & 4 != 0 { 2 } else { 0 }, 4, prefix.number(1 << (flags & 3))?)
        };
        let mut blocks = vec![(header + (start.len() - prefix.0.len()) as u64, length)];
        let mut messages = Vec::new();
        while let Some((address, length)) = blocks.pop() {
            let block = self.read(address, length)?;
            let mut rest = Fields(&block);
            while rest.0.len() >= type_bytes + 3 + spare_bytes {
                let (kind, size, flags) =
                    (rest.number(type_bytes)?, rest.size(2)?, rest.number(1)?);
                rest.take(spare_bytes)?;
                let mut body = Fields(rest.take(size)?);
                if kind == CONTINUATION {
                    let address = body.number(self.address_bytes)?.saturating_add(margin);
                    blocks.push((
                        address,
                        body.number(self.length_bytes)?.saturating_sub(2 * margin),
                    ));
                } else if size > 0 && flags & SHARED == 0 {
                    messages.push((kind, body.0.to_vec()));
                }
            }
        }
        Ok(messages)
    }
}

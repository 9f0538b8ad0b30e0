//! The first bytes of a checkpoint.

use bytemuck::{Pod, Zeroable, bytes_of};
use crc32fast::hash;

use crate::error::{Result, bail};

const MAGIC: [u8; 8] = *b"\x89HFCKPT\n";
const VERSION: u32 = 1;

pub(super) const HEADER_BYTES: usize = size_of::<Preamble>() + size_of::<Header>();

/// The same in every version. Its own checksum tells a later version from a damaged number.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Preamble {
    magic: [u8; 8],
    version: u32,
    checksum: u32,
}

impl Preamble {
    fn of(version: u32) -> Self {
        let preamble = Self { magic: MAGIC, version, checksum: 0 };
        Self { checksum: checksum_of(&preamble), ..preamble }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    pub(super) step: u64,
    pub(super) table_offset: u64,
    pub(super) table_bytes: u32,
    pub(super) items: u32,
    pub(super) table_checksum: u32,
    checksum: u32,
}

impl Header {
    pub(super) fn new(step: u64, table_offset: u64, table: &[u8], items: usize) -> Self {
        let (table_bytes, items, table_checksum) = (table.len() as u32, items as u32, hash(table));
        let header = Self { step, table_offset, table_bytes, items, table_checksum, checksum: 0 };
        Self { checksum: checksum_of(&header), ..header }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        [bytes_of(&Preamble::of(VERSION)), bytes_of(self)].concat()
    }

    /// `start` is the file's first [`HEADER_BYTES`], or all of a shorter file.
    pub(super) fn decode(start: &[u8]) -> Result<Self> {
        let mut rest = start;
        let Some(preamble) = take::<Preamble>(&mut rest) else { return cut_short(start) };
        if preamble.magic != MAGIC {
            bail!(InvalidInput, "it does not start as a checkpoint does");
        }
        let version = preamble.version;
        if preamble != Preamble::of(version) || version == 0 {
            bail!(InvalidInput, "its version does not match its checksum");
        }
        if version > VERSION {
            bail!(
                Unsupported,
                "it has format version {version}, and this build reads up to version {VERSION}; \
                 use a later halofield"
            );
        }
        let Some(header) = take::<Self>(&mut rest) else { return cut_short(start) };
        if header.checksum != checksum_of(&header) {
            bail!(InvalidInput, "its header does not match its checksum");
        }
        Ok(header)
    }
}

/// Removes a value from the front of `bytes`.
pub(super) fn take<T: Pod>(bytes: &mut &[u8]) -> Option<T> {
    bytes.split_off(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// Of all but the last four bytes, which hold it.
fn checksum_of<T: Pod>(part: &T) -> u32 {
    hash(&bytes_of(part)[..size_of::<T>() - 4])
}

fn cut_short(start: &[u8]) -> Result<Header> {
    let bytes = start.len();
    bail!(InvalidInput, "it is cut short: it has {bytes} bytes, and a header takes {HEADER_BYTES}")
}

//! The part of HDF5 that openPMD needs.
//!
//! Reading leaves the file's structure to `hdf5-pure`, and takes the numbers from where that says
//! they are. `raw` finds what it passes over. Writing is our own: every rank must know the offset of every array before any of it
//! exists, which neither `hdf5-pure` nor `rust-hdf5` tells.

mod dataset;
mod encode;
mod filter;
mod guard;
mod locate;
mod number;
mod object;
mod raw;
mod storage;

use std::path::Path;

pub(super) use self::dataset::Dataset;
pub(super) use self::encode::{Arrays, Node};
pub(super) use self::guard::parse;
pub(super) use self::object::{Object, Parser, printable};
pub(super) use self::storage::Storage;
use crate::io::input::open_regular;
use crate::io::positioned::read_at;

const SIGNATURE: &[u8; 8] = b"\x89HDF\r\n\x1a\n";

/// Whether `path` is a regular file with HDF5's signature. It reads a few bytes, and does not
/// communicate. What cannot be opened is not one.
pub fn is_hdf5(path: impl AsRef<Path>) -> bool {
    open_regular(path.as_ref(), "a file").is_ok_and(|file| has_signature(&file))
}

fn has_signature(file: &std::fs::File) -> bool {
    // A block of the user's own may come first, as long as a power of two from 512 on.
    let offsets = [0].into_iter().chain((9..63).map(|power| 1 << power));
    let mut found = offsets.map_while(|offset| {
        let mut bytes = [0; SIGNATURE.len()];
        read_at(file, offset, &mut bytes).ok().map(|()| bytes)
    });
    found.any(|bytes| bytes == *SIGNATURE)
}

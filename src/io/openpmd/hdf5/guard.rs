//! Keeps the parser within bounds, whatever is in the file.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use hdf5_pure::{FormatError, Source};

use super::has_signature;
use super::object::{Object, Parser};
use super::raw::Raw;
use crate::error::{Error, Result, bail, error};
use crate::io::positioned::read_at;

/// The largest header, heap or node of an index.
const MOST_BLOCK_BYTES: usize = 16 << 20;
/// All that is read to find the arrays, counting what is read again.
const MOST_STRUCTURE_BYTES: u64 = 256 << 20;
/// A sound file's headers are read a few times each. Far more means that they form a loop.
const MOST_REREADS: u64 = 32;
/// What a read counts for at least, so that their number is bounded too.
const LEAST_READ_BYTES: u64 = 64;
/// The parser recurses into nested types, of which a message of 64 KiB can hold 8192. Only the
/// pages that it touches take memory.
const STACK_BYTES: usize = 256 << 20;

/// Lets `walk` take what it needs from the root group, on a thread whose panic is an error.
pub(crate) fn parse<T: Send>(
    file: &File,
    walk: impl FnOnce(&mut Parser, Object) -> Result<T> + Send,
) -> Result<T> {
    if !has_signature(file) {
        bail!(
            InvalidInput,
            "it is not an HDF5 file; give one .h5 file of an openPMD series, and convert one in \
             ADIOS2, JSON or TOML with `openpmd-pipe`"
        );
    }
    let length = file.metadata()?.len();
    let budget = length.saturating_mul(MOST_REREADS).min(MOST_STRUCTURE_BYTES);
    let spent = Arc::new(AtomicU64::new(0));
    let source =
        Bounded { file: Arc::new(file.try_clone()?), length, budget, spent: spent.clone() };
    let parse = move || {
        let file = match hdf5_pure::File::from_source(source.clone()) {
            Err(hdf5_pure::Error::Format(FormatError::TruncatedFile { expected_eof, .. })) => {
                bail!(
                    InvalidInput,
                    "it is truncated: it has {length} of {expected_eof} bytes; copy it again"
                )
            }
            opened => opened.map_err(damaged)?,
        };
        let raw = Raw::new(source, file.superblock());
        walk(&mut Parser::new(length), Object::root(file.root(), raw)?)
    };
    let parsed = thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, parse)?;
        parser.join().map_err(|panic| damaged(Error::from_panic(&*panic)))?
    });
    // Asked here, since the parser passes over some failed reads.
    if spent.load(Relaxed) > budget {
        bail!(
            InvalidInput,
            "its structure is damaged or too large: finding its arrays takes more than {budget} \
             bytes of reading; save one step in a file of its own"
        );
    }
    parsed
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string().replace(char::is_control, " ");
    error!(InvalidInput, "it is damaged: {cause:.200}; copy or write it again")
}

#[derive(Clone)]
pub(super) struct Bounded {
    file: Arc<File>,
    length: u64,
    budget: u64,
    spent: Arc<AtomicU64>,
}

impl Source for Bounded {
    fn len(&self) -> u64 {
        self.length
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<(), FormatError> {
        let cost = LEAST_READ_BYTES.max(bytes.len() as u64);
        if self.spent.fetch_add(cost, Relaxed) + cost > self.budget {
            return Err(FormatError::Source("too much to read".to_owned()));
        }
        read_at(&self.file, offset, bytes).map_err(|cause| FormatError::Source(cause.to_string()))
    }

    fn read_exact_at(&self, offset: u64, length: usize) -> Result<Vec<u8>, FormatError> {
        let most = self.length.saturating_sub(offset).min(MOST_BLOCK_BYTES as u64);
        if length as u64 > most {
            let cause =
                format!("a block at {offset} claims {length} bytes, and the most is {most}");
            return Err(FormatError::Source(cause));
        }
        let mut bytes = vec![0; length];
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }
}

//! Opening a file that a user has named.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::comm::Communicator;
use crate::error::{Error, Result, bail};

/// Opens `path` unless it is a folder, a device or a pipe. `wanted` says what it should be.
pub(super) fn open_regular(path: &Path, wanted: &str) -> Result<File> {
    // Asked first, because opening a pipe waits for its writer.
    match fs::metadata(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            bail!(InvalidInput, "there is no such file")
        }
        Ok(found) if found.is_dir() => bail!(InvalidInput, "it is a folder; give {wanted}"),
        Ok(found) if !found.is_file() => {
            bail!(InvalidInput, "it is a device or a pipe; save it as a regular file first")
        }
        _ => Ok(File::open(path)?),
    }
}

/// Lets the others `open` a file only once rank 0 has, since a client of NFS remembers for up to a
/// minute that a name was missing. Collective, though an error may be this rank's alone.
pub(super) fn rank_0_first<T>(ranks: &Communicator, open: impl Fn() -> Result<T>) -> Result<T> {
    ranks.agree((ranks.rank() == 0).then(&open).transpose())?.map_or_else(open, Ok)
}

pub(super) fn cannot_read(path: &Path, error: Error) -> Error {
    error.context(format_args!("cannot read {}", path.display()))
}

//! Opening a file that a user has named.

use std::fs::{self, File};
use std::io;
use std::path::Path;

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

pub(super) fn cannot_read(path: &Path, error: Error) -> Error {
    error.context(format_args!("cannot read {}", path.display()))
}

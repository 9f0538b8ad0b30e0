//! The run that `--overwrite` replaces is only hidden until the new one has taken a step.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use halofield::Result;

use super::folder::{ENERGY, Folder, SPECIES};

const PREFIX: &str = ".replaced-";

/// Dropping it brings the earlier run back.
pub(super) struct Replacement<'a> {
    folder: &'a Folder<'a>,
    /// Where the earlier run's files were. Only rank 0 has any.
    files: Vec<PathBuf>,
    /// Whether all are hidden, so that any others are the new run's.
    is_hidden: bool,
}

/// In the same folder, since a link may have put that on another file system.
fn hidden(path: &Path) -> PathBuf {
    path.with_file_name(format!("{PREFIX}{}", path.file_name().unwrap_or_default().display()))
}

/// The tables hold the folder's lock, and so stay where they are.
fn is_table(path: &Path) -> bool {
    path.ends_with(ENERGY) || path.ends_with(SPECIES)
}

fn shift(from: &Path, to: &Path, path: &Path) -> io::Result<()> {
    if is_table(path) { fs::copy(from, to).map(drop) } else { fs::rename(from, to) }
}

impl<'a> Replacement<'a> {
    /// Collective.
    pub(super) fn begin(folder: &'a Folder<'a>) -> Result<Self> {
        let mut replacement = Self { folder, files: Vec::new(), is_hidden: false };
        let hide = || {
            for path in folder.files_of_the_run() {
                shift(&path, &hidden(&path), &path)
                    .map_err(|cause| folder.refusal("clear", cause))?;
                replacement.files.push(path);
            }
            Ok(())
        };
        folder.on_rank_0(hide)?;
        replacement.is_hidden = true;
        if folder.has_checkpoints()? {
            // None is left, but this flushes the folder: no power cut must bring one back.
            folder.checkpoints()?.clear()?;
        }
        Ok(replacement)
    }

    /// Removes the earlier run, and any that a killed run has left hidden. Collective.
    pub(super) fn complete(mut self) -> Result<()> {
        self.files.clear();
        self.folder.remove_all(|name| name.starts_with(PREFIX))?;
        self.folder.remove_empty_folders()
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        // If the folder has been moved, what is at its path may be another run's.
        if self.files.last().is_none_or(|path| hidden(path).symlink_metadata().is_err()) {
            return;
        }
        // The error that has ended the run says more than any here, and what stays hidden is not lost.
        if self.is_hidden {
            let new = self.folder.files_of_the_run().into_iter();
            let is_new = |path: &PathBuf| !(is_table(path) && self.files.contains(path));
            let _ = new.filter(is_new).try_for_each(fs::remove_file);
        }
        for path in self.files.iter().rev() {
            if shift(&hidden(path), path, path).is_ok() {
                let _ = fs::remove_file(hidden(path));
            }
        }
    }
}

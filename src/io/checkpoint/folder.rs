//! The files of a folder of checkpoints. Nothing here communicates: rank 0 calls it for all.

use std::fs;
use std::io::{self, ErrorKind::NotFound};
use std::path::{Path, PathBuf};

use crate::error::{Result, error};

/// Not that of other pending files, which may be in the same folder and still in use.
pub(super) const PARTIAL_PREFIX: &str = ".checkpoint-";
const SET_ASIDE_SUFFIX: &str = ".damaged";

const KEPT: usize = 2;

#[derive(Clone, Debug)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    pub(super) fn path_of(&self, step: u64) -> PathBuf {
        self.0.join(name_of(step))
    }

    /// Makes it unless it is there, and removes what a killed writer has left.
    pub(super) fn prepare(&self) -> Result<()> {
        make_durably(&self.0).map_err(|cause| {
            let folder = self.0.display();
            error!(InvalidInput, "cannot make the folder {folder}: {cause}; choose another")
        })?;
        for name in self.names()? {
            if name.starts_with(PARTIAL_PREFIX) && name.ends_with(".partial") {
                // A folder that is closed to writing can still be restarted from.
                let _ = fs::remove_file(self.0.join(name));
            }
        }
        Ok(())
    }

    /// In ascending order.
    pub(super) fn steps(&self) -> Result<Vec<u64>> {
        let mut steps = Vec::from_iter(self.names()?.iter().filter_map(|name| step_of(name)));
        steps.sort_unstable();
        Ok(steps)
    }

    /// Renames a damaged checkpoint, so that it no longer counts as one.
    pub(super) fn set_aside(&self, step: u64) -> Result<()> {
        let path = self.path_of(step);
        let renamed = fs::rename(&path, self.0.join(name_of(step) + SET_ASIDE_SUFFIX));
        unless_gone(renamed).map_err(|cause| {
            error!(Io, "cannot set the damaged checkpoint {} aside: {cause}", path.display())
        })
    }

    /// Makes the newest name durable, and only then removes the old checkpoints.
    pub(super) fn prune(&self) -> Result<()> {
        self.sync()?;
        self.steps()?.iter().rev().skip(KEPT).try_for_each(|&step| self.remove(&name_of(step)))
    }

    pub(super) fn clear(&self) -> Result<()> {
        let mut names = self.names()?;
        names.retain(|name| step_of(name.strip_suffix(SET_ASIDE_SUFFIX).unwrap_or(name)).is_some());
        names.iter().try_for_each(|name| self.remove(name))?;
        self.sync()
    }

    fn names(&self) -> Result<Vec<String>> {
        let names = fs::read_dir(&self.0).and_then(|entries| {
            let names = entries.map(|entry| Ok(entry?.file_name().into_string().ok()));
            names.filter_map(io::Result::transpose).collect()
        });
        names.map_err(|cause| error!(Io, "cannot list the folder {}: {cause}", self.0.display()))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.0.join(name);
        unless_gone(fs::remove_file(&path)).map_err(|cause| {
            error!(Io, "cannot remove the old checkpoint {}: {cause}", path.display())
        })
    }

    fn sync(&self) -> Result<()> {
        let folder = self.0.display();
        sync(&self.0).map_err(|cause| error!(Io, "cannot flush the folder {folder}: {cause}"))
    }
}

fn name_of(step: u64) -> String {
    format!("step-{step:010}.checkpoint")
}

fn step_of(name: &str) -> Option<u64> {
    let step = name.strip_prefix("step-")?.strip_suffix(".checkpoint")?.parse().ok()?;
    (name_of(step) == name).then_some(step)
}

fn unless_gone(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if cause.kind() == NotFound { Ok(()) } else { Err(cause) })
}

/// A new folder's name is in its parent, which a power cut could otherwise leave without it.
fn make_durably(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    fs::create_dir_all(&folder)?;
    folder.ancestors().skip(1).take(missing).try_for_each(sync)
}

fn sync(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    // Windows, and some file systems elsewhere, have no way to flush a folder.
    if cfg!(not(unix)) {
        return Ok(());
    }
    match fs::File::open(folder)?.sync_all() {
        Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
        outcome => outcome,
    }
}

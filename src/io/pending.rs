//! An output that is whole or absent.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::destination::{Destination, Replaced, beside};
use super::pages::PagedFile;
use crate::comm::Communicator;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

/// A file that the ranks write together, and that takes its name only when it is whole.
///
/// Until [`commit`](Self::commit) it is a hidden file in the same folder, which dropping removes.
/// So creating one and dropping it tells, before a long run, whether the result can be saved.
///
/// The ranks write different bytes, or the commit fails. Each page of 64 KiB gets a single writer, as NFS needs: a rank
/// keeps what it has of a page in memory until it has all of it, or until the commit.
///
/// ```
/// use halofield::Job;
/// use halofield::io::PendingFile;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ranks.txt");
/// Job::new().ranks(3).try_run(|context| {
///     let mut file = PendingFile::create(context, &path)?;
///     let written = file.write_at(context.rank() as u64, context.rank().to_string().as_bytes());
///     context.communicator().agree(written)?;
///     file.commit()
/// })?;
/// assert_eq!(std::fs::read_to_string(&path)?, "012");
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the file is removed unless it is committed"]
pub struct PendingFile {
    communicator: Communicator,
    /// As the caller wrote it, for messages.
    path: PathBuf,
    resolved: PathBuf,
    /// The hidden file, as this rank finds it.
    temporary: PathBuf,
    file: PagedFile,
    /// Rank 0 alone renames or removes the file.
    destination: Option<Destination>,
}

impl PendingFile {
    /// Starts the file that is to become `path`. Collective.
    ///
    /// A symbolic link is followed, and a file that is replaced passes its permissions on.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) on all ranks if the folder is missing, closed to
    /// writing or not shared by the ranks, or if `path` is read-only or not a regular file.
    pub fn create(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        Self::with_prefix(context, path.as_ref(), ".halofield-")
    }

    /// Like [`create`](Self::create), with a hidden name from `prefix` to `.partial`.
    pub(super) fn with_prefix(context: &Context, path: &Path, prefix: &str) -> Result<Self> {
        let (communicator, path) = (context.communicator().clone(), path.to_owned());
        let refuse = |cause: io::Error| cannot_write(ErrorKind::InvalidInput, &path, cause);
        let prepared = (context.rank() == 0).then(|| Destination::prepare(&path, prefix));
        let destination = communicator.agree(prepared.transpose().map_err(refuse))?;
        let place = destination.as_ref();
        let resolved = broadcast_path(&communicator, place.map(|place| place.path.clone()))?;
        let temporary = broadcast_path(&communicator, place.map(Destination::temporary))?;
        let temporary = beside(&path, temporary);

        let file = File::options().write(true).open(&temporary).map_err(|cause| {
            let rank = context.rank();
            refuse(io::Error::other(format!(
                "rank {rank} cannot open what rank 0 made: {cause}; choose a folder that all \
                 ranks share"
            )))
        });
        let file = PagedFile::new(communicator.agree(file)?);
        Ok(Self { communicator, path, resolved, temporary, file, destination })
    }

    /// The absolute path that the file will have, with links resolved.
    pub fn destination(&self) -> &Path {
        &self.resolved
    }

    /// Writes `bytes` from `offset` on. It does not communicate.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io), on this rank alone, if the system refuses, as when the disk is full.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_at(offset, bytes).map_err(|cause| self.failed(cause))
    }

    /// Ends a part of the file: shares the error of how it was `written`, and else joins the pieces
    /// of pages that the ranks hold, so that they do not pile up. Collective.
    pub(super) fn settle(&mut self, written: Result<()>) -> Result<()> {
        let ranks = &self.communicator;
        ranks.agree(written)?;
        let messages = ranks.all_to_all(self.file.pass_on(ranks.ranks()))?;
        let received = self.file.receive(&messages);
        ranks.agree(received.map_err(|cause| self.failed(cause)))
    }

    /// Lets the disk begin on what has been written, while the caller prepares the next part.
    /// A small part is left to join others.
    #[cfg(feature = "checkpoint")]
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(super) fn start_flushing(&self, offset: u64, bytes: usize) {
        // Linux takes this advice as a reason to start writing. It drops no unwritten data.
        #[cfg(target_os = "linux")]
        if let Some(bytes) = std::num::NonZero::new(bytes as u64).filter(|_| bytes >= 128 << 10) {
            let advice = rustix::fs::Advice::DontNeed;
            let _ = rustix::fs::fadvise(&self.file.file, offset, Some(bytes), advice);
        }
    }

    /// Waits until what every rank wrote is on the disk, and gives the file its name. Collective.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io) on all ranks if the system refuses. What had the name is then intact.
    pub fn commit(self) -> Result<()> {
        Self::commit_all([self])
    }

    /// Commits all of `files` or none, as when one of them replaces an input. Collective.
    ///
    /// None gets its name before all are on the disk. If one then cannot be renamed, what the others
    /// have replaced is put back.
    ///
    /// # Errors
    /// As for [`commit`](Self::commit), and [`InvalidInput`](ErrorKind::InvalidInput) if they are
    /// on different communicators.
    pub fn commit_all(files: impl IntoIterator<Item = Self>) -> Result<()> {
        Self::commit_if(files.into_iter().collect(), &|_| Ok(()))
    }

    /// Like [`commit_all`](Self::commit_all), once each hidden file has passed a collective `check`.
    pub(super) fn commit_if(
        mut files: Vec<Self>,
        check: &dyn Fn(&Path) -> Result<()>,
    ) -> Result<()> {
        let Some(ranks) = files.first().map(|file| file.communicator.clone()) else {
            return Ok(());
        };
        if let Some(other) = files.iter().find(|file| !file.communicator.is_same(&ranks)) {
            let cause = "it has another communicator than the first file; commit it on its own";
            return Err(cannot_write(ErrorKind::InvalidInput, &other.path, cause));
        }
        files.iter_mut().try_for_each(Self::sync)?;
        // This closes them. Windows renames no open file, and NFS then reads what others wrote.
        let closed = files.into_iter().map(|file| (file.temporary, file.path, file.destination));
        let closed = Vec::from_iter(closed);
        ranks.barrier()?;
        closed.iter().try_for_each(|(temporary, ..)| check(temporary))?;
        let places = closed.into_iter().filter_map(|(_, path, place)| Some((path, place?)));
        ranks.agree(rename_all(places.collect()))
    }

    /// Waits until what every rank wrote is on the disk. Collective.
    pub(super) fn sync(&mut self) -> Result<()> {
        self.settle(Ok(()))?;
        let synced = self.file.write_pieces().and_then(|()| self.file.file.sync_all());
        self.communicator.agree(synced.map_err(|cause| self.failed(cause)))
    }

    fn failed(&self, cause: io::Error) -> Error {
        cannot_write(ErrorKind::Io, &self.path, cause)
    }
}

fn rename_all(places: Vec<(PathBuf, Destination)>) -> Result<()> {
    let (count, mut replaced) = (places.len(), Vec::new());
    for (path, place) in places {
        let renamed = match replaced.len() + 1 == count {
            true => place.replace(),
            false => place.replace_for_now().map(|old| replaced.push(old)),
        };
        if let Err(cause) = renamed {
            let left = replaced.into_iter().rev().map(Replaced::undo).filter_map(Result::err);
            let cause = left.fold(cause.to_string(), |all, left| format!("{all}; {left}"));
            return Err(cannot_write(ErrorKind::Io, &path, cause));
        }
    }
    Ok(())
}

fn cannot_write(kind: ErrorKind, path: &Path, cause: impl Display) -> Error {
    Error::new(kind, format_args!("cannot write {}: {cause}", path.display()))
}

/// Rank 0's `path`. Collective.
fn broadcast_path(ranks: &Communicator, path: Option<PathBuf>) -> Result<PathBuf> {
    let bytes =
        ranks.broadcast(0, path.unwrap_or_default().into_os_string().into_encoded_bytes())?;
    #[cfg(unix)]
    let text: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    let text = String::from_utf8_lossy(&bytes).into_owned();
    Ok(text.into())
}

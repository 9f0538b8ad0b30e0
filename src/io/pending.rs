//! An output that is whole or absent.

use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io;
use std::path::{self, Path, PathBuf};

use tempfile::TempPath;

use super::positioned::write_at;
use crate::comm::Communicator;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

/// A file that the ranks write together, and that takes its name only when it is whole.
///
/// Until [`commit`](Self::commit) it is a hidden file in the same folder, which dropping removes.
/// So creating one and dropping it tells, before a long run, whether the result can be saved.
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
    destination: Destination,
    file: File,
    /// Rank 0 alone renames or removes the file.
    temporary: Option<TempPath>,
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
        let destination = communicator.agree(Destination::of(&path).map_err(refuse))?;

        let temporary =
            (context.rank() == 0).then(|| destination.create_temporary(prefix)).transpose();
        let temporary = communicator.agree(temporary.map_err(refuse))?;
        let name = temporary.as_deref().and_then(Path::file_name).unwrap_or_default();
        let name = communicator.broadcast(0, name.as_encoded_bytes().to_vec())?;

        let shared = destination.folder.join(&*String::from_utf8_lossy(&name));
        let file = File::options().write(true).open(shared).map_err(|cause| {
            let rank = context.rank();
            refuse(io::Error::other(format!(
                "rank {rank} cannot open what rank 0 made: {cause}; choose a folder that all \
                 ranks share"
            )))
        });
        let file = communicator.agree(file)?;
        Ok(Self { communicator, path, destination, file, temporary })
    }

    /// The absolute path that the file will have, with links resolved.
    pub fn destination(&self) -> &Path {
        &self.destination.path
    }

    /// Writes `bytes` from `offset` on. It does not communicate.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io), on this rank alone, if the system refuses, as when the disk is full.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        write_at(&self.file, offset, bytes)
            .map_err(|cause| cannot_write(ErrorKind::Io, &self.path, cause))
    }

    /// Lets the disk begin on what has been written, while the caller prepares the next part.
    /// A small part is left to join others.
    #[cfg(feature = "checkpoint")]
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(super) fn start_flushing(&self, offset: u64, bytes: usize) {
        // Linux takes this advice as a reason to start writing. It drops no unwritten data.
        #[cfg(target_os = "linux")]
        if let Some(bytes) = std::num::NonZero::new(bytes as u64).filter(|_| bytes >= 128 << 10) {
            let _ =
                rustix::fs::fadvise(&self.file, offset, Some(bytes), rustix::fs::Advice::DontNeed);
        }
    }

    /// Waits until what every rank wrote is on the disk, and gives the file its name. Collective.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io) on all ranks if the system refuses. What had the name is then intact.
    pub fn commit(self) -> Result<()> {
        let Self { communicator, path, destination, file, temporary } = self;
        let failed = |cause| cannot_write(ErrorKind::Io, &path, cause);
        let synced = file.sync_all();
        drop(file);
        communicator.agree(synced.map_err(failed))?;
        let renamed = temporary.map_or(Ok(()), |temporary| destination.replace_with(temporary));
        communicator.agree(renamed.map_err(failed))
    }
}

fn cannot_write(kind: ErrorKind, path: &Path, cause: impl Display) -> Error {
    Error::new(kind, format_args!("cannot write {}: {cause}", path.display()))
}

/// Renaming asks only the folder's permissions, and would replace another user's file.
fn is_closed_to_us(path: &Path) -> bool {
    let opened = File::options().write(true).open(path);
    opened.is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied)
}

#[derive(Debug)]
struct Destination {
    path: PathBuf,
    folder: PathBuf,
    /// Those of the file that is there now.
    permissions: Option<Permissions>,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let refuse = |reason: &str| Err(io::Error::other(reason));
        let last_part = path.to_string_lossy().rsplit(path::is_separator).next().map(str::to_owned);
        if path.is_dir() || matches!(last_part.as_deref(), None | Some("" | "." | "..")) {
            return refuse("it names a folder; give the name of a file");
        }
        match fs::metadata(path) {
            // Renaming would put a file in the place of the device or the pipe.
            Ok(old) if !old.is_file() => refuse("it is a device or a pipe; give a regular file"),
            Ok(old) if old.permissions().readonly() || is_closed_to_us(path) => {
                refuse("it is read-only; remove it, or choose another name")
            }
            Ok(old) => Self::in_its_folder(&path.canonicalize()?, Some(old.permissions())),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => match fs::read_link(path) {
                // A link to a file that is not there yet. A loop of links is another error.
                Ok(target) => Self::of(&path.with_file_name("").join(target)),
                Err(_) => Self::in_its_folder(&path::absolute(path)?, None),
            },
            Err(cause) => Err(cause),
        }
    }

    fn in_its_folder(path: &Path, permissions: Option<Permissions>) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(path);
        let folder = folder.canonicalize().map_err(|_| {
            io::Error::other(format!("there is no folder {}; make it first", folder.display()))
        })?;
        Ok(Self { path: folder.join(path.file_name().unwrap_or_default()), folder, permissions })
    }

    fn create_temporary(&self, prefix: &str) -> io::Result<TempPath> {
        // Made by hand, since tempfile's own files are closed to everyone but their owner.
        let made = tempfile::Builder::new()
            .prefix(prefix)
            .suffix(".partial")
            .make_in(&self.folder, |path| File::create_new(path))?;
        Ok(made.into_temp_path())
    }

    fn replace_with(self, temporary: TempPath) -> io::Result<()> {
        if let Some(permissions) = self.permissions {
            // Some file systems have no permissions, which is no reason to lose a result.
            let _ = fs::set_permissions(&temporary, permissions);
        }
        Ok(temporary.persist(&self.path)?)
    }
}

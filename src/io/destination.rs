//! The place of an output. Rank 0 alone looks at it, since a client of NFS remembers for up to a
//! minute that a name was missing.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind::NotFound};
use std::path::{self, Path, PathBuf};

use tempfile::TempPath;

#[derive(Debug)]
pub(super) struct Destination {
    /// Absolute, with links resolved.
    pub(super) path: PathBuf,
    /// Where its links lead, from the folder of the path that was given.
    target: PathBuf,
    /// Those of the file that is there now.
    permissions: Option<Permissions>,
    temporary: TempPath,
}

impl Destination {
    /// Makes an empty file beside it, with a hidden name from `prefix` to `.partial`.
    pub(super) fn prepare(given: &Path, prefix: &str) -> io::Result<Self> {
        let (mut target, mut path) = (PathBuf::new(), given.to_owned());
        let mut permissions = check_replaceable(&path)?;
        // That check has refused a loop of links.
        while let Ok(next) = fs::read_link(&path) {
            target = beside(&target, next);
            path = beside(given, &target);
            permissions = check_replaceable(&path)?;
        }
        let path = path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        let folder = folder.canonicalize().map_err(|_| {
            io::Error::other(format!("there is no folder {}; make it first", folder.display()))
        })?;
        // Made by hand, since tempfile's own files are closed to everyone but their owner.
        let temporary = hidden(&folder, prefix, ".partial", |path| File::create_new(path))?;
        let path = folder.join(path.file_name().unwrap_or_default());
        Ok(Self { path, target, permissions, temporary })
    }

    /// The hidden file, from the folder of the path that was given. Nodes may mount that folder in
    /// different places.
    pub(super) fn temporary(&self) -> PathBuf {
        beside(&self.target, self.temporary.file_name().unwrap_or_default())
    }

    pub(super) fn replace(self) -> io::Result<()> {
        if let Some(permissions) = self.permissions {
            // Some file systems have no permissions, which is no reason to lose a result.
            let _ = fs::set_permissions(&self.temporary, permissions);
        }
        Ok(self.temporary.persist(&self.path)?)
    }

    /// Like [`replace`](Self::replace), and keeps what is needed to take it back.
    pub(super) fn replace_for_now(self) -> io::Result<Replaced> {
        let replaced = Replaced { old: self.keep_old()?, path: self.path.clone() };
        self.replace().map(|()| replaced)
    }

    fn keep_old(&self) -> io::Result<Option<TempPath>> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let keep = |keep: &dyn Fn(&Path) -> io::Result<()>| {
            hidden(folder, ".halofield-", ".replaced", keep)
        };
        // Some file systems have no hard links.
        let kept = keep(&|kept| fs::hard_link(&self.path, kept)).or_else(|_| {
            let copy = keep(&|kept| File::create_new(kept).map(drop))?;
            fs::copy(&self.path, &copy).map(|_| copy)
        });
        match kept {
            Err(cause) if cause.kind() == NotFound => Ok(None),
            kept => kept.map(Some),
        }
    }
}

/// Dropping it makes the replacement final.
pub(super) struct Replaced {
    path: PathBuf,
    old: Option<TempPath>,
}

impl Replaced {
    /// # Errors
    /// A text that says what is left.
    pub(super) fn undo(self) -> Result<(), String> {
        let path = self.path.display();
        let Some(mut old) = self.old else {
            return fs::remove_file(&self.path).map_err(|_| format!("{path} has been written"));
        };
        old.disable_cleanup(true);
        fs::rename(&old, &self.path).map_err(|_| format!("the old {path} is {}", old.display()))
    }
}

/// The path that `name` has if it is in the folder of `path`.
pub(super) fn beside(path: &Path, name: impl AsRef<Path>) -> PathBuf {
    path.parent().unwrap_or(path).join(name)
}

fn hidden<T>(
    folder: &Path,
    prefix: &str,
    suffix: &str,
    make: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<TempPath> {
    let made = tempfile::Builder::new().prefix(prefix).suffix(suffix).make_in(folder, make)?;
    Ok(made.into_temp_path())
}

/// Gives the permissions of the file that is there, if there is one.
fn check_replaceable(path: &Path) -> io::Result<Option<Permissions>> {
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
        Ok(old) => Ok(Some(old.permissions())),
        Err(cause) if cause.kind() == NotFound => Ok(None),
        Err(cause) => Err(cause),
    }
}

/// Renaming asks only the folder's permissions, and would replace another user's file.
fn is_closed_to_us(path: &Path) -> bool {
    let opened = File::options().write(true).open(path);
    opened.is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied)
}

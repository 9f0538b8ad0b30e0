//! Files in time.

use std::path::{Path, PathBuf};

use super::index::{EXTENSIONS, Entry, Index};
use super::{Image, Points};
use crate::context::Context;
use crate::error::{Result, error};
use crate::io::input::cannot_read;
use crate::io::output::{start_series, step_file, write_text};
use crate::particle::Particle;

/// What one step of a [`Series`] holds: an [`Image`] or [`Points`].
pub trait DataSet: sealed::Writable {}

mod sealed {
    pub trait Writable {
        const EXTENSION: &str;

        fn write_to(&self, path: &std::path::Path) -> crate::error::Result<()>;
    }
}

impl DataSet for Image<'_> {}

impl sealed::Writable for Image<'_> {
    const EXTENSION: &'static str = EXTENSIONS[0];

    fn write_to(&self, path: &Path) -> Result<()> {
        self.write(path)
    }
}

impl<P: Particle<D>, const D: usize> DataSet for Points<'_, P, D> {}

impl<P: Particle<D>, const D: usize> sealed::Writable for Points<'_, P, D> {
    const EXTENSION: &'static str = EXTENSIONS[1];

    fn write_to(&self, path: &Path) -> Result<()> {
        self.write(path)
    }
}

/// Files `NAME_000012.vti` or `.vtp` in one folder, and `NAME.pvd`, by which ParaView opens them.
///
/// The index only ever names whole files. [The module](super) has an example.
#[derive(Debug)]
pub struct Series {
    context: Context,
    folder: PathBuf,
    name: String,
    /// Only rank 0's is written, so only it reads the old one.
    index: Index,
}

impl Series {
    /// Starts a series with an empty index, and makes its folder if there is none. Collective.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](crate::ErrorKind::InvalidInput) if `name` is empty,
    /// above 200 bytes, starts with a dot, or has one of `/ \ : %` or a control character, or if
    /// the folder cannot be made; and those of [`PendingFile`](crate::io::PendingFile).
    pub fn create(context: &Context, folder: impl AsRef<Path>, name: &str) -> Result<Self> {
        let series = Self::start(context, folder.as_ref(), name)?;
        series.write_index().map(|()| series)
    }

    /// Goes on with a series after a restart from `step`, or starts it if it has no index.
    /// Collective.
    ///
    /// The entries after that step are dropped. Their files stay until they are written again.
    ///
    /// # Errors
    /// As for [`create`](Self::create), and if the index is above 64 MiB or is not as a series of
    /// this name wrote it.
    pub fn resume(
        context: &Context,
        folder: impl AsRef<Path>,
        name: &str,
        step: u64,
    ) -> Result<Self> {
        let mut series = Self::start(context, folder.as_ref(), name)?;
        let path = series.index_path();
        let read = match context.rank() == 0 && path.exists() {
            true => series.index.read(&path, step).map_err(|error| cannot_read(&path, error)),
            false => Ok(()),
        };
        context.communicator().agree(read)?;
        series.write_index().map(|()| series)
    }

    fn start(context: &Context, folder: &Path, name: &str) -> Result<Self> {
        start_series(context, folder, name)?;
        let (folder, index) = (folder.to_owned(), Index::new(name));
        Ok(Self { context: context.clone(), folder, name: name.to_owned(), index })
    }

    /// Writes the file of one step, and then enters it in place of those from this step on.
    /// Collective.
    ///
    /// # Errors
    /// If `time` is not finite, and those of [`Image::write`] or [`Points::write`].
    pub fn write<S: DataSet>(&mut self, step: u64, time: f64, data: S) -> Result<()> {
        let refusal =
            || error!(InvalidInput, "the time of step {step} is {time}; give a finite one");
        self.context.communicator().agree(time.is_finite().then_some(()).ok_or_else(refusal))?;
        data.write_to(&self.folder.join(step_file(&self.name, step, S::EXTENSION)))?;
        let addition = self.index.enter(Entry { step, time, extension: S::EXTENSION });
        // Whatever keeps the entry from being added in place, the index is then written anew.
        let addition = addition.filter(|_| self.context.rank() == 0);
        let is_added = addition.is_some_and(|addition| addition.write(&self.index_path()).is_ok());
        match self.context.communicator().all_reduce(u8::from(is_added), u8::max)? {
            0 => self.write_index(),
            _ => Ok(()),
        }
    }

    fn index_path(&self) -> PathBuf {
        self.folder.join(format!("{}.pvd", self.name))
    }

    fn write_index(&self) -> Result<()> {
        write_text(&self.context, &self.index_path(), &self.index.text())
    }
}

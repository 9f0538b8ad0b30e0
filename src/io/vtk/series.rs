//! The `.pvd` index, which gives each file its time.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::xml::{escaped, opening};
use super::{Image, Points};
use crate::context::Context;
use crate::error::{Result, bail, error};
use crate::io::input::{cannot_read, open_regular};
use crate::io::output::{start_series, step_file, write_text};
use crate::particle::Particle;

/// About a million entries.
const MOST_INDEX_BYTES: u64 = 64 << 20;
const CLOSING: &str = "</Collection>\n</VTKFile>\n";
const EXTENSIONS: [&str; 2] = ["vti", "vtp"];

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
    /// By ascending step. Only rank 0's are written, so only it reads the old ones.
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    step: u64,
    time: f64,
    extension: &'static str,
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
        let path = series.index();
        let old = match context.rank() == 0 && path.exists() {
            true => series.read_index(&path).map_err(|error| cannot_read(&path, error)),
            false => Ok(Vec::new()),
        };
        series.entries = context.communicator().agree(old)?;
        series.entries.retain(|entry| entry.step <= step);
        series.write_index().map(|()| series)
    }

    fn start(context: &Context, folder: &Path, name: &str) -> Result<Self> {
        start_series(context, folder, name)?;
        let (folder, name) = (folder.to_owned(), name.to_owned());
        Ok(Self { context: context.clone(), folder, name, entries: Vec::new() })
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
        self.entries.retain(|entry| entry.step < step);
        self.entries.push(Entry { step, time, extension: S::EXTENSION });
        self.write_index()
    }

    fn index(&self) -> PathBuf {
        self.folder.join(format!("{}.pvd", self.name))
    }

    fn write_index(&self) -> Result<()> {
        let lines = String::from_iter(self.entries.iter().map(|entry| self.line(entry) + "\n"));
        let text = format!("{}<Collection>\n{lines}{CLOSING}", opening("Collection"));
        write_text(&self.context, &self.index(), &text)
    }

    fn line(&self, Entry { step, time, extension }: &Entry) -> String {
        let file = escaped(&step_file(&self.name, *step, extension));
        format!("<DataSet timestep=\"{time:?}\" file=\"{file}\"/>")
    }

    fn read_index(&self, path: &Path) -> Result<Vec<Entry>> {
        const REMEDY: &str = "remove it to start a new index";
        let file = open_regular(path, "the series another name")?;
        let length = file.metadata()?.len();
        if length > MOST_INDEX_BYTES {
            bail!(
                InvalidInput,
                "it has {length} bytes, and the most is {MOST_INDEX_BYTES}; {REMEDY}"
            );
        }
        let mut bytes = Vec::new();
        file.take(MOST_INDEX_BYTES).read_to_end(&mut bytes)?;
        let text = str::from_utf8(&bytes).unwrap_or_default();
        let parts = text.strip_suffix(CLOSING).and_then(|text| text.split_once("<Collection>\n"));
        let Some((_, lines)) = parts else {
            bail!(InvalidInput, "it is not a whole index as halofield writes it; {REMEDY}");
        };
        let entries = lines.lines().map(|line| {
            self.parse(line).ok_or_else(|| {
                let line = line.replace(char::is_control, " ");
                error!(InvalidInput, "`{line:.120}` is not an entry of this series; {REMEDY}")
            })
        });
        entries.collect()
    }

    /// Takes only what [`line`](Self::line) gives, so no entry can name a file elsewhere.
    fn parse(&self, line: &str) -> Option<Entry> {
        let (time, rest) = line.strip_prefix("<DataSet timestep=\"")?.split_once('"')?;
        let (step, extension) = rest.strip_suffix("\"/>")?.rsplit_once('_')?.1.split_once('.')?;
        let entry = Entry {
            step: step.parse().ok()?,
            time: time.parse().ok().filter(|time: &f64| time.is_finite())?,
            extension: EXTENSIONS.into_iter().find(|known| *known == extension)?,
        };
        (self.line(&entry) == line).then_some(entry)
    }
}

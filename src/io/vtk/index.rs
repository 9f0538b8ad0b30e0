//! The `.pvd` index, which gives each file its time.
//!
//! Writing it anew for every step would cost the square of their number. So beyond one page it has
//! blanks before its closing tags, up to a power of two, and an entry is written over those. That
//! write stays within a page and leaves the size alone, so a kill or a full disk cannot tear it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::xml::{escaped, opening};
use crate::error::{Result, bail, error};
use crate::io::input::open_regular;
use crate::io::output::step_file;
use crate::io::positioned::{read_at, write_at};

pub(super) const EXTENSIONS: [&str; 2] = ["vti", "vtp"];

/// About a million entries.
const MOST_BYTES: u64 = 64 << 20;
/// The smallest page. The longest entry has under 1400 bytes.
const PAGE: usize = 4096;
const CLOSING: &str = "</Collection>\n</VTKFile>\n";

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) step: u64,
    pub(super) time: f64,
    pub(super) extension: &'static str,
}

#[derive(Debug)]
pub(super) struct Index {
    series: String,
    /// The file up to the end of its last entry.
    head: String,
    /// The steps in ascending order, each with the length of `head` before its entry.
    steps: Vec<(u64, usize)>,
}

/// An entry that fits into the blanks of the file as it was.
pub(super) struct Addition {
    offset: u64,
    line: String,
    file_bytes: u64,
}

impl Index {
    pub(super) fn new(series: &str) -> Self {
        let head = format!("{}<Collection>\n", opening("Collection"));
        Self { series: series.to_owned(), head, steps: Vec::new() }
    }

    /// Puts `entry` in place of those from its step on.
    pub(super) fn enter(&mut self, entry: Entry) -> Option<Addition> {
        let (old_bytes, kept) =
            (self.file_bytes(), self.steps.partition_point(|&(step, _)| step < entry.step));
        let replaced = self.steps.drain(kept..).next();
        replaced.inspect(|&(_, length)| self.head.truncate(length));
        self.steps.push((entry.step, self.head.len()));

        let (line, room) = (self.line(&entry) + "\n", PAGE - self.head.len() % PAGE);
        if line.len() > room {
            self.head += &" ".repeat(room);
        }
        let (offset, file_bytes) = (self.head.len() as u64, old_bytes as u64);
        self.head += &line;
        let fits = replaced.is_none() && self.file_bytes() == old_bytes;
        fits.then_some(Addition { offset, line, file_bytes })
    }

    pub(super) fn text(&self) -> String {
        let blanks = self.file_bytes() - self.head.len() - CLOSING.len();
        format!("{}{}{CLOSING}", self.head, " ".repeat(blanks))
    }

    fn file_bytes(&self) -> usize {
        let least = self.head.len() + CLOSING.len();
        if least <= PAGE { least } else { least.next_power_of_two() }
    }

    fn line(&self, Entry { step, time, extension }: &Entry) -> String {
        let file = escaped(&step_file(&self.series, *step, extension));
        format!("<DataSet timestep=\"{time:?}\" file=\"{file}\"/>")
    }

    /// Enters what the file has up to `last_step`.
    pub(super) fn read(&mut self, path: &Path, last_step: u64) -> Result<()> {
        const REMEDY: &str = "remove it to start a new index";
        let file = open_regular(path, "the series another name")?;
        let length = file.metadata()?.len();
        if length > MOST_BYTES {
            bail!(InvalidInput, "it has {length} bytes, and the most is {MOST_BYTES}; {REMEDY}");
        }
        let mut bytes = Vec::new();
        file.take(MOST_BYTES).read_to_end(&mut bytes)?;
        let text = str::from_utf8(&bytes).unwrap_or_default();
        let parts = text.strip_suffix(CLOSING).and_then(|text| text.split_once("<Collection>\n"));
        let Some((_, lines)) = parts else {
            bail!(InvalidInput, "it is not a whole index as halofield writes it; {REMEDY}");
        };
        for line in lines.trim_end().lines().map(str::trim_start) {
            let entry = self.parse(line).ok_or_else(|| {
                let line = line.replace(char::is_control, " ");
                error!(InvalidInput, "`{line:.120}` is not an entry of this series; {REMEDY}")
            })?;
            if entry.step <= last_step {
                self.enter(entry);
            }
        }
        Ok(())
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

impl Addition {
    /// Fails unless the file is as the last entry left it.
    pub(super) fn write(&self, path: &Path) -> io::Result<()> {
        let file = File::options().read(true).write(true).open(path)?;
        // The entry before ends less than an entry's length earlier.
        let (before, mut found) = (self.line.len(), vec![0; 2 * self.line.len()]);
        read_at(&file, self.offset - before as u64, &mut found)?;
        let is_next = found.trim_ascii_end().len() < before && found[..before].contains(&b'\n');
        if !is_next || file.metadata()?.len() != self.file_bytes {
            return Err(io::Error::other("the index has been changed"));
        }
        write_at(&file, self.offset, self.line.as_bytes())?;
        file.sync_all()
    }
}

//! A CSV file that grows by the rows of each step, and that a restart goes on with.

use std::fmt::Display;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crc32fast::Hasher;
use halofield::{Error, ErrorKind, Result};
use same_file::Handle;

use crate::bad_input;

const MOST_LINE_BYTES: u64 = 1024;

/// On a network's file system a check is a round trip, so not every row gets one.
const BETWEEN_CHECKS: Duration = Duration::from_millis(500);

/// What a line of a table holds.
pub(super) trait Row: Sized {
    /// Whether each step has only one.
    const IS_ALONE: bool;

    fn step(&self) -> u64;

    /// With its end.
    fn line(&self) -> String;

    /// From a line without its end.
    fn parse(line: &str) -> Option<Self>;
}

/// The rows that a restart keeps.
pub(super) struct Kept {
    end: u64,
    last_step: Option<u64>,
    checksum: Hasher,
    is_whole: bool,
}

impl Kept {
    pub(super) fn has(&self, checksum: u32) -> bool {
        self.checksum.clone().finalize() == checksum
    }
}

/// It is locked while it is open, which keeps a second run out of the folder. So the folder is this
/// run's for as long as the path leads to this file.
pub(super) struct Table<R> {
    rows: PhantomData<R>,
    path: PathBuf,
    file: Handle,
    header: String,
    /// Of the whole rows.
    length: u64,
    last_step: Option<u64>,
    /// Of the rows' values, however an editor has spelt them.
    checksum: Hasher,
    checked: Instant,
    /// What was written since then, from the end of the row before.
    unchecked: Vec<u8>,
}

impl<R: Row> Table<R> {
    /// Makes it if it is missing, and changes nothing in it.
    pub(super) fn open(path: &Path, header: String) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = file
            .map_err(|cause| bad_input(format_args!("cannot write {}: {cause}", path.display())))?;
        // Some cluster file systems have no locks, which is no reason to refuse a run.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let path = path.display();
            return Err(bad_input(format_args!(
                "another run is writing {path}; stop it, or give another --out"
            )));
        }
        Ok(Self {
            path: path.to_owned(),
            file: Handle::from_file(file)?,
            header,
            rows: PhantomData,
            length: 0,
            last_step: None,
            checksum: Hasher::new(),
            checked: Instant::now(),
            unchecked: Vec::new(),
        })
    }

    /// Leaves only the header.
    pub(super) fn clear(&mut self) -> Result<()> {
        self.cut(0)
    }

    /// Finds the rows up to `step`. It refuses those that differ from the `checksum` or cannot be read,
    /// since they cannot be computed again.
    pub(super) fn survey(&self, step: u64, checksum: Option<u32>) -> Result<Kept> {
        let mut end = 0;
        let mut steps = Vec::new();
        let mut found = Hasher::new();
        let readable = self.visit(|row, offset| {
            if row.step() <= step {
                end = offset;
                steps.push(row.step());
                found.update(row.line().as_bytes());
            }
        })?;
        let path = self.path.display();
        if steps.last() != Some(&step) && readable < self.length_on_disk()? {
            return Err(bad_input(format_args!(
                "{path}, line {}: it is not as the run wrote it; mend it, or move the file away",
                if readable == 0 { 1 } else { steps.len() + 2 }
            )));
        }
        steps.dedup();
        // A file that stops short of the checkpoint, or that a restart has begun there, cannot match.
        let is_comparable = steps.ends_with(&Vec::from_iter(step.saturating_sub(1)..=step));
        if is_comparable && checksum.is_some_and(|checksum| checksum != found.clone().finalize()) {
            return Err(bad_input(format_args!(
                "{path}: a row up to step {step} is not as the run wrote it; put it back, or move \
                 the file away"
            )));
        }
        let is_whole = steps.partition_point(|&own| own < step) as u64 == step;
        Ok(Kept { end, last_step: steps.last().copied(), checksum: found, is_whole })
    }

    /// Drops all other rows, and tells whether none is missing.
    pub(super) fn resume(&mut self, kept: Kept) -> Result<bool> {
        self.cut(kept.end)?;
        (self.last_step, self.checksum) = (kept.last_step, kept.checksum);
        Ok(kept.is_whole)
    }

    /// Adds the `rows` of one step, unless a restart has kept them.
    pub(super) fn append(&mut self, rows: &[R]) -> Result<()> {
        if self.checked.elapsed() > BETWEEN_CHECKS {
            self.check()?;
        }
        let step = rows.first().map(R::step);
        if std::mem::replace(&mut self.last_step, step) == step {
            return Ok(());
        }
        let lines = String::from_iter(rows.iter().map(R::line));
        self.checksum.update(lines.as_bytes());
        self.write(&lines)
    }

    /// Refuses to go on if the rows no longer arrive where the user will look for them.
    pub(super) fn check(&mut self) -> Result<()> {
        self.checked = Instant::now();
        match Handle::from_path(&self.path) {
            Ok(found) if found != self.file => Err(self.lost("or its folder has been replaced")),
            Ok(_) if !self.ends_as_written()? => Err(self.lost("has been changed")),
            Ok(_) => Ok(()),
            Err(_) => Err(self.lost("or its folder has been moved or removed")),
        }
    }

    /// Waits until the rows are on the disk, and gives their checksum.
    pub(super) fn sync(&self) -> Result<u32> {
        self.file.as_file().sync_all().map_err(|cause| self.error(cause))?;
        Ok(self.checksum.clone().finalize())
    }

    pub(super) fn rows(&mut self) -> Result<Vec<R>> {
        self.check()?;
        let mut rows = Vec::new();
        let mut found = Hasher::new();
        self.visit(|row, _| rows.push(row))?;
        rows.iter().for_each(|row| found.update(row.line().as_bytes()));
        match found.finalize() == self.checksum.clone().finalize() {
            true => Ok(rows),
            false => Err(self.lost("has been changed")),
        }
    }

    /// The length alone does not tell, since the next row after a truncation leaves a hole before it.
    fn ends_as_written(&mut self) -> Result<bool> {
        let mut file = self.file.as_file();
        let mut found = Vec::new();
        let sought = file.seek(SeekFrom::Start(self.length - self.unchecked.len() as u64));
        sought.and_then(|_| file.read_to_end(&mut found)).map_err(|cause| self.error(cause))?;
        let is_same = found == self.unchecked;
        self.unchecked.drain(..self.unchecked.len().saturating_sub(1));
        Ok(is_same)
    }

    fn length_on_disk(&self) -> Result<u64> {
        Ok(self.file.as_file().metadata().map_err(|cause| self.error(cause))?.len())
    }

    fn cut(&mut self, length: u64) -> Result<()> {
        self.file.as_file().set_len(length).map_err(|cause| self.error(cause))?;
        self.length = length;
        self.unchecked = if length == 0 { Vec::new() } else { vec![b'\n'] };
        if length == 0 { self.write(&format!("{}\n", self.header)) } else { Ok(()) }
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let mut file = self.file.as_file();
        let sought = file.seek(SeekFrom::Start(self.length));
        if let Err(cause) = sought.and_then(|_| file.write_all(text.as_bytes())) {
            // A full disk may have taken a part of the row.
            let _ = file.set_len(self.length);
            return Err(self.error(cause));
        }
        self.length += text.len() as u64;
        self.unchecked.extend(text.as_bytes());
        Ok(())
    }

    /// Gives `take` each row and the offset of its end, up to the first line that is broken, and
    /// returns where that starts.
    fn visit(&self, mut take: impl FnMut(R, u64)) -> Result<u64> {
        let mut read = || -> io::Result<u64> {
            let mut lines = BufReader::new(self.file.as_file());
            let mut line = Vec::new();
            lines.rewind()?;
            let mut offset = 0;
            let mut least_step = 0;
            loop {
                line.clear();
                let end = offset
                    + (&mut lines).take(MOST_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
                let text = line.strip_suffix(b"\n").and_then(|line| str::from_utf8(line).ok());
                match text
                    .and_then(|text| R::parse(text.trim_end()))
                    .filter(|row| row.step() >= least_step)
                {
                    _ if offset == 0 && line.trim_ascii_end().ends_with(self.header.as_bytes()) => {
                    }
                    Some(row) if offset > 0 => {
                        least_step = row.step().saturating_add(R::IS_ALONE.into());
                        take(row, end);
                    }
                    _ => return Ok(offset),
                }
                offset = end;
            }
        };
        read().map_err(|cause| self.error(cause))
    }

    fn lost(&self, how: &str) -> Error {
        Error::new(
            ErrorKind::Io,
            format_args!(
                "{} {how} during the run, which stops so that it writes over nothing; go on from \
                 its last checkpoint with --restart",
                self.path.display()
            ),
        )
    }

    fn error(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Io, format_args!("cannot write {}: {cause}", self.path.display()))
    }
}

//! `energy.csv`: a row for each step.

use std::fmt::Display;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use halofield::{Complex, Error, ErrorKind, Result};

use crate::bad_input;

const HEADER: &str = "step,time,particles,ex_sq,ey_sq,ez_sq,ex_max,ey_max,ez_max,field_energy,\
                      kinetic_energy,mode_re,mode_im";

const MOST_LINE_BYTES: u64 = 1024;

/// Of the self field. The axes that the box lacks have zeros.
#[derive(Clone, Copy, Default)]
pub(super) struct FieldMeasures {
    pub(super) squares: [f64; 3],
    pub(super) largest: [f64; 3],
    pub(super) energy: f64,
    /// The mean of E·k/|k| exp(−i k·x) for the deck's mode.
    pub(super) mode: Complex<f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) step: u64,
    pub(super) time: f64,
    pub(super) particles: u64,
    pub(super) field: FieldMeasures,
    pub(super) kinetic_energy: f64,
}

impl Row {
    fn line(&self) -> String {
        let FieldMeasures { squares, largest, energy, mode } = self.field;
        let rest = [energy, self.kinetic_energy, mode.re, mode.im];
        let numbers = squares.iter().chain(&largest).chain(&rest).map(|x| format!(",{x:?}"));
        format!("{},{:?},{}{}\n", self.step, self.time, self.particles, numbers.collect::<String>())
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let cells = str::from_utf8(line.strip_suffix(b"\n")?).ok()?.trim_end().split(',');
        let x: [f64; 13] =
            cells.map(|x| x.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let field = FieldMeasures {
            squares: [x[3], x[4], x[5]],
            largest: [x[6], x[7], x[8]],
            energy: x[9],
            mode: Complex::new(x[11], x[12]),
        };
        Some(Self {
            step: x[0] as u64,
            time: x[1],
            particles: x[2] as u64,
            field,
            kinetic_energy: x[10],
        })
    }
}

/// It is locked while it is open, which keeps a second run out of the folder.
pub(super) struct EnergyFile {
    path: PathBuf,
    file: File,
    /// Of the whole rows.
    length: u64,
}

impl EnergyFile {
    /// Makes it if it is missing, and changes nothing in it.
    pub(super) fn open(path: &Path) -> Result<Self> {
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
        Ok(Self { path: path.to_owned(), file, length: 0 })
    }

    /// Keeps the rows before `step`, and tells whether they are all there. It refuses to drop
    /// lines that it cannot read unless they come later, since those cannot be computed again.
    pub(super) fn cut_before(&mut self, step: u64) -> Result<bool> {
        let (mut end, mut kept, mut reaches_the_step) = (0, 0, step == 0);
        let readable = self.visit(|row, offset| {
            reaches_the_step |= row.step >= step.saturating_sub(1);
            if row.step < step {
                (end, kept) = (offset, kept + 1);
            }
        })?;
        if !reaches_the_step
            && readable < self.file.metadata().map_err(|cause| self.error(cause))?.len()
        {
            return Err(bad_input(format_args!(
                "{}, line {}: it is not as the run wrote it; mend it, or move the file away",
                self.path.display(),
                if readable == 0 { 1 } else { kept + 2 }
            )));
        }
        self.file.set_len(end).map_err(|cause| self.error(cause))?;
        self.length = end;
        if end == 0 {
            self.write(&format!("{HEADER}\n"))?;
        }
        Ok(kept == step)
    }

    pub(super) fn append(&mut self, row: &Row) -> Result<()> {
        self.write(&row.line())
    }

    /// Waits until the rows are on the disk.
    pub(super) fn sync(&self) -> Result<()> {
        self.file.sync_all().map_err(|cause| self.error(cause))
    }

    pub(super) fn rows(&self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.visit(|row, _| rows.push(row)).map(|_| rows)
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let sought = self.file.seek(SeekFrom::Start(self.length));
        if let Err(cause) = sought.and_then(|_| self.file.write_all(text.as_bytes())) {
            // A full disk may have taken a part of the row.
            let _ = self.file.set_len(self.length);
            return Err(self.error(cause));
        }
        self.length += text.len() as u64;
        Ok(())
    }

    /// Gives `take` each row and the offset of its end, up to the first line that is broken, and
    /// returns where that starts.
    fn visit(&self, mut take: impl FnMut(Row, u64)) -> Result<u64> {
        let mut read = || -> io::Result<u64> {
            let (mut lines, mut line) = (BufReader::new(&self.file), Vec::new());
            lines.rewind()?;
            let (mut offset, mut least_step) = (0, 0);
            loop {
                line.clear();
                let end = offset
                    + (&mut lines).take(MOST_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
                match Row::parse(&line).filter(|row| row.step >= least_step) {
                    _ if offset == 0 && line.trim_ascii_end().ends_with(HEADER.as_bytes()) => {}
                    Some(row) if offset > 0 => {
                        take(row, end);
                        least_step = row.step.saturating_add(1);
                    }
                    _ => return Ok(offset),
                }
                offset = end;
            }
        };
        read().map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Io, format_args!("cannot write {}: {cause}", self.path.display()))
    }
}

//! Text tables of particles, as people save them.

mod cells;
mod columns;
mod layout;
mod lines;
mod names;
mod number;
mod preamble;
mod rows;
#[cfg(test)]
mod tests;
mod units;

use std::path::{Path, PathBuf};

use layout::TableLayout;
use names::Quantity;
use rows::Rows;

/// One particle. Positions beyond the run's dimensions, and velocities without a column, are 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    pub(crate) line: u64,
    pub(crate) position: [f64; 3],
    pub(crate) velocity: [f64; 3],
    /// 1 without that column.
    pub(crate) weight: f64,
}

/// A file whose every row has been checked.
pub(crate) struct Table {
    path: PathBuf,
    layout: TableLayout,
    count: u64,
    warnings: Vec<String>,
}

impl Table {
    /// Reads and checks the whole file once, in bounded memory.
    pub(crate) fn open(path: &Path, dimensions: usize) -> Result<Table, String> {
        Self::check(path, dimensions).map_err(|fault| fault.message(path))
    }

    fn check(path: &Path, dimensions: usize) -> Result<Table, Fault> {
        if !(1..=3).contains(&dimensions) {
            return Err(Fault::of_file(format!("a run has 1 to 3 dimensions, not {dimensions}")));
        }
        let mut warnings = Vec::new();
        let layout = TableLayout::find(path, dimensions, &mut warnings)?;
        let mut rows = Rows::open(path, layout.clone())?;
        let mut count = 0;
        let mut counts_up = true;
        let mut last_x = None;
        while let Some(Row { position: [x, ..], .. }) = rows.next_row()? {
            counts_up &= last_x.map_or(x == 0.0 || x == 1.0, |last| x == last + 1.0);
            (count, last_x) = (count + 1, Some(x));
        }
        if let Some((line, stated)) = layout.counts.iter().find(|(_, stated)| *stated != count) {
            let cause = format!(
                "the count is {stated}, but the rows number {count}; check that the file is \
                 whole, then correct or remove the count"
            );
            return Err(Fault::at(*line, cause));
        }
        if counts_up && count > 2 && layout.columns.header_line.is_none() {
            warnings.push(Fault::of_file(
                "the first column counts the rows, but is read as x; if it is an index, add a \
                 header that calls it `id`",
            ));
        }
        let warnings = warnings.iter().map(|warning| warning.message(path)).collect();
        Ok(Table { path: path.to_owned(), layout, count, warnings })
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn has_weights(&self) -> bool {
        self.layout.columns.quantities.contains(&Some(Quantity::Weight))
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Reads the file again. It yields `count` rows, or ends with an error.
    pub(crate) fn rows(&self) -> Result<impl Iterator<Item = Result<Row, String>> + use<>, String> {
        let path = self.path.clone();
        let mut left = self.count;
        let rows = Rows::open(&path, self.layout.clone()).map_err(|fault| fault.message(&path))?;
        let mut unfinished = Some(rows);
        Ok(std::iter::from_fn(move || {
            let fault = match unfinished.as_mut()?.next_row() {
                Ok(Some(row)) if left > 0 => {
                    left -= 1;
                    return Some(Ok(row));
                }
                Ok(None) if left == 0 => None,
                Ok(_) => Some(Fault::of_file("it changed while it was read; run again")),
                Err(fault) => Some(fault),
            };
            unfinished = None;
            fault.map(|fault| Err(fault.message(&path)))
        }))
    }
}

/// An error or a warning that does not yet know its file.
struct Fault {
    line: Option<u64>,
    cause: String,
}

impl Fault {
    fn at(line: u64, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    fn of_file(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }

    fn message(&self, path: &Path) -> String {
        match self.line {
            Some(line) => format!("{}, line {line}: {}", path.display(), self.cause),
            None => format!("{}: {}", path.display(), self.cause),
        }
    }
}

/// The file's own text in a message: short, and harmless on a terminal.
fn quoted(text: &str) -> String {
    const MOST_CHARACTERS: usize = 40;
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = characters.by_ref().take(MOST_CHARACTERS).collect();
    format!("`{shown}{}`", if characters.next().is_some() { "…" } else { "" })
}

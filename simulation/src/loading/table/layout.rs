//! Where the rows begin, how they are split and what their columns are.

use std::path::Path;

use super::cells::Separator;
use super::columns::Columns;
use super::names::Name;
use super::number::{self, Numbers};
use super::preamble::{self, Header, Line};
use super::{Fault, quoted, rows, units};

#[derive(Clone)]
pub(super) struct TableLayout {
    pub(super) first_line: u64,
    pub(super) separator: Separator,
    pub(super) columns: Columns,
    /// Each line that states the number of rows, and that number.
    pub(super) counts: Vec<(u64, u64)>,
}

impl TableLayout {
    pub(super) fn find(
        path: &Path,
        dimensions: usize,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        let (head, too_long) = preamble::read(path)?;
        let first = first_row(&head).map_err(|fault| too_long.unwrap_or(fault))?;
        let above = &head[..first];
        let row = &head[first];
        let mut separator = (above.iter().find_map(Line::stated_separator))
            .filter(|stated| stated.filled(&row.text).len() > 1)
            .unwrap_or_else(|| Separator::of_row(&row.text));
        let mut cells = separator.filled(&row.text);
        if separator == Separator::TAB && cells.contains(&"") {
            cells = Separator::Spaces.filled(&row.text);
        }

        let mut counts = Vec::new();
        let mut others = Vec::new();
        for line in above.iter().filter(|line| line.stated_separator().is_none() && !line.is_rule())
        {
            match line.stated_count() {
                Some(count) if !line.is_comment => counts.push((line.number, count)),
                _ => others.push(line),
            }
        }
        let header = best_header(&others, separator, cells.len());
        let columns = match &header {
            Some(Header { line, names, separator: own, .. }) => {
                // A label may hold what looks like a better separator.
                if *own != Separator::Spaces && own.split(&row.text).count() == names.len() {
                    separator = *own;
                }
                Columns::by_name(line.number, names, dimensions, warnings)?
            }
            None => Columns::by_order(row.number, cells.len(), dimensions, warnings)?,
        };
        let layout = Self { first_line: row.number, separator, columns, counts };
        for line in others {
            layout.check_skipped(line, header.as_ref().map(|header| header.line))?;
        }
        Ok(layout)
    }

    /// A line above the first row must be neither a damaged row nor units that need converting.
    fn check_skipped(&self, line: &Line, header: Option<&Line>) -> Result<(), Fault> {
        if header.is_some_and(|header| header.number == line.number) {
            return Ok(());
        }
        let width = self.columns.quantities.len();
        let cells = self.separator.for_row(&line.text, width).filled(&line.text);
        let is_below_header = header.is_some_and(|header| header.number < line.number);
        if units::is_row_of_units(&self.columns.quantities, &cells) {
            let cells = cells.iter().map(|&cell| (cell, cell));
            return units::check(&self.columns.quantities, line.number, cells);
        }
        units::check_remark(line.number, &line.text)?;
        let numbers = cells.iter().filter(|cell| number::resembles_number(cell)).count();
        let fits = cells.len() == width;
        let is_row = match header {
            _ if line.is_comment => false,
            Some(_) if is_below_header => fits || numbers > 0,
            Some(_) => fits && 2 * numbers > width,
            None => {
                2 * numbers >= width.max(cells.len())
                    || fits && (numbers >= 2 || self.separator != Separator::Spaces)
                    || cells.first().is_some_and(|cell| {
                        number::is_number(cell) && (fits || cell.parse::<u64>().is_err())
                    })
            }
        };
        if !is_row {
            return Ok(());
        }
        rows::parse(self, line.number, &line.text, &mut Numbers::default())?;
        let cause =
            format!("the row {} is above the header; move it below", quoted(line.text.trim()));
        Err(Fault::at(line.number, cause))
    }
}

fn first_row(head: &[Line]) -> Result<usize, Fault> {
    let is_header = |line: &Line| line.header().is_some_and(|h| h.has_both_kinds && !h.is_prose);
    // Settings above a header may be lines of numbers too.
    let start = head.iter().position(|line| !line.is_comment && is_header(line)).unwrap_or(0);
    let mut is_below_header = false;
    for (index, line) in head.iter().enumerate().skip(start) {
        if line.is_row(is_below_header) {
            return Ok(index);
        }
        let is_heading = |h: Header| h.has_both_kinds && !(h.is_prose && line.is_comment);
        is_below_header = is_below_header || line.header().is_some_and(is_heading);
    }
    let last = head.last().filter(|line| !line.is_comment && line.header().is_none());
    Err(match last {
        Some(line) => Fault::at(
            line.number,
            format!(
                "{} is not a row of numbers, nor is any line above it; separate positions and \
                 velocities by commas, semicolons, tabs or spaces",
                quoted(line.text.trim())
            ),
        ),
        None => Fault::of_file("it has no rows; give one line of numbers for each particle"),
    })
}

fn best_header<'a>(lines: &[&'a Line], separator: Separator, width: usize) -> Option<Header<'a>> {
    let fits = |header: &Header| header.names.len() == width;
    let is_plausible = |header: &Header| {
        fits(header) || !header.is_prose && (header.has_both_kinds || !header.line.is_comment)
    };
    let named =
        (lines.iter().filter_map(|line| line.header()).filter(is_plausible)).max_by_key(|h| {
            (h.has_both_kinds && !h.is_prose, h.has_both_kinds, !h.line.is_comment, fits(h))
        });
    // A word over each column is a header even if none is known, and must not pass as a title.
    named.or_else(|| {
        let line = lines.iter().rfind(|line| !line.is_comment)?;
        let (own, names) = Name::of_line(&line.text);
        let is_header = names.len() == width
            && !names.iter().any(|name| number::resembles_number(&name.written))
            && (own == separator && own != Separator::Spaces
                || names.iter().any(|name| name.hint().is_some()));
        is_header.then_some(Header {
            line,
            separator: own,
            names,
            has_both_kinds: false,
            is_prose: false,
        })
    })
}

//! A line as cells and a comment.

use std::cell::RefCell;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use super::number;

/// A spreadsheet's failed cells, which would otherwise turn their row into a comment.
const FAILED_CELLS: [&str; 9] =
    ["#N/A", "#DIV/0", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "#WERT!"];

/// What stands before the line's comment.
pub(super) fn without_comment(line: &str) -> &str {
    // Spreadsheets quote a comment that holds a separator.
    if line.strip_prefix('"').is_some_and(|rest| rest.starts_with('#') && is_comment("", rest)) {
        return "";
    }
    let mut is_quoted = false;
    for (at, byte) in line.bytes().enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'#' | b'%' | b'!' | b'/' if !is_quoted && is_comment(&line[..at], &line[at..]) => {
                return &line[..at];
            }
            _ => {}
        }
    }
    line
}

/// A mark that is part of a value, as in `1.#INF` and `5 %`, starts no comment.
fn is_comment(before: &str, rest: &str) -> bool {
    let stands_apart = before.is_empty() || before.ends_with(is_filler);
    match rest.as_bytes()[0] {
        b'#' if FAILED_CELLS.iter().any(|cell| rest.starts_with(cell)) => false,
        b'#' => stands_apart || rest[1..].starts_with(' '),
        b'%' => stands_apart && (!is_blank(&rest[1..]) || is_blank(before)),
        b'/' => stands_apart && rest.starts_with("//"),
        _ => stands_apart,
    }
}

fn is_filler(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | ';' | '|' | '"')
}

/// Whether it holds nothing but separators and empty cells.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(is_filler)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Separator {
    Mark(u8),
    Spaces,
}

impl Separator {
    pub(super) const COMMA: Self = Self::Mark(b',');
    pub(super) const TAB: Self = Self::Mark(b'\t');
    /// Those first that are least likely to stand inside a cell.
    pub(super) const ALL: [Self; 5] =
        [Self::Mark(b';'), Self::Mark(b'|'), Self::TAB, Self::COMMA, Self::Spaces];

    /// The one that finds the most numbers in a row.
    pub(super) fn of_row(text: &str) -> Self {
        let numbers = |separator: Self| {
            // `1 234` must stay one cell, to be refused, and not pass as two.
            let is_number = |cell: &&str| number::is_number(cell) || number::is_grouped(cell);
            let cells = separator.filled(text);
            let is_kept_whole = separator != Self::COMMA
                && cells.len() > 1
                && cells.iter().any(|cell| cell.contains(' ') && number::is_grouped(cell));
            (is_kept_whole, cells.into_iter().filter(is_number).count())
        };
        Self::ALL.into_iter().rev().max_by_key(|&separator| numbers(separator)).unwrap_or(Self::TAB)
    }

    fn reader(self) -> Reader {
        let mut builder = ReaderBuilder::new();
        match self {
            Self::Mark(mark) => builder.delimiter(mark).build(),
            // The end of a record is the end of a cell too.
            Self::Spaces => builder.delimiter(b' ').terminator(Terminator::Any(b'\t')).build(),
        }
    }

    /// Where it stands after the first cell of `text`, if it does.
    fn after_first_cell(self, text: &str) -> Option<usize> {
        thread_local! {
            // Building one takes far longer than reading a line, and a clone of one does not work.
            static READERS: RefCell<[(Separator, Reader); 5]> =
                RefCell::new(Separator::ALL.map(|separator| (separator, separator.reader())));
        }
        READERS.with_borrow_mut(|readers| {
            let (_, reader) = readers.iter_mut().find(|(separator, _)| *separator == self)?;
            reader.reset();
            let mut length = 0;
            while length < text.len() {
                let (found, read, _) = reader.read_field(&text.as_bytes()[length..], &mut [0; 32]);
                length += read;
                if let ReadFieldResult::Field { .. } = found {
                    return Some(length - 1);
                }
            }
            None
        })
    }

    /// The cells, without their padding and quotes.
    pub(super) fn split(self, text: &str) -> impl Iterator<Item = &str> {
        let mut rest = Some(text);
        std::iter::from_fn(move || {
            let is_padding = |c| c == ' ' || c == '\t' && self != Self::TAB;
            let text = rest?.trim_start_matches(is_padding);
            if text.is_empty() && self == Self::Spaces {
                return None;
            }
            let end = self.after_first_cell(text).or_else(|| {
                // A quote that is never closed must not make a row look like a title.
                let inside = text.strip_prefix('"')?;
                let is_unclosed = inside.matches('"').count().is_multiple_of(2);
                self.after_first_cell(inside).filter(|_| is_unclosed).map(|end| end + 1)
            });
            rest = end.map(|end| &text[end + 1..]);
            Some(unquoted(&text[..end.unwrap_or(text.len())]))
        })
    }

    /// The cells up to the last that holds something.
    pub(super) fn filled(self, text: &str) -> Vec<&str> {
        let mut cells: Vec<_> = self.split(text).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        cells
    }

    /// Tabs that only line the columns up, doubled or mixed with spaces, count as spaces.
    pub(super) fn for_row(self, text: &str, width: usize) -> Self {
        let is_plain = || text.bytes().filter(|&byte| byte == b'\t').count() == width - 1;
        let fits = || {
            let mut cells = self.split(text);
            cells.nth(width - 1).is_some() && cells.all(str::is_empty)
        };
        let is_grouped = || self.split(text).any(number::is_grouped);
        if self != Self::TAB || is_plain() || fits() || is_grouped() { self } else { Self::Spaces }
    }
}

fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    let inside = |quote| cell.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).map_or(cell, str::trim)
}

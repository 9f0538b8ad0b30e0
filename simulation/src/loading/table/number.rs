//! Numbers as programs and spreadsheets of any country write them.

use super::{Fault, quoted};

const MINUS_SIGNS: [char; 2] = ['\u{2212}', '\u{2013}'];
const GROUP_MARKS: [char; 9] = [',', '.', ' ', '\'', '_', '’', '\u{a0}', '\u{2009}', '\u{202f}'];

/// The value, with either decimal mark. It may be NaN or infinite.
fn parse(cell: &str, scratch: &mut String) -> Option<f64> {
    if let Ok(value) = cell.parse() {
        return Some(value);
    }
    scratch.clear();
    if let Some((whole, fraction)) = cell.split_once(',') {
        // Spares the commonest other spelling the slower way below.
        scratch.extend([whole, ".", fraction]);
        if let Ok(value) = scratch.parse() {
            return Some(value);
        }
        scratch.clear();
    }
    scratch.extend(cell.chars().map(|character| match character {
        ',' => '.',
        'd' | 'D' | 'q' | 'Q' => 'e',
        _ if MINUS_SIGNS.contains(&character) => '-',
        _ => character,
    }));
    // Fortran drops the letter to make room for an exponent of three digits.
    if let [.., b'0'..=b'9', b'+' | b'-', _, _, _] = scratch.as_bytes()
        && scratch.contains('.')
    {
        scratch.insert(scratch.len() - 4, 'e');
    }
    scratch.parse().ok()
}

pub(super) fn is_number(cell: &str) -> bool {
    parse(cell, &mut String::new()).is_some()
}

fn unsigned(cell: &str) -> &str {
    cell.trim_start_matches(|c| matches!(c, '+' | '-') || MINUS_SIGNS.contains(&c))
}

/// Whether it is a number, or a damaged one such as `1.2.3`.
pub(super) fn resembles_number(cell: &str) -> bool {
    is_number(cell)
        || unsigned(cell).trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
}

/// Whether it can be read as thousands: `1,234`, `1.234,5`, `12 345 678`.
pub(super) fn is_grouped(cell: &str) -> bool {
    let cell = unsigned(cell);
    let Some(mark) = cell.chars().find(|c| GROUP_MARKS.contains(c)) else { return false };
    let (whole, fraction) =
        cell.split_once(|c| c != mark && ".,".contains(c)).unwrap_or((cell, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split(mark);
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && is_digits(first)
        && is_digits(fraction)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Reads the numbers of one file, which must agree on their decimal mark.
#[derive(Default)]
pub(super) struct Numbers {
    scratch: String,
    /// The first number with each mark, and its line.
    with_point: Option<(u64, String)>,
    with_comma: Option<(u64, String)>,
    /// Some number, such as `0,5`, cannot be read as thousands.
    is_comma_decimal: bool,
}

impl Numbers {
    /// The error completes "the cell ...".
    pub(super) fn read(&mut self, cell: &str, line: u64) -> Result<f64, String> {
        let value = match parse(cell, &mut self.scratch) {
            Some(value) if value.is_finite() => value,
            Some(_) => return Err("is not finite; correct it or remove the row".into()),
            None if is_grouped(cell) => {
                return Err("has thousands separators; save the numbers without them".into());
            }
            None => return Err("is not a number; correct it, or put `#` before the line".into()),
        };
        let (own, other) = match cell.bytes().find(|byte| matches!(byte, b'.' | b',')) {
            None => return Ok(value),
            Some(b'.') => (&mut self.with_point, &self.with_comma),
            Some(_) => {
                self.is_comma_decimal = self.is_comma_decimal || !is_grouped(cell);
                (&mut self.with_comma, &self.with_point)
            }
        };
        if let Some((line, other)) = other {
            return Err(format!(
                "differs in its decimal mark from {other} on line {line}; use one mark, and no \
                 thousands separators"
            ));
        }
        own.get_or_insert_with(|| (line, quoted(cell)));
        Ok(value)
    }

    /// Only the whole file can show what its commas mean.
    pub(super) fn check_commas(&self) -> Result<(), Fault> {
        match &self.with_comma {
            Some((line, cell)) if !self.is_comma_decimal => Err(Fault::at(
                *line,
                format!(
                    "the comma in {cell} may mark decimals or thousands; save the numbers with \
                     decimal points and no thousands separators"
                ),
            )),
            _ => Ok(()),
        }
    }
}

//! The first lines of a file, and what each of them may be.

use std::path::Path;

use super::cells::{Separator, is_blank, without_comment};
use super::lines::Lines;
use super::names::{Name, Quantity};
use super::{Fault, number};

/// Lines above the first row, apart from blank ones.
const MOST_LINES_ABOVE: usize = 1000;
const MOST_BYTES_ABOVE: usize = 1 << 20;
const MOST_COLUMNS: usize = 1000;
const COUNT_WORDS: [&str; 12] = [
    "n",
    "np",
    "npart",
    "num",
    "number",
    "of",
    "count",
    "total",
    "particle",
    "particles",
    "rows",
    "points",
];

pub(super) struct Line {
    pub(super) number: u64,
    /// Without the comment at its end; of a line that is only a comment, without the mark.
    pub(super) text: String,
    pub(super) is_comment: bool,
}

/// The lines that are not blank, as far as the first row may be, and the error if it is not there
/// though the file goes on.
pub(super) fn read(path: &Path) -> Result<(Vec<Line>, Option<Fault>), Fault> {
    let mut lines = Lines::open(path)?;
    let mut head = Vec::new();
    let mut bytes = 0;
    while let Some((number, line)) = lines.next_line()? {
        let content = without_comment(&line);
        let is_comment = is_blank(content);
        let text = match is_comment {
            true => without_comment(line[content.len()..].trim_start_matches(['#', '%', '!', '/'])),
            false => content,
        };
        // As in `# columns: x y z`.
        let text = match text.split_once([':', '=']) {
            Some((label, names)) if is_label(label) => names,
            _ => text,
        };
        if is_blank(text) {
            continue;
        }
        if head.len() > MOST_LINES_ABOVE || bytes > MOST_BYTES_ABOVE {
            let cause = format!(
                "over {MOST_LINES_ABOVE} lines or {} MiB come before any row of numbers; \
                 remove them",
                MOST_BYTES_ABOVE >> 20
            );
            return Ok((head, Some(Fault::of_file(cause))));
        }
        bytes += text.len();
        let is_too_wide = |separator: Separator| {
            separator.split(text).skip(MOST_COLUMNS).any(|cell| !cell.is_empty())
        };
        match Separator::ALL.into_iter().any(is_too_wide) {
            false => head.push(Line { number, text: text.to_owned(), is_comment }),
            true if is_comment => {}
            true => {
                let cause = format!("it has over {MOST_COLUMNS} columns; put a particle on a line");
                return Err(Fault::at(number, cause));
            }
        }
    }
    Ok((head, None))
}

fn is_label(text: &str) -> bool {
    let labels = ["column", "field", "format", "header", "variables", "names", "order"];
    let text = text.trim().to_lowercase();
    labels.iter().any(|label| text.starts_with(label))
}

impl Line {
    /// Excel's `sep=;`.
    pub(super) fn stated_separator(&self) -> Option<Separator> {
        let text = self.text.trim_start_matches('"').to_ascii_lowercase();
        match *text.strip_prefix("sep=")?.as_bytes().first()? {
            b' ' => Some(Separator::Spaces),
            mark => mark.is_ascii().then_some(Separator::Mark(mark)),
        }
    }

    /// As in `1000`, `N = 1000` and `1000 particles`.
    pub(super) fn stated_count(&self) -> Option<u64> {
        let text = self.text.to_lowercase();
        let mut rest = (text.split(|c: char| c.is_whitespace() || ",;|=:_\"".contains(c)))
            .filter(|word| !word.is_empty() && !COUNT_WORDS.contains(word));
        rest.next()?.parse().ok().filter(|_| rest.next().is_none())
    }

    /// As in `-----+-----`.
    pub(super) fn is_rule(&self) -> bool {
        let is_drawn = |c| "-=+_:".contains(c);
        is_blank(&self.text.replace(is_drawn, ""))
            && ["--", "=="].iter().any(|s| self.text.contains(s))
    }

    /// Below a header, a row may be mostly labels; elsewhere that would be a title.
    pub(super) fn is_row(&self, is_below_header: bool) -> bool {
        let cells = Separator::of_row(&self.text).filled(&self.text);
        let is_number = |cell: &&&str| number::is_number(cell) || number::is_grouped(cell);
        let numbers = cells.iter().filter(is_number).count();
        !self.is_comment && numbers >= 2 && (is_below_header || 2 * numbers > cells.len())
    }

    /// The line as a header, if two or more of its words are names of columns, or nearly.
    pub(super) fn header(&self) -> Option<Header<'_>> {
        if !self.text.contains(['x', 'y', 'z', 'X', 'Y', 'Z']) {
            return None;
        }
        let (separator, names) = Name::of_line(&self.text);
        let hints: Vec<_> = names.iter().filter_map(Name::hint).collect();
        let numbers = names.iter().filter(|name| number::is_number(&name.written)).count();
        let has_both_kinds = hints.iter().any(|hint| matches!(hint, Quantity::Position(_)))
            && hints.iter().any(|hint| matches!(hint, Quantity::Velocity(_)));
        let is_prose =
            2 * hints.len() <= names.len() && (separator == Separator::Spaces || self.is_comment);
        (hints.len() >= 2 && 2 * numbers < hints.len()).then_some(Header {
            line: self,
            separator,
            names,
            has_both_kinds,
            is_prose,
        })
    }
}

pub(super) struct Header<'a> {
    pub(super) line: &'a Line,
    pub(super) separator: Separator,
    pub(super) names: Vec<Name>,
    /// Of positions and of velocities.
    pub(super) has_both_kinds: bool,
    /// It may be a sentence that only mentions some columns.
    pub(super) is_prose: bool,
}

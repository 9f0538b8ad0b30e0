//! What the profile says of a launch besides its time.

use super::launch::Launch;
use crate::kernel::program::Access;
use crate::kernel::reach::Read;
use crate::kernel::span::Span;

/// A wider span is shown as unknown.
const WIDEST_SHOWN: i128 = 1 << 24;

impl Launch<'_> {
    /// Counts the least memory traffic of so many `cells` of the range.
    pub(crate) fn report_cells(&self, cells: usize) {
        self.call.add_bytes(|| {
            let passes = |array: usize| match self.arrays()[array].ty.access {
                Access::Own => 1 + usize::from(self.overwrites(array) == Some(false)),
                // It is read already.
                _ if let Some(written) = self.arguments.reread_by(array) => {
                    usize::from(self.overwrites(written) == Some(true))
                }
                _ => usize::from(self.is_walked(array)),
            };
            let arrays = self.arrays().iter().enumerate();
            cells
                * arrays
                    .map(|(number, array)| passes(number) * array.ty.element.bytes())
                    .sum::<usize>()
        });
    }

    /// Whether it is read near the kernel's index.
    fn is_walked(&self, array: usize) -> bool {
        let is_near =
            |read: &Read| read.spans.iter().enumerate().all(|(axis, span)| span.axis == Some(axis));
        self.arrays()[array].ty.dimensions == self.dimensions
            && self.reads(array).is_none_or(|reads| reads.iter().any(is_near))
    }

    /// Names a read of each checked array, but for those that the back end has `spared`.
    pub(crate) fn report_checks(&self, spared: &[usize]) {
        self.call.add_checks(|| {
            let checked =
                self.guards.iter().filter(|guard| guard.checked && !spared.contains(&guard.array));
            let hull = self.frame.range.hull();
            let shown = checked.filter_map(|guard| {
                let reads = self.reads(guard.array).unwrap_or_default();
                let is_aside =
                    |read: &Read| read.spans.iter().any(|span| (span.low, span.high) != (0, 0));
                match reads.iter().find(|read| !guard.proves(read, &hull, self.dimensions)) {
                    Some(read) => Some(shown_read(guard.name, read.spans.iter().copied())),
                    None => reads
                        .iter()
                        .any(is_aside)
                        .then(|| format!("`{}` next to a face with no wall", guard.name)),
                }
            });
            shown.collect()
        });
    }
}

/// As a kernel would write it.
pub(super) fn shown_read(array: &str, index: impl Iterator<Item = Span>) -> String {
    format!("`{array}[{}]`", Vec::from_iter(index.map(shown)).join(", "))
}

fn shown(Span { axis, low, high }: Span) -> String {
    match axis {
        _ if high - low > WIDEST_SHOWN => "?".into(),
        None if low == high => low.to_string(),
        None => format!("{low}..={high}"),
        Some(axis) if (low, high) == (0, 0) => format!("i[{axis}]"),
        Some(axis) if low == high => format!("i[{axis}]{low:+}"),
        Some(axis) => format!("i[{axis}]+({low}..={high})"),
    }
}

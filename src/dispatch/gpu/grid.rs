//! Covers a range with groups of threads.

use super::wgsl::{Axis, GROUP_THREADS};
use crate::dispatch::launch::Range;
use crate::layout::{AXES, Cells};

/// Shaders count groups, and positions along an axis, in 31 bits.
pub(super) const MOST_GROUPS: usize = 1 << 30;

const LAST: usize = AXES - 1;

/// A part of a range that one dispatch can cover.
///
/// The shape of a group is a parameter and not a part of the shader, so that one pipeline, with
/// one way of rounding, serves a field's interior and its thin shell on any number of ranks.
pub(super) struct Grid {
    pub(super) range: Range,
    counts: [usize; AXES],
    /// A group spans two to the power of this along each axis.
    spans: [u32; AXES],
}

impl Grid {
    pub(super) fn new(range: Range) -> Self {
        let counts = range.shape();
        let (mut spans, mut spare) = ([0; AXES], GROUP_THREADS.ilog2());
        // Rows of 128 first: two such rows share the neighbours that they read.
        let tune = crate::dispatch::cpu::tune;
        for (axis, widest) in [(LAST, tune("HF_X", 7) as u32), (LAST - 1, tune("HF_Y", 8) as u32)]
            .into_iter()
            .chain((0..AXES).rev().map(|axis| (axis, 8)))
        {
            let needed = counts[axis].next_power_of_two().ilog2();
            let more = needed.min(widest).saturating_sub(spans[axis]).min(spare);
            spans[axis] += more;
            spare -= more;
        }
        spans[LAST] += spare;
        Self { range, counts, spans }
    }

    /// Grids of at most `most_groups` that together cover `range`.
    pub(super) fn cover(range: &Range, most_groups: usize) -> impl Iterator<Item = Self> {
        let mut pending = vec![*range];
        std::iter::from_fn(move || {
            loop {
                let grid = Self::new(pending.pop()?);
                let too_long = grid.counts.iter().position(|&count| count > MOST_GROUPS);
                let Some(axis) = too_long.or_else(|| {
                    (0..AXES)
                        .find(|&axis| grid.groups() > most_groups && grid.groups_along(axis) > 1)
                }) else {
                    return Some(grid);
                };
                let positions =
                    Cells::between([0; AXES].into(), grid.counts.map(|count| count as i64).into());
                let (low, high) = positions.split(axis, grid.counts[axis] as i64 / 2);
                pending.extend([grid.range.part(&high), grid.range.part(&low)]);
            }
        })
    }

    fn groups_along(&self, axis: usize) -> usize {
        self.counts[axis].div_ceil(1 << self.spans[axis])
    }

    pub(super) fn groups(&self) -> usize {
        (0..AXES).map(|axis| self.groups_along(axis)).product()
    }

    pub(super) fn word(&self, what: Axis, axis: usize) -> u64 {
        match what {
            Axis::Begin => self.range.first()[axis] as u64,
            Axis::Step => self.range.step()[axis] as u64,
            Axis::Count => self.counts[axis] as u64,
            Axis::Span => self.spans[axis].into(),
            Axis::ThreadShift => self.spans[axis + 1..].iter().sum::<u32>().into(),
            Axis::Groups => self.groups_along(axis) as u64,
            Axis::Reciprocal => reciprocal(self.groups_along(axis)).0,
            Axis::ReciprocalShift => reciprocal(self.groups_along(axis)).1,
        }
    }
}

/// The factor and the shift that divide any 31-bit number by `divisor`. GPUs divide slowly.
pub(super) fn reciprocal(divisor: usize) -> (u64, u64) {
    let shift = 31 + u64::from(divisor.next_power_of_two().ilog2());
    ((1 << shift) / divisor as u64 + 1, shift)
}

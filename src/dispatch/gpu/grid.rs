//! Covers a range with groups of threads.

use super::boxes::Boxes;
use super::wgsl::{AxisWord, Fact};
use crate::dispatch::shape::frame::{Frame, GROUP_THREADS, Range};
use crate::layout::{AXES, Cells};

/// Shaders count groups, and positions along an axis, in 31 bits.
pub(super) const MOST_GROUPS: usize = 1 << 30;

/// How a shader's threads find their indices.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mapping {
    /// Each group takes a box.
    Boxes,
    /// Each group takes so many indices, in row-major order.
    Items(usize),
    /// Each group is a team of so many threads, and takes one index.
    Teams(usize),
}

impl Mapping {
    /// The indices of a group, if it takes them in row-major order.
    fn items(self) -> Option<usize> {
        match self {
            Self::Boxes => None,
            Self::Items(threads) => Some(threads),
            Self::Teams(_) => Some(1),
        }
    }

    pub(super) fn threads(self) -> usize {
        match self {
            Self::Boxes => GROUP_THREADS,
            Self::Items(threads) | Self::Teams(threads) => threads,
        }
    }
}

/// A part of a range that one dispatch can cover.
///
/// The shape of a group's box is a parameter and not a part of the shader, so that one pipeline,
/// with one way of rounding, serves a field's interior and its thin shell on any number of ranks.
pub(super) struct GroupGrid {
    pub(super) range: Range,
    /// A box around the indices that it takes of that.
    pub(super) hull: Cells,
    counts: [usize; AXES],
    /// When groups take items, each cell counts as a box.
    boxes: Boxes,
    /// The axis along which the shader's threads can take several cells in turn.
    marching: Option<usize>,
    /// What a group's number is counted from, when groups take items.
    first_group: usize,
    pub(super) groups: usize,
}

impl GroupGrid {
    fn of_boxes(range: Range, marching: Option<usize>) -> Self {
        let whole = Self::within(&range, range.hull());
        let (boxes, groups) = Boxes::new(whole.counts, marching);
        Self { boxes, marching, groups, ..whole }
    }

    /// How many times a group's threads fit along `axis`.
    fn spans_along(&self, axis: usize) -> usize {
        self.counts[axis].div_ceil(1 << self.boxes.spans[axis])
    }

    /// For a shader that finds its indices by itself, all within `hull`.
    pub(super) fn within(range: &Range, hull: Cells) -> Self {
        let counts = range.shape();
        let boxes = Boxes::cells(counts);
        Self { range: *range, hull, counts, boxes, marching: None, first_group: 0, groups: 0 }
    }

    /// These `groups` of all that take so many `items` each.
    fn of_items(range: &Range, items: usize, groups: std::ops::Range<usize>) -> Self {
        let positions = positions(range);
        let end = (groups.end * items).min(range.len());
        let first = positions.nth(groups.start * items);
        let last = positions.nth(end - 1);
        // After the first axis on which the ends differ, any position can occur.
        let mut taken = positions;
        for axis in 0..AXES {
            taken = taken.with_axis(axis, first[axis], last[axis] + 1);
            if first[axis] != last[axis] {
                break;
            }
        }
        let whole = Self::within(range, range.part(&taken).hull());
        Self { first_group: groups.start, groups: groups.len(), ..whole }
    }

    /// Grids of at most `most_groups` that together cover `range`, for a shader that may loop
    /// along the `marching` axis.
    pub(super) fn cover(
        range: &Range,
        mapping: Mapping,
        most_groups: usize,
        marching: Option<usize>,
    ) -> Vec<Self> {
        let Some(items) = mapping.items() else {
            return Self::cover_with_boxes(range, most_groups, marching);
        };
        let all = range.len().div_ceil(items);
        let part = |first: usize| Self::of_items(range, items, first..all.min(first + most_groups));
        (0..all).step_by(most_groups).map(part).collect()
    }

    fn cover_with_boxes(range: &Range, most_groups: usize, marching: Option<usize>) -> Vec<Self> {
        let grid = Self::of_boxes(*range, marching);
        if grid.groups <= most_groups && grid.counts.iter().all(|&count| count <= MOST_GROUPS) {
            return vec![grid];
        }
        let too_long = grid.counts.iter().position(|&count| count > MOST_GROUPS);
        let too_many =
            (0..AXES).find(|&axis| grid.spans_along(axis) > 1 && grid.groups > most_groups);
        let Some(axis) = too_long.or(too_many) else { return vec![grid] };
        let halves = grid.cut(axis, grid.counts[axis] / 2);
        halves.iter().flat_map(|half| Self::cover_with_boxes(half, most_groups, marching)).collect()
    }

    fn cut(&self, axis: usize, position: usize) -> [Range; 2] {
        let (low, high) = positions(&self.range).split(axis, position as i64);
        [low, high].map(|half| self.range.part(&half))
    }

    /// The ways to make two grids of it.
    pub(super) fn halvings(&self, mapping: Mapping) -> Vec<[Self; 2]> {
        if let Some(items) = mapping.items() {
            let [first, middle, end] =
                [0, self.groups / 2, self.groups].map(|n| self.first_group + n);
            let halves = || {
                [first..middle, middle..end]
                    .map(|groups| Self::of_items(&self.range, items, groups))
            };
            return Vec::from_iter((self.groups > 1).then(halves));
        }
        // Between two boxes where there are several, so that rows stay aligned.
        let middle = |axis: usize| match self.spans_along(axis) {
            1 => self.counts[axis] / 2,
            boxes => (boxes / 2) << self.boxes.spans[axis],
        };
        let axes = (0..AXES).filter(|&axis| self.counts[axis] > 1);
        axes.map(|axis| {
            self.cut(axis, middle(axis)).map(|half| Self::of_boxes(half, self.marching))
        })
        .collect()
    }

    #[inline]
    pub(super) fn axis(&self, what: AxisWord, axis: usize) -> u64 {
        match what {
            AxisWord::Begin => self.range.first()[axis] as u64,
            AxisWord::End => self.range.end()[axis] as u64,
            AxisWord::Step => self.range.step()[axis] as u64,
            AxisWord::Count => self.counts[axis] as u64,
            AxisWord::Span => self.boxes.spans[axis].into(),
            AxisWord::ThreadShift => self.boxes.spans[axis + 1..].iter().sum::<u32>().into(),
            AxisWord::Band => {
                (if axis == self.boxes.banded { self.boxes.in_a_band[axis] } else { 0 }) as u64
            }
            AxisWord::Divisor => self.boxes.in_a_band[axis] as u64,
            AxisWord::Reciprocal => reciprocal(self.boxes.in_a_band[axis]),
            AxisWord::ReciprocalShift => reciprocal_shift(self.boxes.in_a_band[axis]),
        }
    }

    /// `running` is the number of groups that are dispatched.
    pub(super) fn fact(&self, what: Fact, running: usize, frame: &Frame) -> u64 {
        (match what {
            Fact::FirstGroup => self.first_group,
            Fact::Groups => self.groups,
            Fact::RunningGroups => running,
            Fact::IsFlat => self.boxes.is_flat.into(),
            Fact::Turns => self.boxes.turns as usize,
            Fact::Items => self.range.len(),
            Fact::GroupSize => frame.group_size,
            Fact::Grid => frame.grid(),
        }) as u64
    }
}

/// The indices of `range`, counted from 0 in steps of 1.
fn positions(range: &Range) -> Cells {
    Cells::between([0; AXES].into(), range.shape().map(|count| count as i64).into())
}

/// The factor that divides any 31-bit number by `divisor`, with its shift. GPUs divide slowly.
fn reciprocal(divisor: usize) -> u64 {
    (1 << reciprocal_shift(divisor)) / divisor as u64 + 1
}

fn reciprocal_shift(divisor: usize) -> u64 {
    31 + u64::from(divisor.next_power_of_two().ilog2())
}

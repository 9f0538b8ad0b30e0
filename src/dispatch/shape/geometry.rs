//! Where the cells of an array lie in its memory.

use std::ops::Range;

use crate::layout::{AXES, Cells, WideIndex};

/// Cells of fewer numbers stay whole: both processors stream them well enough, and particles gather them at once.
const FEWEST_COMPONENTS_APART: usize = 4;

/// A CPU's loop holds all the numbers of a cell that it writes.
pub(crate) const MOST_COMPONENTS_ON_CPU: usize = 64;

/// Whether a field with so many numbers in a cell may be stored by component, with `most` for its device.
pub(crate) const fn may_split(components: usize, most: usize) -> bool {
    FEWEST_COMPONENTS_APART <= components && components <= most
}

/// The equal parts in which each cell is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Split {
    pub(crate) count: usize,
    /// From one part to the next.
    pub(crate) stride: isize,
}

impl Split {
    pub(crate) const WHOLE: Self = Self { count: 1, stride: 1 };
}

/// Offsets and strides count the parts of cells, which unless they are split are whole elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Geometry {
    pub(crate) cells: Cells,
    pub(crate) strides: [isize; AXES],
    /// The offset of the lowest cell.
    pub(crate) first: isize,
    pub(crate) split: Split,
}

impl Geometry {
    /// Row-major, with no gaps.
    pub(crate) fn packed(cells: Cells) -> Self {
        Self::with_pitch(cells, cells.shape()[AXES - 1], 0)
    }

    /// Row-major, with `pitch` elements from one row to the next.
    pub(crate) fn with_pitch(cells: Cells, pitch: usize, first: usize) -> Self {
        let shape = cells.shape();
        let mut strides = [1isize; AXES];
        strides[AXES - 2] = pitch as isize;
        for axis in (0..AXES - 2).rev() {
            strides[axis] = strides[axis + 1].saturating_mul(shape[axis + 1] as isize);
        }
        Self { cells, strides, first: first as isize, split: Split::WHOLE }
    }

    /// The parts that row-major memory needs for this.
    pub(crate) fn length(&self) -> usize {
        let rows = (self.strides[0] as usize).saturating_mul(self.cells.shape()[0]);
        if self.cells.is_empty() { 0 } else { rows.saturating_add(self.first as usize) }
    }

    /// The offset of `index`, modulo 2^64 when that is far outside.
    pub(crate) fn offset(&self, index: WideIndex) -> isize {
        (0..AXES).fold(self.first, |offset, axis| {
            let steps = index[axis].wrapping_sub(self.cells.begin()[axis]) as isize;
            offset.wrapping_add(steps.wrapping_mul(self.strides[axis]))
        })
    }

    /// From any cell to the one that is `offset` away.
    pub(crate) fn distance(&self, offset: WideIndex) -> isize {
        let along = |axis: usize| (offset[axis] as isize).wrapping_mul(self.strides[axis]);
        (0..AXES).map(along).fold(0, isize::wrapping_add)
    }

    /// The same memory, seen as `cells` alone.
    pub(crate) fn part(&self, cells: Cells) -> Self {
        debug_assert!(self.cells.covers(&cells));
        Self { cells, first: self.offset(cells.begin()), ..*self }
    }

    /// Whether it is stored by component (SoA).
    pub(crate) fn is_split(&self) -> bool {
        self.split.count > 1
    }

    /// A row-major one, with each layer across `axis` repeated for `count` components and a `gap`
    /// after each. A stencil's neighbours then stay near, as a GPU's windows and first touch need.
    pub(crate) fn split_within(mut self, axis: usize, count: usize, gap: usize) -> Self {
        self.split = Split { count, stride: self.strides[axis].saturating_add(gap as isize) };
        self.strides[axis] = self.split.stride.saturating_mul(count as isize);
        for outer in (0..axis).rev() {
            let extent = self.cells.shape()[outer + 1] as isize;
            self.strides[outer] = self.strides[outer + 1].saturating_mul(extent);
        }
        self
    }

    /// Some of the `count` numbers of each cell, with offsets that count numbers.
    pub(crate) fn components(&self, chosen: Range<usize>, count: usize) -> Self {
        assert!(chosen.end <= count && [1, count].contains(&self.split.count));
        let scale = (count / self.split.count) as isize;
        Self {
            cells: self.cells,
            strides: self.strides.map(|stride| stride.wrapping_mul(scale)),
            first: self.first * scale + chosen.start as isize * self.split.stride,
            split: Split { count: chosen.len(), ..self.split },
        }
    }
}

//! Where the cells of an array lie in its memory.

use crate::layout::{AXES, Cells, WideIndex};

/// Offsets and strides count elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Geometry {
    pub(crate) cells: Cells,
    pub(crate) strides: [isize; AXES],
    /// The offset of the lowest cell.
    pub(crate) first: isize,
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
        Self { cells, strides, first: first as isize }
    }

    /// The elements that row-major memory needs for this.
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

    /// The same memory, seen as `cells` alone.
    pub(crate) fn part(&self, cells: Cells) -> Self {
        debug_assert!(self.cells.covers(&cells));
        Self { cells, strides: self.strides, first: self.offset(cells.begin()) }
    }
}

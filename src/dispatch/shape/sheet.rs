//! What a kernel's compiled loop gets at a time.

use crate::layout::{AXES, WideIndex};

/// Rows that follow each other.
#[derive(Clone, Copy)]
pub(crate) struct Sheet {
    pub(crate) start: WideIndex,
    pub(crate) length: usize,
    pub(crate) rows: usize,
    pub(crate) step: i64,
    pub(crate) row_step: i64,
    /// All that the kernel reads of its masks here is zero.
    pub(crate) masks_are_clear: bool,
    /// Only a kernel that works in place is given another than `Rows`.
    pub(crate) walk: Walk,
}

/// Which cells of a sheet run, and in what order.
#[derive(Clone, Copy)]
pub(crate) enum Walk {
    Rows,
    /// Each may read those before it.
    RowsInTurn,
    Columns,
    /// Of `length` cells with no gaps, each row takes one in `step`. The first row starts with the
    /// cell `first`, and each other one a cell earlier.
    Diagonals {
        first: i64,
    },
}

impl Sheet {
    pub(crate) fn index(&self, position: usize) -> WideIndex {
        let row = (position / self.length) as i64;
        let column = (position % self.length) as i64;
        self.start.shifted(AXES - 2, row * self.row_step).shifted(AXES - 1, column * self.step)
    }
}

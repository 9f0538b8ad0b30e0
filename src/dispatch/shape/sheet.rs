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
}

impl Sheet {
    pub(crate) fn index(&self, position: usize) -> WideIndex {
        let row = (position / self.length) as i64;
        let column = (position % self.length) as i64;
        self.start.shifted(AXES - 2, row * self.row_step).shifted(AXES - 1, column * self.step)
    }
}

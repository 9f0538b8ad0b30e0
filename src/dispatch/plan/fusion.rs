//! Several steps of a stencil as one launch, which keeps those between them out of memory.

use crate::layout::{AXES, Cells, WideIndex};

/// What a stepped field has beyond both ends of its cells on an axis.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Beyond {
    /// Nothing that the launch can work out, so each step leaves out more cells there.
    Unknown,
    /// The cells at the other end.
    Images,
    /// The same cells in reverse. Only the last axis can have this.
    Mirrors,
}

/// A launch that is to be repeated, each time with what it wrote in place of the arrays `stepped`.
#[derive(Clone)]
pub(crate) struct Fusion {
    pub(crate) stepped: Vec<usize>,
    /// Those that only the kernel sets.
    pub(crate) cells: Cells,
    pub(crate) reach: WideIndex,
    pub(crate) beyond: [Beyond; AXES],
}

impl Fusion {
    /// The cells that follow from `cells` alone after so many `steps`.
    pub(crate) fn core(&self, steps: usize) -> Cells {
        let shrinks = |axis| i64::from(self.beyond[axis] == Beyond::Unknown);
        let by = WideIndex::from_fn(|axis| -(steps as i64) * shrinks(axis) * self.reach[axis]);
        self.cells.grown_by_axis(by)
    }
}

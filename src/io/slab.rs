//! Where the cells of a box lie in a file that holds a row-major array, and how to move them in
//! pieces of bounded size.

use std::fs::File;

use super::PendingFile;
use super::positioned::read_at;
use crate::error::Result;
use crate::layout::{Index, IndexBox};

/// Large enough to hide the cost of a call to the system or the GPU, and small beside a field.
const SLAB_BYTES: usize = 8 << 20;

/// Reading this much for nothing is cheaper than another call to the system.
const SMALL_GAP_BYTES: usize = 4096;

/// Cuts `cells` into boxes of bounded size with rows that are as long as they can be. Each spans
/// `depth` cells or more of the first axis, where there are so many.
pub(super) fn slabs<const D: usize>(
    cells: IndexBox<D>,
    element_bytes: usize,
    depth: usize,
) -> impl Iterator<Item = IndexBox<D>> {
    let slabs = Slabs::new(cells, SLAB_BYTES / element_bytes.max(1), depth);
    (0..slabs.len()).map(move |number| slabs.get(number))
}

/// What [`slabs`] gives, by number.
pub(super) struct Slabs<const D: usize> {
    cells: IndexBox<D>,
    step: [usize; D],
    /// A point for each slab.
    lattice: IndexBox<D>,
}

impl<const D: usize> Slabs<D> {
    pub(super) fn new(cells: IndexBox<D>, most_cells: usize, depth: usize) -> Self {
        let (shape, mut step) = (cells.shape().map(|extent| extent.max(1)), [1; D]);
        let most_cells = most_cells.max(depth);
        let mut room = most_cells / depth.min(shape[0]);
        for axis in (1..D).rev() {
            step[axis] = shape[axis].min(room);
            room /= step[axis];
        }
        step[0] = most_cells / step.iter().product::<usize>();
        let counts = Index::from_fn(|axis| cells.shape()[axis].div_ceil(step[axis]) as i64);
        Self { cells, step, lattice: IndexBox::between(Index([0; D]), counts) }
    }

    pub(super) fn len(&self) -> usize {
        self.lattice.len()
    }

    pub(super) fn get(&self, number: usize) -> IndexBox<D> {
        let (at, step) = (self.lattice.nth(number), self.step.map(|cells| cells as i64));
        let begin = self.cells.begin() + Index::from_fn(|axis| at[axis] * step[axis]);
        IndexBox::between(begin, begin + step).intersection(&self.cells)
    }
}

/// A row-major array in a file.
#[derive(Clone, Copy)]
pub(super) struct StoredArray<const D: usize> {
    /// Where its first cell is.
    pub(super) offset: u64,
    pub(super) shape: [usize; D],
    pub(super) element_bytes: usize,
}

impl<const D: usize> StoredArray<D> {
    /// `cells` together with the small gaps between their rows, so that they are read in few runs.
    pub(super) fn with_small_gaps(&self, mut cells: IndexBox<D>) -> IndexBox<D> {
        let mut stride = self.element_bytes;
        for axis in (1..D).rev() {
            let gap = (self.shape[axis] - cells.shape()[axis]) * stride;
            if gap > SMALL_GAP_BYTES || cells.is_empty() {
                break;
            }
            cells = cells.with_axis(axis, 0, self.shape[axis] as i64);
            stride *= self.shape[axis];
        }
        cells
    }

    /// Fills `bytes` with `cells`, which are not empty, in row-major order.
    pub(super) fn read(self, file: &File, cells: IndexBox<D>, bytes: &mut [u8]) -> Result<()> {
        let (run_bytes, offsets) = self.runs(cells);
        Ok(bytes
            .chunks_mut(run_bytes)
            .zip(offsets)
            .try_for_each(|(run, at)| read_at(file, at, run))?)
    }

    /// The reverse of [`read`](Self::read).
    pub(super) fn write(
        self,
        file: &mut PendingFile,
        cells: IndexBox<D>,
        bytes: &[u8],
    ) -> Result<()> {
        let (run_bytes, offsets) = self.runs(cells);
        bytes.chunks(run_bytes).zip(offsets).try_for_each(|(run, at)| file.write_at(at, run))
    }

    /// The length in bytes of the contiguous runs of `cells`, and their offsets in order.
    pub(super) fn runs(self, cells: IndexBox<D>) -> (usize, impl Iterator<Item = u64>) {
        let shape = cells.shape();
        let last_cut = (0..D).rfind(|&axis| shape[axis] != self.shape[axis]).unwrap_or(0);
        let starts = (last_cut..D).fold(cells, |starts, axis| {
            starts.with_axis(axis, cells.begin()[axis], cells.begin()[axis] + 1)
        });
        let bytes = shape[last_cut..].iter().product::<usize>() * self.element_bytes;
        (bytes, starts.iter().map(move |start| self.offset_of(start)))
    }

    fn offset_of(&self, cell: Index<D>) -> u64 {
        let before = (0..D).fold(0, |before, axis| before * self.shape[axis] + cell[axis] as usize);
        self.offset + (before * self.element_bytes) as u64
    }
}

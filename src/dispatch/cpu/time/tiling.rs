//! Chooses how many steps a pass takes, and its tiles.

use crate::layout::{AXES, Cells, WideIndex};

const MOST_STEPS: usize = 16;

/// Rows stay whole if the cache holds so many of them.
const FEWEST_ROWS: usize = 32;

/// A call of the kernel should have at least a cell for so many bytes of the cache.
const BYTES_PER_CELL_OF_A_CALL: usize = 256;

/// And a row that is cut, a cell for so many.
const BYTES_PER_CELL_OF_A_ROW: usize = 4096;

// Times for a cell, where that of a plain sweep through memory is 1.
const IN_CACHE: f64 = 0.3;
/// Both arrays are loaded, and both are written back.
const THROUGH_MEMORY: f64 = 1.5;
const IN_THE_SHELL: f64 = 2.0;
const ENDS_OF_A_ROW: f64 = 32.0;
const WORTH_IT: f64 = 0.9;

const LAST: usize = AXES - 1;

/// What is to be stepped.
#[derive(Clone, Copy)]
pub(crate) struct Workload {
    /// Those of a pass's first step. Each later step has `reach` fewer on every side.
    pub(crate) cells: Cells,
    pub(crate) dimensions: usize,
    pub(crate) reach: WideIndex,
    /// The ghosts of a row follow from the row, so it is never cut, and its reach counts as 0.
    pub(crate) has_whole_rows: bool,
    pub(crate) bytes_per_cell: usize,
    pub(crate) threads: usize,
    /// What one thread may fill.
    pub(crate) cache_bytes: usize,
}

impl Workload {
    pub(crate) fn has_room_for_whole_rows(&self) -> bool {
        let row_bytes = self.cells.shape()[LAST] * self.bytes_per_cell;
        self.dimensions > 1 && row_bytes * FEWEST_ROWS <= self.cache_bytes
    }

    /// The steps of the fastest pass, if that beats stepping one by one.
    pub(crate) fn best_depth(&self) -> Option<usize> {
        if self.cells.len() * self.bytes_per_cell <= self.threads * self.cache_bytes * 3 / 2 {
            return None;
        }
        let costs = (2..=MOST_STEPS).map(|depth| (TimeTiling::new(*self, depth).cost(), depth));
        let (cost, depth) = costs.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (cost < WORTH_IT).then_some(depth)
    }

    pub(crate) fn cells_at(&self, step: usize) -> Cells {
        self.cells.grown_by_axis(self.reach * -(step as i64))
    }

    /// The axis along which tiles advance.
    pub(super) fn marching(&self) -> usize {
        AXES - self.dimensions
    }

    /// Of `axes`, the one with most room for a cut, unless none has any.
    fn roomiest(&self, axes: impl Iterator<Item = usize>, widths: [usize; AXES]) -> Option<usize> {
        let narrowest = |axis| match axis {
            LAST if self.has_whole_rows => usize::MAX,
            LAST => (self.cache_bytes / BYTES_PER_CELL_OF_A_ROW).max(2),
            _ => 2,
        };
        let room = |axis: usize| widths[axis] as f64 / narrowest(axis) as f64;
        axes.filter(|&axis| room(axis) > 1.0)
            .reduce(|best, axis| if room(axis) > room(best) { axis } else { best })
    }
}

/// The tiles for passes of at most `depth` steps.
pub(crate) struct TimeTiling {
    pub(crate) work: Workload,
    pub(crate) depth: usize,
    /// For each axis, into how many pieces the threads cut it.
    pub(super) pieces: [usize; AXES],
    pub(super) widths: [usize; AXES],
}

impl TimeTiling {
    pub(crate) fn new(work: Workload, depth: usize) -> Self {
        let mut tiling = Self { work, depth, pieces: [1; AXES], widths: [1; AXES] };
        tiling.share_among_threads();
        tiling.fit_in_cache();
        tiling
    }

    fn reach(&self, axis: usize) -> usize {
        self.work.reach[axis] as usize
    }

    /// How much narrower a block is in its last step than in its first.
    fn shrinkage(&self, axis: usize) -> usize {
        2 * (self.depth - 1) * self.reach(axis)
    }

    fn block_shape(&self) -> [usize; AXES] {
        let shape = self.work.cells.shape();
        std::array::from_fn(|axis| shape[axis] / self.pieces[axis])
    }

    fn share_among_threads(&mut self) {
        let mut unplaced = self.work.threads;
        while let Some(factor) = (2..=unplaced).find(|&factor| unplaced.is_multiple_of(factor)) {
            unplaced /= factor;
            let shape = self.block_shape();
            let fits = |&axis: &usize| shape[axis] / factor >= self.shrinkage(axis).max(1);
            if let Some(axis) = self.work.roomiest((0..AXES).filter(fits), shape) {
                self.pieces[axis] *= factor;
            }
        }
    }

    fn fit_in_cache(&mut self) {
        let (work, marching) = (self.work, self.work.marching());
        self.widths = self.block_shape().map(|extent| extent.max(1));
        loop {
            let layer: usize = self.widths[marching + 1..].iter().product();
            self.widths[marching] = (work.cache_bytes / BYTES_PER_CELL_OF_A_CALL / layer).max(1);
            // A tile moves across the other axes, so what it has left there is not kept.
            let steps_kept = |axis| if axis == marching { self.depth + 1 } else { 2 };
            let kept =
                (0..AXES).map(|axis| self.widths[axis] + steps_kept(axis) * self.reach(axis));
            let fits = kept.fold(work.bytes_per_cell, usize::saturating_mul) <= work.cache_bytes;
            match work.roomiest(marching + 1..AXES, self.widths) {
                Some(axis) if !fits => self.widths[axis] -= self.widths[axis].div_ceil(16),
                _ => return,
            }
        }
    }

    /// A model of the time for a cell and a step.
    fn cost(&self) -> f64 {
        let (work, depth) = (&self.work, self.depth as f64);
        let (shape, block) = (work.cells.shape(), self.block_shape());
        let mut loads = 1.0;
        for axis in 0..AXES {
            let gaps = (self.pieces[axis] - 1) * self.shrinkage(axis);
            loads *= 1.0 + gaps as f64 / shape[axis] as f64;
            if axis != work.marching() && self.widths[axis] < block[axis] {
                loads *= 1.0 + depth * self.reach(axis) as f64 / self.widths[axis] as f64;
            }
        }
        let idleness = work.threads as f64 / self.pieces.iter().product::<usize>() as f64;
        let in_tiles = (0..self.depth).map(|step| work.cells_at(step).len() as f64).sum::<f64>()
            / (depth * work.cells.len() as f64);
        let ends = if self.reach(LAST) > 0 { ENDS_OF_A_ROW / shape[LAST] as f64 } else { 0.0 };
        in_tiles * idleness * (IN_CACHE + THROUGH_MEMORY * loads / depth)
            + (1.0 - in_tiles) * IN_THE_SHELL
            + ends
    }
}

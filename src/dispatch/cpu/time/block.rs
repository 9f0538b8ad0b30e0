//! Boxes whose sides move from step to step.

use crate::dispatch::shape::parts::share;
use crate::layout::{AXES, Cells, Index, WideIndex};

/// The cells that one thread takes through a pass.
#[derive(Clone, Copy)]
pub(super) struct Trapezoid {
    /// Those of the first step.
    cells: Cells,
    /// How far each side moves outwards in a step.
    growth: WideIndex,
}

impl Trapezoid {
    /// Cuts `cells`, which shrink by `reach` in each step, into so many `pieces` on each axis. The
    /// pieces shrink too, so they need nothing from each other, and other blocks fill the gaps that
    /// open between them. Phase `n` holds those that are gaps on `n` axes, and needs only the
    /// earlier phases. No piece may shrink to less than nothing.
    pub(super) fn phases(cells: Cells, reach: WideIndex, pieces: [usize; AXES]) -> Vec<Vec<Self>> {
        let mut phases = vec![Vec::new(); 1 + pieces.iter().filter(|&&count| count > 1).count()];
        let places = Index(pieces.map(|count| 2 * count as i64 - 1));
        for place in Cells::between(Index::splat(0), places).iter() {
            let mut block = Self { cells, growth: -reach };
            let mut gaps = 0;
            for axis in 0..AXES {
                let piece = share(cells.shape()[axis], place[axis] as usize / 2, pieces[axis]);
                let [mut begin, end] =
                    [piece.start, piece.end].map(|at| cells.begin()[axis] + at as i64);
                if place[axis] % 2 == 1 {
                    (begin, block.growth[axis], gaps) = (end, reach[axis], gaps + 1);
                }
                block.cells = block.cells.with_axis(axis, begin, end);
            }
            phases[gaps].push(block);
        }
        phases
    }

    pub(super) fn at(&self, step: usize) -> Cells {
        let moved = self.growth * step as i64;
        Cells::between(self.cells.begin() - moved, self.cells.end() + moved)
    }

    /// Tiles of at most `widths` that cover all `steps` if each moves down by `reach` in a step.
    /// One then needs only those before it. They advance along the axis `marching` first.
    pub(super) fn tiles(
        &self,
        steps: usize,
        reach: WideIndex,
        widths: [usize; AXES],
        marching: usize,
    ) -> impl Iterator<Item = Cells> + use<> {
        let end = self.cells.end() + (self.growth + reach) * (steps as i64 - 1);
        let all = Cells::between(self.cells.begin(), end);
        let shape = all.shape();
        let cuts: [usize; AXES] = std::array::from_fn(|axis| shape[axis].div_ceil(widths[axis]));
        let narrowed = move |tile: Cells, axis: usize, number: usize| {
            let piece = share(shape[axis], number, cuts[axis]);
            let first = all.begin()[axis];
            tile.with_axis(axis, first + piece.start as i64, first + piece.end as i64)
        };
        let columns = Cells::between(Index::splat(0), Index(cuts.map(|count| count as i64)));
        columns.with_axis(marching, 0, 1).iter().flat_map(move |place| {
            let across = (0..AXES).filter(|&axis| axis != marching);
            let column = across.fold(all, |tile, axis| narrowed(tile, axis, place[axis] as usize));
            (0..cuts[marching]).map(move |number| narrowed(column, marching, number))
        })
    }
}

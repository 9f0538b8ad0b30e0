//! Chooses the next level: its grid, and the ranks that have it.

use std::f64::consts::SQRT_2;

use super::bottom::is_bottom;
use super::line::Line;
use crate::error::Result;
use crate::field::Layout;
use crate::layout::{Centring, Mesh, Partition, widened};
use crate::solver::ends::{End, Ends};

/// Jacobi steps smooth only along the axes with the shortest cells, so an axis whose cells are
/// longer than those by more than this waits for them.
const MOST_ASPECT_RATIO: f64 = SQRT_2;

/// With fewer cells than this, a rank's messages take longer than its work.
const FEWEST_CELLS_PER_RANK: usize = 2048;

/// How the axes of a level become those of the next.
pub(super) struct Coarsening<const D: usize> {
    /// Absent for an axis that stays as it is.
    pub(super) lines: [Option<Line>; D],
    mesh: Mesh<D>,
}

impl<const D: usize> Coarsening<D> {
    /// `None` if no axis has two unknowns.
    pub(super) fn of(layout: &Layout<D>, ends: &Ends<D>) -> Option<Self> {
        let mesh = *layout.mesh();
        let points = layout.domain().shape();
        let cells = mesh.shape();
        let spacing = mesh.spacing();
        let can_shrink = |axis: usize| {
            cells[axis] > 1 || (points[axis] > 1 && !ends.0[axis].contains(&End::Dirichlet))
        };
        let shortest = (0..D).filter(|&axis| can_shrink(axis)).map(|axis| spacing[axis]);
        let shortest = shortest.reduce(f64::min)?;
        let lines = std::array::from_fn(|axis| {
            let line = Line { cells: cells[axis], is_nodal: layout.centring().nodal()[axis] };
            (can_shrink(axis) && spacing[axis] <= MOST_ASPECT_RATIO * shortest).then_some(line)
        });
        Some(Self { lines, mesh })
    }

    /// The least eigenvalue, of the Laplacian over its diagonal, that the next level cannot show.
    pub(super) fn lowest_rough_eigenvalue(&self) -> f64 {
        let coupling = |axis: usize| self.mesh.spacing()[axis].powi(-2);
        let shrinks = |axis: &usize| self.lines[*axis].is_some();
        let coupled = (0..D).filter(|axis| shrinks(axis) || self.mesh.shape()[*axis] > 1);
        let weakest = (0..D).filter(shrinks).map(coupling).fold(f64::INFINITY, f64::min);
        weakest / coupled.map(coupling).sum::<f64>()
    }

    /// The walls of the fine residual that make restriction the adjoint of interpolation between
    /// the coarse level's `ends`, and so the cycle symmetric.
    pub(super) fn adjoint_ends(&self, ends: &Ends<D>) -> Ends<D> {
        Ends(std::array::from_fn(|axis| {
            ends.0[axis].map(|end| match (end, self.lines[axis]) {
                // Its ghost is then the same multiple of the point inside as the coarse one is.
                (End::Robin { leak }, Some(line)) if !line.is_nodal => {
                    End::Robin { leak: leak * line.ratio() }
                }
                (End::Robin { .. }, _) => End::NEUMANN,
                (end, _) => end,
            })
        }))
    }

    /// The cuts that the fine points must first move to, if any, and the next level on those cuts.
    pub(super) fn layouts(&self, fine: &Layout<D>) -> Result<(Option<Layout<D>>, Layout<D>)> {
        let on = |mesh, cells, centring| {
            Layout::of_cells(fine.context(), mesh, cells, [true; D]).with_centring(centring)
        };
        let (gathered, halved) = self.cuts(fine.with_centring(Centring::CELL).partition());
        let spacing = self.mesh.spacing();
        let nodal = fine.centring().nodal();
        let spacing =
            std::array::from_fn(|axis| spacing[axis] * self.lines[axis].map_or(1.0, Line::ratio));
        let nodal =
            std::array::from_fn(|axis| self.lines[axis].map_or(nodal[axis], Line::stays_nodal));
        let mesh = Mesh::new(halved.domain().shape(), self.mesh.origin(), spacing)?;
        let coarse = on(mesh, halved, Centring::nodal_on(nodal)).with_ghost_width(1)?;
        Ok((gathered.map(|cells| on(self.mesh, cells, fine.centring())), coarse))
    }

    fn cuts(&self, cells: &Partition<D>) -> (Option<Partition<D>>, Partition<D>) {
        let axes = self.lines.map(|line| line.is_some());
        let busy = cells.0.overlaps(&cells.0.domain()).len();
        let shape = self.mesh.shape();
        let next: [usize; D] =
            std::array::from_fn(|axis| shape[axis].div_ceil(1 + usize::from(axes[axis])));
        let most = if is_bottom(&next) { 1 } else { busy };
        let mut ranks = (cells.domain().len() / FEWEST_CELLS_PER_RANK).clamp(1, most);
        // A move has its price too, so it must at least halve the ranks.
        if let Some(halved) =
            cells.0.halved(widened(axes, false)).map(Partition).filter(|_| 2 * ranks > busy)
        {
            return (None, halved);
        }
        loop {
            let gathered = Partition(cells.0.gathered(ranks));
            match gathered.0.halved(widened(axes, false)).map(Partition) {
                Some(halved) => return (Some(gathered), halved),
                // One rank always keeps some cells.
                None => ranks /= 2,
            }
        }
    }
}

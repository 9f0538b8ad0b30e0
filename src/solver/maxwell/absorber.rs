//! A perfectly matched layer, in the convolutional form of Roden and Gedney.
//!
//! In the layer each derivative across it is stretched by 1 + σ/iω. What that adds to the derivative is a fading
//! sum of its past values, which is kept in a field.

use halofield_macros::kernel;

use crate::dispatch::launch::parallel::parallel_for;
use crate::error::Result;
use crate::field::Field;
use crate::field::algebra::Staggered;
use crate::kernel::scalar::Real;
use crate::layout::Side;

/// σ grows with the depth to the power 2.5 up to so many c/h, which balances the grid's reflection against the wall's.
const STRONGEST: f64 = 2.0;

/// The layers at the ends of one axis.
pub(super) struct Absorber<T, const D: usize> {
    axis: usize,
    cells: [usize; 2],
    /// For the two components of E that lie along the faces, and then for those of B.
    pub(super) memories: [Field<T, D>; 4],
}

/// What one update of a field does in the layers.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub(super) is_magnetic: bool,
    /// What the curl is multiplied by.
    pub(super) factor: f64,
    /// The distance that light has covered since the memory last changed.
    pub(super) light: f64,
}

impl<T: Real, const D: usize> Absorber<T, D> {
    pub(super) fn new(
        axis: usize,
        cells: [usize; 2],
        [e, b]: [&Staggered<T, D, 3>; 2],
    ) -> Result<Self> {
        let like = |field: &Staggered<T, D, 3>, turn: usize| field[(axis + turn) % 3].zeros_like();
        Ok(Self { axis, cells, memories: [like(e, 1)?, like(e, 2)?, like(b, 1)?, like(b, 2)?] })
    }

    /// Adds to `target` what the layers add to the curl of `source`, whose halo has been filled for that.
    pub(super) fn correct(
        &mut self,
        target: &mut Staggered<T, D, 3>,
        source: &Staggered<T, D, 3>,
        update: Update,
    ) -> Result<()> {
        let axis = self.axis;
        let memories = &mut self.memories[2 * usize::from(update.is_magnetic)..];
        for (memory, (turn, sign)) in memories.iter_mut().zip([(1, -1.0), (2, 1.0)]) {
            let (target, source) = (&mut target[(axis + turn) % 3], &source[(axis + 3 - turn) % 3]);
            let layout = target.layout().clone();
            let (length, h) = (layout.mesh().shape()[axis] as i64, layout.mesh().spacing()[axis]);
            let cells = layout.with_centring(crate::layout::Centring::CELL).owned();
            let (up, offset) = if update.is_magnetic { (1, 0.5) } else { (0, 0.0) };
            let (factor, strongest) =
                (T::of(sign * update.factor / h), T::of(STRONGEST * update.light / h));
            for (side, thickness) in
                Side::BOTH.into_iter().zip(self.cells.map(|cells| cells as i64))
            {
                let (first, edge) = if side == Side::Lower {
                    (0, thickness)
                } else {
                    (length - thickness, length - thickness)
                };
                let layer = cells.with_axis(axis, first, first + thickness).intersection(&cells);
                if layer.is_empty() {
                    continue;
                }
                let (offset, per_cell) = (T::of(offset), T::of(thickness).recip());
                let absorb = kernel!(|i| {
                    let depth = (T::of(i[axis] - edge) + offset).abs() * per_cell;
                    let x = strongest * depth * depth * depth.sqrt();
                    // Near exp(-x), and it vectorises.
                    let kept = (T::one()
                        + x * (T::one() + x * (T::of(0.5) + x * T::of(1.0 / 6.0))))
                    .recip();
                    let slope = source[i.shifted(axis, up)] - source[i.shifted(axis, up - 1)];
                    memory[i] = kept * memory[i] + (kept - T::one()) * slope;
                    target[i] += factor * memory[i];
                });
                parallel_for("absorb", layer, absorb)?;
            }
            target.apply_walls()?;
        }
        Ok(())
    }
}

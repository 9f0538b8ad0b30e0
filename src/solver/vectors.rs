//! The passes over whole fields that iterations are made of. Their sums are exact.

use halofield_macros::{kernel, kernel_fn};

use super::ends::{End, Ends};
use crate::dispatch::capture::kernel::proved;
use crate::dispatch::capture::reduce::combiner::Max;
use crate::dispatch::capture::reduce::exact::ExactSum;
use crate::error::Result;
use crate::field::{Field, Layout, stencil, stencil_reduce};
use crate::kernel::scalar::{Real, Scalar};
use crate::layout::Index;

/// The index of no point.
const NOWHERE: i64 = -1;

/// The inner product in which a stencil with reflecting walls is symmetric: a point on such a wall
/// counts half.
#[derive(Clone, Copy)]
pub(super) struct InnerProduct<const D: usize> {
    /// On each axis, the lower and the upper index that counts half.
    pub(super) halved: [Index<D>; 2],
    /// The sum of all weights.
    pub(super) points: f64,
}

#[kernel_fn]
pub(super) fn weight<T: Real, const D: usize>(i: Index<D>, halved: [Index<D>; 2]) -> T {
    let mut weight = T::one();
    for axis in 0..D {
        let is_on_a_wall = (i[axis] == halved[0][axis]) | (i[axis] == halved[1][axis]);
        weight *= if is_on_a_wall { T::of(0.5) } else { T::one() };
    }
    weight
}

/// What [`InnerProduct::shift_and_scale`] leaves in a field.
pub(super) struct Moments {
    pub(super) largest: f64,
    pub(super) mean: f64,
    pub(super) norm: f64,
}

impl<const D: usize> InnerProduct<D> {
    pub(super) fn new(layout: &Layout<D>, ends: &Ends<D>) -> Self {
        let shape = layout.domain().shape();
        let nodal = layout.centring().nodal();
        let mut halved = [Index::splat(NOWHERE); 2];
        let mut points = 1.0;
        for axis in 0..D {
            let mut along = shape[axis] as f64;
            for (side, index) in [0, shape[axis] as i64 - 1].into_iter().enumerate() {
                if nodal[axis] && matches!(ends.0[axis][side], End::Robin { .. }) {
                    (halved[side][axis], along) = (index, along - 0.5);
                }
            }
            points *= along;
        }
        Self { halved, points }
    }

    pub(super) fn of<T: Real>(&self, u: &Field<T, D>, v: &Field<T, D>) -> Result<f64> {
        let halved = self.halved;
        let product = kernel!(|i| weight::<T, D>(i, halved) * u[i] * v[i]);
        stencil_reduce("solver dot", ExactSum, proved(product)).map(f64::of)
    }

    /// Sets `u` to `(u - shift) * scale`, and measures the result.
    pub(super) fn shift_and_scale<T: Real>(
        &self,
        u: &mut Field<T, D>,
        shift: f64,
        scale: f64,
    ) -> Result<Moments> {
        let halved = self.halved;
        let shift = T::of(shift);
        let scale = T::of(scale);
        let pass = kernel!(|i| {
            let value = (u[i] - shift) * scale;
            let weighted = weight::<T, D>(i, halved) * value;
            u[i] = value;
            (value.abs(), weighted, weighted * value)
        });
        let (largest, sum, squares) =
            stencil_reduce("solver measure", (Max, ExactSum, ExactSum), proved(pass))?;
        let mean = f64::of(sum) / self.points;
        let norm = f64::of(squares).sqrt();
        Ok(Moments { largest: f64::of(largest), mean, norm })
    }

    /// Adds `forward * direction` to `x`, takes `back * image` from `residual`, and gives the
    /// square of the residual's norm.
    pub(super) fn step<T: Real>(
        &self,
        (x, forward, direction): (&mut Field<T, D>, f64, &Field<T, D>),
        (residual, back, image): (&mut Field<T, D>, f64, &Field<T, D>),
    ) -> Result<f64> {
        let halved = self.halved;
        let forward = T::of(forward);
        let back = T::of(back);
        let pass = kernel!(|i| {
            x[i] += forward * direction[i];
            let rest = residual[i] - back * image[i];
            residual[i] = rest;
            weight::<T, D>(i, halved) * rest * rest
        });
        stencil_reduce("solver step", ExactSum, proved(pass)).map(f64::of)
    }
}

/// Between fields on the same cuts, with no messages.
pub(super) fn copy<T: Real, const D: usize>(
    target: &mut Field<T, D>,
    source: &Field<T, D>,
) -> Result<()> {
    stencil("solver copy", proved(kernel!(|i| target[i] = source[i])))
}

/// Sets `u` to `factor * u + v`.
pub(super) fn scale_and_add<T: Real, const D: usize>(
    u: &mut Field<T, D>,
    factor: f64,
    v: &Field<T, D>,
) -> Result<()> {
    let factor = T::of(factor);
    stencil("solver add", proved(kernel!(|i| u[i] = factor * u[i] + v[i])))
}

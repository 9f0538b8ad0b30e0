//! The residual that an iteration starts from.

use std::any::type_name;

use super::ends::End;
use super::iteration::{Iteration, Operator};
use super::vectors::{InnerProduct, copy, scale_and_add};
use crate::error::{Result, bail};
use crate::field::Field;
use crate::kernel::scalar::{Real, Scalar};

pub(super) struct Start {
    /// What was taken from the right-hand side.
    pub(super) mean: f64,
    pub(super) norm_of_rhs: f64,
    /// The residual is stored in this unit, so that its squares neither overflow nor vanish.
    pub(super) unit: f64,
    /// That of the residual, in its unit.
    pub(super) norm: f64,
}

/// What [`normalise`] did to a field.
struct Normalised {
    mean: f64,
    unit: f64,
    norm: f64,
}

impl<T: Real, const D: usize> Iteration<T, D> {
    /// Sets the residual for `x`, which becomes zero if that is the better start. Collective.
    pub(super) fn start(
        &mut self,
        is_singular: bool,
        operator: &mut dyn Operator<T, D>,
        rhs: &Field<T, D>,
        x: &mut Field<T, D>,
    ) -> Result<Start> {
        let Self { ends, product, residual, direction, image, .. } = self;
        // A wall's value may be zero on some ranks only, and all must take the same branch.
        let has_values = u32::from(!x.storage.walls.are_homogeneous() || ends.has(End::Fixed));
        if x.layout().context().communicator().all_reduce(has_values, u32::max)? == 0 {
            copy(residual, rhs)?;
        } else {
            // The walls' values show in the image of zero, and only `x` has them.
            copy(direction, x)?;
            let found = x.fill(T::zero()).and_then(|()| operator.apply(x, residual));
            copy(x, direction).and(found)?;
            scale_and_add(residual, -1.0, rhs)?;
        }
        let cold =
            normalise(product, residual, is_singular, "the right-hand side, a wall's value")?;
        let mean = cold.mean;
        let norm_of_rhs = cold.norm * cold.unit;

        x.apply_walls()?;
        operator.apply(x, image)?;
        scale_and_add(image, -1.0, rhs)?;
        let warm = normalise(product, image, is_singular, "the warm start")?;
        // The rounding errors of a start that is far too large would stay in the solution.
        let Normalised { unit, norm, .. } = if warm.norm * warm.unit < norm_of_rhs {
            std::mem::swap(residual, image);
            warm
        } else {
            x.fill(T::zero())?;
            cold
        };
        Ok(Start { mean, norm_of_rhs, unit, norm })
    }
}

/// Takes away the mean if the problem is singular, and scales by a power of two to a size near 1.
fn normalise<T: Real, const D: usize>(
    product: &InnerProduct<D>,
    u: &mut Field<T, D>,
    is_singular: bool,
    source: &str,
) -> Result<Normalised> {
    let mut moments = product.shift_and_scale(u, 0.0, 1.0)?;
    let mut mean = 0.0;
    let mut unit = 1.0;
    if !(moments.largest.is_finite() && moments.mean.is_finite()) {
        bail!(
            InvalidInput,
            "{source} or a coefficient {}; give finite values that are well within the range of {}",
            if moments.largest.is_nan() { "holds NaN" } else { "is infinite or overflows" },
            type_name::<T>()
        );
    }
    let epsilon = f64::of(T::epsilon());
    let tiny = f64::of(T::min_positive_value());
    // A mean that dwarfs the rest leaves its rounding error behind, which takes a second turn.
    for _ in 0..2 {
        let has_mean = is_singular
            && moments.mean.abs() * product.points.sqrt() > 0.25 * epsilon * moments.norm;
        if moments.largest == 0.0 || (!has_mean && USUAL_SIZES.contains(&moments.largest)) {
            break;
        }
        let size = power_of_two_below(moments.largest.clamp(tiny, tiny.recip()));
        let shift = if is_singular { f64::of(T::of(moments.mean)) } else { 0.0 };
        (mean, unit) = (mean + shift * unit, unit * size);
        moments = product.shift_and_scale(u, shift, size.recip())?;
    }
    Ok(Normalised { mean, unit, norm: moments.norm })
}

/// A field whose largest value is among these needs no scaling, even in `f32`.
const USUAL_SIZES: std::ops::Range<f64> = 1e-4..1e6;

fn power_of_two_below(number: f64) -> f64 {
    f64::from_bits(number.to_bits() & f64::INFINITY.to_bits())
}

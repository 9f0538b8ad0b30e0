//! Approximate inverses, which make conjugate gradients converge sooner.

use std::fmt;

use halofield_macros::kernel;

use super::ends::{Ends, write_work_field};
use super::iteration::Operator;
use super::multigrid::Multigrid;
use crate::dispatch::capture::kernel::proved;
use crate::error::{Result, bail};
use crate::field::{Field, Layout, stencil};
use crate::kernel::scalar::Real;

/// Writes to its second field a linear function of its first.
type Map<'a, T, const D: usize> = dyn FnMut(&Field<T, D>, &mut Field<T, D>) -> Result<()> + 'a;

/// An approximate inverse of the operator of a [`ConjugateGradient`](super::ConjugateGradient).
#[non_exhaustive]
pub enum Preconditioner<'a, T, const D: usize> {
    /// Plain conjugate gradients.
    None,
    /// Divides by the operator's diagonal, which helps where the coefficients vary widely.
    Jacobi {
        /// The weight of each point in its own stencil.
        diagonal: &'a Field<T, D>,
    },
    /// Jacobi steps with Chebyshev's weights. They need no sums over the ranks, and divide the
    /// number of iterations by nearly `steps`.
    Chebyshev {
        /// The weight of each point in its own stencil.
        diagonal: &'a Field<T, D>,
        /// How many, from 1. Each but the first applies the operator.
        steps: usize,
        /// No eigenvalue of the operator over its diagonal may exceed it. It is 2 if each point's
        /// own weight is at least the sum of the sizes of its neighbours' weights.
        bound: f64,
    },
    /// A V-cycle for `shift - laplace` with the solution's walls. It suits an operator that is
    /// within a modest factor of a multiple of that, and then the iterations do not grow with the
    /// grid. Every axis must be periodic, or have Dirichlet, Neumann or Robin walls.
    Multigrid {
        /// From 0. For the operator `1 - k laplace` it is `1 / k`.
        shift: f64,
    },
    /// Your own, which must be linear, symmetric and positive definite. It is given the residual,
    /// and sets every point of the other field.
    Custom(&'a mut Map<'a, T, D>),
}

impl<T: Real, const D: usize> Preconditioner<'_, T, D> {
    pub(super) fn diagonal(&self) -> Option<&Field<T, D>> {
        match self {
            Self::Jacobi { diagonal } | Self::Chebyshev { diagonal, .. } => Some(diagonal),
            _ => None,
        }
    }
}

impl<T, const D: usize> fmt::Debug for Preconditioner<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(f, "None"),
            Self::Jacobi { .. } => write!(f, "Jacobi"),
            Self::Chebyshev { steps, bound, .. } => write!(f, "Chebyshev({steps}, {bound})"),
            Self::Multigrid { shift } => write!(f, "Multigrid({shift})"),
            Self::Custom(_) => write!(f, "Custom"),
        }
    }
}

/// What a preconditioner keeps between solves.
pub(super) enum WorkFields<T, const D: usize> {
    None,
    /// The last change of the result, and the result's image.
    Chebyshev(Box<[Field<T, D>; 2]>),
    Multigrid(Multigrid<T, D>),
}

impl<T: Real, const D: usize> WorkFields<T, D> {
    pub(super) fn prepare(
        &mut self,
        preconditioner: &Preconditioner<T, D>,
        layout: &Layout<D>,
        ends: &Ends<D>,
    ) -> Result<()> {
        match (preconditioner, &*self) {
            (&Preconditioner::Chebyshev { steps, bound, .. }, _)
                if steps == 0 || !(bound > 0.0 && bound.is_finite()) =>
            {
                bail!(
                    InvalidInput,
                    "the Chebyshev preconditioner has {steps} steps and the bound {bound}; give at \
                     least 1 step, and a finite bound above 0"
                )
            }
            (Preconditioner::Chebyshev { .. }, Self::Chebyshev(_)) => {}
            (Preconditioner::Chebyshev { .. }, _) => {
                *self = Self::Chebyshev(Box::new([ends.zeros(layout)?, ends.zeros(layout)?]));
            }
            (&Preconditioner::Multigrid { shift }, Self::Multigrid(kept))
                if kept.shift() == shift => {}
            (&Preconditioner::Multigrid { shift }, _) => {
                *self = Self::Multigrid(Multigrid::new(layout, ends, shift)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// Preconditions `residual`. If that would change nothing, it gives false and no `result`.
    pub(super) fn apply(
        &mut self,
        preconditioner: &mut Preconditioner<T, D>,
        operator: &mut dyn Operator<T, D>,
        residual: &Field<T, D>,
        result: &mut Field<T, D>,
    ) -> Result<bool> {
        match (preconditioner, self) {
            (Preconditioner::None, _) => return Ok(false),
            (Preconditioner::Jacobi { diagonal }, _) => divide(result, residual, diagonal)?,
            (Preconditioner::Chebyshev { diagonal, steps, bound }, Self::Chebyshev(fields)) => {
                chebyshev(operator, (diagonal, *steps, *bound), fields, residual, result)?
            }
            (Preconditioner::Multigrid { .. }, Self::Multigrid(levels)) => {
                levels.cycle(residual, result)?
            }
            (Preconditioner::Custom(apply), _) => {
                write_work_field("preconditioner", result, |result| apply(residual, result))?;
            }
            _ => unreachable!("a preconditioner is prepared before it is applied"),
        }
        Ok(true)
    }
}

fn divide<T: Real, const D: usize>(
    result: &mut Field<T, D>,
    residual: &Field<T, D>,
    diagonal: &Field<T, D>,
) -> Result<()> {
    stencil("solver jacobi", proved(kernel!(|i| result[i] = residual[i] / diagonal[i])))
}

/// Chebyshev's iteration from zero, times the middle of its interval: a factor does not matter to
/// conjugate gradients, and with this one the first step is Jacobi's.
fn chebyshev<T: Real, const D: usize>(
    operator: &mut dyn Operator<T, D>,
    (diagonal, steps, bound): (&Field<T, D>, usize, f64),
    [change, image]: &mut [Field<T, D>; 2],
    residual: &Field<T, D>,
    result: &mut Field<T, D>,
) -> Result<()> {
    // So few steps cannot damp much below this, and conjugate gradients see to the rest.
    let lowest = bound / (2.0 * steps as f64).powi(2);
    let (middle, radius) = ((bound + lowest) / 2.0, (bound - lowest) / 2.0);
    let (mut ratio, factor) = (radius / middle, T::of(middle));
    divide(result, residual, diagonal)?;
    for step in 1..steps {
        let next = (2.0 * middle / radius - ratio).recip();
        let (inertia, gain, is_first) =
            (T::of(next * ratio), T::of(2.0 * next / radius), step == 1);
        operator.apply(result, image)?;
        let pass = kernel!(|i| {
            let last = if is_first { result[i] } else { change[i] };
            let new = inertia * last + gain * (factor * residual[i] - image[i]) / diagonal[i];
            change[i] = new;
            result[i] += new;
        });
        stencil("solver chebyshev", proved(pass))?;
        ratio = next;
    }
    Ok(())
}

//! The loop of conjugate gradients, and of plain repeated correction.

use std::any::type_name;

use super::convergence::{History, Report, Tolerance};
use super::ends::Ends;
use super::multigrid::over_relaxation;
use super::preconditioner::{Preconditioner, WorkFields};
use super::vectors::{InnerProduct, Moments, copy, scale_and_add};
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::{Real, Scalar};

/// A symmetric stencil.
pub(super) trait Operator<T: Real, const D: usize> {
    fn apply(&mut self, u: &Field<T, D>, target: &mut Field<T, D>) -> Result<()>;

    /// Also gives the inner product of `u` and its image.
    fn apply_and_multiply(
        &mut self,
        u: &Field<T, D>,
        target: &mut Field<T, D>,
        product: &InnerProduct<D>,
    ) -> Result<f64> {
        self.apply(u, target)?;
        product.of(u, target)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct IterationSettings {
    pub(super) tolerance: Tolerance,
    /// The operator takes constants to zero.
    pub(super) is_singular: bool,
    /// Each iteration adds a set multiple of the preconditioned residual, which must be multigrid's.
    pub(super) is_stationary: bool,
}

/// The work fields of solves on one layout. Their walls are the solution's, with values of zero.
pub(super) struct Iteration<T, const D: usize> {
    pub(super) ends: Ends<D>,
    pub(super) product: InnerProduct<D>,
    pub(super) residual: Field<T, D>,
    pub(super) direction: Field<T, D>,
    /// The operator's image of the direction, and in between the preconditioned residual.
    pub(super) image: Field<T, D>,
    scratch: WorkFields<T, D>,
}

impl<T: Real, const D: usize> Iteration<T, D> {
    /// It does not communicate.
    pub(super) fn new(layout: &Layout<D>, ends: Ends<D>) -> Result<Self> {
        Ok(Self {
            ends,
            product: InnerProduct::new(layout, &ends),
            residual: ends.zeros(layout)?,
            direction: ends.zeros(layout)?,
            image: ends.zeros(layout)?,
            scratch: WorkFields::None,
        })
    }

    /// Makes what `preconditioner` needs, unless that is there. It does not communicate.
    pub(super) fn prepare(&mut self, preconditioner: &Preconditioner<T, D>) -> Result<()> {
        self.scratch.prepare(preconditioner, self.residual.layout(), &self.ends)
    }

    pub(super) fn serves(&self, layout: &Layout<D>, ends: &Ends<D>) -> bool {
        ends.suit(&self.residual, layout)
    }

    /// Improves `x`. The `preconditioner` must have been prepared. Collective.
    pub(super) fn solve(
        &mut self,
        settings: IterationSettings,
        operator: &mut dyn Operator<T, D>,
        mut preconditioner: Preconditioner<T, D>,
        rhs: &Field<T, D>,
        x: &mut Field<T, D>,
    ) -> Result<Report> {
        let start = self.start(settings.is_singular, operator, rhs, x)?;
        let removed_mean = settings.is_singular.then_some(start.mean);
        if start.norm_of_rhs == 0.0 {
            return Ok(Report { residuals: vec![0.0], removed_mean });
        }
        let Self { product, residual, direction, image, scratch, .. } = self;
        let mut history = History::new::<T>(settings.tolerance, start.norm_of_rhs);
        let (mut squares, mut last_alignment) = (start.norm * start.norm, None);
        let mut cycles = 0;
        while !history.is_done_at(squares.sqrt() * start.unit)? {
            let length = if settings.is_stationary {
                scratch.apply(&mut preconditioner, operator, residual, direction)?;
                operator.apply(direction, image)?;
                cycles += 1;
                over_relaxation(cycles - 1)
            } else {
                let is_changed = scratch.apply(&mut preconditioner, operator, residual, image)?;
                let (descent, alignment) = match is_changed {
                    true => (&*image, product.of(residual, image)?),
                    false => (&*residual, squares),
                };
                check_positive(&history, "preconditioner", alignment)?;
                match last_alignment.replace(alignment) {
                    Some(last) => scale_and_add(direction, alignment / last, descent)?,
                    None => copy(direction, descent)?,
                }
                let curvature = operator.apply_and_multiply(direction, image, product)?;
                check_positive(&history, "operator", curvature)?;
                alignment / curvature
            };
            squares =
                product.step((x, length * start.unit, direction), (residual, length, image))?;
        }
        let Moments { mean, largest, .. } = product.shift_and_scale(x, 0.0, 1.0)?;
        if !largest.is_finite() {
            // It would spoil the next solve as a warm start.
            x.fill(T::zero())?;
            bail!(
                InvalidInput,
                "the solution is beyond the range of {}; use other units",
                type_name::<T>()
            );
        }
        // A mean at the level of rounding stays, so a start that was good enough keeps its bits.
        if settings.is_singular && mean.abs() > f64::of(T::epsilon()) * largest {
            product.shift_and_scale(x, mean, 1.0)?;
        }
        Ok(history.into_report(removed_mean))
    }
}

fn check_positive(history: &History, what: &str, form: f64) -> Result<()> {
    if form > 0.0 && form.is_finite() {
        return Ok(());
    }
    Err(history.failure(format_args!(
        "the {what} is not positive definite, as the product of a field with its image is \
         {form:.3e}; check its sign, its coefficients and the walls, and if it takes constants to \
         zero, say so with `.singular(true)`"
    )))
}

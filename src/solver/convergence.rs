//! When an iteration stops, and what it has to say.

use std::any::type_name;
use std::fmt;

use crate::error::{Error, Result, bail, error};
use crate::kernel::scalar::{Real, Scalar};

/// When an iterative solver stops: once the residual's 2-norm meets either tolerance.
///
/// ```
/// use halofield::solver::Tolerance;
///
/// let loose = Tolerance::default().relative(1e-4).absolute(1e-9).most_iterations(50);
/// assert_ne!(loose, Tolerance::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Tolerance {
    relative: Option<f64>,
    absolute: f64,
    most_iterations: usize,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { relative: None, absolute: 0.0, most_iterations: 10_000 }
    }
}

impl Tolerance {
    /// Sets the fraction of the right-hand side's norm that may remain, whatever the warm start.
    /// The default is 1e-10 for `f64` and 1e-5 for `f32`.
    pub fn relative(self, relative: f64) -> Self {
        Self { relative: Some(relative), ..self }
    }

    /// Sets the norm that may remain, without the cell's volume. The default is 0.
    pub fn absolute(self, absolute: f64) -> Self {
        Self { absolute, ..self }
    }

    /// Sets the iterations after which a solve fails. The default is 10,000.
    pub fn most_iterations(self, most_iterations: usize) -> Self {
        Self { most_iterations, ..self }
    }

    /// The relative tolerance that holds for numbers of type `T`.
    pub fn relative_for<T: Real>(&self) -> f64 {
        self.relative.unwrap_or(if size_of::<T>() == size_of::<f64>() { 1e-10 } else { 1e-5 })
    }

    pub(super) fn check<T: Real>(&self) -> Result<()> {
        let (relative, absolute) = (self.relative_for::<T>(), self.absolute);
        let (precision, epsilon) = (type_name::<T>(), f64::of(T::epsilon()));
        if !(0.0..1.0).contains(&relative) {
            bail!(
                InvalidInput,
                "the relative tolerance is {relative:e}; give one from 0 to below 1"
            );
        }
        if !(0.0..f64::INFINITY).contains(&absolute) {
            bail!(InvalidInput, "the absolute tolerance is {absolute:e}; give a finite one from 0");
        }
        if relative < epsilon && absolute == 0.0 {
            bail!(
                InvalidInput,
                "the relative tolerance is {relative:e}, which {precision} cannot meet; give one \
                 of {epsilon:.1e} or more"
            );
        }
        Ok(())
    }
}

/// What a solve found, which is the same on all ranks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Empty for a method that does not iterate.
    pub(super) residuals: Vec<f64>,
    pub(super) removed_mean: Option<f64>,
}

impl Report {
    /// The number of iterations.
    pub fn iterations(&self) -> usize {
        self.residuals.len().saturating_sub(1)
    }

    /// The last of the [`residuals`](Self::residuals), or 0 if there are none.
    pub fn residual(&self) -> f64 {
        self.residuals.last().copied().unwrap_or(0.0)
    }

    /// The residual's 2-norm over that of the right-hand side, at the start and after each
    /// iteration. The right-hand side includes what the walls' values add to it.
    ///
    /// The residual is updated along with the solution. One that is computed afresh also holds the
    /// solution's rounding error times the operator, which no solver can remove.
    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// For a singular problem, the constant that was taken from the right-hand side so that there
    /// is a solution. That solution has a mean of zero.
    pub fn removed_mean(&self) -> Option<f64> {
        self.removed_mean
    }
}

/// The residuals of a solve in progress.
pub(super) struct History {
    residuals: Vec<f64>,
    norm_of_rhs: f64,
    goal: f64,
    most_iterations: usize,
}

impl History {
    pub(super) fn new<T: Real>(tolerance: Tolerance, norm_of_rhs: f64) -> Self {
        let goal = tolerance.relative_for::<T>().max(tolerance.absolute / norm_of_rhs);
        let most_iterations = tolerance.most_iterations;
        Self { residuals: Vec::new(), norm_of_rhs, goal, most_iterations }
    }

    /// Notes the residual's norm, and says whether it is small enough.
    pub(super) fn is_done_at(&mut self, norm: f64) -> Result<bool> {
        let (residual, goal) = (norm / self.norm_of_rhs, self.goal);
        self.residuals.push(residual);
        match residual {
            _ if residual <= goal => Ok(true),
            _ if !residual.is_finite() => Err(self.failure("check that the operator is symmetric")),
            _ if self.residuals.len() > self.most_iterations => Err(self.failure(
                "allow more iterations, loosen the tolerance, or use a stronger preconditioner",
            )),
            _ => Ok(false),
        }
    }

    pub(super) fn failure(&self, remedy: impl fmt::Display) -> Error {
        let (iterations, goal) = (self.residuals.len() - 1, self.goal);
        let (last, plural) = (self.residuals[iterations], if iterations == 1 { "" } else { "s" });
        let error = error!(
            NotConverged,
            "no convergence after {iterations} iteration{plural}: the relative residual is \
             {last:.3e}, and must reach {goal:.3e}; {remedy}"
        );
        error.with_residuals(&self.residuals)
    }

    pub(super) fn into_report(self, removed_mean: Option<f64>) -> Report {
        Report { residuals: self.residuals, removed_mean }
    }
}

//! Conjugate gradients for a user's stencil.

use std::fmt;

use super::convergence::{Report, Tolerance};
use super::ends::{End, Ends, write_work_field};
use super::iteration::{Iteration, IterationSettings, Operator};
use super::preconditioner::Preconditioner;
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;

/// Solves `A x = b` for any symmetric, positive definite stencil `A`, without a matrix.
///
/// It keeps its work fields from one solve to the next, and makes new ones when the layout or the
/// kinds of wall change. Every iterate has the same bits on any number of ranks.
///
/// ```
/// use halofield::algebra::*;
/// use halofield::prelude::*;
/// use halofield::solver::{ConjugateGradient, Preconditioner};
///
/// halofield::run(|context| {
///     let layout = Layout::builder([16, 12]).build(context)?;
///     let old = Field::from_position(&layout, |x| x[0] * x[1])?;
///     let mut new = old.zeros_like()?;
///     new.set_walls(Wall::neumann(0.0))?;
///
///     // An implicit step of the heat equation.
///     let mut solver = ConjugateGradient::new();
///     solver.solve(|u, image| image.assign(u - 5.0 * laplace(u)), Preconditioner::None, &old, &mut new)?;
///     assert!((new.average()? - old.average()?).abs() < 1e-8);
///     Ok(())
/// });
/// ```
#[must_use]
pub struct ConjugateGradient<T, const D: usize> {
    settings: IterationSettings,
    iteration: Option<Iteration<T, D>>,
}

struct Given<F>(F);

impl<T: Real, const D: usize, F> Operator<T, D> for Given<F>
where
    F: FnMut(&Field<T, D>, &mut Field<T, D>) -> Result<()>,
{
    fn apply(&mut self, u: &Field<T, D>, target: &mut Field<T, D>) -> Result<()> {
        write_work_field("operator", target, |target| self.0(u, target))
    }
}

impl<T: Real, const D: usize> ConjugateGradient<T, D> {
    /// A solver with the default [`Tolerance`].
    pub fn new() -> Self {
        Self { settings: IterationSettings::default(), iteration: None }
    }

    /// Sets when it stops.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// Says whether the operator takes constants to zero, as a diffusion with no way out does. The
    /// right-hand side and the solution then have their means removed. By default it does not.
    pub fn singular(mut self, is_singular: bool) -> Self {
        self.settings.is_singular = is_singular;
        self
    }

    /// Makes `x` the solution for `rhs`. Collective.
    ///
    /// `operator` sets its second field to `A` times its first, which has the ghost width of `x`.
    /// The walls of `x` are the boundary conditions, and may have any values. Its values are the
    /// warm start, unless zero leaves less of a residual. On a nodal axis, symmetry counts the
    /// points on a Neumann or Robin wall half, as [`Field::integral`] does.
    ///
    /// # Errors
    /// - [`NotConverged`](crate::ErrorKind::NotConverged), with the
    ///   [residuals](crate::Error::residuals), if the iterations run out or show that the operator
    ///   or the preconditioner is not positive definite. `x` then holds the last iterate.
    /// - If the fields differ in cuts or centring, a value is not finite, a wall would break the
    ///   symmetry, a setting is out of range, or the ranks gave different arguments.
    /// - If the work fields do not fit, or a closure, a rank or a device fails.
    pub fn solve(
        &mut self,
        operator: impl FnMut(&Field<T, D>, &mut Field<T, D>) -> Result<()>,
        preconditioner: Preconditioner<T, D>,
        rhs: &Field<T, D>,
        x: &mut Field<T, D>,
    ) -> Result<Report> {
        let settings = self.settings;
        let layout = x.layout();
        let iteration = layout.0.agree_on(
            format_args!(
                "solves on {} with {settings:?}, walls {:?} and the preconditioner {preconditioner:?}",
                layout.0.description(),
                Ends::of(x).ok().map(|ends| ends.0)
            ),
            self.prepare(&preconditioner, rhs, x),
        )?;
        let report = iteration.solve(settings, &mut Given(operator), preconditioner, rhs, x);
        // A closure that failed may have left the work fields in any state.
        report.inspect_err(|_| self.iteration = None)
    }

    fn prepare(
        &mut self,
        preconditioner: &Preconditioner<T, D>,
        rhs: &Field<T, D>,
        x: &Field<T, D>,
    ) -> Result<&mut Iteration<T, D>> {
        let layout = x.layout();
        let ends = Ends::of(x)?;
        self.settings.tolerance.check::<T>()?;
        check_same_points(("the right-hand side", rhs.layout()), ("the solution", layout))?;
        if let Some(diagonal) = preconditioner.diagonal() {
            check_same_points(("the diagonal", diagonal.layout()), ("the solution", layout))?;
        }
        if self.settings.is_singular && ends.has(End::Dirichlet) {
            bail!(
                InvalidInput,
                "the solver is set to be singular, but a Dirichlet wall fixes the solution's \
                 constant; leave out `singular`"
            );
        }
        let kept = self.iteration.take().filter(|iteration| iteration.serves(layout, &ends));
        let iteration =
            self.iteration.insert(kept.map_or_else(|| Iteration::new(layout, ends), Ok)?);
        iteration.prepare(preconditioner).map(|()| iteration)
    }
}

/// Checks that two named fields have the same points on each rank.
pub(super) fn check_same_points<const D: usize>(
    (name, layout): (&str, &Layout<D>),
    (other_name, other): (&str, &Layout<D>),
) -> Result<()> {
    if !layout.0.matches(&other.0) || layout.centring() != other.centring() {
        bail!(
            InvalidInput,
            "{name} is on {layout:?}, but {other_name} is on {other:?}; make both from one layout, \
             or move one with `move_to`"
        );
    }
    Ok(())
}

impl<T: Real, const D: usize> Default for ConjugateGradient<T, D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const D: usize> fmt::Debug for ConjugateGradient<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConjugateGradient")
            .field("tolerance", &self.settings.tolerance)
            .field("singular", &self.settings.is_singular)
            .finish_non_exhaustive()
    }
}

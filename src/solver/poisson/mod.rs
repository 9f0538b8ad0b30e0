//! The one interface to all methods for Poisson's equation.

mod convolution;
mod differences;
mod fourier;
mod iterative;
mod method;
mod moving;
mod open;
mod pending;
mod problem;
mod spectral;

use std::fmt;

use self::method::{Algorithm, Outputs};
pub use self::method::{Gradient, Method, Preconditioning};
pub use self::pending::PendingReport;
pub use self::problem::{DefaultMethod, NamedMethod, PoissonBuilder};
use self::problem::{Problem, Recipe};
use super::conjugate_gradient::check_same_points;
use super::convergence::Report;
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;

/// Solves `-laplace(phi) = rho` for the potential `phi` and the field `E = -grad(phi)`, in 1 to 3
/// dimensions and at any centring.
///
/// It keeps its work fields, so a steady solve allocates no arrays. It follows a
/// [`repartition`](crate::repartition) by itself: given fields on other cuts of its mesh, it moves
/// there, and gives the bits that it would have given on the old ones.
///
/// If no wall fixes the potential, the mean that has no solution is taken from `rho`, the
/// [`Report`] says how much, and the potential has a mean of zero.
///
/// ```
/// use halofield::prelude::*;
/// use halofield::solver::Poisson;
///
/// halofield::run(|context| {
///     // A capacitor: 3 volts across a gap of 2.
///     let layout = Layout::builder([10, 6]).size([2.0, 1.0]).periodic([false, true]).build(context)?;
///     let mut poisson = Poisson::<f64, 2>::builder(&layout)
///         .wall(0, Side::Lower, Wall::dirichlet(3.0))
///         .wall(0, Side::Upper, Wall::dirichlet(0.0))
///         .build()?;
///     let (rho, mut e) = (Field::zeros(&layout)?, Field::zeros(&layout)?);
///     poisson.field(&rho, &mut e)?;
///     assert!((e.min()?[0] - 1.5).abs() < 1e-8);
///     Ok(())
/// });
/// ```
pub struct Poisson<T, const D: usize> {
    problem: Problem<T, D>,
    recipe: Recipe<T, D>,
    algorithm: Box<dyn Algorithm<T, D>>,
    time: f64,
}

impl<T: Real, const D: usize> Poisson<T, D> {
    /// Starts a solver for the points of `layout`, whose ghost width does not matter.
    pub fn builder(layout: &Layout<D>) -> PoissonBuilder<T, D> {
        PoissonBuilder::new(layout)
    }

    /// Sets `phi` to the potential of `rho`. Collective. The walls of both play no part in the
    /// problem, and the old values of `phi` are not read.
    ///
    /// # Errors
    /// The output is then unchanged, unless a rank or a device has failed.
    /// - [`NotConverged`](crate::ErrorKind::NotConverged), with the
    ///   [residuals](crate::Error::residuals). The [warm start](Self::warm_start) is then the last
    ///   iterate.
    /// - If `rho` has another mesh, centring, periodic axes or communicator than the solver, an
    ///   output is not on the points and cuts of `rho`, a value is not finite, the solution
    ///   overflows, or the ranks gave different arguments.
    pub fn potential(&mut self, rho: &Field<T, D>, phi: &mut Field<T, D>) -> Result<Report> {
        self.solve(rho, Outputs { potential: Some(phi), ..Outputs::NONE })?.finish()
    }

    /// Sets `e` to the field of `rho`, on the same points. Collective.
    ///
    /// # Errors
    /// As for [`potential`](Self::potential).
    pub fn field(&mut self, rho: &Field<T, D>, e: &mut Field<Vector<T, D>, D>) -> Result<Report> {
        self.solve(rho, Outputs { field: Some(e), ..Outputs::NONE })?.finish()
    }

    /// Like [`field`](Self::field), but a direct method does not wait to learn whether `rho` was good.
    /// That comes with the next read from a GPU, so a step in time can wait once. Collective.
    ///
    /// ```
    /// use halofield::prelude::*;
    /// use halofield::solver::{Method, Poisson};
    ///
    /// halofield::run(|context| {
    ///     let layout = Layout::builder([8]).periodic([true]).build(context)?;
    ///     let mut poisson = Poisson::builder(&layout).method(Method::Spectral).build()?;
    ///     let (rho, mut e) = (Field::from_fn(&layout, |i| i[0] as f64)?, Field::zeros(&layout)?);
    ///     let report = poisson.field_later(&rho, &mut e)?;
    ///     assert!(e.max()?[0] > 0.0);
    ///     assert_eq!(report.finish()?.removed_mean(), Some(3.5));
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// As for [`potential`](Self::potential), but for those that [`PendingReport::finish`] gives. After
    /// one of those, `e` holds nothing of use.
    pub fn field_later(
        &mut self,
        rho: &Field<T, D>,
        e: &mut Field<Vector<T, D>, D>,
    ) -> Result<PendingReport> {
        self.solve(rho, Outputs { field: Some(e), is_checked_later: true, ..Outputs::NONE })
    }

    /// Sets both in one solve. Collective.
    ///
    /// # Errors
    /// As for [`potential`](Self::potential).
    pub fn potential_and_field(
        &mut self,
        rho: &Field<T, D>,
        phi: &mut Field<T, D>,
        e: &mut Field<Vector<T, D>, D>,
    ) -> Result<Report> {
        self.solve(rho, Outputs { potential: Some(phi), field: Some(e), ..Outputs::NONE })?.finish()
    }

    /// Sets `hessian` to the rows of the potential's second derivatives. Collective.
    ///
    /// ```
    /// use halofield::prelude::*;
    /// use halofield::solver::{Method, Poisson};
    ///
    /// halofield::run(|context| {
    ///     let layout = Layout::builder([6, 5]).build(context)?;
    ///     let mut poisson = Poisson::builder(&layout).method(Method::Hockney).build()?;
    ///     let rho = Field::from_fn(&layout, |i| f64::from(i == Index([2, 2])))?;
    ///     let mut hessian = Field::zeros(&layout)?;
    ///     poisson.hessian(&rho, &mut hessian)?;
    ///     // The potential has its peak at the charge.
    ///     assert!(hessian.to_global()?[[2, 2]][0][0] < 0.0);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// Unless the method is an open one, or the spectral one with its own gradient and no walls; and
    /// as for [`potential`](Self::potential).
    pub fn hessian(
        &mut self,
        rho: &Field<T, D>,
        hessian: &mut Field<[Vector<T, D>; D], D>,
    ) -> Result<Report> {
        self.solve(rho, Outputs { hessian: Some(hessian), ..Outputs::NONE })?.finish()
    }

    /// Sets the time that the walls' functions are given, at first 0. All ranks must call it alike.
    pub fn set_time(&mut self, time: f64) {
        self.time = time;
    }

    /// The potential that the next solve starts from, if the method iterates: at first zero, and
    /// then the last solution. It is all that a checkpoint must hold for a restart to give the
    /// same bits.
    pub fn warm_start(&self) -> Option<&Field<T, D>> {
        self.algorithm.warm_start()
    }

    /// Copies `potential`, which may have any cuts, to the warm start. A method that has none
    /// ignores it. Collective.
    ///
    /// # Errors
    /// As for [`Field::copy_from`].
    pub fn set_warm_start(&mut self, potential: &Field<T, D>) -> Result<()> {
        self.algorithm.warm_start_mut().map_or(Ok(()), |start| start.copy_from(potential))
    }

    fn solve(&mut self, rho: &Field<T, D>, outputs: Outputs<T, D>) -> Result<PendingReport> {
        let own = &self.problem.layout;
        let layout = rho.layout();
        let has_moved = !own.0.matches(&layout.0);
        own.0.agree_on(
            format_args!(
                "solves at time {} on {} (new cuts: {has_moved}, potential: {}, field: {})",
                self.time,
                layout.partition(),
                outputs.potential.is_some(),
                outputs.field.is_some()
            ),
            self.check(layout, &outputs),
        )?;
        let _call = layout.0.begin(&|call| {
            rho.storage.sign(" of rho", call.say("a Poisson solve"));
            outputs.potential.iter().for_each(|phi| phi.storage.sign(", with phi", call));
            outputs.field.iter().for_each(|e| e.storage.sign(", with e", call));
            outputs.hessian.iter().for_each(|hessian| hessian.storage.sign(", with hessian", call));
        });
        if has_moved {
            self.move_to(layout)?;
        }
        self.algorithm.solve(rho, self.time, outputs)
    }

    fn check(&self, layout: &Layout<D>, outputs: &Outputs<T, D>) -> Result<()> {
        let own = &self.problem.layout;
        own.0.check_same_ranks(&layout.0)?;
        let points = |of: &Layout<D>| (*of.mesh(), of.centring(), of.partition().periodic());
        if points(own) != points(layout) {
            bail!(
                InvalidInput,
                "the solver was built for {own:?}, but rho is on {layout:?}; only the cuts and the \
                 ghost width may differ, so build another solver"
            );
        }
        if let Some(potential) = &outputs.potential {
            check_same_points(("the potential", potential.layout()), ("rho", layout))?;
        }
        if let Some(field) = &outputs.field {
            check_same_points(("the field", field.layout()), ("rho", layout))?;
        }
        if let Some(hessian) = &outputs.hessian {
            if !self.algorithm.has_hessian() {
                bail!(
                    InvalidInput,
                    "{:?} gives no Hessian here: only the open methods do, and the spectral one \
                     with its own gradient and no walls, for a charge at rest; apply `algebra::hessian` to the potential",
                    self.recipe.method
                );
            }
            check_same_points(("the Hessian", hessian.layout()), ("rho", layout))?;
        }
        Ok(())
    }

    /// On an error the solver is as it was.
    fn move_to(&mut self, layout: &Layout<D>) -> Result<()> {
        let problem = self.problem.on(layout);
        let mut algorithm = layout.context().communicator().agree(self.recipe.prepare(&problem))?;
        if let Some((new, old)) = algorithm.warm_start_mut().zip(self.algorithm.warm_start()) {
            new.copy_from(old)?;
        }
        (self.problem, self.algorithm) = (problem, algorithm);
        Ok(())
    }
}

impl<T: Real, const D: usize> fmt::Debug for Poisson<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Poisson")
            .field("method", &self.recipe.method)
            .field("problem", &self.problem)
            .finish_non_exhaustive()
    }
}

//! What a Poisson solver is to solve, and how it is set up.

use super::Poisson;
use super::method::{Gradient, Method, Preparer, prepare_iterative};
use crate::error::{Result, bail};
use crate::field::{Field, Layout, Wall};
use crate::kernel::scalar::Real;
use crate::layout::Side;
use crate::solver::convergence::Tolerance;
use crate::solver::ends::faces;

/// All that stays the same from one solve to the next.
#[derive(Clone, Debug)]
pub(super) struct Problem<T, const D: usize> {
    pub(super) layout: Layout<D>,
    /// Untouched where none was given, and on periodic axes.
    walls: [[Wall<T, D>; 2]; D],
    pub(super) tolerance: Tolerance,
    pub(super) gradient: Gradient,
}

impl<T: Real, const D: usize> Problem<T, D> {
    pub(super) fn on(&self, layout: &Layout<D>) -> Self {
        Self { layout: layout.clone(), ..self.clone() }
    }

    /// Both ends of each axis that is not periodic.
    pub(super) fn walls(&self) -> impl Iterator<Item = (usize, Side, &Wall<T, D>)> {
        let periodic = self.layout.partition().periodic();
        let faces = faces::<D>().filter(move |&(axis, _)| !periodic[axis]);
        faces.map(|(axis, side)| (axis, side, &self.walls[axis][side as usize]))
    }

    /// A field with the walls, and one layer of ghosts.
    pub(super) fn zero_potential(&self) -> Result<Field<T, D>> {
        let mut potential = Field::zeros(&self.layout.with_ghost_width(1)?)?;
        for (axis, side, wall) in self.walls() {
            potential.set_wall(axis, side, wall.clone())?;
        }
        Ok(potential)
    }
}

/// Marks a [`PoissonBuilder`] that has not been given a method.
#[derive(Clone, Copy, Debug)]
pub struct DefaultMethod;

/// Marks a [`PoissonBuilder`] that has been given a method.
#[derive(Clone, Copy, Debug)]
pub struct NamedMethod<T, const D: usize>(Preparer<T, D>);

/// The settings of a [`Poisson`] solver. The last parameter tells whether a method has been named,
/// since only that one is compiled.
#[derive(Clone, Debug)]
#[must_use]
pub struct PoissonBuilder<T, const D: usize, Choice = DefaultMethod> {
    choice: Choice,
    problem: Problem<T, D>,
    method: Method,
    /// In place of the method's own.
    gradient: Option<Gradient>,
    /// An axis that was given a wall, and cannot have one.
    bad_axis: Option<usize>,
}

impl<T: Real, const D: usize> PoissonBuilder<T, D> {
    pub(super) fn new(layout: &Layout<D>) -> Self {
        let walls = std::array::from_fn(|_| Side::BOTH.map(|_| Wall::untouched()));
        let problem = Problem {
            layout: layout.clone(),
            walls,
            tolerance: Tolerance::default(),
            gradient: Gradient::Differences,
        };
        Self {
            choice: DefaultMethod,
            problem,
            method: Method::default(),
            gradient: None,
            bad_axis: None,
        }
    }

    /// Makes a solver by the [default](Method::default) method, and its work fields. Collective.
    ///
    /// # Errors
    /// As with a method that is named.
    pub fn build(self) -> Result<Poisson<T, D>> {
        self.with_method(Method::default(), prepare_iterative).build()
    }
}

impl<T: Real, const D: usize, Choice> PoissonBuilder<T, D, Choice> {
    /// Sets the potential's condition at one end of an axis that is not periodic.
    pub fn wall(mut self, axis: usize, side: Side, wall: Wall<T, D>) -> Self {
        match self.problem.layout.partition().periodic().get(axis) {
            Some(false) => self.problem.walls[axis][side as usize] = wall,
            _ => self.bad_axis = Some(axis),
        }
        self
    }

    /// Sets it at both ends of every axis that is not periodic.
    pub fn walls(self, wall: Wall<T, D>) -> Self {
        let faces: Vec<_> = self.problem.walls().map(|(axis, side, _)| (axis, side)).collect();
        faces.into_iter().fold(self, |builder, (axis, side)| builder.wall(axis, side, wall.clone()))
    }

    /// Sets the method.
    #[inline(always)]
    pub fn method(self, method: Method) -> PoissonBuilder<T, D, NamedMethod<T, D>> {
        self.with_method(method, method.preparer())
    }

    fn with_method(
        self,
        method: Method,
        prepare: Preparer<T, D>,
    ) -> PoissonBuilder<T, D, NamedMethod<T, D>> {
        let Self { problem, gradient, bad_axis, .. } = self;
        PoissonBuilder { choice: NamedMethod(prepare), problem, method, gradient, bad_axis }
    }

    /// Sets how the field is taken from the potential. The default is [`Gradient::Spectral`] for
    /// [`Method::Spectral`] and Vico's methods, and [`Gradient::Differences`] for the others.
    pub fn gradient(self, gradient: Gradient) -> Self {
        Self { gradient: Some(gradient), ..self }
    }

    /// Sets when an iterative method stops.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.problem.tolerance = tolerance;
        self
    }
}

impl<T: Real, const D: usize> PoissonBuilder<T, D, NamedMethod<T, D>> {
    /// Makes the solver and its work fields. Collective.
    ///
    /// # Errors
    /// If there are more than 3 dimensions, a wall is missing, misplaced or of a kind that the
    /// method cannot take, a tolerance is out of range, a method that iterates is to have a spectral
    /// gradient, the ranks gave different settings, or the work fields do not fit in memory.
    pub fn build(mut self) -> Result<Poisson<T, D>> {
        let method = self.method;
        self.problem.gradient = self.gradient.unwrap_or(method.usual_gradient());
        let Problem { layout, walls, tolerance, gradient } = &self.problem;
        layout.0.agree_on(
            format_args!(
                "solves on {} at {} by {method:?} and {gradient:?}, with the walls {walls:?} and \
                 {tolerance:?}",
                layout.partition(),
                layout.centring()
            ),
            self.check(),
        )?;
        let NamedMethod(prepare) = self.choice;
        let algorithm = layout.context().communicator().agree(prepare(&self.problem, method))?;
        Ok(Poisson { problem: self.problem, method, prepare, algorithm, time: 0.0 })
    }

    fn check(&self) -> Result<()> {
        if D > 3 {
            bail!(InvalidInput, "the layout has {D} dimensions; a Poisson solver takes 1 to 3");
        }
        match self.bad_axis {
            Some(axis) if axis >= D => {
                bail!(InvalidInput, "there is no axis {axis} in {D} dimensions; give one below {D}")
            }
            Some(axis) => bail!(
                InvalidInput,
                "axis {axis} is periodic, so it has no walls; change that with the layout's `periodic`"
            ),
            None => self.problem.tolerance.check::<T>(),
        }
    }
}

//! What a Poisson solver is to solve, and how it is set up.

use super::method::{Algorithm, Gradient, Method, Preparer, prepare_iterative};
use super::open::image::{self, Plane};
use super::{Poisson, moving, open};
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
    /// The charge's velocity over that of light.
    pub(super) beta: [f64; D],
    /// With one, the charge's image takes its place.
    pub(super) plane: Option<Plane>,
}

/// Prepares a problem that its method cannot take as it stands.
type Extension<T, const D: usize> =
    fn(&Problem<T, D>, &Recipe<T, D>) -> Result<Box<dyn Algorithm<T, D>>>;

/// What makes a problem's algorithm. These are pointers, so that a program compiles only what it names.
#[derive(Clone, Copy, Debug)]
pub(super) struct Recipe<T, const D: usize> {
    pub(super) method: Method,
    prepare: Preparer<T, D>,
    image: Option<Preparer<T, D>>,
    moving: Option<Extension<T, D>>,
}

impl<T: Real, const D: usize> Recipe<T, D> {
    /// As a [`Preparer`].
    pub(super) fn prepare(&self, problem: &Problem<T, D>) -> Result<Box<dyn Algorithm<T, D>>> {
        match self.moving.filter(|_| problem.beta != [0.0; D]) {
            Some(moving) => moving(problem, self),
            None => self.image.unwrap_or(self.prepare)(problem, self.method),
        }
    }
}

fn prepare_moving<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    recipe: &Recipe<T, D>,
) -> Result<Box<dyn Algorithm<T, D>>> {
    let periodic = problem.layout.partition().periodic();
    let meets_a_wall = (0..D).any(|axis| problem.beta[axis] != 0.0 && !periodic[axis]);
    let Recipe { method, prepare, image, .. } = *recipe;
    moving::prepare(problem, &|at_rest| match method {
        Method::Hockney if at_rest.is_oblique() && image.is_none() => {
            open::oblique_hockney(at_rest)
        }
        _ if at_rest.is_oblique()
            && image.is_none()
            && (method != Method::Spectral || meets_a_wall) =>
        {
            bail!(
                InvalidInput,
                "the charge moves at {:?}, at an angle to the axes; that takes Hockney's method, or the spectral one \
             where those axes are periodic",
                problem.beta
            )
        }
        _ => image.unwrap_or(prepare)(at_rest, method),
    })
}

impl<T: Real, const D: usize> Problem<T, D> {
    pub(super) fn on(&self, layout: &Layout<D>) -> Self {
        Self { layout: layout.clone(), ..self.clone() }
    }

    pub(super) fn is_oblique(&self) -> bool {
        self.beta.iter().filter(|&&own| own != 0.0).count() > 1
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
    image: Option<Preparer<T, D>>,
    moving: Option<Extension<T, D>>,
}

impl<T: Real, const D: usize> PoissonBuilder<T, D> {
    pub(super) fn new(layout: &Layout<D>) -> Self {
        let walls = std::array::from_fn(|_| Side::BOTH.map(|_| Wall::untouched()));
        let problem = Problem {
            layout: layout.clone(),
            walls,
            tolerance: Tolerance::default(),
            gradient: Gradient::Differences,
            beta: [0.0; D],
            plane: None,
        };
        Self {
            choice: DefaultMethod,
            problem,
            method: Method::default(),
            gradient: None,
            bad_axis: None,
            image: None,
            moving: None,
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
        let Self { problem, gradient, bad_axis, image, moving, .. } = self;
        PoissonBuilder {
            choice: NamedMethod(prepare),
            problem,
            method,
            gradient,
            bad_axis,
            image,
            moving,
        }
    }

    /// Sets how the field is taken from the potential. The default is [`Gradient::Spectral`] for
    /// [`Method::Spectral`] and Vico's methods, and [`Gradient::Differences`] for the others.
    pub fn gradient(self, gradient: Gradient) -> Self {
        Self { gradient: Some(gradient), ..self }
    }

    /// Solves for a charge that moves as a whole, at `beta` times the speed of light:
    /// `-laplace(phi) + (beta·grad)² phi = rho`, and `E = -grad(phi) + beta (beta·grad(phi))`. Its magnetic
    /// field is `beta × E / c`.
    ///
    /// Any method takes a motion along one axis. [`Method::Hockney`] takes any direction, and
    /// [`Method::Spectral`] any along the periodic axes. Walls must be Dirichlet or Neumann ones with the value zero.
    ///
    /// ```
    /// use halofield::prelude::*;
    /// use halofield::solver::{Method, Poisson};
    ///
    /// halofield::run(|context| {
    ///     let layout = Layout::builder([15, 15, 15]).build(context)?;
    ///     let mut poisson = Poisson::builder(&layout).method(Method::Hockney).moving([0.0, 0.0, 0.6]).build()?;
    ///     let rho = Field::from_fn(&layout, |i| f64::from(i == Index([7, 7, 7])))?;
    ///     let mut e = Field::zeros(&layout)?;
    ///     poisson.field(&rho, &mut e)?;
    ///     // The field is γ³ times stronger beside the charge than ahead of it.
    ///     let e = e.to_global()?;
    ///     assert!((e[[14, 7, 7]][0] / e[[7, 7, 14]][2] / 1.25f64.powi(3) - 1.0).abs() < 0.01);
    ///     Ok(())
    /// });
    /// ```
    pub fn moving(mut self, beta: [f64; D]) -> Self {
        self.problem.beta = beta;
        Self { moving: Some(prepare_moving), ..self }
    }

    /// Solves for the charge's image in a grounded plane, in place of the charge itself. The plane lies at
    /// this `distance` beyond one face of the mesh. Add the result to that of a plain solver.
    ///
    /// It needs [`Method::Hockney`] and its usual gradient, and takes twice as long.
    pub fn image(mut self, axis: usize, side: Side, distance: f64) -> Self {
        let spacing = self.problem.layout.mesh().spacing();
        self.problem.plane =
            spacing.get(axis).map(|h| Plane { axis, side, distance: distance / h });
        let bad_axis = self.bad_axis.or((axis >= D).then_some(axis));
        Self { image: Some(|problem, _| image::prepare(problem)), bad_axis, ..self }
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
    /// gradient, the method does not take the motion or the image, the ranks gave different settings, or the work fields do not fit in memory.
    pub fn build(mut self) -> Result<Poisson<T, D>> {
        let method = self.method;
        self.problem.gradient = self.gradient.unwrap_or(method.usual_gradient());
        let Problem { layout, walls, tolerance, gradient, beta, plane } = &self.problem;
        layout.0.agree_on(
            format_args!(
                "solves on {} at {} by {method:?} and {gradient:?}, with the walls {walls:?}, \
                 {tolerance:?}, a motion of {beta:?} and the plane {plane:?}",
                layout.partition(),
                layout.centring()
            ),
            self.check(),
        )?;
        let NamedMethod(prepare) = self.choice;
        let recipe = Recipe { method, prepare, image: self.image, moving: self.moving };
        let algorithm = layout.context().communicator().agree(recipe.prepare(&self.problem))?;
        Ok(Poisson { problem: self.problem, recipe, algorithm, time: 0.0 })
    }

    fn check(&self) -> Result<()> {
        if D > 3 {
            bail!(InvalidInput, "the layout has {D} dimensions; a Poisson solver takes 1 to 3");
        }
        let Problem { beta, plane, gradient, .. } = &self.problem;
        let speed_squared: f64 = beta.iter().map(|own| own * own).sum();
        if !(0.0..1.0).contains(&speed_squared) {
            bail!(
                InvalidInput,
                "the charge moves at {beta:?} times the speed of light; give less than 1"
            );
        }
        let suits_a_plane =
            D > 1 && (self.method, *gradient) == (Method::Hockney, Gradient::Differences);
        match plane {
            Some(_) if !suits_a_plane => {
                bail!(
                    InvalidInput,
                    "an image needs Hockney's method with differences, in 2 or 3 dimensions"
                )
            }
            Some(Plane { distance, .. }) if !(0.0..f64::INFINITY).contains(distance) => {
                bail!(
                    InvalidInput,
                    "the plane is {distance} cells from the face; give a finite distance of 0 or more"
                )
            }
            _ => {}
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

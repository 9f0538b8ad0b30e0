//! Yee's scheme.

use halofield_macros::{kernel, kernel_fn};

use super::absorber::{Absorber, Update};
use super::{Smoother, Vacuum, check_step};
use crate::dispatch::capture::cursor::Reader;
use crate::dispatch::capture::kernel::{Launchable, checked};
use crate::error::{Result, bail, debug_by_name};
use crate::field::algebra::Staggered;
use crate::field::moving::sealed::PrepareMove;
use crate::field::moving::{Commit, prepare_moves};
use crate::field::{Field, Layout, Movable, Wall, stencil, stencil_where_shared};
use crate::kernel::scalar::{Real, Scalar};
use crate::layout::{Centring, Index, Side};
use crate::solver::{Poisson, Tolerance};

/// The settings of a [`Yee`] solver.
#[derive(Clone, Debug)]
#[must_use]
pub struct YeeBuilder<T, const D: usize> {
    layout: Layout<D>,
    vacuum: Vacuum,
    layers: Vec<(usize, Side, usize)>,
    passes: usize,
    real: std::marker::PhantomData<T>,
}

impl<T: Real, const D: usize> YeeBuilder<T, D> {
    /// The speed of light and the permittivity of the vacuum. Both are 1 otherwise.
    pub fn vacuum(self, c: f64, permittivity: f64) -> Self {
        Self { vacuum: Vacuum { c, permittivity }, ..self }
    }

    /// Makes the last so many `cells` before a face a perfectly matched layer. Ten reflect about a millionth of
    /// a wave's energy.
    pub fn absorbing(mut self, axis: usize, side: Side, cells: usize) -> Self {
        self.layers.push((axis, side, cells));
        self
    }

    /// Gives the current so many `passes` of a [`Smoother`] in each step.
    pub fn smoothing(self, passes: usize) -> Self {
        Self { passes, ..self }
    }

    /// A solver whose fields are zero. Collective.
    ///
    /// # Errors
    /// If a constant is not positive, the layout has no ghosts, a layer is on a periodic axis or the layers fill their
    /// axis; or as for [`Field::zeros`].
    pub fn build(self) -> Result<Yee<T, D>> {
        let Self { layout, vacuum, layers, passes, .. } = self;
        vacuum.check(&layout)?;
        let mut thickness = [[0; 2]; D];
        for (axis, side, cells) in layers {
            if axis >= D || layout.partition().periodic()[axis] {
                bail!(
                    InvalidInput,
                    "axis {axis} is periodic or missing, so it has no face that could absorb"
                );
            }
            thickness[axis][side as usize] = cells;
            let ([lower, upper], length) = (thickness[axis], layout.mesh().shape()[axis]);
            if lower.saturating_add(upper) >= length {
                bail!(
                    InvalidInput,
                    "absorbing layers of {lower} and {upper} cells fill the {length} of axis {axis}; add cells for them"
                );
            }
        }
        let make = || {
            let (mut e, mut b) = (Staggered::edges(&layout)?, Staggered::faces(&layout)?);
            e.set_walls(Wall::mirror(), Wall::dirichlet(T::zero()))?;
            // A conductor holds the flux through it, which need not be zero.
            b.set_walls(Wall::extrapolation(1), Wall::mirror())?;
            let absorbing = (0..D).filter(|&axis| thickness[axis] != [0; 2]);
            let absorbers = absorbing
                .map(|axis| Absorber::new(axis, thickness[axis], [&e, &b]))
                .collect::<Result<_>>()?;
            Ok(Yee { j: e.zeros_like()?, e, b, vacuum, absorbers, smoother: Smoother::new(passes) })
        };
        layout.context().communicator().agree(make())
    }
}

/// Maxwell's equations on Yee's grid, in one to three dimensions, with three components in each.
///
/// An axis that is not periodic ends in conductors, which [absorbing layers](YeeBuilder::absorbing) may hide. The
/// result has the same bits on any number of ranks.
///
/// ```
/// use halofield::prelude::*;
/// use halofield::solver::Yee;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([64]).periodic([true]).build(context)?;
///     let wave = |x: f64| (std::f64::consts::TAU * x / 64.0).sin();
///     let mut yee = Yee::builder(&layout).build()?;
///     yee.e.add_from_position(|x| Vector([0.0, wave(x[0]), 0.0]))?;
///     yee.b.add_from_position(|x| Vector([0.0, 0.0, wave(x[0])]))?;
///     (0..16).try_for_each(|_| yee.step(yee.courant_limit()))?;
///     assert!((yee.e[1].to_global()?[32] - wave(16.0)).abs() < 1e-2);
///     Ok(())
/// });
/// ```
pub struct Yee<T, const D: usize> {
    /// The electric field, on [edges](Staggered::edges).
    pub e: Staggered<T, D, 3>,
    /// The magnetic field at the same time, on [faces](Staggered::faces).
    pub b: Staggered<T, D, 3>,
    /// The density of current, which a step takes to be that of its middle.
    pub j: Staggered<T, D, 3>,
    vacuum: Vacuum,
    absorbers: Vec<Absorber<T, D>>,
    smoother: Smoother<T, D>,
}

debug_by_name!([T, const D: usize] Yee<T, D>);

/// The curl from the points `up` and `up - 1` along each axis, whose differences count with these `factors`.
#[kernel_fn]
fn curl<T: Real, const D: usize>(
    field: &[Reader<T, D>; 3],
    i: Index<D>,
    up: i64,
    factors: [T; D],
) -> [T; 3] {
    let mut curl = [T::zero(); 3];
    for axis in 0..D {
        let (above, below) = (i.shifted(axis, up), i.shifted(axis, up - 1));
        let (first, second) = ((axis + 1) % 3, (axis + 2) % 3);
        curl[second] += factors[axis] * (field[first][above] - field[first][below]);
        curl[first] -= factors[axis] * (field[second][above] - field[second][below]);
    }
    curl
}

impl<T: Real, const D: usize> Yee<T, D> {
    /// For the cells of `layout`, whose ghosts must be as wide as the particles' gathers need.
    pub fn builder(layout: &Layout<D>) -> YeeBuilder<T, D> {
        let (layout, vacuum) = (layout.with_centring(Centring::CELL), Vacuum::NORMALISED);
        YeeBuilder { layout, vacuum, layers: Vec::new(), passes: 0, real: std::marker::PhantomData }
    }

    /// The longest step that is stable.
    pub fn courant_limit(&self) -> f64 {
        self.vacuum.courant_limit(self.e[0].layout())
    }

    /// Smooths `j`, and advances B by half of `dt`, E by all of it and B again. Collective. It does not clear `j`.
    ///
    /// # Errors
    /// If `dt` is above the [limit](Self::courant_limit), or as for [`stencil`].
    pub fn step(&mut self, dt: f64) -> Result<()> {
        check_step(dt, self.courant_limit())?;
        let Vacuum { c, permittivity } = self.vacuum;
        self.j
            .components_mut()
            .iter_mut()
            .try_for_each(|component| self.smoother.smooth(component))?;
        self.faraday(Update { is_magnetic: true, factor: -0.5 * dt, light: 0.0 })?;

        let update = Update { is_magnetic: false, factor: c * c * dt, light: c * dt };
        let (factors, source) = (self.over_spacing(update.factor), T::of(dt / permittivity));
        let Self { e, b, j, absorbers, .. } = self;
        let ampere = kernel!(|i| {
            let curl = curl(&b, i, 0, factors);
            for component in 0..3 {
                e[component][i] += curl[component] - source * j[component][i];
            }
        });
        stencil_where_shared("ampere", D, ampere.parts())?;
        drop(ampere);
        absorbers.iter_mut().try_for_each(|absorber| absorber.correct(e, b, update))?;
        // This half and the next step's first see the same E, so the layers remember it once.
        self.faraday(Update { is_magnetic: true, factor: -0.5 * dt, light: c * dt })
    }

    /// The points on the upper walls, which not all components have, never change.
    fn faraday(&mut self, update: Update) -> Result<()> {
        let factors = self.over_spacing(update.factor);
        let Self { e, b, absorbers, .. } = self;
        let faraday = kernel!(|i| {
            let curl = curl(&e, i, 1, factors);
            for component in 0..3 {
                b[component][i] += curl[component];
            }
        });
        stencil_where_shared("faraday", D, faraday.parts())?;
        drop(faraday);
        absorbers.iter_mut().try_for_each(|absorber| absorber.correct(b, e, update))
    }

    fn over_spacing(&self, factor: f64) -> [T; D] {
        self.e[0].layout().mesh().spacing().map(|h| T::of(factor / h))
    }

    /// Zeros at the nodes, with the walls that a density of charge has between conductors.
    ///
    /// # Errors
    /// As for [`Field::zeros`].
    pub fn zero_charge(&self) -> Result<Field<T, D>> {
        let mut charge = Field::zeros(&self.e[0].layout().with_centring(Centring::NODE))?;
        charge.set_walls(Wall::dirichlet(T::zero())).map(|()| charge)
    }

    /// Smooths `rho` as the current is, and then takes ε₀ ∇·E from it. Collective. It must come from
    /// [`zero_charge`](Self::zero_charge). Where particles deposit their current, what is left stays the same, except in
    /// absorbing layers.
    ///
    /// # Errors
    /// If `rho` is not at the nodes, or as for [`stencil`].
    pub fn gauss_residual(&mut self, rho: &mut Field<T, D>) -> Result<()> {
        if rho.layout().centring() != Centring::NODE {
            bail!(
                InvalidInput,
                "the charge is at {}, and not at the nodes; make it with `zero_charge`",
                rho.layout().centring()
            );
        }
        self.smoother.smooth(rho)?;
        let (e, factors) = (&self.e, self.over_spacing(self.vacuum.permittivity));
        let subtract = kernel!(|i| for axis in 0..D {
            rho[i] -= factors[axis] * (e[axis][i] - e[axis][i.down(axis)]);
        });
        stencil("gauss", checked(subtract))
    }

    /// Adds to E the gradient that makes it satisfy Gauss's law for the density of charge `rho`, with grounded walls.
    /// Collective. If all axes are periodic, a uniform background cancels the total.
    ///
    /// # Errors
    /// As for [`gauss_residual`](Self::gauss_residual) and [`Poisson::potential`].
    pub fn impose_gauss(&mut self, rho: &Field<T, D>) -> Result<()> {
        let tolerance = Tolerance::default().relative(f64::of(T::epsilon()).sqrt() / 16.0);
        let poisson = Poisson::builder(rho.layout()).walls(Wall::dirichlet(T::zero()));
        let mut poisson = poisson.tolerance(tolerance).build()?;
        let ranks = rho.layout().context().communicator();
        // The second round takes out the rounding of the first potential, which the derivatives have magnified.
        for _ in 0..2 {
            let (mut residual, mut phi) =
                ranks.agree(rho.try_clone().and_then(|copy| Ok((copy, self.zero_charge()?))))?;
            self.gauss_residual(&mut residual)?;
            // Scaled to the size of E, since ε₀ φ may be beyond f32 in SI.
            let widest = rho.layout().mesh().spacing().into_iter().fold(0.0, f64::max);
            let scale = T::of((self.vacuum.permittivity * widest).recip());
            stencil("gauss", checked(kernel!(|i| residual[i] *= scale)))?;
            poisson.potential(&residual, &mut phi)?;
            for (axis, factor) in self.over_spacing(widest).into_iter().enumerate() {
                let e = &mut self.e[axis];
                stencil(
                    "gauss",
                    checked(kernel!(|i| e[i] -= factor * (phi[i.up(axis)] - phi[i]))),
                )?;
            }
        }
        Ok(())
    }

    /// Moves the fields one cell towards the lower end of an `axis` with walls, as a window sees them that moves the other way.
    /// Collective. What comes in at the upper end is empty, but for the components along the axis, which go on unchanged.
    ///
    /// # Errors
    /// If the axis is periodic or missing, or as for [`stencil`].
    pub fn shift(&mut self, axis: usize) -> Result<()> {
        let Self { e, b, absorbers, smoother, .. } = self;
        for field in [e, b] {
            let mut components = field.components_mut().iter_mut().enumerate();
            components
                .try_for_each(|(own, component)| shift(smoother, component, axis, own == axis))?;
        }
        let mut memories = absorbers.iter_mut().flat_map(|absorber| &mut absorber.memories);
        memories.try_for_each(|memory| shift(smoother, memory, axis, false))
    }

    /// Does the same to a `charge` that no particles carry. Collective.
    ///
    /// # Errors
    /// As for [`shift`](Self::shift).
    pub fn shift_charge(&mut self, charge: &mut Field<T, D>, axis: usize) -> Result<()> {
        shift(&mut self.smoother, charge, axis, false)
    }

    /// The fields that a restart needs: E, B and what the absorbing layers remember, always in the same order.
    pub fn state(&mut self) -> impl Iterator<Item = &mut Field<T, D>> {
        let memories = self.absorbers.iter_mut().flat_map(|absorber| &mut absorber.memories);
        self.e.components_mut().iter_mut().chain(self.b.components_mut()).chain(memories)
    }
}

/// The last point gets zero, unless its value `goes_on`.
fn shift<T: Real, const D: usize>(
    spares: &mut Smoother<T, D>,
    field: &mut Field<T, D>,
    axis: usize,
    goes_on: bool,
) -> Result<()> {
    if axis >= D || field.layout().partition().periodic()[axis] {
        bail!(InvalidInput, "axis {axis} is periodic or missing, so no window can move along it");
    }
    let last = field.layout().domain().end()[axis] - 1;
    spares.replace(field, |old, new| {
        let shift = kernel!(|i| {
            let (next, own) = (old[i.up(axis)], if goes_on { old[i] } else { T::zero() });
            new[i] = if i[axis] < last { next } else { own };
        });
        stencil("shift", shift)
    })
}

impl<T: Real, const D: usize> Movable<D> for Yee<T, D> {}

impl<T: Real, const D: usize> PrepareMove<D> for Yee<T, D> {
    fn prepare_move(&mut self, layout: &Layout<D>) -> Result<Commit<'_>> {
        let memories = self.absorbers.iter_mut().flat_map(|absorber| &mut absorber.memories);
        let fields =
            [&mut self.e, &mut self.b, &mut self.j].into_iter().flat_map(Staggered::components_mut);
        prepare_moves(layout, fields.chain(memories).map(|field| field as _))
    }
}

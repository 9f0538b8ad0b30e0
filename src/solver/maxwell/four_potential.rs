//! The wave equation for the four-potential, in the Lorenz gauge.

use halofield_macros::{in_place_kernel, kernel, kernel_fn};

use super::{Vacuum, check_step};
use crate::dispatch::capture::cursor::Reader;
use crate::dispatch::launch::in_place::parallel_for_in_place;
use crate::dispatch::plan::order::SweepOrder;
use crate::error::{Result, bail, debug_by_name};
use crate::field::moving::sealed::PrepareMove;
use crate::field::moving::{Commit, prepare_moves};
use crate::field::{Field, Layout, Movable, Wall, stencil};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::layout::Index;

/// How a [`FourPotential`] takes its differences.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scheme {
    /// The Laplacian of 2·D + 1 points, with this time step.
    Standard {
        /// At most the Courant limit.
        dt: f64,
    },
    /// Light covers exactly one cell of this axis in a step, so waves along it keep their shape. The differences
    /// across it are averaged along it, as in MITHRA (Fallahi, Yahaghi and Kärtner, 2018).
    DispersionFree {
        /// The squares of its spacing over each of the others must add up to less than 1.
        axis: usize,
    },
}

/// Maxwell's equations as a wave equation for (φ/c, **A**), with the source (cρ, **J**), all on the points of one layout.
///
/// An axis that is not periodic is open: its first and last points follow Mur's condition, of second order on the faces and
/// of first on their edges.
///
/// ```
/// use halofield::prelude::*;
/// use halofield::solver::{FourPotential, Scheme};
///
/// halofield::run(|context| {
///     let layout = Layout::builder([32, 4]).spacing([1.0, 2.0]).periodic([true; 2]).build(context)?;
///     let pulse = |centre: i64| move |i: Index<2>| Vector([0.0, 0.0, 0.0, f64::from(i[0] == centre)]);
///     let mut light = FourPotential::new(&layout, Scheme::DispersionFree { axis: 0 })?;
///     light.before.copy_from(&Field::from_fn(&layout, pulse(4))?)?;
///     light.now.copy_from(&Field::from_fn(&layout, pulse(5))?)?;
///     (0..20).try_for_each(|_| light.step())?;
///     assert_eq!(light.now.to_global()?[[25, 1]][3], 1.0);
///     Ok(())
/// });
/// ```
pub struct FourPotential<T, const D: usize> {
    /// The potential at the present time.
    pub now: Field<Vector<T, 4>, D>,
    /// The potential a step earlier.
    pub before: Field<Vector<T, 4>, D>,
    /// The source at the present time. A step does not clear it.
    pub source: Field<Vector<T, 4>, D>,
    next: Field<Vector<T, 4>, D>,
    vacuum: Vacuum,
    scheme: Scheme,
    dt: f64,
}

debug_by_name!([T, const D: usize] FourPotential<T, D>);

/// The sum of the second differences, with these `factors`.
#[kernel_fn]
fn bend<T: Real, const D: usize>(
    u: &Reader<Vector<T, 4>, D>,
    i: Index<D>,
    factors: [T; D],
) -> Vector<T, 4> {
    let mut sum = Vector::splat(T::zero());
    for axis in 0..D {
        sum += (u[i.up(axis)] + u[i.down(axis)] - u[i] * T::of(2)) * factors[axis];
    }
    sum
}

/// The same without the axis `skipped`, which it does not read along.
#[kernel_fn]
fn bend_across<T: Real, const D: usize>(
    u: &Reader<Vector<T, 4>, D>,
    i: Index<D>,
    skipped: usize,
    factors: [T; D],
) -> Vector<T, 4> {
    let mut sum = Vector::splat(T::zero());
    for axis in 0..D {
        let step = (axis != skipped) as i64;
        sum += (u[i.shifted(axis, step)] + u[i.shifted(axis, -step)] - u[i] * T::of(2))
            * factors[axis];
    }
    sum
}

impl<T: Real, const D: usize> FourPotential<T, D> {
    /// With zero fields, in units in which c = ε₀ = 1. Collective.
    ///
    /// # Errors
    /// As for [`in_vacuum`](Self::in_vacuum).
    pub fn new(layout: &Layout<D>, scheme: Scheme) -> Result<Self> {
        Self::in_vacuum(layout, scheme, 1.0, 1.0)
    }

    /// The same for this speed of light and permittivity.
    ///
    /// # Errors
    /// If a constant is not positive, the scheme would be unstable, the layout has no ghosts, or an open axis has fewer
    /// than three points; or as for [`Field::zeros`].
    pub fn in_vacuum(
        layout: &Layout<D>,
        scheme: Scheme,
        c: f64,
        permittivity: f64,
    ) -> Result<Self> {
        let vacuum = Vacuum { c, permittivity };
        vacuum.check(layout)?;
        let is_too_thin = |&axis: &usize| {
            !layout.partition().periodic()[axis] && layout.domain().shape()[axis] < 3
        };
        if let Some(axis) = (0..D).find(is_too_thin) {
            bail!(
                InvalidInput,
                "axis {axis} is open, and has no points between its two ends; give it three or more"
            );
        }
        let dt = match scheme {
            Scheme::Standard { dt } => check_step(dt, vacuum.courant_limit(layout)).map(|()| dt)?,
            Scheme::DispersionFree { axis } if axis >= D => {
                bail!(InvalidInput, "there is no axis {axis} in {D} dimensions")
            }
            Scheme::DispersionFree { axis } if narrowness(layout, axis) >= 1.0 => bail!(
                InvalidInput,
                "cells of {:?} are unstable without dispersion along axis {axis}; the squares of its spacing over each of the others must add up to less than 1",
                layout.mesh().spacing()
            ),
            Scheme::DispersionFree { axis } => layout.mesh().spacing()[axis] / c,
        };
        let make = || {
            let mut now = Field::zeros(layout)?;
            now.set_walls(Wall::extrapolation(1))?;
            let (before, next, source) =
                (now.zeros_like()?, now.zeros_like()?, Field::zeros(layout)?);
            Ok(Self { now, before, source, next, vacuum, scheme, dt })
        };
        layout.context().communicator().agree(make())
    }

    /// The time that a step takes.
    pub fn dt(&self) -> f64 {
        self.dt
    }

    /// Advances the potential. Collective.
    ///
    /// # Errors
    /// As for [`stencil`].
    pub fn step(&mut self) -> Result<()> {
        let layout = self.now.layout().clone();
        let light = self.vacuum.c * self.dt;
        let squares = layout.mesh().spacing().map(|h| T::of((light / h).powi(2)));
        let (strength, two) = (T::of(self.dt * self.dt / self.vacuum.permittivity), T::of(2));
        let Self { now, before, source, next, .. } = self;
        match self.scheme {
            Scheme::Standard { .. } => stencil(
                "four-potential",
                kernel!(|i| next[i] =
                    now[i] * two - before[i] + bend(&now, i, squares) + source[i] * strength),
            ),
            Scheme::DispersionFree { axis } => {
                // A quarter is the least that is stable.
                let side = 0.25 * (1.0 + 0.02 / narrowness(&layout, axis).max(0.02));
                let (side, middle) = (T::of(side), T::of(1.0 - 2.0 * side));
                let advance = kernel!(|i| {
                    let (above, below) = (i.up(axis), i.down(axis));
                    let beside = bend_across(&now, above, axis, squares)
                        + bend_across(&now, below, axis, squares);
                    let across = beside * side + bend_across(&now, i, axis, squares) * middle;
                    next[i] = now[above] + now[below] - before[i] + across + source[i] * strength;
                });
                stencil("four-potential", advance)
            }
        }?;
        (0..D)
            .filter(|&axis| !layout.partition().periodic()[axis])
            .try_for_each(|axis| self.absorb(axis))?;
        std::mem::swap(&mut self.before, &mut self.now);
        std::mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    /// Sets both ends of `next` on an `axis`. Edges are set again by their later axis, from points that are final by then.
    fn absorb(&mut self, axis: usize) -> Result<()> {
        let layout = self.now.layout().clone();
        let Self { now, before, next, .. } = self;
        let (light, spacing) = (self.vacuum.c * self.dt, layout.mesh().spacing());
        let h = spacing[axis];
        let (lag, both) = (T::of((light - h) / (light + h)), T::of(2.0 * h / (light + h)));
        let factors = spacing.map(|across| T::of(0.5 * (light / across).powi(2) * h / (light + h)));
        let (ends, periodic) = (layout.domain().end(), layout.partition().periodic());
        for (plane, inwards) in [(0, 1), (ends[axis] - 1, -1)] {
            [&*now, &*before, &*next].into_iter().try_for_each(Field::fill_halo)?;
            let face =
                layout.owned().with_axis(axis, plane, plane + 1).intersection(&layout.owned());
            let mur = in_place_kernel!(|i| {
                let inner = i.shifted(axis, inwards);
                let mut is_edge = false;
                for other in 0..D {
                    is_edge |= (other != axis)
                        & !periodic[other]
                        & ((i[other] == 0) | (i[other] == ends[other] - 1));
                }
                let bends =
                    bend_across(&now, i, axis, factors) + bend_across(&now, inner, axis, factors);
                let second = (next[inner] + before[i]) * lag - before[inner]
                    + (now[i] + now[inner]) * both
                    + bends;
                let first = now[inner] + (next[inner] - now[i]) * lag;
                next[i] = if is_edge | (D == 1) { first } else { second };
            });
            parallel_for_in_place("mur", face, SweepOrder::along(axis), mur)?;
        }
        Ok(())
    }

    /// Sets E and B at the same points, half a step before the present, by centred differences. Collective.
    ///
    /// # Errors
    /// As for [`stencil`].
    pub fn fields(
        &self,
        e: &mut Field<Vector<T, 3>, D>,
        b: &mut Field<Vector<T, 3>, D>,
    ) -> Result<()> {
        let (now, before) = (&self.now, &self.before);
        let factors = now.layout().mesh().spacing().map(|h| T::of(0.25 / h));
        let (c, rate) = (T::of(self.vacuum.c), T::of(self.dt.recip()));
        let derive = kernel!(|i| {
            let change = (before[i] - now[i]) * rate;
            let (mut electric, mut magnetic) =
                (Vector([change[1], change[2], change[3]]), Vector::<T, 3>::splat(T::zero()));
            for axis in 0..D {
                let (above, below) = (i.up(axis), i.down(axis));
                let slope =
                    (now[above] - now[below] + before[above] - before[below]) * factors[axis];
                let (first, second) = ((axis + 1) % 3, (axis + 2) % 3);
                electric[axis] -= c * slope[0];
                magnetic[second] += slope[1 + first];
                magnetic[first] -= slope[1 + second];
            }
            e[i] = electric;
            b[i] = magnetic;
        });
        stencil("fields of the potential", derive)
    }
}

/// The sum of the squares of the spacing of `axis` over each of the others.
fn narrowness<const D: usize>(layout: &Layout<D>, axis: usize) -> f64 {
    let spacing = layout.mesh().spacing();
    (0..D)
        .filter(|&other| other != axis)
        .map(|other| (spacing[axis] / spacing[other]).powi(2))
        .sum()
}

impl<T: Real, const D: usize> Movable<D> for FourPotential<T, D> {}

impl<T: Real, const D: usize> PrepareMove<D> for FourPotential<T, D> {
    fn prepare_move(&mut self, layout: &Layout<D>) -> Result<Commit<'_>> {
        let fields = [&mut self.now, &mut self.before, &mut self.source, &mut self.next];
        prepare_moves(layout, fields.map(|field| field as _))
    }
}

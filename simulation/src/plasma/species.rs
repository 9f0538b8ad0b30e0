//! One species, and the pass that gathers, kicks, drifts and deposits it.

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::HalfKicks;
use super::coordinates::flight;
use super::external::{External, split};
use super::pushers::Push;
use super::surface::{Stops, stop};
use crate::deck::{self, Deck, Fate};
use crate::loading::Weights;

/// What stands for many real particles.
#[derive(Particle)]
pub struct Macroparticle<T: Real, const D: usize> {
    /// Less the simulation's [offset](crate::Simulation::offset).
    pub position: Vector<T, D>,
    /// It has three components in any box. In a relativistic run it is γv, the momentum over the mass.
    pub velocity: Vector<T, 3>,
    /// The number of real particles.
    pub weight: T,
}

pub(super) struct Population<'a, T: Real, const D: usize> {
    pub(super) kind: &'a deck::Species,
    pub(super) weights: Weights,
    pub(super) particles: Particles<Macroparticle<T, D>, D>,
    /// The kinetic one, in the last push.
    pub(super) energy: f64,
    /// One over the speed of light, or 0 without relativity.
    pub(super) slowness: T,
}

/// What acts on every species in one pass.
pub(super) struct Forces<'a, T: Real, const D: usize> {
    pub(super) e: &'a Field<Vector<T, D>, D>,
    pub(super) external: &'a External<'a, T, D>,
    /// Six more numbers to gather, and whether some are the particles' own, which must be gathered as E is.
    pub(super) table: Option<(&'a Field<Vector<T, 6>, D>, bool)>,
    pub(super) drifts: bool,
    pub(super) stops: Stops<T, D>,
    pub(super) dither: Vector<T, D>,
}

impl<'a, T: Real, const D: usize> Population<'a, T, D> {
    pub(super) fn empty(
        layout: &Layout<D>,
        deck: &'a Deck,
        number: usize,
        weights: Weights,
    ) -> Result<Self> {
        let mut particles = Particles::new(layout)?;
        for (axis, walls) in deck.domain.walls.iter().enumerate() {
            for (side, wall) in [Side::Lower, Side::Upper].into_iter().zip(walls.iter().flatten()) {
                let boundary = match wall.fate {
                    Fate::Absorbing => Boundary::Absorbing,
                    Fate::Reflecting => Boundary::Reflecting,
                };
                particles.set_boundary(axis, side, boundary)?;
            }
        }
        Ok(Self {
            kind: &deck.species[number],
            weights,
            particles,
            energy: 0.0,
            slowness: T::of(deck.slowness()),
        })
    }

    /// Turns a weight into one of at most 1, whose sums cannot overflow.
    pub(super) fn weight_scale(&self) -> T {
        T::of(if self.weights.greatest > 0.0 { self.weights.greatest.recip() } else { 0.0 })
    }

    /// The charge density over ε₀ of the heaviest particle in one cell.
    pub(super) fn greatest_amount(&self, deck: &Deck) -> T {
        let cell = self.particles.layout().mesh().cell_volume();
        T::of(self.kind.charge / deck.units.permittivity() * self.weights.greatest / cell)
    }

    /// Adds the charge density over ε₀ at the new positions to `source`, and gives the kinetic
    /// energy between the two half kicks.
    pub(super) fn push(
        &mut self,
        deck: &Deck,
        halves: HalfKicks,
        forces: &Forces<T, D>,
        source: &mut Field<T, D>,
    ) -> Result<f64> {
        let Forces { e, external, table, drifts, stops, dither } = *forces;
        let (push, spline) = (Push::<T>::new(deck, self.kind, halves), deck.handling.spline);
        let push = if drifts { push } else { push.in_place() };
        let Push { kicks, dt, .. } = push;
        let dither = if self.kind.is_mobile { dither } else { Vector::splat(T::zero()) };
        let amount = self.greatest_amount(deck);
        let e = Gather::new(e, spline);
        let scale = self.weight_scale();
        let mut rho = Deposit::new(source, spline, amount.abs() * T::of(1.001));
        let affine = external.affine;
        let is_plain = external.is_absent()
            && self.weights.least == self.weights.greatest
            && !deck.domain.keeps_charge();

        let label = "push";
        let particles = &mut self.particles;
        let is_classical = deck.speed_of_light.is_none();
        let sum = match table {
            None if is_plain && is_classical => particles.reduce(
                label,
                ExactSum,
                particle_kernel!(|p| {
                    let field = e.at(p.position);
                    for axis in 0..D {
                        p.velocity[axis] += kicks[0] * field[axis];
                    }
                    let speed_squared = p.velocity.norm_sqr();
                    for axis in 0..D {
                        p.velocity[axis] += kicks[1] * field[axis];
                    }
                    p.position += flight(p.velocity, dt, dither);
                    rho.deposit(p.position, amount);
                    speed_squared
                }),
            ),
            None if is_plain => particles.reduce(
                label,
                ExactSum,
                particle_kernel!(|p| {
                    let (push, field) = (push.known_as(true, true), padded(e.at(p.position)));
                    let now = kick(p.velocity, field, kicks[0]);
                    p.velocity = kick(now, field, kicks[1]);
                    p.position += flight(push.velocity(p.velocity), dt, dither);
                    rho.deposit(p.position, amount);
                    push.energy(now)
                }),
            ),
            None if is_classical => particles.reduce(
                label,
                ExactSum,
                particle_kernel!(|p| {
                    let six = affine.at_place(p.position);
                    let (end, later, free, energy) = advance(
                        push.known_as(true, false),
                        p.position,
                        p.velocity,
                        e.at(p.position),
                        six,
                        stops,
                        dither,
                    );
                    p.position = end;
                    p.velocity = later;
                    rho.deposit(end, amount * (scale * p.weight) * free);
                    scale * p.weight * energy
                }),
            ),
            None => particles.reduce(
                label,
                ExactSum,
                particle_kernel!(|p| {
                    let six = affine.at_place(p.position);
                    let (end, later, free, energy) = advance(
                        push.known_as(false, true),
                        p.position,
                        p.velocity,
                        e.at(p.position),
                        six,
                        stops,
                        dither,
                    );
                    p.position = end;
                    p.velocity = later;
                    rho.deposit(end, amount * (scale * p.weight) * free);
                    scale * p.weight * energy
                }),
            ),
            Some((table, is_own)) => {
                // Boris's would leave a false force where a beam's own E and B cancel, which grows as a high power of γ.
                let push = if is_own { push.without_boris() } else { push };
                let table =
                    Gather::new(table, if is_own { spline } else { spline.max(Spline::Linear) });
                particles.reduce(
                    label,
                    ExactSum,
                    particle_kernel!(|p| {
                        let six = affine.at_place(p.position) + table.at(p.position);
                        let (end, later, free, energy) = advance(
                            push.known_as(false, true),
                            p.position,
                            p.velocity,
                            e.at(p.position),
                            six,
                            stops,
                            dither,
                        );
                        p.position = end;
                        p.velocity = later;
                        rho.deposit(end, amount * (scale * p.weight) * free);
                        scale * p.weight * energy
                    }),
                )
            }
        }?;
        Ok(self.note_energy(sum))
    }

    /// Adds the charge density over ε₀ to `density`. Collective.
    pub(super) fn deposit(&mut self, deck: &Deck, density: &mut Field<T, D>) -> Result<()> {
        let (amount, scale) = (self.greatest_amount(deck), self.weight_scale());
        let rho = Deposit::new(density, deck.handling.spline, amount.abs() * T::of(1.001));
        let mut rho = if deck.light.is_some() { rho.with_images() } else { rho };
        self.particles.for_each(
            "charge",
            particle_kernel!(|p| rho.deposit(p.position, amount * (scale * p.weight))),
        )
    }

    /// Gives the kinetic energy for a `sum` of [`Push::energy`] times the scaled weights.
    pub(super) fn note_energy(&mut self, sum: T) -> f64 {
        self.energy = 0.5 * self.kind.mass * self.weights.greatest * f64::of(sum);
        self.energy
    }
}

/// A particle's step in the box's field `e` and `six` more numbers. It gives the new position and velocity, 1 if it is
/// still free or else 0, and [`Push::energy`] in the middle.
#[kernel_fn]
fn advance<T: Real, const D: usize>(
    push: Push<T>,
    position: Vector<T, D>,
    velocity: Vector<T, 3>,
    e: Vector<T, D>,
    six: Vector<T, 6>,
    stops: [[T; D]; 2],
    dither: Vector<T, D>,
) -> (Vector<T, D>, Vector<T, 3>, T, T) {
    let [outer, b] = split(six);
    let [now, later] = push.halves(velocity, outer + padded(e), b);
    let (end, free) = stop(position, flight(push.velocity(later), push.dt, dither), stops);
    (end, later, free, push.energy(now))
}

#[kernel_fn]
pub(super) fn padded<T: Real, const D: usize>(vector: Vector<T, D>) -> Vector<T, 3> {
    let mut whole = Vector::splat(T::zero());
    for axis in 0..D {
        whole[axis] = vector[axis];
    }
    whole
}

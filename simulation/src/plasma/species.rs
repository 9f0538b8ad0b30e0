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
}

/// What acts on every species in one pass.
pub(super) struct Forces<'a, T: Real, const D: usize> {
    pub(super) e: &'a Field<Vector<T, D>, D>,
    pub(super) external: &'a External<'a, T, D>,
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
        Ok(Self { kind: &deck.species[number], weights, particles, energy: 0.0 })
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
        &Forces { e, external, stops, dither }: &Forces<T, D>,
        source: &mut Field<T, D>,
    ) -> Result<f64> {
        let (push, spline) = (Push::<T>::new(deck, self.kind, halves), deck.handling.spline);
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
        let sum = match &external.table {
            None if is_plain && deck.speed_of_light.is_none() => particles.reduce(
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
                    let field = padded(e.at(p.position));
                    let now = kick(p.velocity, field, kicks[0]);
                    p.velocity = kick(now, field, kicks[1]);
                    p.position += flight(push.velocity(p.velocity), dt, dither);
                    rho.deposit(p.position, amount);
                    push.energy(now)
                }),
            ),
            None => particles.reduce(
                label,
                ExactSum,
                particle_kernel!(|p| {
                    let [outer, b] = split(affine.at_place(p.position));
                    let [now, later] = push.halves(p.velocity, outer + padded(e.at(p.position)), b);
                    p.velocity = later;
                    let (end, free) =
                        stop(p.position, flight(push.velocity(later), dt, dither), stops);
                    p.position = end;
                    rho.deposit(end, amount * (scale * p.weight) * free);
                    scale * p.weight * push.energy(now)
                }),
            ),
            Some(table) => {
                let table = Gather::new(table, spline.max(Spline::Linear));
                particles.reduce(
                    label,
                    ExactSum,
                    particle_kernel!(|p| {
                        let [outer, b] = split(affine.at_place(p.position) + table.at(p.position));
                        let [now, later] =
                            push.halves(p.velocity, outer + padded(e.at(p.position)), b);
                        p.velocity = later;
                        let (end, free) =
                            stop(p.position, flight(push.velocity(later), dt, dither), stops);
                        p.position = end;
                        rho.deposit(end, amount * (scale * p.weight) * free);
                        scale * p.weight * push.energy(now)
                    }),
                )
            }
        }?;
        Ok(self.note_energy(sum))
    }

    /// Gives the kinetic energy for a `sum` of [`Push::energy`] times the scaled weights.
    pub(super) fn note_energy(&mut self, sum: T) -> f64 {
        self.energy = 0.5 * self.kind.mass * self.weights.greatest * f64::of(sum);
        self.energy
    }
}

#[kernel_fn]
fn padded<T: Real, const D: usize>(vector: Vector<T, D>) -> Vector<T, 3> {
    let mut whole = Vector::splat(T::zero());
    for axis in 0..D {
        whole[axis] = vector[axis];
    }
    whole
}

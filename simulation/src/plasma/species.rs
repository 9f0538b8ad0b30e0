//! One species, and the pass that gathers, kicks, drifts and deposits it.

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::HalfKicks;
use super::coordinates::flight;
use super::external::{Affine, External};
use super::surface::{Stops, stop};
use crate::deck::{self, Deck, Fate};
use crate::loading::Weights;

/// What stands for many real particles.
#[derive(Particle)]
pub struct Macroparticle<T: Real, const D: usize> {
    /// Less the simulation's [offset](crate::Simulation::offset).
    pub position: Vector<T, D>,
    /// It has three components in any box.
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
    ///
    /// A part of the step that `halves` leaves out is done with a length of zero. So a step in two
    /// passes runs the same code as one in a single pass, and gives the same bits.
    pub(super) fn push(
        &mut self,
        deck: &Deck,
        halves: HalfKicks,
        &Forces { e, external, stops, dither }: &Forces<T, D>,
        source: &mut Field<T, D>,
    ) -> Result<f64> {
        let (deck::Species { charge, mass, .. }, spline) = (self.kind, deck.handling.spline);
        let half_kick = charge / mass * deck.dt / 2.0;
        let if_so = |is_so, length| T::of(if is_so { length } else { 0.0 });
        let kicks = [if_so(halves.arrives, half_kick), if_so(halves.leaves, half_kick)];
        let dt = if_so(halves.leaves, deck.dt);
        let half_kick = T::of(half_kick);

        let amount = self.greatest_amount(deck);
        let e = Gather::new(e, spline);
        let scale = self.weight_scale();
        let mut rho = Deposit::new(source, spline, amount.abs() * T::of(1.001));
        let Affine { centre, value, slopes } = external.affine;
        let is_plain = external.is_absent()
            && self.weights.least == self.weights.greatest
            && !deck.domain.keeps_charge();

        let label = "push";
        let particles = &mut self.particles;
        let sum = match &external.table {
            None if is_plain => particles.reduce(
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
            // Few runs have walls that keep charge, and the test for them costs 6%.
            None if !deck.domain.keeps_charge() => particles.reduce(
                label,
                ExactSum,
                particle_kernel!(|p| {
                    let outer = affine(value, slopes, p.position - centre);
                    let [now, later] =
                        boris_in_halves(p.velocity, e.at(p.position), outer, half_kick, kicks);
                    p.velocity = later;
                    p.position += flight(later, dt, dither);
                    rho.deposit(p.position, amount * (scale * p.weight));
                    scale * p.weight * now.norm_sqr()
                }),
            ),
            None => particles.reduce(
                label,
                ExactSum,
                particle_kernel!(|p| {
                    let outer = affine(value, slopes, p.position - centre);
                    let [now, later] =
                        boris_in_halves(p.velocity, e.at(p.position), outer, half_kick, kicks);
                    p.velocity = later;
                    let (end, free) = stop(p.position, flight(later, dt, dither), stops);
                    p.position = end;
                    rho.deposit(end, amount * (scale * p.weight) * free);
                    scale * p.weight * now.norm_sqr()
                }),
            ),
            Some(table) => {
                let table = Gather::new(table, spline.max(Spline::Linear));
                particles.reduce(
                    label,
                    ExactSum,
                    particle_kernel!(|p| {
                        let outer =
                            affine(value, slopes, p.position - centre) + table.at(p.position);
                        let [now, later] =
                            boris_in_halves(p.velocity, e.at(p.position), outer, half_kick, kicks);
                        p.velocity = later;
                        let (end, free) = stop(p.position, flight(later, dt, dither), stops);
                        p.position = end;
                        rho.deposit(end, amount * (scale * p.weight) * free);
                        scale * p.weight * now.norm_sqr()
                    }),
                )
            }
        }?;
        self.energy = 0.5 * mass * self.weights.greatest * f64::of(sum);
        Ok(self.energy)
    }
}

#[kernel_fn]
fn affine<T: Real, const D: usize>(
    value: Vector<T, 6>,
    slopes: [Vector<T, 6>; D],
    offset: Vector<T, D>,
) -> Vector<T, 6> {
    let mut sum = value;
    for axis in 0..D {
        sum += slopes[axis] * offset[axis];
    }
    sum
}

/// Boris's push, cut in the middle of its rotation: the velocity there, and at the end. `outer` is
/// the external E and then B, and each of `kicks` is either `half_kick`, which is q dt / 2m, or 0.
#[kernel_fn]
fn boris_in_halves<T: Real, const D: usize>(
    velocity: Vector<T, 3>,
    own: Vector<T, D>,
    outer: Vector<T, 6>,
    half_kick: T,
    kicks: [T; 2],
) -> [Vector<T, 3>; 2] {
    let mut e = Vector([outer[0], outer[1], outer[2]]);
    let b = Vector([outer[3], outer[4], outer[5]]);
    for axis in 0..D {
        e[axis] += own[axis];
    }
    // The secant of half of Boris's angle gives the tangent of a quarter, and the sine of the half.
    let secant = (T::one() + (b * half_kick).norm_sqr()).sqrt();
    let inverse = (secant * (T::one() + secant)).recip();
    let tangent = b * (secant * inverse);
    let sine = b * ((T::one() + secant) * inverse);
    let now = turned(kick(velocity, e, kicks[0]), tangent * kicks[0], sine * kicks[0]);
    [now, kick(turned(now, tangent * kicks[1], sine * kicks[1]), e, kicks[1])]
}

#[kernel_fn]
fn turned<T: Real>(
    velocity: Vector<T, 3>,
    tangent: Vector<T, 3>,
    sine: Vector<T, 3>,
) -> Vector<T, 3> {
    velocity + (velocity + velocity.cross(tangent)).cross(sine)
}

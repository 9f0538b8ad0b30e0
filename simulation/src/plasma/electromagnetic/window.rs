//! A window that moves a cell at a time, and fills with fresh plasma.
//!
//! The mesh stays, and all that is on it moves back. Fresh particles bring no field, so each leaves the opposite
//! charge where it starts. They start a margin behind the front wall, whose images would come and go.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::uniform;

use super::Electromagnetic;
use crate::bad_input;
use crate::deck::{self, Deck, Sampling};
use crate::expression::VARIABLES;
use crate::loading::draws::Draws;
use crate::loading::profile::Profile;
use crate::plasma::coordinates::Coordinates;

/// Below this share of its peak a density brings no particles, so that a beam's tail ends.
const THINNEST: f64 = 1e-4;

/// How a species' density becomes particles in one slab of cells. Their weights follow the density.
pub(super) struct Supply {
    count: u64,
    /// Of that count, in a quiet start that has some for each cell.
    in_a_cell: Option<u64>,
    /// The weight for each unit of the deck's density.
    volume: f64,
    least_density: f64,
}

impl Supply {
    /// At its peak the particles have about the weight of those at the start.
    pub(super) fn of(deck: &Deck, kind: &deck::Species) -> Result<Option<Self>> {
        let Some(window) = deck.window().filter(|_| kind.file.is_none() && kind.count > 0) else {
            return Ok(None);
        };
        let Profile { integral, peak, .. } = Profile::new(kind, &deck.domain)?;
        let slab = deck.domain.volume() / deck.domain.grid.0[window.axis] as f64;
        let count = (kind.count as f64 * peak * slab / integral).round().max(1.0);
        let cells = deck.domain.grid.cells() / deck.domain.grid.0[window.axis] as f64;
        let in_a_cell = (deck.handling.sampling == Sampling::Quiet && count >= cells)
            .then(|| (count / cells).round());
        let count = in_a_cell.map_or(count, |each| each * cells);
        let volume = slab / count * kind.total.map_or(1.0, |total| total / integral);
        Ok(Some(Self {
            count: count as u64,
            in_a_cell: in_a_cell.map(|each| each as u64),
            volume,
            least_density: THINNEST * peak,
        }))
    }
}

/// Where in a slab across `axis` the particle with this `number` is. All cells have the same pattern of so many
/// `each`, so a uniform plasma deposits no noise, even where a wake squeezes it.
fn on_lattice(grid: &[usize], axis: usize, each: u64, number: u64) -> [f64; 3] {
    // The powers of the plastic number fill a square most evenly.
    const STEPS: [f64; 2] = [0.754_877_666_246_693, 0.569_840_290_998_053];
    let (mut cell, within) = (number / each, (number % each) as f64);
    let mut shares = [0.0; 3];
    shares[axis] = (within + 0.5) / each as f64;
    for (own, step) in (0..grid.len()).filter(|&own| own != axis).zip(STEPS) {
        let cells = grid[own] as u64;
        shares[own] = ((cell % cells) as f64 + (0.5 + within * step).fract()) / cells as f64;
        cell /= cells;
    }
    shares
}

impl<T: Real, const D: usize> Electromagnetic<'_, T, D> {
    /// The cells that the window has moved by this `step`.
    pub(super) fn shifts(&self, step: u64) -> u64 {
        let Some(window) = self.deck.window() else { return 0 };
        let distance = window.speed * (step as f64 * self.deck.dt - window.start);
        (distance / self.fixed.layout().mesh().spacing()[window.axis] + 1e-6) as u64
    }

    pub(super) fn coordinates_after(&self, shifts: u64) -> Coordinates<T, D> {
        let mut coordinates = self.coordinates;
        if let Some(deck::Window { axis, .. }) = self.deck.window() {
            coordinates.offset[axis] += shifts as f64 * self.fixed.layout().mesh().spacing()[axis];
        }
        coordinates
    }

    /// The cells from a wall within which a particle meets its image.
    pub(super) fn margin(&self) -> usize {
        self.deck.handling.spline.degree() / 2 + 2 + self.deck.solver.smoothing
    }

    /// The corners of the slab that the window fills after so many `shifts`, in the deck's coordinates.
    fn slab(&self, axis: usize, shifts: u64) -> [[f64; 3]; 2] {
        let (h, [mut lower, mut upper]) =
            (self.fixed.layout().mesh().spacing()[axis], self.deck.domain.corners());
        lower[axis] = upper[axis] + h * (shifts as f64 - self.margin() as f64);
        upper[axis] = lower[axis] + h;
        [lower, upper]
    }

    /// Removes the particles of the start that the window will bring again. Collective.
    pub(super) fn clear_the_front(&mut self) -> Result<()> {
        let Some(deck::Window { axis, .. }) = self.deck.window() else { return Ok(()) };
        if self.deck.domain.grid.0[axis] <= 2 * self.margin() {
            let (name, least) = (VARIABLES[axis], 2 * self.margin());
            return Err(bad_input(format_args!(
                "a window needs more than {least} cells along {name}; give a larger `box.grid`"
            )));
        }
        let front = T::of(self.slab(axis, 0)[0][axis] - self.coordinates.offset[axis]);
        let along = Vector::<T, D>(from_fn(|own| T::of(u32::from(own == axis))));
        let mut supplied =
            self.species.iter_mut().zip(&self.supplies).filter(|(_, supply)| supply.is_some());
        supplied.try_for_each(|(own, _)| {
            own.particles.remove_if(particle_kernel!(|p| p.position.dot(along) >= front)).map(drop)
        })
    }

    /// Moves on by a cell, after so many as are `done`. Collective.
    pub(super) fn shift(&mut self, done: u64) -> Result<()> {
        let (deck, axis) = (self.deck, self.deck.window().expect("it moves").axis);
        self.yee.shift(axis)?;
        self.yee.shift_charge(&mut self.fixed, axis)?;
        let h = self.fixed.layout().mesh().spacing()[axis];
        let back = Vector::<T, D>(from_fn(|own| T::of(if own == axis { h } else { 0.0 })));
        for number in 0..self.species.len() {
            let first_fresh = self.species[number].particles.next_id();
            self.refill(number, axis, done)?;
            let species = &mut self.species[number];
            let (amount, scale) = (species.greatest_amount(deck), species.weight_scale());
            let mut rho =
                Deposit::new(&mut self.fixed, deck.handling.spline, amount.abs() * T::of(1.001))
                    .with_images();
            species.particles.for_each(
                "window",
                particle_kernel!(|p| {
                    p.position -= back;
                    if p.id >= first_fresh {
                        rho.deposit(p.position, -amount * (scale * p.weight));
                    }
                }),
            )?;
        }
        Ok(())
    }

    /// Adds the slab that comes after so many as are `done`. Each rank draws a share of it.
    fn refill(&mut self, number: usize, axis: usize, done: u64) -> Result<()> {
        let (deck, corners @ [lower, upper]) = (self.deck, self.slab(axis, done));
        let (kind, draws) = (&deck.species[number], Draws::of(deck, number));
        let is_due = |supply: &&Supply| {
            let bounds = kind.density.bounds(&corners);
            bounds.may_be_nan || bounds.low < 0.0 || bounds.high >= supply.least_density
        };
        let Some(&Supply { count, in_a_cell, volume, least_density }) =
            self.supplies[number].as_ref().filter(is_due)
        else {
            return Ok(());
        };
        let context = self.fixed.layout().context().clone();
        let edge =
            |rank: usize| kind.count + done * count + count * rank as u64 / context.ranks() as u64;
        let draw = |drawn: u64| {
            let shares = match in_a_cell {
                Some(each) => on_lattice(&deck.domain.grid.0, axis, each, drawn % count),
                None => from_fn(|own| draws.trial(drawn, 0, own)),
            };
            let place: [f64; 3] =
                from_fn(|own| lower[own] + (upper[own] - lower[own]) * shares[own]);
            let density = kind.density.density_at(&place[..D]);
            if !(density.is_finite() && density >= 0.0) {
                let (origin, place) = (&kind.density_origin, &place[..D]);
                return Err(bad_input(format_args!(
                    "{origin}: it is {density:.3e} at {place:?}, but must be finite and not negative"
                )));
            }
            let mut share: f64 = uniform(draws.own.seed, draws.own.first_id + drawn, u64::MAX);
            let is_chosen = |own: &&deck::Component| {
                share -= own.fraction;
                share < 0.0
            };
            let component = kind.components.iter().find(is_chosen).unwrap_or(&kind.components[0]);
            (density >= least_density)
                .then(|| Ok((place, draws.velocity(drawn, component, &place)?, density * volume)))
                .transpose()
        };
        let fresh = (edge(context.rank())..edge(context.rank() + 1))
            .filter_map(|drawn| draw(drawn).transpose());
        let fresh = context.communicator().agree(fresh.collect::<Result<Vec<_>>>())?;

        let (coordinates, species) = (self.coordinates_after(done), &mut self.species[number]);
        let heaviest =
            fresh.iter().map(|&(.., weight)| weight).fold(species.weights.greatest, f64::max);
        species.weights.greatest = context.communicator().all_reduce(heaviest, f64::max)?;
        species.insert(&coordinates, &mut fresh.into_iter())
    }
}

//! The numbers from which a species' particles are made, and the making of those on the host.

use std::array::from_fn;
use std::ops::Range;
use std::thread;

use halofield::Result;
use halofield::particle::normal_quantile;
use halofield::random::{quiet_if, uniform};

use crate::deck::{Component, Deck, MOST_PARTICLES, Sampling};
use crate::subdivision::Subdivision;

/// Odd and without a pattern, so that no species of one seed is a species of the next.
const SEED_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// The seed and the first id of one species.
#[derive(Clone, Copy)]
pub(crate) struct Stream {
    pub(crate) seed: u64,
    pub(crate) first_id: u64,
}

/// A particle's coordinates have the first dimensions, and its velocity the next three.
#[derive(Clone, Copy)]
pub(crate) struct Draws {
    pub(crate) is_quiet: bool,
    pub(crate) own: Stream,
    /// Another species' if the deck asks for that.
    pub(crate) positions: Stream,
    axes: usize,
}

pub(crate) struct Drawn {
    pub(crate) position: [f64; 3],
    pub(crate) velocity: [f64; 3],
}

/// Takes a place to the nearest that a particle can have.
pub(crate) type Rounding<'a> = &'a (dyn Fn([f64; 3]) -> [f64; 3] + Sync);

/// Gives the position of the particle with this number within its species.
pub(crate) type Placing<'a> = &'a (dyn Fn(u64) -> Result<[f64; 3]> + Sync);

impl Draws {
    /// For the species of this `number`.
    pub(crate) fn of(deck: &Deck, number: usize) -> Self {
        let stream = |number: usize| Stream {
            seed: deck.handling.seed.wrapping_add(SEED_STEP.wrapping_mul(number as u64)),
            first_id: (number * MOST_PARTICLES) as u64,
        };
        Self {
            is_quiet: deck.handling.sampling == Sampling::Quiet,
            own: stream(number),
            positions: stream(deck.species[number].positions_from.unwrap_or(number)),
            axes: deck.domain.axes(),
        }
    }

    /// The particles with these `numbers` within the species.
    pub(crate) fn on_host(
        &self,
        place: Placing,
        component: &Component,
        numbers: Range<u64>,
        threads: usize,
    ) -> Result<Vec<Drawn>> {
        let length = (numbers.end - numbers.start).div_ceil(threads as u64).max(1);
        let part = |start: u64| {
            let draw = |number| {
                let position = place(number)?;
                Ok(Drawn { position, velocity: self.velocity(number, component, &position)? })
            };
            (start..numbers.end.min(start + length)).map(draw).collect::<Result<Vec<_>>>()
        };
        thread::scope(|scope| {
            let starts = numbers.clone().step_by(length as usize);
            let parts: Vec<_> = starts.map(|start| scope.spawn(move || part(start))).collect();
            let parts = parts.into_iter().map(|part| part.join().expect("sampling does not panic"));
            Ok(parts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        })
    }

    /// A position by rejection, unless `round` leaves it no place.
    pub(crate) fn within(
        &self,
        density: &Subdivision,
        round: Rounding,
        number: u64,
    ) -> Option<[f64; 3]> {
        density.sample(|attempt, use_| self.trial(number, attempt, use_), round)
    }

    /// One of the four numbers of a try at a position. Only the first try's place is quiet.
    pub(crate) fn trial(&self, number: u64, attempt: u64, which: usize) -> f64 {
        let Stream { seed, first_id } = self.positions;
        match attempt {
            _ if (self.axes..3).contains(&which) => 0.0,
            0 if which < 3 => quiet_if(self.is_quiet, seed, first_id + number, which as u64),
            _ => uniform(seed, first_id + number, 4 * attempt + which as u64),
        }
    }

    /// γv of the particle with this `number`.
    pub(crate) fn velocity(
        &self,
        number: u64,
        component: &Component,
        position: &[f64; 3],
    ) -> Result<[f64; 3]> {
        let (Stream { seed, first_id }, [mean, spread]) =
            (self.own, component.at(&position[..self.axes])?);
        Ok(from_fn(|axis| {
            let share = quiet_if(self.is_quiet, seed, first_id + number, (self.axes + axis) as u64);
            mean[axis] + spread[axis] * normal_quantile::<f64>(share)
        }))
    }
}

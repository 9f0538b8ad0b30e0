//! The simulation's part of a checkpoint.
//!
//! It has the field and not only the particles, since an iterative solve depends on the last.

use std::array::from_fn;

use halofield::Result;
use halofield::io::{Checkpoint, PendingCheckpoint};
use halofield::particle::*;
use halofield::prelude::*;

use super::Electrostatic;
use super::beams::Drift;
use crate::bad_input;
use crate::checkpoint::floats;
use crate::deck::Deck;
use crate::plasma::species::Population;
use crate::plasma::species_name;

const FIELD: &str = "e";
const BEAM_FIELDS: &str = "beam fields";
const SURFACE_CHARGE: &str = "surface charge";
const WARM_START: &str = "warm start";

/// Seven numbers for the box, and four for each species' drift. The first release had none, and no relativity.
const MOTION: &str = "motion";

impl<T: Real, const D: usize> Electrostatic<'_, T, D> {
    pub(super) fn save_to(&self, checkpoint: &mut PendingCheckpoint) -> Result<()> {
        let travel = self.travel;
        let mut motion =
            [&[travel.has_begun.into()][..], &travel.way, &travel.growths.map(f64::from)].concat();
        for Drift { momentum, is_hot } in &self.beams.drifts {
            motion.extend(momentum.0.into_iter().chain([f64::from(*is_hot)]));
        }
        checkpoint.state(MOTION, Vec::from_iter(motion.into_iter().flat_map(f64::to_le_bytes)))?;
        checkpoint.field(FIELD, &self.fields.e)?;
        if let Some(rest) = &self.beams.rest {
            checkpoint.field(BEAM_FIELDS, rest)?;
        }
        if let Some(potential) = self.fields.solver.warm_start() {
            checkpoint.field(WARM_START, potential)?;
        }
        if let Some(surface) = &self.fields.surface {
            checkpoint.field(SURFACE_CHARGE, &surface.charge)?;
        }
        let mut all = self.species.iter().enumerate();
        all.try_for_each(|(number, own)| {
            checkpoint.particles(&species_name(number), &own.particles)
        })
    }

    /// Gives its warnings.
    pub(super) fn restore_from(&mut self, checkpoint: &Checkpoint) -> Result<Vec<String>> {
        let has = |wanted: &str| checkpoint.names().any(|name| name == wanted);
        if has(MOTION) {
            self.restore_motion(checkpoint)?;
        }
        checkpoint.read_field(FIELD, &mut self.fields.e)?;
        if has(BEAM_FIELDS) {
            checkpoint.read_field(BEAM_FIELDS, self.beams.rest_on(self.fields.e.layout())?)?;
        }
        if self.fields.solver.warm_start().is_some() {
            // The source is made anew by each push.
            checkpoint.read_field(WARM_START, &mut self.fields.source)?;
            self.fields.solver.set_warm_start(&self.fields.source)?;
        }
        // The walls of a checkpoint without one start uncharged.
        if let Some(surface) = self.fields.surface.as_mut().filter(|_| has(SURFACE_CHARGE)) {
            checkpoint.read_field(SURFACE_CHARGE, &mut surface.charge)?;
        }
        let mut warnings = Vec::new();
        for (number, own) in self.species.iter_mut().enumerate() {
            checkpoint.read_particles(&species_name(number), &mut own.particles)?;
            own.rescale()?;
            if !has(MOTION) && self.deck.speed_of_light.is_some() {
                warnings.extend(own.make_relativistic(self.deck)?);
            }
        }
        Ok(warnings)
    }

    fn restore_motion(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let numbers = floats(
            &self.fields.e.layout().context().communicator().agree(checkpoint.state(MOTION))?,
        );
        if numbers.len() != 7 + 4 * self.species.len() {
            return Err(bad_input(format_args!(
                "{} lacks the drifts of the deck's species",
                checkpoint.path().display()
            )));
        }
        self.resize(from_fn(|axis| numbers[4 + axis] as i32))?;
        self.travel.has_begun = numbers[0] != 0.0;
        self.travel.way = from_fn(|axis| numbers[1 + axis]);
        for (drift, &[x, y, z, is_hot]) in
            self.beams.drifts.iter_mut().zip(numbers[7..].as_chunks().0)
        {
            *drift = Drift { momentum: Vector([x, y, z]), is_hot: is_hot != 0.0 };
        }
        self.beams.sort(&self.fields.source).map(drop)
    }
}

impl<T: Real, const D: usize> Population<'_, T, D> {
    /// Turns each v into γv. If some have passed light, all keep their momenta instead, and it gives a warning. Collective.
    fn make_relativistic(&mut self, deck: &Deck) -> Result<Option<String>> {
        let slowness = T::of(deck.slowness());
        let mut pass = |changes: bool| {
            self.particles.reduce(
                "relativity",
                Max,
                particle_kernel!(|p| {
                    let squared = (p.velocity * slowness).norm_sqr();
                    p.velocity *=
                        if changes { (T::one() - squared).sqrt().recip() } else { T::one() };
                    squared
                }),
            )
        };
        match f64::of(pass(false)?) {
            squared if squared < 1.0 => pass(true).map(|_| None),
            squared => Ok(Some(format!(
                "the checkpoint is from before runs were relativistic, and `{}` has reached {:.3} times the speed of \
                 light; its particles go on with their momenta, and so more slowly",
                self.kind.name,
                squared.sqrt()
            ))),
        }
    }
}

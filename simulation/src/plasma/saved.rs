//! The simulation's part of a checkpoint.
//!
//! It has the field and not only the particles, since an iterative solve depends on the last.

use halofield::io::{Checkpoint, PendingCheckpoint};
use halofield::{Real, Result};

use super::Plasma;

const FIELD: &str = "e";
const SURFACE_CHARGE: &str = "surface charge";
const WARM_START: &str = "warm start";

pub(super) fn species_name(number: usize) -> String {
    format!("species {number}")
}

impl<T: Real, const D: usize> Plasma<'_, T, D> {
    pub(super) fn save_to(&self, checkpoint: &mut PendingCheckpoint) -> Result<()> {
        checkpoint.field(FIELD, &self.fields.e)?;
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

    pub(super) fn restore_from(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        checkpoint.read_field(FIELD, &mut self.fields.e)?;
        if self.fields.solver.warm_start().is_some() {
            // The source is made anew by each push.
            checkpoint.read_field(WARM_START, &mut self.fields.source)?;
            self.fields.solver.set_warm_start(&self.fields.source)?;
        }
        // The walls of a checkpoint without one start uncharged.
        let has_surface = checkpoint.names().any(|name| name == SURFACE_CHARGE);
        if let Some(surface) = self.fields.surface.as_mut().filter(|_| has_surface) {
            checkpoint.read_field(SURFACE_CHARGE, &mut surface.charge)?;
        }
        let mut all = self.species.iter_mut().enumerate();
        all.try_for_each(|(number, own)| {
            checkpoint.read_particles(&species_name(number), &mut own.particles)?;
            own.rescale().map(drop)
        })
    }
}

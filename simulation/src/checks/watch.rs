//! Warns when a run outgrows its time step, as its start would have been warned of.

use halofield::Result;

use crate::Setup;
use crate::checks::scales::{density_warning, speed_warning};
use crate::plasma::AnyPlasma;

const LONGEST_PAUSE: u64 = 64;

/// Each warning comes once.
pub(crate) struct Watch {
    has_warned_of_speed: bool,
    has_warned_of_density: bool,
    /// A look at the speeds is a pass over the particles, so each one in vain doubles the pause.
    pause: u64,
    next_look: u64,
    /// The kinds of the plasma's own warnings.
    noticed: Vec<&'static str>,
}

impl Watch {
    /// After a start with these warnings.
    pub(crate) fn new(has_warned_of_speed: bool, has_warned_of_density: bool) -> Self {
        Self {
            has_warned_of_speed,
            has_warned_of_density,
            pause: 0,
            next_look: 0,
            noticed: Vec::new(),
        }
    }

    /// Between the push and the solve of this `step`. Collective.
    pub(crate) fn look(
        &mut self,
        setup: Setup,
        plasma: &mut dyn AnyPlasma,
        step: u64,
    ) -> Result<()> {
        let deck = setup.deck;
        let warn = |warning: Option<String>| {
            warning.inspect(|text| setup.warn_once(&format!("at step {step}, {text}"))).is_some()
        };
        for (kind, text) in plasma.notices() {
            if !self.noticed.contains(&kind) {
                warn(Some(text));
                self.noticed.push(kind);
            }
        }
        if !self.has_warned_of_speed && step >= self.next_look && plasma.may_skip_cells() {
            self.has_warned_of_speed = warn(speed_warning(plasma.cells_per_step()?));
            self.pause = (2 * self.pause).clamp(1, LONGEST_PAUSE);
            self.next_look = step + self.pause;
        }
        let is_due = step.is_power_of_two() || step.is_multiple_of(16);
        if !self.has_warned_of_density && is_due {
            let frequency = plasma.least_plasma_frequency()?;
            self.has_warned_of_density = warn(density_warning(frequency * deck.dt, deck.dt));
        }
        Ok(())
    }
}

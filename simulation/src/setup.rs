//! From a deck to a simulation.

use halofield::io::Checkpoint;
use halofield::{Context, Result};

use crate::checks::scales::Scales;
use crate::checks::watch::Watch;
use crate::checks::{probe, rounding};
use crate::deck::Deck;
use crate::loading::Loading;
use crate::plasma::{self, Scaling};
use crate::simulation::{Simulation, Start};
use crate::{Precision, checkpoint};

/// What to simulate, and where. Its methods are collective.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// The ranks and the device.
    pub context: &'a Context,
    /// The same on all ranks.
    pub deck: &'a Deck,
    /// The same on all ranks.
    pub precision: Precision,
    /// Rank 0 calls it with each warning, such as that of a time step that is too long.
    pub warn: &'a dyn Fn(&str),
}

impl<'a> Setup<'a> {
    /// The simulation at step 0.
    ///
    /// # Errors
    /// As for [`survey`](Self::survey) and [`Survey::start`].
    pub fn start(self) -> Result<Simulation<'a>> {
        self.survey()?.start()
    }

    /// Looks at the particles to come without making them, and warns of what is unstable.
    ///
    /// # Errors
    /// If an expression or a file of particles is faulty, or the run cannot fit in memory.
    pub fn survey(self) -> Result<Survey<'a>> {
        let Self { context, deck, precision, .. } = self;
        probe::check_finite(deck)?;
        let loadings = deck.species.iter().map(|species| Loading::of(self, species));
        let loadings = loadings.collect::<Result<Vec<_>>>()?;
        if precision == Precision::F32 {
            rounding::check_kicks(deck, &loadings)?;
        }
        let scales = Scales::of(deck, &loadings, precision);
        scales.check_memory(context)?;
        scales.warnings(deck).iter().for_each(|warning| self.warn_once(warning));
        Ok(Survey { setup: self, loadings, scales })
    }

    /// The simulation that [`Simulation::save`] wrote, on any ranks and device.
    ///
    /// # Errors
    /// If the checkpoint is damaged, or is of another precision or another simulation's deck.
    pub fn resume(self, checkpoint: &Checkpoint) -> Result<Simulation<'a>> {
        let scaling = checkpoint::read_settings(self, checkpoint)?;
        Simulation::new(self, &scaling, Watch::new(false, false), Start::Saved(checkpoint))
    }

    pub(crate) fn warn_once(self, warning: &str) {
        if self.context.rank() == 0 {
            (self.warn)(warning);
        }
    }
}

/// What is known of a simulation before its fields and particles are made.
pub struct Survey<'a> {
    setup: Setup<'a>,
    loadings: Vec<Loading>,
    scales: Scales,
}

impl<'a> Survey<'a> {
    /// The macroparticles of all species.
    pub fn particles(&self) -> u64 {
        self.loadings.iter().map(|loading| loading.count).sum()
    }

    /// How the cell and the step compare with the plasma's own scales.
    pub fn scales(&self) -> &Scales {
        &self.scales
    }

    /// Makes the particles and their field. Collective.
    ///
    /// # Errors
    /// If they do not fit in memory or in the precision, or the solver refuses the box.
    pub fn start(self) -> Result<Simulation<'a>> {
        let Self { setup, loadings, scales } = self;
        let scaling = Scaling {
            weights: loadings.iter().map(|loading| loading.weights).collect(),
            offset: plasma::offset_for(&setup.deck.domain, setup.precision),
        };
        Simulation::new(setup, &scaling, scales.watch(), Start::Afresh(&loadings))
    }
}

//! The time loop.

use std::time::Instant;

use halofield::io::{StopSignal, StopSignals};
use halofield::{Context, Error, Result};
use indicatif::ProgressBar;

use super::balance::{Balancer, imbalance};
use super::deck::Deck;
use super::dump::Dumps;
use super::energy::{EnergyFile, FieldMeasures, Row};
use super::folder::Folder;
use super::replacement::Replacement;
use super::restart;
use super::simulation::{Simulation, Stride};
use super::watch::Watch;
use crate::notation::name_of;
use crate::options::Precision;
use crate::phases::Phases;

/// The phases of a step, and then what is not counted as a part of one.
pub(super) const PHASES: [&str; 5] = ["push", "solve", "diagnostics", "rebalance", "output"];

pub(super) struct Driver<'a> {
    pub(super) context: &'a Context,
    pub(super) deck: &'a Deck,
    pub(super) precision: Precision,
    pub(super) folder: &'a Folder<'a>,
    /// On rank 0.
    pub(super) energy: Option<&'a mut EnergyFile>,
    pub(super) simulation: &'a mut dyn Simulation,
    pub(super) balancer: Balancer,
    pub(super) watch: Watch,
    /// Until the first step has been taken.
    pub(super) replacement: Option<Replacement<'a>>,
    pub(super) signals: StopSignals,
    pub(super) dumps: Dumps,
}

/// How the loop went.
pub(super) struct Course {
    pub(super) first_step: u64,
    pub(super) last_step: u64,
    /// The slowest rank's, without dumps and checkpoints.
    pub(super) seconds: f64,
    pub(super) particle_steps: f64,
    pub(super) iterations: usize,
    pub(super) repartitions: u64,
    pub(super) imbalance: f64,
    pub(super) stopped_by: Option<StopSignal>,
}

impl Driver<'_> {
    /// Goes on from a state whose velocities are at the time of its positions, and whose self field
    /// measures `field`. It ends in such a state. Collective.
    pub(super) fn run(
        mut self,
        (first_step, is_saved): (u64, bool),
        mut field: FieldMeasures,
        phases: &mut Phases,
        bar: &ProgressBar,
    ) -> Result<Course> {
        let Self { context, deck, .. } = self;
        let [push, solve, diagnostics, rebalance, output] = PHASES;
        PHASES.into_iter().for_each(|phase| phases.begin(phase));
        let (mut step, mut particle_steps, mut iterations) = (first_step, 0.0, 0);
        context.communicator().barrier()?;
        let start = Instant::now();
        let stopped_by = loop {
            let signal = self.signals.received()?.filter(|_| step < deck.steps);
            let is_last = step == deck.steps || signal.is_some();
            let is_due = |every: u64| every > 0 && step.is_multiple_of(every);
            let every = deck.output.checkpoint_every;
            let saves = signal.is_some() || is_due(every) || (is_last && every > 0);
            let saves = saves && !(is_saved && step == first_step);
            let pauses = is_last || saves || is_due(deck.output.dump_every);

            let (time, particles) = (step as f64 * deck.dt, self.simulation.particles().0);
            let stride = Stride { arrives: step > first_step, leaves: !pauses };
            let phase = if pauses { output } else { push };
            let kinetic_energy = phases.lap(phase, || self.simulation.push(step, stride))?;
            if !(kinetic_energy + field.energy).is_finite() {
                let precision = name_of(self.precision);
                return Err(Error::other(format_args!(
                    "at step {step} the energy is beyond the range of {precision}; check the units and the time step"
                )));
            }
            let row = Row { step, time, particles, field, kinetic_energy };
            phases.lap(diagnostics, || {
                self.energy.iter_mut().try_for_each(|file| file.append(&row))
            })?;
            if pauses {
                phases.lap(output, || self.check_folder())?;
            }
            if is_due(deck.output.dump_every) {
                phases.lap(output, || self.simulation.dump(&mut self.dumps, step))?;
            }
            if saves {
                phases.lap(output, || self.save(step))?;
            }
            if let Some(replacement) = self.replacement.take_if(|_| is_last || step > first_step) {
                phases.lap(output, || self.check_folder().and_then(|()| replacement.complete()))?;
            }
            if is_last {
                break signal;
            }
            if pauses {
                phases.lap(push, || {
                    self.simulation.push(step, Stride { arrives: false, leaves: true })
                })?;
            }

            step += 1;
            particle_steps += particles as f64;
            phases.lap(diagnostics, || self.watch.look(context, deck, self.simulation, step))?;
            phases.lap(rebalance, || self.balancer.tend(context, self.simulation))?;
            let solved = phases.lap(solve, || self.simulation.solve(step as f64 * deck.dt));
            iterations += solved.map_err(|error| error.context(format_args!("step {step}")))?;
            field = phases.lap(diagnostics, || self.simulation.measure())?;
            bar.inc(1);
        };
        let seconds = start.elapsed().as_secs_f64() - phases.own(output);
        Ok(Course {
            first_step,
            last_step: step,
            seconds: context.communicator().all_reduce(seconds, f64::max)?,
            particle_steps,
            iterations,
            repartitions: self.balancer.repartitions,
            imbalance: imbalance(context, self.simulation)?,
            stopped_by,
        })
    }

    /// Before anything is written by its path. Collective.
    fn check_folder(&mut self) -> Result<()> {
        self.context.communicator().agree(self.energy.iter_mut().try_for_each(|file| file.check()))
    }

    fn save(&mut self, step: u64) -> Result<()> {
        // A restart needs every row up to its checkpoint.
        let synced = self.energy.as_ref().map(|file| file.sync()).transpose();
        let checksum = self.context.communicator().agree(synced)?.unwrap_or_default();
        self.check_folder()?;
        let mut checkpoint = self.folder.checkpoints()?.create(step)?;
        let scaling = self.simulation.scaling();
        restart::save_settings(&mut checkpoint, self.deck, &scaling, self.precision, checksum)?;
        self.simulation.save(&mut checkpoint)?;
        checkpoint.commit()
    }
}

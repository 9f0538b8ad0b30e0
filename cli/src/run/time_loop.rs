//! The time loop: steps, with rows, dumps and checkpoints between them.

use std::time::Instant;

use halofield::io::{StopSignal, StopSignals};
use halofield::{Context, Result, Traffic};
use indicatif::ProgressBar;

use halofield_simulation::{Deck, Dumps, Simulation, Work};

use super::folder::Folder;
use super::replacement::Replacement;
use super::restart;
use super::tables::Tables;
use crate::phases::Phases;

/// The phases of a step, and then what is not counted as a part of one.
pub(super) const PHASES: [&str; 5] = ["push", "solve", "diagnostics", "rebalance", "output"];

pub(super) struct TimeLoop<'a, 's> {
    pub(super) context: &'a Context,
    pub(super) deck: &'a Deck,
    pub(super) folder: &'a Folder<'a>,
    /// On rank 0.
    pub(super) tables: Option<&'a mut Tables>,
    pub(super) simulation: &'a mut Simulation<'s>,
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
    pub(super) work: Work,
    /// What this rank has sent, in dumps and checkpoints too.
    pub(super) traffic: Traffic,
    pub(super) imbalance: f64,
    pub(super) stopped_by: Option<StopSignal>,
}

impl TimeLoop<'_, '_> {
    /// `is_saved` tells whether the current step has a checkpoint. Collective.
    pub(super) fn run(
        mut self,
        is_saved: bool,
        phases: &mut Phases,
        bar: &ProgressBar,
    ) -> Result<Course> {
        let Self { context, deck, .. } = self;
        let [push, solve, diagnostics, rebalance, output] = PHASES;
        PHASES.into_iter().for_each(|phase| phases.begin(phase));
        let first_step = self.simulation.step_number();
        context.communicator().barrier()?;
        let start = Instant::now();
        let sent = context.communicator().traffic();
        let mut for_output = Traffic::default();
        let stopped_by = loop {
            let step = self.simulation.step_number();
            let signal = self.signals.noticed()?.filter(|_| step < deck.steps);
            let is_last = step == deck.steps || signal.is_some();
            let is_due = |every: u64| every > 0 && step.is_multiple_of(every);
            let every = deck.output.checkpoint_every;
            let saves = signal.is_some() || is_due(every) || (is_last && every > 0);
            let saves = saves && !(is_saved && step == first_step);
            let pauses = is_last || saves || is_due(deck.output.dump_every);

            // The row is written before the solve, which may fail.
            let row = match pauses {
                true => phases.lap(output, || self.simulation.diagnostics())?,
                false => self.simulation.push()?,
            };
            phases.lap(diagnostics, || {
                self.tables
                    .iter_mut()
                    .try_for_each(|tables| tables.append(row, self.simulation.species_measures()))
            })?;
            let for_steps = context.communicator().traffic() - for_output;
            if pauses {
                phases.lap(output, || self.check_folder())?;
            }
            if is_due(deck.output.dump_every) {
                phases.lap(output, || self.simulation.dump(&mut self.dumps))?;
            }
            if saves {
                phases.lap(output, || self.save())?;
            }
            if let Some(replacement) = self.replacement.take_if(|_| is_last || step > first_step) {
                phases.lap(output, || self.check_folder().and_then(|()| replacement.complete()))?;
            }
            for_output = context.communicator().traffic() - for_steps;
            if is_last {
                break signal;
            }
            if pauses {
                self.simulation.push()?;
            }
            self.simulation.solve()?;
            bar.inc(1);
        };
        let seconds = start.elapsed().as_secs_f64() - phases.own(output);
        let traffic = context.communicator().traffic() - sent - for_output;
        let work = self.simulation.work();
        phases.add(push, work.push_seconds);
        phases.add(solve, work.solve_seconds);
        phases.add(diagnostics, work.diagnostics_seconds);
        phases.add(rebalance, work.rebalance_seconds);
        Ok(Course {
            first_step,
            last_step: self.simulation.step_number(),
            seconds: context.communicator().all_reduce(seconds, f64::max)?,
            work,
            traffic,
            imbalance: self.simulation.imbalance()?,
            stopped_by,
        })
    }

    /// Before anything is written by its path. Collective.
    fn check_folder(&mut self) -> Result<()> {
        self.context
            .communicator()
            .agree(self.tables.iter_mut().try_for_each(|tables| tables.check()))
    }

    fn save(&mut self) -> Result<()> {
        // A restart needs every row up to its checkpoint.
        let synced = self.tables.as_ref().map(|tables| tables.sync()).transpose();
        let checksums = self.context.communicator().agree(synced)?.unwrap_or_default();
        self.check_folder()?;
        let mut checkpoint = self.simulation.save(&self.folder.checkpoints()?)?;
        restart::save_checksums(&mut checkpoint, checksums)?;
        checkpoint.commit()
    }
}

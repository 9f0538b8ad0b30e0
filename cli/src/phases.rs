//! How long each part of a run takes.

use std::time::Instant;

use halofield::{Context, Result, Traffic};
use serde_json::{Map, Value, json};

/// This rank's seconds in each phase. All ranks go through the same phases.
#[derive(Default)]
pub(crate) struct Phases {
    seconds: Vec<(&'static str, f64)>,
    /// What it has sent in those that were timed as a whole.
    traffic: Vec<(&'static str, Traffic)>,
}

impl Phases {
    /// Times `work`, and the kernels that it leaves running. Collective.
    pub(crate) fn time<R>(
        &mut self,
        context: &Context,
        name: &'static str,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        // Or a rank that was slow in one phase would count against the others in the next.
        context.communicator().barrier()?;
        let sent = context.communicator().traffic();
        let start = Instant::now();
        let result = work()?;
        context.device().fence()?;
        self.seconds.push((name, start.elapsed().as_secs_f64()));
        self.traffic.push((name, context.communicator().traffic() - sent));
        Ok(result)
    }

    /// Starts a phase that is made of [laps](Self::lap).
    pub(crate) fn begin(&mut self, name: &'static str) {
        self.seconds.push((name, 0.0));
    }

    /// Adds the time of `work` to a phase that has begun. It waits for neither ranks nor kernels.
    pub(crate) fn lap<R>(&mut self, name: &str, work: impl FnOnce() -> R) -> R {
        let start = Instant::now();
        let result = work();
        self.add(name, start.elapsed().as_secs_f64());
        result
    }

    /// The same for work that was timed elsewhere.
    pub(crate) fn add(&mut self, name: &str, seconds: f64) {
        if let Some(phase) = self.seconds.iter_mut().find(|phase| phase.0 == name) {
            phase.1 += seconds;
        }
    }

    /// This rank's seconds in a phase.
    pub(crate) fn own(&self, name: &str) -> f64 {
        self.seconds.iter().filter(|phase| phase.0 == name).map(|phase| phase.1).sum()
    }

    pub(crate) fn traffic(&self, name: &str) -> Traffic {
        self.traffic.iter().find(|phase| phase.0 == name).map(|phase| phase.1).unwrap_or_default()
    }

    /// The seconds of the rank that took longest in a phase. Collective.
    pub(crate) fn slowest(&self, context: &Context, name: &str) -> Result<f64> {
        context.communicator().all_reduce(self.own(name), f64::max)
    }

    /// Each phase's least, mean and greatest seconds over the ranks. Collective.
    pub(crate) fn statistics(&self, context: &Context) -> Result<Map<String, Value>> {
        let of_phase = |&(name, own): &(&str, f64)| {
            let all = context.communicator().all_gather(&[own])?.concat();
            let min = all.iter().copied().fold(own, f64::min);
            let max = all.iter().copied().fold(own, f64::max);
            let mean = all.iter().sum::<f64>() / all.len() as f64;
            Ok((name.to_owned(), json!({ "min": min, "mean": mean, "max": max })))
        };
        self.seconds.iter().map(of_phase).collect()
    }
}

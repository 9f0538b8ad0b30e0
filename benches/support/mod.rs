//! The flags and the way of timing that the benchmarks share.

// Each benchmark uses a part of this.
#![allow(dead_code)]

use std::time::Instant;

use halofield::prelude::*;
use halofield::{Error, Result};

pub(crate) const WARM_UPS: usize = 3;
pub(crate) const ROUNDS: usize = 21;

/// `CASE... [--device cpu|gpu] [--threads N] [--size N] [--particles N]`
pub(crate) struct Flags<Case> {
    pub(crate) job: Job,
    pub(crate) size: Option<usize>,
    pub(crate) particles: Option<u64>,
    named: Vec<(&'static str, Case)>,
}

impl<Case: Copy> Flags<Case> {
    pub(crate) fn parse(cases: &[(&'static str, Case)]) -> Result<Self> {
        let (mut job, mut size, mut particles, mut named) = (Job::new(), None, None, Vec::new());
        let mut arguments = std::env::args().skip(1);
        while let Some(argument) = arguments.next() {
            let mut value = || arguments.next().unwrap_or_default();
            match &argument[..] {
                "--bench" => {}
                "--device" => job = job.device(value().parse()?),
                "--threads" => job = job.threads(value().parse().map_err(Error::other)?),
                "--size" => size = Some(value().parse().map_err(Error::other)?),
                "--particles" => particles = Some(value().parse().map_err(Error::other)?),
                name => match cases.iter().find(|(known, _)| *known == name) {
                    Some(case) => named.push(*case),
                    None => return Err(Error::other(format_args!("there is no case `{name}`"))),
                },
            }
        }
        Ok(Self { job, size, particles, named })
    }

    pub(crate) fn cases_or(&self, usual: &[(&'static str, Case)]) -> Vec<(&'static str, Case)> {
        if self.named.is_empty() { usual } else { &self.named }.to_vec()
    }
}

pub(crate) fn on_gpu(context: &Context) -> bool {
    context.device().kind() == DeviceKind::Gpu
}

/// The median time of `work` on the slowest rank. A GPU runs it `batch` times between two waits.
pub(crate) fn time(
    context: &Context,
    batch: usize,
    mut work: impl FnMut() -> Result<()>,
) -> Result<f64> {
    let batch = if on_gpu(context) { batch } else { 1 };
    let mut times = Vec::new();
    for _ in 0..WARM_UPS + ROUNDS {
        context.communicator().barrier()?;
        let start = Instant::now();
        (0..batch).try_for_each(|_| work())?;
        context.device().fence()?;
        times.push(start.elapsed().as_secs_f64() / batch as f64);
    }
    times.drain(..WARM_UPS);
    times.sort_by(f64::total_cmp);
    context.communicator().all_reduce(times[ROUNDS / 2], f64::max)
}

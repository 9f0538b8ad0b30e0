//! Starting and ending the ranks of a job.

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use super::communicator::Communicator;
use super::completion::Ending;
use super::farewell::Farewell;
use super::launcher::Launcher;
use super::outcome::{self, Body, Failure, GRACE, Outcome, Part, Verdict};
use super::threads::Threads;
use crate::error::{Error, Result, bail, error};

const MAX_THREAD_RANKS: usize = 1024;
/// What the main thread usually has, so that a program that runs on one rank runs on several.
const STACK_BYTES: usize = 8 << 20;

/// Which ranks a job asks for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ranks {
    /// So many threads of this process.
    pub(crate) threads: Option<usize>,
    /// A launcher's other processes are no part of the job.
    pub(crate) is_independent: bool,
}

/// Runs `body` on every rank, and returns the results of the ranks in this process.
///
/// Under a launcher the ranks are MPI's, and a failure that they do not all share aborts the job.
/// Otherwise they are threads. A thread cannot be stopped from outside, so after a failure this
/// waits until each of the others has returned or needs a message.
pub(crate) fn launch<R: Send>(
    ranks: Ranks,
    body: &(dyn Fn(Communicator) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    run(ranks, body, |_| ()).map_err(|failure| failure.error)
}

/// Like [`launch`], but a failure is printed once and ends all processes, whatever their ranks do.
pub(crate) fn launch_or_exit(ranks: Ranks, body: &(dyn Fn(Communicator) -> Result<()> + Sync)) {
    if let Err(failure) = run(ranks, body, |error| exit(error.into())) {
        exit(failure);
    }
}

fn exit(Failure { error, part }: Failure) -> ! {
    match part {
        Part::Print => outcome::print(&error),
        Part::Leave => {}
        Part::Linger => thread::sleep(2 * GRACE),
    }
    std::process::exit(error.exit_status())
}

/// `on_overdue` gets the job's error if some thread ranks are still running after the grace.
fn run<R: Send>(ranks: Ranks, body: Body<R>, on_overdue: fn(Error)) -> Result<Vec<R>, Failure> {
    let thread_ranks = ranks.threads.unwrap_or(1);
    match Launcher::detect().filter(|_| !ranks.is_independent) {
        // One process needs no MPI, which may not even start if its variables were only inherited.
        #[cfg(feature = "mpi")]
        Some(launcher) if launcher.size != Some(1) => {
            super::mpi::run(&launcher, thread_ranks, body)
        }
        #[cfg(not(feature = "mpi"))]
        Some(launcher) if launcher.has_several() => Err(launcher.refuse(error!(
            InvalidInput,
            "this program was {}, but it was built without MPI, so each would do the whole job \
             alone; build it with `--features mpi`, start one process, or set \
             HALOFIELD_INDEPENDENT=1 if each is to run alone",
            launcher.describe()
        ))),
        _ => Ok(run_threads(thread_ranks, body, on_overdue)?),
    }
}

pub(super) fn check_thread_ranks(ranks: usize) -> Result<()> {
    if !(1..=MAX_THREAD_RANKS).contains(&ranks) {
        bail!(InvalidInput, "{ranks} thread ranks were asked for; choose 1 to {MAX_THREAD_RANKS}");
    }
    Ok(())
}

fn run_threads<R: Send>(ranks: usize, body: Body<R>, on_overdue: fn(Error)) -> Result<Vec<R>> {
    check_thread_ranks(ranks)?;
    if ranks == 1 {
        let (outcome, value) = Outcome::of(body, &Communicator::single());
        return conclude(&[Some(outcome)], vec![value]);
    }
    let threads = &Threads::new(ranks);
    let (reporter, reports) = mpsc::channel();
    let report = &|rank, (outcome, value): (Outcome, Option<(R, Farewell)>)| {
        threads.end(rank, outcome.ending());
        reporter.send((rank, outcome, value)).expect("the receiver outlives the ranks");
    };
    thread::scope(|scope| {
        for rank in 0..ranks {
            let builder = thread::Builder::new().name(format!("rank {rank}"));
            let run_rank = move || report(rank, Outcome::of(body, &threads.communicator(rank)));
            if let Err(cause) = builder.stack_size(STACK_BYTES).spawn_scoped(scope, run_rank) {
                let error = error!(
                    OutOfMemory,
                    "its thread could not be started: {cause}; use fewer than {ranks} thread ranks"
                );
                report(rank, (Outcome::Failed(error), None));
            }
        }
        supervise(threads, ranks, &reports, on_overdue)
    })
}

/// A thread's rank, how it ended, and what it returned.
type Report<R> = (usize, Outcome, Option<(R, Farewell)>);

/// Collects the report of every thread rank, and stops the job if a failure does not.
fn supervise<R>(
    threads: &Threads,
    ranks: usize,
    reports: &mpsc::Receiver<Report<R>>,
    on_overdue: fn(Error),
) -> Result<Vec<R>> {
    let mut outcomes = vec![None; ranks];
    let mut values: Vec<_> = (0..ranks).map(|_| None).collect();
    let mut deadline: Option<Instant> = None;
    while outcomes.contains(&None) {
        let report = match deadline {
            Some(at) => reports.recv_timeout(at.saturating_duration_since(Instant::now())).ok(),
            None => reports.recv().ok(),
        };
        if let Some((rank, outcome, value)) = report {
            if outcome.error().is_some() {
                deadline.get_or_insert_with(|| Instant::now() + GRACE);
            }
            (outcomes[rank], values[rank]) = (Some(outcome), value);
        } else if let Some(verdict) = Verdict::on(&outcomes) {
            on_overdue(verdict.into_error());
            // Ranks that need nothing from the failed one would otherwise go on for ever.
            (0..ranks).for_each(|rank| threads.end(rank, Ending::Failed));
            deadline = None;
        }
    }
    conclude(&outcomes, values)
}

fn conclude<R>(outcomes: &[Option<Outcome>], values: Vec<Option<(R, Farewell)>>) -> Result<Vec<R>> {
    if let Some(verdict) = Verdict::on(outcomes) {
        return Err(verdict.into_error());
    }
    let (values, farewells): (Vec<_>, Vec<_>) = values.into_iter().flatten().unzip();
    if Outcome::all_returned(outcomes) {
        farewells.iter().try_for_each(Farewell::check)?;
    }
    Ok(values)
}

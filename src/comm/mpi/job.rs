//! Starting and ending a job whose ranks are MPI processes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use super::MpiRank;
use super::other_threads::BEFORE_MPI;
use super::packet::Packet;
use super::wire::{self, Wire};
use crate::comm::communicator::Communicator;
use crate::comm::farewell::Farewell;
use crate::comm::launch::check_thread_ranks;
use crate::comm::launcher::Launcher;
use crate::comm::outcome::{self, Body, Failure, GRACE, Outcome, Part};
use crate::error::{Error, Result, error, lock};

/// How long a failed rank leaves the abort to the one that is to blame.
const LAST_RESORT: Duration = Duration::from_secs(10);
/// How long a failed rank waits for all to end, before it tells each of them.
const BEFORE_TELLING_ALL: Duration = Duration::from_millis(250);

/// Time for the launcher to pass the message on before it kills the job.
const BEFORE_ABORT: Duration = Duration::from_millis(50);

static JOB_IS_RUNNING: AtomicBool = AtomicBool::new(false);
/// All processes, for use between jobs. Set only if MPI is ours to finalise.
static PROCESSES: OnceLock<Communicator> = OnceLock::new();

pub(in crate::comm) fn run<R>(
    launcher: &Launcher,
    thread_ranks: usize,
    body: Body<R>,
) -> Result<Vec<R>, Failure> {
    if JOB_IS_RUNNING.swap(true, Ordering::AcqRel) {
        let error = error!(InvalidInput, "this MPI process already runs a job; run one at a time");
        return Err(error.into());
    }
    let result = join(launcher).and_then(|rank| run_body(&rank, thread_ranks, body));
    JOB_IS_RUNNING.store(false, Ordering::Release);
    result
}

/// Connects to the other processes. MPI can start only once, so it stays up until the exit.
fn join(launcher: &Launcher) -> Result<Arc<MpiRank>, Failure> {
    LazyLock::force(&BEFORE_MPI);
    if wire::initialise(finalise_at_exit)? {
        let processes = MpiRank::without_probes(Wire::duplicate_world()?).communicator();
        PROCESSES.get_or_init(|| processes);
    }
    if let Some(processes) = PROCESSES.get() {
        let Attendance { first_staying, first_exiting } = attendance(processes, false)?;
        if let Some(rank) = first_exiting {
            let error = error!(
                Communication,
                "rank {rank} is exiting while others start another job; start it on every rank"
            );
            let is_first = first_staying == Some(processes.rank());
            return Err(Failure { error, part: if is_first { Part::Print } else { Part::Leave } });
        }
    }
    let wire = Wire::duplicate_world()?;
    if wire.size != launcher.size.unwrap_or(wire.size) || wire.size <= launcher.rank {
        return Err(launcher.refuse(error!(
            InvalidInput,
            "this program was {}, but its MPI library ({}) counts {}; start it with the launcher \
             of that library, or build it again with MPICC set to the launcher's mpicc; under \
             srun, try --mpi=pmix or --mpi=pmi2; or set HALOFIELD_INDEPENDENT=1 if each process is \
             to run alone",
            launcher.describe(),
            wire::library_name(),
            wire.size
        )));
    }
    Ok(MpiRank::new(wire))
}

fn run_body<R>(rank: &Arc<MpiRank>, thread_ranks: usize, body: Body<R>) -> Result<Vec<R>, Failure> {
    lock(&rank.engine).will_end = true;
    let communicator = rank.communicator();
    let (outcome, value) = match check_no_thread_ranks(thread_ranks, communicator.ranks()) {
        Ok(()) => Outcome::of(body, &communicator),
        Err(error) => (Outcome::Failed(error), None),
    };
    let (value, farewell) = value.unzip();
    let finding =
        end_together(rank, communicator.rank(), &outcome, farewell).unwrap_or_else(|error| {
            let error = outcome.error().cloned().unwrap_or(error);
            abort(rank, &error.context(format_args!("rank {}", communicator.rank())))
        });
    match outcome.error().cloned().or(finding) {
        None => Ok(value.into_iter().collect()),
        Some(error) => {
            let part = if communicator.rank() == 0 { Part::Print } else { Part::Leave };
            Err(Failure { error, part })
        }
    }
}

fn check_no_thread_ranks(thread_ranks: usize, processes: usize) -> Result<()> {
    check_thread_ranks(thread_ranks)?;
    if thread_ranks > 1 {
        return Err(error!(
            InvalidInput,
            "{thread_ranks} thread ranks were asked for in a job of {processes} MPI ranks; ranks \
             are threads or processes, so leave out the thread ranks or the launcher"
        ));
    }
    Ok(())
}

/// Returns `Ok` once all ranks have ended alike and no message is left, with any difference in their
/// last calls. Otherwise it returns an error on the one rank that should abort, and keeps the others
/// here until it has.
fn end_together(
    rank: &MpiRank,
    own_rank: usize,
    outcome: &Outcome,
    farewell: Option<Farewell>,
) -> Result<Option<Error>> {
    lock(&rank.engine).end(outcome)?;
    let ended_at = Instant::now();
    // Higher ranks wait longer, so that few of many failed ones tell all.
    let turn = BEFORE_TELLING_ALL * (16 + (own_rank + 1).ilog2()) / 16;
    let mut has_told_all = false;
    let mut all = None;
    rank.progress_until(|engine| {
        all = engine.tally(0, outcome)?;
        let is_lowest = engine.ending.lowest_failed == Some(own_rank);
        let waited = ended_at.elapsed();
        if all.is_none()
            && is_lowest
            && waited > turn
            && !std::mem::replace(&mut has_told_all, true)
        {
            engine.tell_end_to_all()?;
        }
        let is_to_blame = match &all {
            Some(all) if all.is_alike => return Ok(true),
            Some(all) => is_lowest && all.rank == own_rank,
            None => is_lowest && waited > GRACE,
        };
        Ok((is_to_blame && !engine.ending.someone_aborts)
            || (outcome.error().is_some() && waited > LAST_RESORT))
    })?;
    let Some(all) = all.filter(|all| all.is_alike) else {
        return Err(outcome.error().cloned().expect("only a rank that has failed gives up"));
    };
    let farewell = farewell.filter(|_| all.outcome == Outcome::Returned);
    let finding = farewell.and_then(|farewell| farewell.check().err());
    let finding = finding.map_or(Outcome::Returned, Outcome::Failed);
    lock(&rank.engine).close()?;
    let mut first = None;
    rank.progress_until(|engine| {
        first = engine.tally(1, &finding)?;
        Ok(first.is_some() && engine.is_quiet())
    })?;
    Ok(first.and_then(|first| first.outcome.error().cloned()))
}

fn abort(rank: &MpiRank, error: &Error) -> ! {
    let mut engine = lock(&rank.engine);
    let (own, size) = engine.place();
    // If MPI itself has failed, the worst outcome is that the error is printed twice.
    let _ = (1..size).try_for_each(|step| engine.tell((own + step) % size, &Packet::Aborting));
    drop(engine);
    outcome::print(error);
    let printed_at = Instant::now();
    let _ = rank.progress_until(|_| Ok(printed_at.elapsed() > BEFORE_ABORT));
    wire::abort(error.exit_status())
}

struct Attendance {
    first_staying: Option<usize>,
    first_exiting: Option<usize>,
}

/// Called before every job and at the exit, so that no process finalises while another waits.
fn attendance(processes: &Communicator, is_exiting: bool) -> Result<Attendance> {
    let mut firsts = [usize::MAX; 2];
    firsts[usize::from(is_exiting)] = processes.rank();
    let firsts = processes.all_reduce(firsts, |a, b| [a[0].min(b[0]), a[1].min(b[1])])?;
    let [first_staying, first_exiting] = firsts.map(|rank| (rank != usize::MAX).then_some(rank));
    Ok(Attendance { first_staying, first_exiting })
}

extern "C" fn finalise_at_exit() {
    // An exit from inside a job skips MPI_Finalize, which makes the launcher end the other ranks.
    if JOB_IS_RUNNING.swap(true, Ordering::AcqRel) {
        return;
    }
    let Some(processes) = PROCESSES.get() else { return };
    while attendance(processes, true).is_ok_and(|all| all.first_staying.is_some()) {}
    wire::finalise();
}

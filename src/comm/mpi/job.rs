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
use crate::comm::outcome::{self, Body, Failure, GRACE, Outcome, Part, Verdict};
use crate::error::{Error, Result, error, lock};

/// How long a failed rank leaves the abort to the one that is to blame.
const LAST_RESORT: Duration = Duration::from_secs(10);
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
    let communicator = rank.communicator();
    let (outcome, value) = match check_no_thread_ranks(thread_ranks, communicator.ranks()) {
        Ok(()) => Outcome::of(body, &communicator),
        Err(error) => (Outcome::Failed(error), None),
    };
    let (value, farewell) = value.unzip();
    if let Err(error) = end_together(rank, communicator.rank(), &outcome, farewell) {
        let error = outcome.error().cloned().unwrap_or(error);
        abort(rank, &error.context(format_args!("rank {}", communicator.rank())));
    }
    let finding = lock(&rank.engine).last_findings.pop_first().map(|(_, error)| error);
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

/// Returns `Ok` once all ranks have ended alike and no message is left. Otherwise it returns an
/// error on the one rank that should abort, and keeps the others here until it has.
fn end_together(
    rank: &MpiRank,
    own_rank: usize,
    outcome: &Outcome,
    farewell: Option<Farewell>,
) -> Result<()> {
    lock(&rank.engine).end(outcome)?;
    let ended_at = Instant::now();
    let mut is_alike = false;
    rank.progress_until(|engine| {
        let all_have_ended = !engine.outcomes.contains(&None);
        let verdict = Verdict::on(&engine.outcomes);
        is_alike = all_have_ended && verdict.as_ref().is_none_or(|verdict| verdict.is_shared);
        let is_to_blame = verdict.is_some_and(|verdict| verdict.rank == own_rank)
            && matches!(outcome, Outcome::Failed(_))
            && !engine.someone_aborts;
        is_alike
            || (is_to_blame && (all_have_ended || ended_at.elapsed() > GRACE))
            || (outcome.error().is_some() && ended_at.elapsed() > LAST_RESORT)
    })?;
    if let Some(error) = outcome.error().filter(|_| !is_alike) {
        return Err(error.clone());
    }
    let all_returned = Outcome::all_returned(&lock(&rank.engine).outcomes);
    let finding = farewell.filter(|_| all_returned).and_then(|farewell| farewell.check().err());
    lock(&rank.engine).close(finding)?;
    rank.progress_until(|engine| engine.ranks_closed == engine.outcomes.len() && engine.is_quiet())
}

fn abort(rank: &MpiRank, error: &Error) -> ! {
    // If MPI itself has failed, the worst outcome is that the error is printed twice.
    let _ = lock(&rank.engine).tell_everyone(&Packet::Aborting);
    outcome::print(error);
    let printed_at = Instant::now();
    let _ = rank.progress_until(|_| printed_at.elapsed() > BEFORE_ABORT);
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

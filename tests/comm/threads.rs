//! Communication between threads as ranks.

use crate::suite::assert_mentions;
use crate::{calls, mpirun, suite};
use halofield::{Communicator, DeviceKind, Error, ErrorKind, Job, Result};

fn job() -> Job {
    Job::new().device(DeviceKind::Serial)
}

fn launch<R: Send>(
    ranks: usize,
    body: impl Fn(Communicator) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    job().ranks(ranks).try_run(|context| body(context.communicator().clone()))
}

fn launch_or_exit(ranks: usize, body: impl Fn(Communicator) -> Result<()> + Sync) {
    job().ranks(ranks).run(|context| body(context.communicator().clone()))
}

macro_rules! on_each_number_of_ranks {
    ($($case:ident)*) => {$(
        #[test]
        fn $case() {
            for ranks in [1, 2, 3, 4, 7, 12] {
                launch(ranks, suite::$case).unwrap_or_else(|error| panic!("{ranks} ranks: {error}"));
            }
        }
    )*};
}
suite::with_every_case!(on_each_number_of_ranks);

#[test]
fn many_alternating_exchanges() {
    launch(3, suite::many_alternating_exchanges).unwrap();
}

#[test]
fn a_message_above_2_gib() {
    launch(2, suite::a_message_above_2_gib).unwrap();
}

#[test]
fn results_come_in_rank_order() {
    assert_eq!(launch(3, |all| Ok((all.rank(), all.ranks()))).unwrap(), [(0, 3), (1, 3), (2, 3)]);
}

#[test]
fn one_rank_runs_on_the_calling_thread() {
    let here = std::thread::current().id();
    assert_eq!(launch(1, |_| Ok(std::thread::current().id())).unwrap(), [here]);
}

#[test]
fn absurd_numbers_of_ranks_are_refused() {
    for ranks in [0, 1_000_000] {
        let error = launch(ranks, |_| Ok(())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_mentions(error, &[&ranks.to_string(), "1 to 1024"]);
    }
}

#[test]
fn the_cause_of_a_failure_is_reported_and_not_its_echoes() {
    for ranks in [2, 3, 7, 12] {
        let fail = |all| suite::sum_without_rank_1(all, || Err(Error::new(ErrorKind::Io, "full")));
        assert_eq!(launch(ranks, fail), Err(Error::new(ErrorKind::Io, "rank 1: full")));
        let panic = |all| suite::sum_without_rank_1(all, || panic!("oh no"));
        assert_eq!(launch(ranks, panic), Err(Error::other("rank 1: panicked: oh no")));
    }
}

#[test]
fn a_shared_error_names_no_rank() {
    for ranks in [1, 2, 7] {
        let error = launch(ranks, |all| all.agree(suite::bad_input(all.clone()))).unwrap_err();
        assert_eq!(error.to_string(), "the step is negative");
    }
}

#[test]
fn a_failure_stops_ranks_that_only_talk_to_each_other() {
    let error = launch(3, |all| -> Result<()> {
        let group = all.split(all.rank() / 2, 0)?;
        while all.rank() < 2 {
            group.barrier()?;
        }
        Err(Error::other("full"))
    });
    assert_eq!(error, Err(Error::other("rank 2: full")));
}

#[test]
fn returning_early_is_an_error_that_names_both_ranks() {
    let error = launch(3, |all| suite::sum_without_rank_1(all, || Ok(()))).unwrap_err();
    assert_mentions(error, &["rank 1 has returned", "rank 0 waits to receive", "all_reduce"]);
    let error = launch(2, suite::send_to_a_rank_that_returns).unwrap_err();
    assert_mentions(error, &["rank 1 has returned", "rank 0 waits to send", "tag 4"]);
}

#[test]
fn different_collectives_are_an_error() {
    let error = launch(2, suite::call_different_collectives).unwrap_err();
    assert_mentions(error, &["barrier", "all_gather"]);
}

#[test]
fn ranks_that_disagree_get_an_error_that_names_both_calls() {
    for (ranks, device) in [(2, DeviceKind::Serial), (3, DeviceKind::Cpu), (7, DeviceKind::Serial)]
    {
        for (program, mentions) in calls::DISAGREEMENTS {
            let outcome = job().ranks(ranks).device(device).try_run(program);
            let error = outcome.expect_err(&format!("{mentions:?} on {ranks} ranks"));
            assert_eq!(error.kind(), ErrorKind::Communication, "{error}");
            assert_mentions(error, mentions);
        }
    }
}

#[test]
fn ranks_that_only_seem_to_disagree_get_none() {
    for ranks in [2, 3, 5] {
        job().ranks(ranks).try_run(calls::ranks_that_only_seem_to_disagree).unwrap();
    }
}

#[test]
#[cfg(feature = "gpu")]
fn calls_are_compared_on_gpus_too() {
    let job = job().ranks(2).device(DeviceKind::Gpu);
    job.try_run(calls::ranks_that_only_seem_to_disagree).unwrap();
    for (program, mentions) in &calls::DISAGREEMENTS[..3] {
        assert_mentions(job.try_run(program).unwrap_err(), mentions);
    }
}

#[test]
fn a_call_is_named_after_thousands_of_others() {
    let error = launch(2, |all| {
        for length in (0..5000).chain([3]) {
            all.all_reduce_each(&vec![(); length], |(), ()| ())?;
        }
        all.all_reduce_each(&vec![(); 4 + all.rank()], |(), ()| ())
    });
    assert_mentions(error.unwrap_err(), &["all_reduce_each of 4", "all_reduce_each of 5"]);
}

#[test]
fn lists_are_joined_position_by_position_in_rank_order() {
    for (ranks, digits) in [(1, [1, 9]), (3, [123, 987]), (5, [12345, 98765])] {
        let append = |a: u64, b: u64| a * 10u64.pow(b.ilog10() + 1) + b;
        let own = |rank: u64| [1 + rank, 9 - rank];
        let joined = launch(ranks, |all| all.all_reduce_each(&own(all.rank() as u64), append));
        assert_eq!(joined.unwrap(), vec![digits; ranks]);
    }
    assert_eq!(launch(2, |all| all.all_reduce_each(&[], f64::max)).unwrap(), [[0.0; 0]; 2]);
}

#[test]
fn a_deadlock_is_an_error() {
    let error = launch(3, |all| {
        let pair = all.split(all.rank() / 2, 0)?;
        if all.rank() < 2 { calls::wait_in_a_circle(pair) } else { Ok(()) }
    });
    let waits =
        ["deadlock", "rank 0 waits to receive from rank 1", "rank 1 waits to send to rank 0"];
    assert_mentions(error.unwrap_err(), &waits);
    assert_mentions(Communicator::single().receive::<u8>(0, 0).unwrap_err(), &["deadlock"]);
}

#[test]
fn a_slow_rank_is_not_a_deadlock() {
    launch(3, calls::wait_for_a_slow_rank).unwrap();
}

#[test]
fn a_failure_ends_the_process_while_others_compute() {
    if mpirun::is_rerun() {
        return launch_or_exit(3, suite::fail_while_others_compute);
    }
    let job = mpirun::rerun(&[]);
    assert_eq!((job.only_error(), job.status.code()), ("rank 1: the disk is full", Some(1)));
}

#[test]
fn bad_input_is_printed_once() {
    if mpirun::is_rerun() {
        return launch_or_exit(4, suite::bad_input);
    }
    let job = mpirun::rerun(&[]);
    assert_eq!((job.only_error(), job.status.code()), ("the step is negative", Some(2)));
}

#[test]
#[cfg(not(feature = "mpi"))]
fn a_build_without_mpi_refuses_several_processes() {
    if mpirun::is_rerun() {
        return launch_or_exit(1, |_| Ok(()));
    }
    let as_process = |rank, size| {
        let variables = [("OMPI_COMM_WORLD_RANK", rank), ("OMPI_COMM_WORLD_SIZE", size)];
        mpirun::rerun(&variables)
    };
    let (first, second) = (as_process("0", "2"), as_process("1", "2"));
    assert_mentions(first.only_error(), &["2 processes", "--features mpi"]);
    assert_eq!((second.status.code(), second.stderr.as_str()), (Some(2), ""));
    as_process("0", "1").assert_success();
}

//! Communication between MPI processes. Each test runs itself again under `mpirun`.

use crate::mpirun::{Finished, is_rerun, mpirun};
use crate::suite::assert_mentions;
use crate::{calls, mpirun, suite};
use halofield::{Communicator, Context, DeviceKind, Error, ErrorKind, Job, Result};
use mpi::traits::{AsRaw as _, Communicator as _, CommunicatorCollectives as _};

fn job() -> Job {
    Job::new().device(DeviceKind::Serial)
}

fn launch<R: Send>(
    thread_ranks: Option<usize>,
    body: impl Fn(Communicator) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let job = thread_ranks.into_iter().fold(job(), Job::ranks);
    job.try_run(|context| body(context.communicator().clone()))
}

fn launch_or_exit(body: impl Fn(Communicator) -> Result<()> + Sync) {
    job().run(|context| body(context.communicator().clone()))
}

/// Defines a test in which `$ranks` processes run `$body`, and `$check` looks at how they ended.
macro_rules! job_test {
    ($name:ident, $ranks:expr, $body:expr, $check:expr) => {
        #[test]
        fn $name() {
            if is_rerun() {
                return launch_or_exit($body);
            }
            let check: fn(&Finished) = $check;
            check(&mpirun($ranks));
        }
    };
}

macro_rules! one_job_after_another {
    ($($case:ident)*) => {
        #[test]
        fn the_suite_passes() {
            if is_rerun() {
                $(launch(None, suite::$case).expect(stringify!($case));)*
                return;
            }
            for ranks in [1, 2, 3, 4, 7, 12] {
                mpirun(ranks).assert_success();
            }
        }
    };
}
suite::with_every_case!(one_job_after_another);

job_test!(many_exchanges, 2, suite::many_alternating_exchanges, Finished::assert_success);
job_test!(a_message_above_2_gib, 2, suite::a_message_above_2_gib, Finished::assert_success);

job_test!(
    a_panic_before_a_sum_ends_the_job,
    3,
    |all| suite::sum_without_rank_1(all, || panic!("oh no")),
    |job| assert_eq!(job.only_error(), "rank 1: panicked: oh no")
);

job_test!(
    an_error_before_a_sum_ends_the_job,
    7,
    |all| suite::sum_without_rank_1(all, || Err(Error::other("full"))),
    |job| assert_eq!(job.only_error(), "rank 1: full")
);

job_test!(an_error_ends_the_job_while_others_compute, 3, suite::fail_while_others_compute, |job| {
    assert_eq!(job.only_error(), "rank 1: the disk is full")
});

job_test!(
    different_errors_are_printed_once,
    4,
    |all| Err(Error::other(format_args!("no file {}", all.rank()))),
    |job| assert_mentions(job.only_error(), &["rank ", ": no file "])
);

job_test!(
    returning_before_a_sum_names_both_ranks,
    3,
    |all| suite::sum_without_rank_1(all, || Ok(())),
    |job| assert_mentions(job.only_error(), &["rank 1 has returned", "rank 0 waits to receive"])
);

job_test!(
    returning_before_a_receive_names_both_ranks,
    2,
    suite::send_to_a_rank_that_returns,
    |job| { assert_mentions(job.only_error(), &["rank 1 has returned", "rank 0 waits to send"]) }
);

job_test!(different_collectives_are_an_error, 2, suite::call_different_collectives, |job| {
    assert_mentions(job.only_error(), &["barrier", "all_gather"])
});

job_test!(
    ranks_that_disagree_get_an_error_that_names_both_calls,
    2,
    |all| {
        for (program, mentions) in calls::DISAGREEMENTS {
            // Its ranks are out of step afterwards, so each program has a group of its own.
            let group = Context::new(all.split(0, 0)?, halofield::Device::serial())?;
            let outcome = program(&group).and(group.communicator().barrier());
            let errors = all.all_gather(format!("{outcome:?}").as_bytes())?.concat();
            assert_mentions(String::from_utf8_lossy(&errors), mentions);
        }
        Ok(())
    },
    Finished::assert_success
);

job_test!(
    a_reduction_on_one_rank_before_a_stencil_ends_the_job,
    4,
    |all| {
        let wrong =
            calls::DISAGREEMENTS.iter().find(|(_, calls)| *calls == ["`max`", "stencil `a`"]);
        wrong.unwrap().0(&Context::new(all, halofield::Device::serial())?)
    },
    |job| assert_mentions(job.only_error(), &["`max`", "stencil `a`"])
);

job_test!(
    ranks_that_only_seem_to_disagree_get_no_error,
    5,
    |all| calls::ranks_that_only_seem_to_disagree(&Context::new(all, halofield::Device::serial())?),
    Finished::assert_success
);

job_test!(
    a_last_call_that_only_sends_is_compared_too,
    2,
    |all| all.broadcast(all.rank(), vec![1_u8]).map(drop),
    |job| assert_mentions(job.only_error(), &["end of the job", "broadcast from rank 1"])
);

job_test!(a_circle_of_waits_ends_the_job, 5, calls::wait_in_a_circle, |job| {
    let waits =
        ["deadlock", "rank 4 waits to receive from rank 0", "rank 1 waits to send to rank 2"];
    assert_mentions(job.only_error(), &waits)
});

job_test!(
    ranks_that_each_wait_for_the_others_broadcast_end_the_job,
    2,
    |all| all.broadcast(1 - all.rank(), vec![1_u8]).map(drop),
    |job| assert_mentions(job.only_error(), &["deadlock", "from rank 0 of", "from rank 1 of"])
);

job_test!(a_slow_rank_is_not_a_deadlock, 4, calls::wait_for_a_slow_rank, Finished::assert_success);

#[test]
fn a_slow_thread_of_a_rank_is_not_a_deadlock() {
    if is_rerun() {
        return Job::new().threads(2).run(calls::wait_for_a_slow_thread);
    }
    mpirun(2).assert_success();
}

#[test]
fn nor_is_a_slow_thread_from_before_the_job() {
    if is_rerun() {
        let (to_worker, work) = std::sync::mpsc::channel::<Communicator>();
        std::thread::spawn(move || {
            let all = work.recv().ok()?;
            std::thread::sleep(calls::SLOW);
            all.send(1, 0, vec![7_u8]).ok()
        });
        return job().run(|context| {
            let all = context.communicator();
            match all.rank() {
                0 => to_worker.send(all.clone()).unwrap(),
                _ => assert_eq!(all.receive::<u8>(0, 0)?, [7]),
            }
            all.barrier()
        });
    }
    mpirun(2).assert_success();
}

job_test!(bad_input_is_printed_once_without_an_abort, 4, suite::bad_input, |job| {
    assert_eq!((job.only_error(), job.status.code()), ("the step is negative", Some(2)));
    assert!(!job.stderr.to_lowercase().contains("mpi_abort"), "{}", job.stderr);
});

job_test!(
    an_exit_inside_the_job_ends_it,
    2,
    |all| suite::sum_without_rank_1(all, || std::process::exit(3)),
    |job| assert!(!job.status.success())
);

#[test]
fn a_shared_error_is_returned_and_any_other_aborts() {
    if is_rerun() {
        assert_eq!(launch(None, suite::bad_input).unwrap_err().to_string(), "the step is negative");
        let error = launch(Some(2), |_| Ok(())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_mentions(error, &["2 thread ranks", "3 MPI ranks"]);

        let escaped = launch(None, Ok).unwrap();
        assert_eq!(escaped.len(), 1);
        assert_mentions(escaped[0].barrier().unwrap_err(), &["has ended"]);

        let _ = launch(None, |all| if all.rank() == 2 { suite::bad_input(all) } else { Ok(()) });
        return println!("survived");
    }
    let job = mpirun(3);
    assert_eq!(job.only_error(), "rank 2: the step is negative");
    assert_eq!(job.status.code(), Some(2));
    assert!(!job.stdout.contains("survived"));
}

#[test]
fn a_second_job_without_one_rank_is_an_error() {
    if is_rerun() {
        if launch(None, |all| Ok(all.rank())).unwrap() != [0] {
            launch_or_exit(|all| all.barrier());
        }
        return;
    }
    let job = mpirun(3);
    assert_mentions(job.only_error(), &["rank 0 is exiting"]);
}

#[test]
fn the_launcher_of_another_mpi_is_refused() {
    if is_rerun() {
        return launch_or_exit(|_| Ok(()));
    }
    // A launcher that the library does not understand leaves it alone in its world.
    let is_open_mpi = mpi::environment::library_version().unwrap().contains("Open MPI");
    let variables = match is_open_mpi {
        true => [("PMI_RANK", "0"), ("PMI_SIZE", "2")],
        false => [("OMPI_COMM_WORLD_RANK", "0"), ("OMPI_COMM_WORLD_SIZE", "2")],
    };
    let job = mpirun::rerun(&variables);
    assert_mentions(job.only_error(), &["2 processes", "counts 1", "MPICC"]);
    assert_eq!(job.status.code(), Some(2));
}

#[test]
fn a_process_that_runs_alone_starts_no_mpi() {
    if is_rerun() {
        assert_eq!(launch(None, |all| Ok(all.ranks())).unwrap(), [1]);
        return assert!(!mpi::environment::is_initialized());
    }
    for variables in [
        &[("PMI_RANK", "0"), ("PMI_SIZE", "1")][..],
        &[("PMI_RANK", "3"), ("PMI_SIZE", "8"), ("HALOFIELD_INDEPENDENT", "1")],
        &[("SLURM_PROCID", "0"), ("SLURM_STEP_NUM_TASKS", "8"), ("SLURM_PTY_PORT", "40000")],
    ] {
        mpirun::rerun(variables).assert_success();
    }
}

#[test]
fn the_caller_can_own_mpi() {
    if !is_rerun() {
        return mpirun(4).assert_success();
    }
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let world = universe.world();
    let half = world.split_by_color(mpi::topology::Color::with_value(world.rank() % 2)).unwrap();
    // SAFETY: `half` is live whenever this is called.
    let duplicate = || unsafe { Communicator::from_mpi(mpi::ffi::RSMPI_Comm_c2f(half.as_raw())) };
    let ours = duplicate().unwrap();
    assert_eq!((ours.rank(), ours.ranks()), (half.rank() as usize, 2));

    // The original outlives one duplicate, and another outlives the original.
    drop(duplicate().unwrap());
    half.barrier();
    drop(half);
    suite::messages_of_any_length_go_around_a_ring(ours.clone()).unwrap();

    let from_elsewhere = std::thread::scope(|scope| scope.spawn(|| ours.barrier()).join().unwrap());
    assert_mentions(from_elsewhere.unwrap_err(), &["thread level", "Serialized"]);
    suite::split_groups_are_ordered_and_separate(ours.clone()).unwrap();

    assert_eq!(launch(None, |all| all.all_reduce(1, |a, b| a + b)).unwrap(), [4]);
    // A pool's threads may not call this MPI, so the job's own code stays on this one.
    let sums = halofield::Job::new().threads(2).try_run(|context| {
        let layout = halofield::Layout::builder([300, 200]).build(context)?;
        halofield::Field::from_fn(&layout, |i| i[1])?.sum()
    });
    assert_eq!(sums.unwrap(), [300 * 199 * 100]);

    let unfinished = ours.start_receive(0, 9, vec![0_u8]).unwrap();
    drop(universe);
    assert_mentions(ours.barrier().unwrap_err(), &["MPI_Finalize"]);
    assert_mentions(unfinished.wait().unwrap_err(), &["MPI_Finalize"]);
}

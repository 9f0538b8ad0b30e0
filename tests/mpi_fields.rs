//! Halos, walls and stencils between MPI processes. Each test runs itself again under `mpirun`.

#![cfg(feature = "mpi")]

#[path = "support/halo_suite.rs"]
mod halo_suite;
#[path = "support/mpirun.rs"]
mod mpirun;
#[path = "support/samples.rs"]
mod samples;
#[path = "support/steps_suite.rs"]
mod steps_suite;
#[path = "support/wall_suite.rs"]
mod wall_suite;

use halofield::Result;
use halofield::prelude::*;
use mpirun::{is_rerun, mpirun};

fn halos_and_stencils(context: &Context, rounds: usize) -> Result<()> {
    assert!(context.ranks() > 1, "the ranks of mpirun have not found each other");
    halo_suite::random_fills(context, rounds)?;
    halo_suite::random_stencils(context, rounds)?;
    wall_suite::random_walls_match_one_rank(context, rounds / 2)?;
    wall_suite::random_accumulations_are_adjoint(context, rounds / 2)?;
    steps_suite::random_steps_match_one_by_one(context, rounds / 2)?;
    let alone = Context::new(Communicator::single(), context.device().clone())?;
    assert!(halo_suite::diffusion_bits(context)? == halo_suite::diffusion_bits(&alone)?);
    Ok(())
}

fn check(test: &str, device: DeviceKind, rank_counts: &[usize], rounds: usize) {
    if is_rerun() {
        return Job::new().device(device).run(|context| halos_and_stencils(context, rounds));
    }
    for &ranks in rank_counts {
        mpirun(ranks, test).assert_success();
    }
}

#[test]
fn ghosts_and_stencils_are_right_on_cpus() {
    check("ghosts_and_stencils_are_right_on_cpus", DeviceKind::Cpu, &[2, 3, 4, 7], 12);
}

#[test]
#[cfg(feature = "gpu")]
fn ghosts_and_stencils_are_right_on_gpus() {
    check("ghosts_and_stencils_are_right_on_gpus", DeviceKind::Gpu, &[2, 3], 6);
}

//! Halos, walls and stencils between MPI processes. Each test runs itself again under `mpirun`.

use crate::mpirun::{is_rerun, mpirun};
use crate::{halo_suite, steps_suite, traffic_suite, wall_suite};
use halofield::Result;
use halofield::prelude::*;

fn halos_and_stencils(context: &Context, rounds: usize) -> Result<()> {
    assert!(context.ranks() > 1, "the ranks of mpirun have not found each other");
    halo_suite::random_fills(context, rounds)?;
    halo_suite::random_stencils(context, rounds)?;
    wall_suite::random_walls_match_one_rank(context, rounds / 2)?;
    wall_suite::random_accumulations_are_adjoint(context, rounds / 2)?;
    steps_suite::random_steps_match_one_by_one(context, rounds / 2)?;
    traffic_suite::only_read_components_go(context, rounds / 2)?;
    let face = if context.ranks() == 2 { [400, 350] } else { [50, 45] };
    traffic_suite::unwritten_sides_stay(context, face)?;
    traffic_suite::random_local_changes(context, 4 * rounds)?;
    if context.device().kind() == DeviceKind::Cpu {
        traffic_suite::a_refused_fill_can_be_agreed_on(context)?;
    }
    let alone = Context::new(Communicator::single(), context.device().clone())?;
    assert!(halo_suite::diffusion_bits(context)? == halo_suite::diffusion_bits(&alone)?);
    Ok(())
}

fn check(device: DeviceKind, rank_counts: &[usize], rounds: usize) {
    if is_rerun() {
        return Job::new().device(device).run(|context| halos_and_stencils(context, rounds));
    }
    for &ranks in rank_counts {
        mpirun(ranks).assert_success();
    }
}

#[test]
fn ghosts_and_stencils_are_right_on_cpus() {
    check(DeviceKind::Cpu, &[2, 3, 4, 7], 12);
}

#[test]
#[cfg(feature = "gpu")]
fn ghosts_and_stencils_are_right_on_gpus() {
    check(DeviceKind::Gpu, &[2, 3], 6);
}

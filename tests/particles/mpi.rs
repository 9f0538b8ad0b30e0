//! Particles between MPI processes. Each test runs itself again under `mpirun`.

use crate::mpirun::{is_rerun, mpirun};
use crate::particle_suite::{plasma_bits, random_history, streaming_crowd};
use halofield::Result;
use halofield::particle::Spline;
use halofield::prelude::*;

fn histories_and_bits(context: &Context) -> Result<()> {
    assert!(context.ranks() > 1, "the ranks of mpirun have not found each other");
    random_history::<3>(context, 1, 12)?;
    if context.ranks() <= 3 {
        streaming_crowd(context)?;
    }
    let alone = Context::new(Communicator::single(), context.device().clone())?;
    assert!(
        plasma_bits(context, Spline::Linear, true)? == plasma_bits(&alone, Spline::Linear, false)?
    );
    Ok(())
}

fn check(device: DeviceKind, rank_counts: &[usize]) {
    if is_rerun() {
        return Job::new().device(device).run(histories_and_bits);
    }
    rank_counts.iter().for_each(|&ranks| mpirun(ranks).assert_success());
}

#[test]
fn particles_are_right_on_cpus() {
    check(DeviceKind::Cpu, &[2, 7]);
}

#[test]
#[cfg(feature = "gpu")]
fn particles_are_right_on_gpus() {
    check(DeviceKind::Gpu, &[3]);
}

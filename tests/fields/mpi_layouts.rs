//! Copies and moves between MPI processes. The test runs itself again under `mpirun`.

use crate::layout_suite;
use crate::mpirun::{is_rerun, mpirun};
use crate::samples::{assert_cells, sample, sample_field};
use halofield::Result;
use halofield::fft::{Fft, Transform};
use halofield::prelude::*;

fn copies_and_moves(context: &Context) -> Result<()> {
    assert!(context.ranks() > 1, "the ranks of mpirun have not found each other");
    layout_suite::random_copies([context; 2], 4)?;
    layout_suite::random_parts(context, 4)?;
    layout_suite::random_moves([context; 2], 4)?;

    // Messages so long that a send waits for its receive.
    let cut = |splittable| Layout::builder([300, 500]).splittable(splittable).build(context);
    let mut u = sample_field::<i64, 2>(&cut([true, false])?, 1)?;
    u.move_to(&cut([false, true])?)?;
    assert_cells(&u, &|i| sample(i, 1))
}

#[test]
fn values_arrive_on_other_cuts() {
    if is_rerun() {
        return Job::new().device(DeviceKind::Cpu).run(copies_and_moves);
    }
    for ranks in [2, 5] {
        mpirun(ranks).assert_success();
    }
}

/// The spectrum, the way back from it, and the bytes that MPI has carried for those.
fn transformed(context: &Context) -> Result<(Vec<Complex<f64>>, Vec<f64>, u64)> {
    let layout = Layout::builder([45, 36, 66]).periodic([true; 3]).build(context)?;
    let mut fft = Fft::<f64, Complex<f64>, 3>::new(&layout, [Transform::Fourier; 3])?;
    let mut u = sample_field(&layout, 2)?;
    let mut spectrum = Field::zeros(fft.spectrum_layout())?;
    let before = context.communicator().traffic();
    for _ in 0..2 {
        fft.forward(&u, &mut spectrum)?;
        fft.inverse(&spectrum, &mut u)?;
    }
    let carried = (context.communicator().traffic() - before).over_mpi;
    Ok((spectrum.to_global()?.into_iter().collect(), u.to_global()?.into_iter().collect(), carried))
}

#[test]
fn transforms_on_one_node_copy_through_shared_memory() {
    if is_rerun() {
        return Job::new().device(DeviceKind::Cpu).run(|context| {
            let (spectrum, values, carried) = transformed(context)?;
            let alone =
                transformed(&Context::new(Communicator::single(), context.device().clone())?)?;
            assert!((spectrum, values) == (alone.0, alone.1));
            assert!(carried < 4000 || !cfg!(target_os = "linux"), "{carried} bytes");
            Ok(())
        });
    }
    for ranks in [2, 6] {
        mpirun(ranks).assert_success();
    }
}

//! Copies and moves between MPI processes. The test runs itself again under `mpirun`.

use crate::layout_suite;
use crate::mpirun::{is_rerun, mpirun};
use crate::samples::{assert_cells, sample, sample_field};
use halofield::Result;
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

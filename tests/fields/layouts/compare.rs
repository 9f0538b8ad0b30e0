//! Fields compare by value, with one answer for all ranks.

use halofield::Result;
use halofield::approx::{
    assert_abs_diff_eq, assert_abs_diff_ne, assert_relative_eq, assert_relative_ne,
};
use halofield::prelude::*;

use crate::harness::{Backend, RANK_COUNTS};
use crate::samples::{field_of, sample, sample_field};

cases!(one_cell_decides_on_every_rank, other_points_are_unequal);
cases!([serial]: a_comparison_that_cannot_be_made_panics);

fn one_cell_decides_on_every_rank(backend: &Backend) -> Result<()> {
    for ranks in RANK_COUNTS {
        backend.on_ranks(ranks, |context| {
            let host = Context::new(context.communicator().clone(), Device::serial())?;
            let layout = Layout::builder([5, 2]).build(context)?;
            let columns = Layout::builder([5, 2]).splittable([false, true]).ghost_width(0);
            let value = |i| Complex::new(sample::<f64, 2>(i, 1), 1000.0 + i[0] as f64);
            let u = field_of(&layout, &value)?;
            let others = [Layout::builder([5, 2]).build(&host)?, columns.build(context)?];
            for other in [&layout, &others[0], &others[1]] {
                let with_error = |error: f64| {
                    let error = |i| Complex::new(0.0, if i == Index([4, 1]) { error } else { 0.0 });
                    field_of(other, &|i| value(i) + error(i))
                };
                assert_eq!(u, with_error(0.0)?);
                let (near, broken) = (with_error(1e-6)?, with_error(f64::NAN)?);
                assert_ne!(u, near);
                assert_abs_diff_eq!(u, near, epsilon = 2e-6);
                assert_abs_diff_ne!(u, near, epsilon = 5e-7);
                assert_relative_eq!(u, near, max_relative = 2e-9);
                assert_relative_ne!(near, u, max_relative = 5e-10);
                assert_relative_ne!(broken, broken, max_relative = 1.0);
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn other_points_are_unequal(backend: &Backend) -> Result<()> {
    let checked = backend.on_ranks(3, |context| {
        let torus = |shape| Layout::builder(shape).periodic([true; 2]).build(context);
        let u = Field::<i64, 2>::zeros(&torus([4, 6])?)?;
        assert_ne!(u, Field::zeros(&torus([6, 4])?)?);
        assert_ne!(u, Field::zeros(&u.layout().with_centring(Centring::NODE))?);
        Ok(())
    });
    checked.map(drop)
}

fn a_comparison_that_cannot_be_made_panics(backend: &Backend) -> Result<()> {
    let outcome = backend.on_ranks(2, |context| {
        let u = sample_field::<i64, 2>(&Layout::builder([4, 6]).build(context)?, 1)?;
        let alone = sample_field(&Layout::builder([4, 6]).build(&backend.private_context()?)?, 1)?;
        Ok(u == alone)
    });
    let message = outcome.unwrap_err().to_string();
    assert!(
        message.contains("comparing two fields failed: two layouts have different"),
        "{message}"
    );
    Ok(())
}

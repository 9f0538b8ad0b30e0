//! A formula that makes no sense is refused on all ranks, and changes nothing.

use halofield::algebra::*;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use super::support::{noise, noisy};
use crate::harness::{Backend, assert_error};
use crate::samples::assert_cells;

cases!([serial]: mistakes_are_errors_that_name_their_cause, an_operator_that_fails_ends_the_job_with_the_reason, a_partial_assignment_outdates_the_ghosts_of_all_ranks);

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T>, parts: &[&str]) {
    assert_error(outcome, ErrorKind::InvalidInput, parts);
}

fn mistakes_are_errors_that_name_their_cause(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([6, 4]).build(context)?;
        let (mut a, b) = (noisy(&layout, 1)?, noisy(&layout, 2)?);
        let turned = noisy(&Layout::builder([4, 6]).build(context)?, 3)?;
        let finer = noisy(&Layout::builder([6, 4]).spacing([0.5, 1.0]).build(context)?, 3)?;
        let nodes = noisy(&layout.with_centring(Centring::NODE), 4)?;
        refused(
            a.assign(&b + &turned),
            &["the target is on [0..6, 0..4]", "the second field is on [0..4, 0..6]"],
        );
        refused((&b + &finer).sum(), &["mixes layouts", "spacing [0.5, 1.0]"]);
        refused(a.assign(&b + &nodes), &["cell centres", "nodes", "interpolate"]);
        refused(a.assign(&nodes + &nodes), &["at nodes cannot be assigned", "cell centres"]);
        refused(a.assign(Order::<4>::laplace(&b)), &["the first field", "ghost_width(2)"]);
        refused(a.assign(derivative(&b, 2)), &["no axis 2"]);
        refused(a.assign(layout.positions::<f64>().component(2)), &["no component 2"]);
        refused(
            a.assign_within(IndexBox::new([0, 0], [7, 1])?, &b + &b),
            &["[0..7, 0..1]", "[0..6, 0..4]"],
        );
        refused(constant::<f64, 2>(1.0).sum(), &["constants alone"]);
        refused(b.norm_lp(0.5), &["p = 0.5"]);
        let mut escaped = None;
        a.update(|old| *escaped.insert(old))?;
        refused(b.zeros_like()?.assign(escaped.unwrap()), &["that same field"]);
        assert_cells(&a, &|i| noise(i, 1))
    };
    backend.on_ranks(3, check).map(drop)
}

fn an_operator_that_fails_ends_the_job_with_the_reason(backend: &Backend) -> Result<()> {
    let outcome = backend.on_ranks(2, |context| {
        let mut a = noisy(&Layout::builder([6, 4]).build(context)?, 1)?;
        a += &noisy(&Layout::builder([4, 6]).build(context)?, 2)?;
        Ok(())
    });
    assert_error(outcome, ErrorKind::Other, &["`+=`", "mixes layouts"]);
    Ok(())
}

fn a_partial_assignment_outdates_the_ghosts_of_all_ranks(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let mut u = noisy(&Layout::builder([8]).periodic([true]).build(context)?, 1)?;
        u.fill_halo()?;
        u.assign_within(IndexBox::new([3], [4])?, 1.0)?;
        let stale = parallel_reduce("left", u.owned(), Sum, kernel!(|i| u[i - 1]));
        assert_error(stale, ErrorKind::StaleGhosts, &["`u`"]);
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

//! Values arrive where they belong, whatever the two layouts.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, RANK_COUNTS, assert_error};
use crate::layout_suite::{random_copies, random_moves, random_parts};
use crate::samples::{assert_cells, field_of, read_cells, sample, sample_field};

cases!(
    fields_and_boxes_are_copied_between_any_layouts,
    sub_fields_and_slices_keep_values_and_positions,
    moved_fields_keep_their_values_and_walls,
    a_copy_outdates_the_ghosts,
    an_empty_box_copies_nothing,
    a_copy_may_run_during_a_halo_fill,
);
cases!([cpu, gpu]: values_pass_between_devices, a_large_transpose_takes_several_rounds);

/// Gives `body` its number of rounds, which is highest where they are cheapest.
fn on_all_rank_counts(backend: &Backend, body: fn(&Context, usize) -> Result<()>) -> Result<()> {
    let rounds = if *backend == Backend::Serial { 6 } else { 2 };
    let run = |ranks| backend.on_ranks(ranks, |context| body(context, rounds)).map(drop);
    RANK_COUNTS.into_iter().try_for_each(run)
}

fn fields_and_boxes_are_copied_between_any_layouts(backend: &Backend) -> Result<()> {
    on_all_rank_counts(backend, |context, rounds| random_copies([context; 2], rounds))
}

fn sub_fields_and_slices_keep_values_and_positions(backend: &Backend) -> Result<()> {
    on_all_rank_counts(backend, random_parts)
}

fn moved_fields_keep_their_values_and_walls(backend: &Backend) -> Result<()> {
    on_all_rank_counts(backend, |context, rounds| random_moves([context; 2], rounds))
}

fn values_pass_between_devices(backend: &Backend) -> Result<()> {
    on_all_rank_counts(backend, |context, _| {
        let host = &Context::new(context.communicator().clone(), Device::serial())?;
        for contexts in [[context, host], [host, context]] {
            random_copies(contexts, 1)?;
            random_moves(contexts, 1)?;
        }
        Ok(())
    })
}

/// The ranks have shares of different sizes, so their links have different numbers of rounds.
fn a_large_transpose_takes_several_rounds(backend: &Backend) -> Result<()> {
    let value = |i: Index<3>| i[0] << 40 | i[1] << 20 | i[2];
    let checked = backend.on_ranks(3, |context| {
        let cut =
            |splittable| Layout::builder([4, 1201, 1100]).splittable(splittable).build(context);
        let u = field_of(&cut([true, false, false])?, &value)?;
        let mut v = Field::zeros(&cut([false, false, true])?)?;
        v.copy_from(&u)?;
        assert_cells(&v, &value)
    });
    checked.map(drop)
}

fn a_copy_outdates_the_ghosts(context: &Context) -> Result<()> {
    let ring = Layout::builder([5]).periodic([true]).build(context)?;
    let (u, mut v) = (sample_field::<i64, 1>(&ring, 1)?, Field::zeros(&ring)?);
    v.fill_halo()?;
    v.copy_from(&u)?;
    let mut next = u.zeros_like()?;
    let stale = parallel_for("next", ring.owned(), kernel!(|i| next[i] = v[i + 1]));
    assert_error(stale, ErrorKind::StaleGhosts, &["fill_halo()"]);
    Ok(())
}

fn an_empty_box_copies_nothing(context: &Context) -> Result<()> {
    let layout = Layout::builder([5, 3]).build(context)?;
    let mut u = sample_field::<i64, 2>(&layout, 1)?;
    u.copy_box_from([5, 0], &sample_field(&layout, 2)?, IndexBox::new([2, 0], [2, 3])?)?;
    assert_cells(&u, &|i| sample(i, 1))
}

fn a_copy_may_run_during_a_halo_fill(backend: &Backend) -> Result<()> {
    let checked = backend.on_ranks(3, |context| {
        let ring = Layout::builder([7]).periodic([true]).build(context)?;
        let (u, mut v) = (sample_field::<i64, 1>(&ring, 1)?, sample_field(&ring, 2)?);
        let pending = Halo::of(&u).start()?;
        v.copy_box_from([0], &u, IndexBox::new(3, 7)?)?;
        pending.finish()?;
        let ghost = u.owned().end();
        assert_eq!(read_cells(&u, &[ghost])?, [sample::<i64, 1>(Index([ghost[0] % 7]), 1)]);
        assert_cells(&v, &|i| if i[0] < 4 { sample(i + 3, 1) } else { sample(i, 2) })
    });
    checked.map(drop)
}

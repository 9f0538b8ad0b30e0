//! Ghosts hold the cells that they stand for, on any number of ranks.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::halo_suite::{self, Grid};
use crate::harness::{Backend, RANK_COUNTS, assert_error};
use crate::samples::{assert_cells, read_cells, sample};
use crate::traffic_suite;

cases!([serial, cpu, gpu, gpu_small_bindings]:
    random_fills_give_every_ghost_its_cell,
    random_stencils_see_the_right_neighbours,
    stencils_give_the_same_bits_on_any_number_of_ranks,
    tiny_grids_on_many_ranks_are_right,
    ghosts_wider_than_the_grid_wrap_more_than_once,
    a_wide_corner_is_the_wrapped_cell,
    a_mirror_shows_cells_that_another_rank_owns,
    a_fill_leaves_what_was_written_beyond_a_wall,
    fills_may_overlap_and_finish_in_any_order,
    a_dropped_fill_leaves_stale_ghosts_and_later_fills_right,
    one_fill_cannot_mix_layouts,
);
cases!(
    only_the_components_and_sides_that_are_read_are_sent,
    a_side_that_was_not_written_is_not_sent_again,
    ghosts_follow_what_one_rank_does_to_its_fields,
);
cases!([serial]: a_fill_that_one_rank_refuses_leaves_none_waiting, alternating_exchanges_of_two_fields_never_mix);

/// Every message to or from a GPU waits for it.
fn rounds(backend: &Backend) -> usize {
    if backend.kind() == DeviceKind::Gpu { 4 } else { 25 }
}

fn periodic<const D: usize>(shape: [usize; D], width: usize) -> Grid<D> {
    Grid { shape, periodic: [true; D], width, mirrored: false }
}

fn assert_fills<const D: usize>(backend: &Backend, ranks: usize, grid: Grid<D>) -> Result<()> {
    let check = |context: &Context| {
        let u = grid.field::<i64>(&grid.layout(context)?, 1)?;
        Halo::of(&u).faces_only().fill()?;
        grid.assert_ghosts(&u, 1, false)?;
        u.fill_halo()?;
        grid.assert_ghosts(&u, 1, true)
    };
    backend.on_ranks(ranks, check).map(drop)
}

fn random_fills_give_every_ghost_its_cell(backend: &Backend) -> Result<()> {
    for ranks in RANK_COUNTS {
        backend.on_ranks(ranks, |context| halo_suite::random_fills(context, rounds(backend)))?;
    }
    Ok(())
}

fn random_stencils_see_the_right_neighbours(backend: &Backend) -> Result<()> {
    for ranks in RANK_COUNTS {
        backend.on_ranks(ranks, |context| halo_suite::random_stencils(context, rounds(backend)))?;
    }
    Ok(())
}

fn stencils_give_the_same_bits_on_any_number_of_ranks(backend: &Backend) -> Result<()> {
    let alone = backend.on_ranks(1, halo_suite::diffusion_bits)?.remove(0);
    for ranks in RANK_COUNTS {
        let found = backend.on_ranks(ranks, halo_suite::diffusion_bits)?;
        assert!(found.iter().all(|bits| *bits == alone), "{ranks} ranks differ from one");
    }
    let found = backend.job(2).try_run(halo_suite::diffusion_bits)?;
    assert!(found.iter().all(|bits| *bits == alone), "ranks with their own devices differ");
    Ok(())
}

fn tiny_grids_on_many_ranks_are_right(backend: &Backend) -> Result<()> {
    assert_fills(backend, 4, periodic([3], 1))?;
    assert_fills(backend, 4, periodic([3, 3], 1))?;
    assert_fills(backend, 4, Grid { periodic: [false, true], ..periodic([3, 3], 1) })
}

fn ghosts_wider_than_the_grid_wrap_more_than_once(backend: &Backend) -> Result<()> {
    for ranks in [1, 2] {
        assert_fills(backend, ranks, periodic([2], 3))?;
        let walled = Grid { periodic: [true, false], mirrored: true, ..periodic([2, 2], 5) };
        assert_fills(backend, ranks, walled)?;
    }
    Ok(())
}

fn a_wide_corner_is_the_wrapped_cell(backend: &Backend) -> Result<()> {
    let grid = periodic([5, 9, 6], 4);
    for ranks in [1, 6] {
        backend.on_ranks(ranks, |context| {
            let u = grid.field::<i64>(&grid.layout(context)?, 1)?;
            let mut out = u.zeros_like()?;
            stencil("corner", kernel!(|i| out[i] = u[i + [-4, -4, -4]]))?;
            assert_cells(&out, &|i| grid.value(i - [4, 4, 4], 1))
        })?;
    }
    Ok(())
}

/// One of the ranks is as wide as its ghosts, which reach over a thinner rank and the wall.
fn a_mirror_shows_cells_that_another_rank_owns(backend: &Backend) -> Result<()> {
    for (cells, ranks) in [(5, 2), (7, 3), (8, 3)] {
        let grid = Grid { shape: [cells], periodic: [false], width: 3, mirrored: true };
        assert_fills(backend, ranks, grid)?;
    }
    Ok(())
}

fn a_fill_leaves_what_was_written_beyond_a_wall(backend: &Backend) -> Result<()> {
    let grid = Grid { periodic: [false], ..periodic([8], 1) };
    let ghosts = backend.on_ranks(2, |context| {
        let mut u = grid.field::<i64>(&grid.layout(context)?, 1)?;
        let (wall, value) = [(-1, 1), (8, 2)][context.rank()];
        parallel_for("wall", wall..wall + 1, kernel!(|i| u[i] = value))?;
        u.fill_halo()?;
        read_cells(&u, &[u.owned().begin() - 1, u.owned().end()])
    })?;
    assert_eq!(ghosts, [[1, sample(Index([4]), 1)], [sample(Index([3]), 1), 2]]);
    Ok(())
}

fn fills_may_overlap_and_finish_in_any_order(backend: &Backend) -> Result<()> {
    let grid = periodic([7, 10], 2);
    let check = |context: &Context| {
        let layout = grid.layout(context)?;
        let (u, v) = (grid.field::<i64>(&layout, 1)?, grid.field::<i64>(&layout, 2)?);
        let mut pending = [Halo::of(&u).and(&u).start()?, Halo::of(&v).start()?];
        pending.rotate_left(context.rank() % 2);
        pending.into_iter().try_for_each(|fill| fill.finish())?;
        grid.assert_ghosts(&u, 1, true)?;
        grid.assert_ghosts(&v, 2, true)
    };
    backend.on_ranks(4, check).map(drop)
}

fn a_dropped_fill_leaves_stale_ghosts_and_later_fills_right(backend: &Backend) -> Result<()> {
    let grid = periodic([7, 10], 2);
    let check = |context: &Context| {
        let layout = grid.layout(context)?;
        let (u, v) = (grid.field::<i64>(&layout, 1)?, grid.field::<i64>(&layout, 2)?);
        drop(Halo::of(&u).start()?);
        let stale = parallel_reduce("edge", u.owned(), Sum, kernel!(|i| u[i.up(1)]));
        assert_error(stale, ErrorKind::StaleGhosts, &["`edge`", "`u`"]);
        v.fill_halo()?;
        grid.assert_ghosts(&v, 2, true)?;
        u.fill_halo()?;
        grid.assert_ghosts(&u, 1, true)
    };
    backend.on_ranks(3, check).map(drop)
}

fn one_fill_cannot_mix_layouts(context: &Context) -> Result<()> {
    let [u, v] = [[4, 6], [6, 4]].map(|shape| periodic(shape, 1).layout(context));
    let (u, v) = (Field::<i64, 2>::zeros(&u?)?, Field::<i64, 2>::zeros(&v?)?);
    assert_error(Halo::of(&u).and(&v).fill(), ErrorKind::InvalidInput, &["mix layouts"]);
    Ok(())
}

fn alternating_exchanges_of_two_fields_never_mix(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = periodic([4], 1).layout(context)?;
        let mut fields = [Field::<i64, 1>::zeros(&layout)?, Field::zeros(&layout)?];
        let begin = layout.owned().begin()[0];
        for turn in 0..100_000 {
            let value = |offset: i64| 4 * turn + (begin + offset).rem_euclid(4);
            let field = &mut fields[turn as usize % 2];
            field.copy_from_slice(layout.owned(), &[value(0), value(1)])?;
            field.fill_halo()?;
            let ghosts = field.view_with_ghosts()?;
            assert_eq!(ghosts.view().as_slice(), Some(&[-1, 0, 1, 2].map(value)[..]));
        }
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

fn only_the_components_and_sides_that_are_read_are_sent(backend: &Backend) -> Result<()> {
    let check =
        |context: &Context| traffic_suite::only_read_components_go(context, rounds(backend));
    [2, 3, 7, 12].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_side_that_was_not_written_is_not_sent_again(backend: &Backend) -> Result<()> {
    backend.on_ranks(2, |context| traffic_suite::unwritten_sides_stay(context, [400, 350]))?;
    backend.on_ranks(3, |context| traffic_suite::unwritten_sides_stay(context, [50, 45])).map(drop)
}

fn ghosts_follow_what_one_rank_does_to_its_fields(backend: &Backend) -> Result<()> {
    let check =
        |context: &Context| traffic_suite::random_local_changes(context, 8 * rounds(backend));
    [2, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_fill_that_one_rank_refuses_leaves_none_waiting(backend: &Backend) -> Result<()> {
    backend.on_ranks(3, traffic_suite::a_refused_fill_can_be_agreed_on).map(drop)
}

//! A field's time, the points on its walls, and what its copies take over.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::samples::{assert_cells, field_of};
use crate::wall_suite::{all_cells, noise};

cases!(
    a_function_is_evaluated_once_for_each_time,
    points_on_a_dirichlet_wall_take_its_value,
    copies_keep_the_walls_and_the_time,
    a_thin_rank_shows_no_more_than_its_ghosts,
);

#[track_caller]
fn assert_stale(u: &Field<f64, 1>) {
    let below = parallel_reduce("below", u.owned(), Sum, kernel!(|i| u[i - 1]));
    assert_error(below, ErrorKind::StaleGhosts, &["`u`"]);
}

fn ramp(context: &Context) -> Result<Field<f64, 1>> {
    field_of(&Layout::builder([2]).build(context)?, &|i| 1.0 + i[0] as f64)
}

fn a_function_is_evaluated_once_for_each_time(context: &Context) -> Result<()> {
    let (mut u, calls) = (ramp(context)?, Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&calls);
    u.set_wall(0, Side::Lower, Wall::prescribed(|x, t| x[0] * t))?;
    let counted = Wall::dirichlet_with(move |x, t| {
        counter.fetch_add(1, Ordering::Relaxed);
        x[0] + t
    });
    u.set_wall(0, Side::Upper, counted)?;
    for (step, t) in [0.0, 3.0, -1.0].into_iter().enumerate() {
        u.set_time(t)?;
        assert_stale(&u);
        u.fill_halo()?;
        u.fill_halo()?;
        u.set_time(t)?;
        assert_eq!(all_cells(&u)?, [-0.5 * t, 1.0, 2.0, 2.0 * (2.0 + t) - 2.0]);
        assert_eq!((u.time(), calls.load(Ordering::Relaxed)), (t, step + 1));
    }
    Ok(())
}

fn points_on_a_dirichlet_wall_take_its_value(backend: &Backend) -> Result<()> {
    let check = |context: &Context, width| {
        let cells = Layout::builder([4, 3]).ghost_width(width).build(context)?;
        let mut u = field_of(&cells.with_centring(Centring::NODE), &|i| noise(i, 1))?;
        let assert_pinned = |u: &Field<f64, 2>, inside: &dyn Fn(Index<2>) -> f64| {
            assert_cells(u, &|i| match i.0 {
                [_, 3] => 3.0,
                [0 | 4, _] => (i[0] + 10 * i[1]) as f64 + u.time(),
                _ => inside(i),
            })
        };
        u.set_walls(Wall::dirichlet_with(|x, t| x[0] + 10.0 * x[1] + t))?;
        u.set_wall(1, Side::Upper, Wall::robin(2.0, 0.0, 6.0))?;
        u.set_wall(1, Side::Lower, Wall::neumann(1.0))?;
        // The first call has also set the points of the wall that is now a Neumann one.
        let first = |i: Index<2>| if i[1] == 0 { i[0] as f64 } else { noise(i, 1) };
        assert_pinned(&u, &first)?;
        u.set_time(0.5)?;
        assert_pinned(&u, &first)?;
        u.fill(-1.0)?;
        assert_pinned(&u, &|_| -1.0)?;

        parallel_for("overwrite", u.owned(), kernel!(|i| u[i] = (i[0] - i[1]) as f64))?;
        u.fill_halo()?;
        assert_cells(&u, &|i| (i[0] - i[1]) as f64)?;
        u.apply_walls()?;
        assert_pinned(&u, &|i| (i[0] - i[1]) as f64)
    };
    for (ranks, width) in [(1, 0), (3, 2), (7, 1)] {
        backend.on_ranks(ranks, |context| check(context, width))?;
    }
    Ok(())
}

fn copies_keep_the_walls_and_the_time(context: &Context) -> Result<()> {
    let mut u = ramp(context)?;
    u.set_walls(Wall::dirichlet(0.0))?;
    assert_eq!(all_cells(&u.zeros_like()?)?, [0.0; 4]);

    u.set_walls(Wall::dirichlet_with(|_, t| t))?;
    u.set_time(4.0)?;
    let (zeros, clone) = (u.zeros_like()?, u.try_clone()?);
    u.set_time(9.0)?;
    assert_stale(&zeros);
    Halo::of(&zeros).and(&clone).and(&u).fill()?;
    assert_eq!(all_cells(&zeros)?, [8.0, 0.0, 0.0, 8.0]);
    assert_eq!(all_cells(&clone)?, [7.0, 1.0, 2.0, 6.0]);
    assert_eq!(all_cells(&u.try_clone()?)?, [17.0, 1.0, 2.0, 16.0]);
    Ok(())
}

fn a_thin_rank_shows_no_more_than_its_ghosts(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let mut u = Field::<f64, 1>::zeros(&Layout::builder([8]).build(context)?)?;
        let too_far =
            parallel_for("beyond", u.owned().grown(1).shifted(1), kernel!(|i| u[i] = 1.0));
        assert_error(too_far, ErrorKind::InvalidInput, &[&u.layout().with_ghosts().to_string()]);
        Ok(())
    };
    backend.on_ranks(4, check).map(drop)
}

//! Ghosts are added to the cells that they stand for, once.

use halofield::ndarray::{Array2, Array3};
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use super::{RANK_COUNTS, rounds};
use crate::harness::{Backend, assert_error};
use crate::samples::{assert_cells, sample};
use crate::wall_suite::{self, set_all_cells};

cases!(
    accumulation_is_the_adjoint_of_a_fill,
    scattered_integers_arrive_exactly,
    a_second_accumulation_adds_nothing_and_only_a_periodic_axis_wraps,
);

fn accumulation_is_the_adjoint_of_a_fill(backend: &Backend) -> Result<()> {
    for ranks in RANK_COUNTS {
        backend.on_ranks(ranks, |context| {
            wall_suite::random_accumulations_are_adjoint(context, rounds(backend))
        })?;
    }
    Ok(())
}

/// Each cell deposits on the corners of a cube around it, with more bits than a float has.
fn scattered_integers_arrive_exactly(backend: &Backend) -> Result<()> {
    let shape = [7, 4, 9];
    let mirrored = |at: i64| at.rem_euclid(8).min(7 - at.rem_euclid(8));
    for (ranks, width) in [(1, 6), (2, 1), (3, 5), (7, 2), (12, 3)] {
        let mut expected = Array3::<i64>::zeros(shape);
        for i in IndexBox::from_shape(shape)?.iter() {
            for corner in IndexBox::from_shape([2; 3])?.iter() {
                let to = i + corner * (2 * width) - [width; 3];
                let cell = [to[0].rem_euclid(7), mirrored(to[1]), to[2].rem_euclid(9)];
                expected[cell.map(|at| at as usize)] += 2 * ((i[0] << 52) - 99 * i[1] + i[2]);
            }
        }
        let found = backend.on_ranks(ranks, |context| {
            let layout = Layout::builder(shape).periodic([true, false, true]);
            let layout = layout.ghost_width(width as usize).build(context)?;
            let mut charge = Field::<i64, 3>::zeros(&layout)?;
            charge.set_walls(Wall::mirror())?;
            for _ in 0..2 {
                let mut target = Scatter::new(&mut charge, Sum);
                let deposit = kernel!(|i| {
                    for n in 0..8i64 {
                        let corner = Index([n / 4, n / 2 % 2, n % 2]);
                        let to = i + corner * (2 * width) - [width; 3];
                        target.contribute(to, (i[0] << 52) - 99 * i[1] + i[2]);
                    }
                });
                parallel_for("deposit", layout.owned(), deposit)?;
                charge.accumulate_halo()?;
            }
            charge.to_global()
        })?;
        assert!(found.iter().all(|found| found == expected), "{ranks} ranks, width {width}");
    }
    Ok(())
}

fn a_second_accumulation_adds_nothing_and_only_a_periodic_axis_wraps(
    backend: &Backend,
) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([5, 6]).periodic([false, true]).build(context)?;
        let value = |i, rank| sample::<Vector<u32, 3>, 2>(i, rank as u64);
        let mut expected = Array2::from_elem([5, 6], Vector::splat(0));
        for rank in 0..context.ranks() {
            let cells = layout.partition().owned(rank).grown(1).iter();
            for i in cells.filter(|i| (0..5).contains(&i[0])) {
                expected[[i[0] as usize, i[1].rem_euclid(6) as usize]] += value(i, rank);
            }
        }
        let mut u = Field::zeros(&layout)?;
        let values = layout.with_ghosts().iter().map(|i| value(i, context.rank()));
        set_all_cells(&mut u, &values.collect::<Vec<_>>())?;
        for _ in 0..2 {
            u.accumulate_halo()?;
            assert_cells(&u, &|i| expected[i.0.map(|at| at as usize)])?;
        }
        let next = parallel_reduce("next", u.owned(), Sum, kernel!(|i| u[i.up(1)][0]));
        assert_error(next, ErrorKind::StaleGhosts, &["`u`"]);
        Ok(())
    };
    RANK_COUNTS.into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

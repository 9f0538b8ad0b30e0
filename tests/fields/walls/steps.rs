//! `stencil_steps`.

use fastrand::Rng;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use super::{RANK_COUNTS, rounds};
use crate::harness::{Backend, is_cuda};
use crate::samples::{assert_cells, field_of, sample, sample_field};
use crate::steps_suite::{bits, forced, random_steps_match_one_by_one};

cases!(random_walls, other_elements, mistakes_are_refused);
cases!([serial, cpu]: four_dimensions_match_a_plain_loop, a_large_grid_matches_a_plain_loop);
cases!([serial, cpu]: checked_reads_and_more_outputs);
cases!(a_fault_is_an_error, tiles_of_a_torus, narrow_cells_between_mirrors, a_choice_by_data);
cases!([gpu]: a_grid_beyond_the_cache);
cases!([serial, cpu]: what_is_refused_does_not_depend_on_the_ranks);

fn random_walls(backend: &Backend) -> Result<()> {
    RANK_COUNTS.into_iter().try_for_each(|ranks| {
        let check = |context: &Context| random_steps_match_one_by_one(context, rounds(backend));
        backend.on_ranks(ranks, check).map(drop)
    })
}

/// These cut several axes, so that gaps cross.
#[test]
fn many_threads() -> Result<()> {
    [4, 12].into_iter().try_for_each(|threads| {
        let on = |device| Context::new(Communicator::single(), device);
        let device = Device::cpu(threads)?;
        random_steps_match_one_by_one(&on(device.clone())?, 10)?;
        matches_a_plain_loop(&on(device.with_forced_passes(4, 1 << 10))?, [25, 19, 23], 11)
    })
}

/// Steps a hash of each cell's index and neighbours on a torus, in which any wrong read shows.
fn matches_a_plain_loop<const D: usize>(
    context: &Context,
    shape: [usize; D],
    steps: usize,
) -> Result<()> {
    let layout = Layout::builder(shape).periodic([true; D]).build(context)?;
    let mut u = sample_field::<u32, D>(&layout, 1)?;
    let mut next = u.zeros_like()?;
    stencil_steps("hash", steps, &mut u, &mut next, |u, next| {
        kernel!(|i| {
            let mut hash = u[i];
            for axis in 0..D {
                hash = (hash.rotate_left(5) ^ u[i.up(axis)]).wrapping_add(u[i.down(axis)]);
                hash = hash.wrapping_add(i[axis] as u32);
            }
            next[i] = hash;
        })
    })?;

    let place = |i: Index<D>| {
        (0..D).fold(0, |place, axis| {
            place * shape[axis] + (i[axis] + shape[axis] as i64) as usize % shape[axis]
        })
    };
    let mut plain: Vec<u32> = layout.domain().iter().map(|i| sample(i, 1)).collect();
    for _ in 0..steps {
        let step = |i: Index<D>| {
            (0..D).fold(plain[place(i)], |hash, axis| {
                let (up, down) = (plain[place(i.up(axis))], plain[place(i.down(axis))]);
                (hash.rotate_left(5) ^ up).wrapping_add(down).wrapping_add(i[axis] as u32)
            })
        };
        plain = layout.domain().iter().map(step).collect();
    }
    assert_cells(&u, &|i| plain[place(i)])
}

fn four_dimensions_match_a_plain_loop(backend: &Backend) -> Result<()> {
    RANK_COUNTS.into_iter().try_for_each(|ranks| {
        let check = |context: &Context| {
            let rng = &mut Rng::with_seed(ranks as u64);
            matches_a_plain_loop(&forced(context, rng)?, [13, 8, 9, 7], 7)?;
            matches_a_plain_loop(&forced(context, rng)?, [5, 1, 2, 3], 7)
        };
        backend.on_ranks(ranks, check).map(drop)
    })
}

/// Here the library chooses by itself: tiles for the first grid, and a deep halo for the second.
fn a_large_grid_matches_a_plain_loop(backend: &Backend) -> Result<()> {
    matches_a_plain_loop(&backend.private_context()?, [1300, 701], 4)?;
    backend.on_ranks(3, |context| matches_a_plain_loop(context, [40, 23], 21)).map(drop)
}

fn in_passes(context: &Context, steps: usize) -> Result<Context> {
    let device = context.device().clone().with_forced_passes(steps, 1 << 12);
    Context::new(context.communicator().clone(), device)
}

fn tiles_of_a_torus(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        matches_a_plain_loop(&in_passes(context, 3)?, [29, 61, 70], 8)?;
        matches_a_plain_loop(&in_passes(context, 5)?, [47, 530], 11)
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

/// Here a card chooses by itself.
fn a_grid_beyond_the_cache(context: &Context) -> Result<()> {
    let shape = if is_cuda(context.device()) { [190, 210, 230] } else { [19, 21, 23] };
    matches_a_plain_loop(context, shape, 8)?;
    assert_drifts(context, shape)
}

/// Two components, with reads across corners, in a box of mirrors.
fn assert_drifts(context: &Context, shape: [usize; 3]) -> Result<()> {
    let layout = Layout::builder(shape).build(context)?;
    let start = || {
        let mut u = sample_field::<Vector<f32, 2>, 3>(&layout, 1)?;
        u.set_walls(Wall::mirror()).and_then(|()| Ok((u.zeros_like()?, u)))
    };
    let ((mut next, mut u), (mut slow_next, mut slow)) = (start()?, start()?);
    stencil_steps(
        "at once",
        7,
        &mut u,
        &mut next,
        |u, next| kernel!(|i| next[i] = drifted(&u, i)),
    )?;
    for _ in 0..7 {
        stencil("slow", kernel!(|i| slow_next[i] = drifted(&slow, i)))?;
        std::mem::swap(&mut slow, &mut slow_next);
    }
    assert!(bits(&u)? == bits(&slow)? && bits(&next)? == bits(&slow_next)?);
    Ok(())
}

#[kernel_fn]
fn drifted(u: &Reader<Vector<f32, 2>, 3>, i: Index<3>) -> Vector<f32, 2> {
    let first = 0.3 * u[i + [1, -1, 1]][0] + 0.7 * u[i.down(2)][0] - 0.1 * u[i.down(0)][1];
    Vector([first, 0.6 * u[i + [-1, 1, 0]][0] + 0.4 * u[i][1]])
}

/// Conway's game of life.
fn narrow_cells_between_mirrors(context: &Context) -> Result<()> {
    let context = &in_passes(context, 3)?;
    assert_drifts(context, [17, 35, 67])?;
    let layout = Layout::builder([30, 301]).build(context)?;
    let mut is_alive = Field::from_fn(&layout, |i| sample::<u32, 2>(i, 1).is_multiple_of(3))?;
    is_alive.set_walls(Wall::mirror())?;
    let (mut next, mut plain) = (is_alive.zeros_like()?, is_alive.to_global()?);
    stencil_steps("life", 7, &mut is_alive, &mut next, |is_alive, next| {
        kernel!(|i| {
            let mut count = 0;
            for n in 0..9 {
                count += u32::from(is_alive[i + [n / 3 - 1, n % 3 - 1]]);
            }
            next[i] = count == 3 || count == 4 && is_alive[i];
        })
    })?;
    for _ in 0..7 {
        let near = |at: usize, by: usize, last: usize| (at + by).saturating_sub(1).min(last);
        plain = halofield::ndarray::Array2::from_shape_fn((30, 301), |(j, k)| {
            let count = (0..9).filter(|n| plain[[near(j, n / 3, 29), near(k, n % 3, 300)]]).count();
            count == 3 || count == 4 && plain[[j, k]]
        });
    }
    assert_eq!(is_alive.to_global()?, plain);
    Ok(())
}

/// No cell that is only computed to fill a tile may fail its assertion.
fn a_choice_by_data(backend: &Backend) -> Result<()> {
    let context = &in_passes(&backend.private_context()?, 3)?;
    let layout = Layout::builder([21, 90]).periodic([true; 2]).build(context)?;
    let (mut u, wind) = (field_of(&layout, &|i| 1 + i[1])?, field_of(&layout, &|i| i[0] % 2)?);
    let mut next = u.zeros_like()?;
    stencil_steps("upwind", 7, &mut u, &mut next, |u, next| {
        kernel!(|i| {
            next[i] = u[i.shifted(1, if wind[i] == 0 { 1 } else { -1 })];
            assert!(next[i] > 0);
        })
    })?;
    assert_cells(&u, &|i| 1 + (i[1] + if i[0] % 2 == 0 { 7 } else { 83 }) % 90)
}

/// Three components of 4 bytes, between walls that copy and walls that compute.
fn other_elements(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let context = &forced(context, &mut Rng::with_seed(2))?;
        let layout = Layout::builder([31, 9]).build(context)?;
        let start = || {
            let mut u = sample_field::<Vector<f32, 3>, 2>(&layout, 1)?;
            u.set_walls(Wall::mirror())?;
            let wall = Wall::dirichlet_with(|x, _| Vector([x[0] as f32, 2e5, -x[0] as f32 * 1e4]));
            u.set_wall(1, Side::Upper, wall.exact_to_degree(2))?;
            Ok::<_, halofield::Error>((u.zeros_like()?, u))
        };
        let ((mut next, mut u), (mut slow_next, mut slow)) = (start()?, start()?);
        stencil_steps("at once", 7, &mut u, &mut next, |u, next| {
            kernel!(|i| next[i] = (u[i + [1, 1]] + u[i - [1, 1]]) * 0.5f32)
        })?;
        for _ in 0..7 {
            stencil(
                "slow",
                kernel!(|i| slow_next[i] = (slow[i + [1, 1]] + slow[i - [1, 1]]) * 0.5f32),
            )?;
            std::mem::swap(&mut slow, &mut slow_next);
        }
        assert!(bits(&u)? == bits(&slow)?);
        Ok(())
    };
    [1, 2].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn checked_reads_and_more_outputs(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let context = &forced(context, &mut Rng::with_seed(3))?;
        let layout = Layout::builder([50]).periodic([true]).ghost_width(2).build(context)?;
        let (mut u, jump) = (field_of(&layout, &|i| i[0])?, field_of(&layout, &|_| 2i64)?);
        let (mut next, mut total) = (u.zeros_like()?, u.zeros_like()?);
        stencil_steps("jump", 5, &mut u, &mut next, |u, next| {
            kernel!(|i| next[i] = u[i + jump[i]])
        })?;
        assert_cells(&u, &|i| (i[0] + 10) % 50)?;
        stencil_steps("sum", 4, &mut u, &mut next, |u, next| {
            kernel!(|i| {
                total[i] += u[i];
                next[i] = u[i + 1];
            })
        })?;
        assert_cells(&total, &|i| (10..14).map(|shift| (i[0] + shift) % 50).sum())
    };
    backend.on_ranks(2, check).map(drop)
}

fn a_fault_is_an_error(backend: &Backend) -> Result<()> {
    let context = &forced(&backend.private_context()?, &mut Rng::with_seed(4))?;
    let layout = Layout::builder([40, 30]).periodic([true; 2]).build(context)?;
    let mut u = field_of(&layout, &|i| 1 + (i[0] - 9).abs() + (i[1] - 15).abs())?;
    let mut next = u.zeros_like()?;
    let outcome = stencil_steps("countdown", 7, &mut u, &mut next, |u, next| {
        kernel!(|i| next[i] = u[i] - 1 + (u[i.up(0)] / u[i]).min(0))
    });
    let outcome = outcome.and_then(|()| context.device().fence());
    let error = outcome.expect_err("the second step divides by zero");
    assert_eq!(error.kind(), ErrorKind::KernelFault);
    assert!(error.to_string().contains("`countdown`"), "{error}");
    Ok(())
}

fn what_is_refused_does_not_depend_on_the_ranks(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([64]).periodic([true]).build(context)?;
        let mut u = sample_field::<f64, 1>(&layout, 1)?;
        let mut steps = |next: &mut Field<f64, 1>| {
            stencil_steps("mean", 16, &mut u, next, |u, next| {
                kernel!(|i| next[i] = 0.5 * (u[i - 1] + u[i + 1]))
            })
        };
        let mut next = Field::zeros(&layout)?;
        steps(&mut next)?;
        let beside = parallel_reduce("beside", layout.owned(), Max, kernel!(|i| next[i + 1]));
        assert_eq!(beside.unwrap_err().kind(), ErrorKind::StaleGhosts);
        let error = steps(&mut Field::zeros(&layout.with_ghost_width(0)?)?).unwrap_err();
        assert!(error.to_string().contains("ghost width is 0"), "{error}");
        Ok(())
    };
    [1, 2].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn mistakes_are_refused(context: &Context) -> Result<()> {
    let layout = Layout::builder([8]).build(context)?;
    let (mut u, mut next) = (sample_field::<f32, 1>(&layout, 1)?, Field::zeros(&layout)?);
    let refusal = |u: &mut Field<f32, 1>, next: &mut Field<f32, 1>| {
        let outcome = stencil_steps("far", 2, u, next, |u, next| kernel!(|i| next[i] = u[i + 2]));
        outcome.expect_err("it is a mistake").to_string()
    };
    assert!(refusal(&mut u, &mut next).contains("`.ghost_width(2)`"));
    for other in [Layout::builder([9]).build(context)?, layout.with_centring(Centring::NODE)] {
        assert!(refusal(&mut u, &mut Field::zeros(&other)?).contains("with `zeros_like`"));
    }
    let outcome = stencil_steps("idle", 2, &mut u, &mut next, |u, _| {
        kernel!(|i| {
            let _ = u[i];
        })
    });
    assert!(outcome.expect_err("it writes nothing").to_string().contains("does not write"));
    assert_cells(&u, &|i| sample(i, 1))
}

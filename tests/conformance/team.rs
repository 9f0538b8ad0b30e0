//! Teams, against plain loops, for sizes that do and do not fill a GPU's subgroups.

use halofield::prelude::*;
use halofield::{ErrorKind, RakingLayout, Result};

use crate::harness::{Backend, assert_error};

/// Team sizes and vector lengths.
const SHAPES: [(usize, usize); 7] = [(1, 1), (7, 1), (96, 1), (256, 1), (1, 4), (7, 8), (96, 2)];
const LEAGUE: usize = 5;

fn leagues(device: &Device) -> impl Iterator<Item = (TeamPolicy, usize, usize)> {
    let league = TeamPolicy::new(LEAGUE).expect("the league is small").on(device);
    SHAPES.into_iter().map(move |(size, lanes)| {
        (league.clone().team_size(size).vector_length(lanes), size, lanes)
    })
}

fn numbers(count: usize) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.i64(-999..1000)).collect()
}

fn a_team_knows_its_ranks_and_sizes(device: &Device) -> Result<()> {
    for (policy, size, lanes) in leagues(device) {
        let mut facts = vec![[0; 5]; LEAGUE];
        let mut ranks = DeviceArray::zeros(device, [LEAGUE, 300])?;
        let look = team_kernel!(|team| {
            let t = team.league_rank();
            team.threads(0..300).for_each(|j| ranks[[t, j]] = [team.team_rank(), 0]);
            team.barrier();
            team.threads_and_lanes(0..300).for_each(|j| ranks[[t, j]][1] = team.team_rank());
            let last = team.broadcast(team.team_size() - 1, || 10 * team.team_rank());
            team.once(|| {
                facts[t] = [t, team.league_size(), team.team_size(), team.vector_length(), last]
            });
        });
        parallel_for("look", policy, look)?;
        assert_eq!(
            facts,
            Vec::from_iter((0..LEAGUE).map(|t| [t, LEAGUE, size, lanes, 10 * (size - 1)]))
        );
        let of_one_team = Vec::from_iter((0..300).map(|j| [j % size, j / lanes % size]));
        assert_eq!(ranks.to_vec()?, of_one_team.repeat(LEAGUE));
    }
    Ok(())
}

fn threads_and_lanes_reduce(device: &Device) -> Result<()> {
    let (rows, columns) = (37, 45);
    let values = numbers(LEAGUE * rows * columns);
    let a = DeviceArray::from_slice(device, [LEAGUE, rows, columns], &values)?;
    let farthest =
        reducer!(0i64, |a, b| if (b.abs() > a.abs()) | (b == -a) & (b > a) { b } else { a });
    for (policy, ..) in leagues(device) {
        let (mut sums, mut totals) =
            (DeviceArray::zeros(device, [LEAGUE, rows])?, vec![[0; 4]; LEAGUE]);
        let add = team_kernel!(|team| {
            let t = team.league_rank();
            // Rows differ in length, so the threads of one subgroup loop differently.
            let by_rows = team.threads(0..rows).reduce(Sum, |row| {
                let sum = team.lanes(row..columns).reduce(Sum, |column| a[[t, row, column]]);
                sums[[t, row]] = sum;
                sum
            });
            let (low, high) = team
                .threads_and_lanes([0, 0]..[rows, columns])
                .reduce((Min, Max), |[row, column]| (a[[t, row, column]], a[[t, row, column]]));
            let far = team.threads([t, 0, 0]..[t + 1, rows, columns]).reduce(&farthest, |j| a[j]);
            team.once(|| totals[t] = [by_rows, low, high, far]);
        });
        parallel_for("add", policy, add)?;
        let expected = values
            .chunks(columns)
            .enumerate()
            .map(|(row, values)| values[row % rows..].iter().sum::<i64>());
        let expected: Vec<_> = expected.collect();
        assert_eq!(sums.to_vec()?, expected);
        for (t, block) in values.chunks(rows * columns).enumerate() {
            let (low, high) = (*block.iter().min().unwrap(), *block.iter().max().unwrap());
            let far = if -low > high { low } else { high };
            assert_eq!(totals[t], [expected[t * rows..][..rows].iter().sum(), low, high, far]);
        }
    }
    Ok(())
}

/// The map `x -> a x + b`. Composing such maps is associative, but not commutative.
#[kernel_fn]
pub(crate) fn compose(f: [u32; 2], g: [u32; 2]) -> [u32; 2] {
    [f[0].wrapping_mul(g[0]), f[1].wrapping_mul(g[0]).wrapping_add(g[1])]
}

fn every_level_scans_in_order(device: &Device) -> Result<()> {
    let (rows, columns) = (9, 61);
    let maps: Vec<_> =
        numbers(rows * columns).iter().map(|&n| [n as u32 | 1, (n * n) as u32]).collect();
    let exclusive =
        |maps: &[[u32; 2]]| {
            Vec::from_iter(maps.iter().scan([1, 0], |so_far, &map| {
                Some(std::mem::replace(so_far, compose(*so_far, map)))
            }))
        };
    let (f, then) = (
        DeviceArray::from_slice(device, [rows, columns], &maps)?,
        reducer!([1, 0], |f, g| compose(f, g)),
    );
    for (policy, ..) in leagues(device) {
        let [mut by_threads, mut by_lanes, mut by_both] = [(); 3]
            .map(|()| DeviceArray::<[u32; 2], 3>::zeros(device, [LEAGUE, rows, columns]).unwrap());
        let scan = team_kernel!(|team| {
            let t = team.league_rank();
            let all = [rows, columns];
            let total = team.threads([0, 0]..all).scan(
                &then,
                |[r, c]| f[[r, c]],
                |[r, c], before| by_threads[[t, r, c]] = before,
            );
            team.threads_and_lanes([0, 0]..all).scan(
                &then,
                |[r, c]| f[[r, c]],
                |[r, c], before| by_both[[t, r, c]] = before,
            );
            team.threads(0..rows).for_each(|r| {
                team.lanes(0..columns).scan(
                    &then,
                    |c| f[[r, c]],
                    |c, before| by_lanes[[t, r, c]] = before,
                );
            });
            total[1] as u64
        });
        let whole = maps.iter().fold([1, 0], |so_far, &map| compose(so_far, map));
        assert_eq!(
            parallel_reduce("scan", policy, Sum, scan)?,
            LEAGUE as u64 * u64::from(whole[1])
        );
        assert_eq!(by_threads.to_vec()?, exclusive(&maps).repeat(LEAGUE));
        assert_eq!(by_both.to_vec()?, exclusive(&maps).repeat(LEAGUE));
        assert_eq!(
            by_lanes.to_vec()?,
            maps.chunks(columns).flat_map(exclusive).collect::<Vec<_>>().repeat(LEAGUE)
        );
    }
    Ok(())
}

fn scratch_starts_as_zeros_and_passes_values_on(device: &Device) -> Result<()> {
    const N: usize = 300;
    let values = numbers(N);
    for (policy, ..) in leagues(device) {
        let (mut old, mut new) = (Scratch::<i64>::new([N]), Scratch::<i64>::new([N]));
        let mut out = DeviceArray::zeros(device, [LEAGUE, N])?;
        let smooth = team_kernel!(|team| {
            let t = team.league_rank();
            team.threads(0..N).for_each(|j| old[j] += values[j]);
            // Each team makes another number of turns.
            let mut turn = 0;
            while turn < t {
                team.threads_and_lanes(0..N)
                    .for_each(|j| new[j] = old[(j + 77) % N] - old[N - 1 - j]);
                let first = new[0];
                team.threads(0..N).for_each(|j| old[j] = new[j] + first);
                turn += 1;
            }
            team.threads(0..N).for_each(|j| out[[t, j]] = old[j]);
        });
        parallel_for("smooth", policy, smooth)?;
        let turns = std::iter::successors(Some(values.clone()), |old| {
            let new = |j: usize| old[(j + 77) % N] - old[N - 1 - j];
            Some((0..N).map(|j| new(j) + new(0)).collect())
        });
        assert_eq!(out.to_vec()?, turns.take(LEAGUE).collect::<Vec<_>>().concat());
    }
    Ok(())
}

fn sections_and_atomics_run_once(device: &Device) -> Result<()> {
    for (policy, ..) in leagues(device) {
        let (mut counts, mut tickets) =
            (vec![0u32; 5], DeviceArray::<u32, 2>::zeros(device, [LEAGUE, 10])?);
        let count = team_kernel!(|team| {
            counts.atomic_add(0, 1);
            team.once(|| counts.atomic_add(1, 1));
            team.threads(0..10).for_each(|j| {
                counts.atomic_add(2, 1);
                let ticket = team.once_per_thread(|| counts.atomic_add(3, 1));
                // Right only if every lane got the ticket.
                tickets[[team.league_rank(), j]] +=
                    team.lanes([0, 0]..[2, 8]).reduce(Min, |_| ticket + counts.atomic_or(4, 0));
            });
        });
        parallel_for("count", policy, count)?;
        assert_eq!(counts, [5, 5, 50, 50, 0]);
        let mut tickets = tickets.to_vec()?;
        tickets.sort();
        assert_eq!(tickets, Vec::from_iter(0..50));
    }
    Ok(())
}

fn tiles_cover_a_field_once(context: &Context) -> Result<()> {
    let layout = Layout::builder([13, 70]).build(context)?;
    let u = Field::from_fn(&layout, |i| (100 * i[0] + i[1]) as f64)?;
    for policy in [TeamPolicy::tiled(u.owned(), [4, 9])?.team_size(7), TeamPolicy::over(u.owned())]
    {
        let mut v = u.try_clone()?;
        let double = team_kernel!(|team| {
            team.threads(team.begin()..team.end()).reduce(Sum, |j| {
                v[j] += u[j];
                u[j]
            })
        });
        assert_eq!(parallel_reduce("double", policy, ExactSum, double)?, u.sum()?);
        assert_eq!(v.to_global()?, u.to_global()? * 2.0);
    }
    Ok(())
}

fn scratch_is_clear_before_the_first_range_and_takes_atomics(device: &Device) -> Result<()> {
    for (policy, ..) in leagues(device) {
        let (mut plain, mut bins) = (Scratch::<i64>::new([256]), Scratch::<f64>::new([4]));
        let tally = team_kernel!(|team| {
            let seen = plain[200];
            team.threads(0..256).for_each(|j| plain[j] = 7);
            team.threads_and_lanes(0..1000).for_each(|j| {
                bins.atomic_add(j % 4, j as f64);
            });
            (seen, team.threads(0..4).reduce(Max, |bin| bins.atomic_load(bin)))
        });
        let fullest = (3..1000).step_by(4).sum::<i32>() as f64;
        assert_eq!(
            parallel_reduce("tally", policy, (Max, MinMax), tally)?,
            (0, (fullest, fullest))
        );
    }
    Ok(())
}

fn a_team_rakes_its_own_grid(device: &Device) -> Result<()> {
    for threads in [70, 128] {
        let layout = RakingLayout::new(threads, 32, 32)?;
        let (rakers, segment, mut grid) =
            (layout.raking_threads(), layout.segment_length(), layout.grid());
        let values: Vec<_> = numbers(threads).iter().map(|&n| Vector([n, n * n, 1])).collect();
        let rake = team_kernel!(|team| {
            team.threads([0, 0]..[rakers, segment]).for_each(|[raker, cell]| {
                if raker * segment + cell < threads {
                    grid[[raker, cell]] = values[raker * segment + cell];
                }
            });
            team.threads(0..rakers).for_each(|raker| {
                for cell in 1..segment {
                    grid[[raker, 0]] += grid[[raker, cell]];
                }
            });
            team.threads(0..rakers).reduce(Sum, |raker| grid[[raker, 0]])
        });
        let total: Vector<i64, 3> =
            parallel_reduce("rake", TeamPolicy::new(1)?.team_size(threads).on(device), Sum, rake)?;
        assert_eq!(total, values.iter().fold(Vector::splat(0), |sum, value| sum + *value));
    }
    Ok(())
}

cases!([serial, cpu, gpu, gpu_without_subgroups, gpu_small_bindings]:
    a_team_knows_its_ranks_and_sizes,
    threads_and_lanes_reduce,
    every_level_scans_in_order,
    scratch_starts_as_zeros_and_passes_values_on,
    sections_and_atomics_run_once,
    tiles_cover_a_field_once,
    scratch_is_clear_before_the_first_range_and_takes_atomics,
    a_team_rakes_its_own_grid,
);

fn too_much_is_an_error_with_request_and_limit(device: &Device) -> Result<()> {
    let launch = |policy: TeamPolicy, cells: usize| {
        let mut scratch = Scratch::<f32>::new([cells]);
        parallel_for(
            "greedy",
            policy.on(device),
            team_kernel!(|team| team.once(|| scratch[0] = 1.0)),
        )
    };
    let (league, kind) = (TeamPolicy::new(2)?, ErrorKind::InvalidInput);
    assert_error(
        launch(league.clone().team_size(3_000_000), 1),
        kind,
        &["greedy", "3000000", "from 1 to"],
    );
    assert_error(launch(league.clone().team_size(0), 1), kind, &["team of 0"]);
    assert_error(launch(league.clone().vector_length(3), 1), kind, &["3", "power of two"]);
    assert_error(launch(league.clone(), 1 << 30), kind, &["4294967296 bytes", "limit"]);
    assert_error(launch(league, usize::MAX), kind, &["bytes", "limit"]);
    Ok(())
}

fn a_member_that_fails_stops_its_team(backend: &Backend) -> Result<()> {
    let device = backend.private_device()?;
    for (policy, ..) in leagues(&device) {
        let (mut y, mut marks) =
            (DeviceArray::<i32>::zeros(&device, [LEAGUE])?, Scratch::<i32>::new([40]));
        // The loop would never end if the team went on after the fault.
        let overrun = team_kernel!(|team| {
            while marks[0] == 0 {
                team.threads(0..2).for_each(|_| {
                    team.lanes(38..41).reduce(Sum, |j| marks[j]);
                });
                team.once(|| marks[1] = 1);
            }
        });
        let outcome = parallel_for("overrun", &policy, overrun).and_then(|()| device.fence());
        assert_error(outcome, ErrorKind::KernelFault, &["overrun", "`marks` at [40]"]);

        let trespass = team_kernel!(|team| team.threads(0..2).for_each(|j| y[j] = 1));
        let outcome = parallel_for("trespass", &policy, trespass).and_then(|()| device.fence());
        assert_error(
            outcome,
            ErrorKind::KernelFault,
            &["trespass", "`y`", "outside its team's tile"],
        );
    }
    let (mut y, tiles) =
        (vec![0; 8], TeamPolicy::tiled(IndexBox::from_shape([4])?, [3])?.on(&device));
    let whole_tile =
        team_kernel!(|team| team.threads(0..3).for_each(|j| y[team.begin()[0] + j] = 1));
    assert_error(
        parallel_for("last", tiles, whole_tile),
        ErrorKind::KernelFault,
        &["`y`", "outside its team's tile"],
    );
    Ok(())
}

cases!(too_much_is_an_error_with_request_and_limit, a_member_that_fails_stops_its_team);

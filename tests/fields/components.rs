//! Fields that are stored by component, against plain loops and against a field for each component.

use std::array::from_fn;

use fastrand::Rng;
use halofield::ndarray::Array3;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::samples::{assert_cells, field_of, sample, sample_field};
use crate::wall_suite::{Case, Choice, all_cells, all_stale_cells, noise, set_all_cells};

cases!([serial, cpu, gpu, gpu_small_bindings, gpu_small_buffers]: streaming_past_obstacles);
cases!(what_is_not_written_stays, walls_act_on_each_component, every_kind_of_launch);
cases!(copies_between_arrangements, particles_gather_and_deposit, a_stray_read_is_an_error);
cases!(ghosts_stay_fresh_after_a_stencil);
cases!([serial, cpu]: a_broadcast_mask, a_grid_beyond_the_cache, views_are_refused, closures_get_whole_cells);

fn torus<const D: usize>(context: &Context, shape: [usize; D]) -> Result<Layout<D>> {
    Layout::builder(shape).periodic([true; D]).by_component().build(context)
}

fn wrapped<const D: usize>(layout: &Layout<D>, i: Index<D>) -> Index<D> {
    Index(from_fn(|axis| i[axis].rem_euclid(layout.domain().end()[axis])))
}

const LINKS: [[i64; 3]; 7] =
    [[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, -1], [0, -1, 1], [1, 0, 1], [-1, 0, -1]];
const BACK: [usize; 7] = [0, 2, 1, 4, 3, 6, 5];

/// Few cells are solid, so that some rows have none near them.
fn assert_streams(context: &Context, shape: [usize; 3]) -> Result<()> {
    let layout = torus(context, shape)?;
    let is_solid = |i| sample::<u32, 3>(wrapped(&layout, i), 3).is_multiple_of(9 * shape[2] as u32);
    let solid = field_of(&layout, &|i| u32::from(is_solid(i)) << 9)?;
    let (f, mut next) = (sample_field::<[f64; 7], 3>(&layout, 1)?, sample_field(&layout, 2)?);
    let step = kernel!(|i| {
        if solid[i] != 0 {
            return;
        }
        let mut pulled = [0.0; 7];
        for q in 0..7 {
            let from = i - Index(LINKS[q]);
            pulled[q] = if solid[from] != 0 { -f[i][BACK[q]] } else { f[from][q] };
        }
        next[i] = pulled;
    });
    stencil("pull", step)?;
    let old = |i| sample::<[f64; 7], 3>(wrapped(&layout, i), 1);
    let pulled = |i: Index<3>, q: usize| match i - Index(LINKS[q]) {
        from if is_solid(from) => -old(i)[BACK[q]],
        from => old(from)[q],
    };
    assert_cells(&next, &|i| if is_solid(i) { sample(i, 2) } else { from_fn(|q| pulled(i, q)) })
}

fn streaming_past_obstacles(backend: &Backend) -> Result<()> {
    for ranks in [1, 2, 6] {
        backend.on_ranks(ranks, |context| assert_streams(context, [9, 7, 12]))?;
    }
    Ok(())
}

fn a_grid_beyond_the_cache(context: &Context) -> Result<()> {
    let device = context.device().clone().with_forced_passes(1, 1 << 10);
    assert_streams(&Context::new(Communicator::single(), device)?, [5, 6, 601])
}

fn what_is_not_written_stays(context: &Context) -> Result<()> {
    let layout = torus(context, [5, 301])?;
    let mut u = sample_field::<[i32; 6], 2>(&layout, 1)?;
    let change = |i: Index<2>, mut cell: [i32; 6]| {
        cell[1] += cell[4];
        if cell[0] % 3 == 0 {
            (cell[2], cell[3]) = (7, i[1] as i32);
        } else if cell[0] % 2 == 0 {
            cell[3] = -1;
        }
        cell
    };
    let every_third = layout.owned().strided([2, 3])?;
    let kernel = kernel!(|i| {
        u[i][1] += u[i][4];
        if u[i][0] % 3 == 0 {
            u[i][2] = 7;
            u[i][3] = i[1] as i32;
        } else if u[i][0] % 2 == 0 {
            u[i][3] = -1;
        }
    });
    parallel_for("some", every_third, kernel)?;
    let first = |i: Index<2>| match (i[0] % 2, i[1] % 3) {
        (0, 0) => change(i, sample(i, 1)),
        _ => sample(i, 1),
    };
    assert_cells(&u, &first)?;

    let mut before = Field::zeros(&layout)?;
    let by_data = kernel!(|i| {
        let chosen = u[i][0] as usize % 6;
        before[i] = u[i][chosen];
        u[i][chosen] = 0;
    });
    stencil("by data", by_data)?;
    let chosen = |i| first(i)[0] as usize % 6;
    assert_cells(&before, &|i| first(i)[chosen(i)])?;
    assert_cells(&u, &|i| from_fn(|q| if q == chosen(i) { 0 } else { first(i)[q] }))
}

fn assert_walls<const D: usize>(context: &Context, rng: &mut Rng) -> Result<()> {
    let case = Case::<D>::random(rng);
    let cells = Layout::builder(case.shape).periodic(case.periodic).ghost_width(case.width);
    let layout = cells.by_component().build(context)?.with_centring(Centring::nodal_on(case.nodal));
    let value = |q: usize, x: Vector<f64, D>| 0.3 * x.norm_sqr() - q as f64;
    let stored = || layout.with_ghosts().iter();
    let mut all = Field::<[f64; 4], D>::zeros(&layout)?;
    set_all_cells(&mut all, &Vec::from_iter(stored().map(|i| from_fn(|q| noise(i, q as u64)))))?;
    for (axis, side, choice) in case.faces() {
        all.set_wall(axis, side, choice.wall(move |x, _| from_fn(|q| value(q, x))))?;
    }
    all.fill_halo()?;
    let filled = all_cells(&all)?;
    all.accumulate_halo()?;
    let added = all_stale_cells(&mut all)?;
    for q in 0..4 {
        let mut one = Field::zeros(&layout)?;
        set_all_cells(&mut one, &Vec::from_iter(stored().map(|i| noise(i, q as u64))))?;
        for (axis, side, choice) in case.faces() {
            one.set_wall(axis, side, Choice::wall(choice, move |x, _| value(q, x)))?;
        }
        one.fill_halo()?;
        assert!(filled.iter().map(|cell| cell[q]).eq(all_cells(&one)?), "the fill of {case:?}");
        one.accumulate_halo()?;
        let expected = all_stale_cells(&mut one)?;
        assert!(added.iter().map(|cell| cell[q]).eq(expected), "the sums of {case:?}");
    }
    Ok(())
}

fn walls_act_on_each_component(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let rng = &mut Rng::with_seed(70 + context.ranks() as u64);
        for _ in 0..if backend.kind() == DeviceKind::Gpu { 2 } else { 10 } {
            assert_walls::<1>(context, rng)?;
            assert_walls::<3>(context, rng)?;
        }
        Ok(())
    };
    [1, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Gas {
    density: f64,
    momentum: Vector<f64, 2>,
    energy: f64,
}

#[kernel_fn]
impl Gas {
    fn total(&self) -> f64 {
        self.density + 2.0 * self.momentum.sum() - self.energy
    }
}

#[kernel_fn]
fn jump(gas: &Reader<Gas, 2>, i: Index<2>) -> f64 {
    let (left, right) = (&gas[i.down(1)], &gas[i.up(1)]);
    right.total() - left.total() + gas[i.up(0)].total()
}

type Four = Vector<f64, 4>;

fn every_kind_of_launch(context: &Context) -> Result<()> {
    let layout = torus(context, [6, 13])?;
    let (owned, at) = (layout.owned(), |i| wrapped(&layout, i));
    let gas = sample_field::<Gas, 2>(&layout, 1)?;
    let total = |i| sample::<Gas, 2>(at(i), 1).total();
    let expected = owned.iter().map(|i| total(i.up(1)) - total(i.down(1)) + total(i.up(0)));
    assert_eq!(
        stencil_reduce("references", Sum, kernel!(|i| jump(&gas, i)))?,
        expected.sum::<f64>()
    );

    let (u, old) = (sample_field::<Four, 2>(&layout, 2)?, |i| sample::<Four, 2>(at(i), 2));
    let mut out = u.zeros_like()?;
    out.assign(2.0 * &u)?;
    assert_cells(&out, &|i| 2.0 * old(i))?;

    let table = Vec::from_iter((0..5).map(|n| sample::<Four, 1>(Index([n]), 3)));
    stencil("table", kernel!(|i| out[i] = table[u[i][1] as usize % 5] + u[i.up(0)]))?;
    assert_cells(&out, &|i| table[old(i)[1] as usize % 5] + old(i.up(0)))?;

    parallel_for("by data", owned, kernel!(|i| out[i] = u[[u[i][0] as i64 % 6, i[1]]]))?;
    assert_cells(&out, &|i| old(Index([old(i)[0] as i64 % 6, i[1]])))?;

    parallel_scan("scan", owned, Sum, Scan::Inclusive, &mut out, kernel!(|i| u[i]))?;
    let so_far = |i| owned.iter().take_while(move |&j| j <= i).map(old);
    assert_cells(&out, &|i| so_far(i).fold(Vector::splat(0.0), |sum, cell| sum + cell))?;

    let rows = TeamPolicy::tiled(owned, [1, 13])?;
    let copy_back = team_kernel!(|team| {
        team.threads(0..13).for_each(|k| out[[team.begin()[0], k]] = u[[team.begin()[0], 12 - k]]);
    });
    parallel_for("team", rows, copy_back)?;
    assert_cells(&out, &|i| old(Index([i[0], 12 - i[1]])))?;

    out.fill(Vector::splat(1.0))?;
    let mut target = Scatter::new(&mut out, Sum);
    parallel_for("scatter", owned, kernel!(|i| target.contribute([0, i[1]], u[i])))?;
    let column = |k| (0..6).fold(Vector::splat(1.0), |sum, j| sum + old(Index([j, k])));
    assert_cells(&out, &|i| if i[0] == 0 { column(i[1]) } else { Vector::splat(1.0) })?;

    let (mut stepped, mut next) = (u.try_clone()?, out);
    stencil_steps(
        "steps",
        3,
        &mut stepped,
        &mut next,
        |u, next| kernel!(|i| next[i] = u[i.up(1)]),
    )?;
    assert_cells(&stepped, &|i| old(i.shifted(1, 3)))
}

fn copies_between_arrangements(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let whole = Layout::builder([7, 9]).splittable([false, true]).build(context)?;
        let apart =
            Layout::builder([7, 9]).splittable([true, false]).by_component().build(context)?;
        let mut u = sample_field::<[f32; 5], 2>(&whole, 1)?;
        for layout in [&apart, &whole, &apart] {
            u.move_to(layout)?;
            assert_cells(&u.try_clone()?, &|i| sample(i, 1))?;
        }
        assert_eq!(u.to_global()?[[6, 2]], sample::<[f32; 5], 2>(Index([6, 2]), 1));
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}

#[derive(Clone, Copy, Debug, Particle)]
struct Probe {
    position: Vector<f64, 2>,
    value: Four,
    parts: Four,
}

fn particles_gather_and_deposit(context: &Context) -> Result<()> {
    let layout = torus(context, [11, 6])?;
    let mut probes = Particles::<Probe, 2>::new(&layout)?;
    probes.create(
        4000,
        particle_kernel!(|p| {
            p.position = Vector([p.id as f64 * 0.37 % 11.0, p.id as f64 * 0.23 % 6.0])
        }),
    )?;
    let (all, mut sums) = (sample_field::<Four, 2>(&layout, 1)?, Field::<Four, 2>::zeros(&layout)?);
    let gather = Gather::new(&all, Spline::Quadratic);
    let mut deposit = Deposit::new(&mut sums, Spline::Linear, 2e6);
    probes.for_each(
        "all",
        particle_kernel!(|p| {
            p.value = gather.at(p.position);
            deposit.deposit(p.position, p.value);
        }),
    )?;
    let sums = sums.to_global()?;
    for q in 0..4 {
        let one = field_of(&layout, &|i| sample::<Four, 2>(i, 1)[q])?;
        let mut sum = Field::<f64, 2>::zeros(&layout)?;
        let gather = Gather::new(&one, Spline::Quadratic);
        let mut deposit = Deposit::new(&mut sum, Spline::Linear, 2e6);
        let error = probes.reduce(
            "one",
            Max,
            particle_kernel!(|p| {
                p.parts[q] = gather.at(p.position);
                deposit.deposit(p.position, p.value[q]);
                (p.parts[q] - p.value[q]).abs()
            }),
        )?;
        assert!(error < 1e-8);
        assert!(sums.iter().map(|cell| cell[q]).eq(sum.to_global()?));
    }
    Ok(())
}

fn a_stray_read_is_an_error(backend: &Backend) -> Result<()> {
    let layout = torus(&backend.private_context()?, [40, 50])?;
    let u = sample_field::<[u32; 4], 2>(&layout, 1)?;
    let mut out = u.zeros_like()?;
    let outcome = stencil("far", kernel!(|i| out[i] = u[i.shifted(1, (u[i][2] % 3) as i64)]));
    let outcome = outcome.and_then(|()| layout.context().device().fence());
    assert_error(outcome, ErrorKind::KernelFault, &["kernel `far`", "reads `u`"]);
    Ok(())
}

fn views_are_refused(context: &Context) -> Result<()> {
    let layout = torus(context, [4, 5])?;
    let u = sample_field::<[f64; 4], 2>(&layout, 1)?;
    assert_error(u.view(), ErrorKind::Unsupported, &["stored by component", "`to_local()`"]);
    let small = sample_field::<[f64; 3], 2>(&layout, 1)?;
    assert_eq!(small.view()?, small.to_local()?);
    Ok(())
}

fn closures_get_whole_cells(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = torus(context, [8, 9])?;
        let (u, mut out) = (sample_field::<[i64; 4], 2>(&layout, 1)?, sample_field(&layout, 2)?);
        let add =
            |i: Index<2>, out: &mut [i64; 4], around: [i64; 4]| out[i[0] as usize % 4] += around[1];
        stencil("closure", closure((&mut out, &u), |i, (out, u)| add(i, out, u[i.up(0).down(1)])))?;
        assert_cells(&out, &|i| {
            let mut cell = sample(i, 2);
            add(i, &mut cell, sample(wrapped(&layout, i.up(0).down(1)), 1));
            cell
        })
    };
    backend.on_ranks(4, check).map(drop)
}

fn ghosts_stay_fresh_after_a_stencil(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = torus(context, [6, 18])?;
        let (u, mut v) = (sample_field::<[u32; 4], 2>(&layout, 1)?, Field::zeros(&layout)?);
        stencil("fill", kernel!(|i| v[i] = u[i.up(1)][0] & u[i.down(1)][1]))?;
        parallel_for("use", layout.owned(), kernel!(|i| v[i] = u[i.up(1)][0] ^ u[i.down(1)][1]))?;
        let at = |i| sample::<[u32; 4], 2>(wrapped(&layout, i), 1);
        assert_cells(&v, &|i| at(i.up(1))[0] ^ at(i.down(1))[1])
    };
    [1, 2].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

/// The kernel reads 49 of its rows, which are only 7 in memory.
fn a_broadcast_mask(context: &Context) -> Result<()> {
    let mut u = Field::<[f32; 4], 3>::zeros(&torus(context, [12, 12, 8])?)?;
    let plane = Array3::from_shape_fn([12, 1, 8], |(x, ..)| u8::from(x == 8));
    let (mask, radius) = (plane.broadcast([12, 12, 8]).expect("axis 1 has one cell"), 3);
    let inner = IndexBox::new([3, 3, 0], [9, 9, 8])?;
    let count = kernel!(|i| {
        let mut solid = 0.0;
        for a in -radius..radius + 1 {
            for b in -radius..radius + 1 {
                solid += mask[i + Index([a, b, 0])] as f32;
            }
        }
        u[i] = [solid; 4];
    });
    parallel_for("count", inner, count)?;
    assert_cells(&u, &|i| [if inner.contains(i) && i[0] >= 5 { 7.0 } else { 0.0 }; 4])
}

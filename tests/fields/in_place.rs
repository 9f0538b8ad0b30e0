//! Updates by colour and recurrences, against plain loops.

use halofield::ndarray::{Array2, Array3};
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_close, assert_error};
use crate::samples::{assert_cells, sample, sample_field};

cases!([serial, cpu, gpu, gpu_small_bindings, gpu_small_buffers]: colours, recurrences);
cases!(one_colour, the_thomas_algorithm, a_recurrence_between_nodal_walls, several_large_cells);
cases!(plain_arrays, a_table_by_data, a_line_in_a_wall, what_could_race_is_refused);

/// A field's cells on the host. Axis 1 has mirrors, and the others are periodic.
#[derive(Clone)]
struct Plain(Array3<u32>);

impl Plain {
    fn new(shape: [usize; 3]) -> Self {
        Self(Array3::from_shape_fn(shape, |(i, j, k)| {
            sample(Index([i, j, k].map(|n| n as i64)), 1)
        }))
    }

    fn at(&self, i: Index<3>) -> u32 {
        let inside = |axis: usize| {
            let length = self.0.shape()[axis] as i64;
            let mirrored = i[axis].max(-1 - i[axis]).min(2 * length - 1 - i[axis]);
            (if axis == 1 { mirrored } else { i[axis].rem_euclid(length) }) as usize
        };
        self.0[[0, 1, 2].map(inside)]
    }

    /// Takes the cells by ascending `rank`, and those of one rank all at once.
    fn update(&mut self, rank: impl Fn(Index<3>) -> i64, offsets: &[[i64; 3]]) -> Result<()> {
        let mut cells = Vec::from_iter(IndexBox::from_shape(self.0.dim().into())?.iter());
        cells.sort_by_key(|&i| rank(i));
        for together in cells.chunk_by(|&i, &j| rank(i) == rank(j)) {
            let new = |&i: &Index<3>| {
                offsets.iter().fold(self.at(i), |all, &by| mix(all, self.at(i + Index(by))))
            };
            for (i, new) in together.iter().zip(Vec::from_iter(together.iter().map(new))) {
                self.0[i.0.map(|along| along as usize)] = new;
            }
        }
        Ok(())
    }
}

#[kernel_fn]
fn mix(all: u32, one: u32) -> u32 {
    all.wrapping_mul(31).wrapping_add(one).rotate_left(3)
}

#[kernel_fn]
fn mixed(u: &Reader<u32, 3>, i: Index<3>, offsets: [[i64; 3]; 4]) -> u32 {
    let mut all = u[i];
    for by in offsets {
        all = mix(all, u[i + Index(by)]);
    }
    all
}

/// An order, its cells' ranks, and offsets that it allows.
type Case = (SweepOrder, Box<dyn Fn(Index<3>) -> i64 + Sync>, [[i64; 3]; 4]);

fn assert_cases(backend: &Backend, cases: &[Case]) -> Result<()> {
    for (shape, rank_counts) in [([7, 6, 11], &[1, 2, 12][..]), ([21, 34, 70], &[1])] {
        let mut expected = Plain::new(shape);
        cases.iter().try_for_each(|(_, rank, offsets)| expected.update(rank, offsets))?;
        let check = |context: &Context| {
            let layout = Layout::builder(shape).periodic([true, false, true]).ghost_width(2);
            let mut u = sample_field::<u32, 3>(&layout.build(context)?, 1)?;
            u.set_walls(Wall::mirror())?;
            for &(order, _, offsets) in cases {
                stencil_in_place("mix", order, in_place_kernel!(|i| u[i] = mixed(&u, i, offsets)))?;
            }
            assert_cells(&u, &|i| expected.at(i))
        };
        rank_counts.iter().try_for_each(|&ranks| backend.on_ranks(ranks, check).map(drop))?;
    }
    Ok(())
}

fn colours(backend: &Backend) -> Result<()> {
    let sum = |i: Index<3>| i[0] + i[1] + i[2];
    let block = |i: Index<3>, period: i64| i.0.iter().fold(0, |all, n| all * period + n % period);
    let star = [[1, 0, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]];
    let wide = [[-2, 0, 0], [0, 2, 0], [0, 0, -1], [0, 0, 2]];
    let corners = [[1, 1, 0], [-1, 1, -1], [0, -1, 1], [0, 0, 1]];
    let cases: [Case; 5] = [
        (SweepOrder::red_black(), Box::new(move |i| sum(i) % 2), star),
        (SweepOrder::red_black().reversed(), Box::new(move |i| -(sum(i) % 2)), star),
        (SweepOrder::diagonals(3), Box::new(move |i| sum(i) % 3), wide),
        (SweepOrder::blocks(2), Box::new(move |i| block(i, 2)), corners),
        (
            SweepOrder::blocks(3).reversed(),
            Box::new(move |i| -block(i, 3)),
            [[2, -2, 2], [1, 2, 0], wide[0], corners[1]],
        ),
    ];
    assert_cases(backend, &cases)
}

fn recurrences(backend: &Backend) -> Result<()> {
    let mut cases = Vec::<Case>::new();
    for axis in 0..3 {
        for distances in [[-1, 0, -1, 0], [-2, -1, 1, 2], [1, 1, 0, 2]] {
            let offsets = distances.map(|distance| Index::splat(0).shifted(axis, distance).0);
            cases.push((SweepOrder::along(axis), Box::new(move |i| i[axis]), offsets));
            cases.push((SweepOrder::along(axis).reversed(), Box::new(move |i| -i[axis]), offsets));
        }
    }
    assert_cases(backend, &cases)
}

fn one_colour(context: &Context) -> Result<()> {
    let layout = Layout::builder([6, 9]).periodic([true; 2]).build(context)?;
    let mut u = sample_field::<f64, 2>(&layout, 1)?;
    let is_free = Field::from_fn(&layout, |i| i[0] != 2)?;
    let relax = in_place_kernel!(|i| if is_free[i] {
        u[i] = 0.5 * (u[i.up(0)] + u[i.down(0)]) - u[i];
    });
    stencil_in_place("black", SweepOrder::red_black().only(1), relax)?;
    let old = |i: Index<2>| sample::<f64, 2>(Index([i[0].rem_euclid(6), i[1]]), 1);
    assert_cells(&u, &|i| match i[0] != 2 && (i[0] + i[1]) % 2 == 1 {
        true => 0.5 * (old(i.up(0)) + old(i.down(0))) - old(i),
        false => old(i),
    })
}

/// Solves `4 x[k] - x[k - 1] - x[k + 1] = b[k]`, with no walls, as no read goes beyond the ends.
fn solve_lines(context: &Context, axis: usize) -> Result<Array2<f64>> {
    let layout = Layout::builder([19, 23]).build(context)?;
    let (mut x, mut upper) =
        (sample_field::<f64, 2>(&layout, 1)?, Field::<f64, 2>::zeros(&layout)?);
    let last = layout.domain().end()[axis] - 1;
    let eliminate = in_place_kernel!(|i| {
        let before = i.down(axis);
        let (factor, carried) = if i[axis] > 0 { (upper[before], x[before]) } else { (0.0, 0.0) };
        upper[i] = -1.0 / (4.0 + factor);
        x[i] = -upper[i] * (x[i] + carried);
    });
    stencil_in_place("eliminate", SweepOrder::along(axis), eliminate)?;
    let substitute = in_place_kernel!(|i| if i[axis] < last {
        x[i] -= upper[i] * x[i.up(axis)];
    });
    stencil_in_place("substitute", SweepOrder::along(axis).reversed(), substitute)?;
    x.to_global()
}

fn the_thomas_algorithm(backend: &Backend) -> Result<()> {
    for axis in 0..2 {
        let x = backend.on_ranks(1, |context| solve_lines(context, axis))?.remove(0);
        assert_eq!(backend.on_ranks(6, |context| solve_lines(context, axis))?[0], x);
        let at = |i: Index<2>| x.get(i.0.map(|along| along as usize)).copied().unwrap_or(0.0);
        for i in IndexBox::from_shape([19, 23])?.iter() {
            assert_close(
                &[4.0 * at(i) - at(i.down(axis)) - at(i.up(axis))],
                &[sample(i, 1)],
                1e-10,
            );
        }
    }
    Ok(())
}

fn a_recurrence_between_nodal_walls(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([9]).build(context)?.with_centring(Centring::NODE);
        let mut u = Field::from_fn(&layout, |i| i[0] as f64)?;
        u.set_walls(Wall::dirichlet(100.0))?;
        stencil_in_place("sum", SweepOrder::along(0), in_place_kernel!(|i| u[i] += u[i - 1]))?;
        assert_cells(&u, &|i| if i[0] == 9 { 100.0 } else { (100 + i[0] * (i[0] + 1) / 2) as f64 })
    };
    [1, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_line_in_a_wall(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let cells = Layout::builder([6, 2]).splittable([true, false]).build(context)?;
        let layout = cells.with_centring(Centring::nodal_on([false, true]));
        let (mut x, mut y) = (Field::<f64, 2>::zeros(&layout)?, Field::<f64, 2>::zeros(&layout)?);
        x.set_walls(Wall::dirichlet(0.0))?;
        let count = in_place_kernel!(|i| {
            x[i] = x[i.down(0)] + 1.0;
            y[i] = x[i];
        });
        stencil_in_place("count", SweepOrder::along(0), count)?;
        assert_cells(&x, &|i| if i[1] == 1 { (i[0] + 1) as f64 } else { 0.0 })?;
        assert_cells(&y, &|i| (i[0] + 1) as f64)
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn several_large_cells(context: &Context) -> Result<()> {
    let layout = Layout::builder([7, 40]).by_component().build(context)?;
    let mut pair = [sample_field::<[i64; 5], 2>(&layout, 0)?, sample_field(&layout, 1)?];
    let cross = in_place_kernel!(|i| for q in 0..2 {
        pair[q][i][3] += pair[1 - q][i.down(0)][3];
    });
    parallel_for_in_place("cross", IndexBox::new([1, 0], [7, 40])?, SweepOrder::along(0), cross)?;
    for (q, field) in pair.iter().enumerate() {
        let cell = |i: Index<2>, back: i64| {
            sample::<[i64; 5], 2>(i.shifted(0, -back), (q as u64 + back as u64) % 2)
        };
        assert_cells(field, &|i| {
            let mut expected = cell(i, 0);
            expected[3] = (0..=i[0]).map(|back| cell(i, back)[3]).sum();
            expected
        })?;
    }
    Ok(())
}

fn plain_arrays(device: &Device) -> Result<()> {
    let byte = |(j, k): (usize, usize)| sample::<u32, 2>(Index([j as i64, k as i64]), 1) as u8;
    let mut bytes = Array2::from_shape_fn((37, 13), byte);
    let mut expected = bytes.t().to_owned();
    for (j, k) in (0..13).flat_map(|j| (1..37).map(move |k| (j, k))) {
        expected[[j, k]] ^= expected[[j, k / 2]];
    }
    let mut turned = bytes.view_mut().reversed_axes();
    let halves = in_place_kernel!(|i| turned[i] ^= turned[[i[0], i[1] / 2]]);
    let range = RangePolicy::new([0, 1], [13, 37])?.on(device);
    parallel_for_in_place("halves", range, SweepOrder::along(1), halves)?;
    assert_eq!(turned, expected);
    Ok(())
}

fn a_table_by_data(backend: &Backend) -> Result<()> {
    let context = &backend.private_context()?;
    let layout = Layout::builder([30, 20]).periodic([true; 2]).build(context)?;
    let mut state = Field::from_fn(&layout, |i| i[1] as usize % 5)?;
    let mut advance = |next: &[usize]| {
        stencil_in_place(
            "advance",
            SweepOrder::along(0),
            in_place_kernel!(|i| state[i] = next[state[i.down(0)]]),
        )?;
        state.to_global()
    };
    let counted = advance(&[1, 2, 3, 4, 0])?;
    assert!(counted.indexed_iter().all(|((j, k), &state)| state == (j + k + 1) % 5));
    assert_error(advance(&[1, 2, 3, 4, 5]), ErrorKind::KernelFault, &["reads `next` at [5]"]);
    Ok(())
}

fn what_could_race_is_refused(context: &Context) -> Result<()> {
    let layout = Layout::builder([6, 8]).periodic([true; 2]).ghost_width(2).build(context)?;
    let mut u = sample_field::<i64, 2>(&layout, 1)?;
    let cases = [
        (SweepOrder::red_black(), [1, -1], "`u[i[0]+1, i[1]-1]`, which in the order `red_black()`"),
        (SweepOrder::red_black(), [0, 2], "such as `SweepOrder::blocks(3)`"),
        (SweepOrder::blocks(2), [-2, 0], "needs more colours"),
        (SweepOrder::diagonals(1), [1, 0], "needs more colours"),
        (SweepOrder::along(0), [-1, 1], "only its own line"),
        (SweepOrder::along(2), [1, 0], "its axes are 0 to 1"),
        (SweepOrder::along(0).only(0), [1, 0], "lines have no colours"),
        (SweepOrder::blocks(2).only(4), [1, 0], "its colours are 0 to 3"),
        (SweepOrder::blocks(0), [1, 0], "with 0 colours"),
    ];
    for (order, by, words) in cases {
        let outcome =
            stencil_in_place("race", order, in_place_kernel!(|i| u[i] = u[i + Index(by)]));
        assert_error(outcome, ErrorKind::InvalidInput, &["`race`", words]);
    }
    let by_data = in_place_kernel!(|i| u[i] = u[i.shifted(0, u[i])]);
    assert_error(
        stencil_in_place("race", SweepOrder::blocks(3), by_data),
        ErrorKind::InvalidInput,
        &["no data decides"],
    );
    let strided = layout.owned().strided([2, 1])?;
    let outcome = parallel_for_in_place(
        "gaps",
        strided,
        SweepOrder::along(1),
        in_place_kernel!(|i| u[i] += 1),
    );
    assert_error(outcome, ErrorKind::InvalidInput, &["no stride"]);
    assert_cells(&u, &|i| sample(i, 1))
}

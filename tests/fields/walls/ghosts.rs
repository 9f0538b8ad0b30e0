//! Ghosts hold what the theory of each wall says, on any number of ranks.

use std::array::from_fn;

use fastrand::Rng;
use halofield::Result;
use halofield::prelude::*;

use super::{RANK_COUNTS, rounds};
use crate::harness::{Backend, assert_close};
use crate::samples::{field_of, read_cells, sample};
use crate::wall_suite::{self, Case, Choice, all_cells, noise};

cases!(
    random_walls_reproduce_their_polynomials,
    every_degree_is_exact_on_ranks_of_one_point,
    reflections_meet_their_equation_beyond_the_opposite_wall,
    ghosts_have_the_same_bits_on_any_number_of_ranks,
    inner_ghosts_hold_the_neighbour_and_outer_ones_the_wall,
    a_mirror_copies_the_bits_of_nodes,
    vectors_and_complex_numbers_go_by_component,
    a_corner_follows_its_highest_axis,
);

/// The highest degree along its axis that a wall reproduces.
fn exact_degree(choice: Choice, is_nodal: bool) -> usize {
    match choice {
        Choice::Untouched | Choice::Mirror => 0,
        Choice::Prescribed => 7,
        Choice::Extrapolation(degree) | Choice::Robin(_, _, Some(degree)) => degree,
        Choice::Robin(a, b, None) if a == 0.0 || (is_nodal && b != 0.0) => 2,
        Choice::Robin(..) => 1,
    }
}

/// A product of one polynomial for each axis, or its derivative along one.
fn polynomial<const D: usize>(degrees: [usize; D], x: Vector<f64, D>, along: Option<usize>) -> f64 {
    let term = |axis: usize, power: i32| {
        let coefficient = 1.0 + noise(Index([axis as i64, power.into()]), 5);
        match along == Some(axis) {
            true => coefficient * f64::from(power) * x[axis].powi((power - 1).max(0)),
            false => coefficient * x[axis].powi(power),
        }
    };
    (0..D).map(|axis| (0..=degrees[axis] as i32).map(|n| term(axis, n)).sum::<f64>()).product()
}

fn assert_reproduces<const D: usize>(context: &Context, mut case: Case<D>) -> Result<()> {
    for choice in case.choices.as_flattened_mut() {
        if *choice == Choice::Untouched {
            *choice = Choice::Prescribed;
        }
    }
    let degrees: [usize; D] = from_fn(|axis| {
        let [lower, upper] = case.choices[axis].map(|end| exact_degree(end, case.nodal[axis]));
        // This is not periodic, so it shows whether a function's position is wrapped.
        if case.periodic[axis] { 2 } else { lower.min(upper) }
    });
    let layout = case.layout(context)?;
    let exact = |i: Index<D>| {
        let wrap = |axis: usize| i[axis].rem_euclid(case.shape[axis] as i64);
        let i = from_fn(|axis| if case.periodic[axis] { wrap(axis) } else { i[axis] });
        polynomial(degrees, layout.position(i), None)
    };
    let mut u = field_of(&layout, &exact)?;
    for (axis, side, choice) in case.faces() {
        let outwards = if side == Side::Lower { -1.0 } else { 1.0 };
        let (a, b) = if let Choice::Robin(a, b, _) = choice { (a, b) } else { (1.0, 0.0) };
        let g = move |x, _| {
            a * polynomial(degrees, x, None) + b * outwards * polynomial(degrees, x, Some(axis))
        };
        u.set_wall(axis, side, choice.wall(g))?;
    }
    u.fill_halo()?;
    // Each axis may magnify the rounding of the ones before.
    let tolerance = 1e-13 * 500f64.powi(D as i32);
    for (i, found) in layout.with_ghosts().iter().zip(all_cells(&u)?) {
        let error = (found - exact(i)).abs() / exact(i).abs().max(1.0);
        assert!(error < tolerance, "{found} at {i}, but {} is right; {case:?}", exact(i));
    }
    Ok(())
}

fn random_walls_reproduce_their_polynomials(backend: &Backend) -> Result<()> {
    for ranks in RANK_COUNTS {
        backend.on_ranks(ranks, |context| {
            let rng = &mut Rng::with_seed(ranks as u64);
            (0..rounds(backend)).try_for_each(|_| {
                assert_reproduces(context, Case::<1>::random(rng))?;
                assert_reproduces(context, Case::<2>::random(rng))?;
                assert_reproduces(context, Case::<3>::random(rng))
            })
        })?;
    }
    Ok(())
}

fn every_degree_is_exact_on_ranks_of_one_point(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        for (degree, nodal) in (0..=5).flat_map(|degree| [(degree, [false]), (degree, [true])]) {
            let exact = (degree > 0).then_some(degree);
            let robin =
                [(1.0, 0.0), (0.0, 1.0), (2.0, 0.3)].map(|(a, b)| Choice::Robin(a, b, exact));
            for choice in robin.into_iter().chain([Choice::Extrapolation(degree)]) {
                let (width, choices) = (1 + degree % 4, [[choice; 2]]);
                let case = Case { shape: [6], periodic: [false], nodal, width, choices };
                assert_reproduces(context, case)?;
            }
        }
        Ok(())
    };
    backend.on_ranks(7, check).map(drop)
}

fn reflections_meet_their_equation_beyond_the_opposite_wall(context: &Context) -> Result<()> {
    let (cells, width, h, g) = (2, 5, 0.25, 0.7);
    let layout = Layout::builder([cells]).spacing([h]).ghost_width(width).build(context)?;
    for (is_nodal, (a, b)) in
        [false, true].into_iter().flat_map(|n| [(n, (2.0, 0.0)), (n, (0.0, 3.0)), (n, (2.0, 3.0))])
    {
        let layout = layout.with_centring(Centring::nodal_on([is_nodal]));
        let mut u = field_of(&layout, &|i| noise(i, 1))?;
        u.set_walls(Wall::robin(a, b, g))?;
        u.fill_halo()?;
        let (u, last) = (all_cells(&u)?, width + layout.domain().len() - 1);
        for layer in 1..=width {
            let inside = if is_nodal { layer } else { layer - 1 };
            let distance = h * (layer + inside) as f64 / 2.0;
            for (ghost, outermost, mirror) in [
                (u[width - layer], u[width], u[width + inside]),
                (u[last + layer], u[last], u[last - inside]),
            ] {
                let value = if is_nodal && b != 0.0 { outermost } else { (ghost + mirror) / 2.0 };
                assert_close(&[a * value + b * (ghost - mirror) / (2.0 * distance)], &[g], 1e-13);
            }
        }
    }
    Ok(())
}

fn ghosts_have_the_same_bits_on_any_number_of_ranks(backend: &Backend) -> Result<()> {
    for ranks in RANK_COUNTS {
        backend.on_ranks(ranks, |context| {
            wall_suite::random_walls_match_one_rank(context, rounds(backend))
        })?;
    }
    Ok(())
}

fn inner_ghosts_hold_the_neighbour_and_outer_ones_the_wall(backend: &Backend) -> Result<()> {
    let ghosts = backend.on_ranks(2, |context| {
        let mut u = field_of(&Layout::builder([8]).build(context)?, &|i| 10.0 + i[0] as f64)?;
        u.set_wall(0, Side::Lower, Wall::dirichlet(1.0))?;
        u.set_wall(0, Side::Upper, Wall::dirichlet(2.0))?;
        u.fill_halo()?;
        read_cells(&u, &[u.owned().begin() - 1, u.owned().end()])
    })?;
    assert_eq!(ghosts, [[2.0 - 10.0, 14.0], [13.0, 4.0 - 17.0]]);
    Ok(())
}

fn a_mirror_copies_the_bits_of_nodes(context: &Context) -> Result<()> {
    let layout = Layout::builder([2]).ghost_width(3).build(context)?.with_centring(Centring::NODE);
    let bits = [(-0.0f64).to_bits(), f64::NAN.to_bits() | 5, 1];
    let mut u = field_of(&layout, &|i| f64::from_bits(bits[i[0] as usize]))?;
    u.set_walls(Wall::mirror())?;
    u.fill_halo()?;
    let found: Vec<_> = all_cells(&u)?.into_iter().map(f64::to_bits).collect();
    assert_eq!(found, [1, 2, 1, 0, 1, 2, 1, 0, 1].map(|node| bits[node]));
    Ok(())
}

fn vectors_and_complex_numbers_go_by_component(backend: &Backend) -> Result<()> {
    fn check<T: Real>(context: &Context) -> Result<()> {
        let layout = Layout::builder([5, 4]).build(context)?;
        let (g, slope) = (Vector([1, 2, 3].map(T::of)), Complex::new(T::of(4), T::of(-5)));
        let mut v = field_of::<Vector<T, 3>, 2>(&layout, &|i| sample(i, 1))?;
        let mut z = field_of::<Complex<T>, 2>(&layout, &|i| sample(i, 2))?;
        v.set_walls(Wall::dirichlet(g))?;
        z.set_walls(Wall::neumann_with(move |_, _| slope))?;
        Halo::of(&v).and(&z).fill()?;
        let found = all_cells(&v)?.into_iter().zip(all_cells(&z)?);
        for (i, found) in layout.with_ghosts().iter().zip(found) {
            let inside = Index([i[0].clamp(0, 4), i[1].clamp(0, 3)]);
            let walls = (0..2).filter(|&axis| i[axis] != inside[axis]);
            let cell: (Vector<T, 3>, Complex<T>) = (sample(inside, 1), sample(inside, 2));
            assert_eq!(found, walls.fold(cell, |(v, z), _| (g + g - v, z + slope)), "at {i}");
        }
        Ok(())
    }
    backend.on_ranks(3, check::<f32>).map(drop)
}

fn a_corner_follows_its_highest_axis(context: &Context) -> Result<()> {
    let mut u = field_of(&Layout::builder([2, 3]).build(context)?, &|i| noise(i, 1))?;
    u.set_walls(Wall::untouched())?;
    u.set_wall(0, Side::Lower, Wall::prescribed(|x, _| 10.0 * x[1]))?;
    u.set_wall(1, Side::Lower, Wall::dirichlet(1.0))?;
    u.fill_halo()?;
    // The other three corners are beyond an untouched wall.
    let corners = [[-1, -1], [-1, 3], [2, -1], [2, 3]].map(Index);
    assert_eq!(read_cells(&u, &corners)?, [2.0 - 5.0, 0.0, 0.0, 0.0]);
    Ok(())
}

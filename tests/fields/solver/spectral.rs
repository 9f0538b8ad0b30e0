//! The accuracy of the spectral method.

use std::array::from_fn;
use std::f64::consts::{FRAC_PI_2, PI, TAU};

use halofield::Result;
use halofield::prelude::*;
use halofield::solver::{Method, NamedMethod, Poisson, PoissonBuilder};

use super::support::{Solution, largest_difference, solution};

cases!(
    every_pair_of_ends_is_exact_for_its_waves,
    mixed_axes_are_exact_in_f32_and_f64,
    the_highest_mode_is_kept_and_the_mean_is_reported,
    wall_values_are_of_second_order,
    a_periodic_hessian_is_exact,
);

/// Whether the lower and the upper wall are Dirichlet ones, or none on a periodic axis.
type Ends = Option<[bool; 2]>;

const ENDS: [Ends; 5] =
    [None, Some([true; 2]), Some([false; 2]), Some([true, false]), Some([false, true])];

fn spectral<T: Real, const D: usize>(
    layout: &Layout<D>,
) -> PoissonBuilder<T, D, NamedMethod<T, D>> {
    Poisson::builder(layout).method(Method::Spectral)
}

/// Solves for a product of sines that meet the `ends`, and gives the largest error.
fn error_of_a_wave<T: Real, const D: usize>(
    context: &Context,
    cells: [usize; D],
    centring: Centring<D>,
    ends: [Ends; D],
) -> Result<f64> {
    let (size, origin) = (from_fn(|axis| 1.5 + axis as f64), from_fn(|axis| 1.0 - axis as f64));
    let layout = Layout::builder(cells).size(size).origin(origin);
    let layout = layout.periodic(ends.map(|ends| ends.is_none())).build(context)?;
    let layout = layout.with_centring(centring);
    let (mut solver, mut k, mut phases) = (spectral(&layout), Vector([0.0; D]), [0.4; D]);
    for axis in 0..D {
        k[axis] = TAU / size[axis];
        if let Some([lower, upper]) = ends[axis] {
            let wall = |is_zero| if is_zero { Wall::dirichlet(T::zero()) } else { Wall::mirror() };
            solver =
                solver.wall(axis, Side::Lower, wall(lower)).wall(axis, Side::Upper, wall(upper));
            k[axis] = if lower == upper { 2.0 } else { 1.5 } * PI / size[axis];
            phases[axis] = if lower { 0.0 } else { FRAC_PI_2 };
        }
    }
    // Turning a factor by a quarter of its period is taking its derivative.
    let wave = |x: Vector<f64, D>, turned: usize| -> f64 {
        let phase = |a: usize| phases[a] + if a == turned { FRAC_PI_2 } else { 0.0 };
        (0..D).map(|a| (k[a] * (x[a] - origin[a]) + phase(a)).sin()).product()
    };
    let rho = Field::from_position(&layout, |x| T::of(k.norm_sqr() * wave(x, D)))?;
    let mut solver = solver.build()?;
    // The second solve meets the buffers that the first has spoiled.
    solution(&mut solver, &rho)?;
    let Solution { phi, e, .. } = solution(&mut solver, &rho)?;
    let field = |x| Vector::<T, D>(from_fn(|axis| T::of(-k[axis] * wave(x, axis))));
    Ok(largest_difference(&phi, |x| T::of(wave(x, D)))?.max(largest_difference(&e, field)?))
}

fn every_pair_of_ends_is_exact_for_its_waves(context: &Context) -> Result<()> {
    for centring in [Centring::CELL, Centring::NODE] {
        for ends in ENDS {
            let error = error_of_a_wave::<f64, 1>(context, [6], centring, [ends])?;
            assert!(error < 1e-13, "{error} with {ends:?} at {centring}");
        }
    }
    Ok(())
}

fn mixed_axes_are_exact_in_f32_and_f64(context: &Context) -> Result<()> {
    for (centring, ends) in [(Centring::CELL, [2, 0, 3]), (Centring::NODE, [1, 4, 2])] {
        let error = error_of_a_wave::<f64, 3>(context, [4, 5, 6], centring, ends.map(|n| ENDS[n]))?;
        assert!(error < 1e-13, "{error} with {ends:?}");
    }
    for ends in [[0, 0], [0, 1], [2, 4]] {
        let error =
            error_of_a_wave::<f32, 2>(context, [7, 4], Centring::CELL, ends.map(|n| ENDS[n]))?;
        assert!(error < 1e-5, "{error} with {ends:?}");
    }
    Ok(())
}

fn the_highest_mode_is_kept_and_the_mean_is_reported(context: &Context) -> Result<()> {
    for (cells, modes) in [([13, 9], [6.0, 4.0]), ([8, 9], [4.0, 1.0]), ([9, 8], [1.0, 4.0])] {
        let layout = Layout::builder(cells).size([TAU; 2]).periodic([true; 2]).build(context)?;
        let (k, mut solver) = (Vector(modes), spectral(&layout).build()?);
        let rho = Field::from_position(&layout, |x| 2.5 + k.norm_sqr() * (k.dot(x) + 0.3).sin())?;
        let Solution { phi, e, report } = solution(&mut solver, &rho)?;
        assert!((report.removed_mean().unwrap() - 2.5).abs() < 1e-13 && report.iterations() == 0);
        assert!(largest_difference(&phi, |x| (k.dot(x) + 0.3).sin())? < 1e-13);
        // A Nyquist mode has no derivative along its axis.
        let slopes = Vector(from_fn(|a| if cells[a] == 8 { 0.0 } else { -k[a] }));
        assert!(largest_difference(&e, |x| slopes * (k.dot(x) + 0.3).cos())? < 1e-13);

        let Solution { phi, report, .. } = solution(&mut solver, &rho.zeros_like()?)?;
        assert_eq!((phi.norm_max()?, report.removed_mean()), (0.0, Some(0.0)));
    }
    Ok(())
}

fn wall_values_are_of_second_order(context: &Context) -> Result<()> {
    // A harmonic function that grows with time, and a wave that meets walls of zero.
    let harmonic = |x: Vector<f64, 2>| {
        let (size, angle) = ((TAU * x[0]).exp(), TAU * x[1]);
        (size * angle.cos(), Vector([-angle.cos(), angle.sin()]) * (TAU * size))
    };
    let k = 2.0 * PI;
    let wave = |x: Vector<f64, 2>| (k * x[0]).sin();
    for centring in [Centring::CELL, Centring::NODE] {
        let errors = |cells: usize| -> Result<[f64; 2]> {
            let layout = Layout::builder([cells / 2, cells]).size([0.25, 1.0]);
            let layout = layout.periodic([false, true]).build(context)?.with_centring(centring);
            let mut solver = spectral(&layout)
                .wall(0, Side::Lower, Wall::dirichlet_with(move |x, t| t * harmonic(x).0))
                .wall(0, Side::Upper, Wall::neumann_with(move |x, t| -t * harmonic(x).1[0]))
                .build()?;
            let rho = Field::from_position(&layout, |x| k * k * wave(x))?;
            let at_first = solution(&mut solver, &rho)?.phi;
            assert!(largest_difference(&at_first, wave)? < 1e-13);
            solver.set_time(1.0);
            let Solution { phi, e, .. } = solution(&mut solver, &rho)?;
            assert_eq!(solution(&mut solver, &rho)?.phi, phi);
            let field = |x: Vector<f64, 2>| harmonic(x).1 - Vector([k * (k * x[0]).cos(), 0.0]);
            let potential = |x| harmonic(x).0 + wave(x);
            Ok([largest_difference(&phi, potential)?, largest_difference(&e, field)?])
        };
        let (coarse, fine) = (errors(16)?, errors(32)?);
        assert!((0..2).all(|n| coarse[n] > 3.5 * fine[n]), "{coarse:?} to {fine:?} at {centring}");

        // What flows in through the walls counts as charge.
        let line = Layout::builder([6]).size([2.0]).build(context)?;
        let line = line.with_centring(if centring == Centring::CELL {
            Centring::CELL
        } else {
            Centring::NODE
        });
        let mut solver = spectral(&line).walls(Wall::neumann(3.0)).build()?;
        let Solution { e, report, .. } =
            solution(&mut solver, &Field::from_fn(&line, |_| 0.5f64)?)?;
        assert!((report.removed_mean().unwrap() - 3.5).abs() < 1e-13);
        assert!(largest_difference(&e, |x| Vector([3.0 - 3.0 * x[0]]))? < 1e-13);
    }
    Ok(())
}

fn a_periodic_hessian_is_exact(context: &Context) -> Result<()> {
    let layout = Layout::builder([9, 8]).size([TAU; 2]).periodic([true; 2]).build(context)?;
    let (mut solver, mut hessian) = (spectral(&layout).build()?, Field::zeros(&layout)?);
    // The Nyquist mode has a second derivative along its axis, but no mixed one.
    for (k, mixed) in [(Vector([-2.0, 3.0]), -6.0), (Vector([1.0, 4.0]), 0.0)] {
        let wave = |x| (k.dot(x) + 0.3f64).sin();
        solver
            .hessian(&Field::from_position(&layout, |x| k.norm_sqr() * wave(x))?, &mut hessian)?;
        let rows = [Vector([k[0] * k[0], mixed]), Vector([mixed, k[1] * k[1]])];
        assert!(largest_difference(&hessian, |x| rows.map(|row| row * -wave(x)))? < 1e-12);
    }
    Ok(())
}

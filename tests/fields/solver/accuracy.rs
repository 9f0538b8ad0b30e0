//! Errors against known solutions.

use std::f64::consts::PI;

use halofield::Result;
use halofield::prelude::*;
use halofield::solver::{Poisson, Tolerance};

use super::support::{PLAIN, relative_error, solve};
use crate::harness::Backend;

cases!(published_errors_and_iterations, wall_values_give_second_order);

/// The figures are IPPL's, from its issue 535.
fn published_errors_and_iterations(backend: &Backend) -> Result<()> {
    let wave = |x: f64| (PI * x).sin().sin();
    let bend = |x: f64| {
        let (sin, cos) = (PI * x).sin_cos();
        PI * PI * (sin.cos() * sin + sin.sin() * cos * cos)
    };
    for (cells, error, iterations) in [(8, 6.61100e-2, 4), (16, 1.51169e-2, 14)] {
        for ranks in [1, 3, 4] {
            backend.on_ranks(ranks, |context| {
                let cube = Layout::builder([cells; 3]).size([2.0; 3]).periodic([true; 3]);
                let cube = cube.build(context)?;
                let exact = Field::from_position(&cube, |x| x.0.map(wave).iter().product())?;
                let rho = Field::from_position(&cube, |x| {
                    (0..3).map(|a| bend(x[a]) * wave(x[(a + 1) % 3]) * wave(x[(a + 2) % 3])).sum()
                })?;
                let tolerance = Tolerance::default().relative(1e-13);
                let solver = Poisson::<f64, 3>::builder(&cube).method(PLAIN).tolerance(tolerance);
                let (phi, report) = solve(solver, &rho)?;
                let found = relative_error(&phi, &exact)?;
                assert!((found / error - 1.0).abs() < 1e-5, "{found} on {cells} cells");
                assert_eq!(report.iterations(), iterations);
                Ok(())
            })?;
        }
    }
    Ok(())
}

const TIME: f64 = 0.5;

fn potential(x: Vector<f64, 2>, time: f64) -> f64 {
    (x[0] + time).exp() * (2.0 * x[1]).sin()
}

fn gradient(x: Vector<f64, 2>, time: f64) -> Vector<f64, 2> {
    Vector([potential(x, time), 2.0 * (x[0] + time).exp() * (2.0 * x[1]).cos()])
}

/// The root mean square error of the potential and the greatest of the field, with `a u + b du/dn`
/// given on each face.
fn errors(layout: &Layout<2>, faces: [(f64, f64); 4]) -> Result<[f64; 2]> {
    let mut solver = Poisson::builder(layout);
    for (face, (a, b)) in faces.into_iter().enumerate() {
        let (axis, (side, sign)) = (face / 2, [(Side::Lower, -1.0), (Side::Upper, 1.0)][face % 2]);
        let value = move |x, t| a * potential(x, t) + b * sign * gradient(x, t)[axis];
        solver = solver.wall(axis, side, Wall::robin_with(a, b, value));
    }
    let (mut solver, mut phi, mut e) =
        (solver.build()?, Field::zeros(layout)?, Field::zeros(layout)?);
    solver.set_time(TIME);
    let rho = Field::from_position(layout, |x| 3.0 * potential(x, TIME))?;
    let report = solver.potential_and_field(&rho, &mut phi, &mut e)?;
    let mut exact = Field::from_position(layout, |x| potential(x, TIME))?;
    assert_eq!(report.removed_mean().is_some(), faces.iter().all(|face| face.0 == 0.0));
    if report.removed_mean().is_some() {
        let mean = exact.average()?;
        exact -= mean;
    }
    let slope = Field::from_position(layout, |x| gradient(x, TIME))?;
    let of_field = stencil_reduce("error", Max, kernel!(|i| (e[i] + slope[i]).norm()))?;
    phi -= &exact;
    Ok([(&phi * &phi).average()?.sqrt(), of_field])
}

fn wall_values_give_second_order(context: &Context) -> Result<()> {
    let (dirichlet, neumann, robin) = ((1.0, 0.0), (0.0, 1.0), (3.0, 0.5));
    for centring in [Centring::CELL, Centring::NODE] {
        for faces in [[dirichlet, neumann, robin, neumann], [neumann; 4], [dirichlet; 4]] {
            let on = |cells| {
                let grid = Layout::builder(cells).origin([-0.5, 0.25]).size([1.0, 0.8]);
                errors(&grid.build(context)?.with_centring(centring), faces)
            };
            let (coarse, fine) = (on([12, 10])?, on([24, 20])?);
            let falls = [coarse[0] / fine[0], coarse[1] / fine[1]];
            let case = format!("{falls:?} at {centring} with {faces:?}");
            // In a cell between two Dirichlet walls, the field is of first order.
            let has_corners = centring == Centring::CELL && faces == [dirichlet; 4];
            let least = if has_corners { 1.9 } else { 3.3 };
            assert!((3.7..4.3).contains(&falls[0]) && falls[1] > least, "{case}");
        }
    }
    Ok(())
}

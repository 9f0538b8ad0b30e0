//! Right-hand sides and grids that have broken solvers, and warm starts.

use std::f64::consts::TAU;

use halofield::Result;
use halofield::algebra::IntoExpression;
use halofield::prelude::*;
use halofield::solver::{Poisson, Tolerance};

use super::support::{METHODS, PLAIN, grounded, noise, relative_error, solve};

cases!(
    nothing_to_solve_stops_at_once,
    single_modes_are_right_and_the_mean_is_reported,
    the_origin_changes_nothing,
    f32_meets_its_default_at_any_scale,
    warm_starts_save_work_and_restart_exactly,
);

fn nothing_to_solve_stops_at_once(context: &Context) -> Result<()> {
    let layout = Layout::builder([7, 6]).periodic([true; 2]).build(context)?;
    for method in METHODS {
        let mut solver = Poisson::<f64, 2>::builder(&layout).method(method).build()?;
        for constant in [0.0, 0.1] {
            let (rho, mut phi) = (Field::from_fn(&layout, |_| constant)?, noise(&layout, 1)?);
            solver.set_warm_start(&phi)?;
            let report = solver.potential(&rho, &mut phi)?;
            assert_eq!((report.iterations(), report.residual(), phi.norm_max()?), (0, 0.0, 0.0));
            assert!((report.removed_mean().unwrap() - constant).abs() < 1e-16);
        }
    }
    Ok(())
}

fn single_modes_are_right_and_the_mean_is_reported(context: &Context) -> Result<()> {
    // The lowest mode, and the highest of a prime and of an even axis.
    for (cells, mode) in [(13, 1.0), (13, 6.0), (16, 8.0)] {
        let layout = Layout::builder([cells]).size([1.0]).periodic([true]).build(context)?;
        let eigenvalue = (2.0 * cells as f64 * (TAU * mode / (2 * cells) as f64).sin()).powi(2);
        let wave = |x: Vector<f64, 1>| (TAU * mode * x[0] + 0.3).sin();
        let rho = Field::from_position(&layout, |x| 2.5 + eigenvalue * wave(x))?;
        let (before, exact) = (rho.try_clone()?, Field::from_position(&layout, wave)?);
        for method in METHODS {
            let (phi, report) = solve(Poisson::builder(&layout).method(method), &rho)?;
            assert!(relative_error(&phi, &exact)? < 1e-8, "{method:?}");
            assert!((report.removed_mean().unwrap() - 2.5).abs() < 1e-11);
            assert!(method != PLAIN || report.iterations() == 1);
            assert_eq!(rho, before);
        }
    }
    Ok(())
}

fn the_origin_changes_nothing(context: &Context) -> Result<()> {
    let at = |origin| {
        let layout = Layout::builder([5, 7, 3]).origin(origin).build(context)?;
        solve::<f64, 3>(grounded(&layout), &noise(&layout, 1)?)?.0.to_global()
    };
    assert_eq!(at([1.0, -1.0, 0.0])?, at([0.0; 3])?);
    Ok(())
}

fn f32_meets_its_default_at_any_scale(context: &Context) -> Result<()> {
    let layout = Layout::builder([19, 14]).size([1.0; 2]).periodic([true, false]).build(context)?;
    let insulated = || Poisson::builder(&layout).walls(Wall::neumann(0.0f32));
    // The mean dwarfs the rest.
    let rho = (&noise::<f32, 2>(&layout, 2)? + 1000.0).to_field()?;
    let exact = Poisson::builder(&layout).walls(Wall::neumann(0.0));
    let (exact, _) = solve(exact, &rho.into_expression().cast::<f64>().to_field()?)?;
    let exact = exact.into_expression().cast::<f32>().to_field()?;
    for method in METHODS {
        let (phi, report) = solve(insulated().method(method), &rho)?;
        assert!(report.residual() <= 1e-5 && relative_error(&phi, &exact)? < 1e-4, "{method:?}");
    }
    // The squares of these are beyond the type.
    let (phi, _) = solve(insulated(), &rho)?;
    for scale in [2f32.powi(-90), 2f32.powi(70)] {
        let (mut scaled, _) = solve(insulated(), &(&rho * scale).to_field()?)?;
        scaled /= scale;
        assert!(relative_error(&scaled, &phi)? < 1e-5);
    }
    Ok(())
}

fn warm_starts_save_work_and_restart_exactly(context: &Context) -> Result<()> {
    let layout = Layout::builder([12, 11]).build(context)?.with_centring(Centring::face(0));
    let settings = Poisson::builder(&layout).walls(Wall::dirichlet_with(|x, _| x[0] - x[1]));
    let (mut solver, mut restarted) = (settings.clone().build()?, settings.clone().build()?);
    let (mut rho, mut phi) = (noise::<f64, 2>(&layout, 3)?, Field::zeros(&layout)?);
    let cold = solver.potential(&rho, &mut phi)?;
    assert_eq!((cold.residuals()[0], cold.removed_mean()), (1.0, None));
    assert_eq!(solver.warm_start(), Some(&phi));
    assert_eq!(solver.potential(&rho, &mut phi)?.iterations(), 0);

    rho *= 1.00001;
    restarted.set_warm_start(&phi)?;
    let warm = solver.potential(&rho, &mut phi)?;
    assert!((1..cold.iterations()).contains(&warm.iterations()));
    assert_eq!(restarted.potential(&rho, &mut phi)?, warm);
    assert_eq!(solver.warm_start(), Some(&phi));

    let (_, loose) = solve(settings.tolerance(Tolerance::default().absolute(1e-2)), &rho)?;
    assert!((1..cold.iterations()).contains(&loose.iterations()));
    Ok(())
}

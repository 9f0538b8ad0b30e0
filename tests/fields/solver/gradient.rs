//! The field by differences, which is the one for point charges.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use halofield::ErrorKind::InvalidInput;
use halofield::Result;
use halofield::prelude::*;
use halofield::solver::{Gradient, Method, Poisson};

use super::support::{grounded, largest_difference, solution};
use crate::harness::{Backend, assert_error};

cases!([cpu, gpu]: a_point_charge_has_the_field_of_coulomb, smooth_fields_are_of_fourth_order);
cases!([serial]: long_cells_keep_the_sign, an_iteration_has_no_spectral_gradient);

/// Of a unit charge in the cell `at`: the offset from it of each of this rank's points, and its field over Coulomb's.
fn around<const D: usize>(
    solver: &mut Poisson<f64, D>,
    layout: &Layout<D>,
    at: Index<D>,
) -> Result<Vec<(Vector<f64, D>, Vector<f64, D>)>> {
    let density = layout.mesh().cell_volume().recip();
    let rho = Field::from_fn(layout, |i| if i == at { density } else { 0.0 })?;
    let mut e = vec![Vector([0.0; D]); layout.owned().len()];
    solution(solver, &rho)?.e.copy_to_slice(layout.owned(), &mut e)?;
    let points = layout.owned().iter().zip(e).filter(|(i, _)| *i != at);
    let relative = |(i, e): (Index<D>, Vector<f64, D>)| {
        let r = layout.position(i) - layout.position(at);
        (r, e * if D == 3 { 2.0 * TAU * r.norm_sqr() } else { TAU * r.norm() })
    };
    Ok(points.map(relative).collect())
}

/// Within `reach`, the field points away, and from four cells on is within 15% of Coulomb's.
#[track_caller]
fn assert_coulomb<const D: usize>(
    points: &[(Vector<f64, D>, Vector<f64, D>)],
    spacing: [f64; D],
    reach: f64,
) {
    let near = 4.0 * spacing.into_iter().fold(0.0, f64::max);
    for &(r, e) in points.iter().filter(|(r, _)| r.norm() <= reach) {
        let is_right = r.norm() < near || (e - r / r.norm()).norm() < 0.15;
        assert!(e.dot(r) > 0.0 && is_right, "{e:?} at {r:?} with {spacing:?}");
    }
}

fn a_point_charge_has_the_field_of_coulomb(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let mut random = fastrand::Rng::with_seed(7);
        for method in [Method::Hockney, Method::Hockney, Method::Vico] {
            // The opposite corner is the farthest that the convolution must reach.
            let cells: [usize; 3] = from_fn(|_| random.usize(5..9));
            let most = if method == Method::Vico { 0.2 } else { 1.0 };
            let spacing = from_fn(|_| 1.0 + most * random.f64());
            let layout = Layout::builder(cells).spacing(spacing).build(context)?;
            let solver = Poisson::builder(&layout).method(method);
            let solver = if method == Method::Vico {
                solver.gradient(Gradient::Differences)
            } else {
                solver
            };
            let corner =
                Index(from_fn(|axis| if random.bool() { 0 } else { cells[axis] as i64 - 1 }));
            assert_coulomb(&around(&mut solver.build()?, &layout, corner)?, spacing, f64::MAX);
        }
        for (cells, spacing, periodic) in
            [([41, 36], [1.0, 1.1], true), ([80, 33], [0.4, 1.0], false)]
        {
            let layout = Layout::builder(cells).spacing(spacing).periodic([periodic; 2]);
            let layout = layout.build(context)?;
            let solver = grounded(&layout).method(Method::Spectral).gradient(Gradient::Differences);
            let middle = Index(cells.map(|n| n as i64 / 2));
            assert_coulomb(&around(&mut solver.build()?, &layout, middle)?, spacing, 6.0);
        }
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}

fn long_cells_keep_the_sign(context: &Context) -> Result<()> {
    for spacing in [[1.0, 1.0, 3.0], [1.0, 1.0, 40.0], [30.0, 1.0, 30.0], [1.0, 9.0, 27.0]] {
        let layout = Layout::builder([3, 4, 6]).spacing(spacing).build(context)?;
        let mut solver = Poisson::builder(&layout).method(Method::Hockney).build()?;
        assert_coulomb(&around(&mut solver, &layout, Index([1, 1, 0]))?, spacing, f64::MAX);

        // The potential of a cell is convex along the axes, so its second derivatives cannot ring.
        let rho = Field::from_fn(&layout, |i| f64::from(i == Index([1, 1, 0])))?;
        let mut hessian = Field::zeros(&layout)?;
        solver.hessian(&rho, &mut hessian)?;
        let (hessian, far) = (hessian.to_global()?, 5.0 * spacing[2]);
        assert!((1..6).all(|z| hessian[[1, 1, z]][2][2] > 0.0));
        let exact = layout.mesh().cell_volume() / (TAU * far.powi(3));
        assert!((hessian[[1, 1, 5]][2][2] / exact - 1.0).abs() < 0.1, "{spacing:?}");
    }
    Ok(())
}

fn smooth_fields_are_of_fourth_order(context: &Context) -> Result<()> {
    let error = |cells: usize, width: f64, centring| {
        let layout = Layout::builder([cells; 2]).size([1.0, width]).periodic([true, false]);
        let layout = layout.build(context)?.with_centring(centring);
        let k = [TAU, 1.5 * PI / width];
        let rho = Field::from_position(&layout, |x| {
            (k[0] * k[0] + k[1] * k[1]) * (k[0] * x[0]).cos() * (k[1] * x[1]).sin()
        })?;
        let solver = grounded(&layout).wall(1, Side::Upper, Wall::mirror());
        let mut solver = solver.method(Method::Spectral).gradient(Gradient::Differences).build()?;
        largest_difference(&solution(&mut solver, &rho)?.e, |x| {
            let [(sin_x, cos_x), (sin_y, cos_y)] = from_fn(|a| (k[a] * x[a]).sin_cos());
            Vector([k[0] * sin_x * sin_y, -k[1] * cos_x * cos_y])
        })
    };
    for (width, centring) in [(1.0, Centring::CELL), (2.0, Centring::NODE)] {
        let (coarse, fine) = (error(12, width, centring)?, error(24, width, centring)?);
        assert!(fine < 2e-3 && coarse > 14.0 * fine, "{coarse} to {fine}");
    }
    Ok(())
}

fn an_iteration_has_no_spectral_gradient(context: &Context) -> Result<()> {
    let layout = Layout::builder([4, 3]).build(context)?;
    let solver = grounded::<f64, 2>(&layout).gradient(Gradient::Spectral).build();
    assert_error(solver, InvalidInput, &["no spectral gradient"]);
    Ok(())
}

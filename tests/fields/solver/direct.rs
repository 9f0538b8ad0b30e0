//! What all direct methods promise: the same bits on any cuts, and their refusals.

use halofield::ErrorKind::InvalidInput;
use halofield::Result;
use halofield::prelude::*;
use halofield::solver::{Gradient, Method, Poisson, PoissonBuilder, Report};

use super::support::{Solution, grounded, noise, solution};
use crate::harness::{Backend, assert_error};

cases!(ranks_and_repartitions_change_no_bit, values_that_are_not_finite);
cases!([serial]: problems_that_a_method_cannot_solve);

/// Solves, moves to other cuts, and solves again. Gives the report and the bits.
fn twice(
    context: &Context,
    (method, gradient, periodic, centring): (Method, Gradient, [bool; 3], Centring<3>),
) -> Result<(Report, Vec<u64>)> {
    let even = Layout::builder([3, 6, 5]).periodic(periodic).build(context)?;
    let moved = even.balanced(&Field::from_fn(&even, |i| 1 + (i[1] * i[2]).pow(3))?)?;
    assert!(context.ranks() == 1 || even.partition() != moved.partition());
    let mut rho = noise::<f64, 3>(&even.with_centring(centring), 1)?;
    let mut solver = Poisson::builder(rho.layout()).method(method).gradient(gradient);
    if method == Method::Spectral {
        solver = solver.walls(Wall::neumann_with(|x, _| x.sum()));
        if centring == Centring::NODE {
            solver = solver.wall(1, Side::Lower, Wall::dirichlet_with(|x, _| x[0]));
        }
    }
    let (mut solver, before) = (solver.build()?, rho.try_clone()?);
    let mut outcome = |rho: &Field<f64, 3>| -> Result<_> {
        let Solution { phi, e, report } = solution(&mut solver, rho)?;
        let field = e.to_global()?.into_iter().flat_map(|e| e.0);
        Ok((report, phi.to_global()?.into_iter().chain(field).map(f64::to_bits).collect()))
    };
    let first = outcome(&rho)?;
    rho.move_to(&moved)?;
    assert!(outcome(&rho)? == first && rho == before);
    Ok(first)
}

fn ranks_and_repartitions_change_no_bit(backend: &Backend) -> Result<()> {
    for case in [
        (Method::Spectral, Gradient::Spectral, [true; 3], Centring::CELL),
        (Method::Spectral, Gradient::Spectral, [false; 3], Centring::CELL),
        (Method::Spectral, Gradient::Spectral, [true, false, false], Centring::NODE),
        (Method::Spectral, Gradient::Differences, [true, false, false], Centring::NODE),
        (Method::Hockney, Gradient::Differences, [false; 3], Centring::NODE),
        (Method::Vico, Gradient::Spectral, [false; 3], Centring::CELL),
    ] {
        let alone = backend.on_ranks(1, |context| twice(context, case))?.remove(0);
        for ranks in [3, 4] {
            let shared = backend.on_ranks(ranks, |context| twice(context, case))?;
            assert!(shared.iter().all(|found| *found == alone), "{case:?} on {ranks}");
        }
    }
    Ok(())
}

fn values_that_are_not_finite(backend: &Backend) -> Result<()> {
    let refuse = |context: &Context| {
        // One rank is empty.
        let layout = Layout::builder([3, 1]).build(context)?;
        let with = |bad| Field::from_fn(&layout, |i| if i[0] == 2 { bad } else { 1.0 });
        let open = Poisson::builder(&layout).method(Method::Hockney);
        for solver in [open, grounded(&layout).method(Method::Spectral)] {
            let (mut solver, mut phi) = (solver.build()?, Field::zeros(&layout)?);
            for bad in [f64::NAN, f64::INFINITY] {
                let outcome = solver.potential(&with(bad)?, &mut phi);
                assert_error(outcome, InvalidInput, &["right-hand side holds NaN"]);
                let report = solver.field_later(&with(bad)?, &mut Field::zeros(&layout)?)?;
                assert_error(report.finish(), InvalidInput, &["right-hand side holds NaN"]);
            }
            assert_eq!(phi.norm_max()?, 0.0);
            let e = solution(&mut solver, &with(1.0)?)?.e.to_global()?;
            assert!(e[[2, 0]][0] > 0.0 && (e[[0, 0]] + e[[2, 0]]).norm() < 1e-14);
        }
        let walls = Poisson::builder(&layout).walls(Wall::neumann_with(|_, _| f64::NAN));
        let mut solver = walls.method(Method::Spectral).build()?;
        let outcome = solver.potential(&with(1.0)?, &mut Field::zeros(&layout)?);
        assert_error(outcome, InvalidInput, &["a wall's value holds NaN"]);
        Ok(())
    };
    backend.on_ranks(4, refuse).map(drop)
}

#[track_caller]
fn refuses<T: Real, const D: usize>(builder: PoissonBuilder<T, D>, method: Method, words: &str) {
    assert_error(builder.method(method).build(), InvalidInput, &[words]);
}

fn problems_that_a_method_cannot_solve(backend: &Backend) -> Result<()> {
    let refuse = |context: &Context| {
        let (plane, bare) = (Layout::builder([4, 1]), Poisson::<f64, 2>::builder);
        let layout = plane.clone().build(context)?;
        refuses(bare(&layout), Method::Spectral, "axis 0 is untouched");
        let leaky = bare(&layout).walls(Wall::robin(1.0, 1.0, 0.0));
        refuses(leaky, Method::Spectral, "Dirichlet or Neumann");
        let nodes = layout.with_centring(Centring::NODE);
        refuses(grounded::<f64, 2>(&nodes), Method::Spectral, "at least 2 cells");
        refuses(grounded::<f64, 2>(&layout), Method::Hockney, "leave the walls out");
        refuses(bare(&layout), Method::Vico, "3 dimensions, not 2");
        let ring = plane.clone().periodic([false, true]).build(context)?;
        refuses(bare(&ring), Method::Hockney, "axis 1 is periodic");
        let tiny = plane.spacing([1.0, 1e-25]).build(context)?;
        refuses(Poisson::<f32, 2>::builder(&tiny), Method::Hockney, "other units of length");
        let line = Layout::builder([4]).build(context)?;
        refuses(Poisson::<f64, 1>::builder(&line), Method::Hockney, "takes 2 or 3");
        let rod = Layout::builder([8; 3]).size([1.0, 1.0, 1e3]).build(context)?;
        refuses(Poisson::<f64, 3>::builder(&rod), Method::Vico, "use Hockney's method");

        let (rho, mut hessian) = (Field::zeros(&layout)?, Field::zeros(&layout)?);
        for method in [Method::Spectral, Method::Multigrid] {
            let mut solver = grounded::<f64, 2>(&layout).method(method).build()?;
            assert_error(solver.hessian(&rho, &mut hessian), InvalidInput, &["no Hessian"]);
        }
        let mut solver = bare(&layout).method(Method::Hockney).build()?;
        let outcome = solver.hessian(&rho, &mut Field::zeros(&nodes)?);
        assert_error(outcome, InvalidInput, &["the Hessian is on"]);
        Ok(())
    };
    backend.on_ranks(3, refuse).map(drop)
}

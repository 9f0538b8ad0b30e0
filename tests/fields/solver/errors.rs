//! Every refusal and failure, on all ranks alike.

use halofield::ErrorKind::{InvalidInput, NotConverged, Other};
use halofield::algebra::*;
use halofield::prelude::*;
use halofield::solver::{
    ConjugateGradient, Method, Poisson, PoissonBuilder, Preconditioner, Tolerance,
};
use halofield::{Error, Result};

use super::support::{PLAIN, grounded, noise};
use crate::harness::{Backend, assert_error};

cases!(running_out_of_iterations, values_that_are_not_finite, a_solution_that_overflows);
cases!([serial]: bad_settings, bad_fields, bad_operators, a_replaced_work_field);

type Plane = Field<f64, 2>;

fn on_two_ranks(backend: &Backend, case: impl Fn(&Layout<2>) -> Result<()> + Sync) -> Result<()> {
    backend.on_ranks(2, |context| case(&Layout::builder([8, 6]).build(context)?)).map(drop)
}

fn running_out_of_iterations(backend: &Backend) -> Result<()> {
    on_two_ranks(backend, |layout| {
        let (rho, mut phi) = (noise::<f64, 2>(layout, 1)?, Field::zeros(layout)?);
        let few = Tolerance::default().most_iterations(3);
        let mut solver = grounded(layout).method(PLAIN).tolerance(few).build()?;
        let error = solver.potential(&rho, &mut phi).unwrap_err();
        assert_error::<()>(Err(error.clone()), NotConverged, &["after 3 iterations", "1.000e-10"]);
        assert!(phi.norm_max()? == 0.0 && solver.warm_start().unwrap().norm_max()? > 0.0);

        let whole = grounded(layout).method(PLAIN).build()?.potential(&rho, &mut phi)?;
        let shared = layout.context().communicator().agree::<()>(Err(error.context("step 4")));
        assert_eq!(shared.unwrap_err().residuals(), &whole.residuals()[..4]);
        Ok(())
    })
}

fn values_that_are_not_finite(backend: &Backend) -> Result<()> {
    on_two_ranks(backend, |layout| {
        let with = |bad| Field::from_fn(layout, |i| if i == Index([7, 2]) { bad } else { 1.0 });
        let (mut solver, mut phi) = (grounded(layout).build()?, Field::zeros(layout)?);
        for (bad, words) in [(f64::NAN, "holds NaN"), (f64::INFINITY, "is infinite")] {
            assert_error(
                solver.potential(&with(bad)?, &mut phi),
                InvalidInput,
                &["right-hand", words],
            );
        }
        assert!(solver.potential(&with(1.0)?, &mut phi)?.residual() <= 1e-10);
        solver.set_warm_start(&with(f64::NAN)?)?;
        assert_error(solver.potential(&with(1.0)?, &mut phi), InvalidInput, &["warm start", "NaN"]);
        solver.set_time(f64::NAN);
        assert_error(solver.potential(&with(1.0)?, &mut phi), InvalidInput, &["the time is NaN"]);

        let mut solver =
            Poisson::builder(layout).walls(Wall::neumann_with(|_, _| f64::NAN)).build()?;
        assert_error(
            solver.potential(&with(1.0)?, &mut phi),
            InvalidInput,
            &["wall's value", "NaN"],
        );
        Ok(())
    })
}

fn a_solution_that_overflows(backend: &Backend) -> Result<()> {
    on_two_ranks(backend, |layout| {
        let wide = Layout::builder([8, 6]).spacing([1e6; 2]).build(layout.context())?;
        let (mut solver, mut phi) = (grounded::<f32, 2>(&wide).build()?, Field::zeros(&wide)?);
        let outcome = solver.potential(&Field::from_fn(&wide, |_| 1e29)?, &mut phi);
        assert_error(outcome, InvalidInput, &["beyond the range of f32"]);
        assert!(solver.potential(&noise(&wide, 1)?, &mut phi)?.residual() <= 1e-5);

        let open = Poisson::builder(&wide).method(Method::Hockney);
        for direct in [grounded(&wide).method(Method::Spectral), open] {
            let (mut direct, mut e) = (direct.build()?, Field::zeros(&wide)?);
            let outcome = direct.field(&Field::from_fn(&wide, |_| 1e29f32)?, &mut e);
            assert_error(outcome, InvalidInput, &["beyond the range of f32"]);
            assert_eq!(e.max()?, Vector([0.0; 2]));
            direct.field(&Field::from_fn(&wide, |_| 1e20)?, &mut e)?;
            assert!((1e26..1e27).contains(&e.max()?[0]));
        }

        let narrow = Layout::builder([8, 6]).spacing([1e-15; 2]).build(layout.context())?;
        assert_error(grounded::<f32, 2>(&narrow).build(), InvalidInput, &["other units of length"]);
        Ok(())
    })
}

fn a_replaced_work_field(backend: &Backend) -> Result<()> {
    on_two_ranks(backend, |layout| {
        let (rhs, mut x) = (noise(layout, 1)?, Plane::zeros(layout)?);
        x.set_walls(Wall::dirichlet(0.0))?;
        let mut solver = ConjugateGradient::new();
        let replace = |_: &Plane, image: &mut Plane| Plane::zeros(layout).map(|new| *image = new);
        let outcome = solver.solve(replace, Preconditioner::None, &rhs, &mut x);
        assert_error(outcome, InvalidInput, &["the operator changed"]);

        let operator = |u: &Plane, image: &mut Plane| image.assign(-laplace(u));
        solver.solve(operator, Preconditioner::None, &rhs, &mut x)?;
        assert!((laplace(&x) + &rhs).norm_max()? < 1e-8);
        Ok(())
    })
}

fn bad_settings(backend: &Backend) -> Result<()> {
    on_two_ranks(backend, |layout| {
        let refuses = |builder: PoissonBuilder<f64, 2>, words| {
            assert_error(builder.build(), InvalidInput, &[words])
        };
        let (context, any, zero) = (layout.context(), Tolerance::default(), Wall::dirichlet(0.0));
        refuses(Poisson::builder(layout), "lower end of axis 0 is untouched");
        refuses(grounded(layout).wall(2, Side::Lower, zero.clone()), "no axis 2");
        for wall in
            [zero.clone().exact_to_degree(2), Wall::extrapolation(1), Wall::robin(-1.0, 1.0, 0.0)]
        {
            refuses(grounded(layout).wall(1, Side::Upper, wall), "not symmetric and positive");
        }
        refuses(grounded(layout).tolerance(any.relative(f64::NAN)), "from 0 to below 1");
        refuses(grounded(layout).tolerance(any.relative(1e-17)), "f64 cannot meet");
        refuses(grounded(layout).tolerance(any.absolute(-1.0)), "absolute tolerance is -1e0");
        refuses(grounded(layout).tolerance(any.most_iterations(context.rank())), "same arguments");

        let ring = Layout::builder([4, 4]).periodic([true; 2]);
        refuses(grounded(&ring.clone().build(context)?).wall(0, Side::Lower, zero), "is periodic");
        refuses(grounded(&ring.spacing([1.0, 1e-200]).build(context)?), "other units of length");
        Ok(())
    })
}

fn bad_fields(backend: &Backend) -> Result<()> {
    on_two_ranks(backend, |layout| {
        let (context, mut solver) = (layout.context(), grounded(layout).build()?);
        let (rho, mut phi) = (Plane::zeros(layout)?, Plane::zeros(layout)?);
        let larger = Layout::builder([8, 7]).build(context)?;
        for other in [larger, layout.with_centring(Centring::NODE)] {
            let mut other = Plane::zeros(&other)?;
            assert_error(
                solver.potential(&other, &mut phi),
                InvalidInput,
                &["build another solver"],
            );
            assert_error(
                solver.potential(&rho, &mut other),
                InvalidInput,
                &["the potential is on"],
            );
            assert_error(solver.set_warm_start(&other), InvalidInput, &["cannot copy"]);
        }
        let columns = Layout::builder([8, 6]).splittable([false, true]).build(context)?;
        assert_error(
            solver.field(&rho, &mut Field::zeros(&columns)?),
            InvalidInput,
            &["`move_to`"],
        );
        solver.set_time(context.rank() as f64);
        assert_error(solver.potential(&rho, &mut phi), InvalidInput, &["same arguments"]);
        Ok(())
    })
}

fn bad_operators(backend: &Backend) -> Result<()> {
    on_two_ranks(backend, |layout| {
        let (rhs, nodes) =
            (noise(layout, 1)?, Plane::zeros(&layout.with_centring(Centring::NODE))?);
        let solve = |sign: f64, preconditioner: Preconditioner<f64, 2>, rhs: &Plane| {
            let operator = |u: &Plane, image: &mut Plane| image.assign(sign * laplace(u));
            let mut x = Plane::zeros(layout)?;
            x.set_walls(Wall::untouched())?;
            ConjugateGradient::new().solve(operator, preconditioner, rhs, &mut x)
        };
        assert_error(
            solve(1.0, Preconditioner::None, &rhs),
            NotConverged,
            &["operator is not positive"],
        );
        assert_error(
            solve(-1.0, Preconditioner::None, &nodes),
            InvalidInput,
            &["right-hand side is on"],
        );
        let (mut negate, mut fail) = (
            |r: &Plane, z: &mut Plane| z.assign(-r),
            |_: &Plane, _: &mut Plane| Err(Error::other("my own")),
        );
        for (preconditioner, kind, words) in [
            (Preconditioner::Custom(&mut negate), NotConverged, "preconditioner is not positive"),
            (Preconditioner::Custom(&mut fail), Other, "my own"),
            (Preconditioner::Jacobi { diagonal: &nodes }, InvalidInput, "the diagonal is on"),
            (
                Preconditioner::Chebyshev { diagonal: &rhs, steps: 0, bound: 2.0 },
                InvalidInput,
                "0 steps",
            ),
            (Preconditioner::Multigrid { shift: -1.0 }, InvalidInput, "shift is -1"),
            (Preconditioner::Multigrid { shift: 0.0 }, InvalidInput, "`set_walls`"),
        ] {
            assert_error(solve(-1.0, preconditioner, &rhs), kind, &[words]);
        }

        let (mut x, mut singular) = (rhs.zeros_like()?, ConjugateGradient::new().singular(true));
        x.set_walls(Wall::dirichlet(0.0))?;
        let outcome = singular.solve(|u, y| y.assign(u), Preconditioner::None, &rhs, &mut x);
        assert_error(outcome, InvalidInput, &["leave out `singular`"]);
        Ok(())
    })
}

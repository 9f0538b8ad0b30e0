//! The accuracy of the methods for open boundaries.

use std::array::from_fn;
use std::f64::consts::{PI, SQRT_2, TAU};

use halofield::prelude::*;
use halofield::solver::{Gradient, Method, Poisson};
use halofield::{Element, Result};

use super::support::{Solution, beside, solution, solve};
use crate::harness::Backend;

cases!(
    the_published_errors_on_any_ranks,
    thin_cells_keep_their_digits,
    a_line_charge_is_of_second_order
);
cases!([cpu, gpu]: a_box_that_is_not_a_cube);

/// A unit charge with this width.
#[derive(Clone, Copy)]
struct Gaussian(f64);

impl Gaussian {
    fn density(self, x: Vector<f64, 3>) -> f64 {
        (-0.5 * x.norm_sqr() / (self.0 * self.0)).exp() / (TAU * self.0 * self.0).powf(1.5)
    }

    fn potential(self, x: Vector<f64, 3>) -> f64 {
        Real::erf(x.norm() / (SQRT_2 * self.0)) / (4.0 * PI * x.norm())
    }

    /// The field over the position.
    fn push(self, x: Vector<f64, 3>) -> f64 {
        (self.potential(x) - self.0 * self.0 * self.density(x)) / x.norm_sqr()
    }

    fn hessian(self, x: Vector<f64, 3>) -> [Vector<f64, 3>; 3] {
        let radial = (3.0 * self.push(x) - self.density(x)) / x.norm_sqr();
        from_fn(|a| Vector(from_fn(|b| radial * x[a] * x[b] - f64::from(a == b) * self.push(x))))
    }

    fn biharmonic(self, x: Vector<f64, 3>) -> f64 {
        let square = self.0 * self.0;
        -0.5 * ((x.norm_sqr() + square) * self.potential(x) + square * square * self.density(x))
    }
}

fn centred<const D: usize>(
    context: &Context,
    cells: [usize; D],
    size: [f64; D],
) -> Result<Layout<D>> {
    Layout::builder(cells).size(size).origin(size.map(|length| -0.5 * length)).build(context)
}

/// In the 2-norm, over all ranks and components.
fn error<V: Element, const D: usize>(
    field: &Field<V, D>,
    exact: impl Fn(Vector<f64, D>) -> V,
) -> Result<f64> {
    let squares = beside(field, exact)?.into_iter().map(|(a, b)| Vector([(a - b).powi(2), b * b]));
    let own = squares.fold(Vector([0.0; 2]), |a, b| a + b);
    let all = field.layout().context().communicator().all_reduce(own, |a, b| a + b)?;
    Ok((all[0] / all[1]).sqrt())
}

/// Vico's figures are IPPL's, and Hockney's were computed with NumPy. By symmetry, the error of the
/// field is that of each component.
fn the_published_errors_on_any_ranks(backend: &Backend) -> Result<()> {
    let charge = Gaussian(0.05);
    let check = |context: &Context| {
        let layout = centred(context, [8; 3], [1.0; 3])?;
        let rho = Field::from_position(&layout, |x| charge.density(x))?;
        for (method, published) in
            [(Method::Vico, [2.43377e-1, 4.54915e-1]), (Method::Hockney, [2.51055e-1, 4.80580e-1])]
        {
            let solver = Poisson::builder(&layout).method(method);
            let mut solver = solver.gradient(Gradient::Spectral).build()?;
            let Solution { phi, e, report } = solution(&mut solver, &rho)?;
            let found = [error(&phi, |x| charge.potential(x))?, error(&e, |x| x * charge.push(x))?];
            assert!((0..2).all(|n| (found[n] / published[n] - 1.0).abs() < 1e-5), "{found:?}");
            assert_eq!(report.removed_mean(), None);
        }
        Ok(())
    };
    [1, 3, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_box_that_is_not_a_cube(context: &Context) -> Result<()> {
    // Four times its short side does not reach beyond its diagonal.
    let (layout, charge) = (centred(context, [18, 20, 48], [1.0, 1.0, 3.0])?, Gaussian(0.09));
    let rho = Field::from_position(&layout, |x| charge.density(x))?;
    let mut solver = Poisson::builder(&layout).method(Method::Vico).build()?;
    let (mut phi, mut hessian) = (rho.zeros_like()?, Field::zeros(&layout)?);
    solver.potential(&rho, &mut phi)?;
    solver.hessian(&rho, &mut hessian)?;
    let (bent, _) = solve(Poisson::builder(&layout).method(Method::VicoBiharmonic), &rho)?;
    let errors = [
        error(&phi, |x| charge.potential(x))?,
        error(&bent, |x| charge.biharmonic(x))?,
        error(&hessian, |x| charge.hessian(x))?,
    ];
    assert!(errors[0] < 1e-6 && errors[1] < 1e-6 && errors[2] < 1e-4, "{errors:?}");
    Ok(())
}

/// The integral of `1 / r` over a box, as `2 / √π` times that of `exp(-r² t²)` over `t`.
fn by_gaussians(centre: Vector<f64, 3>, widths: [f64; 3]) -> f64 {
    let step = 0.1;
    let term = |n: i32| {
        let t = (step * n as f64).exp();
        let along = |a: usize| {
            let [near, far] = [-0.5, 0.5].map(|end| t * (centre[a] + end * widths[a]));
            0.5 * PI.sqrt() * (Real::erf(far) - Real::erf(near)) / t
        };
        step * t * (0..3).map(along).product::<f64>()
    };
    2.0 / PI.sqrt() * (-450..250).map(term).sum::<f64>()
}

fn thin_cells_keep_their_digits(context: &Context) -> Result<()> {
    for spacing in [[1.0, 1.0, 1e3], [1e3, 1.0, 1e3], [1.0, 20.0, 0.05]] {
        let layout = Layout::builder([3, 2, 24]).spacing(spacing);
        let layout = layout.origin(spacing.map(|h| -0.5 * h)).build(context)?;
        let rho = Field::from_fn(&layout, |i| f64::from(i == Index([0; 3])))?;
        let (phi, _) = solve(Poisson::builder(&layout).method(Method::Hockney), &rho)?;
        for (found, exact) in beside(&phi, |x| by_gaussians(x, spacing) / (4.0 * PI))? {
            assert!((found / exact - 1.0).abs() < 1e-10, "{found} for {exact} with {spacing:?}");
        }
    }
    // In a plane, a uniform rectangle has one potential however it is cut into cells.
    let at_the_centre = |cells: [usize; 2]| -> Result<f64> {
        let layout = centred(context, cells, [1.0, 40.0])?;
        let rho = Field::from_fn(&layout, |_| 1.0f64)?;
        let (phi, _) = solve(Poisson::builder(&layout).method(Method::Hockney), &rho)?;
        Ok(phi.to_global()?[cells.map(|n| n / 2)])
    };
    let (a, b) = (0.5f64, 20f64);
    let exact =
        -(a * b * ((a * a + b * b).ln() - 3.0) + a * a * (b / a).atan() + b * b * (a / b).atan())
            / PI;
    for cells in [[1, 1], [75, 3], [3, 75]] {
        assert!((at_the_centre(cells)? / exact - 1.0).abs() < 1e-12, "{cells:?}");
    }
    Ok(())
}

fn a_line_charge_is_of_second_order(context: &Context) -> Result<()> {
    let square = 0.1 * 0.1;
    let bell = |x: Vector<f64, 2>| (-0.5 * x.norm_sqr() / square).exp();
    let error_on = |cells: usize| {
        let layout = centred(context, [cells; 2], [1.0, 1.2])?;
        let rho = Field::from_position(&layout, |x| (bell(x) / (TAU * square)) as f32)?;
        let e = solution(&mut Poisson::builder(&layout).method(Method::Hockney).build()?, &rho)?.e;
        error(&e, |x| Vector((x * ((1.0 - bell(x)) / (TAU * x.norm_sqr()))).0.map(|e| e as f32)))
    };
    let (coarse, fine) = (error_on(16)?, error_on(32)?);
    assert!(fine < 5e-3 && coarse > 3.3 * fine, "{coarse} to {fine}");
    Ok(())
}

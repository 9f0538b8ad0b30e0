//! Derivatives of a plane wave, and solutions of the heat equation, converge at their order, up to
//! the walls and on uneven partitions.

use halofield::algebra::*;
use halofield::prelude::*;
use halofield::{Element, Result};

use super::support::greatest_error;
use crate::harness::Backend;
use crate::samples::field_of;

cases!(
    second_order_holds_in_three_dimensions,
    fourth_order_holds_in_three_dimensions,
    both_orders_hold_in_the_plane_at_every_kind_of_wall,
    second_order_holds_in_one_and_five_dimensions,
    heat_between_walls_that_change_converges_at_second_order,
);

type Point<const D: usize> = Vector<f64, D>;

/// sin(k·x + phase), with one whole period along axis 0, which is periodic if there are several.
#[derive(Clone, Copy)]
struct Wave<const D: usize> {
    k: Point<D>,
    phase: f64,
}

const SIZES: [f64; 5] = [4.0, 1.0, 0.75, 1.25, 0.5];

impl<const D: usize> Wave<D> {
    fn new(phase: f64) -> Self {
        let k = [std::f64::consts::FRAC_PI_2, -1.3, 1.9, 0.8, 1.1];
        Self { k: Vector(std::array::from_fn(|axis| k[axis])), phase }
    }

    fn at(self, x: Point<D>) -> f64 {
        (self.k.dot(x) + self.phase).sin()
    }

    fn slope(self, x: Point<D>) -> Point<D> {
        self.k * (self.k.dot(x) + self.phase).cos()
    }

    /// With its own values on the walls.
    fn field(self, layout: &Layout<D>, degree: usize) -> Result<Field<f64, D>> {
        let mut u = field_of(layout, &|i| self.at(layout.position(i)))?;
        u.set_walls(Wall::dirichlet_with(move |x, _| self.at(x)).exact_to_degree(degree))?;
        Ok(u)
    }
}

fn layout<const D: usize>(context: &Context, cells: usize) -> Result<Layout<D>> {
    let shape = std::array::from_fn(|axis| cells * [5, 3, 2, 3, 2][axis]);
    let builder = Layout::builder(shape).periodic(std::array::from_fn(|axis| axis == 0 && D > 1));
    builder
        .size(std::array::from_fn(|axis| SIZES[axis]))
        .origin([0.3; D])
        .ghost_width(2)
        .build(context)
}

type Errors = Vec<(&'static str, f64)>;

fn error<V: Element<Component = f64>, const D: usize>(
    name: &'static str,
    found: impl IntoExpression<D, Value = V>,
    exact: impl Fn(Point<D>) -> V,
) -> Result<(&'static str, f64)> {
    Ok((name, greatest_error(&found.into_expression().to_field()?, &exact)?))
}

/// Halves the cells, and checks that each greatest error falls by about 2^order. A wall's share
/// of it may fall faster.
fn assert_order(
    backend: &Backend,
    order: usize,
    cells: usize,
    errors: fn(&Context, usize) -> Result<Errors>,
) -> Result<()> {
    let (coarse, fine) = backend
        .on_ranks(7, |context| Ok((errors(context, cells)?, errors(context, 2 * cells)?)))?
        .remove(0);
    assert_eq!(coarse, backend.on_ranks(1, |context| errors(context, cells))?[0]);
    for ((name, coarse), (_, fine)) in coarse.into_iter().zip(fine) {
        let measured = (coarse / fine).log2();
        assert!(
            (-0.25..0.5).contains(&(measured - order as f64)),
            "{name}: {coarse:e} to {fine:e} is order {measured}"
        );
    }
    Ok(())
}

fn scalar_errors<const P: usize, const D: usize>(
    context: &Context,
    cells: usize,
) -> Result<Errors> {
    let wave = Wave::<D>::new(0.4);
    let (u, k) = (wave.field(&layout(context, cells)?, P + 1)?, wave.k);
    Ok(vec![
        error("grad", Order::<P>::grad(&u), |x| wave.slope(x))?,
        error("laplace", Order::<P>::laplace(&u), |x| -k.norm_sqr() * wave.at(x))?,
    ])
}

fn errors_in_space<const P: usize>(context: &Context, cells: usize) -> Result<Errors> {
    let (layout, waves) = (layout::<3>(context, cells)?, [0.4, 1.5, 2.9].map(Wave::<3>::new));
    let (wave, k, last) = (waves[0], waves[0].k, 2);
    let u = wave.field(&layout, P + 1)?;
    let flow = move |x| Vector(waves.map(|wave| wave.at(x)));
    let mut v = field_of(&layout, &|i| flow(layout.position(i)))?;
    v.set_walls(Wall::dirichlet_with(move |x, _| flow(x)).exact_to_degree(P + 1))?;
    let staggered = |centring: fn(usize) -> Centring<3>| -> Result<_> {
        let [x, y, z] =
            [0, 1, 2].map(|axis| waves[axis].field(&layout.with_centring(centring(axis)), P + 1));
        Ok(Staggered::from([x?, y?, z?]))
    };
    let (on_faces, on_edges) = (staggered(Centring::face)?, staggered(Centring::edge)?);
    let divergence = |x| (0..3).map(|axis| waves[axis].slope(x)[axis]).sum::<f64>();
    let rotation = |x| {
        Vector([(1, 2), (2, 0), (0, 1)].map(|(a, b)| waves[b].slope(x)[a] - waves[a].slope(x)[b]))
    };
    let mut errors = scalar_errors::<P, 3>(context, cells)?;
    errors.extend([
        error("hessian", Order::<P>::hessian(&u), |x| k.0.map(|row| k * (-row * wave.at(x))))?,
        error("div", Order::<P>::div(&v), divergence)?,
        error("curl", Order::<P>::curl(&v), rotation)?,
        error("laplace of a vector", Order::<P>::laplace(&v), |x| flow(x) * -k.norm_sqr())?,
        error("derivative", Order::<P>::derivative(&u, last), |x| wave.slope(x)[last])?,
        error("second derivative", Order::<P>::second_derivative(&u, 1), |x| {
            -k[1] * k[1] * wave.at(x)
        })?,
        error("interpolate", Order::<P>::interpolate(&u, last), |x| wave.at(x))?,
        error("div from faces", Order::<P>::div(&on_faces), divergence)?,
        error("div from edges", Order::<P>::div(&on_edges), divergence)?,
    ]);
    for axis in 0..3 {
        errors.extend([
            error("staggered grad", Order::<P>::staggered_grad(&u).components()[axis], |x| {
                wave.slope(x)[axis]
            })?,
            error("curl from faces", Order::<P>::curl(&on_faces).components()[axis], |x| {
                rotation(x)[axis]
            })?,
            error("curl from edges", Order::<P>::curl(&on_edges).components()[axis], |x| {
                rotation(x)[axis]
            })?,
        ]);
    }
    Ok(errors)
}

fn second_order_holds_in_three_dimensions(backend: &Backend) -> Result<()> {
    assert_order(backend, 2, 5, errors_in_space::<2>)
}

fn fourth_order_holds_in_three_dimensions(backend: &Backend) -> Result<()> {
    assert_order(backend, 4, 5, errors_in_space::<4>)
}

fn errors_in_the_plane<const P: usize>(context: &Context, cells: usize) -> Result<Errors> {
    let (cells, wave) = (layout::<2>(context, cells)?, Wave::<2>::new(0.4));
    let mut errors = Vec::new();
    for layout in [cells.clone(), cells.with_centring(Centring::NODE)] {
        let mut u = wave.field(&layout, P + 1)?;
        let neumann = Wall::neumann_with(move |x, _| -wave.slope(x)[1]);
        let robin =
            Wall::robin_with(2.0, 0.5, move |x, _| 2.0 * wave.at(x) + 0.5 * wave.slope(x)[1]);
        u.set_wall(1, Side::Lower, neumann.exact_to_degree(P + 1))?;
        u.set_wall(1, Side::Upper, robin.exact_to_degree(P + 1))?;
        errors.push(error("Neumann and Robin", Order::<P>::laplace(&u), |x| {
            -wave.k.norm_sqr() * wave.at(x)
        })?);
        u.set_walls(Wall::extrapolation(P + 1))?;
        errors.push(error("extrapolation", Order::<P>::laplace(&u), |x| {
            -wave.k.norm_sqr() * wave.at(x)
        })?);
        errors.push(error("curl of a number", Order::<P>::curl(&u), |x| {
            Vector([wave.slope(x)[1], -wave.slope(x)[0]])
        })?);
        let v = vector((2.0 * &u, &u * &u));
        errors.push(error("curl of an expression", Order::<P>::curl(v), |x| {
            2.0 * (wave.at(x) * wave.slope(x)[0] - wave.slope(x)[1])
        })?);
    }
    Ok(errors)
}

fn both_orders_hold_in_the_plane_at_every_kind_of_wall(backend: &Backend) -> Result<()> {
    assert_order(backend, 2, 14, errors_in_the_plane::<2>)?;
    assert_order(backend, 4, 14, errors_in_the_plane::<4>)
}

fn second_order_holds_in_one_and_five_dimensions(backend: &Backend) -> Result<()> {
    assert_order(backend, 2, 9, scalar_errors::<2, 1>)?;
    assert_order(backend, 2, 2, scalar_errors::<2, 5>)
}

/// u_t = div(κ grad u) + f, with κ = 1 + y / 2 and the walls' default closure.
fn heat_errors(context: &Context, cells: usize) -> Result<Errors> {
    let (wave, end, steps) = (Wave::<2>::new(0.4), 0.02, 2 * cells * cells);
    let (exact, dt) = (move |x, t: f64| wave.at(x) * (-t).exp(), end / steps as f64);
    let cells = layout::<2>(context, cells)?;
    let mut errors = Vec::new();
    for layout in [cells.clone(), cells.with_centring(Centring::NODE)] {
        let mut u = wave.field(&layout, 1)?;
        u.set_wall(1, Side::Lower, Wall::dirichlet_with(exact))?;
        u.set_wall(
            1,
            Side::Upper,
            Wall::robin_with(1.0, 1.0, move |x, t| exact(x, t) + wave.slope(x)[1] * (-t).exp()),
        )?;
        let source = field_of(&layout, &|i| {
            let x = layout.position(i);
            ((1.0 + 0.5 * x[1]) * wave.k.norm_sqr() - 1.0) * wave.at(x) - 0.5 * wave.slope(x)[1]
        })?;
        let (mut next, conductivity) =
            (u.zeros_like()?, 1.0 + 0.5 * layout.positions::<f64>().component(1));
        for step in 0..steps {
            let time = step as f64 * dt;
            next.set_time(time + dt)?;
            next.assign(
                &u + dt
                    * (div(stagger(conductivity) * staggered_grad(&u)) + (-time).exp() * &source),
            )?;
            std::mem::swap(&mut u, &mut next);
        }
        errors.push(("heat", greatest_error(&u, &|x| exact(x, end))?));
    }
    Ok(errors)
}

fn heat_between_walls_that_change_converges_at_second_order(backend: &Backend) -> Result<()> {
    assert_order(backend, 2, 3, heat_errors)
}

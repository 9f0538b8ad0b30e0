//! The fields of charges that move, and of images.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use halofield::ErrorKind::InvalidInput;
use halofield::Result;
use halofield::prelude::*;
use halofield::solver::{Gradient, Method, Poisson};

use super::support::{beside, grounded, largest_difference, noise, solution};
use crate::harness::{Backend, assert_error};

cases!([cpu, gpu]: a_point_charge_has_the_field_of_heaviside, an_image_is_that_of_a_direct_sum);
cases!([serial]: waves_meet_the_moving_equation, what_no_method_can_do_is_refused);

/// At `r` from a unit charge.
fn heaviside<const D: usize>(r: Vector<f64, D>, beta: Vector<f64, D>) -> Vector<f64, D> {
    let gamma = (1.0 - beta.norm_sqr()).sqrt().recip();
    let squared = r.norm_sqr() + (gamma * beta.dot(r)).powi(2);
    r * gamma / if D == 3 { 2.0 * TAU * squared.powf(1.5) } else { TAU * squared }
}

fn assert_heaviside<const D: usize>(
    context: &Context,
    cells: [usize; D],
    beta: [f64; D],
) -> Result<()> {
    let layout =
        Layout::builder(cells).spacing(from_fn(|axis| 0.5 + 0.1 * axis as f64)).build(context)?;
    let (at, density) =
        (Index(from_fn(|axis| axis as i64 + 1)), layout.mesh().cell_volume().recip());
    let rho = Field::from_fn(&layout, |i| if i == at { density } else { 0.0 })?;
    let mut solver = Poisson::builder(&layout).method(Method::Hockney).moving(beta).build()?;
    let mut e = vec![Vector([0.0; D]); layout.owned().len()];
    solution(&mut solver, &rho)?.e.copy_to_slice(layout.owned(), &mut e)?;
    for (i, found) in layout.owned().iter().zip(&e) {
        let r = layout.position(i) - layout.position(at);
        let right = heaviside(r, Vector(beta));
        assert!(
            r.norm() < 4.5 || (*found - right).norm() < 0.02 * right.norm(),
            "{found:?} for {right:?} at {r:?}"
        );
    }
    Ok(())
}

fn a_point_charge_has_the_field_of_heaviside(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        assert_heaviside(context, [11, 10, 12], [0.0, -0.8, 0.0])?;
        assert_heaviside(context, [11, 10, 12], [0.5, -0.4, 0.45])?;
        assert_heaviside(context, [17, 14], [-0.6, 0.5])
    };
    backend.on_ranks(3, check).map(drop)
}

fn an_image_is_that_of_a_direct_sum(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([4, 5, 3]).spacing([0.5, 0.4, 0.6]).build(context)?;
        let density = |i: Index<3>| ((7 * i[0] + 3 * i[1] + 5 * i[2]) % 11) as f64;
        let rho = Field::from_fn(&layout, density)?;
        let hockney = || Poisson::builder(&layout).method(Method::Hockney);
        for (side, plane, distance, beta) in
            [(Side::Lower, -1.37, 1.37, 0.0), (Side::Upper, 4.0, 2.0, -0.6)]
        {
            let mut solver = hockney().image(1, side, distance).moving([0.0, beta, 0.0]).build()?;
            let sum = |x: Vector<f64, 3>| {
                // The solver integrates over each cell, and so does Gauss's rule of two points an axis.
                let points =
                    layout.domain().iter().flat_map(|i| (0..8).map(move |corner| (i, corner)));
                points.fold(Vector([0.0; 3]), |sum, (i, corner)| {
                    let within = Vector(from_fn(|axis| f64::from(corner >> axis & 1) - 0.5));
                    let mut image =
                        layout.position(i) + within * Vector([0.5, 0.4, 0.6]) / 3f64.sqrt();
                    image[1] = 2.0 * plane - image[1];
                    sum - heaviside(x - image, Vector([0.0, beta, 0.0])) * (0.015 * density(i))
                })
            };
            let e = solution(&mut solver, &rho)?.e;
            assert!(largest_difference(&e, sum)? < 3e-3 * sum(Vector([1.0, 1.0, 0.9])).norm());
        }
        // On the plane the two potentials cancel, which points on that face show.
        let nodes = layout.with_centring(Centring::NODE);
        let rho = noise::<f64, 3>(&nodes, 3)?;
        let on_nodes = || Poisson::builder(&nodes).method(Method::Hockney);
        let own = solution(&mut on_nodes().build()?, &rho)?.phi;
        let image = solution(&mut on_nodes().image(0, Side::Upper, 0.0).build()?, &rho)?.phi;
        let both = beside(&own, |x| x[0])?.into_iter().zip(beside(&image, |_| 0.0)?);
        both.for_each(|((own, x), (image, _))| {
            assert_eq!((own + image).abs() < 1e-12, x == 2.0, "{own} and {image} at {x}")
        });
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}

fn waves_meet_the_moving_equation(context: &Context) -> Result<()> {
    let layout = Layout::builder([24, 40]).size([2.0, 3.0]).periodic([true; 2]).build(context)?;
    let (k, beta) = (Vector([PI, -2.0 * TAU / 3.0]), Vector([0.7, 0.5]));
    let rho = Field::from_position(&layout, |x| k.dot(x).cos())?;
    let e = |x| (k - beta * beta.dot(k)) * (k.dot(x).sin() / (k.norm_sqr() - beta.dot(k).powi(2)));
    for (gradient, tolerance) in [(Gradient::Spectral, 1e-14), (Gradient::Differences, 2e-4)] {
        let mut solver = Poisson::builder(&layout)
            .method(Method::Spectral)
            .gradient(gradient)
            .moving(beta.0)
            .build()?;
        assert!(largest_difference(&solution(&mut solver, &rho)?.e, e)? < tolerance);
    }

    let layout = Layout::builder([24, 40]).size([2.0, 3.0]).build(context)?;
    let wave = |x: Vector<f64, 2>| (PI * x[0] / 2.0).sin() * (PI * x[1] / 3.0).sin();
    let phi = |x| wave(x) / (PI * PI * (0.25 + 0.19 / 9.0));
    for (method, tolerance) in [(Method::Spectral, 1e-14), (Method::Multigrid, 1e-3)] {
        let mut solver = grounded(&layout).method(method).moving([0.0, 0.9]).build()?;
        let found = solution(&mut solver, &Field::from_position(&layout, wave)?)?;
        assert!(largest_difference(&found.phi, phi)? < tolerance);
    }
    Ok(())
}

fn what_no_method_can_do_is_refused(context: &Context) -> Result<()> {
    let layout = Layout::builder([6, 5]).build(context)?;
    let open = || Poisson::<f64, 2>::builder(&layout).method(Method::Hockney);
    let walled = || grounded::<f64, 2>(&layout).method(Method::Spectral);
    for (builder, words) in [
        (open().moving([0.8, 0.6]), "speed of light"),
        (walled().moving([0.1, 0.2]), "at an angle"),
        (
            walled().wall(1, Side::Upper, Wall::dirichlet(1.0)).moving([0.1, 0.0]),
            "upper end of axis 1",
        ),
        (walled().image(0, Side::Lower, 0.0), "Hockney"),
        (open().image(0, Side::Lower, -1.0), "0 or more"),
        (open().image(2, Side::Lower, 1.0), "no axis 2"),
        (open().image(0, Side::Lower, 1.0).moving([0.1, 0.2]), "along one axis"),
    ] {
        assert_error(builder.build(), InvalidInput, &[words]);
    }
    Ok(())
}

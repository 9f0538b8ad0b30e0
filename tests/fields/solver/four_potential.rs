//! The four-potential's schemes, against known errors, their dispersion and Coulomb's field.

use std::f64::consts::{PI, TAU};

use halofield::prelude::*;
use halofield::solver::{FourPotential, Scheme};
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};

cases!(
    a_pulse_comes_round_with_the_known_error,
    slanting_waves_have_the_frequency_of_the_averaged_scheme,
    murs_walls_give_the_same_bits_on_any_ranks,
    a_charge_and_a_current_make_their_fields,
    unstable_schemes_are_refused,
);
cases!([cpu]: murs_walls_let_a_pulse_out);

type Potential<const D: usize> = Field<Vector<f64, 4>, D>;

fn along_z<const D: usize>(
    layout: &Layout<D>,
    value: impl Fn(Vector<f64, D>) -> f64 + Sync,
) -> Result<Potential<D>> {
    Field::from_position(layout, |x| Vector([0.0, 0.0, 0.0, value(x)]))
}

fn distance<const D: usize>(a: &Potential<D>, b: &Potential<D>) -> Result<f64> {
    let [apart, size] = stencil_reduce(
        "distance",
        ExactSum,
        kernel!(|i| [(a[i] - b[i]).norm_sqr(), b[i].norm_sqr()]),
    )?;
    Ok((apart / size).sqrt())
}

fn a_pulse_comes_round_with_the_known_error(context: &Context) -> Result<()> {
    for (cells, known) in [(32, 3.7745e-1), (64, 8.8991e-2), (128, 6.6023e-3)] {
        let h = 1.0 / cells as f64;
        let layout = Layout::builder([3, cells, 2])
            .spacing([2.0 * h, h, 2.0 * h])
            .periodic([true; 3])
            .build(context)?;
        let nodes = layout.with_centring(Centring::NODE);
        let pulse =
            |centre: f64| along_z(&nodes, move |x| (-((x[1] - centre) / 0.05).powi(2)).exp());
        let start = pulse(0.5)?;
        let cases = [
            (Scheme::Standard { dt: h / 2.0 }, 0.5, known),
            (Scheme::DispersionFree { axis: 1 }, 0.5 - h, 0.0),
        ];
        for (scheme, earlier, known) in cases {
            let mut light = FourPotential::new(&nodes, scheme)?;
            light.now.copy_from(&start)?;
            light.before.copy_from(&pulse(earlier)?)?;
            (0..(1.0 / light.dt()).round() as usize).try_for_each(|_| light.step())?;
            let error = distance(&light.now, &start)?;
            assert!((error - known).abs() < 1e-4 * known + 1e-12, "{error:e} with {cells} cells");
        }
    }
    Ok(())
}

fn slanting_waves_have_the_frequency_of_the_averaged_scheme(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout =
            Layout::builder([8, 10]).spacing([1.0, 2.0]).periodic([true; 2]).build(context)?;
        let k = Vector([3.0 * TAU / 8.0, 2.0 * TAU / 20.0]);
        let [along, across] = [k[0] / 2.0, k[1]].map(|half| half.sin().powi(2));
        let omega = 2.0 * (along + 0.25 * across * (1.0 - 1.08 * along)).sqrt().asin();
        let wave = |time: f64| along_z(&layout, move |x| (k.dot(x) - omega * time).cos());
        let mut light = FourPotential::new(&layout, Scheme::DispersionFree { axis: 0 })?;
        light.now.copy_from(&wave(0.0)?)?;
        light.before.copy_from(&wave(-1.0)?)?;
        (0..30).try_for_each(|_| light.step())?;
        assert!(distance(&light.now, &wave(30.0)?)? < 1e-12);
        Ok(())
    };
    backend.on_ranks(4, check).map(drop)
}

const SCHEMES: [Scheme; 2] = [Scheme::Standard { dt: 0.6 }, Scheme::DispersionFree { axis: 0 }];

fn in_the_open(
    context: &Context,
    shape: [usize; 3],
    scheme: Scheme,
    start: impl Fn(Vector<f64, 3>) -> f64 + Sync,
    time: f64,
) -> Result<[Potential<3>; 2]> {
    let layout = Layout::builder(shape)
        .spacing([1.0, 1.5, 1.6])
        .origin([-15.0, -15.0, -14.4])
        .build(context)?;
    let (start, mut light) = (along_z(&layout, start)?, FourPotential::new(&layout, scheme)?);
    light.now.copy_from(&start)?;
    light.before.copy_from(&start)?;
    (0..(time / light.dt()) as usize).try_for_each(|_| light.step())?;
    Ok([start, light.now])
}

fn murs_walls_let_a_pulse_out(context: &Context) -> Result<()> {
    for scheme in SCHEMES {
        let [start, end] =
            in_the_open(context, [30, 20, 18], scheme, |x| (-x.norm_sqr() / 25.0).exp(), 45.0)?;
        let [left, all] = stencil_reduce(
            "left",
            ExactSum,
            kernel!(|i| [end[i].norm_sqr(), start[i].norm_sqr()]),
        )?;
        assert!(left < 1e-3 * all, "{:e} is left by {scheme:?}", left / all);
    }
    Ok(())
}

/// Some ranks have nothing but a wall.
fn murs_walls_give_the_same_bits_on_any_ranks(backend: &Backend) -> Result<()> {
    for scheme in SCHEMES {
        let run = |context: &Context| {
            in_the_open(context, [3, 4, 3], scheme, |x| (x[0] * x[1] + x[2]).sin(), 3.0)?[1]
                .to_global()
        };
        assert!(backend.on_ranks(1, run)?[0] == backend.on_ranks(6, run)?[0]);
    }
    Ok(())
}

/// From rest, each potential is its static one times 1 - cos ckt.
fn a_charge_and_a_current_make_their_fields(context: &Context) -> Result<()> {
    let (c, permittivity, steps) = (2.0, 0.5, 200);
    let layout = Layout::builder([128]).size([TAU]).periodic([true]).build(context)?;
    let dt = PI / 2.0 / c / f64::from(steps);
    let mut light = FourPotential::in_vacuum(&layout, Scheme::Standard { dt }, c, permittivity)?;
    light
        .source
        .copy_from(&Field::from_position(&layout, |x| Vector([c, 0.0, 3.0, 0.0]) * x[0].sin())?)?;
    (0..steps).try_for_each(|_| light.step())?;
    let (mut e, mut b) = (Field::zeros(&layout)?, Field::zeros(&layout)?);
    light.fields(&mut e, &mut b)?;
    let exact_e = Field::from_position(&layout, |x| {
        Vector([-x[0].cos(), -3.0 * x[0].sin() / c, 0.0]) / permittivity
    })?;
    let exact_b = Field::from_position(&layout, |x| {
        Vector([0.0, 0.0, 3.0 * x[0].cos() / (permittivity * c * c)])
    })?;
    halofield::approx::assert_abs_diff_eq!(e, exact_e, epsilon = 2e-3);
    halofield::approx::assert_abs_diff_eq!(b, exact_b, epsilon = 2e-3);
    Ok(())
}

fn unstable_schemes_are_refused(context: &Context) -> Result<()> {
    let layout = Layout::builder([8, 6]).build(context)?;
    let refused = |scheme, words| {
        assert_error(
            FourPotential::<f64, 2>::new(&layout, scheme),
            ErrorKind::InvalidInput,
            &[words],
        )
    };
    refused(Scheme::Standard { dt: 0.71 }, "Courant limit of 0.707");
    refused(Scheme::DispersionFree { axis: 1 }, "less than 1");
    refused(Scheme::DispersionFree { axis: 2 }, "no axis 2");
    Ok(())
}

//! Yee's scheme, against its own dispersion and the reflection of its layers.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use halofield::prelude::*;
use halofield::solver::Yee;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::samples::{assert_cells, sample, sample_field};

cases!(
    waves_have_the_grids_frequency,
    layers_absorb_a_slanting_pulse,
    layers_give_the_same_bits_on_any_ranks,
    a_window_moves_by_a_cell,
    mistakes_name_their_cause,
);

/// A standing wave with so many `halves` of a period along each axis. Conductors allow an odd number.
fn assert_mode<const D: usize>(
    context: &Context,
    shape: [usize; D],
    halves: [usize; D],
) -> Result<()> {
    let h: [f64; D] = from_fn(|axis| 0.5 + 0.2 * axis as f64);
    let layout =
        Layout::builder(shape).spacing(h).periodic(halves.map(|n| n % 2 == 0)).build(context)?;
    let mut yee = Yee::builder(&layout).vacuum(3.0, 0.25).build()?;
    let (dt, steps) = (0.9 * yee.courant_limit(), 25);
    let k: [f64; D] = from_fn(|axis| PI * halves[axis] as f64 / layout.mesh().size()[axis]);
    let on_grid = Vector(from_fn(|axis| {
        if axis < D { 2.0 / h[axis] * (k[axis] * h[axis] / 2.0).sin() } else { 0.0 }
    }));
    let omega = 2.0 / dt * (3.0 * dt * on_grid.norm() / 2.0).asin();
    let amplitude = on_grid.cross(Vector([1.0, -2.0, 0.5]));
    let mode = |x: Vector<f64, D>| {
        let along = |component, axis: usize| {
            if component == axis { (k[axis] * x[axis]).cos() } else { (k[axis] * x[axis]).sin() }
        };
        amplitude * Vector(from_fn(|component| (0..D).map(|axis| along(component, axis)).product()))
    };
    yee.e.add_from_position(mode)?;
    (0..steps).try_for_each(|_| yee.step(dt))?;
    yee.e.add_from_position(|x| mode(x) * -(omega * dt * f64::from(steps)).cos())?;
    for component in yee.e.components() {
        assert!(component.norm_max()? < 1e-13, "{:e} on {layout:?}", component.norm_max()?);
    }
    Ok(())
}

fn waves_have_the_grids_frequency(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        assert_mode(context, [17], [3])?;
        assert_mode(context, [9, 12], [4, 1])?;
        assert_mode(context, [7, 5, 8], [2, 4, 2])?;
        assert_mode(context, [7, 5, 8], [1, 2, 3])
    };
    [1, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn open<const D: usize>(layout: &Layout<D>, cells: usize) -> Result<Yee<f64, D>> {
    let faces = (0..D).flat_map(|axis| Side::BOTH.map(|side| (axis, side)));
    faces.fold(Yee::builder(layout), |yee, (axis, side)| yee.absorbing(axis, side, cells)).build()
}

fn energy<const D: usize>(yee: &Yee<f64, D>) -> Result<f64> {
    yee.e
        .components()
        .iter()
        .chain(yee.b.components())
        .map(|component| component.inner(component))
        .sum()
}

/// Both polarisations, at four cells a wavelength and at twenty.
fn layers_absorb_a_slanting_pulse(context: &Context) -> Result<()> {
    for (wavelength, steps) in [(4.26, 170), (20.0, 200)] {
        let layout = Layout::builder([110, 90]).origin([-55.0, -45.0]).build(context)?;
        let mut yee = open(&layout, 10)?;
        let pulse = |x: Vector<f64, 2>| {
            (-x.norm_sqr() / 64.0).exp() * (TAU * (x[0] + x[1]) / 2f64.sqrt() / wavelength).sin()
        };
        yee.e.add_from_position(|x| Vector([0.0, 0.0, pulse(x)]))?;
        yee.b.add_from_position(|x| Vector([0.0, 0.0, pulse(x)]))?;
        let start = energy(&yee)?;
        (0..steps).try_for_each(|_| yee.step(yee.courant_limit()))?;
        let left = energy(&yee)? / start;
        assert!(left < 5.7e-7, "{left:e} is left");
    }
    Ok(())
}

fn rough<const D: usize>(yee: &mut Yee<f64, D>) -> Result<()> {
    yee.state().take(6).zip(1..).try_for_each(|(field, salt)| {
        field.copy_from(&sample_field(field.layout(), salt)?)?;
        field.apply_walls()
    })
}

fn layers_give_the_same_bits_on_any_ranks(backend: &Backend) -> Result<()> {
    let run = |context: &Context| {
        let mut yee = open(&Layout::builder([12, 9, 10]).build(context)?, 4)?;
        rough(&mut yee)?;
        let start = energy(&yee)?;
        (0..12).try_for_each(|_| yee.step(0.5))?;
        assert!(energy(&yee)? < 0.8 * start);
        yee.state().map(|field| field.to_global()).collect::<Result<Vec<_>>>()
    };
    assert!(backend.on_ranks(1, run)?[0] == backend.on_ranks(6, run)?[0]);
    Ok(())
}

fn a_window_moves_by_a_cell(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let mut yee =
            Yee::builder(&Layout::builder([5, 13]).periodic([true, false]).build(context)?)
                .build()?;
        rough(&mut yee)?;
        yee.shift(1)?;
        assert_cells(&yee.e[0], &|i| {
            if (1..12).contains(&i[1]) { sample(i.up(1), 1) } else { 0.0 }
        })?;
        assert_cells(&yee.e[1], &|i| sample(Index([i[0], 12.min(i[1] + 1)]), 2))?;
        assert_cells(&yee.b[2], &|i| if i[1] < 12 { sample(i.up(1), 6) } else { 0.0 })
    };
    backend.on_ranks(3, check).map(drop)
}

fn mistakes_name_their_cause(context: &Context) -> Result<()> {
    let layout =
        Layout::builder([8, 6]).spacing([0.6, 0.8]).periodic([false, true]).build(context)?;
    let (builder, kind) = (Yee::<f64, 2>::builder(&layout), ErrorKind::InvalidInput);
    assert_error(
        builder.clone().absorbing(1, Side::Lower, 2).build(),
        kind,
        &["axis 1 is periodic"],
    );
    assert_error(builder.clone().absorbing(0, Side::Upper, 8).build(), kind, &["fill the 8"]);
    assert_error(builder.clone().vacuum(0.0, 1.0).build(), kind, &["positive"]);
    let mut yee = builder.build()?;
    assert_error(yee.step(0.49), kind, &["0.49", "Courant limit of 0.48"]);
    assert_error(yee.shift(1), kind, &["periodic"]);
    assert_error(yee.gauss_residual(&mut Field::zeros(&layout)?), kind, &["cell centres"]);
    Ok(())
}

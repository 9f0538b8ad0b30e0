//! Times transforms of a cube, and prints one line of JSON for each case.
//!
//! `cargo bench --bench fft -- CASE... [--device cpu|gpu] [--threads N] [--size N]`

mod support;

use std::f64::consts::{PI, TAU};

use halofield::fft::{Fft, SpectrumOf, Transform};
use halofield::prelude::*;
use halofield::solver::{Method, Poisson};
use halofield::{Element, Error, Result};
use support::Flags;

/// A GPU runs so many transforms between two waits.
const BATCH: usize = 20;

/// The mode that is compared with its defining sum.
const MODE: [i64; 3] = [3, 1, 2];

type Case = fn(&Layout<3>) -> Result<Timing>;

const CASES: &[(&str, Case)] = &[
    ("real", |layout| forward::<f64, Complex<f64>>(layout, Transform::Fourier)),
    ("real-inverse", inverse),
    ("real-f32", |layout| forward::<f32, Complex<f32>>(layout, Transform::Fourier)),
    ("complex", |layout| forward::<Complex<f64>, Complex<f64>>(layout, Transform::Fourier)),
    ("cosine", |layout| forward::<f64, f64>(layout, Transform::Cosine2)),
    ("electric-field", electric_field),
];

struct Timing {
    seconds: f64,
    /// The input is counted as read once, and the output as written once.
    bytes: usize,
}

fn main() -> Result<()> {
    let flags = Flags::parse(CASES)?;
    let size = flags.size.unwrap_or(256);
    if size < 8 {
        return Err(Error::other(format_args!("a size of {size} is too small; give at least 8")));
    }
    flags.job.run(|context| {
        let layout = Layout::builder([size; 3]).size([TAU; 3]).periodic([true; 3]).build(context)?;
        for (name, case) in flags.cases_or(CASES) {
            let Timing { seconds, bytes } = case(&layout)?;
            if context.rank() == 0 {
                let (rate, device) = (bytes as f64 / seconds / 1e9, context.device());
                println!(r#"{{"name":"{name}","size":{size},"gb_per_second":{rate:.2},"seconds":{seconds:.3e},"device":"{device}"}}"#);
            }
        }
        Ok(())
    });
    Ok(())
}

/// The median time of `work`, which turns an `I` into an `O` for each cell of its own layout.
fn time<I, O>(layouts: [&Layout<3>; 2], work: impl FnMut() -> Result<()>) -> Result<Timing> {
    let seconds = support::time(layouts[0].context(), BATCH, work)?;
    let [inputs, outputs] = layouts.map(|layout| layout.domain().len());
    Ok(Timing { seconds, bytes: inputs * size_of::<I>() + outputs * size_of::<O>() })
}

/// An element whose components are in [-0.5, 0.5), look random and have all their bits.
fn noise<V: Element>(index: Index<3>) -> V {
    let key = index.0.iter().fold(1u64, |key, &at| key.wrapping_mul(1_000_003) + at as u64);
    let (mut random, mut element) = (fastrand::Rng::with_seed(key), [V::zeroed()]);
    bytemuck::cast_slice_mut(&mut element).fill_with(|| V::Component::of(random.f64() - 0.5));
    element[0]
}

fn as_complex<V: Element>(element: V) -> Complex<f64> {
    let parts = bytemuck::cast_slice::<V, V::Component>(std::slice::from_ref(&element));
    Complex::new(f64::of(parts[0]), parts.get(1).map_or(0.0, |&part| f64::of(part)))
}

/// The sum over all ranks of a `term` of each index and value.
fn total<V: Element>(
    field: &Field<V, 3>,
    term: impl Fn(Index<3>, V) -> Complex<f64>,
) -> Result<Complex<f64>> {
    let own = field.owned().iter().zip(field.to_local()?).map(|(i, value)| term(i, value)).sum();
    field.layout().context().communicator().all_reduce(own, |a: Complex<f64>, b| a + b)
}

fn check(what: &str, error: f64, limit: f64) -> Result<()> {
    if error <= limit {
        return Ok(());
    }
    Err(Error::other(format_args!("{what} is wrong by {error:e}, above the limit of {limit:e}")))
}

/// Checks the root of the mean square of an `error`.
fn check_all<V: Element>(
    what: &str,
    field: &Field<V, 3>,
    error: impl Fn(Index<3>, V) -> f64,
) -> Result<()> {
    let squares = total(field, |i, value| error(i, value).powi(2).into())?.re;
    let limit = if size_of::<V::Component>() == 4 { 1e-5 } else { 1e-12 };
    check(what, (squares / field.layout().domain().len() as f64).sqrt(), limit)
}

fn check_round_trip<V: Element>(field: &Field<V, 3>) -> Result<()> {
    check_all("the round trip", field, |i, back| {
        (as_complex(back) - as_complex(noise::<V>(i))).norm()
    })
}

fn forward<V: Element, S: SpectrumOf<V>>(layout: &Layout<3>, kind: Transform) -> Result<Timing> {
    let mut fft = Fft::<V, S, 3>::new(layout, [kind; 3])?;
    let (mut u, modes) = (Field::from_fn(layout, noise)?, fft.spectrum_layout().clone());
    let mut spectrum = Field::zeros(&modes)?;
    let timing = time::<V, S>([layout, &modes], || fft.forward(&u, &mut spectrum))?;

    let size = layout.domain().shape()[0];
    let wave = |k: i64, j: usize| match kind {
        Transform::Fourier => Complex::cis(-TAU * k as f64 * j as f64 / size as f64),
        _ => (2.0 * (PI * k as f64 * (j as f64 + 0.5) / size as f64).cos()).into(),
    };
    let waves = MODE.map(|k| (0..size).map(|j| wave(k, j)).collect::<Vec<_>>());
    let term =
        |i: Index<3>, value| (0..3).fold(as_complex(value), |x, a| x * waves[a][i[a] as usize]);
    let found = total(&spectrum, |i, mode| as_complex(mode) * f64::from(i.0 == MODE))?;
    let limit = if size_of::<V::Component>() == 4 { 1e-5 } else { 1e-11 };
    check("a mode", (found - total(&u, term)?).norm(), limit * (size as f64).powf(1.5))?;
    u = u.zeros_like()?;
    fft.inverse(&spectrum, &mut u)?;
    check_round_trip(&u).map(|()| timing)
}

fn inverse(layout: &Layout<3>) -> Result<Timing> {
    let mut fft = Fft::<f64, Complex<f64>, 3>::new(layout, [Transform::Fourier; 3])?;
    let (mut u, mut spectrum) = (Field::zeros(layout)?, Field::zeros(fft.spectrum_layout())?);
    fft.forward(&Field::from_fn(layout, noise)?, &mut spectrum)?;
    let timing =
        time::<Complex<f64>, f64>([spectrum.layout(), layout], || fft.inverse(&spectrum, &mut u))?;
    check_round_trip(&u).map(|()| timing)
}

/// The three components of the field of a periodic charge: one transform forward, and three back.
fn electric_field(layout: &Layout<3>) -> Result<Timing> {
    let mut poisson = Poisson::builder(layout).method(Method::Spectral).build()?;
    let (mut charge, mut field) = (Field::from_fn(layout, noise)?, Field::zeros(layout)?);
    let mut solve = |charge: &Field<f64, 3>, field: &mut _| poisson.field(charge, field).map(drop);
    let timing = time::<f64, Vector<f64, 3>>([layout; 2], || solve(&charge, &mut field))?;

    let k = Vector(MODE.map(|k| k as f64));
    charge = Field::from_position(layout, |x| k.norm_sqr() * k.dot(x).sin())?;
    solve(&charge, &mut field)?;
    let error = |i, found: Vector<f64, 3>| (found + k * k.dot(layout.position(i)).cos()).norm();
    check_all("the field", &field, error).map(|()| timing)
}

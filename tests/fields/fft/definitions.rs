//! Every kind of transform and of length, on one rank.

use std::f64::consts::PI;

use halofield::Result;
use halofield::fft::Fft;
use halofield::fft::Transform::{self, *};
use halofield::prelude::*;

use super::direct::{C32, C64, check, noise, owned_values};
use crate::harness::assert_close;
use crate::samples::field_of;

const STANDING: [Transform; 8] = [Cosine1, Cosine2, Cosine3, Cosine4, Sine1, Sine2, Sine3, Sine4];

cases!(
    fourier_lines,
    sine_and_cosine_lines,
    long_lines,
    boxes,
    mixed_axes,
    fields_that_are_stored_by_component,
    spectra_that_are_not_symmetric,
    wave_numbers_are_those_of_the_modes,
);
cases!([gpu]: many_lines_of_a_prime_length);

fn grid<const D: usize>(context: &Context, shape: [usize; D]) -> Result<Layout<D>> {
    Layout::builder(shape).build(context)
}

/// Every butterfly, stages that do not fill their threads, and primes that have no butterfly.
fn fourier_lines(context: &Context) -> Result<()> {
    for length in [1, 2, 3, 14, 17, 26, 33, 60, 74, 256] {
        check::<C64, C64, 1>(&grid(context, [length])?, [Fourier])?;
        check::<f64, C64, 1>(&grid(context, [length])?, [Fourier])?;
    }
    for length in [19, 40] {
        check::<C32, C32, 1>(&grid(context, [length])?, [Fourier])?;
        check::<f32, C32, 1>(&grid(context, [length])?, [Fourier])?;
    }
    Ok(())
}

fn sine_and_cosine_lines(context: &Context) -> Result<()> {
    for transform in STANDING {
        for half_period in [1, 2, 3, 17, 32] {
            let length = half_period + usize::from(transform == Cosine1);
            let length = (length - usize::from(transform == Sine1)).max(1);
            // With several lines, each must ignore what the last left behind.
            check::<Vector<f64, 3>, Vector<f64, 3>, 1>(&grid(context, [length])?, [transform])?;
        }
        check::<f32, f32, 1>(&grid(context, [5])?, [transform])?;
    }
    Ok(())
}

/// On a GPU these are the longest for one group, and then two and three passes.
fn long_lines(context: &Context) -> Result<()> {
    check::<f64, C64, 1>(&grid(context, [4096])?, [Fourier])?;
    check::<C64, C64, 1>(&grid(context, [2053])?, [Fourier])?;
    check::<f64, f64, 1>(&grid(context, [1280])?, [Sine2])?;
    check::<f32, C32, 1>(&grid(context, [1 << 17])?, [Fourier])?;
    check::<C64, C64, 2>(&grid(context, [2304, 3])?, [Fourier; 2]).map(drop)
}

/// More than a GPU's workspaces take at once.
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
fn many_lines_of_a_prime_length(context: &Context) -> Result<()> {
    check::<C64, C64, 2>(&grid(context, [17, 1 << 15])?, [Fourier; 2]).map(drop)
}

fn boxes(context: &Context) -> Result<()> {
    for shape in [[1, 1, 1], [3, 1, 14], [17, 3, 1], [24, 17, 74]] {
        check::<f64, C64, 3>(&grid(context, shape)?, [Fourier; 3])?;
    }
    check::<C64, C64, 3>(&grid(context, [3, 24, 33])?, [Fourier; 3])?;
    check::<f32, C32, 3>(&grid(context, [5, 5, 40])?, [Fourier; 3])?;
    check::<Vector<f64, 3>, [C64; 3], 3>(&grid(context, [3, 24, 14])?, [Fourier; 3]).map(drop)
}

fn mixed_axes(context: &Context) -> Result<()> {
    let cells = grid(context, [6, 6, 3])?;
    for layout in [cells.with_centring(Centring::NODE), cells] {
        check::<f64, f64, 3>(&layout, [Sine1, Cosine3, Sine3])?;
        check::<f64, C64, 3>(&layout, [Sine3, Fourier, Cosine1])?;
        check::<f64, C64, 3>(&layout, [Fourier, Cosine3, Sine1])?;
    }
    check::<C64, C64, 3>(&grid(context, [3, 6, 3])?, [Fourier, Cosine4, Sine2]).map(drop)
}

fn fields_that_are_stored_by_component(context: &Context) -> Result<()> {
    let layout = Layout::builder([6, 5]).by_component().build(context)?;
    check::<Vector<f64, 5>, [C64; 5], 2>(&layout, [Fourier; 2])?;
    check::<Vector<f64, 2>, [C64; 2], 2>(&layout, [Fourier; 2])?;
    check::<Vector<f32, 4>, Vector<f32, 4>, 2>(&layout, [Sine2, Cosine2]).map(drop)
}

/// The inverse to a real field is the real part of the inverse of the spectrum's mirrored whole.
fn spectra_that_are_not_symmetric(context: &Context) -> Result<()> {
    for length in [14, 33, 74] {
        let line = grid(context, [length])?;
        let mut real = Fft::<f64, C64, 1>::new(&line, [Fourier])?;
        let mut complex = Fft::<C64, C64, 1>::new(&line, [Fourier])?;
        let mode = |k: Index<1>| match length as i64 - k[0] {
            mirrored if mirrored < k[0] => noise::<C64, 1>(Index([mirrored]), 4).conj(),
            _ => noise(k, 4),
        };
        let (mut u, mut v) = (Field::zeros(&line)?, Field::zeros(&line)?);
        real.inverse(&field_of(real.spectrum_layout(), &mode)?, &mut u)?;
        complex.inverse(&field_of(complex.spectrum_layout(), &mode)?, &mut v)?;
        let expected: Vec<_> = owned_values(&v)?.iter().map(|z| z.re).collect();
        assert_close(&owned_values(&u)?, &expected, 1e-14);
    }
    Ok(())
}

/// A wave that fits the walls has one mode, whose wave number is the wave's.
fn wave_numbers_are_those_of_the_modes(context: &Context) -> Result<()> {
    let (size, mode) = (1.5, 2);
    let cells = Layout::builder([32]).size([size]).build(context)?;
    let half_waves = [2.0, 2.0, 2.5, 2.5, 3.0, 3.0, 2.5, 2.5];
    for (number, (transform, half_waves)) in STANDING.into_iter().zip(half_waves).enumerate() {
        let layout = cells.with_centring(Centring::nodal_on([number % 2 == 0]));
        let mut fft = Fft::<f64, f64, 1>::new(&layout, [transform])?;
        let k = fft.wave_numbers(0)[mode];
        assert_close(&[k], &[PI * half_waves / size], 1e-15);
        let wave = if number < 4 { f64::cos } else { f64::sin };
        let mut spectrum = Field::zeros(fft.spectrum_layout())?;
        fft.forward(&field_of(&layout, &|i| wave(k * layout.position(i)[0]))?, &mut spectrum)?;
        let mut expected = vec![0.0; spectrum.owned().len()];
        expected[mode] = 32.0;
        assert_close(&owned_values(&spectrum)?, &expected, 1e-13);
    }
    let odd = Fft::<C64, C64, 1>::new(&Layout::builder([3]).size([PI]).build(context)?, [Fourier])?;
    assert_close(&odd.wave_numbers(0), &[0.0, 2.0, -2.0], 1e-15);
    Ok(())
}

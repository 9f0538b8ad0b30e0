//! Vico's weights. A Green's function that is cut off beyond the box has a smooth Fourier transform
//! in closed form, and sampling that is exact for any charge that the grid resolves.

use std::array::from_fn;
use std::f64::consts::PI;

use crate::error::{Result, bail};
use crate::fft::{Fft, Transform};
use crate::field::{Field, Layout};
use crate::layout::Index;
use crate::solver::poisson::convolution::zeros;

/// Where the function is cut off, in diagonals of the box.
const REACH: f64 = 1.1;

/// A flat or thin box needs more samples than a cube with as many points. It may have so many times
/// more, or [`FEW_SAMPLES`].
const MOST_OVERSAMPLING: f64 = 16.0;
const FEW_SAMPLES: f64 = 3e7;

#[derive(Clone, Copy)]
pub(in crate::solver::poisson) enum Equation {
    /// Its Green's function is `1 / (4π r)`.
    Poisson,
    /// Its Green's function is `-r / (8π)`.
    Biharmonic,
}

impl Equation {
    pub(super) fn order(self) -> i32 {
        match self {
            Self::Poisson => 2,
            Self::Biharmonic => 4,
        }
    }

    /// The transform of the Green's function within a radius of 1, at the wave number `s`.
    fn spectrum(self, s: f64) -> f64 {
        match self {
            Self::Poisson if s == 0.0 => 0.5,
            Self::Poisson => 2.0 * ((0.5 * s).sin() / s).powi(2),
            Self::Biharmonic if s == 0.0 => -0.125,
            Self::Biharmonic => (1.0 - (1.0 - 0.5 * s * s) * s.cos() - s * s.sin()) / s.powi(4),
        }
    }
}

/// The weights at `offsets`, which run from 0 to the number of points on each axis. Collective.
pub(super) fn weights<const D: usize>(
    offsets: &Layout<D>,
    spacing: [f64; D],
    equation: Equation,
) -> Result<Field<f64, D>> {
    let (host, points) = (offsets.context(), offsets.domain().shape().map(|n| (n - 1) as f64));
    let size: [f64; D] = from_fn(|axis| points[axis] * spacing[axis]);
    let radius = REACH * size.iter().map(|length| length * length).sum::<f64>().sqrt();
    // Sampling repeats the function. Four boxes apart, its images stay out of a cube.
    let half_periods: [f64; D] = from_fn(|axis| {
        (0.5 * (radius + size[axis]) / spacing[axis]).ceil().max(2.0 * points[axis])
    });
    let samples: f64 = half_periods.iter().product();
    let most = FEW_SAMPLES.max(points.iter().fold(MOST_OVERSAMPLING, |all, n| all * 2.0 * n));
    if samples > most {
        bail!(
            InvalidInput,
            "for a box of {size:?}, Vico's method needs {samples:.1e} samples of its kernel, and \
             takes at most {most:.1e}; make the box more like a cube, or use Hockney's method"
        );
    }
    let modes = Layout::builder(half_periods.map(|n| n as usize + 1)).ghost_width(0).build(host)?;
    let mut cosines = Fft::<f64, f64, D>::new(&modes, [Transform::Cosine1; D])?;
    let steps: [f64; D] = from_fn(|axis| PI * radius / (half_periods[axis] * spacing[axis]));
    let scale = radius.powi(equation.order()) / cosines.normalisation();
    let spectrum = host.communicator().agree(Field::from_fn(&modes, |i| {
        let square: f64 = (0..D).map(|axis| (i[axis] as f64 * steps[axis]).powi(2)).sum();
        scale * equation.spectrum(square.sqrt())
    }))?;
    // This transform is its own inverse.
    let (mut in_space, mut weights) = (zeros(cosines.spectrum_layout())?, zeros(offsets)?);
    cosines.forward(&spectrum, &mut in_space)?;
    weights.copy_box_from(Index::splat(0), &in_space, offsets.domain())?;
    Ok(weights)
}

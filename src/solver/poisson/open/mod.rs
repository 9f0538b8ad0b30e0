//! Open boundaries: a convolution with the Green's function of free space, on a grid that zeros
//! have doubled, so that no charge meets its periodic images.

pub(super) mod image;
mod integrated;
mod oblique;
mod truncated;
mod widened;

use std::array::from_fn;

use halofield_macros::kernel;
use num_complex::Complex;

use self::oblique::MovingCell;
pub(super) use self::truncated::Equation;
use self::widened::Widened;
use super::convolution::{Convolution, check_units, zeros};
use super::fourier::Fourier;
use super::method::{Algorithm, Gradient};
use super::problem::Problem;
use crate::context::Context;
use crate::dispatch::capture::kernel::baseline;
use crate::error::{Result, bail};
use crate::fft::{Fft, Transform};
use crate::field::wall::Kind;
use crate::field::{Field, Layout, stencil};
use crate::kernel::scalar::Real;
use crate::layout::Index;

/// Hockney's method. Collective.
pub(super) fn hockney<T: Real, const D: usize>(
    problem: &Problem<T, D>,
) -> Result<Box<dyn Algorithm<T, D>>> {
    if D < 2 {
        bail!(InvalidInput, "the layout has 1 dimension; Hockney's method takes 2 or 3");
    }
    check_units::<T, D>(&problem.layout, 2)?;
    let spacing = problem.layout.mesh().spacing();
    prepare(problem, &even(&|i| integrated::over_cell(&i.0.map(|i| i as f64), &spacing)))
}

/// The same for a charge that moves at an angle to the axes. Collective.
pub(super) fn oblique_hockney<T: Real, const D: usize>(
    problem: &Problem<T, D>,
) -> Result<Box<dyn Algorithm<T, D>>> {
    check_units::<T, D>(&problem.layout, 2)?;
    let cell = MovingCell::new(&problem.layout.mesh().spacing(), &problem.beta);
    prepare(problem, &|offsets, scale, response| {
        let middle = offsets.domain().shape().map(|n| n as i64 - 1);
        let whole = Layout::builder(middle.map(|n| 2 * n as usize))
            .ghost_width(0)
            .build(offsets.context())?;
        let weights = sampled(&whole, &|i| {
            let offset: [i64; D] =
                from_fn(|axis| (i[axis] + middle[axis]) % (2 * middle[axis]) - middle[axis]);
            cell.potential(&offset)
        })?;
        let mut fft = Fft::<f64, Complex<f64>, D>::new(&whole, [Transform::Fourier; D])?;
        let (mut modes, mut rounded) =
            (zeros(fft.spectrum_layout())?, zeros(fft.spectrum_layout())?);
        fft.forward(&weights, &mut modes)?;
        // The function is the same at opposite offsets, so its modes are real.
        let round = kernel!(|i| rounded[i] = T::of(scale * modes[i].re));
        whole.context().communicator().agree(stencil("solver round", baseline(round)))?;
        response.copy_box_from(Index::splat(0), &rounded, rounded.layout().domain())
    })
}

/// Vico's method. Collective.
pub(super) fn vico<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    equation: Equation,
) -> Result<Box<dyn Algorithm<T, D>>> {
    if D != 3 {
        bail!(
            InvalidInput,
            "Vico's method takes 3 dimensions, not {D}; in 2, use Hockney's method"
        );
    }
    check_units::<T, D>(&problem.layout, equation.order())?;
    prepare(problem, &|offsets, scale, response| {
        transform_even(
            truncated::weights(offsets, problem.layout.mesh().spacing(), equation)?,
            scale,
            response,
        )
    })
}

/// Sets a response to a scale times the modes of a point's potential. It gets the offsets from 0 to half the transform's
/// length, on the host, where it works in `f64` whatever the solver's type and device.
type Green<'a, T, const D: usize> = dyn Fn(&Layout<D>, f64, &mut Field<T, D>) -> Result<()> + 'a;

/// The potential of one point with a density of 1, at an offset.
type Weight<'a, const D: usize> = &'a (dyn Fn(Index<D>) -> f64 + Sync);

/// Collective.
fn sampled<const D: usize>(offsets: &Layout<D>, weight: Weight<D>) -> Result<Field<f64, D>> {
    offsets.context().communicator().agree(Field::from_fn(offsets, weight))
}

/// For a `weight` that is even along each axis.
fn even<T: Real, const D: usize>(
    weight: Weight<D>,
) -> impl Fn(&Layout<D>, f64, &mut Field<T, D>) -> Result<()> {
    move |offsets, scale, response| transform_even(sampled(offsets, weight)?, scale, response)
}

fn prepare<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    green: &Green<T, D>,
) -> Result<Box<dyn Algorithm<T, D>>> {
    check_is_open(problem)?;
    let points = problem.layout.domain().shape();
    Ok(match problem.gradient {
        Gradient::Spectral => {
            Box::new(Fourier::new(doubled(&problem.layout, points, green)?, false))
        }
        Gradient::Differences => {
            let wide = widened::wider(&problem.layout)?;
            let convolution = doubled(&wide, points.map(widened::half_length), green)?;
            Box::new(Widened::new(&wide, convolution)?)
        }
    })
}

fn doubled<T: Real, const D: usize>(
    layout: &Layout<D>,
    half_lengths: [usize; D],
    green: &Green<T, D>,
) -> Result<Convolution<T, Complex<T>, D>> {
    let context = layout.context();
    let lengths = half_lengths.map(|n| 2 * n);
    let fft = Fft::<T, Complex<T>, D>::padded(layout, [Transform::Fourier; D], lengths)?;
    let mut response = zeros(fft.spectrum_layout())?;
    let host = Context::new(context.communicator().clone(), context.device().host())?;
    let offsets = Layout::builder(half_lengths.map(|n| n + 1)).ghost_width(0).build(&host)?;
    green(&offsets, fft.normalisation().recip(), &mut response)?;
    Convolution::new(fft, lengths.map(Some), response)
}

fn check_is_open<T: Real, const D: usize>(problem: &Problem<T, D>) -> Result<()> {
    if let Some(axis) = problem.layout.partition().periodic().iter().position(|&wraps| wraps) {
        bail!(
            InvalidInput,
            "axis {axis} is periodic, but this method is open on all sides; change that with the \
             layout's `periodic`, or use another method"
        );
    }
    match problem.walls().find(|(.., wall)| wall.condition().kind != Kind::Untouched) {
        None => Ok(()),
        Some((axis, side, wall)) => bail!(
            InvalidInput,
            "the wall at the {side} end of axis {axis} is {}, but this method is open on all \
             sides; leave the walls out, or use another method",
            wall.condition()
        ),
    }
}

/// Sets `response` to `scale` times the Fourier transform of the even function that has these
/// `weights` in its first corner, without ever storing its other corners. Collective.
///
/// A cosine transform gives the modes from 0 to `n`. Those from `n` on are the same in reverse, and
/// come from the weights with every other sign changed. The last axis does not keep them.
fn transform_even<T: Real, const D: usize>(
    weights: Field<f64, D>,
    scale: f64,
    response: &mut Field<T, D>,
) -> Result<()> {
    let (offsets, ranks) = (weights.layout(), weights.layout().context().communicator());
    let mut cosines = Fft::<f64, f64, D>::new(offsets, [Transform::Cosine1; D])?;
    let (mut signed, mut modes) = (zeros(offsets)?, zeros(cosines.spectrum_layout())?);
    let (mut rounded, weights) = (zeros(cosines.spectrum_layout())?, &weights);
    let middle = offsets.domain().end() - Index::splat(1);
    for corner in 0..1usize << (D - 1) {
        let upper: Index<D> = Index(from_fn(|axis| (corner >> axis & 1) as i64));
        let alternate = kernel!(|i| {
            let mut changes = 0i64;
            for axis in 0..D {
                changes += upper[axis] * i[axis];
            }
            signed[i] = if changes & 1 == 0 { weights[i] } else { -weights[i] };
        });
        ranks.agree(stencil("solver alternate", baseline(alternate)))?;
        cosines.forward(&signed, &mut modes)?;
        let round = kernel!(|i| rounded[i] = T::of(scale * modes[i]));
        ranks.agree(stencil("solver round", baseline(round)))?;
        let kept = (0..D).fold(rounded.layout().domain(), |kept, axis| {
            kept.with_axis(axis, 0, middle[axis] + 1 - upper[axis])
        });
        response.copy_box_from(
            Index(from_fn(|axis| upper[axis] * middle[axis])),
            &rounded,
            kept,
        )?;
    }
    Ok(())
}

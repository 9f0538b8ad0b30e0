//! The spectral method: each axis gets the waves that meet its two ends.

mod differenced;
mod slope;
mod wall_values;

use std::array::from_fn;
use std::f64::consts::PI;

use num_complex::Complex;

use self::differenced::Differenced;
use self::slope::Slope;
use self::wall_values::WallSources;
use super::convolution::{Amplitude, Convolution, check_units};
use super::fourier::Fourier;
use super::method::{Algorithm, Gradient, Outputs};
use super::problem::Problem;
use crate::error::{Result, bail};
use crate::fft::{Fft, SpectrumOf, Transform};
use crate::field::Field;
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::solver::ends::{End, Ends};
use crate::solver::poisson::pending::PendingReport;

/// Collective.
pub(super) fn prepare<T: Real, const D: usize>(
    problem: &Problem<T, D>,
) -> Result<Box<dyn Algorithm<T, D>>> {
    check_units::<T, D>(&problem.layout, 2)?;
    let (ends, periodic) = (ends_of(problem)?, problem.layout.partition().periodic());
    Ok(if periodic == [true; D] && problem.gradient == Gradient::Spectral {
        Box::new(Fourier::new(convolution(problem, [Transform::Fourier; D])?, true))
    } else if periodic.contains(&true) {
        Box::new(Separable::<T, Complex<T>, D>::new(problem, ends)?)
    } else {
        Box::new(Separable::<T, T, D>::new(problem, ends)?)
    })
}

fn ends_of<T: Real, const D: usize>(problem: &Problem<T, D>) -> Result<Ends<D>> {
    let (layout, mut ends) = (&problem.layout, [[End::Periodic; 2]; D]);
    for (axis, side, wall) in problem.walls() {
        ends[axis][side as usize] = match End::of(wall.condition()) {
            Some(end) if end == End::Dirichlet || end == End::NEUMANN => end,
            _ => bail!(
                InvalidInput,
                "the wall at the {side} end of axis {axis} is {}; give the spectral method a \
                 Dirichlet or Neumann wall there, without `exact_to_degree`, or use another method",
                wall.condition()
            ),
        };
        if layout.centring().nodal()[axis] && layout.mesh().shape()[axis] < 2 {
            bail!(
                InvalidInput,
                "axis {axis} has points on its walls and none between them; give the spectral \
                 method at least 2 cells there"
            );
        }
    }
    Ok(Ends(ends))
}

fn transform_between(ends: [End; 2], is_nodal: bool) -> Transform {
    let [at_centres, at_nodes] = match ends {
        [End::Periodic, _] => [Transform::Fourier; 2],
        [End::Dirichlet, End::Dirichlet] => [Transform::Sine2, Transform::Sine1],
        [End::Dirichlet, _] => [Transform::Sine4, Transform::Sine3],
        [_, End::Dirichlet] => [Transform::Cosine4, Transform::Cosine3],
        _ => [Transform::Cosine2, Transform::Cosine1],
    };
    if is_nodal { at_nodes } else { at_centres }
}

/// The one that divides by the exact square of the wave number. Collective.
fn convolution<T: Real, S: Amplitude<T>, const D: usize>(
    problem: &Problem<T, D>,
    transforms: [Transform; D],
) -> Result<Convolution<T, S, D>> {
    let layout = &problem.layout;
    let (fft, shape) = (Fft::new(layout, transforms)?, layout.domain().shape());
    let response = inverse_of(problem, &fft, &|_, k| k * k)?;
    let lengths = from_fn(|axis| (transforms[axis] == Transform::Fourier).then_some(shape[axis]));
    Convolution::new(fft, lengths, response)
}

/// The response of an operator that is a sum over the axes, each with an `eigenvalue` for each wave
/// number, less the square of the derivative along the charge's motion. It drops the mode that the operator takes to zero.
/// Collective.
fn inverse_of<T: Real, S: SpectrumOf<T>, const D: usize>(
    problem: &Problem<T, D>,
    fft: &Fft<T, S, D>,
    eigenvalue: &dyn Fn(usize, f64) -> f64,
) -> Result<Field<T, D>> {
    let (modes, normalisation) = (fft.spectrum_layout(), fft.normalisation());
    let h = problem.layout.mesh().spacing();
    let terms: [Vec<[f64; 2]>; D] = from_fn(|axis| {
        let term = |k: f64| {
            let (own, beta) = (eigenvalue(axis, k), problem.beta[axis]);
            // The Nyquist mode has no direction, and so no mixed derivative.
            let is_nyquist = k.abs() * h[axis] > PI * (1.0 - 1e-9);
            if is_nyquist {
                [own * (1.0 - beta * beta), 0.0]
            } else {
                [own, beta * own.abs().sqrt().copysign(k)]
            }
        };
        fft.wave_numbers(axis).into_iter().map(term).collect()
    });
    let response = Field::from_fn(modes, |i| {
        let [sum, along] =
            [0, 1].map(|part| (0..D).map(|axis| terms[axis][i[axis] as usize][part]).sum::<f64>());
        T::of(if sum == 0.0 { 0.0 } else { ((sum - along * along) * normalisation).recip() })
    });
    modes.context().communicator().agree(response)
}

/// The solve with any transform on each axis.
struct Separable<T, S, const D: usize> {
    convolution: Convolution<T, S, D>,
    transforms: [Transform; D],
    is_singular: bool,
    /// Whether some points lie on walls. The transforms skip those where their waves vanish.
    has_points_on_walls: bool,
    /// Absent if the gradient is spectral.
    differenced: Option<Differenced<T, D>>,
    /// For the spectral gradient along the axes with walls. Each is made when the field is first asked for.
    slopes: [Option<Slope<T, S, D>>; D],
    /// Absent if all are zero.
    wall_values: Option<WallSources<T, D>>,
}

impl<T: Real, S: Amplitude<T>, const D: usize> Separable<T, S, D> {
    fn new(problem: &Problem<T, D>, ends: Ends<D>) -> Result<Self> {
        let (layout, nodal) = (&problem.layout, problem.layout.centring().nodal());
        let transforms = from_fn(|axis| transform_between(ends.0[axis], nodal[axis]));
        let convolution = convolution(problem, transforms)?;
        let differenced = (problem.gradient == Gradient::Differences)
            .then(|| Differenced::new(problem, &ends, convolution.fft()));
        Ok(Self {
            differenced: differenced.transpose()?,
            wall_values: WallSources::new(problem, &ends, convolution.fft())?,
            convolution,
            transforms,
            is_singular: ends.allow_constants(),
            has_points_on_walls: layout.domain().shape() != layout.mesh().shape(),
            slopes: from_fn(|_| None),
        })
    }

    fn write_field(&mut self, field: &mut Field<Vector<T, D>, D>) -> Result<()> {
        match &mut self.differenced {
            Some(differenced) => differenced.write_field(&mut self.convolution, field)?,
            None => self.write_spectral_field(field)?,
        }
        match &self.wall_values {
            Some(values) => values.add_field_to(field),
            None => field.apply_walls(),
        }
    }

    fn write_spectral_field(&mut self, field: &mut Field<Vector<T, D>, D>) -> Result<()> {
        let Self { convolution, transforms, slopes, .. } = self;
        for (axis, slope) in slopes.iter_mut().enumerate() {
            if slope.is_none() && transforms[axis] != Transform::Fourier {
                *slope = Some(Slope::new(field.layout(), *transforms, axis, &convolution.density)?);
            }
        }
        if self.has_points_on_walls {
            field.fill(Vector::splat(T::zero()))?;
        }
        for (axis, slope) in slopes.iter_mut().enumerate() {
            match slope {
                Some(slope) => slope.write_downhill(convolution, field)?,
                None => convolution.write_downhill(axis, field)?,
            }
        }
        Ok(())
    }

    fn write_potential(&mut self, potential: &mut Field<T, D>) -> Result<()> {
        if self.has_points_on_walls {
            potential.fill(T::zero())?;
        }
        self.convolution.write_potential(None, potential)?;
        match &self.wall_values {
            Some(values) => values.add_potential_to(potential),
            None => potential.apply_walls(),
        }
    }
}

impl<T: Real, S: Amplitude<T>, const D: usize> Algorithm<T, D> for Separable<T, S, D> {
    fn solve(
        &mut self,
        rho: &Field<T, D>,
        time: f64,
        outputs: Outputs<T, D>,
    ) -> Result<PendingReport> {
        let inflow = match &mut self.wall_values {
            Some(values) => values.solve_at(time, &mut self.convolution)?,
            None => 0.0,
        };
        let report = self.convolution.load_rhs(
            rho,
            self.is_singular.then_some(inflow),
            outputs.is_checked_later,
        )?;
        outputs.potential.map(|potential| self.write_potential(potential)).transpose()?;
        outputs.field.map(|field| self.write_field(field)).transpose()?;
        Ok(report)
    }
}

//! The part of the potential that the walls' values cause.
//!
//! The waves meet only walls of zero, so a series of them for this part would ring next to the
//! others. It is solved on the Laplacian of 2 D + 1 points, which the same waves diagonalise.

use halofield_macros::kernel;

use super::inverse_of;
use crate::dispatch::capture::kernel::baseline;
use crate::error::Result;
use crate::fft::Fft;
use crate::field::{Field, stencil};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::solver::ends::Ends;
use crate::solver::iteration::Operator;
use crate::solver::laplacian::Laplacian;
use crate::solver::poisson::convolution::{Amplitude, Convolution, zeros};
use crate::solver::poisson::iterative::extrapolating;
use crate::solver::poisson::problem::Problem;
use crate::solver::vectors::copy;

pub(super) struct WallSources<T, const D: usize> {
    laplacian: Laplacian<T, D>,
    /// What the operator makes of a potential of zero between these walls.
    image: Field<T, D>,
    /// It gives the potential that cancels such an image.
    response: Field<T, D>,
    potential: Field<T, D>,
    /// See [`extrapolating`].
    extrapolated: Option<Field<T, D>>,
    /// The time that the potential is for, and what [`Self::solve_at`] gave then.
    solved: Option<(f64, f64)>,
}

impl<T: Real, const D: usize> WallSources<T, D> {
    /// None if the values are all zero. Collective.
    pub(super) fn new<S: Amplitude<T>>(
        problem: &Problem<T, D>,
        ends: &Ends<D>,
        fft: &Fft<T, S, D>,
    ) -> Result<Option<Self>> {
        let layout = &problem.layout;
        let ranks = problem.layout.context().communicator();
        let potential = ranks.agree(problem.zero_potential())?;
        let has_values = u32::from(!potential.storage.walls.are_homogeneous());
        if ranks.all_reduce(has_values, u32::max)? == 0 {
            return Ok(None);
        }
        let h = layout.mesh().spacing();
        let eigenvalue = |axis: usize, k: f64| -(2.0 * (0.5 * k * h[axis]).sin() / h[axis]).powi(2);
        Ok(Some(Self {
            laplacian: Laplacian::new(layout, ends, 0.0)?,
            image: zeros(layout)?,
            response: inverse_of(problem, fft, &eigenvalue)?,
            extrapolated: ranks.agree(extrapolating(&potential, ends))?,
            potential,
            solved: None,
        }))
    }

    /// Solves anew if the time has changed, which replaces what `convolution` has loaded. Of a
    /// singular problem, it gives the flux through the walls over the volume. Collective.
    pub(super) fn solve_at<S: Amplitude<T>>(
        &mut self,
        time: f64,
        convolution: &mut Convolution<T, S, D>,
    ) -> Result<f64> {
        match self.solved {
            Some((then, inflow)) if then.to_bits() == time.to_bits() => return Ok(inflow),
            _ => self.solved = None,
        }
        let Self { laplacian, image, response, potential, extrapolated, .. } = self;
        let ranks = image.layout().context().communicator();
        ranks.agree(potential.set_time(time).and_then(|()| potential.fill(T::zero())))?;
        laplacian.apply(potential, image)?;
        let inflow = -convolution.load(image, "a wall's value")?()?;
        convolution.write_potential(Some(response), potential)?;
        if let Some(extrapolated) = extrapolated {
            extrapolated.set_time(time)?;
            copy(extrapolated, potential)?;
        }
        self.solved = Some((time, inflow));
        Ok(inflow)
    }

    pub(super) fn add_potential_to(&self, target: &mut Field<T, D>) -> Result<()> {
        let phi = &self.potential;
        stencil("solver wall potential", baseline(kernel!(|i| target[i] += phi[i])))
    }

    /// Collective.
    pub(super) fn add_field_to(&self, field: &mut Field<Vector<T, D>, D>) -> Result<()> {
        let phi = self.extrapolated.as_ref().unwrap_or(&self.potential);
        let factors = phi.layout().mesh().spacing().map(|h| T::of(0.5 / h));
        let downhill = kernel!(|i| {
            let mut sum = field[i];
            for axis in 0..D {
                sum[axis] += factors[axis] * (phi[i.down(axis)] - phi[i.up(axis)]);
            }
            field[i] = sum;
        });
        stencil("solver wall field", downhill)
    }
}

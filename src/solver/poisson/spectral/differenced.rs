//! The field of the spectral method's potential, by differences.

use super::inverse_of;
use crate::error::Result;
use crate::fft::Fft;
use crate::field::Field;
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::solver::ends::Ends;
use crate::solver::poisson::convolution::{Amplitude, Convolution};
use crate::solver::poisson::differences::{self, REACH};
use crate::solver::poisson::problem::Problem;

/// The potential of a point charge rings along the axes, because k² has a kink at the Nyquist mode.
/// With cells up to so much longer than wide, that changes its field by less than 15%.
const MOST_ASPECT: f64 = 1.25;

pub(super) struct Differenced<T, const D: usize> {
    /// Its walls continue it as the waves do.
    potential: Field<T, D>,
    /// For longer cells: that of the Laplacian of fourth order, which has no kink.
    response: Option<Field<T, D>>,
}

impl<T: Real, const D: usize> Differenced<T, D> {
    /// Collective.
    pub(super) fn new<S: Amplitude<T>>(
        problem: &Problem<T, D>,
        ends: &Ends<D>,
        fft: &Fft<T, S, D>,
    ) -> Result<Self> {
        let layout = &problem.layout;
        let h = layout.mesh().spacing();
        let eigenvalue = |axis: usize, k: f64| {
            let sine_squared = (0.5 * k * h[axis]).sin().powi(2);
            4.0 * sine_squared * (1.0 + sine_squared / 3.0) / (h[axis] * h[axis])
        };
        let is_long = h.iter().any(|long| h.iter().any(|short| *long > MOST_ASPECT * short));
        let potential = layout.with_ghost_width(REACH).and_then(|layout| ends.zeros(&layout));
        Ok(Self {
            potential: layout.context().communicator().agree(potential)?,
            response: is_long.then(|| inverse_of(problem, fft, &eigenvalue)).transpose()?,
        })
    }

    /// Of the charge that `convolution` has loaded. Collective.
    pub(super) fn write_field<S: Amplitude<T>>(
        &mut self,
        convolution: &mut Convolution<T, S, D>,
        field: &mut Field<Vector<T, D>, D>,
    ) -> Result<()> {
        convolution.write_potential(self.response.as_ref(), &mut self.potential)?;
        differences::write_field(&self.potential, field)
    }
}

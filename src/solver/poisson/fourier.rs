//! The solve with a Fourier transform on every axis: in a periodic box, or on a doubled open one.

use halofield_macros::kernel;
use num_complex::Complex;

use super::convolution::{Amplitude, Convolution, Waves, slope_number, zeros};
use super::method::{Algorithm, Outputs};
use crate::dispatch::capture::kernel::{baseline, proved};
use crate::error::Result;
use crate::fft::{Fft, Transform};
use crate::field::{Field, stencil};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::layout::Index;
use crate::solver::poisson::pending::PendingReport;

pub(super) struct Fourier<T, const D: usize> {
    convolution: Convolution<T, Complex<T>, D>,
    is_periodic: bool,
    /// Made when a periodic field is first asked for.
    together: Option<Together<T, D>>,
}

/// Transforms the field's components at once, which writes whole vectors and sends fewer messages.
struct Together<T, const D: usize> {
    fft: Fft<Vector<T, D>, [Complex<T>; D], D>,
    modes: Field<[Complex<T>; D], D>,
}

impl<T: Real, const D: usize> Fourier<T, D> {
    pub(super) fn new(convolution: Convolution<T, Complex<T>, D>, is_periodic: bool) -> Self {
        Self { convolution, is_periodic, together: None }
    }

    fn write_field(&mut self, field: &mut Field<Vector<T, D>, D>) -> Result<()> {
        // The spectra of a doubled grid are too large to keep one for each component.
        if !self.is_periodic {
            return (0..D).try_for_each(|axis| self.convolution.write_downhill(axis, field));
        }
        let Together { fft, modes } = match &mut self.together {
            Some(together) => together,
            none => {
                let fft = Fft::new(field.layout(), [Transform::Fourier; D])?;
                none.insert(Together { modes: zeros(fft.spectrum_layout())?, fft })
            }
        };
        let (density, response) = (&self.convolution.density, &self.convolution.response);
        let Waves { periods, rules } = self.convolution.waves;
        let downhill = kernel!(|i| {
            let turned = Complex::new(density[i].im * response[i], -density[i].re * response[i]);
            let mut slopes = [turned; D];
            for axis in 0..D {
                slopes[axis] = turned * slope_number::<T>(i[axis], periods[axis], rules[axis]);
            }
            modes[i] = slopes;
        });
        stencil("solver field", proved(downhill))?;
        fft.inverse_unscaled(modes, field)
    }

    fn write_hessian(&mut self, hessian: &mut Field<[Vector<T, D>; D], D>) -> Result<()> {
        for (row, column) in (0..D).flat_map(|row| (row..D).map(move |column| (row, column))) {
            let orders = Index::splat(0).up(row).up(column);
            let derivative = (orders, Complex::with_parts(-1.0, 0.0));
            self.convolution.write_derivative(derivative, hessian, row * D + column)?;
        }
        let mirror = kernel!(|i| {
            let upper = hessian[i];
            let mut rows = upper;
            for row in 0..D {
                for column in 0..D {
                    rows[row][column] =
                        if column < row { upper[column][row] } else { upper[row][column] };
                }
            }
            hessian[i] = rows;
        });
        stencil("solver hessian", baseline(mirror))
    }
}

impl<T: Real, const D: usize> Algorithm<T, D> for Fourier<T, D> {
    fn solve(
        &mut self,
        rho: &Field<T, D>,
        _: f64,
        outputs: Outputs<T, D>,
    ) -> Result<PendingReport> {
        let report = self.convolution.load_rhs(
            rho,
            self.is_periodic.then_some(0.0),
            outputs.is_checked_later,
        )?;
        if let Some(potential) = outputs.potential {
            self.convolution.write_potential(None, potential)?;
            potential.apply_walls()?;
        }
        if let Some(field) = outputs.field {
            self.write_field(field)?;
            field.apply_walls()?;
        }
        outputs.hessian.map(|hessian| self.write_hessian(hessian)).transpose()?;
        Ok(report)
    }

    fn has_hessian(&self) -> bool {
        true
    }
}

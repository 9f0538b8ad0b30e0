//! What is measured of the fields in each step.

use std::array::from_fn;

use halofield::Result;
use halofield::prelude::*;

use super::{Electromagnetic, add, layer};
use crate::deck::ModeField;
use crate::diagnostics::{FieldMeasures, LightMeasures};
use crate::plasma::PendingMeasures;
use crate::plasma::fields::wave_vector;

impl<T: Real, const D: usize> Electromagnetic<'_, T, D> {
    /// What each component of E and then of cB adds to the mode, with the phase of its points against the cell's centre.
    fn shares_of_the_mode(&self) -> [Complex<T>; 6] {
        let (k, spacing) = (wave_vector::<D>(self.deck), self.fixed.layout().mesh().spacing());
        from_fn(|number| {
            let share = match self.deck.output.mode_field {
                ModeField::Longitudinal => k.0.get(number).map_or(0.0, |along| along / k.norm()),
                one => f64::from(one as usize == number + ModeField::Ex as usize),
            };
            let nodal =
                [&self.yee.e, &self.yee.b][number / 3][number % 3].layout().centring().nodal();
            let phase: f64 =
                (0..D).filter(|&axis| nodal[axis]).map(|axis| 0.5 * k[axis] * spacing[axis]).sum();
            Complex::new(T::of(share * phase.cos()), T::of(share * phase.sin()))
        })
    }

    pub(super) fn measure_fields(&mut self) -> Result<PendingMeasures> {
        let (e, b, wave) = (&self.yee.e, &self.yee.b, &self.wave);
        let (shares, c) = (self.shares_of_the_mode(), T::of(self.deck.slowness().recip()));
        let measure = kernel!(|i| {
            let (electric, magnetic) =
                (Vector([e[0][i], e[1][i], e[2][i]]), Vector([b[0][i], b[1][i], b[2][i]]) * c);
            let mut mode = Complex::new(T::zero(), T::zero());
            for component in 0..3 {
                mode += shares[component] * electric[component]
                    + shares[3 + component] * magnetic[component];
            }
            let squares = electric * electric;
            (
                Vector([squares[0], squares[1], squares[2], magnetic.norm_sqr()]),
                electric.abs(),
                wave[i] * mode,
            )
        });
        let sums = stencil_reduce_later("measure", (ExactSum, Max, ExactSum), measure)?;
        let (cell_volume, cells) =
            (wave.layout().mesh().cell_volume(), wave.layout().domain().len() as f64);
        let (half_permittivity, gauss_error) =
            (0.5 * self.deck.units.permittivity(), self.gauss_error);
        Ok(Box::new(move || {
            let (squares, largest, mode) = sums.finish()?;
            let [x, y, z, magnetic] = squares.0.map(|sum| f64::of(sum) * cell_volume);
            Ok(FieldMeasures {
                squares: [x, y, z],
                largest: largest.0.map(f64::of),
                energy: half_permittivity * (x + y + z),
                mode: Complex::new(f64::of(mode.re), f64::of(mode.im)) / cells,
                light: Some(LightMeasures {
                    magnetic_energy: half_permittivity * magnetic,
                    gauss_error,
                }),
            })
        }))
    }

    /// Outside the absorbing layers, and the cells in which a window drops its particles. Collective.
    pub(super) fn measure_gauss(&mut self) -> Result<f64> {
        let deck = self.deck;
        let mut residual =
            self.fixed.layout().context().communicator().agree(self.fixed.try_clone())?;
        let (all, mut densest) = ([Index::splat(0), residual.layout().domain().end()], 0.0f64);
        for number in 0..self.species.len() {
            let own = self.charge(number)?;
            densest = densest.max(greatest(&own, all)?);
            add(&mut residual, 1.0, &own, T::zero())?;
        }
        self.yee.gauss_residual(&mut residual)?;
        let [mut begin, mut end] = all;
        for axis in 0..D {
            let [mut lower, upper] = Side::BOTH
                .map(|side| layer(deck, axis, side))
                .map(|cells| cells + usize::from(cells > 0));
            if deck.window().is_some_and(|window| window.axis == axis) {
                lower += self.margin();
            }
            (begin[axis], end[axis]) = (lower as i64, end[axis] - upper as i64);
        }
        if densest == 0.0 {
            let largest =
                self.measure_fields()?()?.largest.into_iter().fold(f64::MIN_POSITIVE, f64::max);
            densest = largest / deck.domain.spacings().fold(f64::INFINITY, f64::min);
        }
        Ok(greatest(&residual, [begin, end])? / densest)
    }
}

/// The greatest size of `field` within a box. Collective.
fn greatest<T: Real, const D: usize>(
    field: &Field<T, D>,
    [begin, end]: [Index<D>; 2],
) -> Result<f64> {
    let size = kernel!(|i| {
        let mut counts = true;
        for axis in 0..D {
            counts &= (begin[axis] <= i[axis]) & (i[axis] < end[axis]);
        }
        if counts { field[i].abs() } else { T::zero() }
    });
    stencil_reduce("gauss", Max, size).map(f64::of)
}

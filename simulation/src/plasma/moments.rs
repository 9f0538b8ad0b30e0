//! The moments of a species.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::species::Population;
use crate::deck::Deck;
use crate::diagnostics::Moments;

/// The means of x, u, x², u² and x u along one axis, where both count from some centre, and u less a slope times x.
#[derive(Clone, Copy)]
struct Means {
    first: [f64; 2],
    second: [f64; 2],
    mixed: f64,
}

impl Means {
    fn variances(&self) -> [f64; 2] {
        [0, 1].map(|of| self.second[of] - self.first[of] * self.first[of])
    }

    fn covariance(&self) -> f64 {
        self.mixed - self.first[0] * self.first[1]
    }

    /// The square of the emittance, which no slope changes.
    fn area(&self) -> f64 {
        self.variances()[0] * self.variances()[1] - self.covariance().powi(2)
    }
}

impl<T: Real, const D: usize> Population<'_, T, D> {
    /// The mesh's coordinates have this `offset` from the deck's. Collective.
    pub(super) fn moments(&mut self, deck: &Deck, offset: [f64; 3]) -> Result<Moments> {
        if self.particles.total() == 0 {
            return Ok(Moments { total: 0.0, ..Moments::UNKNOWN });
        }
        let mesh = *self.particles.layout().mesh();
        let middle = |axis: usize| {
            if axis < D { mesh.origin()[axis] + 0.5 * mesh.size()[axis] } else { 0.0 }
        };
        let mut centres = from_fn(|axis| [middle(axis), 0.0].map(T::of));
        let mut slopes = [T::zero(); 3];
        let (total, mut means) = self.means_about(centres, slopes)?;
        // A narrow beam's spread would lose its digits beside its mean, and its emittance beside its divergence.
        let few = 30.0 * f64::of(T::epsilon().sqrt());
        let loses_digits = |own: &Means| {
            own.area() < few * own.second[0] * own.second[1]
                || (0..2).any(|of| own.variances()[of] < few * own.second[of])
        };
        // The slope is of use only once the centre is near.
        for _ in 0..2 {
            if means.iter().any(loses_digits) {
                for ((centre, slope), own) in centres.iter_mut().zip(&mut slopes).zip(means) {
                    let [x, u] = own.first;
                    *centre = [centre[0] + T::of(x), centre[1] + T::of(u + f64::of(*slope) * x)];
                    let is_known = own.variances()[0] > few * own.second[0];
                    *slope +=
                        T::of(if is_known { own.covariance() / own.variances()[0] } else { 0.0 });
                }
                means = self.means_about(centres, slopes)?.1;
            }
        }
        let (unit, centres, slopes) = (
            deck.speed_of_light.unwrap_or(1.0),
            centres.map(|own| own.map(f64::of)),
            slopes.map(f64::of),
        );
        let spread = |axis: usize| {
            let ([x, u], slope) = (means[axis].variances(), slopes[axis]);
            (u + slope * (2.0 * means[axis].covariance() + slope * x)).max(0.0).sqrt()
        };
        Ok(Moments {
            total: total * self.weights.greatest,
            mean: from_fn(|axis| centres[axis][0] + means[axis].first[0] + offset[axis]),
            rms: means.map(|own| own.variances()[0].max(0.0).sqrt()),
            emittance: means.map(|own| own.area().max(0.0).sqrt() / unit),
            momentum: from_fn(|axis| {
                let [x, u] = means[axis].first;
                (centres[axis][1] + u + slopes[axis] * x) / unit
            }),
            momentum_spread: from_fn(|axis| spread(axis) / unit),
        })
    }

    /// With the sum of the weights over the greatest. Each axis has a centre for x and one for u.
    fn means_about(&mut self, centres: [[T; 2]; 3], slopes: [T; 3]) -> Result<(f64, [Means; 3])> {
        let place = Vector::<T, D>(from_fn(|axis| centres[axis][0]));
        let (velocity, greatest) =
            (Vector(centres.map(|own| own[1])), T::of(self.weights.greatest));
        let (total, of_place, of_velocity) = self.particles.reduce(
            "moments",
            (ExactSum, ExactSum, ExactSum),
            particle_kernel!(|p| {
                let (x, mut u, weight) =
                    (p.position - place, p.velocity - velocity, p.weight / greatest);
                let mut mixed = x * weight;
                for axis in 0..D {
                    u[axis] -= slopes[axis] * x[axis];
                    mixed[axis] *= u[axis];
                }
                (weight, [x * weight, x * weight * x, mixed], [u * weight, u * weight * u])
            }),
        )?;
        let total = f64::of(total);
        let means = from_fn(|axis| {
            let x = of_place.map(|sums| sums.0.get(axis).map_or(0.0, |&sum| f64::of(sum) / total));
            let u = of_velocity.map(|sums| f64::of(sums[axis]) / total);
            Means { first: [x[0], u[0]], second: [x[1], u[1]], mixed: x[2] }
        });
        Ok((total, means))
    }
}

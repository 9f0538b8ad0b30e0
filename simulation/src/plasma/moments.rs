//! The moments of a species.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::species::Population;
use crate::deck::Deck;
use crate::diagnostics::Moments;

/// The means of x, u, x², u² and x u along one axis, where both count from some centre.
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
        let (total, mut means) = self.means_about(centres)?;
        // A narrow beam's spread would lose its digits beside its mean.
        let loses_digits = |own: &Means| {
            (0..2).any(|of| {
                own.variances()[of] < 30.0 * f64::of(T::epsilon().sqrt()) * own.second[of]
            })
        };
        if means.iter().any(loses_digits) {
            centres =
                from_fn(|axis| from_fn(|of| centres[axis][of] + T::of(means[axis].first[of])));
            means = self.means_about(centres)?.1;
        }
        let unit = deck.speed_of_light.unwrap_or(1.0);
        let mean = |axis: usize, of: usize| f64::of(centres[axis][of]) + means[axis].first[of];
        let spread = |axis: usize, of: usize| means[axis].variances()[of].max(0.0).sqrt();
        let emittance = |own: Means| {
            let ([x, u], mixed) = (own.variances(), own.mixed - own.first[0] * own.first[1]);
            (x * u - mixed * mixed).max(0.0).sqrt() / unit
        };
        Ok(Moments {
            total: total * self.weights.greatest,
            mean: from_fn(|axis| mean(axis, 0) + offset[axis]),
            rms: from_fn(|axis| spread(axis, 0)),
            emittance: means.map(emittance),
            momentum: from_fn(|axis| mean(axis, 1) / unit),
            momentum_spread: from_fn(|axis| spread(axis, 1) / unit),
        })
    }

    /// With the sum of the weights over the greatest. Each axis has a centre for x and one for u.
    fn means_about(&mut self, centres: [[T; 2]; 3]) -> Result<(f64, [Means; 3])> {
        let place = Vector::<T, D>(from_fn(|axis| centres[axis][0]));
        let (velocity, greatest) =
            (Vector(centres.map(|own| own[1])), T::of(self.weights.greatest));
        let (total, of_place, of_velocity) = self.particles.reduce(
            "moments",
            (ExactSum, ExactSum, ExactSum),
            particle_kernel!(|p| {
                let (x, u, weight) =
                    (p.position - place, p.velocity - velocity, p.weight / greatest);
                let mut mixed = x * weight;
                for axis in 0..D {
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

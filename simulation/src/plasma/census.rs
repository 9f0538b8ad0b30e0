//! What a species' particles are like now.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::species::{Population, padded};

/// The deposit's unit follows the heaviest particle once that is so many times lighter.
const MOST_SLACK: f64 = 16.0;

/// Velocities are γv. A species without particles has means of 0.
pub(super) struct Census {
    /// The least and the greatest of each component.
    pub(super) velocities: [[f64; 2]; 3],
    pub(super) places: [[f64; 2]; 3],
    /// γv/c for the mean of v, which is the current over the charge. A few fast particles hardly change it.
    pub(super) drift: Vector<f64, 3>,
    pub(super) rms_velocity: [f64; 3],
    pub(super) greatest_weight: f64,
}

impl<T: Real, const D: usize> Population<'_, T, D> {
    /// The places are those after a flight of this `time`. Collective.
    pub(super) fn census(&mut self, time: f64) -> Result<Census> {
        let (scale, time, slowness) = (self.weight_scale(), T::of(time), self.slowness);
        let ([least, first], [greatest, last, weights], [betas, squares], [total, inverses]) =
            self.particles.reduce(
                "census",
                (Min, Max, ExactSum, ExactSum),
                particle_kernel!(|p| {
                    let (u, weight) = (p.velocity, scale * p.weight);
                    let inverse = (T::one() + (u * slowness).norm_sqr()).sqrt().recip();
                    let place = padded(p.position) + u * inverse * time;
                    (
                        [u, place],
                        [u, place, Vector::splat(p.weight)],
                        [u * (inverse * slowness * weight), u * u * weight],
                        [weight, weight * inverse * inverse],
                    )
                }),
            )?;
        let mean = |sum: T| if total > T::zero() { f64::of(sum) / f64::of(total) } else { 0.0 };
        // 1 - β² has few digits for a fast beam. It is at least the mean of 1/γ², which has all.
        let beta = Vector(betas.0.map(mean));
        let slack = (1.0 - beta.norm_sqr() - 16.0 * f64::of(T::epsilon())).max(mean(inverses));
        Ok(Census {
            velocities: from_fn(|axis| [least[axis], greatest[axis]].map(f64::of)),
            places: from_fn(|axis| [first[axis], last[axis]].map(f64::of)),
            drift: beta / slack.sqrt(),
            rms_velocity: squares.0.map(|sum| mean(sum).sqrt()),
            greatest_weight: f64::of(weights[0]),
        })
    }

    /// A deposit counts in a unit that suits the heaviest particle, and would round the others away
    /// when that has gone. Tells whether the unit has changed. Collective.
    pub(super) fn rescale(&mut self) -> Result<bool> {
        let threshold = self.weights.greatest / MOST_SLACK;
        if self.weights.least >= threshold {
            return Ok(false);
        }
        let greatest = self.census(0.0)?.greatest_weight;
        let is_due = greatest > 0.0 && greatest < threshold;
        if is_due {
            self.weights.greatest = greatest;
            self.weights.least = self.weights.least.min(greatest);
        }
        Ok(is_due)
    }

    /// A bound from the last push, which costs no pass.
    pub(super) fn most_rms_speed(&self) -> f64 {
        let least_mass = self.kind.mass * self.weights.least * self.particles.total() as f64;
        if self.particles.total() == 0 { 0.0 } else { (2.0 * self.energy / least_mass).sqrt() }
    }
}

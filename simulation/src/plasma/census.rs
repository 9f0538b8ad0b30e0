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
    pub(super) mean_velocity: [f64; 3],
    pub(super) rms_velocity: [f64; 3],
    pub(super) greatest_weight: f64,
}

impl<T: Real, const D: usize> Population<'_, T, D> {
    /// The places are those after a flight of this `time`. Collective.
    pub(super) fn census(&mut self, time: f64) -> Result<Census> {
        let (scale, time, slowness) = (self.weight_scale(), T::of(time), self.slowness);
        let ([least, first], [greatest, last, weights], [sums, squares], total) =
            self.particles.reduce(
                "census",
                (Min, Max, ExactSum, ExactSum),
                particle_kernel!(|p| {
                    let (u, weight) = (p.velocity, scale * p.weight);
                    let place = padded(p.position)
                        + u * (T::one() + (u * slowness).norm_sqr()).sqrt().recip() * time;
                    (
                        [u, place],
                        [u, place, Vector::splat(p.weight)],
                        [u * weight, u * u * weight],
                        weight,
                    )
                }),
            )?;
        let mean = |sum: T| if total > T::zero() { f64::of(sum) / f64::of(total) } else { 0.0 };
        Ok(Census {
            velocities: from_fn(|axis| [least[axis], greatest[axis]].map(f64::of)),
            places: from_fn(|axis| [first[axis], last[axis]].map(f64::of)),
            mean_velocity: sums.0.map(mean),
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

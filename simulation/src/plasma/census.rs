//! What a species' particles are like now.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::species::Population;

/// The deposit's unit follows the heaviest particle once that is so many times lighter.
const MOST_SLACK: f64 = 16.0;

pub(super) struct Census {
    /// The least and the greatest of each component.
    pub(super) velocities: [[f64; 2]; 3],
    /// Its last bits depend on the ranks.
    pub(super) rms_velocity: [f64; 3],
    pub(super) greatest_weight: f64,
}

impl<T: Real, const D: usize> Population<'_, T, D> {
    /// Collective.
    pub(super) fn census(&mut self) -> Result<Census> {
        let scale = self.weight_scale();
        let (least, greatest, sums) = self.particles.reduce(
            "census",
            (Min, Max, Sum),
            particle_kernel!(|p| {
                let v = p.velocity;
                let squares = Vector([v[0] * v[0], v[1] * v[1], v[2] * v[2], T::one()]);
                (v, Vector([v[0], v[1], v[2], p.weight]), squares * (scale * p.weight))
            }),
        )?;
        Ok(Census {
            velocities: from_fn(|axis| [least[axis], greatest[axis]].map(f64::of)),
            rms_velocity: from_fn(|axis| f64::of(sums[axis] / sums[3]).sqrt()),
            greatest_weight: f64::of(greatest[3]),
        })
    }

    /// A deposit counts in a unit that suits the heaviest particle, and would round the others away
    /// when that has gone. Tells whether the unit has changed. Collective.
    pub(super) fn rescale(&mut self) -> Result<bool> {
        let threshold = self.weights.greatest / MOST_SLACK;
        if self.weights.least >= threshold {
            return Ok(false);
        }
        let greatest = self.census()?.greatest_weight;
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

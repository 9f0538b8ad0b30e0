//! Counts a species in bins of one coordinate and its velocity.

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::PhaseSpace;
use super::species::Population;

/// All particles together count at most so much. Integers make the picture the same on any ranks.
const MOST_COUNT: f64 = (1u64 << 62) as f64;

impl<T: Real, const D: usize> Population<'_, T, D> {
    /// Collective.
    pub(super) fn phase_space(&mut self, offset: [f64; 3], axis: usize) -> Result<PhaseSpace> {
        let context = self.particles.layout().context().clone();
        // About a hundred particles in each.
        let side = ((self.particles.total() as f64).sqrt() as usize / 10).clamp(16, 160);
        let along = Vector::<T, 3>(std::array::from_fn(|own| T::of(u32::from(own == axis))));
        let census = self.census(0.0)?;
        let speeds = match census.velocities[axis] {
            [least, greatest] if least < greatest => [least, greatest],
            [only, _] if only.is_finite() && only != 0.0 => [only - only.abs(), only + only.abs()],
            _ => [-1.0, 1.0],
        };
        let mesh = *self.particles.layout().mesh();
        let places = [0.0, mesh.size()[axis]].map(|way| mesh.origin()[axis] + offset[axis] + way);

        let starts = [mesh.origin()[axis], speeds[0]].map(T::of);
        let scales = [places, speeds].map(|[start, end]| T::of(side as f64 / (end - start)));
        let last = T::of(side - 1);
        let full_count = MOST_COUNT / self.particles.total().max(1) as f64;
        let weight_scale = self.weight_scale();
        let rounded_full_count = T::of(full_count);
        let counts = DeviceArray::<u64>::zeros(context.device(), [side * side]);
        let mut counts = context.communicator().agree(counts)?;
        let mut bins = Scatter::new(&mut counts, Sum);
        let row = side as u32;
        self.particles.for_each(
            "phase space",
            particle_kernel!(|p| {
                let mut place = T::zero();
                for own in 0..D {
                    place += p.position[own] * along[own];
                }
                let x = ((place - starts[0]) * scales[0]).clamp(T::zero(), last);
                let v = ((p.velocity.dot(along) - starts[1]) * scales[1]).clamp(T::zero(), last);
                bins.contribute(
                    u32::of(x) * row + u32::of(v),
                    u64::of((p.weight * weight_scale * rounded_full_count).round()),
                );
            }),
        )?;

        let by_rank = context.communicator().gather(0, &counts.to_vec()?)?.unwrap_or_default();
        let bin = (places[1] - places[0]) * (speeds[1] - speeds[0]) / (side * side) as f64;
        let unit = self.weights.greatest / full_count / bin;
        let of_bin =
            |bin: usize| by_rank.iter().map(|counts| counts[bin]).sum::<u64>() as f64 * unit;
        Ok(PhaseSpace { places, speeds, side, density: (0..side * side).map(of_bin).collect() })
    }
}

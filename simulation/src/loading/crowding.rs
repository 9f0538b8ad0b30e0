//! The peak density of particles that are read one at a time.

use std::collections::HashMap;

use crate::deck::Domain;

/// Beyond so many bins, neighbours are merged.
const MOST_BINS: usize = 1 << 20;

pub(crate) struct Crowding<'a> {
    domain: &'a Domain,
    /// A bin is 2 to this power cells long.
    level: u32,
    /// The particles in each, and their weight.
    bins: HashMap<[u64; 3], [f64; 2]>,
}

/// By how much to scale a density that so many particles make, so that chance explains no peak.
pub(crate) fn beyond_noise(particles: f64) -> f64 {
    (1.0 - 3.0 / particles.sqrt()).max(0.0)
}

impl<'a> Crowding<'a> {
    pub(crate) fn new(domain: &'a Domain) -> Self {
        Self { domain, level: 0, bins: HashMap::new() }
    }

    pub(crate) fn add(&mut self, position: &[f64; 3], weight: f64) {
        let mut bin = [0; 3];
        for (axis, spacing) in self.domain.spacings().enumerate() {
            let within =
                (position[axis] - self.domain.origin[axis]).rem_euclid(self.domain.lengths[axis]);
            bin[axis] = (within / spacing) as u64 >> self.level;
        }
        self.count(bin, [1.0, weight]);
        if self.bins.len() > MOST_BINS {
            self.merge();
        }
    }

    fn count(&mut self, bin: [u64; 3], [particles, weight]: [f64; 2]) {
        let sums = self.bins.entry(bin).or_default();
        *sums = [sums[0] + particles, sums[1] + weight];
    }

    fn merge(&mut self) {
        self.level += 1;
        for (bin, sums) in std::mem::take(&mut self.bins) {
            self.count(bin.map(|number| number / 2), sums);
        }
    }

    /// In real particles. Bins of every size are tried, since small ones may hold too few to tell.
    pub(crate) fn peak(mut self) -> f64 {
        let mut peak = 0.0f64;
        loop {
            let sides = self.domain.spacings().zip(&self.domain.lengths);
            let volume: f64 =
                sides.map(|(h, length)| length.min(h * f64::from(self.level).exp2())).product();
            let densities =
                self.bins.values().map(|[count, weight]| beyond_noise(*count) * weight / volume);
            peak = densities.fold(peak, f64::max);
            if self.bins.len() <= 1 {
                return peak;
            }
            self.merge();
        }
    }
}

//! The points around a particle, and their weights.

use super::{MOST_AXES, ParticleAxis};
use crate::kernel::scalar::Real;

/// The most points of a spline on one axis.
pub(crate) const MOST_POINTS: usize = 5;

/// A gather from one field, or a deposit to one field's sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stencil {
    pub(crate) port: usize,
    pub(crate) array: usize,
    /// The components of the port's value that this field holds.
    pub(crate) first_component: usize,
    pub(crate) components: usize,
    pub(crate) degree: usize,
    pub(crate) nodal: [bool; MOST_AXES],
    pub(crate) fixed_point: Option<FixedPoint>,
}

/// How a deposit's amounts become integers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FixedPoint {
    pub(crate) bound: f64,
    /// A power of two.
    pub(crate) scale: f64,
}

impl Stencil {
    /// At `s` cells from the origin, the first point is `floor(s - half) - whole`, and what the
    /// floor drops decides the weights. Only `half` is subtracted in floats, so that rounding never
    /// carries a particle's points beyond the ghosts of its cell.
    pub(crate) fn half_and_whole(&self, axis: usize) -> (f64, i64) {
        let halves = self.degree as i64 - i64::from(self.nodal[axis]);
        (0.5 * halves.rem_euclid(2) as f64, halves.div_euclid(2))
    }

    /// The layers of ghosts that the particles of a rank's own cells reach.
    pub(crate) fn reach(&self) -> usize {
        if self.nodal.contains(&true) { self.degree / 2 + 1 } else { self.degree.div_ceil(2) }
    }

    /// The cell whose owner has all points from `first` on in its sums, before it is wrapped.
    pub(crate) fn middle(&self, first: i64) -> i64 {
        first + self.degree as i64 / 2
    }

    /// `first`, moved by whole periods so that its middle is in the domain.
    pub(crate) fn wrapped(&self, first: i64, axis: &ParticleAxis) -> i64 {
        let periods =
            if axis.is_periodic() { self.middle(first).div_euclid(axis.cells) } else { 0 };
        first - periods * axis.cells
    }

    /// A deposit that is made later, elsewhere, is kept as words: the stencil's number; for each
    /// axis the wrapped first point and the fraction; and the scaled amounts. From there on, its
    /// arithmetic is the same wherever it runs.
    pub(crate) fn record_words(&self, dimensions: usize) -> usize {
        1 + 2 * dimensions + self.components
    }
}

/// The weights of a B-spline's points, by the recurrence of Cox and de Boor: with each degree,
/// every point passes a share of its weight to the next.
#[inline(always)]
pub(crate) fn weights<T: Real>(degree: usize, fraction: T) -> [T; MOST_POINTS] {
    let mut weights = [T::one(); MOST_POINTS];
    if degree > 0 {
        (weights[0], weights[1]) = (T::one() - fraction, fraction);
    }
    for level in 2..degree + 1 {
        let mut received = T::zero();
        for (point, weight) in weights[..level].iter_mut().enumerate() {
            let passed = *weight * (fraction + T::of(level - 1 - point)) * T::of(level).recip();
            (*weight, received) = (*weight - passed + received, passed);
        }
        weights[level] = received;
    }
    weights
}

//! The points around a particle, and their weights.

use super::{MOST_AXES, ParticleAxis};

/// A rank's sum is two `i64`: the low bits of all that was added, and the rest. Neither can overflow before
/// 2^39 amounts have met in one point, so their unit need not grow with the number of particles.
pub(crate) const LOW_BITS: u32 = 24;

/// What `amount` adds to the two.
#[inline(always)]
pub(crate) fn limbs(amount: i64) -> [i64; 2] {
    [amount & ((1 << LOW_BITS) - 1), amount >> LOW_BITS]
}

/// A gather from one field, or a deposit to one field's sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stencil {
    pub(crate) port: usize,
    pub(crate) array: usize,
    /// The components of the port's value that this field holds.
    pub(crate) first_component: usize,
    pub(crate) components: usize,
    pub(crate) degree: usize,
    /// One less where a current flows, and where a gather conserves energy.
    pub(crate) degrees: [usize; MOST_AXES],
    pub(crate) nodal: [bool; MOST_AXES],
    pub(crate) fixed_point: Option<FixedPoint>,
}

/// How a deposit's amounts become integers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FixedPoint {
    pub(crate) bound: f64,
    /// A power of two.
    pub(crate) scale: f64,
    /// What the field gets for a sum of 1.
    pub(crate) unit: f64,
    /// The axes at whose walls it meets an image of the opposite sign.
    pub(crate) is_odd: [bool; MOST_AXES],
    /// For a current: one over the greatest velocity across the axes of the grid.
    pub(crate) slowness: Option<f64>,
}

impl Stencil {
    /// At `s` cells from the origin, the first point is `floor(s - half) - whole`, and what the
    /// floor drops decides the weights. Only `half` is subtracted in floats, so that rounding never
    /// carries a particle's points beyond the ghosts of its cell.
    pub(crate) fn half_and_whole(&self, axis: usize) -> (f64, i64) {
        let halves = self.degrees[axis] as i64 - i64::from(self.nodal[axis]);
        (0.5 * halves.rem_euclid(2) as f64, halves.div_euclid(2))
    }

    /// The layers of ghosts that the particles of a rank's own cells reach.
    pub(crate) fn reach(&self) -> usize {
        let of_axis = |(degree, is_nodal): (usize, bool)| {
            if is_nodal { degree / 2 + 1 } else { degree.div_ceil(2) }
        };
        self.degrees.into_iter().zip(self.nodal).map(of_axis).max().unwrap_or(0)
    }

    pub(crate) fn is_current(&self) -> bool {
        self.fixed_point.is_some_and(|fixed_point| fixed_point.slowness.is_some())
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

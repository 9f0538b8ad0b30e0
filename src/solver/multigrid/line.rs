//! The weights between the points of one axis and those of the next level.
//!
//! An axis of `n` cells becomes one of `ceil(n / 2)` equal cells. If `n` is odd the two grids drift
//! apart by half a coarse cell from end to end. So fine point `2 j + t` is always near coarse point
//! `j`, and the distance between them is linear in `j`.

use std::ops::RangeInclusive;

/// An axis of the fine level that is coarsened.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) cells: usize,
    pub(super) is_nodal: bool,
}

/// The most points that one is computed from.
pub(super) const MOST_TAPS: usize = 5;

/// For each `j`, a target point as a weighted sum of consecutive source points.
pub(super) struct Taps {
    /// The target is point `step * j + first`.
    pub(super) target: Progression,
    /// So is the first source.
    pub(super) source: Progression,
    pub(super) count: usize,
    /// From the coarse point to the fine one for `j` = 0, in coarse cells.
    pub(super) distances: [f64; MOST_TAPS],
    /// What each step of `j` adds to the distances.
    pub(super) drift: f64,
    /// The weight at a distance of 0. It falls linearly to 0 at a distance of 1.
    pub(super) height: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Progression {
    /// 1 or 2.
    pub(super) step: i64,
    pub(super) first: i64,
}

impl Line {
    /// The length of a coarse cell, in fine ones.
    pub(super) fn ratio(self) -> f64 {
        self.cells as f64 / self.cells.div_ceil(2) as f64
    }

    /// The two ends of a single cell merge into its centre.
    pub(super) fn stays_nodal(self) -> bool {
        self.is_nodal && self.cells > 1
    }

    /// The `t` for which fine point `2 j + t` may be within a cell of coarse point `j`.
    fn offsets(self) -> RangeInclusive<i64> {
        let lowest = if self.cells.is_multiple_of(2) { -1 } else { -2 };
        match self {
            Self { cells: 1, .. } => 0..=1,
            Self { is_nodal: true, .. } => lowest..=1,
            Self { is_nodal: false, .. } => lowest..=2,
        }
    }

    fn drift(self) -> f64 {
        if self.cells == 1 { 0.0 } else { (self.cells % 2) as f64 / self.cells as f64 }
    }

    /// From coarse point `coarse` to fine point `fine`, in coarse cells.
    fn distance(self, coarse: i64, fine: i64) -> f64 {
        let centre = if self.is_nodal { 0.0 } else { 0.5 };
        let distance = (fine as f64 + centre) / self.ratio() - (coarse as f64 + centre);
        if self.cells == 1 { 0.0 } else { distance }
    }

    /// The adjoint of interpolation.
    pub(super) fn restriction(self) -> Taps {
        let first = *self.offsets().start();
        Taps {
            target: Progression { step: 1, first: 0 },
            source: Progression { step: 2, first },
            count: self.offsets().count(),
            distances: std::array::from_fn(|tap| self.distance(0, first + tap as i64)),
            drift: self.drift(),
            height: if self.cells == 1 { 0.5 } else { self.ratio().recip() },
        }
    }

    /// Linear interpolation to the fine points of one `parity`, 0 or 1.
    pub(super) fn interpolation(self, parity: i64) -> Taps {
        let is_near = |coarse: i64| self.offsets().contains(&(parity - 2 * coarse));
        let first = if is_near(-1) { -1 } else { 0 };
        Taps {
            target: Progression { step: 2, first: parity },
            source: Progression { step: 1, first },
            count: (first..=1).filter(|&coarse| is_near(coarse)).count(),
            distances: std::array::from_fn(|tap| self.distance(first + tap as i64, parity)),
            drift: self.drift(),
            height: 1.0,
        }
    }
}

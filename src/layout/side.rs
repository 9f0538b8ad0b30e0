//! The two ends of an axis, and the points that a wall there is computed from.

use std::fmt;

use super::partition::WidePartition;
use super::wide::{AXES, Cells};

/// One end of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The end with the lowest indices.
    Lower,
    /// The end with the highest indices.
    Upper,
}

impl Side {
    /// The lower side, then the upper one.
    pub const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    /// The index on `axis` that is so many `points` inwards from the outermost one of `domain`.
    pub(crate) fn inwards(self, domain: Cells, axis: usize, points: i64) -> i64 {
        match self {
            Self::Lower => domain.begin()[axis] + points,
            Self::Upper => domain.end()[axis] - 1 - points,
        }
    }

    /// How many layers of `cells` lie beyond this side of `domain`.
    pub(crate) fn layers_beyond(self, domain: Cells, axis: usize, cells: Cells) -> i64 {
        let layers = match self {
            Self::Lower => domain.begin()[axis] - cells.begin()[axis],
            Self::Upper => cells.end()[axis] - domain.end()[axis],
        };
        if cells.is_empty() { 0 } else { layers.max(0) }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lower => "lower",
            Self::Upper => "upper",
        })
    }
}

/// For each axis and side, how many points next to the wall its ghosts are computed from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct WallSupport(pub(crate) [[usize; 2]; AXES]);

impl WallSupport {
    /// The hull of `cells` and of the support of each wall that they cross.
    pub(crate) fn extend(&self, partition: &WidePartition, cells: Cells) -> Cells {
        let domain = partition.domain();
        let mut begin = cells.begin();
        let mut end = cells.end();
        for axis in (0..AXES).filter(|&axis| !partition.periodic()[axis]) {
            let [lower, upper] = self.0[axis].map(|points| points.min(domain.shape()[axis]) as i64);
            if Side::Lower.layers_beyond(domain, axis, cells) > 0 {
                end[axis] = end[axis].max(domain.begin()[axis] + lower);
            }
            if Side::Upper.layers_beyond(domain, axis, cells) > 0 {
                begin[axis] = begin[axis].min(domain.end()[axis] - upper);
            }
        }
        Cells::between(begin, end)
    }
}

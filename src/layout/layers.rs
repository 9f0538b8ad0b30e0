//! Which ghosts around a box are filled.

use super::{AXES, Cells, Index, WideIndex};

/// Layers of ghosts around the owned cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layers {
    pub(crate) depth: WideIndex,
    /// Includes the cells that are outside on more than one axis.
    pub(crate) corners: bool,
}

impl Layers {
    pub(crate) const NONE: Self = Self { depth: Index::splat(0), corners: true };

    /// The layers around `owned` that hold all of `cells`.
    pub(crate) fn holding(owned: &Cells, cells: &Cells) -> Self {
        let below = owned.begin() - cells.begin();
        let above = cells.end() - owned.end();
        let depth = Index::from_fn(|axis| below[axis].max(above[axis]).max(0));
        Self { depth, corners: true }
    }

    /// Whether cells outside on more than one axis are missing.
    pub(crate) fn lacks_corners(&self) -> bool {
        !self.corners && self.axes() > 1
    }

    pub(crate) fn axes(&self) -> usize {
        self.depth.0.iter().filter(|&&depth| depth > 0).count()
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        (0..AXES).all(|axis| self.depth[axis] >= other.depth[axis])
            && (self.corners || !other.corners || other.axes() <= 1)
    }

    pub(crate) fn least(self, other: Self) -> Self {
        let depth = Index::from_fn(|axis| self.depth[axis].min(other.depth[axis]));
        Self { depth, corners: self.corners && other.corners }
    }

    /// The deeper of both on each axis, with corners if either has them.
    pub(crate) fn union(self, other: Self) -> Self {
        let depth = Index::from_fn(|axis| self.depth[axis].max(other.depth[axis]));
        Self { depth, corners: self.corners || other.corners }
    }

    /// The box that holds `owned` and all ghosts that are outside it along `axis`.
    pub(crate) fn reach_along(&self, axis: usize, owned: Cells) -> Cells {
        let along = Index::splat(0).shifted(axis, self.depth[axis]);
        owned.grown_by_axis(if self.corners { self.depth } else { along })
    }

    /// Boxes that hold the ghosts of `owned`. They overlap only in `owned`.
    pub(super) fn reach(&self, owned: Cells) -> impl Iterator<Item = Cells> {
        let axes = (0..AXES).filter(|&axis| self.depth[axis] > 0);
        axes.take(if self.corners { 1 } else { AXES })
            .map(move |axis| self.reach_along(axis, owned))
    }
}

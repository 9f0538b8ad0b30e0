//! A box of a field, in indices that do not depend on its place or its dimension.

use crate::dispatch::shape::geometry::Geometry;
use crate::layout::{AXES, Cells, Index, WideIndex};

/// Counts the cells of a box from its corner, and leaves out the axes on which it is one cell thick.
/// So two boxes that differ only in such axes and in their place have the same *inner* indices.
pub(super) struct InnerIndices {
    corner: WideIndex,
    /// For each inner axis, the field's axis that it stands for. The thin ones come first.
    axes: [usize; AXES],
    /// The whole box, in inner indices.
    pub(super) shape: [usize; AXES],
}

impl InnerIndices {
    pub(super) fn new(cells: Cells) -> Self {
        let mut axes = std::array::from_fn(|axis| axis);
        axes.sort_by_key(|&axis| cells.shape()[axis] != 1);
        Self { corner: cells.begin(), axes, shape: axes.map(|axis| cells.shape()[axis]) }
    }

    /// A part of the box, in inner indices.
    pub(super) fn inner(&self, cells: Cells) -> Cells {
        let cells = cells.shifted(-self.corner);
        let reordered = |index: WideIndex| Index(self.axes.map(|axis| index[axis]));
        Cells::between(reordered(cells.begin()), reordered(cells.end()))
    }

    /// The reverse of [`Self::inner`].
    pub(super) fn outer(&self, cells: Cells) -> Cells {
        Cells::between(self.index(cells.begin()), self.index(cells.end()))
    }

    /// Where some inner `cells` lie in the memory of the field.
    pub(super) fn locate(&self, cells: Cells, field: &Geometry) -> Geometry {
        assert!(field.cells.covers(&self.outer(cells)));
        let strides = self.axes.map(|axis| field.strides[axis]);
        Geometry { cells, strides, first: field.offset(self.index(cells.begin())), ..*field }
    }

    fn index(&self, inner: WideIndex) -> WideIndex {
        let mut index = self.corner;
        (0..AXES).for_each(|axis| index[self.axes[axis]] += inner[axis]);
        index
    }
}

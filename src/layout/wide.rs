//! Indices and boxes of any dimension in one type, so that the machinery is compiled only once.
//!
//! The real axes come last, so the last axis is always the one that is contiguous in memory.

use super::{Index, IndexBox};

/// The most dimensions that a range or an array can have.
pub(crate) const AXES: usize = 8;

pub(crate) type WideIndex = Index<AXES>;
pub(crate) type Cells = IndexBox<AXES>;

/// Where so many real axes are among the wide ones.
pub(crate) fn real_axes(dimensions: usize) -> std::ops::Range<usize> {
    AXES - dimensions..AXES
}

/// A value for each real axis, after `filler` for the others.
#[inline(always)]
pub(crate) fn widened<T: Copy, const D: usize>(real: [T; D], filler: T) -> [T; AXES] {
    const { assert!(1 <= D && D <= AXES, "ranges and arrays have 1 to 8 dimensions") };
    let mut wide = [filler; AXES];
    wide[AXES - D..].copy_from_slice(&real);
    wide
}

#[inline(always)]
pub(crate) fn narrowed<T: Copy, const D: usize>(wide: [T; AXES]) -> [T; D] {
    *wide.last_chunk().expect("there are at most 8 dimensions")
}

impl<const D: usize> Index<D> {
    #[inline(always)]
    pub(crate) fn widen_with(self, filler: i64) -> WideIndex {
        const { assert!(1 <= D && D <= AXES, "ranges and arrays have 1 to 8 dimensions") };
        let mut wide = Index::splat(filler);
        for axis in 0..D {
            wide[AXES - D + axis] = self[axis];
        }
        wide
    }

    #[inline(always)]
    pub(crate) fn widen(self) -> WideIndex {
        self.widen_with(0)
    }
}

impl WideIndex {
    #[inline(always)]
    pub(crate) fn narrow<const D: usize>(self) -> Index<D> {
        Index::from_fn(|axis| self[AXES - D + axis])
    }

    /// The real axes, for a message.
    pub(crate) fn shown(&self, dimensions: usize) -> String {
        format!("{:?}", &self.0[AXES - dimensions..])
    }
}

impl<const D: usize> IndexBox<D> {
    pub(crate) fn widen(&self) -> Cells {
        Cells::between(self.begin().widen(), self.end().widen_with(1))
    }
}

impl Cells {
    #[inline]
    pub(crate) fn narrow<const D: usize>(&self) -> IndexBox<D> {
        IndexBox::between(self.begin().narrow(), self.end().narrow())
    }

    /// The lowest cell of each plane of the last two axes.
    pub(crate) fn sheet_corners(&self) -> impl Iterator<Item = WideIndex> + use<> {
        let begin = self.begin();
        let mut end = self.end();
        (AXES - 2..AXES).for_each(|axis| end[axis] = end[axis].min(begin[axis] + 1));
        Self::between(begin, end).iter()
    }

    /// The real axes, for a message.
    pub(crate) fn shown(&self, dimensions: usize) -> String {
        let ranges = (AXES - dimensions..AXES).map(|axis| self.begin()[axis]..self.end()[axis]);
        format!("{:?}", ranges.collect::<Vec<_>>())
    }
}

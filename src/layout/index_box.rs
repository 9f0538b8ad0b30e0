//! Rectangular sets of indices.

use std::fmt;

use super::Index;
use crate::error::{Result, bail};

/// Corners stay within this, so that extents, ghosts and offsets never overflow.
const LARGEST_CORNER: i64 = 1 << 60;

/// The indices from `begin` up to, but not including, `end` on every axis.
///
/// ```
/// use halofield::IndexBox;
///
/// let cells = IndexBox::new([0, 0], [4, 6])?;
/// let overlap = cells.grown(1).intersection(&cells.shifted([3, 0]));
/// assert_eq!(overlap, IndexBox::new([3, 0], [5, 6])?);
/// assert_eq!(overlap.len(), 12);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct IndexBox<const D: usize> {
    begin: Index<D>,
    end: Index<D>,
}

impl<const D: usize> IndexBox<D> {
    /// The box between two corners. It is empty if they agree on some axis.
    ///
    /// # Errors
    /// If `end` is below `begin` on an axis, or the box has more cells than can be counted.
    pub fn new(begin: impl Into<Index<D>>, end: impl Into<Index<D>>) -> Result<Self> {
        let (begin, end) = (begin.into(), end.into());
        for axis in 0..D {
            let (from, to) = (begin[axis], end[axis]);
            if to < from {
                bail!(
                    InvalidInput,
                    "the range from {begin} to {end} runs backwards on axis {axis}: \
                     its end, {to}, is below its begin, {from}"
                );
            }
            if from < -LARGEST_CORNER || to > LARGEST_CORNER {
                bail!(InvalidInput, "the range {from}..{to} on axis {axis} goes beyond ±2^60");
            }
        }
        let cells = Self { begin, end };
        if cells.len() as u64 > LARGEST_CORNER as u64 {
            bail!(InvalidInput, "the range {cells} has more than 2^60 indices");
        }
        Ok(cells)
    }

    /// The box of the given extents that begins at the origin.
    ///
    /// # Errors
    /// If it has more cells than can be counted.
    pub fn from_shape(shape: [usize; D]) -> Result<Self> {
        match shape.iter().position(|&extent| extent as u64 > LARGEST_CORNER as u64) {
            Some(axis) => {
                bail!(InvalidInput, "the extent {} of axis {axis} is above 2^60", shape[axis])
            }
            None => Self::new([0; D], shape.map(|extent| extent as i64)),
        }
    }

    /// The box between two corners, empty on the axes where they are in the wrong order.
    pub(crate) fn between(begin: Index<D>, end: Index<D>) -> Self {
        let end = Index::from_fn(|axis| end[axis].max(begin[axis]));
        Self { begin, end }
    }

    /// A box that holds every other. It has too many cells to count.
    pub(crate) const fn unbounded() -> Self {
        Self { begin: Index::splat(-2 * LARGEST_CORNER), end: Index::splat(2 * LARGEST_CORNER) }
    }

    /// The lowest index.
    #[inline(always)]
    pub fn begin(&self) -> Index<D> {
        self.begin
    }

    /// One past the highest index, on every axis.
    #[inline(always)]
    pub fn end(&self) -> Index<D> {
        self.end
    }

    /// The number of cells along each axis.
    pub fn shape(&self) -> [usize; D] {
        (self.end - self.begin).0.map(|extent| extent as usize)
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.shape().into_iter().fold(1, usize::saturating_mul)
    }

    /// Whether the box has no cells.
    pub fn is_empty(&self) -> bool {
        (0..D).any(|axis| self.begin[axis] == self.end[axis])
    }

    /// Whether `index` is one of the cells.
    #[inline(always)]
    pub fn contains(&self, index: impl Into<Index<D>>) -> bool {
        let index = index.into();
        (0..D).all(|axis| self.begin[axis] <= index[axis] && index[axis] < self.end[axis])
    }

    /// Whether every cell of `other` is in this box.
    pub fn covers(&self, other: &Self) -> bool {
        let holds = |axis: usize| {
            self.begin[axis] <= other.begin[axis] && other.end[axis] <= self.end[axis]
        };
        (0..D).all(holds) || other.is_empty()
    }

    /// The box moved by `offset`.
    #[must_use]
    pub fn shifted(&self, offset: impl Into<Index<D>>) -> Self {
        let offset = offset.into();
        Self::between(self.begin + offset, self.end + offset)
    }

    /// The box with `cells` more on every side, or fewer if negative. An empty box stays empty.
    #[must_use]
    pub fn grown(&self, cells: i64) -> Self {
        self.grown_by_axis(Index::splat(cells))
    }

    pub(crate) fn grown_by_axis(&self, cells: Index<D>) -> Self {
        if self.is_empty() {
            return *self;
        }
        Self::between(self.begin - cells, self.end + cells)
    }

    /// The cells that are in both boxes.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        Self::between(
            Index::from_fn(|axis| self.begin[axis].max(other.begin[axis])),
            Index::from_fn(|axis| self.end[axis].min(other.end[axis])),
        )
    }

    /// The cells below `at` on `axis`, and the rest. Either part may be empty.
    pub fn split(&self, axis: usize, at: i64) -> (Self, Self) {
        let (begin, end) = (self.begin[axis], self.end[axis]);
        let at = at.clamp(begin, end);
        (self.with_axis(axis, begin, at), self.with_axis(axis, at, end))
    }

    /// Every `step`-th cell along each axis, starting at `begin`.
    ///
    /// # Errors
    /// If a step is zero.
    pub fn strided(&self, step: [usize; D]) -> Result<StridedBox<D>> {
        if let Some(axis) = step.iter().position(|&step| step == 0) {
            bail!(InvalidInput, "the step on axis {axis} is 0; it must be at least 1");
        }
        let step = Index(step.map(|step| (step as u64).min(2 * LARGEST_CORNER as u64) as i64));
        Ok(StridedBox { bounds: *self, step })
    }

    /// The cells in row-major order: the last axis runs fastest.
    pub fn iter(&self) -> impl Iterator<Item = Index<D>> + use<D> {
        StridedBox::from(*self).iter()
    }

    /// The cell at `position` in row-major order.
    pub(crate) fn nth(&self, mut position: usize) -> Index<D> {
        let (mut index, shape) = (self.begin, self.shape());
        for axis in (0..D).rev() {
            index[axis] += (position % shape[axis]) as i64;
            position /= shape[axis];
        }
        index
    }

    /// This box with another range on one axis.
    pub(crate) fn with_axis(&self, axis: usize, begin: i64, end: i64) -> Self {
        let mut changed = *self;
        (changed.begin[axis], changed.end[axis]) = (begin, end.max(begin));
        changed
    }

    /// Disjoint boxes that hold the cells outside `hole`, with the longest rows first.
    pub(crate) fn without(&self, hole: &Self) -> Vec<Self> {
        if hole.covers(self) {
            return Vec::new();
        }
        let hole = self.intersection(hole);
        if hole.is_empty() {
            return vec![*self];
        }
        let (mut parts, mut rest) = (Vec::new(), *self);
        for axis in 0..D {
            let (begin, end) = (hole.begin[axis], hole.end[axis]);
            if rest.begin[axis] < begin {
                parts.push(rest.with_axis(axis, rest.begin[axis], begin));
            }
            if end < rest.end[axis] {
                parts.push(rest.with_axis(axis, end, rest.end[axis]));
            }
            (rest.begin[axis], rest.end[axis]) = (begin, end);
        }
        parts
    }
}

impl<const D: usize> fmt::Display for IndexBox<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = (0..D).map(|axis| self.begin[axis]..self.end[axis]);
        write!(f, "{:?}", ranges.collect::<Vec<_>>())
    }
}

impl<const D: usize> fmt::Debug for IndexBox<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Evenly spaced cells of a box, made by [`IndexBox::strided`].
///
/// ```
/// use halofield::{Index, IndexBox};
///
/// let odd = IndexBox::new(1, 6)?.strided([2])?;
/// assert_eq!(odd.iter().collect::<Vec<_>>(), [Index([1]), Index([3]), Index([5])]);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StridedBox<const D: usize> {
    bounds: IndexBox<D>,
    step: Index<D>,
}

impl<const D: usize> StridedBox<D> {
    /// The number of chosen cells along each axis.
    pub fn shape(&self) -> [usize; D] {
        let extents = self.bounds.shape();
        if self.is_dense() {
            return extents;
        }
        std::array::from_fn(|axis| extents[axis].div_ceil(self.step[axis] as usize))
    }

    /// Most are, and every launch would pay for a division on each of eight axes several times.
    #[inline]
    fn is_dense(&self) -> bool {
        self.step.0.iter().fold(true, |so_far, &step| so_far & (step == 1))
    }

    /// The chosen cells in row-major order.
    pub fn iter(&self) -> impl Iterator<Item = Index<D>> + use<D> {
        let Self { bounds, step } = *self;
        let first = (!bounds.is_empty()).then_some(bounds.begin);
        std::iter::successors(first, move |&(mut index)| {
            for axis in (0..D).rev() {
                index[axis] += step[axis];
                if index[axis] < bounds.end[axis] {
                    return Some(index);
                }
                index[axis] = bounds.begin[axis];
            }
            None
        })
    }

    #[inline(always)]
    pub(crate) fn first(&self) -> Index<D> {
        self.bounds.begin
    }

    #[inline(always)]
    pub(crate) fn end(&self) -> Index<D> {
        self.bounds.end
    }

    #[inline(always)]
    pub(crate) fn step(&self) -> Index<D> {
        self.step
    }

    pub(crate) fn len(&self) -> usize {
        self.shape().into_iter().fold(1, usize::saturating_mul)
    }

    /// The chosen cells whose positions, counted from 0 along each axis, are in `positions`.
    pub(crate) fn part(&self, positions: &IndexBox<D>) -> Self {
        let at = |corner: Index<D>| {
            Index::from_fn(|axis| self.bounds.begin[axis] + corner[axis] * self.step[axis])
        };
        let bounds = IndexBox::between(at(positions.begin), at(positions.end));
        Self { bounds: bounds.intersection(&self.bounds), step: self.step }
    }

    pub(crate) fn widen(&self) -> StridedBox<{ super::AXES }> {
        StridedBox { bounds: self.bounds.widen(), step: self.step.widen_with(1) }
    }

    /// The smallest box that holds the chosen cells.
    pub(crate) fn hull(&self) -> IndexBox<D> {
        if self.is_dense() {
            return self.bounds;
        }
        let (begin, shape) = (self.bounds.begin, self.shape());
        let end = |axis: usize| begin[axis] + (shape[axis] as i64 - 1) * self.step[axis] + 1;
        IndexBox::between(begin, Index::from_fn(end))
    }
}

impl<const D: usize> From<IndexBox<D>> for StridedBox<D> {
    fn from(bounds: IndexBox<D>) -> Self {
        Self { bounds, step: Index::splat(1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_box(rng: &mut fastrand::Rng) -> IndexBox<3> {
        let begin = Index::from_fn(|_| rng.i64(-3..3));
        IndexBox::between(begin, begin + Index::from_fn(|_| rng.i64(0..8)))
    }

    #[test]
    fn without_lists_each_cell_outside_the_hole_once() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (cells, hole) = (random_box(&mut rng), random_box(&mut rng));
            let parts = cells.without(&hole);
            assert!(parts.iter().all(|part| !part.is_empty()));
            let mut listed: Vec<_> = parts.iter().flat_map(IndexBox::iter).collect();
            listed.sort_unstable();
            assert_eq!(listed, Vec::from_iter(cells.iter().filter(|&i| !hole.contains(i))));
        }
    }

    #[test]
    fn a_hull_runs_from_the_first_chosen_cell_to_the_last() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let step = [(); 3].map(|()| rng.usize(1..5));
            let strided = random_box(&mut rng).strided(step).unwrap();
            assert_eq!(strided.hull().iter().next(), strided.iter().next());
            assert_eq!(strided.hull().iter().last(), strided.iter().last());
        }
    }
}

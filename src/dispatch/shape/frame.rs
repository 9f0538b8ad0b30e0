//! A launch as a whole, and what a kernel can ask about its place in it.

use crate::error::debug_by_name;
use crate::kernel::lower::TeamShape;
use crate::layout::{AXES, Index, StridedBox};

/// The indices of one launch, or of a part of it.
pub(crate) type Range = StridedBox<AXES>;

/// The threads of a GPU's group, unless a policy says otherwise. Every GPU allows so many.
pub(crate) const GROUP_THREADS: usize = 256;

#[derive(Clone)]
pub(crate) struct Frame {
    pub(crate) range: Range,
    pub(crate) group_size: usize,
    /// The groups of a grid-stride loop.
    pub(crate) grid: Option<usize>,
    pub(crate) team: Option<TeamShape>,
}

impl Frame {
    /// The groups that run side by side.
    pub(crate) fn grid(&self) -> usize {
        self.grid.unwrap_or_else(|| self.range.len().div_ceil(self.group_size).max(1))
    }

    /// The position of `index` in the range, in row-major order.
    #[inline(always)]
    pub(crate) fn item<const D: usize>(&self, index: Index<D>) -> usize {
        let first = self.range.first();
        let step = self.range.step();
        let end = self.range.end();
        let mut item = 0usize;
        for axis in 0..D {
            // Nothing here can panic, so all of it vanishes from a kernel that does not ask.
            let wide = AXES - D + axis;
            let along = |to: i64| to.wrapping_sub(first[AXES - D + axis]) as usize;
            let step = (step[wide] as usize).max(1);
            item = item
                .wrapping_mul(along(end[wide]).div_ceil(step))
                .wrapping_add(along(index[axis]) / step);
        }
        item
    }
}

/// Where a kernel is in its launch: the second argument of `kernel!(|i, progress| ...)`.
///
/// The range's indices are items, in row-major order. Items fall into groups of the policy's
/// [`group_size`](crate::RangePolicy::group_size), and groups into batches of its
/// [`grid_stride`](crate::RangePolicy::grid_stride). The answers are the same on every back end.
///
/// ```
/// use halofield::prelude::*;
///
/// let mut seen = vec![[0usize; 2]; 10];
/// let policy = RangePolicy::from_count(10)?.group_size(4).grid_stride(2);
/// parallel_for("look", policy, kernel!(|i, progress| {
///     seen[i] = [progress.batch(), progress.active()];
/// }))?;
/// assert_eq!((seen[7], seen[8]), ([0, 4], [1, 2]));
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub(crate) item: usize,
    pub(crate) frame: &'a Frame,
}

debug_by_name!([] Progress<'_>);

impl Progress<'_> {
    /// The number of this index, from 0.
    #[inline(always)]
    pub fn item(&self) -> usize {
        self.item
    }

    /// The number of indices.
    #[inline(always)]
    pub fn total(&self) -> usize {
        self.frame.range.len()
    }

    /// The items of a full group.
    #[inline(always)]
    pub fn group_size(&self) -> usize {
        self.frame.group_size
    }

    /// The turn of the grid-stride loop in which this item runs, from 0.
    #[inline(always)]
    pub fn batch(&self) -> usize {
        self.item / self.group_size() / self.frame.grid()
    }

    /// The turns of the grid-stride loop; 1 without one.
    #[inline(always)]
    pub fn batches(&self) -> usize {
        self.total().div_ceil(self.group_size()).div_ceil(self.frame.grid())
    }

    /// The items of this group, which are fewer than its size only in the last.
    #[inline(always)]
    pub fn active(&self) -> usize {
        self.items_from_this_group_on().min(self.group_size())
    }

    /// Whether no group follows this one.
    #[inline(always)]
    pub fn is_last_group(&self) -> bool {
        self.items_from_this_group_on() <= self.group_size()
    }

    #[inline(always)]
    fn items_from_this_group_on(&self) -> usize {
        self.total() - self.item / self.group_size() * self.group_size()
    }
}

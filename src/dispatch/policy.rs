//! Which indices a launch visits, and how they are shared out.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayRef, Dim, Dimension, RawData};

use super::device::Device;
use crate::error::{Result, bail};
use crate::layout::{Index, IndexBox, StridedBox, WideIndex};

/// How a CPU's threads share the tiles of a range. Results do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// Each thread takes the same part every time, the one whose memory it touched first.
    #[default]
    Static,
    /// Threads take the next tile when they are free. For work that differs from cell to cell.
    Dynamic,
}

/// The settings of a policy that only affect speed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tuning {
    pub(crate) schedule: Schedule,
    pub(crate) tile: Option<WideIndex>,
}

/// A box of indices for [`parallel_for`](crate::parallel_for) and its siblings.
///
/// Those also take a count, a range, a shape, an [`IndexBox`] or a [`StridedBox`] directly.
///
/// ```
/// use halofield::prelude::*;
///
/// let a = halofield::ndarray::Array2::<f64>::zeros((6, 9));
/// let inner = RangePolicy::from_view(&a, 1)?;
/// assert_eq!(inner.cells(), IndexBox::new([1, 1], [5, 8])?);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RangePolicy<const D: usize> {
    pub(crate) range: StridedBox<D>,
    pub(crate) device: Option<Device>,
    pub(crate) tuning: Tuning,
}

impl RangePolicy<1> {
    /// The indices `0..count`.
    ///
    /// # Errors
    /// If `count` is above 2^60.
    pub fn from_count(count: usize) -> Result<Self> {
        Self::from_shape([count])
    }
}

impl<const D: usize> RangePolicy<D> {
    /// The indices from `begin` up to, but not including, `end`.
    ///
    /// # Errors
    /// If `end` is below `begin` on an axis, which the error names.
    pub fn new(begin: impl Into<Index<D>>, end: impl Into<Index<D>>) -> Result<Self> {
        IndexBox::new(begin, end).map(Self::from)
    }

    /// The indices from 0 up to `shape`.
    ///
    /// # Errors
    /// If that makes more than 2^60.
    pub fn from_shape(shape: [usize; D]) -> Result<Self> {
        IndexBox::from_shape(shape).map(Self::from)
    }

    /// The whole box of `view`, shrunk by `shift` on every side.
    ///
    /// A field's box includes its ghosts and has global indices, so a shift equal to the ghost
    /// width gives the cells that this rank owns. A rank without cells gets an empty policy.
    ///
    /// # Errors
    /// If `shift` is more than half of an extent.
    pub fn from_view(view: &(impl View<D> + ?Sized), shift: usize) -> Result<Self> {
        let cells = view.index_box();
        let too_short = cells.shape().into_iter().position(|extent| extent / 2 < shift);
        if let Some(axis) = too_short.filter(|_| !cells.is_empty()) {
            let extent = cells.shape()[axis];
            bail!(
                InvalidInput,
                "the shift {shift} is more than half of the view's extent, {extent}, on axis \
                 {axis}; the most that it allows is {}",
                extent / 2
            );
        }
        Ok(cells.grow((shift as i64).wrapping_neg()).into())
    }

    /// The smallest box that holds the indices.
    pub fn cells(&self) -> IndexBox<D> {
        self.range.hull()
    }

    /// Runs on `device`, which must be able to reach the fields that the kernel uses.
    #[must_use]
    pub fn on(mut self, device: &Device) -> Self {
        self.device = Some(device.clone());
        self
    }

    /// Sets how a CPU's threads share the work.
    #[must_use]
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.tuning.schedule = schedule;
        self
    }

    /// Sets the tiles in which a CPU walks the range; 0 means the whole extent. Without this
    /// they are chosen so that what the kernel reads again stays in cache.
    #[must_use]
    pub fn tile(mut self, shape: [usize; D]) -> Self {
        let extent =
            |cells: usize| i64::try_from(cells).ok().filter(|&n| n > 0).unwrap_or(i64::MAX);
        self.tuning.tile = Some(Index(shape.map(extent)).widen_with(1));
        self
    }
}

impl<const D: usize> From<StridedBox<D>> for RangePolicy<D> {
    fn from(range: StridedBox<D>) -> Self {
        Self { range, device: None, tuning: Tuning::default() }
    }
}

impl<const D: usize> From<IndexBox<D>> for RangePolicy<D> {
    fn from(cells: IndexBox<D>) -> Self {
        StridedBox::from(cells).into()
    }
}

/// What can stand for a [`RangePolicy`].
pub trait IntoRangePolicy<const D: usize> {
    /// The policy.
    ///
    /// # Errors
    /// If the range runs backwards or is too large.
    fn into_range_policy(self) -> Result<RangePolicy<D>>;
}

macro_rules! into_range_policy {
    ($([$($generics:tt)*] $D:tt, $Source:ty, $convert:expr;)*) => {$(
        impl<$($generics)*> IntoRangePolicy<$D> for $Source {
            fn into_range_policy(self) -> Result<RangePolicy<$D>> {
                let convert: fn(Self) -> Result<RangePolicy<$D>> = $convert;
                convert(self)
            }
        }
    )*};
}

into_range_policy! {
    [const D: usize] D, RangePolicy<D>, Ok;
    [const D: usize] D, &RangePolicy<D>, |policy| Ok(policy.clone());
    [const D: usize] D, IndexBox<D>, |cells| Ok(cells.into());
    [const D: usize] D, StridedBox<D>, |cells| Ok(cells.into());
    [const D: usize] D, [usize; D], RangePolicy::from_shape;
    [] 1, usize, RangePolicy::from_count;
}

impl<T: TryInto<i64>> IntoRangePolicy<1> for Range<T> {
    fn into_range_policy(self) -> Result<RangePolicy<1>> {
        let [begin, end] = [self.start, self.end].map(|end| end.try_into().unwrap_or(i64::MAX));
        RangePolicy::new(begin, end)
    }
}

/// An array from which [`RangePolicy::from_view`] can take its box.
pub trait View<const D: usize> {
    /// Every index that the array has on this rank.
    fn index_box(&self) -> IndexBox<D>;
}

pub(crate) fn box_of_shape<const D: usize>(shape: &[usize]) -> IndexBox<D> {
    IndexBox::between(Index::splat(0), Index::from_fn(|axis| shape[axis] as i64))
}

impl<S: RawData, const D: usize> View<D> for ArrayBase<S, Dim<[usize; D]>>
where
    Dim<[usize; D]>: Dimension,
{
    fn index_box(&self) -> IndexBox<D> {
        box_of_shape(self.shape())
    }
}

impl<T, const D: usize> View<D> for ArrayRef<T, Dim<[usize; D]>>
where
    Dim<[usize; D]>: Dimension,
{
    fn index_box(&self) -> IndexBox<D> {
        box_of_shape(self.shape())
    }
}

impl<T> View<1> for [T] {
    fn index_box(&self) -> IndexBox<1> {
        box_of_shape(&[self.len()])
    }
}

impl<T> View<1> for Vec<T> {
    fn index_box(&self) -> IndexBox<1> {
        self[..].index_box()
    }
}

//! Which indices a launch visits, and how they are shared out.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayRef, Dim, Dimension, RawData};

use super::team_policy::TeamRequest;
use crate::dispatch::capture::array::box_of_shape;
use crate::dispatch::capture::kernel::Indices;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::stream::{LaunchTarget, Stream};
use crate::error::{Result, bail};
use crate::layout::{AXES, Cells, Index, IndexBox, StridedBox, WideIndex};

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

/// What a policy says besides its range.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) device: Option<Device>,
    pub(crate) stream: Option<Stream>,
    pub(crate) schedule: Schedule,
    pub(crate) tile: Option<WideIndex>,
    pub(crate) group_size: Option<usize>,
    pub(crate) grid: Option<usize>,
    pub(crate) team: TeamRequest,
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
    pub(crate) settings: Settings,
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
        Ok(cells.grown((shift as i64).wrapping_neg()).into())
    }

    /// The smallest box that holds the indices.
    pub fn cells(&self) -> IndexBox<D> {
        self.range.hull()
    }

    /// Runs on a [`Device`] or a [`Stream`], which must be able to reach the kernel's fields.
    #[must_use]
    pub fn on(mut self, target: &impl LaunchTarget) -> Self {
        let (device, stream) = target.device_and_stream();
        (self.settings.device, self.settings.stream) = (Some(device.clone()), stream.cloned());
        self
    }

    /// Sets how a CPU's threads share the work.
    #[must_use]
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.settings.schedule = schedule;
        self
    }

    /// Sets the tiles in which a CPU walks the range; 0 means the whole extent. Without this
    /// they are chosen so that what the kernel reads again stays in cache.
    #[must_use]
    pub fn tile(mut self, shape: [usize; D]) -> Self {
        let extent =
            |cells: usize| i64::try_from(cells).ok().filter(|&n| n > 0).unwrap_or(i64::MAX);
        self.settings.tile = Some(Index(shape.map(extent)).widen_with(1));
        self
    }

    /// Sets the threads of a GPU's groups, which then take the indices in row-major order. Without
    /// this a group is a box of 256 that suits the range.
    #[must_use]
    pub fn group_size(mut self, threads: usize) -> Self {
        self.settings.group_size = Some(threads);
        self
    }

    /// Has a GPU run only this many groups, which loop over the range. Without this each index
    /// gets a thread. [`Progress`](crate::Progress) tells a kernel where it is in the loop.
    #[must_use]
    pub fn grid_stride(mut self, groups: usize) -> Self {
        self.settings.grid = Some(groups);
        self
    }
}

impl<const D: usize> From<StridedBox<D>> for RangePolicy<D> {
    fn from(range: StridedBox<D>) -> Self {
        Self { range, settings: Settings::default() }
    }
}

impl<const D: usize> From<IndexBox<D>> for RangePolicy<D> {
    fn from(cells: IndexBox<D>) -> Self {
        StridedBox::from(cells).into()
    }
}

/// What a launch takes as its range: a [`RangePolicy`] or something that stands for one, or for a
/// team kernel a [`TeamPolicy`](crate::TeamPolicy).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a policy over {D} dimensions for this kernel",
    note = "`kernel!` takes a range, a shape or a `RangePolicy`; `team_kernel!` takes a `TeamPolicy`"
)]
pub trait Policy<const D: usize, Kind = Indices> {
    #[doc(hidden)]
    fn into_range(self, _: Sealed) -> Result<RangePolicy<D>>;
}

/// A policy with its dimension erased.
#[derive(Clone)]
pub(crate) struct Extent {
    pub(crate) dimensions: usize,
    pub(crate) range: StridedBox<AXES>,
    pub(crate) settings: Settings,
}

impl Extent {
    /// These `cells`, with the usual settings.
    pub(crate) fn of(dimensions: usize, cells: Cells) -> Self {
        Self { dimensions, range: cells.into(), settings: Settings::default() }
    }
}

/// The launch that gets the result gives its label to any error.
pub(crate) fn extent_of<Kind, const D: usize>(policy: impl Policy<D, Kind>) -> Result<Extent> {
    let RangePolicy { range, settings } = policy.into_range(Sealed)?;
    Ok(Extent { dimensions: D, range: range.widen(), settings })
}

/// Other crates cannot name this, and so cannot implement [`Policy`].
pub struct Sealed;

macro_rules! policies {
    ($([$($generics:tt)*] $D:tt, $Source:ty, $convert:expr;)*) => {$(
        impl<$($generics)*> Policy<$D> for $Source {
            fn into_range(self, _: Sealed) -> Result<RangePolicy<$D>> {
                let convert: fn(Self) -> Result<RangePolicy<$D>> = $convert;
                convert(self)
            }
        }
    )*};
}

policies! {
    [const D: usize] D, RangePolicy<D>, Ok;
    [const D: usize] D, &RangePolicy<D>, |policy| Ok(policy.clone());
    [const D: usize] D, IndexBox<D>, |cells| Ok(cells.into());
    [const D: usize] D, StridedBox<D>, |cells| Ok(cells.into());
    [const D: usize] D, [usize; D], RangePolicy::from_shape;
    [] 1, usize, RangePolicy::from_count;
}

impl<T: TryInto<i64>> Policy<1> for Range<T> {
    fn into_range(self, _: Sealed) -> Result<RangePolicy<1>> {
        let [begin, end] = [self.start, self.end].map(|end| end.try_into().unwrap_or(i64::MAX));
        RangePolicy::new(begin, end)
    }
}

/// An array from which [`RangePolicy::from_view`] can take its box.
pub trait View<const D: usize> {
    /// Every index that the array has on this rank.
    fn index_box(&self) -> IndexBox<D>;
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

//! What a team writes: its tile of an array, and its scratch memory.

use std::marker::PhantomData;
use std::ops;

use super::raking::RakingLayout;
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument, Place};
use crate::dispatch::capture::array::{Array, Handle, Owned, array_type};
use crate::dispatch::capture::atomic::{AtomicHandle, UpdatedInKernel};
use crate::dispatch::capture::cursor::{Cursor, Reader};
use crate::dispatch::capture::position::Position;
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::program::Access;
use crate::kernel::scalar::Scalar;
use crate::kernel::value::CellValue;
use crate::layout::{Index, IndexBox};

/// Memory that each team has for itself while it runs, and that starts as zeros. On a GPU it is the
/// fast memory of a group.
///
/// Make it outside the kernel, and index it inside like any array, or use its
/// [atomic methods](crate::Atomics).
///
/// ```
/// use halofield::prelude::*;
///
/// let (input, mut reversed) = (vec![1, 2, 3, 4, 5, 6], vec![0; 6]);
/// let mut tile = Scratch::<i32>::new([3]);
/// let policy = TeamPolicy::tiled(IndexBox::from_shape([6])?, [3])?;
/// parallel_for("reverse", policy, team_kernel!(|team| {
///     let first = team.begin()[0];
///     team.threads(0..3).for_each(|j| tile[j] = input[first + j]);
///     team.threads(0..3).for_each(|j| reversed[first + j] = tile[2 - j]);
/// }))?;
/// assert_eq!(reversed, [3, 2, 1, 6, 5, 4]);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scratch<T, const N: usize = 1> {
    shape: [usize; N],
    /// The elements from one row to the next.
    pitch: usize,
    element: PhantomData<T>,
}

impl<T: CellValue, const N: usize> Scratch<T, N> {
    /// Scratch of this shape. A launch fails if its device has less.
    pub fn new(shape: [usize; N]) -> Self {
        // Far above any device's limit, and safe to compute with.
        let shape = shape.map(|extent| extent.min(1 << 60));
        Self { shape, pitch: shape[N - 1], element: PhantomData }
    }

    fn lend(&self, name: &'static str, access: Access, arguments: &mut Arguments) -> usize {
        let cells =
            IndexBox::between(Index::splat(0), Index(self.shape.map(|extent| extent as i64)));
        let ty = array_type::<T>(N, access);
        let geometry = Geometry::with_pitch(cells.widen(), self.pitch, 0);
        arguments.array(ArrayArgument { name, ty, geometry, place: Place::Scratch, field: None })
    }
}

impl RakingLayout {
    /// The grid as a team's scratch: a padded row for each raking thread, holding its segment.
    /// Thread `t` of the layout has the cell `[t / segment_length, t % segment_length]`.
    pub fn grid<T: CellValue>(&self) -> Scratch<T, 2> {
        let shape = [self.raking_threads(), self.segment_length()];
        Scratch { pitch: self.raking_offset(1), ..Scratch::new(shape) }
    }
}

/// What a team kernel may write with brackets. `Kind` keeps the implementations apart.
pub trait WrittenByTeam<Kind> {
    /// What the body holds in its place.
    type Handle;

    /// Captures it.
    fn __written_by_team<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle;
}

impl<A: Array<N> + ?Sized, const N: usize> WrittenByTeam<Index<N>> for A {
    type Handle = TeamHandle<A::Element, N, true>;

    fn __written_by_team<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        TeamHandle(self.lend_mut(name, Access::Team, arguments), PhantomData)
    }
}

impl<T: CellValue, const N: usize> WrittenByTeam<()> for Scratch<T, N> {
    type Handle = TeamHandle<T, N, false>;

    fn __written_by_team<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        TeamHandle(self.lend(name, Access::Scratch, arguments), PhantomData)
    }
}

impl<T: Scalar, const N: usize> UpdatedInKernel<()> for Scratch<T, N> {
    type Handle = AtomicHandle<T, N>;

    fn __updated_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        AtomicHandle(self.lend(name, Access::Atomic, arguments), PhantomData)
    }
}

/// The handle of what a team writes. Other teams use it too if it is `SHARED`.
#[derive(Clone, Copy)]
pub struct TeamHandle<T, const N: usize, const SHARED: bool>(usize, PhantomData<T>);

impl<T: CellValue, const N: usize, const SHARED: bool, const D: usize> Handle<D>
    for TeamHandle<T, N, SHARED>
{
    type Opened<'a> = Owned<TeamCells<T, N, D, SHARED>>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: the handle's number and types are those of one of the launch's arrays.
        Owned(TeamCells(unsafe { cursor.reader(self.0, false) }))
    }
}

/// The cells that a team may use. Each nested range has its own of these, and the macro lets no
/// reference to a cell live across a range, so references from two of them never meet.
pub struct TeamCells<T, const N: usize, const D: usize, const SHARED: bool>(Reader<T, N>);

impl<T, const N: usize, const D: usize, const SHARED: bool> TeamCells<T, N, D, SHARED> {
    #[inline(always)]
    fn cell(&self, position: impl Position<N>) -> *mut T {
        if SHARED {
            self.0.check_tile::<D>(position.to_index());
        }
        self.0.cell(position.to_index())
    }
}

impl<T, P: Position<N>, const N: usize, const D: usize, const SHARED: bool> ops::Index<P>
    for TeamCells<T, N, D, SHARED>
{
    type Output = T;

    #[inline(always)]
    fn index(&self, position: P) -> &T {
        // SAFETY: the cell exists and is this team's, which runs on one thread.
        unsafe { &*self.cell(position) }
    }
}

impl<T, P: Position<N>, const N: usize, const D: usize, const SHARED: bool> ops::IndexMut<P>
    for TeamCells<T, N, D, SHARED>
{
    #[inline(always)]
    fn index_mut(&mut self, position: P) -> &mut T {
        // SAFETY: as for reading, and no other reference to the cell is alive.
        unsafe { &mut *self.cell(position) }
    }
}

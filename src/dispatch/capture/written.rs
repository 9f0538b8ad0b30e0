//! How a kernel's body gets the cells that it writes at its own index.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops;

use super::array::{Counted, Owned};
use super::cursor::Cursor;
use super::split::{StagedCell, is_large};
use crate::kernel::builtin::array;
use crate::kernel::unroll::count_to;
use crate::kernel::value::CellValue;
use crate::layout::Index;

/// The handle of an array that is written.
#[derive(Clone, Copy)]
pub struct WriteHandle<T, const N: usize>(pub(super) usize, pub(super) PhantomData<T>);

impl<T: CellValue, const N: usize> Counted for WriteHandle<T, N> {
    const ARRAYS: usize = 1;
    const HAS_LARGE_CELLS: bool = is_large::<T>();
}

/// A capture that `kernel!` writes.
pub trait Written<const D: usize> {
    /// What the body dereferences to get at it.
    type Opened<'a>;

    /// Its own cells, for which the body has room in case they must be copied.
    type Cells;

    /// Prepares it for one index, and moves the cursor on to the next output.
    ///
    /// # Safety
    /// The cursor must come from a launch with the arguments that made this handle. All outputs are
    /// opened once with it, in their order.
    unsafe fn open<'a>(
        &self,
        cursor: &mut Cursor<'_, D>,
        room: &'a mut MaybeUninit<Self::Cells>,
    ) -> Self::Opened<'a>;
}

impl<T: CellValue, const D: usize> Written<D> for WriteHandle<T, D> {
    type Opened<'a> = Owned<OwnCell<'a, T, D>>;
    type Cells = T;

    #[inline(always)]
    unsafe fn open<'a>(
        &self,
        cursor: &mut Cursor<'_, D>,
        room: &'a mut MaybeUninit<Self::Cells>,
    ) -> Self::Opened<'a> {
        let row = cursor.rows.split_off_first().copied();
        if const { is_large::<T>() } && cursor.is_by_component {
            // SAFETY: the handle's number is that of one of the launch's arrays.
            let slot = unsafe { cursor.slots.get_unchecked(self.0) };
            let position = slot.origin.wrapping_add(cursor.index[D - 1] as isize) as usize;
            let staged =
                StagedCell { stage: row.unwrap_or(slot.base), sources: slot.sources, position };
            // SAFETY: the stage is this thread's, and ready for the stretch that has this index.
            let cell = room.write(unsafe { staged.old() });
            return Owned(OwnCell { cell, staged: Some(staged), home: None, is_written: false });
        }
        if cursor.is_in_place {
            // SAFETY: as below.
            let home = unsafe { cursor.own_cell::<T>(self.0) };
            // SAFETY: no other index of the pass uses this cell.
            let cell = room.write(unsafe { *home });
            return Owned(OwnCell { cell, staged: None, home: Some(home), is_written: false });
        }
        // SAFETY: the handle's number and types are those of one of the launch's arrays, and this is
        // the only reference to the cell.
        let cell = unsafe {
            match row {
                Some(row) => &mut *row.cast::<T>().add(cursor.position),
                None => &mut *cursor.own_cell(self.0),
            }
        };
        Owned(OwnCell { cell, staged: None, home: None, is_written: false })
    }
}

impl<T: CellValue, const COUNT: usize, const D: usize> Written<D> for [WriteHandle<T, D>; COUNT] {
    type Opened<'a> = Owned<[OwnCell<'a, T, D>; COUNT]>;
    type Cells = [T; COUNT];

    #[inline(always)]
    unsafe fn open<'a>(
        &self,
        cursor: &mut Cursor<'_, D>,
        room: &'a mut MaybeUninit<Self::Cells>,
    ) -> Self::Opened<'a> {
        let room = room.as_mut_ptr().cast::<MaybeUninit<T>>();
        // SAFETY: each gets its own part of the room, and the caller vouches for the rest.
        Owned(array(
            #[inline(always)]
            |number| unsafe { self[number].open(cursor, &mut *room.add(number)).0 },
        ))
    }
}

/// The cell of a written array at the kernel's own index, which the macro has made sure is the
/// only index that it is given.
pub struct OwnCell<'a, T: CellValue, const D: usize> {
    cell: &'a mut T,
    /// If it has one of these, `cell` is a copy, which goes there in the end if it `is_written`.
    staged: Option<StagedCell>,
    home: Option<*mut T>,
    is_written: bool,
}

/// An own cell, or an array of them.
pub trait Close {
    /// Ends their use, after the body.
    fn close(&self);
}

impl<T: CellValue, const D: usize> Close for OwnCell<'_, T, D> {
    #[inline(always)]
    fn close(&self) {
        if const { is_large::<T>() }
            && let Some(staged) = self.staged
        {
            // SAFETY: this was opened from that stage.
            unsafe { staged.close(self.cell, self.is_written) }
        }
        if let Some(home) = self.home
            && self.is_written
        {
            // SAFETY: the body has ended, and with it all references to the cell.
            unsafe { *home = *self.cell }
        }
    }
}

impl<C: Close, const COUNT: usize> Close for [C; COUNT] {
    #[inline(always)]
    fn close(&self) {
        count_to::<COUNT>(
            #[inline(always)]
            |number| self[number].close(),
        );
    }
}

/// Runs a body, whose `return` must not skip what follows it.
#[inline(always)]
pub fn run_body<R>(body: impl FnOnce() -> R) -> R {
    body()
}

impl<T: CellValue, const D: usize> ops::Index<Index<D>> for OwnCell<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, _: Index<D>) -> &T {
        self.cell
    }
}

impl<T: CellValue, const D: usize> ops::IndexMut<Index<D>> for OwnCell<'_, T, D> {
    #[inline(always)]
    fn index_mut(&mut self, _: Index<D>) -> &mut T {
        self.is_written = true;
        self.cell
    }
}

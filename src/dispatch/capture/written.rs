//! How a kernel's body gets the cells that it writes at its own index.

use std::marker::PhantomData;
use std::ops;

use super::array::{Counted, Owned};
use super::cursor::Cursor;
use crate::kernel::builtin::array;
use crate::kernel::value::Element;
use crate::layout::Index;

/// The handle of an array that is written.
#[derive(Clone, Copy)]
pub struct WriteHandle<T, const N: usize>(pub(super) usize, pub(super) PhantomData<T>);

impl<T, const N: usize> Counted for WriteHandle<T, N> {
    const ARRAYS: usize = 1;
}

/// A capture that `kernel!` writes.
pub trait Written<const D: usize> {
    /// What the body dereferences to get at it.
    type Opened<'a>;

    /// Prepares it for one index, and moves the cursor on to the next output.
    ///
    /// # Safety
    /// The cursor must come from a launch with the arguments that made this handle. All outputs are
    /// opened once with it, in their order.
    unsafe fn open<'a>(&self, cursor: &mut Cursor<'a, D>) -> Self::Opened<'a>;
}

impl<T: Element, const D: usize> Written<D> for WriteHandle<T, D> {
    type Opened<'a> = Owned<OwnCell<'a, T, D>>;

    #[inline(always)]
    unsafe fn open<'a>(&self, cursor: &mut Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: the handle's number and types are those of one of the launch's arrays, and this is
        // the only reference to the cell.
        Owned(OwnCell(unsafe {
            match cursor.rows {
                [row, later @ ..] => {
                    cursor.rows = later;
                    &mut *row.cast::<T>().add(cursor.position)
                }
                [] => cursor.own_cell(self.0),
            }
        }))
    }
}

impl<T: Element, const COUNT: usize, const D: usize> Written<D> for [WriteHandle<T, D>; COUNT] {
    type Opened<'a> = Owned<[OwnCell<'a, T, D>; COUNT]>;

    #[inline(always)]
    unsafe fn open<'a>(&self, cursor: &mut Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: passed on to the caller.
        Owned(array(
            #[inline(always)]
            |number| unsafe { self[number].open(cursor).0 },
        ))
    }
}

/// The cell of a written array at the kernel's own index, which the macro has made sure is the
/// only index that it is given.
pub struct OwnCell<'a, T, const D: usize>(&'a mut T);

impl<T, const D: usize> ops::Index<Index<D>> for OwnCell<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, _: Index<D>) -> &T {
        self.0
    }
}

impl<T, const D: usize> ops::IndexMut<Index<D>> for OwnCell<'_, T, D> {
    #[inline(always)]
    fn index_mut(&mut self, _: Index<D>) -> &mut T {
        self.0
    }
}

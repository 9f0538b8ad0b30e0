//! Lets the compiler see the values of a constant table that a kernel indexes, such as `WEIGHTS[q]`.
//!
//! The macro knows only that the name begins with a capital. It names it in a closure, which has no size
//! if that is a constant.

use std::marker::PhantomData;

use super::array::{Counted, Handle, Owned, ValueHandle};
use super::cursor::Cursor;
use crate::kernel::value::Value;

/// What the closure has named. It is not dereferenced, since that might give another value each time.
pub struct Named<'a, S: ?Sized>(pub &'a S);

impl<V: Value> Named<'_, V> {
    /// A copy.
    #[inline(always)]
    pub fn __table(self) -> [V; 1] {
        [*self.0]
    }
}

/// The methods of this module for all that is no table.
pub trait NoTable: Sized {
    /// Nothing.
    fn __table(self) {}

    /// The same handle.
    fn __with_table<F>(self, _: F) -> Self {
        self
    }
}

impl<T> NoTable for T {}

/// What [`Named`] gives.
pub trait MaybeTable<V> {
    fn into_table(self) -> Option<V>;
}

impl<V> MaybeTable<V> for () {
    #[inline(always)]
    fn into_table(self) -> Option<V> {
        None
    }
}

impl<V> MaybeTable<V> for [V; 1] {
    #[inline(always)]
    fn into_table(self) -> Option<V> {
        let [table] = self;
        Some(table)
    }
}

impl<V: Copy> ValueHandle<V> {
    /// `table` must give the value that this holds.
    pub fn __with_table<F: Fn() -> T + Copy, T: MaybeTable<V>>(
        self,
        _table: F,
    ) -> TableHandle<V, F> {
        TableHandle(self.0, PhantomData)
    }
}

#[derive(Clone, Copy)]
pub struct TableHandle<V, F>(V, PhantomData<fn() -> F>);

impl<V, F> Counted for TableHandle<V, F> {}

impl<V: Copy, F: Fn() -> T + Copy, T: MaybeTable<V>, const D: usize> Handle<D>
    for TableHandle<V, F>
{
    type Opened<'a>
        = Owned<V>
    where
        Self: 'a;

    // The compiler reads a copy that never changes from its source.
    #[inline(always)]
    unsafe fn open<'a>(&'a self, _: Cursor<'a, D>) -> Owned<V> {
        if const { size_of::<F>() > 0 || size_of::<T>() == 0 } {
            return Owned(self.0);
        }
        // SAFETY: a closure of this type has been made, and one that has no size is any other.
        Owned(unsafe { std::ptr::dangling::<F>().read()() }.into_table().unwrap_or(self.0))
    }
}

//! Atomic updates of an array's cells, at any index.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use num_traits::PrimInt;

use super::arguments::Arguments;
use super::array::{Array, Handle, Owned};
use super::cursor::{Cursor, Reader};
use super::position::Position;
use super::reduce::extreme::{greater, lesser};
use crate::error::debug_by_name;
use crate::kernel::program::{Access, Update};
use crate::kernel::scalar::Scalar;
use crate::layout::Index;

/// What a kernel may change at any index. `Kind` keeps the implementations apart.
pub trait UpdatedInKernel<Kind> {
    /// What the body holds in its place.
    type Handle;

    /// Captures it.
    fn __updated_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle;
}

impl<A: Array<N, Element: Scalar> + ?Sized, const N: usize> UpdatedInKernel<Index<N>> for A {
    type Handle = AtomicHandle<A::Element, N>;

    fn __updated_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        AtomicHandle(self.lend_mut(name, Access::Atomic, arguments), PhantomData)
    }
}

/// The handle of an array that is changed atomically.
#[derive(Clone, Copy)]
pub struct AtomicHandle<T, const N: usize>(pub(crate) usize, pub(crate) PhantomData<T>);

impl<T: Scalar, const N: usize, const D: usize> Handle<D> for AtomicHandle<T, N> {
    type Opened<'a> = Owned<Atomics<T, N>>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: the handle's number and types are those of one of the launch's arrays.
        Owned(Atomics(unsafe { cursor.reader(self.0, false) }))
    }
}

/// The atomic methods that a kernel can call on any array of numbers, as in
/// `counts.atomic_add(bin, 1)`. Each returns the cell's old value.
///
/// A kernel that uses them on an array can use that array in no other way. They order nothing
/// else, integers wrap, and a float sum depends on the order in which the threads arrive.
///
/// ```
/// use halofield::prelude::*;
///
/// let (mut next_ticket, mut tickets) = (vec![0u32], vec![0u32; 5]);
/// parallel_for("queue", 5, kernel!(|i| tickets[i] = next_ticket.atomic_add(0, 1)))?;
/// tickets.sort();
/// assert_eq!(tickets, [0, 1, 2, 3, 4]);
/// # Ok::<(), halofield::Error>(())
/// ```
pub struct Atomics<T, const N: usize>(Reader<T, N>);

debug_by_name!([T, const N: usize] Atomics<T, N>);

macro_rules! updates {
    ($($(#[$doc:meta])* $method:ident $update:ident $($BoundKernel:ident)?;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(&self, position: impl Position<N>, value: T) -> T $(where T: $BoundKernel)? {
            self.update(position, Update::$update, value, value)
        }
    )*};
}

impl<T: Scalar, const N: usize> Atomics<T, N> {
    #[inline(always)]
    fn update(&self, position: impl Position<N>, update: Update, value: T, second: T) -> T {
        // SAFETY: the cell exists, and during this launch it is only used atomically.
        unsafe { atomically(self.0.cell(position.to_index()), update, value, second) }
    }

    updates! {
        /// Adds `value`.
        atomic_add Add;
        /// Subtracts `value`.
        atomic_sub Sub;
        /// Keeps the lesser, as [`Min`](crate::Min) does.
        atomic_min Min;
        /// Keeps the greater, as [`Max`](crate::Max) does.
        atomic_max Max;
        /// Keeps the bits that `value` has too.
        atomic_and And PrimInt;
        /// Sets the bits of `value`.
        atomic_or Or PrimInt;
        /// Flips the bits of `value`.
        atomic_xor Xor PrimInt;
        /// Puts `value` there.
        atomic_swap Swap;
    }

    /// Puts `new` there if the cell has the bits of `expected`.
    #[inline(always)]
    pub fn atomic_compare_exchange(&self, position: impl Position<N>, expected: T, new: T) -> T {
        self.update(position, Update::CompareExchange, expected, new)
    }

    /// Reads the cell.
    #[inline(always)]
    pub fn atomic_load(&self, position: impl Position<N>) -> T {
        self.update(position, Update::Load, T::zero(), T::zero())
    }

    /// Puts `value` there, and returns nothing.
    #[inline(always)]
    pub fn atomic_store(&self, position: impl Position<N>, value: T) {
        let cell = self.0.cell(position.to_index());
        // SAFETY: as for an update. A store needs no lock, as a swap would.
        unsafe {
            match size_of::<T>() {
                8 => AtomicU64::from_ptr(cell.cast()).store(word(value), Relaxed),
                _ => AtomicU32::from_ptr(cell.cast()).store(word(value) as u32, Relaxed),
            }
        }
    }
}

#[inline(always)]
fn word<T: Scalar>(value: T) -> u64 {
    let mut bits = 0;
    value.put_words(&mut |word| bits = word);
    bits
}

#[inline(always)]
fn number<T: Scalar>(word: u64) -> T {
    T::take_words(&mut std::iter::once(word))
}

/// What `update` makes of `old`.
#[inline(always)]
pub(in crate::dispatch) fn updated<T: Scalar>(old: T, update: Update, value: T, second: T) -> T {
    let is_float = T::SCALAR_TYPE.is_float();
    let a = word(old);
    let b = word(value);
    match update {
        Update::Add if is_float => old + value,
        Update::Sub if is_float => old - value,
        Update::Add => number(a.wrapping_add(b)),
        Update::Sub => number(a.wrapping_sub(b)),
        Update::Min => lesser(old, value),
        Update::Max => greater(old, value),
        Update::And => number(a & b),
        Update::Or => number(a | b),
        Update::Xor => number(a ^ b),
        Update::Swap => value,
        Update::CompareExchange if a == b => second,
        Update::CompareExchange | Update::Load => old,
    }
}

/// Applies `update` to `cell`, and returns its old value.
///
/// # Safety
/// The cell must be valid, and meanwhile used only atomically.
#[inline(always)]
pub(in crate::dispatch) unsafe fn atomically<T: Scalar>(
    cell: *mut T,
    update: Update,
    value: T,
    second: T,
) -> T {
    macro_rules! as_atomic {
        ($Atomic:ident, $Bits:ty) => {{
            // SAFETY: a scalar has the size and the alignment of the atomic of its width.
            let cell = unsafe { $Atomic::from_ptr(cell.cast()) };
            let old = if update == Update::Add && !T::SCALAR_TYPE.is_float() {
                cell.fetch_add(word(value) as $Bits, Relaxed)
            } else {
                let change = |old: $Bits| {
                    Some(word(updated(number(old.into()), update, value, second)) as $Bits)
                        .filter(|new| *new != old)
                };
                cell.fetch_update(Relaxed, Relaxed, change).unwrap_or_else(|unchanged| unchanged)
            };
            number(old.into())
        }};
    }
    if size_of::<T>() == 8 { as_atomic!(AtomicU64, u64) } else { as_atomic!(AtomicU32, u32) }
}

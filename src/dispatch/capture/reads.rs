//! How a kernel's body reads a cell whose address it does not keep.
//!
//! The macro puts a call between what is indexed and its brackets, with room for a copy of the cell.

use std::mem::MaybeUninit;
use std::ops;

use super::cursor::Reader;
use super::position::Position;
use super::split::{components, is_large, is_mask};
use crate::kernel::unroll::count_components;
use crate::kernel::value::{Bits, CellValue};

/// Gives `bits`, by an operation with a `zero` that the compiler does not know to be one.
///
/// It would make one load, from a chosen address, of the loads in two arms of a branch, and vectorise
/// that as a slow gather. Each arm has another operation, and so keeps its own.
#[inline(always)]
fn veiled<B: Bits>(bits: B, zero: B, arm: usize) -> B {
    match arm % 4 {
        0 => bits ^ zero,
        1 => bits | zero,
        2 => bits.wrapping_add(&zero),
        _ => bits.wrapping_sub(&zero),
    }
}

/// For all that is no [`Reader`], which has a method of the same name.
pub trait ReadInKernel {
    /// Itself.
    #[inline(always)]
    fn __read_in_kernel(&self, _: &mut MaybeUninit<()>, _arm: Option<usize>) -> &Self {
        self
    }
}

impl<T: ?Sized> ReadInKernel for T {}

/// A reader that is indexed once.
// The room is a variable of its own, as the compiler keeps what it shares one with in memory.
pub struct ReaderWithRoom<'a, T, const N: usize> {
    reader: &'a Reader<T, N>,
    room: *mut T,
    arm: Option<usize>,
}

impl<T, const N: usize> Reader<T, N> {
    /// `arm` numbers the arms of the body's branches.
    #[doc(hidden)]
    #[inline(always)]
    pub fn __read_in_kernel<'a>(
        &'a self,
        room: &'a mut MaybeUninit<T>,
        arm: Option<usize>,
    ) -> ReaderWithRoom<'a, T, N> {
        ReaderWithRoom { reader: self, room: room.as_mut_ptr(), arm }
    }
}

impl<T: CellValue, P: Position<N>, const N: usize> ops::Index<P> for ReaderWithRoom<'_, T, N> {
    type Output = T;

    #[inline(always)]
    fn index(&self, position: P) -> &T {
        let (reader, index) = (self.reader, position.to_index());
        // Where masks are clear, the branches on them are gone.
        let veil = reader.zero.zip(self.arm).filter(|_| !reader.is_clear);
        // SAFETY: the cell exists or is zeros, and nothing writes an array while a kernel reads it. Only
        // a kernel's body has a reader that needs the room, and the macro indexes this once.
        unsafe {
            if const { is_mask(&T::TYPE) } && reader.is_clear {
                self.room.write(T::zeroed());
                return &*self.room;
            }
            if const { is_large::<T>() }
                && let Some(cell) = reader.assembled(index)
            {
                self.room.write(cell);
            } else if const { components::<T>() == 1 } && veil.is_some() {
                self.room.write(*reader.cell(index));
            } else {
                return &*reader.cell(index);
            }
            if let Some((zero, arm)) = veil {
                let (numbers, zero) = (self.room.cast::<T::Bits>(), T::Bits::of_word(zero));
                count_components::<T>(
                    #[inline(always)]
                    |number| *numbers.add(number) = veiled(*numbers.add(number), zero, arm),
                );
            }
            &*self.room
        }
    }
}

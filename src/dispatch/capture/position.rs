//! The types of an array's index.

use crate::layout::Index;

/// What an array can be indexed with: an [`Index`], an array of `i64`, or in 1-D any integer.
#[diagnostic::on_unimplemented(message = "an array with {N} axes cannot be indexed by `{Self}`")]
pub trait Position<const N: usize>: crate::kernel::value::Value {
    #[doc(hidden)]
    fn to_index(self) -> Index<N>;

    #[doc(hidden)]
    fn component(self, axis: usize) -> i128;

    /// Moved by an offset, after which it still fits its type.
    #[doc(hidden)]
    fn moved(self, offset: Index<N>) -> Self;
}

impl<const N: usize> Position<N> for Index<N> {
    #[inline(always)]
    fn to_index(self) -> Self {
        self
    }

    #[inline(always)]
    fn component(self, axis: usize) -> i128 {
        self[axis].into()
    }

    #[inline(always)]
    fn moved(self, offset: Self) -> Self {
        self + offset
    }
}

macro_rules! integer_positions {
    ($($Integer:ty),*) => {$(
        impl Position<1> for $Integer {
            #[inline(always)]
            fn to_index(self) -> Index<1> {
                Index([self as i64])
            }

            #[inline(always)]
            fn component(self, _: usize) -> i128 {
                self as i128
            }

            #[inline(always)]
            fn moved(self, offset: Index<1>) -> Self {
                self + offset[0] as $Integer
            }
        }

        impl<const N: usize> Position<N> for [$Integer; N] {
            #[inline(always)]
            fn to_index(self) -> Index<N> {
                Index::from_fn(|axis| self[axis] as i64)
            }

            #[inline(always)]
            fn component(self, axis: usize) -> i128 {
                self[axis] as i128
            }

            #[inline(always)]
            fn moved(mut self, offset: Index<N>) -> Self {
                for axis in 0..N {
                    self[axis] += offset[axis] as $Integer;
                }
                self
            }
        }
    )*};
}

integer_positions!(u8, u16, i32, u32, i64, u64, isize, usize);

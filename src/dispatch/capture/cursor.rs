//! How a kernel's body reaches its arrays on the CPU.

use std::marker::PhantomData;
use std::ops;

use super::port::Stage;
use super::team::Team;
use crate::dispatch::shape::frame::{Frame, Progress};
use crate::dispatch::shape::guard::{Fault, Guard};
use crate::error::debug_by_name;
use crate::layout::{AXES, Index, WideIndex};

/// One array, as the rows of a launch see it.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) base: *mut u8,
    /// The offset that index zero would have, modulo 2^64.
    pub(crate) origin: isize,
    pub(crate) strides: [isize; AXES],
    pub(crate) guard: *const Guard,
    /// No other thread uses this memory.
    pub(crate) is_private: bool,
    /// The size of scratch memory, which is cleared for each team; else 0.
    pub(crate) scratch_bytes: usize,
}

/// The argument of a kernel's body: an index, and the arrays of the launch.
#[derive(Clone, Copy)]
pub struct Cursor<'a, const D: usize> {
    pub(crate) index: Index<D>,
    pub(crate) slots: &'a [Slot],
    pub(crate) frame: &'a Frame,
    /// Reads are checked, and rows may have any stride. This is a constant wherever a body is
    /// inlined, so the fast rows pay nothing for it.
    pub(crate) general: bool,
    /// For a particle kernel; a constant in the same way.
    pub(crate) stage: Stage<'a>,
}

impl<'a, const D: usize> Cursor<'a, D> {
    /// The index for which the body runs.
    #[inline(always)]
    pub fn index(&self) -> Index<D> {
        self.index
    }

    /// Where that is in the launch.
    #[inline(always)]
    pub fn progress(&self) -> Progress<'a> {
        Progress { item: self.frame.item(self.index), frame: self.frame }
    }

    /// Starts the team whose tile begins at that index.
    #[inline(always)]
    pub fn team(&self) -> Team<D> {
        for slot in self.slots.iter().filter(|slot| slot.scratch_bytes > 0) {
            // SAFETY: the scratch is this thread's, and the last team that used it has ended.
            unsafe { slot.base.write_bytes(0, slot.scratch_bytes) };
        }
        let range = &self.frame.range;
        let begin = self.index;
        let next = begin + range.step().narrow::<D>();
        let end = range.end().narrow::<D>();
        let (size, vector_length) =
            self.frame.team.as_ref().map_or((1, 1), |team| (team.size, team.vector_length));
        Team {
            begin,
            end: Index::from_fn(|axis| next[axis].min(end[axis])),
            league_rank: self.frame.item(begin),
            league_size: range.len(),
            size,
            vector_length,
            rank: 0.into(),
        }
    }

    /// # Safety
    /// `array` must be an array of this launch, with elements `T` and `N` axes. Unless they are
    /// `always_checked`, the reads must be those that the launch has proved.
    #[inline(always)]
    pub(crate) unsafe fn reader<T, const N: usize>(
        &self,
        array: usize,
        always_checked: bool,
    ) -> Reader<T, N> {
        // SAFETY: the launch has a slot for each of its arrays.
        let slot = unsafe { self.slots.get_unchecked(array) };
        let mut strides = Index::<N>::from_fn(|axis| slot.strides[AXES - N + axis] as i64);
        if !self.general {
            strides[N - 1] = 1;
        }
        Reader {
            base: slot.base.cast(),
            origin: slot.origin,
            strides,
            checked: self.general || always_checked,
            guard: slot.guard,
            centre: self.index.widen(),
            element: PhantomData,
        }
    }

    /// # Safety
    /// `array` must be a written array of this launch with elements `T`, and no other reference
    /// to the cell may exist.
    #[inline(always)]
    pub(crate) unsafe fn own_cell<T>(&self, array: usize) -> &'a mut T {
        // SAFETY: the launch has checked that its range lies in each written array, and visits
        // each index once.
        unsafe { &mut *self.reader::<T, D>(array, false).address(self.index) }
    }
}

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

integer_positions!(i32, u32, i64, u64, isize, usize);

/// A field or array as a kernel reads it: index it as `u[i]`.
///
/// A [`kernel_fn`](macro@crate::kernel_fn) takes one as `&Reader<T, D>`, and a kernel passes it
/// as `&u`. A [`closure`](crate::closure) gets one for each array that it reads.
pub struct Reader<T, const N: usize> {
    base: *mut T,
    origin: isize,
    strides: Index<N>,
    checked: bool,
    guard: *const Guard,
    centre: WideIndex,
    element: PhantomData<T>,
}

debug_by_name!([T, const N: usize] Reader<T, N>);

impl<T, const N: usize> Reader<T, N> {
    /// # Safety
    /// `index` must be in the array.
    #[inline(always)]
    unsafe fn address(&self, index: Index<N>) -> *mut T {
        let mut offset = self.origin;
        for axis in 0..N {
            offset = offset.wrapping_add(index[axis].wrapping_mul(self.strides[axis]) as isize);
        }
        // SAFETY: the offset of a cell is inside the array's memory.
        unsafe { self.base.offset(offset) }
    }

    /// The address of a cell. It stops the kernel if its guard does not allow that one.
    #[inline(always)]
    pub(crate) fn cell(&self, index: Index<N>) -> *mut T {
        if self.checked && !self.guard().plainly_allows(index, &self.centre) {
            check_closely(self.guard(), index.widen(), self.centre);
        }
        // SAFETY: the index was proved before the launch, or checked just now.
        unsafe { self.address(index) }
    }

    /// Stops the kernel if `index` is outside the tile of its team, which has `D` axes.
    #[inline(always)]
    pub(crate) fn check_tile<const D: usize>(&self, index: Index<N>) {
        if self.checked && !self.guard().is_in_tile(&index.0, &self.centre.0[AXES - D..]) {
            check_closely(self.guard(), index.widen(), self.centre);
        }
    }

    #[inline(always)]
    fn guard(&self) -> &Guard {
        // SAFETY: readers are only lent to a body, during the launch that owns the guard.
        unsafe { &*self.guard }
    }
}

impl<T, P: Position<N>, const N: usize> ops::Index<P> for Reader<T, N> {
    type Output = T;

    #[inline(always)]
    fn index(&self, position: P) -> &T {
        // SAFETY: the cell exists, and nothing writes an array while a kernel reads it.
        unsafe { &*self.cell(position.to_index()) }
    }
}

#[cold]
#[inline(never)]
fn check_closely(guard: &Guard, index: WideIndex, at: WideIndex) {
    if !guard.allows(index, at) {
        let fault = Fault { array: guard.array, index, at };
        if cfg!(panic = "abort") {
            panic!("a kernel went outside an array: {fault:?}");
        }
        // Unlike `panic!`, this prints nothing: the launch turns it into an error.
        std::panic::resume_unwind(Box::new(fault));
    }
}

/// The cell of a written array at the kernel's own index, which the macro has made sure is the
/// only index that it is given.
pub struct OwnCell<'a, T, const D: usize>(pub(crate) &'a mut T);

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

//! How a kernel's body reaches its arrays on the CPU.

use std::marker::PhantomData;
use std::ops;

use super::check::{Check, Limits, Mask, Zeros, check_closely};
use super::port::Stage;
use super::position::Position;
use super::split::{Ahead, assemble, is_large, keep};
use super::team::Team;
use crate::dispatch::shape::frame::{Frame, Progress};
use crate::error::debug_by_name;
use crate::kernel::value::CellValue;
use crate::layout::{AXES, Index};

/// One array, as the rows of a launch see it.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) base: *mut u8,
    /// The offset that index zero would have, modulo 2^64.
    pub(crate) origin: isize,
    pub(crate) strides: [isize; AXES],
    /// For an array that is stored by component, whose offsets count numbers.
    pub(crate) component_stride: isize,
    pub(crate) ahead: Ahead,
    pub(crate) limits: Limits,
    /// For [`reads`](super::reads).
    pub(crate) zero: u64,
    /// The size of a cell, if the kernel writes it at its own index.
    pub(crate) output_bytes: Option<usize>,
    /// If such an array is stored by component: the size of its stage, which stands in for it here.
    pub(crate) stage_bytes: Option<usize>,
    /// And for each component, the address of the old values. In the stage, they would keep the compiler
    /// from vectorising.
    pub(crate) sources: *const *const u8,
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
    /// This and the stage are constants wherever a body is inlined, so the fast rows pay nothing for them.
    pub(crate) mode: Mode<'a>,
    /// For a particle kernel.
    pub(crate) stage: Stage<'a>,
    /// Those of the outputs that have not been opened yet, if the loop has them as arguments.
    pub(super) rows: &'a [*mut u8],
    /// That of the index in those rows.
    pub(super) position: usize,
    /// These are constants too. For the first two, see [`ByComponent`](super::split::ByComponent).
    pub(super) is_by_component: bool,
    pub(super) masks_are_clear: bool,
    pub(super) has_few_turns: bool,
    /// The body then gets copies of its own cells, since it may hold references to them.
    pub(super) is_in_place: bool,
}

/// How one copy of a kernel's loop treats the arrays.
#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Rows have no gaps, and no read needs a check.
    Proved,
    /// Rows may have any stride, and reads that are not proved are checked.
    General,
    /// Rows have no gaps, and the reads that may stray are checked.
    Straying { may_stray: bool },
    /// The same without a branch: a read out of its limits sets the flag, and gives zero.
    Masked { mask: Mask<'a>, may_stray: bool },
}

impl<'a, const D: usize> Cursor<'a, D> {
    #[inline(always)]
    pub(super) fn new(
        index: Index<D>,
        slots: &'a [Slot],
        frame: &'a Frame,
        mode: Mode<'a>,
        stage: Stage<'a>,
    ) -> Self {
        Self {
            index,
            slots,
            frame,
            mode,
            stage,
            rows: &[],
            position: 0,
            is_by_component: false,
            masks_are_clear: false,
            has_few_turns: false,
            is_in_place: false,
        }
    }

    /// For opening an array whose index may depend on data.
    #[inline(always)]
    pub fn straying(mut self) -> Self {
        if let Mode::Straying { may_stray } | Mode::Masked { may_stray, .. } = &mut self.mode {
            *may_stray = true;
        }
        self
    }

    /// The index for which the body runs.
    #[inline(always)]
    pub fn index(&self) -> Index<D> {
        self.index
    }

    /// Whether the body's loops with captured bounds may be unrolled.
    #[inline(always)]
    pub fn has_few_turns(&self) -> bool {
        self.has_few_turns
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
        if !matches!(self.mode, Mode::General) {
            strides[N - 1] = 1;
        }
        let check = Check::new(&slot.limits, self.index);
        let check = match self.mode {
            _ if always_checked => Some(check),
            Mode::General => Some(check.if_needed(&slot.limits)),
            Mode::Straying { may_stray: true } => Some(check.of_a_stray(None)),
            Mode::Masked { mask, may_stray: true } => {
                Some(check.of_a_stray((size_of::<T>() <= size_of::<Zeros>()).then_some(mask)))
            }
            _ => None,
        };
        let Slot { base, origin, component_stride, .. } = *slot;
        let component_stride = (self.is_by_component && N == D).then_some(component_stride);
        let is_vectorised = matches!(self.mode, Mode::Proved | Mode::Masked { .. });
        let zero = (is_vectorised && N == D && check.is_none()).then_some(slot.zero);
        let (base, is_clear) = (base.cast(), self.masks_are_clear && N == D);
        Reader {
            base,
            origin,
            strides,
            component_stride,
            is_clear,
            check,
            zero,
            element: PhantomData,
        }
    }

    /// # Safety
    /// `array` must be a written array of this launch with elements `T`.
    #[inline(always)]
    pub(crate) unsafe fn own_cell<T>(&self, array: usize) -> *mut T {
        // SAFETY: the launch has checked that its range lies in each written array.
        unsafe { self.reader::<T, D>(array, false).address(self.index) }
    }
}

/// A field or array as a kernel reads it: index it as `u[i]`.
///
/// A [`kernel_fn`](macro@crate::kernel_fn) takes one as `&Reader<T, D>`, and a kernel passes it
/// as `&u`. A [`closure`](crate::closure) gets one for each array that it reads.
pub struct Reader<T, const N: usize> {
    base: *mut T,
    origin: isize,
    strides: Index<N>,
    /// It counts only for large cells.
    component_stride: Option<isize>,
    /// It counts only for a mask.
    pub(super) is_clear: bool,
    check: Option<Check<N>>,
    pub(super) zero: Option<u64>,
    element: PhantomData<T>,
}

debug_by_name!([T, const N: usize] Reader<T, N>);

impl<T, const N: usize> Reader<T, N> {
    #[inline(always)]
    fn offset(&self, index: Index<N>) -> isize {
        let mut offset = self.origin;
        for axis in 0..N {
            offset = offset.wrapping_add(index[axis].wrapping_mul(self.strides[axis]) as isize);
        }
        offset
    }

    /// # Safety
    /// `index` must be in the array.
    #[inline(always)]
    unsafe fn address(&self, index: Index<N>) -> *mut T {
        // SAFETY: the offset of a cell is inside the array's memory.
        unsafe { self.base.offset(self.offset(index)) }
    }

    /// A large cell, if the array is stored by component. It is checked as in [`Self::cell`].
    #[inline(always)]
    pub(super) fn assembled(&self, index: Index<N>) -> Option<T>
    where
        T: CellValue,
    {
        let stride = self.component_stride?;
        let zeros = match &self.check {
            Some(check) => check.stand_in(index),
            None => None,
        };
        let (numbers, offset) = (self.base.cast::<T::Bits>(), self.offset(index));
        // SAFETY: the index was proved before the launch, or checked just now.
        Some(unsafe {
            assemble(
                #[inline(always)]
                |component| match zeros {
                    Some(zeros) => zeros.cast(),
                    None => numbers.offset(offset + component as isize * stride),
                },
            )
        })
    }

    /// The address of a cell. It stops the kernel if its guard does not allow that one, unless the
    /// loop is masked, in which nothing writes through this.
    #[inline(always)]
    pub(crate) fn cell(&self, index: Index<N>) -> *mut T {
        if let Some(check) = &self.check
            && let Some(zeros) = check.stand_in(index)
        {
            return zeros.cast_mut().cast();
        }
        // SAFETY: the index was proved before the launch, or checked just now.
        unsafe { self.address(index) }
    }

    /// Stops the kernel if `index` is outside the tile of its team, which has `D` axes.
    #[inline(always)]
    pub(crate) fn check_tile<const D: usize>(&self, index: Index<N>) {
        if let Some(check) = &self.check
            && !check.guard().is_in_tile(&index.0, &check.at.0[AXES - D..])
        {
            check_closely(check.guard(), index.widen(), check.at);
        }
    }
}

impl<T: CellValue, P: Position<N>, const N: usize> ops::Index<P> for Reader<T, N> {
    type Output = T;

    #[inline(always)]
    fn index(&self, position: P) -> &T {
        if const { is_large::<T>() }
            && let Some(cell) = self.assembled(position.to_index())
        {
            // SAFETY: it is kept for longer than the body has this reader.
            return unsafe { &*keep(cell) };
        }
        // SAFETY: the cell exists or is zeros, and nothing writes an array while a kernel reads it.
        unsafe { &*self.cell(position.to_index()) }
    }
}

//! How a kernel's body on the CPU uses fields that are stored by component.
//!
//! Such a cell is nowhere in one piece, so the body gets a copy, of which the compiler loads only the
//! numbers that are used. What it writes goes to a small [`Stage`], and `cpu/components` takes it from there.

use std::cell::RefCell;
use std::mem::MaybeUninit;

use super::cursor::{Cursor, Slot};
use super::kernel::{Captures, Launchable};
use super::loops::Copies;
use crate::dispatch::driver::host::caches::{CACHE_LINE, prefetch};
use crate::dispatch::shape::geometry::{MOST_COMPONENTS_ON_CPU, may_split};
use crate::kernel::unroll::count_components;
use crate::kernel::value::{Bits, CellValue, Shape, Type};

pub(super) const fn components<T: CellValue>() -> usize {
    size_of::<T>() / size_of::<T::Bits>()
}

/// Whether a CPU may store fields of `T` by component.
pub(super) const fn is_large<T: CellValue>() -> bool {
    may_split(components::<T>(), MOST_COMPONENTS_ON_CPU)
}

/// Whether an array of these, with the kernel's dimension, counts as a mask.
pub(crate) const fn is_mask(element: &Type) -> bool {
    match element {
        Type::Scalar(scalar) => !scalar.is_float(),
        _ => matches!(element, Type::Repeated(Shape::Enum(_), ..)),
    }
}

/// Makes a cell of the numbers at `address(component)`.
///
/// # Safety
/// Those must be the numbers of a valid cell.
#[inline(always)]
pub(super) unsafe fn assemble<T: CellValue>(address: impl Fn(usize) -> *const T::Bits) -> T {
    let mut cell = MaybeUninit::<T>::uninit();
    let numbers = cell.as_mut_ptr().cast::<T::Bits>();
    // SAFETY: the cell is made of so many numbers, and the caller vouches for the rest.
    unsafe {
        count_components::<T>(
            #[inline(always)]
            |component| numbers.add(component).write(*address(component)),
        );
        cell.assume_init()
    }
}

/// Where a stretch of a row is written: a row of numbers for each component, and then one whose bytes
/// are all ones for the cells that have been written.
// The flags have the numbers' size, so that the compiler sees that their stores never meet.
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    pub(crate) cells: usize,
    pub(crate) components: usize,
    pub(crate) number_bytes: usize,
}

impl Stage {
    /// It stays in the first-level cache, beside what is read.
    const MOST_BYTES: usize = 20 << 10;

    pub(crate) const fn of(components: usize, number_bytes: usize) -> Self {
        let cells = Self::MOST_BYTES / (components * number_bytes);
        Self { cells: if cells < 256 { 1 << cells.ilog2() } else { 256 }, components, number_bytes }
    }

    const fn for_cells<T: CellValue>() -> Self {
        let components = if is_large::<T>() { components::<T>() } else { 1 };
        Self::of(components, size_of::<T::Bits>())
    }

    /// These are offsets in bytes.
    pub(crate) const fn row(&self, component: usize) -> usize {
        component * self.cells * self.number_bytes
    }

    pub(crate) const fn flags(&self) -> usize {
        self.row(self.components)
    }

    pub(crate) const fn bytes(&self) -> usize {
        self.row(self.components + 1)
    }
}

/// One cell of a [`Stage`].
#[derive(Clone, Copy)]
pub(super) struct StagedCell {
    pub(super) stage: *mut u8,
    pub(super) sources: *const *const u8,
    pub(super) position: usize,
}

impl StagedCell {
    /// # Safety
    /// The stage must be ready for a stretch of cells `T` that has this position.
    #[inline(always)]
    pub(super) unsafe fn old<T: CellValue>(self) -> T {
        // SAFETY: passed on to the caller.
        unsafe {
            assemble(
                #[inline(always)]
                |component| self.sources.add(component).read().cast::<T::Bits>().add(self.position),
            )
        }
    }

    /// # Safety
    /// As for [`Self::old`].
    #[inline(always)]
    pub(super) unsafe fn close<T: CellValue>(self, cell: &T, is_written: bool) {
        let shape = const { Stage::for_cells::<T>() };
        let numbers = std::ptr::from_ref(cell).cast::<T::Bits>();
        let flag = T::Bits::of_word(if is_written { u64::MAX } else { 0 });
        // SAFETY: passed on to the caller.
        unsafe {
            let row = |row| self.stage.add(shape.row(row)).cast::<T::Bits>().add(self.position);
            // It stores in any case, since masked stores are slow on some processors.
            count_components::<T>(
                #[inline(always)]
                |number| row(number).write(if is_written { *numbers.add(number) } else { flag }),
            );
            row(shape.components).write(flag);
        }
    }
}

/// A processor does not prefetch for masked loads, and drops requests that come in bursts.
pub(super) const CELLS_BETWEEN_PREFETCHES: usize = 16;

/// The rows of one array that a stretch asks for before they are read.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    /// The stretch's own first cell, which may be outside the array.
    pub(crate) own: *const u8,
    /// In bytes from there. They outlive the loop.
    pub(crate) rows: *const [isize],
    pub(crate) number_bytes: usize,
}

impl Ahead {
    pub(crate) const NONE: Self = Self { own: std::ptr::null(), rows: &[], number_bytes: 0 };
}

#[inline(always)]
pub(super) fn prefetch_ahead(slots: &[Slot], position: usize) {
    for &Slot { ahead: Ahead { own, rows, number_bytes }, .. } in slots {
        let first = own.wrapping_add(position * number_bytes);
        for line in (0..CELLS_BETWEEN_PREFETCHES * number_bytes).step_by(CACHE_LINE) {
            // SAFETY: they outlive the loop.
            for &row in unsafe { &*rows } {
                prefetch::<1>(first.wrapping_add(line).wrapping_offset(row), 1);
            }
        }
    }
}

/// A kernel for launches in which all arrays of large cells that have its dimension are stored by component.
/// If it is `CLEAR`, it takes its masks to be zero.
#[repr(transparent)]
pub(super) struct ByComponent<K, const CLEAR: bool>(K);

impl<K: Launchable<D>, const CLEAR: bool, const D: usize> Launchable<D> for ByComponent<K, CLEAR> {
    type Kind = K::Kind;
    type Output = K::Output;

    const COPIES: Copies = K::COPIES;
    const MAY_STRAY: bool = K::MAY_STRAY;
    // The stages must be arguments, as the compiler would not test so many rows for overlap.
    const GATHERS: bool = true;
    const IS_STAGED: bool = true;
    const OUTPUTS: usize = K::OUTPUTS;

    fn captures(&self) -> Captures<'_> {
        self.0.captures()
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> K::Output {
        self.0.run(Cursor { is_by_component: true, masks_are_clear: CLEAR, ..cursor })
    }
}

thread_local! {
    /// The cells to which a body keeps references, such as `let cell = &u[i]`.
    static KEPT: RefCell<Vec<Vec<u64>>> = const { RefCell::new(Vec::new()) };
}

/// A place for `cell` that lasts until [`forget_kept_cells`].
#[cold]
pub(super) fn keep<T: CellValue>(cell: T) -> *const T {
    KEPT.with_borrow_mut(|kept| {
        let number = kept.len();
        kept.push(vec![0; size_of::<T>().div_ceil(8)]);
        let place = kept[number].as_mut_ptr().cast::<T>();
        // SAFETY: it has the size, and no number needs more alignment.
        unsafe { place.write(cell) };
        place.cast_const()
    })
}

/// # Safety
/// No body may be running on this thread.
pub(crate) unsafe fn forget_kept_cells() {
    KEPT.with_borrow_mut(Vec::clear);
}

//! The innermost loops: the only code that is compiled for each kernel.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use super::isa::{Isa, multiversion};
use super::sweep::{Sheet, Sweep};
use crate::dispatch::cursor::{Cursor, Slot};
use crate::dispatch::frame::Frame;
use crate::dispatch::kernel::{KernelKind, Launchable};
use crate::dispatch::launch::{Launch, Range};
use crate::dispatch::particles::port::Stage;
use crate::dispatch::reduce::{Reduce, empty_state};
use crate::error::{Result, lock};
use crate::kernel::value::Value;

/// A reduction's values pass through a buffer of this size, which stays in the first-level cache.
const BUFFER_BYTES: usize = 4096;

/// Runs `kernel` over a sheet and puts its values in `values`, in order.
#[inline(always)]
fn run_sheet<K: Launchable<D>, const D: usize, const GENERAL: bool>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    values: &mut [MaybeUninit<K::Output>],
) {
    let (mut start, step) =
        (sheet.start.narrow::<D>(), if GENERAL || K::Kind::IS_STRIDED { sheet.step } else { 1 });
    // With no way out of the loops, the compiler finds the arrays and checks their overlap only once.
    let values = values[..sheet.rows * sheet.length].as_mut_ptr();
    if sheet.length == 0 {
        return;
    }
    for row in 0..sheet.rows {
        // SAFETY: the row is within `values`.
        let row =
            unsafe { std::slice::from_raw_parts_mut(values.add(row * sheet.length), sheet.length) };
        for (position, value) in row.iter_mut().enumerate() {
            let index = start.shifted(D - 1, position as i64 * step);
            value.write(kernel.run(Cursor {
                index,
                slots,
                frame,
                general: GENERAL,
                stage: Stage::Apply,
            }));
        }
        if D > 1 {
            start[D - 2] += sheet.row_step;
        }
    }
}

multiversion! {
    fn sheet_runner[K: Launchable<D>, const D: usize, const GENERAL: bool](
        kernel: &K, frame: &Frame, slots: &[Slot], sheet: &Sheet, values: &mut [MaybeUninit<K::Output>]
    ) = run_sheet[K, D, GENERAL];
}

pub(super) type SheetRunner<K, Output> =
    unsafe fn(&K, &Frame, &[Slot], &Sheet, &mut [MaybeUninit<Output>]);

pub(super) fn runner<K: Launchable<D>, const D: usize>(sweep: &Sweep) -> SheetRunner<K, K::Output> {
    if const { K::MAY_BE_GENERAL } {
        if sweep.is_general() {
            return sheet_runner::<K, D, true>(Isa::best());
        }
    } else {
        assert!(!sweep.is_general(), "such a kernel's reads are all proved");
    }
    sheet_runner::<K, D, false>(Isa::best())
}

pub(crate) fn for_each<K: Launchable<D, Output = ()>, const D: usize>(
    launch: &Launch,
    kernel: &K,
    range: &Range,
) -> Result<()> {
    let sweep = Sweep::for_threads(launch, range);
    let run = runner::<K, D>(&sweep);
    sweep.run(&|part| {
        let mut nothing = [MaybeUninit::uninit(); usize::MAX];
        // SAFETY: the processor has the instructions of its best level.
        part.sheets(usize::MAX, &mut |slots, sheet| unsafe {
            run(kernel, part.frame(), slots, sheet, &mut nothing)
        });
    })
}

/// The unchecked rows of a kernel, whatever its type.
pub(crate) struct Rows<'a>(Box<ErasedRunner<'a>>);

type ErasedRunner<'a> = dyn Fn(&Frame, &[Slot], &Sheet) + Sync + 'a;

impl<'a> Rows<'a> {
    pub(crate) fn of<K: Launchable<D, Output = ()>, const D: usize>(kernel: &'a K) -> Self {
        let run = sheet_runner::<K, D, false>(Isa::best());
        // SAFETY: the processor has the instructions of its best level.
        Self(Box::new(move |frame, slots, sheet| unsafe {
            run(kernel, frame, slots, sheet, &mut [MaybeUninit::uninit(); usize::MAX])
        }))
    }

    /// # Safety
    /// The slots must be those of a launch of this kernel that is not general, and the sheet in its
    /// range. Nothing else may use the cells that it writes, or write those that it reads.
    pub(super) unsafe fn run(&self, frame: &Frame, slots: &[Slot], sheet: &Sheet) {
        (self.0)(frame, slots, sheet)
    }
}

#[inline(always)]
fn fold_sheet<R: Reduce<T, D>, T: Value, const D: usize>(
    reducer: &R,
    state: &mut [u64],
    values: &[T],
    sheet: &Sheet,
) {
    reducer.fold(state, values, |value| *value, |position| sheet.index(position).narrow());
}

multiversion! {
    pub(super) fn sheet_folder[R: Reduce<T, D>, T: Value, const D: usize](
        reducer: &R, state: &mut [u64], values: &[T], sheet: &Sheet
    ) = fold_sheet[R, T, D];
}

/// Calls `take` with the values of each sheet of a part.
pub(super) fn with_values<K: Launchable<D, Output = T>, T: Value, const D: usize>(
    part: &super::sweep::Part,
    kernel: &K,
    run: SheetRunner<K, T>,
    mut take: impl FnMut(&[T], &Sheet),
) {
    let capacity = (BUFFER_BYTES / size_of::<T>().max(1)).max(1).min(part.most_cells());
    let mut buffer = Box::new_uninit_slice(capacity);
    part.sheets(capacity, &mut |slots, sheet| {
        let values = &mut buffer[..sheet.length * sheet.rows];
        // SAFETY: the processor has the runner's instructions, and it writes all of `values`.
        let values = unsafe {
            run(kernel, part.frame(), slots, sheet, values);
            std::slice::from_raw_parts(values.as_ptr().cast::<T>(), values.len())
        };
        take(values, sheet);
    });
}

/// Adds the values of `kernel` over `range` to `state`.
pub(crate) fn reduce<K: Launchable<D, Output = T>, R: Reduce<T, D>, T: Value, const D: usize>(
    launch: &Launch,
    kernel: &K,
    range: &Range,
    reducer: &R,
    state: &mut [u64],
) -> Result<()> {
    let sweep = Sweep::in_fixed_parts(launch, range);
    let (run, fold) = (runner::<K, D>(&sweep), sheet_folder::<R, T, D>(Isa::best()));
    let states = Mutex::new(vec![Vec::new(); sweep.parts()]);
    sweep.run(&|part| {
        let mut state = empty_state(reducer);
        // SAFETY: the processor has the instructions of its best level.
        with_values(part, kernel, run, |values, sheet| unsafe {
            fold(reducer, &mut state, values, sheet)
        });
        lock(&states)[part.number] = state;
    })?;
    lock(&states).iter().for_each(|part| reducer.merge(state, part));
    Ok(())
}

//! The loop of a kernel with several outputs, or that gathers.
//!
//! Before it vectorises a row, the compiler tests each output against every other array for overlap, and
//! gives up if those are many or one is gathered from. Here each output's row is a `&mut` argument,
//! which needs no test.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::slice::from_raw_parts_mut;

use super::check::Mask;
use super::cursor::{Cursor, Slot};
use super::kernel::Launchable;
use super::loops::{RowValues, mode_of, name_any_stray};
use super::port::Stage;
use super::split::{CELLS_BETWEEN_PREFETCHES, prefetch_ahead};
use crate::dispatch::driver::host::isa::{ByIsa, multiversion};
use crate::dispatch::shape::frame::Frame;
use crate::dispatch::shape::sheet::Sheet;
use crate::kernel::builtin::array;
use crate::layout::{AXES, Index};

/// Otherwise the tests cost less than a call for each row.
pub(super) const fn gains_apart<K: Launchable<D>, const D: usize>() -> bool {
    K::OUTPUTS >= if K::GATHERS { 1 } else { 3 }
}

/// Further outputs are found through their slots.
const MOST_OUTPUTS: usize = 32;

type Row = [MaybeUninit<u8>];
type SheetLoop<K, const D: usize> = unsafe fn(&K, &Frame, &[Slot], &Sheet, &mut RowValues<K, D>);

pub(super) const fn apart_copies<K: Launchable<D>, const D: usize, const MODE: u8>()
-> ByIsa<SheetLoop<K, D>> {
    ByIsa([run_sheet::<K, D, MODE, 0>, run_sheet::<K, D, MODE, 1>, run_sheet::<K, D, MODE, 2>])
}

/// # Safety
/// As for `Rows::run`, and the processor must have the instructions with the number `ISA`.
unsafe fn run_sheet<K: Launchable<D>, const D: usize, const MODE: u8, const ISA: usize>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    values: &mut RowValues<K, D>,
) {
    let outputs = first_rows(slots, sheet);
    let (mut start, mut flag) = (sheet.start.narrow::<D>(), 0);
    for row in 0..sheet.rows {
        let rows = array(
            #[inline(always)]
            |number| {
                let (first, step, bytes) = outputs[number];
                match number < K::OUTPUTS {
                    // SAFETY: these cells are the sheet's, and nothing else uses them.
                    true => unsafe { from_raw_parts_mut(first.offset(row as isize * step), bytes) },
                    false => &mut [],
                }
            },
        );
        let values = &mut values[row * sheet.length..][..sheet.length];
        // SAFETY: passed on to the caller.
        unsafe {
            call_row::<K, D, MODE, ISA>(kernel, frame, slots, start, values, &mut flag, rows)
        };
        if D > 1 {
            start[D - 2] += sheet.row_step;
        }
    }
    name_any_stray::<K, D, MODE>(flag, kernel, frame, slots, sheet, values);
}

/// For each output: its first row of `sheet`, and the bytes to the next and in each.
fn first_rows(
    slots: &[Slot],
    sheet: &Sheet,
) -> [(*mut MaybeUninit<u8>, isize, usize); MOST_OUTPUTS] {
    let mut rows = [(std::ptr::null_mut(), 0, 0); _];
    let outputs = slots.iter().filter_map(|slot| Some((slot, slot.output_bytes?)));
    for (row, (slot, bytes)) in rows.iter_mut().zip(outputs) {
        if let Some(bytes) = slot.stage_bytes {
            *row = (slot.base.cast(), 0, bytes);
            continue;
        }
        let along = |axis: usize| (sheet.start[axis] as isize).wrapping_mul(slot.strides[axis]);
        let first = (0..AXES).map(along).fold(slot.origin, isize::wrapping_add);
        let step = slot.strides[AXES - 2].wrapping_mul(sheet.row_step as isize);
        let first = slot.base.wrapping_offset(first * bytes as isize);
        *row = (first.cast(), step.wrapping_mul(bytes as isize), sheet.length * bytes);
    }
    rows
}

macro_rules! with_rows {
    ($($row:ident)*) => {
        /// The call is direct, so that the compiler drops the rows that a kernel does not have.
        #[inline(always)]
        unsafe fn call_row<K: Launchable<D>, const D: usize, const MODE: u8, const ISA: usize>(
            kernel: &K,
            frame: &Frame,
            slots: &[Slot],
            start: Index<D>,
            values: &mut RowValues<K, D>,
            strayed: &mut u64,
            [$($row),*]: [&mut Row; MOST_OUTPUTS],
        ) {
            let run = const { row_copies::<K, D, MODE>().0[ISA] };
            // SAFETY: the caller vouches for the instructions.
            unsafe { run(kernel, frame, slots, start, values, strayed, $($row),*) }
        }

        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        fn run_row<K: Launchable<D>, const D: usize, const MODE: u8>(
            kernel: &K,
            frame: &Frame,
            slots: &[Slot],
            start: Index<D>,
            values: &mut RowValues<K, D>,
            strayed: &mut u64,
            $($row: &mut Row),*
        ) {
            let (rows, flag) = (&[$($row.as_mut_ptr().cast()),*], Cell::new(0));
            let zeros = [0; _];
            let mode = mode_of::<MODE>(Mask { flag: &flag, zeros: &zeros });
            let piece = if K::IS_STAGED { CELLS_BETWEEN_PREFETCHES } else { usize::MAX };
            for (number, values) in values.chunks_mut(piece).enumerate() {
                if K::IS_STAGED {
                    prefetch_ahead(slots, number * piece);
                }
                for (position, value) in (number * piece..).zip(values) {
                    let index = start.shifted(D - 1, position as i64);
                    let cursor = Cursor::new(index, slots, frame, mode, Stage::Apply);
                    value.write(kernel.run(Cursor { rows, position, ..cursor }));
                }
            }
            *strayed |= flag.get();
        }

        multiversion! {
            #[inline(never)]
            #[allow(clippy::too_many_arguments)]
            fn row_copies[K: Launchable<D>, const D: usize, const MODE: u8](
                kernel: &K, frame: &Frame, slots: &[Slot], start: Index<D>, values: &mut RowValues<K, D>,
                strayed: &mut u64, $($row: &mut Row),*
            ) = run_row[K, D, MODE];
        }
    };
}

with_rows!(a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6 d7);

//! The reads and the loops of a kernel that uses the neighbours of what it writes.

use std::hint::black_box;
use std::marker::PhantomData;

use super::arguments::{Arguments, ArrayArgument};
use super::array::ReadHandle;
use super::cursor::{Cursor, Mode, Slot};
use super::kernel::Launchable;
use super::loops::RowValues;
use super::port::Stage;
use super::written::WriteHandle;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::shape::frame::Frame;
use crate::dispatch::shape::sheet::{Sheet, Walk};
use crate::kernel::program::{Access, ArrayType};
use crate::layout::Index;

/// The handle of a written capture.
pub trait Reread {
    /// That of its reads at other indices.
    type Reads;

    /// Captures its arrays once more.
    ///
    /// # Safety
    /// The handle must come from `arguments`, and those may be launched only in an order.
    unsafe fn reread(&self, arguments: &mut Arguments) -> Self::Reads;
}

impl<T, const N: usize> Reread for WriteHandle<T, N> {
    type Reads = ReadHandle<T, N>;

    unsafe fn reread(&self, arguments: &mut Arguments) -> Self::Reads {
        let written = arguments.arrays[self.0];
        let ty = ArrayType { access: Access::Read, ..written.ty };
        let number = arguments.array(ArrayArgument { ty, ..written });
        arguments.rereads.push((number, self.0));
        ReadHandle(number, PhantomData)
    }
}

impl<T, const N: usize, const COUNT: usize> Reread for [WriteHandle<T, N>; COUNT] {
    type Reads = [ReadHandle<T, N>; COUNT];

    unsafe fn reread(&self, arguments: &mut Arguments) -> Self::Reads {
        // SAFETY: passed on to the caller.
        let handles = self.each_ref().map(|one| unsafe { one.reread(arguments) });
        arguments.join_arrays(COUNT);
        handles
    }
}

#[inline(always)]
fn run_cell<K: Launchable<D>, const D: usize>(kernel: &K, cursor: Cursor<D>, index: Index<D>) {
    kernel.run(Cursor { index, is_in_place: true, ..cursor });
}

/// Takes any walk, one cell at a time.
#[inline(always)]
fn run_walk<K: Launchable<D>, const D: usize>(kernel: &K, cursor: Cursor<D>, sheet: &Sheet) {
    let (down, right) = ([sheet.row_step, 0], [0, sheet.step]);
    let (lines, outer, cells, inner, mut first, step) = match sheet.walk {
        Walk::Rows | Walk::RowsInTurn => (sheet.rows, down, sheet.length, right, 0, 1),
        Walk::Columns => (sheet.length, right, sheet.rows, down, 0, 1),
        Walk::Diagonals { first } => (sheet.rows, down, sheet.length, [0, 1], first, sheet.step),
    };
    let moved = |index: Index<D>, by: [i64; 2], times: i64| {
        let index = index.shifted(D - 1, by[1] * times);
        if D > 1 { index.shifted(D - 2, by[0] * times) } else { index }
    };
    for line in 0..lines as i64 {
        let start = moved(cursor.index, outer, line);
        let mut position = first;
        while position < cells as i64 {
            run_cell(kernel, cursor, moved(start, inner, position));
            position += step;
        }
        first = if first == 0 { step - 1 } else { first - 1 };
    }
}

#[inline(always)]
fn run_proved<K: Launchable<D>, const D: usize>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    _: &mut RowValues<K, D>,
) {
    let cursor = Cursor::new(sheet.start.narrow(), slots, frame, Mode::Proved, Stage::Apply);
    match (sheet.walk, sheet.step) {
        (Walk::Rows, 1) if D > 2 => run_rows(kernel, cursor, sheet, |row| row),
        // The compiler would test all rows for overlap at once, find some, and vectorise none.
        (Walk::RowsInTurn, 1) if D > 1 => run_rows(kernel, cursor, sheet, black_box),
        _ => run_walk(kernel, cursor, sheet),
    }
}

#[inline(always)]
fn run_rows<K: Launchable<D>, const D: usize>(
    kernel: &K,
    cursor: Cursor<D>,
    sheet: &Sheet,
    hide: impl Fn(i64) -> i64,
) {
    if sheet.length == 0 {
        return;
    }
    for row in 0..sheet.rows as i64 {
        let start = cursor.index.shifted(D - 2, hide(row * sheet.row_step));
        for position in 0..sheet.length {
            run_cell(kernel, cursor, start.shifted(D - 1, position as i64));
        }
    }
}

#[inline(always)]
fn run_straying<K: Launchable<D>, const D: usize>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    _: &mut RowValues<K, D>,
) {
    let mode = Mode::Straying { may_stray: false };
    run_walk(kernel, Cursor::new(sheet.start.narrow(), slots, frame, mode, Stage::Apply), sheet);
}

pub(super) fn run_checked<K: Launchable<D>, const D: usize>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    _: &mut RowValues<K, D>,
) {
    let cursor = Cursor::new(sheet.start.narrow(), slots, frame, Mode::General, Stage::Apply);
    run_walk(kernel, cursor, sheet);
}

multiversion! {
    pub(super) fn proved_copies[K: Launchable<D>, const D: usize](
        kernel: &K, frame: &Frame, slots: &[Slot], sheet: &Sheet, values: &mut RowValues<K, D>
    ) = run_proved[K, D];
}

multiversion! {
    pub(super) fn straying_copies[K: Launchable<D>, const D: usize](
        kernel: &K, frame: &Frame, slots: &[Slot], sheet: &Sheet, values: &mut RowValues<K, D>
    ) = run_straying[K, D];
}

//! Copies of particles on the host.

use crate::dispatch::driver::host::caches::prefetch;
use crate::dispatch::driver::host::threads::Threads;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::rows::{OtherEnd, RowColumn, RowCopy};
use crate::dispatch::shape::parts::share;

/// So many rows stay in the first cache while the columns take their turns.
const BLOCK: usize = 128;
const SHARED_FROM: usize = 2048;

fn words(buffer: &Buffer) -> *mut u32 {
    buffer.host_pointer().expect("a CPU's buffers are on the host").cast()
}

/// # Safety
/// All rows and slots must be in their buffers. None that is written may be used by anything else.
pub(crate) unsafe fn copy(threads: &Threads, work: &RowCopy) {
    threads.on_each_if(work.count >= SHARED_FROM, &|thread, threads| {
        let own = share(work.count, thread, threads);
        for start in own.clone().step_by(BLOCK) {
            for column in work.columns {
                let copy = match (column.words, work.other) {
                    (2, _) => copy_column::<u64, u64>,
                    (_, OtherEnd::ToRows(_)) if work.is_padded => copy_column::<u32, u64>,
                    _ => copy_column::<u32, u32>,
                };
                // SAFETY: passed on to the caller.
                unsafe { copy(work, column, start..own.end.min(start + BLOCK)) };
            }
        }
    });
}

unsafe fn copy_column<T, Packed: From<T>>(
    work: &RowCopy,
    column: &RowColumn,
    rows: std::ops::Range<usize>,
) {
    let values = words(column.buffer).cast::<T>();
    let list = work.list.map(words);
    let packed = match work.other {
        OtherEnd::ToRows(buffer) | OtherEnd::FromRows(buffer) => words(buffer),
        OtherEnd::FromSlots(_) => std::ptr::null_mut(),
    };
    let &RowCopy { first, row_words, other, .. } = work;
    // The slots are far apart, so the next block's are asked for while this one is copied.
    if let Some(list) = list {
        for row in rows.end..work.count.min(rows.end + BLOCK) {
            // SAFETY: the list has an entry for each row.
            let slot = unsafe { *list.add(first + row) } as usize;
            prefetch::<2>(values.wrapping_add(slot).cast(), 1);
        }
    }
    for row in rows {
        let packed = packed.wrapping_add(row * row_words + column.place);
        // SAFETY: passed on to the caller.
        unsafe {
            let slot = values.add(list.map_or(first + row, |list| *list.add(first + row) as usize));
            match other {
                OtherEnd::ToRows(_) => packed.cast::<Packed>().write_unaligned(slot.read().into()),
                OtherEnd::FromRows(_) => slot.write(packed.cast::<T>().read_unaligned()),
                OtherEnd::FromSlots(from) => slot.write(values.add(from + row).read()),
            }
        }
    }
}

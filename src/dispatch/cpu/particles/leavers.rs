//! Brings the particles that leave the rank together, while they are in the cache.
//!
//! Each would otherwise cost a cache line of every column when it is packed, and again when an arrival takes
//! its slot.

use std::ops::Range;

use super::worker::LoopReport;
use crate::dispatch::driver::host::caches::prefetch;
use crate::dispatch::plan::particles::ParticleLoop;

/// So many particles stay in the cache.
pub(super) const STRETCH: usize = 1024;

/// Moves the marked ones of some `slots` to their end, or to the end of their tile. `swaps` is scratch.
///
/// # Safety
/// Nothing else may use those slots' particles, or the words of their marks.
pub(super) unsafe fn bring_together(
    work: &ParticleLoop,
    slots: Range<usize>,
    report: LoopReport,
    swaps: &mut [Vec<u32>; 2],
) {
    // A fault names its particle by the slot.
    if report.has_faults() {
        return;
    }
    let starts = work.tile_starts;
    let later = &starts[starts.partition_point(|&start| start as usize <= slots.start)..];
    let inner = later.iter().map(|&start| start as usize).take_while(|&start| start < slots.end);
    let mut start = slots.start;
    swaps.iter_mut().for_each(Vec::clear);
    for end in inner.chain([slots.end]) {
        let tail = end - report.count_marks(start..end);
        report.set_marks(start..tail, false, &mut swaps[0]);
        report.set_marks(tail..end, true, &mut swaps[1]);
        start = end;
    }
    let columns = work.columns.iter().map(|column| {
        (
            column.buffer.host_pointer().expect("the loop is on the host"),
            column.words * size_of::<u32>(),
        )
    });
    // The id comes first, and a kernel has seldom fetched that. So it goes last.
    if let Some((ids, bytes)) = columns.clone().next() {
        for &slot in swaps.iter().flatten() {
            prefetch::<1>(ids.wrapping_add(slot as usize * bytes), 1);
        }
    }
    for (values, bytes) in columns.rev() {
        // SAFETY: the caller vouches for the slots.
        unsafe { if bytes == 8 { swap::<u64>(values, swaps) } else { swap::<u32>(values, swaps) } }
    }
}

unsafe fn swap<T>(values: *mut u8, [marked, staying]: &[Vec<u32>; 2]) {
    let at = |&slot: &u32| values.cast::<T>().wrapping_add(slot as usize);
    for (one, other) in marked.iter().map(at).zip(staying.iter().map(at)) {
        // SAFETY: passed on to the caller.
        unsafe { one.swap(other) };
    }
}

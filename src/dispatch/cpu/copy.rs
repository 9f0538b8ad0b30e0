//! Runs a list of strided copies on the host.

use super::threads::{Shared, Threads, share};
use crate::dispatch::copy::{CopyList, Run};

/// Below this, waking the other threads costs more than they save.
const SHARED_FROM_BYTES: usize = 64 << 10;

const STRETCH_BYTES: usize = 4096;

/// # Safety
/// The list's sources must be readable from `from` and its targets writable from `to`, and no one
/// else may write the former or use the latter meanwhile.
pub(crate) unsafe fn copy(threads: &Threads, list: &CopyList, from: *const u8, to: *mut u8) {
    let (from, to) = (Shared(from.cast_mut()), Shared(to));
    let nest = if list.unit == 8 { nest::<u64> } else { nest::<u32> };
    // The faces of a halo share cache lines, so they advance together.
    let is_halo = from.get() == to.get();
    let stretches =
        if is_halo { list.bytes() / STRETCH_BYTES / list.blocks.len().max(1) } else { 1 };
    threads.on_each_if(list.bytes() >= SHARED_FROM_BYTES, &|thread, threads| {
        let stretches = stretches.max(1).next_multiple_of(threads);
        for stretch in share(stretches, thread, threads) {
            for block in &list.blocks {
                let (outer, unit) = (block.runs[0], list.unit as isize);
                let turns = share(outer.count, stretch, stretches);
                let skipped = turns.start as isize;
                let from =
                    from.get().wrapping_offset((block.from + skipped * outer.from_stride) * unit);
                let to = to.get().wrapping_offset((block.to + skipped * outer.to_stride) * unit);
                // SAFETY: these turns are a part of the block that no other thread has.
                unsafe { nest(Run { count: turns.len(), ..outer }, &block.runs[1..], from, to) };
            }
        }
    });
}

/// Message buffers are bytes, so nothing here assumes alignment.
unsafe fn nest<Unit>(run: Run, inner: &[Run], from: *const u8, to: *mut u8) {
    let (from, to) = (from.cast::<Unit>(), to.cast::<Unit>());
    let turns = (0..run.count as isize).map(|turn| {
        (from.wrapping_offset(turn * run.from_stride), to.wrapping_offset(turn * run.to_stride))
    });
    // SAFETY: the loops visit the units of a block, for which the caller vouches.
    unsafe {
        match inner {
            [] if (run.from_stride, run.to_stride) == (1, 1) => {
                to.cast::<u8>()
                    .copy_from_nonoverlapping(from.cast(), run.count * size_of::<Unit>());
            }
            [] => turns.for_each(|(from, to)| to.write_unaligned(from.read_unaligned())),
            [next, rest @ ..] => {
                turns.for_each(|(from, to)| nest::<Unit>(*next, rest, from.cast(), to.cast()))
            }
        }
    }
}

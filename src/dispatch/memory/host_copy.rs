//! Runs a list of strided copies on the host.

use super::copy_list::{CopyList, CopyLoop};
use crate::dispatch::driver::host::threads::{Shared, Threads};
use crate::dispatch::shape::parts::share;

/// Below this, waking the other threads costs more than they save.
const SHARED_FROM_BYTES: usize = 64 << 10;

const STRETCH_BYTES: usize = 4096;

impl CopyList {
    /// # Safety
    /// The list's sources must be readable from `from` and its targets writable from `to`, and no one
    /// else may write the former or use the latter meanwhile.
    pub(in crate::dispatch) unsafe fn run_on_host(
        &self,
        threads: &Threads,
        from: *const u8,
        to: *mut u8,
    ) {
        let from = Shared(from.cast_mut());
        let to = Shared(to);
        let nest = if self.unit == 8 { nest::<u64> } else { nest::<u32> };
        // The faces of a halo share cache lines, so they advance together.
        let is_halo = from.get() == to.get();
        let stretches =
            if is_halo { self.bytes() / STRETCH_BYTES / self.blocks.len().max(1) } else { 1 };
        threads.on_each_if(self.bytes() >= SHARED_FROM_BYTES, &|thread, threads| {
            let stretches = stretches.max(1).next_multiple_of(threads);
            for stretch in share(stretches, thread, threads) {
                for block in &self.blocks {
                    let outer = block.runs[0];
                    let unit = self.unit as isize;
                    let turns = share(outer.count, stretch, stretches);
                    let skipped = turns.start as isize;
                    let from = from
                        .get()
                        .wrapping_offset((block.from + skipped * outer.from_stride) * unit);
                    let to =
                        to.get().wrapping_offset((block.to + skipped * outer.to_stride) * unit);
                    // SAFETY: these turns are a part of the block that no other thread has.
                    unsafe {
                        nest(CopyLoop { count: turns.len(), ..outer }, &block.runs[1..], from, to)
                    };
                }
            }
        });
    }
}

/// Message buffers are bytes, so nothing here assumes alignment.
unsafe fn nest<Unit>(run: CopyLoop, inner: &[CopyLoop], from: *const u8, to: *mut u8) {
    let from = from.cast::<Unit>();
    let to = to.cast::<Unit>();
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

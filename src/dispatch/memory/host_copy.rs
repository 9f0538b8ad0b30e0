//! Runs a list of strided copies on the host.

use std::num::Wrapping;
use std::ops::Add;

use super::copy_list::{CopyList, CopyLoop, Effect};
use crate::dispatch::driver::host::threads::{Shared, Threads};
use crate::dispatch::shape::parts::share;
use crate::kernel::scalar::ScalarType;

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
        let nest = match (self.effect, self.unit) {
            (Effect::Copy, 16) => nest::<Copies<u128>>,
            (Effect::Copy, 8) => nest::<Copies<u64>>,
            (Effect::Copy, 2) => nest::<Copies<u16>>,
            (Effect::Copy, 1) => nest::<Copies<u8>>,
            (Effect::Copy, _) => nest::<Copies<u32>>,
            (Effect::Clear, 16) => nest::<Clears<u128>>,
            (Effect::Clear, 8) => nest::<Clears<u64>>,
            (Effect::Clear, _) => nest::<Clears<u32>>,
            (Effect::Add(ScalarType::F64) | Effect::Take(ScalarType::F64), _) => nest::<Adds<f64>>,
            (Effect::Add(ScalarType::F32) | Effect::Take(ScalarType::F32), _) => nest::<Adds<f32>>,
            (_, 8) => nest::<Adds<Wrapping<u64>>>,
            _ => nest::<Adds<Wrapping<u32>>>,
        };
        let takes = matches!(self.effect, Effect::Take(_));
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
                        nest(
                            CopyLoop { count: turns.len(), ..outer },
                            &block.runs[1..],
                            from,
                            to,
                            takes,
                        )
                    };
                }
            }
        });
    }
}

/// An effect on one type of unit.
trait Unit {
    type Value;

    /// For so many units that follow each other on both sides. The host's messages are bytes, so nothing
    /// here assumes alignment.
    unsafe fn apply(from: *mut Self::Value, to: *mut Self::Value, count: usize, takes: bool);
}

struct Copies<T>(T);
struct Clears<T>(T);
struct Adds<T>(T);

impl<T> Unit for Copies<T> {
    type Value = T;

    #[inline(always)]
    unsafe fn apply(from: *mut T, to: *mut T, count: usize, _: bool) {
        // SAFETY: passed on to the caller.
        unsafe { to.cast::<u8>().copy_from_nonoverlapping(from.cast(), count * size_of::<T>()) }
    }
}

impl<T> Unit for Clears<T> {
    type Value = T;

    #[inline(always)]
    unsafe fn apply(_: *mut T, to: *mut T, count: usize, _: bool) {
        // SAFETY: passed on to the caller.
        unsafe { to.cast::<u8>().write_bytes(0, count * size_of::<T>()) }
    }
}

impl<T: Add<Output = T>> Unit for Adds<T> {
    type Value = T;

    #[inline(always)]
    unsafe fn apply(from: *mut T, to: *mut T, count: usize, takes: bool) {
        // SAFETY: passed on to the caller.
        unsafe {
            for (from, to) in (0..count).map(|number| (from.add(number), to.add(number))) {
                to.write_unaligned(to.read_unaligned() + from.read_unaligned());
            }
            if takes {
                Clears::apply(from, from, count, false);
            }
        }
    }
}

unsafe fn nest<U: Unit>(
    run: CopyLoop,
    inner: &[CopyLoop],
    from: *mut u8,
    to: *mut u8,
    takes: bool,
) {
    let from = from.cast::<U::Value>();
    let to = to.cast::<U::Value>();
    let turns = (0..run.count as isize).map(|turn| {
        (from.wrapping_offset(turn * run.from_stride), to.wrapping_offset(turn * run.to_stride))
    });
    // SAFETY: the loops visit the units of a block, for which the caller vouches.
    unsafe {
        match inner {
            [] if run.is_row() => U::apply(from, to, run.count, takes),
            [] => turns.for_each(|(from, to)| U::apply(from, to, 1, takes)),
            [row] if row.is_row() => {
                turns.for_each(|(from, to)| U::apply(from, to, row.count, takes))
            }
            [next, rest @ ..] => {
                turns.for_each(|(from, to)| nest::<U>(*next, rest, from.cast(), to.cast(), takes))
            }
        }
    }
}

//! Writes large outputs past the cache.
//!
//! A plain store first reads its cache line from memory, which is a third of a sweep's traffic.
//! When a kernel replaces a large array whole, its rows go to a small buffer instead, and from
//! there to memory by stores that read nothing.

use super::memory::HostMemory;
use super::sweep::Sheet;
use super::threads::Threads;
use crate::dispatch::cursor::Slot;
use crate::dispatch::launch::{Launch, Range};
use crate::layout::AXES;

/// Smaller outputs are likely to be in cache when the next kernel reads them.
const STREAMED_FROM_BYTES: usize = 32 << 20;

/// In a shorter row, too many cache lines are only partly written.
const SHORTEST_ROW_BYTES: usize = 512;

const BUFFER_BYTES: usize = 2048;
const CACHE_LINE: usize = 64;
const LAST: usize = AXES - 1;

struct Stream {
    array: usize,
    element_bytes: usize,
    target: Slot,
    buffer: HostMemory,
}

pub(super) struct Streams {
    streams: Vec<Stream>,
    capacity: usize,
}

impl Streams {
    /// The streams for the outputs of `launch`, if any gains by it.
    pub(super) fn new(launch: &Launch, range: &Range) -> Option<Self> {
        let (cells, row) = (range.len(), range.shape()[LAST]);
        let mut streams = Vec::new();
        for (array, argument) in launch.arrays().iter().enumerate() {
            let element_bytes = argument.ty.element.bytes();
            if cfg!(target_arch = "x86_64")
                && cells.saturating_mul(element_bytes) >= tune("HF_FROM", STREAMED_FROM_BYTES)
                && row.saturating_mul(element_bytes) >= SHORTEST_ROW_BYTES
                && element_bytes <= BUFFER_BYTES
                && launch.overwrites(array) == Some(true)
            {
                let buffer =
                    HostMemory::zeroed(&Threads::Caller, tune("HF_BUF", BUFFER_BYTES)).ok()?;
                streams.push(Stream {
                    array,
                    element_bytes,
                    target: super::sweep::slots(launch)[array],
                    buffer,
                });
            }
        }
        let widest = streams.iter().map(|stream| stream.element_bytes).max()?;
        // A power of two, so that each stretch of a long row ends on a cache line.
        Some(Self { streams, capacity: 1 << (tune("HF_BUF", BUFFER_BYTES) / widest).ilog2() })
    }

    /// The most cells of a sheet.
    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// Visits each row of `sheet` with the streamed slots pointing at their buffers.
    pub(super) fn run(
        &mut self,
        slots: &mut [Slot],
        sheet: &Sheet,
        visit: &mut dyn FnMut(&[Slot], &Sheet),
    ) {
        assert!(sheet.length <= self.capacity);
        for row in 0..sheet.rows as i64 {
            let start = sheet.start.shifted(LAST - 1, row * sheet.row_step);
            for stream in &self.streams {
                let slot = &mut slots[stream.array];
                (slot.base, slot.origin) = (stream.buffer.pointer(), -start[LAST] as isize);
                slot.strides = [0; AXES];
            }
            visit(slots, &Sheet { start, rows: 1, ..*sheet });
            for Stream { element_bytes, target, buffer, .. } in &self.streams {
                let steps = start
                    .0
                    .iter()
                    .zip(target.strides)
                    .map(|(&at, stride)| stride.wrapping_mul(at as isize));
                let offset =
                    steps.fold(target.origin, isize::wrapping_add) * *element_bytes as isize;
                // SAFETY: the row is in the array and is this thread's, and fits in the buffer.
                unsafe {
                    stream_out(
                        buffer.pointer(),
                        target.base.offset(offset),
                        sheet.length * element_bytes,
                    )
                };
            }
        }
    }
}

pub(crate) fn tune(name: &str, default: usize) -> usize {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

impl Drop for Streams {
    fn drop(&mut self) {
        // SAFETY: every x86-64 has this. It orders the streamed stores before whatever follows.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// Copies `bytes`, streaming the whole cache lines of the target.
unsafe fn stream_out(from: *const u8, to: *mut u8, bytes: usize) {
    let head = to.align_offset(CACHE_LINE).min(bytes);
    let tail = head + (bytes - head) / CACHE_LINE * CACHE_LINE;
    // SAFETY: the three parts make up the caller's range, and the middle one is aligned.
    unsafe {
        for edge in [0..head, tail..bytes].into_iter().filter(|edge| !edge.is_empty()) {
            to.add(edge.start).copy_from_nonoverlapping(from.add(edge.start), edge.len());
        }
        #[cfg(target_arch = "x86_64")]
        for line in (head..tail).step_by(CACHE_LINE) {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
            for offset in [line, line + 16, line + 32, line + 48] {
                _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast()));
            }
        }
    }
}

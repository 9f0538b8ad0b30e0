//! Gathers neighbouring lines into rows that stay in the cache, transforms them, and scatters them.

use std::ops::Range;
use std::sync::Mutex;

use rustdct::DctNum;

use super::line::LinePlan;
use super::strided::Bundle;
use super::{BlockTransform, HostBatch};
use crate::dispatch::driver::host::caches::CACHE_LINE;
use crate::dispatch::plan::lines::{Batch, LineSpec};
use crate::error::lock;
use crate::kernel::scalar::Real;

/// A block of strided lines is this wide, since single cache lines far apart are slow to fetch.
const BLOCK_WIDTH_BYTES: usize = 256;

/// Contiguous lines come in blocks of this size, only to share the cost of finding them.
const CONTIGUOUS_BLOCK_BYTES: usize = 8 << 10;

/// Blocks of long lines are narrower, so that they take no more than this.
const MOST_BLOCK_BYTES: usize = 512 << 10;

pub(super) struct Blocks<T: DctNum> {
    line: LinePlan<T>,
    is_complex: [bool; 2],
    /// The reals of a whole line, before and after.
    reals: [usize; 2],
    /// The reals from row to row: an odd number of cache lines, so that rows fall in different sets.
    pitch: usize,
    /// The memory of threads that have finished.
    spares: Mutex<Vec<Vec<T>>>,
}

/// What one thread works in.
struct ThreadRows<'a, T> {
    /// One more than a block has lines. Each result goes to the row before its input.
    rows: &'a mut [T],
    scratch: &'a mut [T],
    scale: T,
}

impl<T: Real + DctNum> Blocks<T> {
    pub(super) fn new(spec: LineSpec) -> Self {
        let is_complex = spec.kind.is_complex();
        let numbers = spec.kind.numbers(spec.length);
        let reals = [0, 1].map(|side| numbers[side] << usize::from(is_complex[side]));
        let per_cache_line = CACHE_LINE / size_of::<T>();
        let pitch = (reals[0].max(reals[1]).div_ceil(per_cache_line) | 1) * per_cache_line;
        Self { line: LinePlan::new(spec), is_complex, reals, pitch, spares: Mutex::default() }
    }

    fn lines_per_block(&self, batch: &Batch) -> usize {
        let row_bytes = self.pitch * size_of::<T>();
        if (batch.from.step, batch.to.step) == (1, 1) {
            return (CONTIGUOUS_BLOCK_BYTES / row_bytes).max(1);
        }
        let number_bytes = size_of::<T>() << usize::from(self.is_complex == [true; 2]);
        (MOST_BLOCK_BYTES / row_bytes).clamp(1, BLOCK_WIDTH_BYTES / number_bytes)
    }

    /// Calls `before` with the number of each line.
    ///
    /// # Safety
    /// `from` must be readable and `to` writable, by this thread alone.
    unsafe fn transform(
        &self,
        [from, to]: &[Bundle<T>; 2],
        work: &mut ThreadRows<T>,
        before: impl Fn(usize),
    ) {
        let pitch = self.pitch;
        let [reals_in, reals_out] = self.reals;
        let (stored, in_target) = (from.stored_reals(), to.contiguous(reals_out));
        // SAFETY: the caller vouches for the lines.
        unsafe { from.copy::<false>(&mut work.rows[pitch..], pitch) };
        for line in 0..from.lines {
            before(line);
            let (row, input) = work.rows[line * pitch..].split_at_mut(pitch);
            let output = match in_target {
                // SAFETY: this is one whole line of `to`, and `from` has been read.
                Some((start, stride)) => unsafe {
                    std::slice::from_raw_parts_mut(start.add(line * stride), reals_out)
                },
                None => &mut row[..reals_out],
            };
            input[stored..reals_in].fill(T::zero());
            self.line.transform(&mut input[..reals_in], output, work.scratch);
            if work.scale != T::one() {
                output.iter_mut().for_each(|real| *real *= work.scale);
            }
        }
        if in_target.is_none() {
            // SAFETY: the caller vouches for the lines.
            unsafe { to.copy::<true>(work.rows, pitch) };
        }
    }
}

impl<T: Real + DctNum> BlockTransform for Blocks<T> {
    fn blocks(&self, batch: &Batch) -> usize {
        batch.counts[0] * batch.counts[1] * batch.counts[2].div_ceil(self.lines_per_block(batch))
    }

    unsafe fn run(&self, all: &HostBatch, blocks: Range<usize>) {
        let batch = &all.batch;
        if blocks.is_empty() {
            return;
        }
        let [_, middles, inners] = batch.counts;
        let width = self.lines_per_block(batch);
        let row_reals = (width + 1) * self.pitch;
        let scratch_reals = self.line.scratch_reals();
        let mut memory = lock(&self.spares).pop().unwrap_or_default();
        memory.resize(memory.len().max(row_reals + scratch_reals + CACHE_LINE), T::zero());
        let unaligned = memory.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        let (rows, rest) = memory[unaligned..].split_at_mut(row_reals);
        let scale = T::of(batch.scale * self.line.factor());
        let mut work = ThreadRows { rows, scratch: &mut rest[..scratch_reals], scale };

        let per_row = inners.div_ceil(width);
        let sides = all.sides();
        let locate = |block: usize| {
            let row = block / per_row;
            let inner = block % per_row * width;
            let first = [row / middles, row % middles, inner];
            let lines = width.min(inners - inner);
            [0, 1].map(|side| Bundle::new(sides[side], self.is_complex[side], first, lines))
        };
        let is_in_place = all.split.is_none() && batch.from.buffer.id == batch.to.buffer.id;
        let arrays = if is_in_place { 1 } else { 2 };
        let mut next = locate(blocks.start);
        for block in blocks {
            let current = std::mem::replace(&mut next, locate(block + 1));
            // The next block is fetched a little for each line, while the processor computes.
            let prefetch =
                |line| next[..arrays].iter().for_each(|side| side.prefetch(line, current[0].lines));
            // SAFETY: the caller vouches for the lines of these blocks.
            unsafe { self.transform(&current, &mut work, prefetch) };
        }
        lock(&self.spares).push(memory);
    }
}

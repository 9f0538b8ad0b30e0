//! Line transforms on the host: which thread takes which lines.

mod block;
mod line;
#[cfg(target_arch = "x86_64")]
mod pairs;
mod strided;
mod transpose;

use std::ops::Range;

use self::block::Blocks;
use crate::dispatch::driver::host::threads::Threads;
use crate::dispatch::plan::lines::{Batch, LineSpec, Lines, SplitLines};
use crate::dispatch::shape::parts::share;
use crate::kernel::scalar::ScalarType;

/// Below so many numbers, waking the other threads costs more than they save.
const SHARED_FROM: usize = 1 << 13;

/// Threads take whole planes unless that gives the busiest so much more than the mean.
const WORST_IMBALANCE: f64 = 1.15;

/// A transform of either precision. It cuts a batch into blocks, in the order of its lines.
trait BlockTransform: Send + Sync {
    fn blocks(&self, batch: &Batch) -> usize;

    /// # Safety
    /// As for [`CpuLines::run`], for the lines of these blocks.
    unsafe fn run(&self, work: &HostBatch, blocks: Range<usize>);
}

pub(crate) struct CpuLines(Box<dyn BlockTransform>);

pub(crate) struct HostBatch<'a> {
    pub(crate) transform: &'a CpuLines,
    pub(crate) batch: Batch<'a>,
    pub(crate) split: Option<SplitLines<'a>>,
}

impl<'a> HostBatch<'a> {
    /// The pieces of the lines that are read, and of those that are written.
    fn sides(&self) -> [&[Lines<'a>]; 2] {
        let mut sides = [&self.batch.from, &self.batch.to].map(std::slice::from_ref);
        if let Some(SplitLines { pieces, are_read }) = &self.split {
            sides[usize::from(!are_read)] = pieces;
        }
        sides
    }

    /// # Safety
    /// As for [`CpuLines::run`], for the lines of this one of so many `parts`.
    unsafe fn run(&self, part: usize, parts: usize) {
        let CpuLines(transform) = self.transform;
        // SAFETY: passed on to the caller.
        unsafe { transform.run(self, share(transform.blocks(&self.batch), part, parts)) }
    }
}

impl CpuLines {
    /// Not generic, so that the FFT crates are compiled here and not in each user's crate.
    pub(crate) fn new(spec: LineSpec) -> Self {
        Self(match spec.scalar {
            ScalarType::F32 => Box::new(Blocks::<f32>::new(spec)),
            _ => Box::new(Blocks::<f64>::new(spec)),
        })
    }

    /// # Safety
    /// All lines must be within their buffers, and no two of a batch may overlap, except that a line
    /// may start where its own result does. No one else may write what is read or use what is written.
    pub(crate) unsafe fn run(threads: &Threads, batches: &[HostBatch]) {
        let Some(HostBatch { batch: first, .. }) = batches.first() else { return };
        let planes = first.counts[0];
        let is_large = first.lines() * first.from.stored >= SHARED_FROM;
        let busiest = planes.next_multiple_of(threads.count()) as f64 / planes as f64;
        if batches.len() > 1 && busiest <= WORST_IMBALANCE {
            return threads.on_each_if(is_large, &|thread, threads| {
                for plane in share(planes, thread, threads) {
                    // SAFETY: the plane is this thread's alone, and needs no other.
                    batches.iter().for_each(|batch| unsafe { batch.run(plane, planes) });
                }
            });
        }
        for batch in batches {
            // SAFETY: these blocks are this thread's alone.
            threads.on_each_if(is_large, &|thread, threads| unsafe { batch.run(thread, threads) });
        }
    }
}

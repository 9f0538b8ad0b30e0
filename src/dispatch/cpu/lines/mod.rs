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
use crate::dispatch::plan::lines::{Batch, LineSpec};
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
    unsafe fn run(&self, batch: &Batch, blocks: Range<usize>);
}

pub(crate) struct CpuLines(Box<dyn BlockTransform>);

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
    pub(crate) unsafe fn run(threads: &Threads, batches: &[(&Self, Batch)]) {
        let Some((_, first)) = batches.first() else { return };
        let planes = first.counts[0];
        let is_large = first.lines() * first.from.stored >= SHARED_FROM;
        let busiest = planes.next_multiple_of(threads.count()) as f64 / planes as f64;
        if batches.len() > 1 && busiest <= WORST_IMBALANCE {
            return threads.on_each_if(is_large, &|thread, threads| {
                for plane in share(planes, thread, threads) {
                    for (Self(transform), batch) in batches {
                        let blocks = share(transform.blocks(batch), plane, planes);
                        // SAFETY: the plane is this thread's alone, and needs no other.
                        unsafe { transform.run(batch, blocks) };
                    }
                }
            });
        }
        for (Self(transform), batch) in batches {
            threads.on_each_if(is_large, &|thread, threads| {
                let blocks = share(transform.blocks(batch), thread, threads);
                // SAFETY: these blocks are this thread's alone.
                unsafe { transform.run(batch, blocks) };
            });
        }
    }
}

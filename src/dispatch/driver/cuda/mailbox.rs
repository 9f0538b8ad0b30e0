//! Brings small results to the host with one kernel, whose stores the host watches for.
//!
//! That takes less than half the time of a copy and a wait for its stream.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::api::{Handle, Status};
use super::batch::Batches;
use super::card::Card;
use super::compile::Code;
use super::memory::{Pinned, allocation_of};

use crate::dispatch::driver::memory::GpuMemory;
use crate::error::{Result, bail};

/// As `mailbox.ptx` has it.
const MOST_SOURCES: usize = 8;
const MOST_BYTES: usize = 16 << 10;
const THREADS: u32 = 512;

/// After this long the host also asks whether the card has failed, and lets other threads run.
const LONGEST_SPIN: Duration = Duration::from_micros(200);

pub(super) struct Mailbox {
    card: &'static Card,
    code: Code,
    /// All zeros between two reads.
    cells: Pinned,
    arrived: Vec<u32>,
}

impl Mailbox {
    pub(super) fn new(card: &'static Card) -> Result<Self> {
        let code = card.written_code(include_str!("mailbox.ptx"), "halofield_mailbox", THREADS)?;
        Ok(Self { card, code, cells: Pinned::zeroed(card, 2 * MOST_BYTES)?, arrived: Vec::new() })
    }

    pub(super) fn can_take(sources: &[(&GpuMemory, usize)]) -> bool {
        let bytes: usize = sources.iter().map(|(_, bytes)| bytes).sum();
        let are_words = sources.iter().all(|(_, bytes)| bytes.is_multiple_of(4));
        (1..=MOST_BYTES).contains(&bytes) && sources.len() <= MOST_SOURCES && are_words
    }

    /// Adds the kernel to the open batch.
    pub(super) fn send(&mut self, batches: &mut Batches, sources: &[(&GpuMemory, usize)]) {
        assert!(Self::can_take(sources));
        let mut parameters = [[0; 3]; MOST_SOURCES];
        let mut words = 0;
        for (own, &(source, bytes)) in parameters.iter_mut().zip(sources) {
            let target = self.cells.address + 8 * words;
            *own = [allocation_of(source).1, target as u64, bytes as u64 / 4];
            words += bytes / 4;
        }
        self.arrived.resize(words, 0);
        batches.push(self.code, sources.len(), parameters.into_iter().flatten());
    }

    /// Waits for what was sent on `stream`.
    pub(super) fn receive(&mut self, stream: Handle) -> Result<&[u8]> {
        // SAFETY: the cells are aligned and at least so many, and the card stores each as a whole.
        let cells: &[AtomicU64] =
            unsafe { std::slice::from_raw_parts(self.cells.pointer().cast(), self.arrived.len()) };
        let mut start = None;
        for (cell, word) in cells.iter().zip(&mut self.arrived) {
            while cell.load(Ordering::Acquire) == 0 {
                if start.get_or_insert_with(Instant::now).elapsed() < LONGEST_SPIN {
                    std::hint::spin_loop();
                    continue;
                }
                let api = self.card.enter();
                // SAFETY: the stream exists.
                match unsafe { (api.query_stream)(stream) } {
                    Status::NOT_READY => std::thread::yield_now(),
                    Status::SUCCESS if cell.load(Ordering::Acquire) == 0 => {
                        bail!(Device, "the GPU has ended its work, but its result has not come")
                    }
                    status => api.check(status)?,
                }
            }
            *word = cell.load(Ordering::Relaxed) as u32;
        }
        cells.iter().for_each(|cell| cell.store(0, Ordering::Relaxed));
        Ok(bytemuck::cast_slice(&self.arrived))
    }
}

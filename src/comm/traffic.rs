//! What a rank has sent.

use std::ops::Sub;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::buffer::Buffer;
use super::communicator::Communicator;

/// What one rank has sent to others, from [`Communicator::traffic`]. Subtract an earlier one to get
/// that of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The messages, those within collective calls too.
    pub messages: u64,
    /// The reductions, gathers and barriers for which it has waited for all ranks of a group.
    pub reductions: u64,
    /// The bytes that went from one GPU's memory to another's.
    pub device_to_device: u64,
    /// The other bytes, which were in the host's memory.
    pub through_host: u64,
    /// Those of either kind that MPI carried.
    pub over_mpi: u64,
}

impl Sub for Traffic {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            messages: self.messages - earlier.messages,
            reductions: self.reductions - earlier.reductions,
            device_to_device: self.device_to_device - earlier.device_to_device,
            through_host: self.through_host - earlier.through_host,
            over_mpi: self.over_mpi - earlier.over_mpi,
        }
    }
}

#[derive(Default)]
pub(super) struct Counters {
    messages: AtomicU64,
    reductions: AtomicU64,
    device_to_device: AtomicU64,
    through_host: AtomicU64,
    over_mpi: AtomicU64,
}

impl Counters {
    pub(super) fn count_message(&self, data: &Buffer, is_over_mpi: bool) {
        let bytes = data.len() as u64;
        let way = if data.is_on_host() { &self.through_host } else { &self.device_to_device };
        self.messages.fetch_add(1, Relaxed);
        way.fetch_add(bytes, Relaxed);
        self.over_mpi.fetch_add(if is_over_mpi { bytes } else { 0 }, Relaxed);
    }

    pub(super) fn count_reduction(&self) {
        self.reductions.fetch_add(1, Relaxed);
    }
}

impl Communicator {
    /// What this rank has sent so far, in all its groups. It does not communicate.
    ///
    /// ```
    /// halofield::Job::new().ranks(2).try_run(|context| {
    ///     let ranks = context.communicator();
    ///     let before = ranks.traffic();
    ///     ranks.barrier()?;
    ///     assert_eq!((ranks.traffic() - before).messages, 1);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), halofield::Error>(())
    /// ```
    pub fn traffic(&self) -> Traffic {
        let sent = &self.endpoint().sent;
        Traffic {
            messages: sent.messages.load(Relaxed),
            reductions: sent.reductions.load(Relaxed),
            device_to_device: sent.device_to_device.load(Relaxed),
            through_host: sent.through_host.load(Relaxed),
            over_mpi: sent.over_mpi.load(Relaxed),
        }
    }

    /// Counts bytes that reach another rank through shared memory.
    pub(crate) fn count_shared_bytes(&self, bytes: usize) {
        self.endpoint().sent.through_host.fetch_add(bytes as u64, Relaxed);
    }
}

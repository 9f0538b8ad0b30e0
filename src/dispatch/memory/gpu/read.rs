//! Brings results, and with them any kernel's fault, to the host.

use std::sync::{Arc, OnceLock};

use super::queue::Queue;
use crate::dispatch::driver::memory::GpuMemory;
use crate::error::Result;

/// A few words that come to the host with the next read, and so need no wait of their own.
pub(crate) struct DeferredRead {
    source: GpuMemory,
    words: usize,
    /// A fault of that read may have spoilt them, and so is theirs too.
    pub(crate) arrived: OnceLock<Result<Vec<u64>>>,
}

impl Queue {
    pub(crate) fn defer_read(&mut self, source: &GpuMemory, words: usize) -> Arc<DeferredRead> {
        let read =
            Arc::new(DeferredRead { source: source.clone(), words, arrived: OnceLock::new() });
        self.deferred.push(Arc::clone(&read));
        read
    }

    pub(crate) fn read_words(&mut self, source: &GpuMemory, words: usize) -> Result<Vec<u64>> {
        let mut read = Vec::new();
        self.read(source, 8 * words, &mut |bytes| read = bytemuck::pod_collect_to_vec(bytes))?;
        Ok(read)
    }

    /// Waits for everything, then lends the first `bytes` of `source` to `take`, and reports any
    /// kernel's fault.
    pub(crate) fn read(
        &mut self,
        source: &GpuMemory,
        bytes: usize,
        take: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        self.read_before(&|_| Ok(()), source, bytes, take)
    }

    /// Like [`Self::read`], while the GPU goes on with what `later` records. That may not have
    /// faults of its own, since their record is being read.
    pub(crate) fn read_before(
        &mut self,
        later: &dyn Fn(&mut Self) -> Result<()>,
        source: &GpuMemory,
        bytes: usize,
        take: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        self.spoil_tape();
        let deferred = std::mem::take(&mut self.deferred);
        let record_bytes = self.faults.bytes();
        let mut sources = vec![(&self.faults.record, record_bytes)];
        sources.extend(deferred.iter().map(|read| (&read.source, 8 * read.words)));
        sources.push((source, bytes));
        self.driver.start_download(&sources)?;
        self.driver.flush();
        later(self)?;

        let mut outcome = Ok(());
        let mut is_spoilt = false;
        let mut late = Vec::new();
        self.driver.finish_download(&mut |arrived| {
            let (record, mut rest) = arrived.split_at(record_bytes);
            for read in &deferred {
                let own = rest.split_off(..8 * read.words).expect("it was copied");
                late.push(bytemuck::pod_collect_to_vec(own));
            }
            take(rest);
            if !record.is_empty() {
                is_spoilt = record.iter().any(|&byte| byte != 0);
                outcome = self.faults.settle(record);
            }
        })?;
        if is_spoilt {
            self.driver.clear(&self.faults.record, 0..record_bytes as u64);
        }
        let outcome = self.check_fault_copies().and(outcome);
        for (read, words) in deferred.iter().zip(late) {
            read.arrived.get_or_init(|| outcome.clone().map(|()| words));
        }
        outcome
    }

    /// Waits for everything, and reports any kernel's fault.
    pub(crate) fn fence(&mut self) -> Result<()> {
        self.spoil_tape();
        if self.faults.are_possible() || !self.deferred.is_empty() {
            return self.read(&self.faults.record.clone(), 0, &mut |_| ());
        }
        self.driver.wait()?;
        self.check_fault_copies()
    }

    /// The first fault that no stream has reported. The queue must be idle.
    fn check_fault_copies(&mut self) -> Result<()> {
        let mut unreported = self.fault_copies.drain(..).filter(|copy| copy.may_have_news());
        unreported.try_for_each(|copy| copy.report())
    }
}

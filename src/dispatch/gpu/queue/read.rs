//! Brings results, and with them any kernel's fault, to the host.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{Queue, Workspace};
use crate::dispatch::gpu::fault;
use crate::dispatch::gpu::stretch::Stretch;
use crate::error::{Result, error};

/// A few words that come to the host with the next read, and so need no wait of their own.
pub(in crate::dispatch::gpu) struct Rider {
    source: Stretch,
    words: usize,
    pub(in crate::dispatch::gpu) arrived: OnceLock<Vec<u64>>,
}

impl Queue {
    pub(in crate::dispatch::gpu) fn ride(&mut self, source: &Stretch, words: usize) -> Arc<Rider> {
        let rider = Arc::new(Rider { source: source.clone(), words, arrived: OnceLock::new() });
        self.riders.push(Arc::clone(&rider));
        rider
    }

    pub(in crate::dispatch::gpu) fn read_words(
        &mut self,
        source: &Stretch,
        words: usize,
    ) -> Result<Vec<u64>> {
        let mut read = Vec::new();
        self.read(source, 8 * words, |bytes| read = bytemuck::pod_collect_to_vec(bytes))
            .map(|()| read)
    }

    /// Waits for everything, then lends the first `bytes` of `source` to `take`, and reports any kernel's fault.
    pub(in crate::dispatch::gpu) fn read(
        &mut self,
        source: &Stretch,
        bytes: usize,
        take: impl FnOnce(&[u8]),
    ) -> Result<()> {
        self.read_before(|_| Ok(()), source, bytes, take)
    }

    /// Like [`Self::read`], while the GPU goes on with what `later` records. That may not have
    /// faults of its own, since their record is being read.
    pub(in crate::dispatch::gpu) fn read_before(
        &mut self,
        later: impl FnOnce(&mut Self) -> Result<()>,
        source: &Stretch,
        bytes: usize,
        take: impl FnOnce(&[u8]),
    ) -> Result<()> {
        let riders = std::mem::take(&mut self.riders);
        let parts = riders.iter().map(|rider| (&rider.source, 8 * rider.words));
        let parts = parts.chain([(source, bytes)]);
        let total = fault::RECORD_BYTES + parts.clone().map(|(_, bytes)| bytes).sum::<usize>();
        let target = self.workspace(Workspace::ReadBack, total)?.buffers()[0].clone();
        let record_bytes = fault::RECORD_BYTES as u64;
        if self.faults.are_possible() {
            let record = self.faults.record.buffers()[0].clone();
            self.encoder().copy_buffer_to_buffer(&record, 0, &target, 0, record_bytes);
            self.encoder().clear_buffer(&record, 0, None);
        }
        let mut end = record_bytes;
        for piece in parts.flat_map(|(source, bytes)| source.pieces(0..bytes as u64)) {
            self.encoder().copy_buffer_to_buffer(
                &piece.buffer,
                piece.offset,
                &target,
                end,
                piece.bytes,
            );
            end += piece.bytes;
        }
        // So that there is a submission to wait for, even with nothing to copy.
        self.encoder();
        self.flush();
        let copied = self.in_flight.back().cloned();
        later(self)?;
        self.flush();
        let (report, is_mapped) = std::sync::mpsc::channel();
        target.map_async(wgpu::MapMode::Read, ..total as u64, move |outcome| {
            _ = report.send(outcome)
        });
        self.wait_for(copied);
        self.check()?;
        // Another thread's poll may have taken the mapping on, and still be at it.
        let _ = is_mapped.recv_timeout(Duration::from_secs(10));
        let mapped = target.get_mapped_range(..total as u64);
        let mapped =
            mapped.map_err(|cause| error!(Device, "reading from the GPU failed: {cause}"))?;
        let (record, mut data) = mapped.split_at(fault::RECORD_BYTES);
        for rider in &riders {
            let own = data.split_off(..8 * rider.words).expect("it was copied");
            rider.arrived.get_or_init(|| bytemuck::pod_collect_to_vec(own));
        }
        take(data);
        let outcome = self.faults.settle(record);
        drop(mapped);
        target.unmap();
        self.check_fault_copies().and(outcome)
    }
}

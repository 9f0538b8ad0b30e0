//! Copies between the host and the GPU.

use std::time::Duration;

use wgpu::{Buffer, BufferUsages, MapMode};

use super::Wgpu;
use super::buffers::{new_buffer, pieces};
use crate::dispatch::driver::Delivery;
use crate::dispatch::driver::memory::{GpuMemory, workspace_bytes};
use crate::error::{Error, Result, bail, error};

pub(super) const READABLE: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// A copy to the host that has been recorded.
pub(super) struct Download {
    target: Buffer,
    bytes: u64,
    /// The submission that holds it, once there is one.
    pub(super) submission: Option<wgpu::SubmissionIndex>,
}

impl Wgpu {
    pub(super) fn write_parts(&mut self, target: &GpuMemory, parts: &[&[u8]]) {
        let mut end = 0;
        for mut part in parts.iter().copied() {
            let start = end;
            end += part.len() as u64;
            for piece in pieces(target, start..end) {
                let bytes = part.split_off(..piece.bytes as usize).expect("the pieces add up");
                self.queue.write_buffer(&piece.buffer, piece.offset, bytes);
            }
        }
        // So that the next flush submits, even if nothing else is recorded.
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()));
    }

    pub(super) fn record_download(&mut self, sources: &[(&GpuMemory, usize)]) -> Result<()> {
        let bytes = sources.iter().map(|(_, bytes)| *bytes as u64).sum();
        let target = self.read_back_buffer(bytes)?;
        self.record_copies(sources, &target);
        self.download = Some(Download { target, bytes, submission: None });
        Ok(())
    }

    pub(super) fn await_download(&mut self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.submit();
        let Download { target, bytes, submission } = self.download.take().expect("one has begun");
        // An empty range cannot be mapped.
        let range = ..bytes.max(8);
        let (report, is_mapped) = std::sync::mpsc::channel();
        target.map_async(MapMode::Read, range, move |outcome| _ = report.send(outcome));
        self.wait_for(submission);
        self.error.check()?;
        // Another thread's poll may have taken the mapping on, and still be at it.
        let _ = is_mapped.recv_timeout(Duration::from_secs(10));
        take(&target.get_mapped_range(range).map_err(unreadable)?[..bytes as usize]);
        target.unmap();
        Ok(())
    }

    pub(super) fn record_delivery(&mut self, source: &GpuMemory, bytes: usize, take: Delivery) {
        let target = new_buffer(&self.device, bytes as u64, READABLE);
        self.record_copies(&[(source, bytes)], &target);
        let mapped = target.clone();
        self.encoder().map_buffer_on_submit(&target, MapMode::Read, .., move |_| {
            match mapped.get_mapped_range(..) {
                Ok(arrived) => take(Ok(&arrived[..bytes])),
                Err(cause) => take(Err(unreadable(cause))),
            }
        });
    }

    /// This opens an encoder even with nothing to copy, so that there is a submission to wait for.
    fn record_copies(&mut self, sources: &[(&GpuMemory, usize)], target: &Buffer) {
        let encoder = self.encoder();
        let mut end = 0;
        for piece in sources.iter().flat_map(|(source, bytes)| pieces(source, 0..*bytes as u64)) {
            encoder.copy_buffer_to_buffer(&piece.buffer, piece.offset, target, end, piece.bytes);
            end += piece.bytes;
        }
    }

    /// At least so many `bytes` that the host can map.
    fn read_back_buffer(&mut self, bytes: u64) -> Result<Buffer> {
        self.read_back.take_if(|old| old.size() < bytes);
        if let Some(roomy) = &self.read_back {
            return Ok(roomy.clone());
        }
        let size = workspace_bytes(bytes);
        let limit = self.device.limits().max_buffer_size;
        let made =
            (0..2).filter(|_| size <= limit).find_map(|_| self.try_buffers(size, size, READABLE));
        match made.and_then(|mut buffers| buffers.pop()) {
            Some(buffer) => Ok(self.read_back.insert(buffer).clone()),
            None => bail!(
                OutOfMemory,
                "{size} bytes are read from {} at once, which is above its limit of {limit} or \
                 its free memory; use more ranks",
                self.device.adapter_info().name
            ),
        }
    }
}

pub(super) fn unreadable(cause: impl std::fmt::Display) -> Error {
    error!(Device, "reading from the GPU failed: {cause}")
}

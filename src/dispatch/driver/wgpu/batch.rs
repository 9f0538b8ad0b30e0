//! Gathers launches into batches, each of which is one submission.

use std::sync::Arc;

use super::Wgpu;
use super::buffers::{Page, pages};
use super::compile::Compiled;
use super::timestamps::Timestamps;
use super::transfer::Download;
use crate::dispatch::driver::{Dispatch, Timer};

/// The parameters of one batch. Its size is also the most that one kernel can capture.
pub(super) const PARAMETER_BYTES: usize = 64 << 10;

/// A submission costs tens of microseconds, so a batch goes out only when it is this long, or
/// holds enough cells to keep the GPU busy while the next is recorded.
const BATCH_DISPATCHES: usize = 128;
const BATCH_CELLS: usize = 1 << 28;

/// The host runs at most this many batches ahead.
const BATCHES_IN_FLIGHT: usize = 4;

const KEPT_BIND_GROUPS: usize = 4096;

impl Wgpu {
    pub(super) fn record_launch(&mut self, dispatch: Dispatch) {
        let Dispatch { module, arrays, parameters, groups, cells, timer } = dispatch;
        let compiled: &Compiled = module.downcast_ref().expect("this driver has compiled it");
        self.time_for(timer);
        let bytes = compiled.parameter_bytes;
        let offset = self.push_parameters(parameters, bytes);

        if self.bind_groups.len() == KEPT_BIND_GROUPS {
            self.bind_groups.clear();
        }
        let key = (compiled.layout.clone(), bytes, arrays.iter().flat_map(pages).collect());
        let bind_group = self.bind_groups.entry(key).or_insert_with_key(|(.., pages)| {
            let buffer = self.parameter_buffer.clone();
            compiled.bind(&self.device, Page { buffer, offset: 0, bytes: bytes as u64 }, pages)
        });

        let encoder = self
            .encoder
            .get_or_insert_with(|| self.device.create_command_encoder(&Default::default()));
        let pass = self.pass.get_or_insert_with(|| {
            let timed = self.timer.clone().zip(self.timestamps.as_mut());
            let timestamp_writes = timed.map(|(timer, timestamps)| timestamps.around_pass(timer));
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            encoder.begin_compute_pass(&descriptor).forget_lifetime()
        });
        pass.set_pipeline(&compiled.pipeline);
        pass.set_bind_group(0, &*bind_group, &[offset as u32]);
        // An axis takes 65,535 groups. Shaders number them across both, and skip the excess.
        let rows = groups.div_ceil(0xffff);
        pass.dispatch_workgroups(groups.div_ceil(rows) as u32, rows as u32, 1);

        self.dispatches += 1;
        self.cells = self.cells.saturating_add(cells);
        if self.dispatches >= BATCH_DISPATCHES || self.cells >= BATCH_CELLS {
            self.submit();
        }
    }

    /// Adds `words` to the batch's parameters, padded to so many `bytes`, and gives their offset.
    fn push_parameters(&mut self, words: &[u64], bytes: usize) -> usize {
        let mut offset = self.parameters.len().next_multiple_of(self.parameter_alignment);
        if offset + bytes > PARAMETER_BYTES {
            self.submit();
            offset = 0;
        }
        self.parameters.resize(offset, 0);
        self.parameters.extend_from_slice(bytemuck::cast_slice(words));
        self.parameters.resize(offset + bytes, 0);
        offset
    }

    /// Timestamps are written at the ends of a pass, so each timer needs its own.
    fn time_for(&mut self, timer: Option<Arc<dyn Timer>>) {
        let address = |timer: &Arc<dyn Timer>| Arc::as_ptr(timer).addr();
        if timer.as_ref().map(address) != self.timer.as_ref().map(address) {
            self.pass = None;
            self.timer = timer;
        }
        if self.timer.is_some() {
            let new = || Timestamps::new(&self.device, self.queue.get_timestamp_period());
            if self.timestamps.get_or_insert_with(new).is_full() {
                self.resolve_timestamps();
            }
        }
    }

    pub(super) fn resolve_timestamps(&mut self) {
        let Some(mut timestamps) = self.timestamps.take() else { return };
        timestamps.note_submission();
        timestamps.copy_out(self.encoder());
        self.wait_for_all();
        timestamps.record();
        self.timestamps = Some(timestamps);
    }

    /// The encoder, for a command that is not a launch.
    pub(super) fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    pub(super) fn submit(&mut self) {
        self.pass = None;
        if let Some(encoder) = self.encoder.take() {
            if !self.parameters.is_empty() {
                self.queue.write_buffer(&self.parameter_buffer, 0, &self.parameters);
            }
            if let Some(timestamps) = &mut self.timestamps {
                timestamps.note_submission();
            }
            self.latest = self.queue.submit([encoder.finish()]);
            self.in_flight.extend(self.latest.clone());
            if let Some(Download { submission: submission @ None, .. }) = &mut self.download {
                submission.clone_from(&self.latest);
            }
        }
        self.parameters.clear();
        self.dispatches = 0;
        self.cells = 0;
        if self.in_flight.len() > BATCHES_IN_FLIGHT {
            let oldest = self.in_flight.pop_front();
            self.wait_for(oldest);
        }
    }
}

//! Times passes by the GPU's own clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wgpu::{Buffer, BufferUsages};

use super::buffers::new_buffer;
use crate::dispatch::driver::Timer;

/// The host waits for the GPU once for this many timed passes.
const PASSES: usize = 1024;

const BYTES_PER_PASS: usize = size_of::<[u64; 2]>();

pub(super) struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: Buffer,
    readable: Buffer,
    nanoseconds_per_tick: f64,
    passes: Vec<Arc<dyn Timer>>,
    /// When each of the passes that have been submitted was.
    submitted: Vec<Instant>,
}

impl Timestamps {
    pub(super) fn new(device: &wgpu::Device, nanoseconds_per_tick: f32) -> Self {
        let buffer = |usage| new_buffer(device, (PASSES * BYTES_PER_PASS) as u64, usage);
        Self {
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2 * PASSES as u32,
            }),
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readable: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            nanoseconds_per_tick: nanoseconds_per_tick.into(),
            passes: Vec::new(),
            submitted: Vec::new(),
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.passes.len() == PASSES
    }

    pub(super) fn around_pass(
        &mut self,
        timer: Arc<dyn Timer>,
    ) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = 2 * self.passes.len() as u32;
        self.passes.push(timer);
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    pub(super) fn note_submission(&mut self) {
        self.submitted.resize(self.passes.len(), Instant::now());
    }

    pub(super) fn copy_out(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.resolve_query_set(
            &self.queries,
            0..2 * self.passes.len() as u32,
            &self.resolved,
            0,
        );
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, self.resolved.size());
        encoder.map_buffer_on_submit(&self.readable, wgpu::MapMode::Read, .., drop);
    }

    /// Hands the times to the timers, once the copy has run. A broken GPU has none to give.
    pub(super) fn record(&mut self) {
        let mapped = self.readable.get_mapped_range(..);
        if let Ok(ticks) = mapped.map(|bytes| bytemuck::pod_collect_to_vec(&bytes)) {
            self.readable.unmap();
            self.record_ticks(&ticks);
        }
        self.passes.clear();
        self.submitted.clear();
    }

    fn record_ticks(&self, ticks: &[[u64; 2]]) {
        let between = |from: u64, to: u64| {
            let nanoseconds = to.saturating_sub(from) as f64 * self.nanoseconds_per_tick;
            Duration::from_nanos(nanoseconds as u64)
        };
        let since_first = |tick| between(ticks[0][0], tick);
        // wgpu does not relate the two clocks, but no pass begins before it is submitted.
        let bounds = self.submitted.iter().zip(ticks);
        let bounds = bounds.filter_map(|(at, &[begin, _])| at.checked_sub(since_first(begin)));
        let Some(first) = bounds.max() else { return };
        for (timer, &[begin, end]) in self.passes.iter().zip(ticks) {
            timer.add(first + since_first(begin), between(begin, end));
        }
    }
}

//! Batches dispatches, and waits for them only when the host needs a result.

mod memory;
mod read;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wgpu::{Buffer, BufferUsages};

pub(super) use self::memory::{STORAGE, Workspace, new_buffer};
pub(super) use self::read::Rider;
use super::fault::{self, Faults};
use super::pipeline::Pipeline;
use super::stretch::{Page, Stretch};
use super::submission::{FaultCopy, Submission, poll};
use super::timestamps::Timestamps;
use crate::dispatch::device::{Adapter, Pretence};
use crate::dispatch::profile::Piece;
use crate::error::{Error, Result, error, lock};

/// The parameters of one batch. Its size is also the most that one kernel can capture.
pub(super) const PARAMETER_BYTES: usize = 64 << 10;

/// A submission costs tens of microseconds, so a batch goes out only when it is this long, or
/// holds enough cells to keep the GPU busy while the next is recorded.
const BATCH_DISPATCHES: usize = 128;
const BATCH_CELLS: usize = 1 << 28;

/// The host runs at most this many batches ahead.
const BATCHES_IN_FLIGHT: usize = 4;

/// A thread that sleeps in the driver wakes hundreds of microseconds late, so it polls this long.
const LONGEST_SPIN: Duration = Duration::from_millis(20);

const KEPT_BIND_GROUPS: usize = 4096;

pub(super) struct Queue {
    device: wgpu::Device,
    queue: wgpu::Queue,
    adapter: Adapter,
    /// The bytes of the GPU's memory if they are known, and those of the arrays and workspaces.
    memory: Option<u64>,
    held: u64,
    pretence: Option<Pretence>,
    // Before the encoder, since it must end first.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    dispatches: usize,
    cells: usize,
    parameters: Vec<u8>,
    parameter_buffer: Buffer,
    parameter_alignment: usize,
    /// A software adapter needs the core that polling would take.
    may_spin: bool,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// Also by the size of the parameters, since wgpu makes equal layouts one.
    bind_groups: HashMap<(wgpu::BindGroupLayout, usize, Vec<Page>), wgpu::BindGroup>,
    workspaces: HashMap<Workspace, Stretch>,
    /// Small buffers for the states of reductions, kept since making one is slow.
    pub(super) spare_states: Vec<Stretch>,
    riders: Vec<Arc<Rider>>,
    pub(super) faults: Faults,
    /// Fault records that were taken out for streams, and may still have something to report.
    fault_copies: Vec<Arc<FaultCopy>>,
    latest: Option<wgpu::SubmissionIndex>,
    /// Made for the first launch that is profiled.
    timestamps: Option<Timestamps>,
    /// What the open pass is timed for.
    timed: Option<Arc<Piece>>,
    /// The first thing that wgpu has reported. Nothing can be trusted after it.
    broken: Arc<Mutex<Option<Error>>>,
}

impl Queue {
    pub(super) fn new(
        device: &wgpu::Device,
        queue: wgpu::Queue,
        adapter: Adapter,
        memory: Option<u64>,
        pretence: Option<Pretence>,
    ) -> Self {
        let broken = Arc::new(Mutex::new(None));
        let (on_error, on_loss) = (Arc::clone(&broken), Arc::clone(&broken));
        device.on_uncaptured_error(Arc::new(move |cause| {
            lock(&on_error).get_or_insert(match cause {
                wgpu::Error::OutOfMemory { .. } => error!(OutOfMemory, "the GPU's memory is full"),
                cause => error!(Device, "the GPU reports: {cause}"),
            });
        }));
        device.set_device_lost_callback(move |_, cause| {
            lock(&on_loss).get_or_insert(error!(Device, "the GPU was lost: {cause}"));
        });
        Self {
            device: device.clone(),
            queue,
            adapter,
            memory,
            held: 0,
            pretence,
            pass: None,
            encoder: None,
            dispatches: 0,
            cells: 0,
            parameters: Vec::new(),
            parameter_buffer: new_buffer(
                device,
                PARAMETER_BYTES,
                BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            ),
            parameter_alignment: device.limits().min_uniform_buffer_offset_alignment as usize,
            may_spin: device.adapter_info().device_type != wgpu::DeviceType::Cpu,
            in_flight: VecDeque::new(),
            bind_groups: HashMap::new(),
            workspaces: HashMap::new(),
            spare_states: Vec::new(),
            riders: Vec::new(),
            faults: Faults::new(Stretch::small(new_buffer(device, fault::RECORD_BYTES, STORAGE))),
            fault_copies: Vec::new(),
            latest: None,
            timestamps: None,
            timed: None,
            broken,
        }
    }

    /// Records a dispatch of `groups` groups that works on about `cells` cells.
    pub(super) fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        arrays: &[Stretch],
        words: &[u64],
        groups: usize,
        cells: usize,
    ) -> Result<()> {
        self.check()?;
        let compiled = pipeline.compiled_for(&self.device, arrays)?;
        self.time_for(Piece::being_issued());
        let bytes = pipeline.parameter_bytes;
        if self.parameters.len().next_multiple_of(self.parameter_alignment) + bytes
            > PARAMETER_BYTES
        {
            self.flush();
        }
        let offset = self.parameters.len().next_multiple_of(self.parameter_alignment);
        self.parameters.resize(offset, 0);
        self.parameters.extend_from_slice(bytemuck::cast_slice(words));
        self.parameters.resize(offset + bytes, 0);

        if self.bind_groups.len() == KEPT_BIND_GROUPS {
            self.bind_groups.clear();
        }
        let pages = arrays.iter().flat_map(Stretch::pages).collect();
        let bind_group = self.bind_groups.entry((compiled.layout.clone(), bytes, pages));
        let bind_group = bind_group.or_insert_with_key(|(.., pages)| {
            let buffer = self.parameter_buffer.clone();
            compiled.bind(&self.device, Page { buffer, offset: 0, bytes: bytes as u64 }, pages)
        });
        let encoder = self
            .encoder
            .get_or_insert_with(|| self.device.create_command_encoder(&Default::default()));
        let pass = self.pass.get_or_insert_with(|| {
            let timed = self.timed.clone().zip(self.timestamps.as_mut());
            let timestamp_writes = timed.map(|(piece, timestamps)| timestamps.around_pass(piece));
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
            self.flush();
        }
        Ok(())
    }

    /// Timestamps are written at the ends of a pass, so each timed piece needs its own.
    fn time_for(&mut self, piece: Option<Arc<Piece>>) {
        if piece.as_ref().map(Arc::as_ptr) != self.timed.as_ref().map(Arc::as_ptr) {
            (self.pass, self.timed) = (None, piece);
        }
        if self.timed.is_some() {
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
        self.idle();
        timestamps.record();
        self.timestamps = Some(timestamps);
    }

    /// Moves the faults of the launches so far to a copy that can be read without waiting for
    /// later ones.
    pub(super) fn copy_faults(&mut self) -> Option<Arc<FaultCopy>> {
        if !self.faults.are_possible() {
            return None;
        }
        self.fault_copies.retain(|copy| copy.may_have_news());
        let fresh = Faults::new(self.faults.record.clone());
        let (faults, device) = (std::mem::replace(&mut self.faults, fresh), self.device.clone());
        let copy = FaultCopy::new(&device, self.encoder(), faults);
        self.fault_copies.push(Arc::clone(&copy));
        Some(copy)
    }

    pub(super) fn submit(&mut self) -> Submission {
        let faults = self.copy_faults();
        self.flush();
        let (device, broken) = (self.device.clone(), Arc::clone(&self.broken));
        Submission { device, index: self.latest.clone(), faults, broken }
    }

    pub(super) fn report_again(&mut self, fault: Error) {
        self.fault_copies.insert(0, FaultCopy::of(fault));
    }

    /// The first fault that no stream has reported. The queue must be idle.
    fn check_fault_copies(&mut self) -> Result<()> {
        let mut unreported = self.fault_copies.drain(..).filter(|copy| copy.may_have_news());
        unreported.try_for_each(|copy| copy.report())
    }

    /// The encoder, for a command that is not a dispatch.
    pub(super) fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    pub(super) fn flush(&mut self) {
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
        }
        self.parameters.clear();
        (self.dispatches, self.cells) = (0, 0);
        if self.in_flight.len() > BATCHES_IN_FLIGHT {
            let oldest = self.in_flight.pop_front();
            self.wait_for(oldest);
        }
    }

    /// Waits for a submission, or for all. A failure is kept for the next read.
    fn wait_for(&self, submission_index: Option<wgpu::SubmissionIndex>) {
        let start = Instant::now();
        loop {
            let timeout =
                (self.may_spin && start.elapsed() < LONGEST_SPIN).then_some(Duration::ZERO);
            match poll(&self.device, submission_index.clone(), timeout) {
                Ok(true) => return,
                Ok(false) => std::thread::yield_now(),
                Err(error) => {
                    lock(&self.broken).get_or_insert(error);
                    return;
                }
            }
        }
    }

    fn check(&self) -> Result<()> {
        lock(&self.broken).clone().map_or(Ok(()), Err)
    }

    /// Writes `parts` in turn, after everything recorded so far, and before everything recorded later.
    pub(super) fn write(&mut self, target: &Stretch, parts: &[&[u8]]) -> Result<()> {
        // A write takes effect ahead of the next submission.
        self.flush();
        self.write_unused(target, parts);
        self.check()
    }

    /// Writes memory that no recorded command uses.
    pub(super) fn write_unused(&mut self, target: &Stretch, parts: &[&[u8]]) {
        let mut end = 0;
        for mut part in parts.iter().copied() {
            let start = end;
            end += part.len() as u64;
            for piece in target.pieces(start..end) {
                let bytes = part.split_off(..piece.bytes as usize).expect("the pieces add up");
                self.queue.write_buffer(&piece.buffer, piece.offset, bytes);
            }
        }
        // So that the next flush submits, even if nothing else is recorded.
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()));
    }

    /// Records that these `bytes` become zeros.
    pub(super) fn clear(&mut self, target: &Stretch, bytes: std::ops::Range<u64>) {
        for piece in target.pieces(bytes) {
            self.encoder().clear_buffer(&piece.buffer, piece.offset, Some(piece.bytes));
        }
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        if self.faults.are_possible() {
            return self.read(&self.faults.record.clone(), 0, |_| ());
        }
        self.idle();
        self.check()?;
        self.check_fault_copies()
    }

    /// Waits for everything, and reports nothing.
    pub(super) fn idle(&mut self) {
        self.flush();
        self.wait_for(None);
        self.in_flight.clear();
    }
}

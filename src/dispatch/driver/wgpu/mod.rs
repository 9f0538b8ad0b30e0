//! The driver for Vulkan, Metal and DirectX, through wgpu.

mod adapter;
mod batch;
mod buffers;
mod compile;
#[cfg(target_os = "linux")]
mod import;
mod staging;
mod subgroups;
mod timestamps;
mod transfer;
#[cfg(any(target_os = "linux", windows))]
mod vulkan;
mod wait;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use wgpu::{Buffer, BufferUsages};

use self::adapter::Lease;
pub(super) use self::adapter::adapters;
use self::batch::PARAMETER_BYTES;
use self::buffers::{Page, buffers_of, new_buffer, pieces};
use self::timestamps::Timestamps;
use self::transfer::Download;
use self::wait::{FirstError, Submitted};
use super::adapter::{Emulation, GpuInfo};
use super::host::memory::HostMemory;
use super::memory::GpuMemory;
use super::{
    Adopted, Delivery, Dispatch, Driver, HostCopy, Module, ShaderSource, Signal, Timer, Usage,
};
use crate::comm::Exposed;
use crate::error::Result;

struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    emulation: Option<Emulation>,
    /// A software adapter needs the core that polling would take.
    may_spin: bool,
    error: FirstError,

    // Before the encoder, since it must end first.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    /// These three are of the open batch.
    dispatches: usize,
    cells: usize,
    parameters: Vec<u8>,
    parameter_buffer: Buffer,
    parameter_alignment: usize,
    /// Also by the size of the parameters, since wgpu makes equal layouts one.
    bind_groups: HashMap<(wgpu::BindGroupLayout, usize, Vec<Page>), wgpu::BindGroup>,

    in_flight: VecDeque<wgpu::SubmissionIndex>,
    latest: Option<wgpu::SubmissionIndex>,
    read_back: Option<Buffer>,
    download: Option<Download>,
    staging: staging::Spares,

    /// Made for the first launch that is timed.
    timestamps: Option<Timestamps>,
    /// That of the open pass.
    timer: Option<Arc<dyn Timer>>,
    /// Last, so that it is given back when all buffers are gone.
    _lease: Lease,
}

pub(super) fn open(
    rank_on_node: usize,
    emulation: Option<Emulation>,
) -> Result<(GpuInfo, Box<dyn Driver>)> {
    let (info, lease) = adapter::open(rank_on_node)?;
    let device = lease.device.clone();
    let for_parameters = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
    let driver = Wgpu {
        queue: lease.queue.clone(),
        emulation,
        may_spin: !info.adapter.is_software,
        error: FirstError::of(&device),
        pass: None,
        encoder: None,
        dispatches: 0,
        cells: 0,
        parameters: Vec::new(),
        parameter_buffer: new_buffer(&device, PARAMETER_BYTES as u64, for_parameters),
        parameter_alignment: device.limits().min_uniform_buffer_offset_alignment as usize,
        bind_groups: HashMap::new(),
        in_flight: VecDeque::new(),
        latest: None,
        read_back: None,
        download: None,
        staging: Arc::default(),
        timestamps: None,
        timer: None,
        device,
        _lease: lease,
    };
    Ok((info, Box::new(driver)))
}

impl Driver for Wgpu {
    fn allocate(&mut self, bytes: u64, usage: Usage) -> Result<Option<GpuMemory>> {
        Ok(self.allocate_buffers(bytes, usage))
    }

    fn free(&mut self, memory: &GpuMemory) {
        let is_its = |page: &Page| buffers_of(memory).contains(&page.buffer);
        self.bind_groups.retain(|(.., pages), _| !pages.iter().any(is_its));
    }

    fn upload(&mut self, target: &GpuMemory, parts: &[&[u8]]) -> Result<()> {
        self.write_parts(target, parts);
        self.error.check()
    }

    fn clear(&mut self, target: &GpuMemory, bytes: Range<u64>) {
        for piece in pieces(target, bytes) {
            self.encoder().clear_buffer(&piece.buffer, piece.offset, Some(piece.bytes));
        }
    }

    fn start_download(&mut self, sources: &[(&GpuMemory, usize)]) -> Result<()> {
        self.error.check()?;
        self.record_download(sources)
    }

    fn finish_download(&mut self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.await_download(take)
    }

    fn download_later(&mut self, source: &GpuMemory, bytes: usize, take: Delivery) {
        self.record_delivery(source, bytes, take);
    }

    fn stage_out(&mut self, source: &GpuMemory, bytes: Range<u64>) -> Result<Arc<dyn Exposed>> {
        self.copy_to_staging(source, bytes)
    }

    fn staging_room(&mut self, _: &GpuMemory, bytes: u64) -> Result<Arc<dyn Exposed>> {
        self.room_in_staging(bytes)
    }

    fn stage_in(
        &mut self,
        room: &dyn Exposed,
        target: &GpuMemory,
        bytes: Range<u64>,
    ) -> Result<()> {
        self.copy_from_staging(room, target, bytes)
    }

    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    fn adopt(&mut self, memory: &Arc<HostMemory>, bytes: usize) -> Option<Adopted> {
        #[cfg(target_os = "linux")]
        return Some(Box::new(import::import(&self.device, memory, bytes)?));
        #[cfg(not(target_os = "linux"))]
        None
    }

    fn copy_with_host(
        &mut self,
        memory: &GpuMemory,
        copies: &[HostCopy],
        outbound: bool,
    ) -> Result<Box<dyn Signal>> {
        copies.iter().for_each(|copy| self.copy_with_imported(memory, copy, outbound));
        let end = self.signal();
        self.error.check().map(|()| end)
    }

    fn compile(&mut self, source: &ShaderSource) -> Result<Module> {
        Ok(Arc::new(compile::compile(&self.device, source)?))
    }

    fn launch(&mut self, dispatch: Dispatch) -> Result<()> {
        self.error.check().map(|()| self.record_launch(dispatch))
    }

    fn flush(&mut self) {
        self.submit();
    }

    fn signal(&mut self) -> Box<dyn Signal> {
        self.submit();
        Box::new(Submitted {
            device: self.device.clone(),
            index: self.latest.clone(),
            error: self.error.clone(),
        })
    }

    /// All streams share one queue.
    fn follow(&mut self, _: &dyn Signal) {}

    fn wait(&mut self) -> Result<()> {
        self.wait_for_all();
        self.error.check()
    }

    fn report_times(&mut self) {
        self.resolve_timestamps();
    }
}

#[cfg(test)]
mod tests {
    use crate::ErrorKind;
    use crate::prelude::*;

    #[test]
    fn every_wait_for_a_lost_gpu_ends_with_an_error() -> crate::Result<()> {
        if super::adapters().is_empty() {
            // A machine may have CUDA alone.
            return Device::cuda(0).map(drop);
        }
        let device = Device::wgpu(0)?;
        let mut x = DeviceArray::<u32>::zeros(&device, [9])?;
        let stream = crate::Stream::new(&device);
        let mut count = || {
            parallel_for("count", RangePolicy::from_count(9)?.on(&stream), kernel!(|i| x[i] += 1))
        };
        count()?;
        let queue = crate::error::lock(&device.gpu_handle().expect("it is one").queue);
        let driver: &dyn std::any::Any = &*queue.driver;
        driver.downcast_ref::<super::Wgpu>().expect("it is this driver").device.destroy();
        drop(queue);
        let waits = [device.fence(), count(), stream.record().wait()];
        for outcome in waits.into_iter().chain([x.to_vec().map(drop)]) {
            let error = outcome.expect_err("the GPU is gone");
            assert_eq!(error.kind(), ErrorKind::Device);
            assert!(error.to_string().contains("the GPU was lost"), "{error}");
        }
        // It is not handed to the next user.
        drop((x, stream, device));
        assert_eq!(DeviceArray::from_slice(&Device::wgpu(0)?, [2], &[3, 4])?.to_vec()?, [3, 4]);
        Ok(())
    }
}

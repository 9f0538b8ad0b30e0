//! The GPU back end, on wgpu.

mod adapter;
mod bind;
mod boxes;
mod buffer;
mod compile;
mod fault;
mod grid;
mod lines;
mod particles;
mod pipeline;
mod queue;
mod range;
mod reduce;
mod scan;
mod sort;
mod stretch;
mod subgroups;
mod submission;
mod timestamps;
#[cfg(any(target_os = "linux", windows))]
mod vulkan;
mod wgsl;
mod windows;

use std::sync::{Arc, Mutex};

pub(crate) use self::adapter::adapters;
pub(crate) use self::buffer::{CopyTable, GpuBuffer};
pub(crate) use self::lines::GpuLines;
use self::pipeline::Pipelines;
use self::queue::Queue;
pub(crate) use self::reduce::GpuReduction;
pub(crate) use self::submission::Submission;
use super::device::{Adapter, Pretence};
use crate::error::{Error, Result, lock};

/// One open GPU.
pub(crate) struct Gpu {
    adapter: Adapter,
    device: wgpu::Device,
    limits: wgpu::Limits,
    narrowest_subgroup: usize,
    has_timestamps: bool,
    queue: Mutex<Queue>,
    pipelines: Mutex<Pipelines>,
    /// Held over a series of dispatches that pass results through the workspaces.
    workspace_turn: Mutex<()>,
    /// Last, so that it is given back when all buffers are gone.
    lease: adapter::Lease,
}

impl Gpu {
    pub(crate) fn open(rank_on_node: usize, pretence: Option<Pretence>) -> Result<Self> {
        let use_extras = pretence != Some(Pretence::NoExtras);
        let (mut adapter, lease) = adapter::open(rank_on_node)?;
        let (device, queue) = (lease.device.clone(), lease.queue.clone());
        adapter.has_subgroups &= use_extras;
        let queue = Mutex::new(Queue::new(&device, queue, adapter.clone(), lease.memory, pretence));
        Ok(Self {
            adapter,
            limits: device.limits(),
            narrowest_subgroup: device.adapter_info().subgroup_min_size.max(1) as usize,
            has_timestamps: use_extras
                && device.features().contains(wgpu::Features::TIMESTAMP_QUERY),
            device,
            queue,
            pipelines: Mutex::default(),
            workspace_turn: Mutex::default(),
            lease,
        })
    }

    pub(crate) fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// A name that tells it from the node's other GPUs, and the bytes of its own memory.
    pub(crate) fn memory(&self) -> Option<(&str, u64)> {
        Some((&self.lease.address, self.lease.memory?))
    }

    /// The most threads of a group.
    pub(crate) fn largest_group(&self) -> usize {
        self.limits
            .max_compute_invocations_per_workgroup
            .min(self.limits.max_compute_workgroup_size_x) as usize
    }

    /// The bytes of a group's own memory.
    pub(crate) fn most_scratch(&self) -> usize {
        self.limits.max_compute_workgroup_storage_size as usize
    }

    pub(crate) fn flush(&self) {
        lock(&self.queue).flush();
    }

    pub(crate) fn fence(&self) -> Result<()> {
        lock(&self.queue).fence()
    }

    /// Keeps the faults of the launches so far out of the next [`Submission`].
    pub(crate) fn set_faults_aside(&self) {
        lock(&self.queue).copy_faults();
    }

    /// Gives a kernel's fault to the next read, from a reader that cannot return it.
    pub(crate) fn report_again(&self, fault: Error) {
        lock(&self.queue).report_again(fault);
    }

    /// Starts the launches that are batched, and gives the means to wait for just those.
    pub(crate) fn submit(&self) -> Submission {
        lock(&self.queue).submit()
    }

    pub(crate) fn has_timestamps(&self) -> bool {
        self.has_timestamps
    }

    /// Waits for the timed launches, and gives their times to the profile.
    pub(crate) fn resolve_timestamps(&self) {
        lock(&self.queue).resolve_timestamps();
    }
}

/// A handle through which buffers keep their GPU open.
type Shared = Arc<Gpu>;

#[cfg(test)]
mod tests {
    use crate::ErrorKind;
    use crate::prelude::*;

    #[test]
    fn every_wait_for_a_lost_gpu_ends_with_an_error() -> crate::Result<()> {
        let device = Device::gpu(0)?;
        let (mut x, stream) =
            (DeviceArray::<u32>::zeros(&device, [9])?, crate::Stream::new(&device));
        let mut count = || {
            parallel_for("count", RangePolicy::from_count(9)?.on(&stream), kernel!(|i| x[i] += 1))
        };
        count()?;
        device.as_gpu().expect("it is one").device.destroy();
        let waits = [device.fence(), count(), stream.record().wait()];
        for outcome in waits.into_iter().chain([x.to_vec().map(drop)]) {
            let error = outcome.expect_err("the GPU is gone");
            assert_eq!(error.kind(), ErrorKind::Device);
            assert!(error.to_string().contains("the GPU was lost"), "{error}");
        }
        // It is not handed to the next user.
        drop((x, stream, device));
        assert_eq!(DeviceArray::from_slice(&Device::gpu(0)?, [2], &[3, 4])?.to_vec()?, [3, 4]);
        Ok(())
    }
}

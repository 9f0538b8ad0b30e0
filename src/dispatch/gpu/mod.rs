//! The GPU back end, on wgpu.

mod adapter;
mod bind;
mod buffer;
mod fault;
mod grid;
mod pipeline;
mod queue;
mod range;
mod reduce;
mod scan;
mod sort;
mod wgsl;

use std::sync::{Arc, Mutex};

pub(crate) use self::adapter::adapters;
pub(crate) use self::buffer::{CopyTable, GpuBuffer};
use self::pipeline::Pipelines;
use self::queue::Queue;
pub(crate) use self::reduce::GpuReduction;
use super::device::Adapter;
use crate::error::{Result, lock};

/// One open GPU.
pub(crate) struct Gpu {
    adapter: Adapter,
    device: wgpu::Device,
    limits: wgpu::Limits,
    narrowest_subgroup: usize,
    queue: Mutex<Queue>,
    pipelines: Mutex<Pipelines>,
    /// Held over a series of dispatches that pass results through the workspaces.
    workspace_turn: Mutex<()>,
}

impl Gpu {
    pub(crate) fn open(rank_on_node: usize, use_subgroups: bool) -> Result<Self> {
        let (mut adapter, device, queue) = adapter::open(rank_on_node)?;
        adapter.has_subgroups &= use_subgroups;
        let queue = Mutex::new(Queue::new(&device, queue));
        Ok(Self {
            adapter,
            limits: device.limits(),
            narrowest_subgroup: device.adapter_info().subgroup_min_size.max(1) as usize,
            device,
            queue,
            pipelines: Mutex::default(),
            workspace_turn: Mutex::default(),
        })
    }

    pub(crate) fn adapter(&self) -> &Adapter {
        &self.adapter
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
}

/// A handle through which buffers keep their GPU open.
type Shared = Arc<Gpu>;

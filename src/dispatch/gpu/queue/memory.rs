//! Allocates buffers, and keeps those that launches share.

use wgpu::{Buffer, BufferUsages};

use super::Queue;
use crate::dispatch::gpu::adapter::largest_array;
use crate::error::{Result, bail};

/// Buffers that the back end keeps between launches, and grows when needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::dispatch::gpu) enum Workspace {
    /// Packed cells on their way to or from the host.
    Staging,
    /// What the host can map.
    ReadBack,
    /// Each group's part of a reduction.
    Partials,
    /// The digits of exact sums, which are zero between launches.
    Digits,
    /// A sort's table of the digits in each tile.
    Counts,
}

pub(in crate::dispatch::gpu) const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

pub(in crate::dispatch::gpu) fn new_buffer(
    device: &wgpu::Device,
    bytes: usize,
    usage: BufferUsages,
) -> Buffer {
    // An empty buffer cannot be bound.
    let size = bytes.max(8) as u64;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

impl Queue {
    /// A buffer that may be too large for the GPU, which is then an error and no more.
    pub(in crate::dispatch::gpu) fn allocate(
        &mut self,
        bytes: usize,
        usage: BufferUsages,
    ) -> Result<Buffer> {
        let (name, limit) = (self.device.adapter_info().name, largest_array(&self.device.limits()));
        if bytes as u64 > limit {
            bail!(
                OutOfMemory,
                "an array of {bytes} bytes is above the {limit} that one array on {name} can \
                 hold; share it among more ranks, or use f32"
            );
        }
        for _ in 0..2 {
            let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
            let buffer = new_buffer(&self.device, bytes, usage);
            if pollster::block_on(scope.pop()).is_none() {
                return Ok(buffer);
            }
            // Arrays that were dropped are freed only when the launches that use them have run.
            self.idle();
        }
        bail!(
            OutOfMemory,
            "{name} has no room for an array of {bytes} more bytes; use more GPUs, or a smaller grid"
        )
    }

    pub(in crate::dispatch::gpu) fn workspace(
        &mut self,
        workspace: Workspace,
        bytes: usize,
    ) -> Result<Buffer> {
        match self.workspaces.get(&workspace) {
            Some(old) if old.size() >= bytes as u64 => return Ok(old.clone()),
            _ => self.workspaces.remove(&workspace).iter().for_each(|old| self.forget(old)),
        }
        let mappable = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let usage = if workspace == Workspace::ReadBack { mappable } else { STORAGE };
        // Small ones grow in steps, so that they soon stop growing.
        let bytes = if bytes < 1 << 24 { bytes.next_power_of_two().max(1 << 16) } else { bytes };
        let buffer = self.allocate(bytes, usage)?;
        self.workspaces.insert(workspace, buffer.clone());
        Ok(buffer)
    }

    /// Lets go of a buffer, so that its memory is freed once the launches that use it have run.
    pub(in crate::dispatch::gpu) fn forget(&mut self, buffer: &Buffer) {
        self.bind_groups.retain(|(.., buffers), _| !buffers.contains(buffer));
    }
}

//! Allocates buffers, and keeps those that launches share.

use wgpu::{Buffer, BufferUsages};

use super::Queue;
use crate::dispatch::device::Pretence;
use crate::dispatch::gpu::adapter::largest_binding;
use crate::dispatch::gpu::stretch::{Stretch, page_bytes};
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

/// A last page must hold at least one of the widest values that a shader loads.
const WIDEST_VALUE: u64 = 16;

/// Bindings that are made small for a test still hold so many bytes.
const LEAST_BINDING: u64 = 1024;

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
    /// The memory of an array, which may be too large for the GPU. That is an error and no more.
    pub(in crate::dispatch::gpu) fn allocate_array(&mut self, bytes: usize) -> Result<Stretch> {
        let (bytes, limits) = (bytes as u64, self.device.limits());
        let (binding, buffer) = (largest_binding(&limits), limits.max_buffer_size);
        let below = |bytes: u64| page_bytes(bytes.clamp(LEAST_BINDING, binding));
        match self.pretence {
            Some(Pretence::SmallBindings) => {
                self.allocate(bytes, STORAGE, below(bytes / 3 * 2), buffer)
            }
            // Two pages only: with no windows, a particle loop would run out of lavapipe's bindings.
            Some(Pretence::SmallBuffers) => {
                let page = below(bytes.saturating_sub(1));
                self.allocate(bytes, STORAGE, page, page)
            }
            _ => self.allocate(bytes, STORAGE, binding, buffer),
        }
    }

    /// One buffer if the GPU gives that, since only it has windows; else one for each page.
    fn allocate(
        &mut self,
        bytes: u64,
        usage: BufferUsages,
        binding: u64,
        largest_buffer: u64,
    ) -> Result<Stretch> {
        let (name, limit) = (self.adapter.name.clone(), self.adapter.largest_array);
        let of_memory = self.memory.map(|memory| format!(" of its {memory}")).unwrap_or_default();
        if bytes > limit {
            bail!(
                OutOfMemory,
                "an array of {bytes} bytes is above the {limit} that one array on {name} can \
                 hold; share it among more GPUs, or use f32"
            );
        }
        let size = if bytes > binding { bytes.next_multiple_of(WIDEST_VALUE) } else { bytes };
        let whole = (size <= largest_buffer).then_some(size.max(1));
        let paged = (size > binding).then(|| page_bytes(binding));
        // Some drivers grant more than they have, and then crawl or end the process.
        let may_fit = self.memory.is_none_or(|memory| self.held + size <= memory);
        for each in [whole, whole, paged, paged].into_iter().flatten().filter(|_| may_fit) {
            let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
            let buffer =
                |part| new_buffer(&self.device, each.min(size - part * each) as usize, usage);
            let buffers = (0..size.div_ceil(each).max(1)).map(buffer).collect();
            if pollster::block_on(scope.pop()).is_none() {
                let stretch = Stretch::new(buffers, binding);
                self.held += stretch.bytes();
                return Ok(stretch);
            }
            drop(buffers);
            // Arrays that were dropped are freed only when the launches that use them have run.
            self.idle();
        }
        bail!(
            OutOfMemory,
            "{name} has no room for an array of {bytes} bytes, with {}{of_memory} bytes taken by \
             this rank; use more GPUs, fewer ranks on each, or a smaller problem",
            self.held
        )
    }

    /// At least so many `bytes` of a workspace.
    pub(in crate::dispatch::gpu) fn workspace(
        &mut self,
        workspace: Workspace,
        bytes: usize,
    ) -> Result<Stretch> {
        let bytes = bytes as u64;
        match self.workspaces.get(&workspace) {
            Some(old) if old.bytes() >= bytes => return Ok(old.front(bytes)),
            _ => self.workspaces.remove(&workspace).iter().for_each(|old| self.free(old)),
        }
        // Small ones grow in steps, so that they soon stop growing.
        let size = if bytes < 1 << 24 { bytes.next_power_of_two().max(1 << 16) } else { bytes };
        let limits = self.device.limits();
        let (usage, binding) = match workspace {
            Workspace::ReadBack if size > limits.max_buffer_size => bail!(
                OutOfMemory,
                "{size} bytes are read from {} at once, above its limit of {}; use more ranks",
                self.adapter.name,
                limits.max_buffer_size
            ),
            Workspace::ReadBack => (BufferUsages::MAP_READ | BufferUsages::COPY_DST, size),
            _ => (STORAGE, largest_binding(&limits)),
        };
        let stretch = self.allocate(size, usage, binding, limits.max_buffer_size)?;
        self.workspaces.insert(workspace, stretch.clone());
        Ok(stretch)
    }

    /// Lets go of an allocation, whose memory is freed once the launches that use it have run.
    pub(in crate::dispatch::gpu) fn free(&mut self, stretch: &Stretch) {
        self.held -= stretch.bytes();
        let is_its = |buffer: &Buffer| stretch.buffers().contains(buffer);
        self.bind_groups.retain(|(.., pages), _| !pages.iter().any(|page| is_its(&page.buffer)));
    }
}

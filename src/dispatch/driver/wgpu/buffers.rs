//! An allocation as wgpu's buffers.

use std::ops::Range;
use std::sync::Arc;

use wgpu::{Buffer, BufferUsages};

use super::Wgpu;
use super::adapter::largest_binding;
use crate::dispatch::driver::Usage;
use crate::dispatch::driver::adapter::Emulation;
use crate::dispatch::driver::memory::{GpuMemory, page_bytes};

/// A last page must hold at least one of the widest values that a shader loads.
const WIDEST_VALUE: u64 = 16;

/// Bindings that are made small for a test still hold so many bytes.
const LEAST_BINDING: u64 = 1024;

/// One for all of an allocation, or one for each page.
struct Buffers(Vec<Buffer>);

/// What one binding holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Page {
    pub(super) buffer: Buffer,
    pub(super) offset: u64,
    pub(super) bytes: u64,
}

pub(super) fn buffers_of(memory: &GpuMemory) -> &[Buffer] {
    &memory.allocation.downcast_ref::<Buffers>().expect("this driver has made it").0
}

pub(super) fn pages(memory: &GpuMemory) -> impl Iterator<Item = Page> {
    let size = memory.paging().unwrap_or(memory.bytes);
    let buffers = buffers_of(memory);
    (0..memory.bytes.div_ceil(size)).map(move |number| {
        let (buffer, offset) = match buffers {
            [only] => (only, memory.start + number * size),
            several => (&several[number as usize], 0),
        };
        Page { buffer: buffer.clone(), offset, bytes: size.min(memory.bytes - number * size) }
    })
}

/// The parts of its pages that hold these `bytes`, in order.
pub(super) fn pieces(memory: &GpuMemory, bytes: Range<u64>) -> impl Iterator<Item = Page> {
    let mut end = 0;
    pages(memory).filter_map(move |page| {
        let start = end;
        end += page.bytes;
        let low = bytes.start.max(start);
        let high = bytes.end.min(end);
        (low < high).then(|| Page { offset: page.offset + low - start, bytes: high - low, ..page })
    })
}

pub(super) fn new_buffer(device: &wgpu::Device, bytes: u64, usage: BufferUsages) -> Buffer {
    // An empty buffer cannot be bound.
    let size = bytes.max(8);
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

impl Wgpu {
    /// One buffer if the GPU gives that, since only it has windows; else one for each page.
    pub(super) fn allocate_buffers(&mut self, bytes: u64, usage: Usage) -> Option<GpuMemory> {
        let (binding, largest_buffer) = self.limits_for(bytes, usage);
        let size = if bytes > binding { bytes.next_multiple_of(WIDEST_VALUE) } else { bytes };
        let whole = (size <= largest_buffer).then_some(size.max(1));
        let paged = (size > binding).then(|| page_bytes(binding));
        let storage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let mut attempts = [whole, whole, paged, paged].into_iter().flatten();
        let buffers = attempts.find_map(|each| self.try_buffers(size, each, storage))?;
        Some(GpuMemory {
            is_contiguous: buffers.len() == 1,
            start: 0,
            bytes: buffers.iter().map(Buffer::size).sum(),
            binding,
            allocation: Arc::new(Buffers(buffers)),
        })
    }

    /// The bytes of a binding and of a buffer, for an allocation of so many `bytes`.
    fn limits_for(&self, bytes: u64, usage: Usage) -> (u64, u64) {
        let limits = self.device.limits();
        let binding = largest_binding(&limits);
        let below = |bytes: u64| page_bytes(bytes.clamp(LEAST_BINDING, binding));
        match self.emulation.filter(|_| usage == Usage::Array) {
            Some(Emulation::SmallBindings) => (below(bytes / 3 * 2), limits.max_buffer_size),
            // Two pages only: with no windows, a particle loop would run out of lavapipe's bindings.
            Some(Emulation::SmallBuffers) => [below(bytes.saturating_sub(1)); 2].into(),
            _ => (binding, limits.max_buffer_size),
        }
    }

    /// So many `bytes` in buffers of at most `each`. After a failure, a second try may succeed.
    pub(super) fn try_buffers(
        &mut self,
        bytes: u64,
        each: u64,
        usage: BufferUsages,
    ) -> Option<Vec<Buffer>> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = |part| new_buffer(&self.device, each.min(bytes - part * each), usage);
        let buffers = (0..bytes.div_ceil(each).max(1)).map(buffer).collect();
        if pollster::block_on(scope.pop()).is_none() {
            return Some(buffers);
        }
        drop(buffers);
        // Arrays that were dropped are freed only when the launches that use them have run.
        self.wait_for_all();
        None
    }
}

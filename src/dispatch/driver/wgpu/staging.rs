//! Mapped buffers that messages pass through.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use wgpu::{
    Buffer, BufferTransition, BufferUsages, BufferUses, BufferView, BufferViewMut, MapMode,
};

use super::Wgpu;
use super::buffers::pieces;
use super::transfer::{READABLE, unreadable};
use super::wait::{FirstError, poll};
use crate::comm::Exposed;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::driver::{HostCopy, staging_bytes};
use crate::error::{Result, error, lock};

const WRITABLE: BufferUsages = BufferUsages::MAP_WRITE.union(BufferUsages::COPY_SRC);

/// Those that the host writes are mapped, and the others are not.
pub(super) type Spares = Arc<Mutex<Vec<Buffer>>>;

struct Outbound {
    buffer: Buffer,
    view: Arc<OnceLock<Result<BufferView>>>,
    device: wgpu::Device,
    error: FirstError,
    spares: Spares,
}

// SAFETY: the view is kept until this is dropped.
unsafe impl Exposed for Outbound {
    fn address(&self) -> Result<Option<*mut u8>> {
        if self.view.get().is_none() {
            poll(&self.device, None, Some(Duration::ZERO))?;
            self.error.check()?;
        }
        let first = |view: &BufferView| view.as_ptr().cast_mut();
        self.view.get().map(|view| view.as_ref().map(first).map_err(Clone::clone)).transpose()
    }

    fn wait(&self) -> Result<*mut u8> {
        // A wait in the driver would be for later submissions too.
        loop {
            match self.address()? {
                Some(address) => return Ok(address),
                None => std::thread::yield_now(),
            }
        }
    }

    fn is_on_host(&self) -> bool {
        true
    }
}

impl Drop for Outbound {
    fn drop(&mut self) {
        if let Some(Ok(view)) = Arc::get_mut(&mut self.view).and_then(OnceLock::take) {
            drop(view);
            self.buffer.unmap();
            lock(&self.spares).push(self.buffer.clone());
        }
    }
}

struct Inbound {
    buffer: Buffer,
    address: usize,
    view: Mutex<Option<BufferViewMut>>,
    spares: Spares,
}

impl Drop for Inbound {
    fn drop(&mut self) {
        // It is still mapped if its message has taken another way.
        if lock(&self.view).take().is_some() {
            lock(&self.spares).push(self.buffer.clone());
        }
    }
}

// SAFETY: the view is kept until the message is in the driver's hands.
unsafe impl Exposed for Inbound {
    fn address(&self) -> Result<Option<*mut u8>> {
        self.wait().map(Some)
    }

    fn wait(&self) -> Result<*mut u8> {
        Ok(std::ptr::with_exposed_provenance_mut(self.address))
    }

    fn is_on_host(&self) -> bool {
        true
    }
}

impl Wgpu {
    fn staging_buffer(&mut self, bytes: u64, usage: BufferUsages) -> Result<Buffer> {
        self.error.check()?;
        let size = staging_bytes(bytes);
        let suits = |spare: &mut Buffer| (spare.size(), spare.usage()) == (size, usage);
        if let Some(spare) = lock(&self.staging).extract_if(.., suits).next() {
            return Ok(spare);
        }
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let mapped_at_creation = usage == WRITABLE;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation };
        let buffer = self.device.create_buffer(&descriptor);
        let lack = |_| Err(error!(OutOfMemory, "the GPU cannot map {size} bytes for a message"));
        pollster::block_on(scope.pop()).map_or(Ok(buffer), lack)
    }

    pub(super) fn copy_to_staging(
        &mut self,
        source: &GpuMemory,
        bytes: Range<u64>,
    ) -> Result<Arc<dyn Exposed>> {
        let buffer = self.staging_buffer(bytes.end - bytes.start, READABLE)?;
        let encoder = self.encoder();
        let mut end = 0;
        for piece in pieces(source, bytes) {
            encoder.copy_buffer_to_buffer(&piece.buffer, piece.offset, &buffer, end, piece.bytes);
            end += piece.bytes;
        }
        let view = Arc::new(OnceLock::new());
        let (mapped, slot) = (buffer.clone(), Arc::clone(&view));
        encoder.map_buffer_on_submit(&buffer, MapMode::Read, .., move |_| {
            slot.get_or_init(|| mapped.get_mapped_range(..).map_err(unreadable));
        });
        let Self { device, error, staging, .. } = self;
        let spares = Arc::clone(staging);
        Ok(Arc::new(Outbound {
            buffer,
            view,
            device: device.clone(),
            error: error.clone(),
            spares,
        }))
    }

    pub(super) fn copy_with_imported(
        &mut self,
        memory: &GpuMemory,
        copy: &HostCopy,
        outbound: bool,
    ) {
        let buffer: &Buffer = copy.host.downcast_ref().expect("this driver has made it");
        let encoder = self.encoder();
        let mut place = copy.place as u64;
        for piece in pieces(memory, copy.bytes.clone()) {
            let ends = [(&piece.buffer, piece.offset), (buffer, place)];
            let [from, to] = if outbound { ends } else { [ends[1], ends[0]] };
            encoder.copy_buffer_to_buffer(from.0, from.1, to.0, to.1, piece.bytes);
            place += piece.bytes;
        }
        // Vulkan promises the host what was written only after this barrier.
        let for_the_host =
            outbound.then_some(BufferTransition { buffer, state: BufferUses::MAP_READ });
        encoder.transition_resources(for_the_host.into_iter(), std::iter::empty());
    }

    pub(super) fn room_in_staging(&mut self, bytes: u64) -> Result<Arc<dyn Exposed>> {
        let buffer = self.staging_buffer(bytes, WRITABLE)?;
        let mut view = buffer.get_mapped_range_mut(..).map_err(unreadable)?;
        let address = view.slice(..).as_raw_element_ptr().as_ptr().expose_provenance();
        Ok(Arc::new(Inbound {
            buffer,
            address,
            view: Mutex::new(Some(view)),
            spares: Arc::clone(&self.staging),
        }))
    }

    pub(super) fn copy_from_staging(
        &mut self,
        room: &dyn Exposed,
        target: &GpuMemory,
        bytes: Range<u64>,
    ) -> Result<()> {
        let room: &dyn Any = room;
        let Inbound { buffer, view, .. } = room.downcast_ref().expect("this driver has made it");
        *lock(view) = None;
        buffer.unmap();
        let (mapped, spares) = (buffer.clone(), Arc::downgrade(&self.staging));
        let encoder = self.encoder();
        let mut start = 0;
        for piece in pieces(target, bytes) {
            encoder.copy_buffer_to_buffer(buffer, start, &piece.buffer, piece.offset, piece.bytes);
            start += piece.bytes;
        }
        encoder.map_buffer_on_submit(buffer, MapMode::Write, .., move |outcome| {
            if let (Ok(()), Some(spares)) = (outcome, spares.upgrade()) {
                lock(&spares).push(mapped);
            }
        });
        self.error.check()
    }
}

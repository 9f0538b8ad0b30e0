//! Memory on any device.

use std::sync::atomic::{AtomicU64, Ordering};

use super::device::Device;
use super::gpu::GpuBuffer;
use crate::dispatch::driver::Usage;
use crate::dispatch::driver::host::memory::HostMemory;
use crate::dispatch::driver::host::shared::{Offer, SharedName};
use crate::error::{Result, lock};

enum Backing {
    Host(HostMemory),
    Gpu(GpuBuffer),
}

/// Bytes that start as zeros. Its owner decides who may write which of them.
pub(crate) struct Buffer {
    /// Never used again in this process.
    pub(crate) id: u64,
    pub(crate) device: Device,
    bytes: usize,
    backing: Backing,
}

impl Buffer {
    pub(crate) fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        Self::for_usage(device, bytes, Usage::Array)
    }

    pub(super) fn for_usage(device: &Device, bytes: usize, usage: Usage) -> Result<Self> {
        let backing = match device.gpu_handle() {
            Some(gpu) => Backing::Gpu(GpuBuffer::for_usage(gpu, bytes, usage)?),
            None => Backing::Host(HostMemory::zeroed(device.host_threads(), bytes)?),
        };
        Ok(Self::of(device, bytes, backing))
    }

    /// For a CPU's `device`: memory that the node's other ranks can map too, if the system has that.
    pub(crate) fn shared(device: &Device, bytes: usize) -> Option<(Self, Offer)> {
        let (memory, offer) = HostMemory::shared(device.host_threads(), bytes)?;
        Some((Self::of(device, bytes, Backing::Host(memory)), offer))
    }

    /// Such memory of another rank's, whose offer still stands.
    pub(crate) fn of_other_rank(device: &Device, name: SharedName) -> Option<Self> {
        Some(Self::of(device, name.bytes, Backing::Host(HostMemory::of_other_rank(name)?)))
    }

    fn of(device: &Device, bytes: usize, backing: Backing) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), device: device.clone(), bytes, backing }
    }

    /// Unless it is on the host.
    pub(super) fn gpu_buffer(&self) -> Option<&GpuBuffer> {
        if let Backing::Gpu(buffer) = &self.backing { Some(buffer) } else { None }
    }

    /// The buffer in `slot`, replaced by a new one with some room to spare unless it has `length`
    /// elements. Its contents are left over from its last use.
    pub(crate) fn at_least<'a>(
        slot: &'a mut Option<Self>,
        device: &Device,
        length: usize,
        element_bytes: usize,
    ) -> Result<&'a mut Self> {
        let buffer = match slot.take().filter(|old| old.bytes >= length * element_bytes) {
            Some(roomy) => roomy,
            None => Self::zeroed(device, with_room_to_grow(length) * element_bytes)?,
        };
        Ok(slot.insert(buffer))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Its first byte, if the host can address that.
    #[inline]
    pub(crate) fn host_pointer(&self) -> Option<*mut u8> {
        match &self.backing {
            Backing::Host(memory) => Some(memory.pointer()),
            Backing::Gpu(_) => None,
        }
    }

    /// # Panics
    /// If it is on the host.
    pub(in crate::dispatch) fn on_gpu(&self) -> &GpuBuffer {
        self.gpu_buffer().expect("a GPU's work uses only its own buffers")
    }

    /// Copies its first bytes to `target`. On a GPU this waits.
    ///
    /// # Safety
    /// Nothing else may write them meanwhile.
    pub(crate) unsafe fn read_front(&self, target: &mut [u8]) -> Result<()> {
        let bytes = target.len();
        assert!(bytes <= self.bytes);
        match &self.backing {
            Backing::Host(memory) => {
                // SAFETY: it has so many, and the caller vouches for the rest.
                unsafe { target.as_mut_ptr().copy_from_nonoverlapping(memory.pointer(), bytes) };
                Ok(())
            }
            Backing::Gpu(GpuBuffer { memory, gpu }) => {
                lock(&gpu.queue).read(memory, bytes, &mut |read| target.copy_from_slice(read))
            }
        }
    }

    /// Sets its first bytes.
    pub(crate) fn write_front(&mut self, source: &[u8]) -> Result<()> {
        assert!(source.len() <= self.bytes);
        match &self.backing {
            Backing::Host(memory) => {
                // SAFETY: it has so many, and is borrowed exclusively.
                unsafe { source.as_ptr().copy_to_nonoverlapping(memory.pointer(), source.len()) };
                Ok(())
            }
            Backing::Gpu(GpuBuffer { memory, gpu }) => lock(&gpu.queue).write(memory, &[source]),
        }
    }
}

/// A length that a growing array soon stops outgrowing.
pub(crate) fn with_room_to_grow(length: usize) -> usize {
    length + (length / 16).max(length.min(1 << 12)).max(64)
}

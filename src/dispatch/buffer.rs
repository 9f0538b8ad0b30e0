//! Memory on any device.

use std::sync::atomic::{AtomicU64, Ordering};

use super::copy::CopyList;
use super::cpu::{self, HostMemory};
use super::device::Device;
use super::geometry::Geometry;
use super::gpu::GpuBuffer;
use crate::error::Result;
use crate::layout::{AXES, Cells};

/// Boxes move to and from a GPU in slabs of about this size, which bounds the staging memory.
pub(crate) const SLAB_BYTES: usize = 16 << 20;

pub(crate) enum Memory {
    Host(HostMemory),
    Gpu(GpuBuffer),
}

/// Bytes that start as zeros. Its owner decides who may write which of them, so the methods that
/// copy are unsafe: each needs its list to lie within the buffer, no one else to write the cells
/// that it reads, and no one else to use the cells that it writes.
pub(crate) struct Buffer {
    /// Never used again in this process.
    pub(crate) id: u64,
    pub(crate) device: Device,
    pub(crate) memory: Memory,
}

impl Buffer {
    pub(crate) fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        let memory = match device.as_gpu() {
            Some(gpu) => Memory::Gpu(GpuBuffer::zeroed(gpu, bytes)?),
            None => Memory::Host(HostMemory::zeroed(device.host_threads(), bytes)?),
        };
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Ok(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), device: device.clone(), memory })
    }

    pub(crate) fn host_pointer(&self) -> Option<*mut u8> {
        match &self.memory {
            Memory::Host(memory) => Some(memory.pointer()),
            Memory::Gpu(_) => None,
        }
    }

    /// Runs each packing list into its bytes. On a GPU this waits, once.
    pub(crate) unsafe fn pack(&self, jobs: &mut [(&CopyList, &mut [u8])]) -> Result<()> {
        assert!(jobs.iter().all(|(list, packed)| packed.len() == list.bytes()));
        let memory = match &self.memory {
            Memory::Host(memory) => memory,
            Memory::Gpu(buffer) => return buffer.pack(jobs),
        };
        for (list, packed) in jobs {
            // SAFETY: the caller vouches for the buffer's side, and `packed` is long enough.
            unsafe {
                cpu::copy(self.device.host_threads(), list, memory.pointer(), packed.as_mut_ptr())
            };
        }
        Ok(())
    }

    /// Runs each unpacking list from its bytes.
    pub(crate) unsafe fn unpack(&self, jobs: &[(&CopyList, &[u8])]) -> Result<()> {
        assert!(jobs.iter().all(|(list, packed)| packed.len() == list.bytes()));
        let memory = match &self.memory {
            Memory::Host(memory) => memory,
            Memory::Gpu(buffer) => return buffer.unpack(jobs),
        };
        for (list, packed) in jobs {
            // SAFETY: the caller vouches for the buffer's side, and `packed` is long enough.
            unsafe {
                cpu::copy(self.device.host_threads(), list, packed.as_ptr(), memory.pointer())
            };
        }
        Ok(())
    }

    pub(crate) unsafe fn copy_within(&self, list: &CopyList) -> Result<()> {
        match &self.memory {
            // SAFETY: the caller vouches for both sides.
            Memory::Host(memory) => unsafe {
                cpu::copy(self.device.host_threads(), list, memory.pointer(), memory.pointer());
            },
            Memory::Gpu(buffer) => buffer.copy_within(list)?,
        }
        Ok(())
    }

    /// Runs `list` from another buffer, whose device shares memory with this one's.
    pub(crate) unsafe fn copy_from(&self, source: &Self, list: &CopyList) -> Result<()> {
        assert!(self.id != source.id && self.device.shares_memory_with(&source.device));
        match (&self.memory, &source.memory) {
            // SAFETY: the caller vouches for both sides.
            (Memory::Host(to), Memory::Host(from)) => unsafe {
                cpu::copy(self.device.host_threads(), list, from.pointer(), to.pointer());
            },
            (Memory::Gpu(to), Memory::Gpu(from)) => to.copy_from(from, list)?,
            _ => unreachable!("a GPU shares no memory with the host"),
        }
        Ok(())
    }

    /// Copies the cells of `part`, which lies in this buffer, to `packed` in row-major order.
    pub(crate) unsafe fn read(
        &self,
        part: &Geometry,
        element_bytes: usize,
        mut packed: &mut [u8],
    ) -> Result<()> {
        for slab in slabs(part.cells, element_bytes) {
            let list = CopyList::packing(element_bytes, part, &[slab]);
            let piece = packed.split_off_mut(..list.bytes()).expect("one element for each cell");
            // SAFETY: the slab is within `part`, for which the caller vouches.
            unsafe { self.pack(&mut [(&list, piece)])? };
        }
        Ok(())
    }

    /// The reverse of [`Self::read`].
    pub(crate) unsafe fn write(
        &self,
        part: &Geometry,
        element_bytes: usize,
        mut packed: &[u8],
    ) -> Result<()> {
        for slab in slabs(part.cells, element_bytes) {
            let list = CopyList::unpacking(element_bytes, part, &[slab]);
            let piece = packed.split_off(..list.bytes()).expect("one element for each cell");
            // SAFETY: the slab is within `part`, for which the caller vouches.
            unsafe { self.unpack(&[(&list, piece)])? };
        }
        Ok(())
    }
}

/// Cuts `cells` into boxes of bounded size that follow each other in row-major order.
pub(crate) fn slabs(cells: Cells, element_bytes: usize) -> impl Iterator<Item = Cells> {
    slabs_of_at_most(cells, SLAB_BYTES / element_bytes.max(1))
}

/// Like [`slabs`], with `room` for so many cells in each.
pub(crate) fn slabs_of_at_most(cells: Cells, mut room: usize) -> impl Iterator<Item = Cells> {
    let (shape, mut step) = (cells.shape(), [1; AXES]);
    for axis in (0..AXES).rev() {
        step[axis] = shape[axis].min(room).max(1);
        room /= shape[axis].max(1);
    }
    let corners = cells.strided(step).expect("steps are at least 1").iter();
    corners.map(move |begin| {
        Cells::between(begin, begin + step.map(|n| n as i64)).intersection(&cells)
    })
}

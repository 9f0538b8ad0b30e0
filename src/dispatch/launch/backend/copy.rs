//! Strided copies to, from and between buffers.

use super::Backend;
use crate::dispatch::gpu;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::parts::slabs;
use crate::error::Result;

/// Each of these needs its lists to lie within the buffer, no one else to write the cells that it
/// reads, and no one else to use the cells that it writes.
pub(crate) trait StridedCopies {
    /// Runs each packing list into its bytes. On a GPU this waits, once.
    unsafe fn pack(&self, jobs: &mut [(&CopyList, &mut [u8])]) -> Result<()>;

    /// Runs each unpacking list from its bytes.
    unsafe fn unpack(&self, jobs: &[(&CopyList, &[u8])]) -> Result<()>;

    unsafe fn copy_within(&self, list: &CopyList) -> Result<()>;

    /// Runs `list` from another buffer, whose device shares memory with this one's.
    unsafe fn copy_from(&self, source: &Self, list: &CopyList) -> Result<()>;

    /// Copies the cells of `part` to `packed` in row-major order.
    unsafe fn read(&self, part: &Geometry, element_bytes: usize, packed: &mut [u8]) -> Result<()>;

    /// The reverse of [`Self::read`].
    unsafe fn write(&self, part: &Geometry, element_bytes: usize, packed: &[u8]) -> Result<()>;
}

fn on_host(buffer: &Buffer) -> *mut u8 {
    buffer.host_pointer().expect("a CPU's buffers are on the host")
}

/// # Safety
/// As for [`StridedCopies`].
unsafe fn copy(target: &Buffer, source: Option<&Buffer>, list: &CopyList) -> Result<()> {
    match Backend::of(&target.device) {
        Backend::Cpu => {
            let from = on_host(source.unwrap_or(target));
            // SAFETY: the caller vouches for both sides.
            unsafe { list.run_on_host(target.device.host_threads(), from, on_host(target)) };
            Ok(())
        }
        Backend::Gpu(_) => gpu::copy::copy(target.on_gpu(), source.map(Buffer::on_gpu), list),
    }
}

impl StridedCopies for Buffer {
    unsafe fn pack(&self, jobs: &mut [(&CopyList, &mut [u8])]) -> Result<()> {
        assert!(jobs.iter().all(|(list, packed)| packed.len() == list.bytes()));
        if let Backend::Gpu(_) = Backend::of(&self.device) {
            return gpu::copy::pack(self.on_gpu(), jobs);
        }
        for (list, packed) in jobs {
            // SAFETY: the caller vouches for the buffer's side, and `packed` is long enough.
            unsafe {
                list.run_on_host(self.device.host_threads(), on_host(self), packed.as_mut_ptr())
            };
        }
        Ok(())
    }

    unsafe fn unpack(&self, jobs: &[(&CopyList, &[u8])]) -> Result<()> {
        assert!(jobs.iter().all(|(list, packed)| packed.len() == list.bytes()));
        if let Backend::Gpu(_) = Backend::of(&self.device) {
            return gpu::copy::unpack(self.on_gpu(), jobs);
        }
        for (list, packed) in jobs {
            // SAFETY: the caller vouches for the buffer's side, and `packed` is long enough.
            unsafe { list.run_on_host(self.device.host_threads(), packed.as_ptr(), on_host(self)) };
        }
        Ok(())
    }

    unsafe fn copy_within(&self, list: &CopyList) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { copy(self, None, list) }
    }

    unsafe fn copy_from(&self, source: &Self, list: &CopyList) -> Result<()> {
        assert!(self.id != source.id && self.device.shares_memory_with(&source.device));
        // SAFETY: passed on to the caller.
        unsafe { copy(self, Some(source), list) }
    }

    unsafe fn read(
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

    unsafe fn write(&self, part: &Geometry, element_bytes: usize, mut packed: &[u8]) -> Result<()> {
        for slab in slabs(part.cells, element_bytes) {
            let list = CopyList::unpacking(element_bytes, part, &[slab]);
            let piece = packed.split_off(..list.bytes()).expect("one element for each cell");
            // SAFETY: the slab is within `part`, for which the caller vouches.
            unsafe { self.unpack(&[(&list, piece)])? };
        }
        Ok(())
    }
}

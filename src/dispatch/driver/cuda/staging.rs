//! Pinned memory that messages pass through, where they cannot stay on the card.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::Cuda;
use super::event::Event;
use super::memory::{Pinned, allocation_of};
use super::streams::{INBOUND, OUTBOUND};
use crate::comm::Exposed;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::driver::staging_bytes;
use crate::error::{Result, lock};

/// Each with the end of its last copy.
pub(super) type Spares = Arc<Mutex<Vec<(Pinned, Option<Event>)>>>;

struct Staged {
    /// Until it goes back to the `spares`.
    memory: Option<Pinned>,
    copied: OnceLock<Event>,
    spares: Spares,
}

impl Staged {
    fn pointer(&self) -> *mut u8 {
        self.memory.as_ref().expect("it has not been dropped").pointer()
    }
}

// SAFETY: the memory is kept until this is dropped.
unsafe impl Exposed for Staged {
    fn address(&self) -> Result<Option<*mut u8>> {
        Ok(self.copied.get().is_none_or(Event::is_done).then(|| self.pointer()))
    }

    fn wait(&self) -> Result<*mut u8> {
        self.copied.get().map_or(Ok(()), Event::wait).map(|()| self.pointer())
    }

    fn is_on_host(&self) -> bool {
        true
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        lock(&self.spares).extend(self.memory.take().map(|memory| (memory, self.copied.take())));
    }
}

impl Cuda {
    fn staged(&self, bytes: u64) -> Result<Staged> {
        let bytes = staging_bytes(bytes) as usize;
        let is_free = |(memory, copied): &mut (Pinned, Option<Event>)| {
            memory.bytes == bytes && copied.as_ref().is_none_or(Event::is_done)
        };
        let spare = lock(&self.staging).extract_if(.., is_free).next();
        let memory = spare.map_or_else(|| Pinned::zeroed(self.card, bytes), |spare| Ok(spare.0))?;
        Ok(Staged { memory: Some(memory), copied: OnceLock::new(), spares: self.staging.clone() })
    }

    pub(super) fn copy_to_staging(
        &mut self,
        source: &GpuMemory,
        bytes: Range<u64>,
    ) -> Result<Arc<dyn Exposed>> {
        assert!(bytes.end <= source.bytes);
        let length = bytes.end - bytes.start;
        let staged = self.staged(length)?;
        let (allocation, first) = allocation_of(source);
        let stream = self.command_on(OUTBOUND, allocation, false)?;
        let api = self.card.enter();
        // SAFETY: both have so many bytes, and the staging is not used again before the copy has ended.
        api.check(unsafe {
            (api.copy_to_host)(staged.pointer(), first + bytes.start, length as usize, stream)
        })?;
        let _ = staged.copied.set(Event::after(self.card, stream)?);
        Ok(Arc::new(staged))
    }

    pub(super) fn room_in_staging(
        &mut self,
        target: &GpuMemory,
        bytes: u64,
    ) -> Result<Arc<dyn Exposed>> {
        // Ordered now, the copy will not wait for the kernels that are launched meanwhile.
        self.command_on(INBOUND, allocation_of(target).0, true)?;
        Ok(Arc::new(self.staged(bytes)?))
    }

    pub(super) fn copy_from_staging(
        &mut self,
        room: &dyn Exposed,
        target: &GpuMemory,
        bytes: Range<u64>,
    ) -> Result<()> {
        let room: &dyn Any = room;
        let staged: &Staged = room.downcast_ref().expect("this driver has made it");
        let length = (bytes.end - bytes.start) as usize;
        assert!(bytes.end <= target.bytes && staged.memory.iter().all(|own| length <= own.bytes));
        let (allocation, first) = allocation_of(target);
        let stream = self.command_on(INBOUND, allocation, true)?;
        let api = self.card.enter();
        // SAFETY: as for the copy to it.
        api.check(unsafe {
            (api.copy_to_device)(first + bytes.start, staged.pointer(), length, stream)
        })?;
        let _ = staged.copied.set(Event::after(self.card, stream)?);
        Ok(())
    }
}

//! Memory of the card, and pinned memory of the host.

use std::sync::{Arc, Mutex};

use super::Cuda;
use super::api::Status;
use super::card::Card;
use super::peer::Point;
use super::streams::Uses;
use crate::dispatch::driver::Usage;
use crate::dispatch::driver::memory::GpuMemory;
use crate::error::{ErrorKind, Result, error, lock};

/// A shader may load the first value of an array that has none.
const WIDEST_VALUE: u64 = 16;

/// `CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP`.
const SEEN_BY_KERNELS: u32 = 3;

/// The allocations that have been dropped, though commands may still use them.
pub(super) type Dropped = Arc<Mutex<Vec<Remains>>>;

pub(super) struct Remains {
    address: u64,
    is_pooled: bool,
    readers: Vec<Arc<Point>>,
}

pub(super) struct Allocation {
    pub(super) card: &'static Card,
    address: u64,
    is_pooled: bool,
    pub(super) uses: Uses,
    /// For memory of messages, the ends of other drivers' copies from it.
    pub(super) readers: Option<Mutex<Vec<Arc<Point>>>>,
    dropped: Dropped,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let readers = self.readers.iter().flat_map(|readers| std::mem::take(&mut *lock(readers)));
        let Self { address, is_pooled, .. } = *self;
        lock(&self.dropped).push(Remains { address, is_pooled, readers: readers.collect() });
    }
}

/// Also gives the address of its first byte.
pub(super) fn allocation_of(memory: &GpuMemory) -> (&Allocation, u64) {
    let allocation: &Allocation =
        memory.allocation.downcast_ref().expect("this driver has made it");
    (allocation, allocation.address + memory.start)
}

impl Cuda {
    /// Gives nothing if there is no room.
    pub(super) fn allocate_zeros(&mut self, bytes: u64, usage: Usage) -> Result<Option<GpuMemory>> {
        let api = self.card.enter();
        let bytes = bytes.max(WIDEST_VALUE);
        self.free_dropped()?;
        let stream = self.streams.current()?;
        let stream = self.streams.handle(stream);
        // Neither other cards nor other processes can map the pool's memory.
        let is_pooled = self.card.has_pools && usage != Usage::Messages;
        let mut address = 0;
        // SAFETY: they write one address.
        let mut attempt = || unsafe {
            match is_pooled {
                true => (api.allocate_in_order)(&mut address, bytes as usize, stream),
                false => (api.allocate)(&mut address, bytes as usize),
            }
        };
        let mut status = attempt();
        if status == Status::OUT_OF_MEMORY {
            // What was dropped is free only when the launches that use it have run.
            self.wait_for_all()?;
            status = attempt();
        }
        if status == Status::OUT_OF_MEMORY {
            return Ok(None);
        }
        api.check(status)?;
        let allocation = Allocation {
            card: self.card,
            address,
            is_pooled,
            uses: Uses::default(),
            readers: (usage == Usage::Messages).then(Mutex::default),
            dropped: self.dropped.clone(),
        };
        let memory = GpuMemory {
            allocation: Arc::new(allocation),
            is_contiguous: true,
            start: 0,
            bytes,
            binding: self.card.info.limits.binding_bytes,
        };
        self.set_to_zero(&memory, 0..bytes).map(|()| Some(memory))
    }

    pub(super) fn set_to_zero(
        &mut self,
        target: &GpuMemory,
        bytes: std::ops::Range<u64>,
    ) -> Result<()> {
        let (allocation, address) = allocation_of(target);
        assert!(bytes.start <= bytes.end && bytes.end <= target.bytes);
        let stream = self.stream_for(allocation, true)?;
        let api = self.card.enter();
        let count = (bytes.end - bytes.start) as usize;
        // SAFETY: the bytes are the allocation's.
        api.check(unsafe { (api.set_bytes)(address + bytes.start, 0, count, stream) })
    }

    pub(super) fn free_dropped(&mut self) -> Result<()> {
        let dropped = std::mem::take(&mut *lock(&self.dropped));
        if dropped.is_empty() {
            return Ok(());
        }
        let api = self.card.enter();
        let stream = self.streams.current()?;
        self.submit()?;
        self.join_all(stream)?;
        self.streams.count(stream);
        let stream = self.streams.handle(stream);
        // SAFETY: nothing refers to them any more, and they are freed after the commands that did.
        dropped.into_iter().try_for_each(|Remains { address, is_pooled, readers }| unsafe {
            if is_pooled {
                return api.check((api.free_in_order)(address, stream));
            }
            readers.iter().try_for_each(|reader| reader.event.wait())?;
            self.card.enter();
            api.check((api.wait_for_stream)(stream))?;
            api.check((api.free)(address))
        })
    }
}

/// Memory of the host that the card reads and writes directly, under the same address.
pub(super) struct Pinned {
    card: &'static Card,
    pub(super) address: usize,
    pub(super) bytes: usize,
}

impl Pinned {
    pub(super) fn zeroed(card: &'static Card, bytes: usize) -> Result<Self> {
        let api = card.enter();
        // SAFETY: it writes one address.
        let address = api.get(|at| unsafe { (api.allocate_pinned)(at, bytes, SEEN_BY_KERNELS) });
        let address = address.map_err(|cause| match cause.kind() {
            ErrorKind::OutOfMemory => {
                error!(OutOfMemory, "the host has no {bytes} bytes to pin for the GPU")
            }
            _ => cause,
        })?;
        let pinned = Self { card, address, bytes };
        // SAFETY: it has so many.
        unsafe { pinned.pointer().write_bytes(0, bytes) };
        Ok(pinned)
    }

    pub(super) fn pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: its owners wait for the copies that use it.
        let _ = unsafe { (self.card.enter().free_pinned)(self.address) };
    }
}

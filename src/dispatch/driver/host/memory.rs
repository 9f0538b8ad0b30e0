//! Zeroed memory on the host.

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapMut, MmapRaw};

use super::caches::CACHE_LINE;
use super::threads::{Shared, Threads};
use crate::dispatch::shape::parts::share;
use crate::error::{Result, error};

const PAGE: usize = 4096;

/// From this size on, memory is mapped, in huge pages where the system allows.
const MAPPED_FROM: usize = 1 << 20;

enum Allocation {
    Heap(Layout),
    Mapped { _mapping: MmapRaw },
}

/// Its start is aligned to a cache line, and a vector that starts in it can be loaded whole.
pub(crate) struct HostMemory {
    start: Shared<u8>,
    allocation: Allocation,
}

impl HostMemory {
    pub(crate) fn zeroed(threads: &Threads, bytes: usize) -> Result<Self> {
        let refused = || error!(OutOfMemory, "the system refused {bytes} bytes of memory");
        let padded = bytes.saturating_add(CACHE_LINE);
        if bytes < MAPPED_FROM {
            let layout = Layout::from_size_align(padded, CACHE_LINE).map_err(|_| refused())?;
            // SAFETY: the layout's size is not zero.
            let start = unsafe { alloc::alloc_zeroed(layout) };
            if start.is_null() {
                return Err(refused());
            }
            return Ok(Self { start: Shared(start), allocation: Allocation::Heap(layout) });
        }
        let stagger = next_stagger();
        let mapping = MmapRaw::from(
            MmapMut::map_anon(padded.saturating_add(stagger)).map_err(|_| refused())?,
        );
        Ok(Self::mapped(mapping, stagger).touched(threads, bytes))
    }

    pub(super) fn mapped(mapping: MmapRaw, start: usize) -> Self {
        // Only advice: without huge pages a sweep is slower, but right.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        let start = Shared(mapping.as_mut_ptr().wrapping_add(start));
        Self { start, allocation: Allocation::Mapped { _mapping: mapping } }
    }

    /// For new memory of so many `bytes`.
    pub(super) fn touched(self, threads: &Threads, bytes: usize) -> Self {
        let start = self.start;
        // A page lands near the core that touches it first, so each thread touches its own share.
        threads.on_each(&|thread, threads| {
            for offset in share(bytes, thread, threads).step_by(PAGE) {
                // SAFETY: the offset is inside the mapping and in this thread's share alone.
                unsafe { start.get().add(offset).write_volatile(0) };
            }
        });
        self
    }

    pub(crate) fn pointer(&self) -> *mut u8 {
        self.start.get()
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Allocation::Heap(layout) = self.allocation {
            // SAFETY: this is the pointer and the layout of the allocation.
            unsafe { alloc::dealloc(self.pointer(), layout) };
        }
    }
}

/// Arrays that start at the same place in a page compete for the same cache sets, so each starts a
/// little later than the last.
fn next_stagger() -> usize {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    MADE.fetch_add(1, Ordering::Relaxed) % 16 * (PAGE + 17 * CACHE_LINE)
}

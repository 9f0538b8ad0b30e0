//! Some of a GPU's memory, and the bindings that it takes.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

/// What a binding's offset is a multiple of, on any GPU.
const ALIGNMENT: u64 = 256;

/// An allocation, or a window of one.
#[derive(Clone)]
pub(crate) struct GpuMemory {
    /// In its driver's own form.
    pub(super) allocation: Arc<dyn Any + Send + Sync>,
    /// A binding can begin anywhere in it, and not only at a page.
    pub(super) is_contiguous: bool,
    pub(super) start: u64,
    pub(super) bytes: u64,
    /// The most that one binding of it holds.
    pub(super) binding: u64,
}

/// The size of the pages of what does not fit in a `binding`. A power of two, for the shaders.
pub(super) fn page_bytes(binding: u64) -> u64 {
    1 << binding.ilog2()
}

impl GpuMemory {
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn binding(&self) -> u64 {
        self.binding
    }

    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
    }

    /// The size of its pages, if it takes several bindings.
    pub(crate) fn paging(&self) -> Option<u64> {
        (self.bytes > self.binding).then(|| page_bytes(self.binding))
    }

    /// Whether a [window](Self::window) can spare a shader the choice among pages.
    pub(crate) fn has_windows(&self) -> bool {
        self.bytes > self.binding && self.is_contiguous
    }

    /// These `bytes` in one binding if that can hold them, with the elements that it leaves out at
    /// the front. Otherwise all of it.
    pub(crate) fn window(&self, bytes: Range<u64>, element_bytes: u64) -> (Self, u64) {
        // So many elements end on an aligned byte.
        let unit = element_bytes * (ALIGNMENT >> element_bytes.trailing_zeros().min(2));
        let start = bytes.start / unit * unit;
        if !self.has_windows() || bytes.end - start > self.binding {
            return (self.clone(), 0);
        }
        let bytes = self.binding.min(self.bytes - start);
        (Self { start: self.start + start, bytes, ..self.clone() }, start / element_bytes)
    }

    /// At least its first `bytes`, in as few pages as they take.
    pub(crate) fn front(&self, bytes: u64) -> Self {
        let page = page_bytes(self.binding);
        Self { bytes: bytes.max(1).next_multiple_of(page).min(self.bytes), ..self.clone() }
    }
}

/// The size of a workspace that must hold so many `bytes`. Small ones grow in steps, so that they
/// soon stop growing.
pub(crate) fn workspace_bytes(bytes: u64) -> u64 {
    if bytes < 1 << 24 { bytes.next_power_of_two().max(1 << 16) } else { bytes }
}

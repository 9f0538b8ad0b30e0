//! A stretch of a GPU's memory, and the bindings that it takes.

use std::ops::Range;
use std::sync::Arc;

use wgpu::Buffer;

/// What a binding's offset is a multiple of, on any GPU.
pub(super) const ALIGNMENT: u64 = 256;

/// What one binding holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Page {
    pub(super) buffer: Buffer,
    pub(super) offset: u64,
    pub(super) bytes: u64,
}

/// An array's memory, or a window of it.
#[derive(Clone)]
pub(super) struct Stretch {
    /// One for all of it, or one for each page.
    buffers: Arc<[Buffer]>,
    start: u64,
    bytes: u64,
    /// The most that one binding of it holds.
    binding: u64,
}

/// The size of the pages of what does not fit in a `binding`. A power of two, for the shaders.
pub(super) fn page_bytes(binding: u64) -> u64 {
    1 << binding.ilog2()
}

impl Stretch {
    pub(super) fn new(buffers: Vec<Buffer>, binding: u64) -> Self {
        let bytes = buffers.iter().map(Buffer::size).sum();
        Self { buffers: buffers.into(), start: 0, bytes, binding }
    }

    /// A buffer that surely fits in a binding.
    pub(super) fn small(buffer: Buffer) -> Self {
        let bytes = buffer.size();
        Self::new(vec![buffer], bytes)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn binding(&self) -> u64 {
        self.binding
    }

    pub(super) fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    pub(super) fn shares_memory_with(&self, other: &Self) -> bool {
        self.buffers[0] == other.buffers[0]
    }

    /// The size of its pages, if it takes several bindings.
    pub(super) fn paging(&self) -> Option<u64> {
        (self.bytes > self.binding).then(|| page_bytes(self.binding))
    }

    /// Whether a [window](Self::window) can spare a shader the choice among pages.
    pub(super) fn has_windows(&self) -> bool {
        self.bytes > self.binding && self.buffers.len() == 1
    }

    /// These `bytes` in one binding if that can hold them, with the elements that it leaves out at
    /// the front. Otherwise all of it.
    pub(super) fn window(&self, bytes: Range<u64>, element_bytes: u64) -> (Self, u64) {
        // Elements are made of words, so this many end on an aligned byte.
        let unit = element_bytes * (ALIGNMENT / 4);
        let start = bytes.start / unit * unit;
        if !self.has_windows() || bytes.end - start > self.binding {
            return (self.clone(), 0);
        }
        let bytes = self.binding.min(self.bytes - start);
        (Self { start: self.start + start, bytes, ..self.clone() }, start / element_bytes)
    }

    /// At least its first `bytes`, in as few pages as they take.
    pub(super) fn front(&self, bytes: u64) -> Self {
        let page = page_bytes(self.binding);
        Self { bytes: bytes.max(1).next_multiple_of(page).min(self.bytes), ..self.clone() }
    }

    pub(super) fn pages(&self) -> impl Iterator<Item = Page> {
        let size = self.paging().unwrap_or(self.bytes);
        (0..self.bytes.div_ceil(size)).map(move |number| {
            let (buffer, offset) = match &self.buffers[..] {
                [only] => (only, self.start + number * size),
                several => (&several[number as usize], 0),
            };
            Page { buffer: buffer.clone(), offset, bytes: size.min(self.bytes - number * size) }
        })
    }

    /// The parts of its pages that hold these `bytes`, in order.
    pub(super) fn pieces(&self, bytes: Range<u64>) -> impl Iterator<Item = Page> {
        let mut end = 0;
        self.pages().filter_map(move |page| {
            let start = end;
            end += page.bytes;
            let (low, high) = (bytes.start.max(start), bytes.end.min(end));
            (low < high).then(|| Page {
                offset: page.offset + low - start,
                bytes: high - low,
                ..page
            })
        })
    }
}

//! The memory of fields without their types, for code that is compiled once for all.

use super::storage::Storage;
use super::wide_layout::WideLayout;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::shape::geometry::Geometry;

/// This rank's part of a field, or of one component of a field.
#[derive(Clone, Copy)]
pub(crate) struct FieldMemory<'a> {
    pub(crate) layout: &'a WideLayout,
    pub(crate) buffer: &'a Buffer,
    /// It lies within the buffer. Its rows may have gaps.
    pub(crate) geometry: Geometry,
    pub(crate) element_bytes: usize,
}

impl FieldMemory<'_> {
    /// One of the `count` equal parts of each element.
    pub(crate) fn component(self, number: usize, count: usize) -> Self {
        assert!(number < count && self.element_bytes.is_multiple_of(count));
        let geometry = self.geometry.components(number..number + 1, count);
        Self { geometry, element_bytes: self.element_bytes / count, ..self }
    }
}

impl Storage {
    pub(crate) fn memory(&self) -> FieldMemory<'_> {
        let Self { ref layout, ref buffer, geometry, element_bytes, .. } = *self;
        FieldMemory { layout, buffer, geometry, element_bytes }
    }

    /// The memory, which no one else can use while the result lives. The ghosts become stale.
    pub(crate) fn memory_mut(&mut self) -> FieldMemory<'_> {
        self.outdate_ghosts();
        self.memory()
    }
}

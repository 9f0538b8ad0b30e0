//! The memory of fields without their element types, for code that is compiled once for all.

use super::storage::Storage;
use super::{Field, Layout};
use crate::dispatch::buffer::Buffer;
use crate::dispatch::geometry::Geometry;
use crate::error::Result;

/// This rank's part of a field, or of one component of a field.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a, const D: usize> {
    pub(crate) layout: &'a Layout<D>,
    pub(crate) buffer: &'a Buffer,
    /// It lies within the buffer. Its rows may have gaps.
    pub(crate) geometry: Geometry,
    pub(crate) element_bytes: usize,
}

impl<const D: usize> Values<'_, D> {
    /// One of the `count` equal parts of each element.
    pub(crate) fn component(self, number: usize, count: usize) -> Self {
        assert!(number < count && self.element_bytes.is_multiple_of(count));
        let Geometry { cells, strides, first } = self.geometry;
        let strides = strides.map(|stride| stride * count as isize);
        let geometry = Geometry { cells, strides, first: first * count as isize + number as isize };
        Self { geometry, element_bytes: self.element_bytes / count, ..self }
    }
}

impl<const D: usize> Storage<D> {
    fn values(&self) -> Values<'_, D> {
        let Self { ref layout, ref buffer, geometry, element_bytes, .. } = *self;
        Values { layout, buffer, geometry, element_bytes }
    }
}

impl<T, const D: usize> Field<T, D> {
    pub(crate) fn values(&self) -> Values<'_, D> {
        self.storage.values()
    }

    /// The values, which no one else can use while the result lives. The ghosts become stale.
    pub(crate) fn values_to_write(&mut self) -> Values<'_, D> {
        self.storage.outdate_ghosts();
        self.storage.values()
    }
}

/// A field of which only the size of an element is known.
pub(crate) struct UntypedField<const D: usize>(Storage<D>);

impl<const D: usize> UntypedField<D> {
    pub(crate) fn zeros(layout: &Layout<D>, element_bytes: usize) -> Result<Self> {
        Storage::zeroed(layout, "u8", element_bytes).map(Self)
    }

    pub(crate) fn values(&self) -> Values<'_, D> {
        self.0.values()
    }
}

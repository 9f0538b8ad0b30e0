//! A box of a buffer as an array of its own, so that a kernel can write one part of a buffer from
//! others.

use std::marker::PhantomData;

use super::arguments::{Arguments, ArrayArgument, Place};
use super::array::{Array, array_type};
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::program::Access;
use crate::kernel::value::Element;
use crate::layout::{AXES, Index, IndexBox};

/// A window of so many axes serves any array that has no more. Kernels over windows are compiled for
/// these and for all [`AXES`], which take longer to index.
pub(crate) const USUAL_AXES: usize = 3;

/// Some elements of a buffer, whatever their type.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub(crate) buffer: &'a Buffer,
    /// Its rows have no gaps.
    pub(crate) geometry: Geometry,
    pub(crate) element_bytes: usize,
}

impl<'a> Region<'a> {
    /// Itself, or if it is stored by component, one for each of those.
    pub(crate) fn parts(self) -> impl Iterator<Item = Self> + use<'a> {
        let count = self.geometry.split.count;
        (0..count).map(move |part| Self {
            buffer: self.buffer,
            geometry: self.geometry.components(part..part + 1, count),
            element_bytes: self.element_bytes / count,
        })
    }
}

/// The components of a region, indexed from 0. Those of one element follow each other on the last
/// axis, so one kernel serves all elements that are made of `S`.
pub(crate) struct Window<'a, S, const D: usize> {
    buffer: &'a Buffer,
    geometry: Geometry,
    component: PhantomData<S>,
}

impl<'a, S: Element, const D: usize> Window<'a, S, D> {
    /// # Safety
    /// The region must lie in its buffer. While the window lives, nothing else may write what is
    /// read through it, or use what is written through it; and a written region must not repeat
    /// elements.
    pub(crate) unsafe fn new(region: Region<'a>) -> Self {
        let Region { buffer, geometry, element_bytes } = region;
        assert!(!geometry.is_split());
        let components = (element_bytes / size_of::<S>()) as isize;
        let mut end = geometry.cells.end() - geometry.cells.begin();
        let mut strides = geometry.strides.map(|stride| stride * components);
        end[AXES - 1] *= components as i64;
        strides[AXES - 1] = 1;
        let cells = IndexBox::between(Index::splat(0), end);
        let first = geometry.first * components;
        Self {
            buffer,
            geometry: Geometry { cells, strides, first, ..geometry },
            component: PhantomData,
        }
    }

    pub(crate) fn indices(&self) -> IndexBox<D> {
        IndexBox::between(Index::splat(0), self.geometry.cells.end().narrow())
    }

    fn argument(&self, name: &'static str, access: Access) -> ArrayArgument<'a> {
        let ty = array_type::<S>(D, access);
        let place = Place::Device(self.buffer);
        ArrayArgument { name, ty, geometry: self.geometry, place, field: None }
    }
}

// SAFETY: whoever made the window vouches for its memory.
unsafe impl<S: Element, const D: usize> Array<D> for Window<'_, S, D> {
    type Element = S;

    fn lend<'a>(&'a self, name: &'static str, arguments: &mut Arguments<'a>) -> usize {
        arguments.array(self.argument(name, Access::Read))
    }

    fn lend_mut<'a>(
        &'a mut self,
        name: &'static str,
        access: Access,
        arguments: &mut Arguments<'a>,
    ) -> usize {
        arguments.array(self.argument(name, access))
    }
}

//! How a kernel takes hold of an attribute of particles.

use std::cell::Cell;
use std::marker::PhantomData;
use std::{fmt, ops};

use super::arguments::{Arguments, ArrayArgument, Place};
use super::array::{Handle, Owned, array_type};
use super::cursor::Cursor;
use super::port::Stage;
use super::reduce::combiner::{components, from_components};
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::lower::Capture;
use crate::kernel::program::Access;
use crate::kernel::value::Element;
use crate::layout::{Cells, Index};

/// Names an attribute whose values are `V`: what `|p| p.velocity` gives.
pub struct Attribute<V> {
    /// The column of its first scalar.
    pub(crate) column: usize,
    value: PhantomData<V>,
}

impl<V> Clone for Attribute<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Attribute<V> {}

impl<V> fmt::Debug for Attribute<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Attribute<{}>", std::any::type_name::<V>())
    }
}

impl<V: Element> Attribute<V> {
    pub(crate) fn new(column: usize) -> Self {
        Self { column, value: PhantomData }
    }

    /// Its arrays point nowhere until the loop puts its particles' columns there.
    fn capture<const WRITTEN: bool>(
        self,
        name: &'static str,
        arguments: &mut Arguments,
    ) -> AttributeHandle<V, WRITTEN> {
        let first = arguments.arrays.len();
        arguments.captures.push(Capture::Attribute(V::TYPE));
        for component in 0..V::TYPE.scalar_count() {
            arguments.columns.push((first + component, self.column + component));
            arguments.arrays.push(ArrayArgument {
                name,
                ty: array_type::<V::Component>(1, Access::Own),
                geometry: Geometry::packed(Cells::between(Index::splat(0), Index::splat(0))),
                place: Place::Host(std::ptr::null_mut()),
                field: None,
            });
        }
        AttributeHandle(first, PhantomData)
    }

    #[doc(hidden)]
    pub fn __indexed_in_kernel(
        self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments,
    ) -> AttributeHandle<V, false> {
        self.capture(name, arguments)
    }

    #[doc(hidden)]
    pub fn __written_in_kernel(
        self,
        name: &'static str,
        arguments: &mut Arguments,
    ) -> AttributeHandle<V, true> {
        self.capture(name, arguments)
    }
}

/// Names a particle's id, which is the first column and can only be read.
#[derive(Clone, Copy, Debug)]
pub struct Id;

impl Id {
    #[doc(hidden)]
    pub fn __indexed_in_kernel(
        self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments,
    ) -> AttributeHandle<u64, false> {
        Attribute::new(0).capture(name, arguments)
    }
}

/// The handle of an attribute, with the number of its first array.
#[derive(Clone, Copy)]
pub struct AttributeHandle<V, const WRITTEN: bool>(usize, PhantomData<V>);

impl<V: Element, const WRITTEN: bool> Handle<1> for AttributeHandle<V, WRITTEN> {
    type Opened<'a> = Owned<AttributeCell<'a, V, WRITTEN>>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, 1>) -> Self::Opened<'a> {
        let places = [const { Cell::new(std::ptr::null_mut()) }; KEPT_PLACES];
        let value = from_components(
            #[inline(always)]
            |component| {
                // SAFETY: the loop has checked that these arrays are columns of this type.
                let place = unsafe { cursor.own_cell(self.0 + component) };
                if component < KEPT_PLACES {
                    places[component].set(place);
                }
                // SAFETY: likewise.
                unsafe { *place }
            },
        );
        Owned(AttributeCell { value, places, cursor, first: self.0 })
    }
}

/// So many scalars are stored through the very address that they were loaded from. After a long body the compiler takes
/// a new one for another array, which overlaps, and then never runs its vector loop.
const KEPT_PLACES: usize = 12;

/// A copy of one particle's attribute, since its scalars lie apart. It is stored when the body ends.
pub struct AttributeCell<'a, V: Element, const WRITTEN: bool> {
    value: V,
    places: [Cell<*mut V::Component>; KEPT_PLACES],
    cursor: Cursor<'a, 1>,
    first: usize,
}

impl<V: Element, const WRITTEN: bool> Drop for AttributeCell<'_, V, WRITTEN> {
    #[inline(always)]
    fn drop(&mut self) {
        if WRITTEN && !matches!(self.cursor.stage, Stage::Locate) {
            for (component, &value) in components(&self.value).iter().enumerate() {
                // SAFETY: as when it was opened, and no other thread has this particle.
                unsafe {
                    match self.places.get(component) {
                        Some(place) => *place.get() = value,
                        None => *self.cursor.own_cell(self.first + component) = value,
                    }
                }
            }
        }
    }
}

impl<V: Element, const WRITTEN: bool> ops::Index<Index<1>> for AttributeCell<'_, V, WRITTEN> {
    type Output = V;

    #[inline(always)]
    fn index(&self, _: Index<1>) -> &V {
        &self.value
    }
}

impl<V: Element> ops::IndexMut<Index<1>> for AttributeCell<'_, V, true> {
    #[inline(always)]
    fn index_mut(&mut self, _: Index<1>) -> &mut V {
        &mut self.value
    }
}

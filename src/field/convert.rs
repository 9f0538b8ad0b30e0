//! Copies between a field and the host's own arrays.

use ndarray::{Array, ArrayRef, ArrayView, Dim, Dimension, Slice};

use super::view::dimension;
use super::{Field, Layout};
use crate::context::Place;
use crate::dispatch::buffer::slabs;
use crate::dispatch::closure::closure;
use crate::dispatch::parallel::parallel_for;
use crate::dispatch::policy::RangePolicy;
use crate::error::{Error, Result, bail};
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;
use crate::layout::{Index, IndexBox};

impl<T: Element, const D: usize> Field<T, D> {
    /// The field with `value(i)` in each owned cell `i`. The closure may hold any Rust: it runs on
    /// the host's threads, also for a field on a GPU.
    ///
    /// # Errors
    /// If the field does not fit in memory, or the closure panics.
    #[track_caller]
    pub fn from_fn(layout: &Layout<D>, value: impl Fn(Index<D>) -> T + Sync) -> Result<Self> {
        let (mut field, host) = (Self::zeros(layout)?, layout.context().device().host());
        if field.storage.buffer.host_pointer().is_some() {
            parallel_for(
                "from_fn",
                layout.owned(),
                closure(&mut field, |i, cell| *cell = value(i)),
            )?;
            return Ok(field);
        }
        // As on the host, also where there is no slab.
        field.storage.identity.note_local_write();
        for slab in slabs(layout.owned().widen(), size_of::<T>()) {
            let slab = IndexBox::<D>::between(slab.begin().narrow(), slab.end().narrow());
            let mut cells = vec![T::zeroed(); slab.len()];
            let work =
                closure(&mut cells, |n: Index<1>, cell| *cell = value(slab.nth(n[0] as usize)));
            parallel_for("from_fn", RangePolicy::from_count(slab.len())?.on(&host), work)?;
            field.copy_from_slice(slab, &cells)?;
        }
        Ok(field)
    }

    /// Like [`from_fn`](Self::from_fn), with the place of each point in space for its index.
    ///
    /// # Errors
    /// As for [`from_fn`](Self::from_fn).
    #[track_caller]
    pub fn from_position(
        layout: &Layout<D>,
        value: impl Fn(Vector<f64, D>) -> T + Sync,
    ) -> Result<Self> {
        Self::from_fn(layout, |index| value(layout.position(index)))
    }

    /// Sets `cells`, which this rank must own, from `values` in row-major order.
    ///
    /// # Errors
    /// If some of the cells are not owned, the length is wrong, or the device has failed.
    pub fn copy_from_slice(&mut self, cells: IndexBox<D>, values: &[T]) -> Result<()> {
        self.check_part(cells, values.len())?;
        self.storage.outdate_ghosts();
        let part = self.storage.geometry.part(cells.widen());
        // SAFETY: the cells are in the buffer, which is borrowed exclusively.
        unsafe { self.storage.buffer.write(&part, size_of::<T>(), bytemuck::cast_slice(values)) }
    }

    /// Copies `cells`, which this rank must own, to `values` in row-major order.
    ///
    /// # Errors
    /// If some of the cells are not owned, the length is wrong, or the device or an earlier kernel
    /// on it has failed.
    pub fn copy_to_slice(&self, cells: IndexBox<D>, values: &mut [T]) -> Result<()> {
        self.check_part(cells, values.len())?;
        let part = self.storage.geometry.part(cells.widen());
        // SAFETY: owned cells are in the buffer, and change only through an exclusive borrow.
        unsafe { self.storage.buffer.read(&part, size_of::<T>(), bytemuck::cast_slice_mut(values)) }
    }

    fn check_part(&self, cells: IndexBox<D>, length: usize) -> Result<()> {
        if !self.owned().covers(&cells) {
            bail!(
                InvalidInput,
                "the cells {cells} are not all among this rank's, {}",
                self.owned()
            );
        }
        if length != cells.len() {
            bail!(
                InvalidInput,
                "the box {cells} has {} cells, but the slice has {length}",
                cells.len()
            );
        }
        Ok(())
    }

    fn owned_values(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.owned().len()];
        self.copy_to_slice(self.owned(), &mut values).map(|()| values)
    }
}

/// Conversions to and from ndarray, for 1 to 6 dimensions.
impl<T: Element, const D: usize> Field<T, D>
where
    Dim<[usize; D]>: Dimension,
{
    /// The field in which each rank takes its part of `global`. It does not communicate.
    ///
    /// # Errors
    /// If the shapes differ, or the field does not fit in memory.
    #[track_caller]
    pub fn from_global(layout: &Layout<D>, global: &ArrayRef<T, Dim<[usize; D]>>) -> Result<Self> {
        let shape = layout.domain().shape();
        if global.shape() != shape {
            bail!(
                InvalidInput,
                "an array of shape {:?} cannot fill a grid of {shape:?}",
                global.shape()
            );
        }
        Self::from_fn(layout, |i| global[dimension(i.0.map(|component| component as usize))])
    }

    /// A copy of the cells that this rank owns, from any device.
    ///
    /// # Errors
    /// If the device or an earlier kernel on it has failed.
    pub fn to_local(&self) -> Result<Array<T, Dim<[usize; D]>>> {
        Array::from_shape_vec(dimension(self.owned().shape()), self.owned_values()?)
            .map_err(Error::other)
    }

    /// The whole field, on every rank. Collective.
    ///
    /// # Errors
    /// If it does not fit in memory, or another rank, the device or an earlier kernel has failed.
    pub fn to_global(&self) -> Result<Array<T, Dim<[usize; D]>>> {
        let (layout, domain) = (self.layout(), self.layout().domain());
        // The parts as they arrive, and the array that they are put in.
        let room = layout
            .context()
            .reserve(Place::Host, |_| domain.len().saturating_mul(2 * size_of::<T>()));
        let _room =
            room.map_err(|error| error.context("a whole field on every rank does not fit"))?;
        let _call = self.begin("to_global");
        let parts = layout.context().communicator().all_gather(&self.owned_values()?)?;
        let mut global = Array::from_elem(dimension(domain.shape()), T::zeroed());
        for (rank, values) in parts.iter().enumerate().filter(|(_, values)| !values.is_empty()) {
            let cells = layout.partition().owned(rank);
            let part =
                ArrayView::from_shape(dimension(cells.shape()), values).map_err(Error::other)?;
            let range =
                |axis: usize| Slice::from(cells.begin()[axis] as usize..cells.end()[axis] as usize);
            global.slice_each_axis_mut(|axis| range(axis.axis.index())).assign(&part);
        }
        Ok(global)
    }
}

//! Copies between a field and the host's own arrays.

use ndarray::{Array, ArrayRef, ArrayView, Dim, Dimension, Slice};

use super::storage::Storage;
use super::sweep::storage_of;
use super::view::dimension;
use super::{Field, Layout};
use crate::context::Place;
use crate::dispatch::capture::arguments::{self, ArrayArgument};
use crate::dispatch::capture::closure::closure;
use crate::dispatch::capture::kernel::{Launchable, Parts, baseline};
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::launch::parallel::launch_for;
use crate::dispatch::plan::policy::Extent;
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::parts::slabs;
use crate::error::{Error, Result, bail};
use crate::kernel::value::{CellValue, bytes_mut};
use crate::kernel::vector::Vector;
use crate::layout::{Cells, Index, IndexBox};

impl<T: CellValue, const D: usize> Field<T, D> {
    /// The field with `value(i)` in each owned cell `i`. The closure may hold any Rust: it runs on
    /// the host's threads, also for a field on a GPU.
    ///
    /// # Errors
    /// If the field does not fit in memory, or the closure panics.
    #[track_caller]
    pub fn from_fn(layout: &Layout<D>, value: impl Fn(Index<D>) -> T + Sync) -> Result<Self> {
        let mut field = Self::zeros(layout)?;
        fill_on_host(baseline(closure(&mut field, |i, cell| *cell = value(i))).parts())?;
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
        self.storage.check_part(cells.widen(), values.len())?;
        // SAFETY: it is borrowed exclusively.
        unsafe { self.storage.write_owned(cells.widen(), bytemuck::cast_slice(values)) }
    }

    /// Copies `cells`, which this rank must own, to `values` in row-major order.
    ///
    /// # Errors
    /// If some of the cells are not owned, the length is wrong, or the device or an earlier kernel
    /// on it has failed.
    pub fn copy_to_slice(&self, cells: IndexBox<D>, values: &mut [T]) -> Result<()> {
        self.storage.check_part(cells.widen(), values.len())?;
        // SAFETY: it copies cells of this type.
        self.storage.read_owned(cells.widen(), unsafe { bytes_mut(values) })
    }

    fn owned_values(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.owned().len()];
        self.copy_to_slice(self.owned(), &mut values).map(|()| values)
    }
}

/// Runs a closure that sets each cell of its only operand, a field on any device.
fn fill_on_host(kernel: Parts) -> Result<()> {
    let target = kernel.arguments.arrays[0];
    let field = storage_of(&target).expect("it is a field");
    let owned = field.layout.owned();
    if field.buffer.host_pointer().is_some() && !field.geometry.is_split() {
        return launch_for("from_fn", kernel, Ok(Extent::of(target.ty.dimensions, owned)));
    }
    // As on the host, also where there is no slab.
    field.identity.note_local_write();
    for slab in slabs(owned, field.element_bytes) {
        let bytes = slab.len() * field.element_bytes;
        let mut words = vec![0u64; bytes.div_ceil(8)];
        let mut arguments = kernel.arguments.clone();
        let place = arguments::Place::Host(words.as_mut_ptr().cast());
        arguments.arrays[0] =
            ArrayArgument { geometry: Geometry::packed(slab), place, field: None, ..target };
        let mut extent = Extent::of(target.ty.dimensions, slab);
        extent.settings.device = Some(field.buffer.device.host());
        launch_for("from_fn", Parts { arguments: &arguments, ..kernel }, Ok(extent))?;
        // SAFETY: the kernel has borrowed the field exclusively.
        unsafe { field.write_owned(slab, &bytemuck::cast_slice(&words)[..bytes])? };
    }
    Ok(())
}

impl Storage {
    fn check_part(&self, cells: Cells, length: usize) -> Result<()> {
        let shown = |cells| self.layout.shown(cells);
        let owned = self.layout.owned();
        if !owned.covers(&cells) {
            bail!(
                InvalidInput,
                "the cells {} are not all among this rank's, {}",
                shown(cells),
                shown(owned)
            );
        }
        if length != cells.len() {
            bail!(
                InvalidInput,
                "the box {} has {} cells, but the slice has {length}",
                shown(cells),
                cells.len()
            );
        }
        Ok(())
    }

    /// Copies some owned `cells` to `bytes`, in row-major order.
    pub(crate) fn read_owned(&self, cells: Cells, bytes: &mut [u8]) -> Result<()> {
        assert!(self.layout.owned().covers(&cells));
        // SAFETY: owned cells are in the buffer, and change only through an exclusive borrow.
        unsafe { self.buffer.read(&self.geometry.part(cells), self.element_bytes, bytes) }
    }

    /// The reverse of [`Self::read_owned`].
    ///
    /// # Safety
    /// The field must be borrowed exclusively.
    pub(crate) unsafe fn write_owned(&self, cells: Cells, bytes: &[u8]) -> Result<()> {
        assert!(self.layout.owned().covers(&cells));
        self.outdate_ghosts();
        // SAFETY: the cells are in the buffer, and the caller vouches for the rest.
        unsafe { self.buffer.write(&self.geometry.part(cells), self.element_bytes, bytes) }
    }
}

/// Conversions to and from ndarray, for 1 to 6 dimensions.
impl<T: CellValue, const D: usize> Field<T, D>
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
        let layout = self.layout();
        let domain = self.layout().domain();
        // The parts as they arrive, and the array that they are put in.
        let room = layout
            .context()
            .reserve(Place::Host, |_| domain.len().saturating_mul(2 * size_of::<T>()));
        let _room =
            room.map_err(|error| error.context("a whole field on every rank does not fit"))?;
        let _call = self.storage.begin("to_global");
        let own = self.owned_values()?;
        let parts =
            layout.context().communicator().all_gather::<T::Bits>(bytemuck::cast_slice(&own))?;
        let mut global = Array::from_elem(dimension(domain.shape()), T::zeroed());
        for (rank, bits) in parts.iter().enumerate().filter(|(_, bits)| !bits.is_empty()) {
            let count = size_of_val(&bits[..]) / size_of::<T>();
            // SAFETY: another rank has made them of cells of this type, which have their alignment.
            let values = unsafe { std::slice::from_raw_parts(bits.as_ptr().cast::<T>(), count) };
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

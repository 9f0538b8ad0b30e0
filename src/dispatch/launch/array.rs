//! Plain arrays on a device.

use std::fmt;
use std::marker::PhantomData;

use halofield_macros::kernel;

use super::backend::copy::StridedCopies;
use super::graph::{LendToGraph, LentArray};
use super::parallel::parallel_for;
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument, Place};
use crate::dispatch::capture::array::{Array, array_type};
use crate::dispatch::capture::kernel::{checked, proved};
use crate::dispatch::capture::reduce::combiner::Sum;
use crate::dispatch::capture::scatter::Scatter;
use crate::dispatch::memory::buffer::{Buffer, with_room_to_grow};
use crate::dispatch::memory::device::Device;
use crate::dispatch::plan::policy::View;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::{Result, bail};
use crate::kernel::program::Access;
use crate::kernel::scalar::Scalar;
use crate::kernel::value::{CellValue, bytes_mut};
use crate::layout::IndexBox;

/// A row-major array on one device, which belongs to this rank alone and has no ghosts.
///
/// Kernels can use slices and ndarrays too, but a GPU copies those at every launch.
///
/// ```
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let mut x = DeviceArray::from_slice(context.device(), [3], &[1.0, 2.0, 3.0])?;
///     parallel_for("square", x.shape(), kernel!(|i| x[i] *= x[i]))?;
///     assert_eq!(x.to_vec()?, [1.0, 4.0, 9.0]);
///     Ok(())
/// });
/// ```
pub struct DeviceArray<T, const D: usize = 1> {
    pub(crate) buffer: Buffer,
    cells: IndexBox<D>,
    element: PhantomData<T>,
}

impl<T: CellValue, const D: usize> DeviceArray<T, D> {
    /// An array of zeros.
    ///
    /// # Errors
    /// If it does not fit in the device's memory.
    pub fn zeros(device: &Device, shape: [usize; D]) -> Result<Self> {
        let cells = IndexBox::from_shape(shape)?;
        let buffer = Buffer::zeroed(device, cells.len().saturating_mul(size_of::<T>()))?;
        Ok(Self { buffer, cells, element: PhantomData })
    }

    /// The array that fills `buffer`.
    pub(super) fn in_buffer(buffer: Buffer, shape: [usize; D]) -> Result<Self> {
        let cells = IndexBox::from_shape(shape)?;
        assert_eq!(cells.len() * size_of::<T>(), buffer.bytes());
        Ok(Self { buffer, cells, element: PhantomData })
    }

    /// An array with these `values`, in row-major order.
    ///
    /// # Errors
    /// If their number is not that of the shape, or they do not fit in the device's memory.
    pub fn from_slice(device: &Device, shape: [usize; D], values: &[T]) -> Result<Self> {
        let mut array = Self::zeros(device, shape)?;
        array.copy_from_slice(values).map(|()| array)
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.buffer.device
    }

    /// The extent of each axis.
    pub fn shape(&self) -> [usize; D] {
        self.cells.shape()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    /// If the device fails, or lacks this type.
    pub fn fill(&mut self, value: T) -> Result<()> {
        let cells = self.cells;
        let array = self;
        parallel_for("fill", cells, proved(kernel!(|i| array[i] = value)))
    }

    /// Replaces the elements by `values`, in row-major order.
    ///
    /// # Errors
    /// If their number differs, or the device has failed.
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        if values.len() != self.len() {
            bail!(
                InvalidInput,
                "an array of shape {:?} takes {} values, not {}",
                self.shape(),
                self.len(),
                values.len()
            );
        }
        // SAFETY: the geometry is the buffer's own, which is borrowed exclusively.
        unsafe { self.buffer.write(&self.geometry(), size_of::<T>(), bytemuck::cast_slice(values)) }
    }

    /// The elements, in row-major order. On a GPU this waits.
    ///
    /// # Errors
    /// If the device or an earlier kernel on it has failed.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len()];
        // SAFETY: the geometry is the buffer's own, which changes only through an exclusive borrow.
        unsafe { self.buffer.read(&self.geometry(), size_of::<T>(), bytes_mut(&mut values))? };
        Ok(values)
    }

    /// Copies the first elements to `values`, in one piece.
    pub(crate) fn read_front(&self, values: &mut [T]) -> Result<()> {
        // SAFETY: the buffer changes only through an exclusive borrow.
        unsafe { self.buffer.read_front(bytes_mut(values)) }
    }

    fn geometry(&self) -> Geometry {
        Geometry::packed(self.cells.widen())
    }

    pub(crate) fn argument(&self, name: &'static str, access: Access) -> ArrayArgument<'_> {
        let ty = array_type::<T>(D, access);
        let place = Place::Device(&self.buffer);
        ArrayArgument { name, ty, geometry: self.geometry(), place, field: None }
    }
}

impl<T: CellValue> DeviceArray<T> {
    /// The array in `slot`, replaced by a new one with some room to spare unless it has `length`
    /// elements. Its contents are left over from its last use.
    pub(crate) fn at_least<'a>(
        slot: &'a mut Option<Self>,
        device: &Device,
        length: usize,
    ) -> Result<&'a mut Self> {
        let roomy = slot.take().filter(|array| array.len() >= length);
        Ok(slot.insert(roomy.map_or_else(|| Self::zeros(device, [with_room_to_grow(length)]), Ok)?))
    }
}

impl<T: Scalar + num_traits::PrimInt, const D: usize> DeviceArray<T, D> {
    /// How many elements have each of the values `0..bins`. Counts wrap at 2^32.
    ///
    /// # Errors
    /// If an element is outside that range; on a GPU, at the next read.
    pub fn histogram(&self, bins: usize) -> Result<DeviceArray<u32>> {
        let keys = self;
        let mut counts = DeviceArray::zeros(self.device(), [bins])?;
        let mut bins = Scatter::new(&mut counts, Sum);
        parallel_for(
            "histogram",
            keys.cells,
            checked(kernel!(|i| bins.contribute(i64::of(keys[i]), 1))),
        )?;
        Ok(counts)
    }
}

// SAFETY: the geometry is that of its own buffer, which is row-major.
unsafe impl<T: CellValue, const D: usize> Array<D> for DeviceArray<T, D> {
    type Element = T;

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

impl<T: CellValue, const D: usize> LendToGraph for DeviceArray<T, D> {
    fn lend_to_graph(&self) -> LentArray<'_> {
        LentArray(self.argument("", Access::Read))
    }
}

impl<T, const D: usize> View<D> for DeviceArray<T, D> {
    fn index_box(&self) -> IndexBox<D> {
        self.cells
    }
}

impl<T: CellValue, const D: usize> fmt::Debug for DeviceArray<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "DeviceArray<{}> of shape {:?} on {}",
            std::any::type_name::<T>(),
            self.shape(),
            self.device()
        )
    }
}

//! The right-hand side of a wall's condition, and its values on a device.

use num_traits::Float;

use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::capture::reduce::combiner::components;
use crate::dispatch::capture::window::Region;
use crate::dispatch::driver::host::threads::Shared;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::launch::parallel::parallel_for;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::policy::RangePolicy;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::{Result, bail};
use crate::field::storage::Storage;
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;
use crate::layout::{AXES, Cells, Index, WideIndex, narrowed};

pub(super) enum GivenData<T, const D: usize> {
    Constant(T),
    Function(Box<dyn Fn(Vector<f64, D>, f64) -> T + Send + Sync>),
}

/// All that a wall does with its element type and its dimension.
pub(super) trait WallData: Send + Sync {
    fn check(&self) -> Result<()>;

    fn is_constant(&self) -> bool;

    fn is_zero(&self) -> bool;

    /// That of its components.
    fn scalar(&self) -> ScalarType;

    /// Puts its value at a place and a time in `target`.
    fn evaluate(&self, place: [f64; AXES], time: f64, target: &mut [u8]);
}

impl<T: Element<Component: Real>, const D: usize> WallData for GivenData<T, D> {
    fn check(&self) -> Result<()> {
        if let Self::Constant(value) = self
            && !components(value).iter().all(|component| component.is_finite())
        {
            bail!(InvalidInput, "the wall's value is {value:?}; give a finite one");
        }
        Ok(())
    }

    fn is_constant(&self) -> bool {
        matches!(self, Self::Constant(_))
    }

    fn is_zero(&self) -> bool {
        matches!(self, Self::Constant(value) if *value == T::zeroed())
    }

    fn scalar(&self) -> ScalarType {
        T::Component::SCALAR_TYPE
    }

    fn evaluate(&self, place: [f64; AXES], time: f64, target: &mut [u8]) {
        let value = match self {
            Self::Constant(value) => *value,
            Self::Function(function) => function(Vector(narrowed(place)), time),
        };
        target.copy_from_slice(bytemuck::bytes_of(&value));
    }
}

/// A wall's data for one rank's part of a face.
pub(super) struct WallValues {
    buffer: Buffer,
    element_bytes: usize,
    /// On an axis along which the data does not vary, one index stands for all.
    geometry: Geometry,
    /// That at which they were evaluated.
    pub(super) time: Option<f64>,
}

impl WallValues {
    /// They are stored by component if the `field` is.
    pub(super) fn new(field: &Storage, cells: Cells) -> Result<Self> {
        let element_bytes = field.element_bytes;
        let geometry = Geometry::packed(cells);
        let count = field.stored.split.count;
        let geometry = if count > 1 { geometry.split_within(AXES - 2, count, 0) } else { geometry };
        let buffer = Buffer::zeroed(&field.buffer.device, cells.len() * element_bytes)?;
        Ok(Self { buffer, element_bytes, geometry, time: None })
    }

    /// Brings them to `time`, on the host's threads. The data for an index is taken at its `place`.
    pub(super) fn evaluate(
        &mut self,
        data: &dyn WallData,
        place: &(dyn Fn(WideIndex) -> [f64; AXES] + Sync),
        time: f64,
    ) -> Result<()> {
        let Self { geometry: Geometry { cells, .. }, element_bytes, .. } = *self;
        let mut on_host = vec![0u8; cells.len() * element_bytes];
        if data.is_constant() {
            let values = on_host.chunks_exact_mut(element_bytes.max(1));
            values.for_each(|value| data.evaluate([0.0; AXES], time, value));
        } else {
            let first = Shared(on_host.as_mut_ptr());
            let evaluate = |Index([n]): Index<1>| {
                let start = first.get().wrapping_add(n as usize * element_bytes);
                // SAFETY: this is the element of one index, which no other thread has.
                let value = unsafe { std::slice::from_raw_parts_mut(start, element_bytes) };
                data.evaluate(place(cells.nth(n as usize)), time, value);
            };
            let all = RangePolicy::from_count(cells.len())?.on(&self.buffer.device.host());
            parallel_for("wall function", all, baseline(evaluate))?;
        }
        // SAFETY: the buffer was made for these cells, and is borrowed exclusively.
        unsafe { self.buffer.write(&self.geometry, element_bytes, &on_host)? };
        self.time = Some(time);
        Ok(())
    }

    /// The data for `target`, whose rows are no longer than those that are stored.
    pub(super) fn region(&self, target: Cells) -> Region<'_> {
        let stored = self.geometry;
        let cells = target;
        let mut strides = stored.strides;
        let mut begin = cells.begin();
        for axis in (0..AXES).filter(|&axis| stored.cells.shape()[axis] == 1) {
            (strides[axis], begin[axis]) = (0, stored.cells.begin()[axis]);
        }
        let geometry = Geometry { cells, strides, first: stored.offset(begin), ..stored };
        Region { buffer: &self.buffer, geometry, element_bytes: self.element_bytes }
    }
}

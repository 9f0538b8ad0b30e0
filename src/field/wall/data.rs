//! The right-hand side of a wall's condition, and its values on a device.

use num_traits::Float;

use super::arithmetic::weighted_sum;
use crate::dispatch::buffer::Buffer;
use crate::dispatch::closure::closure;
use crate::dispatch::geometry::Geometry;
use crate::dispatch::parallel::parallel_for;
use crate::dispatch::policy::RangePolicy;
use crate::dispatch::window::Region;
use crate::error::{Result, bail};
use crate::field::Layout;
use crate::kernel::scalar::Real;
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;
use crate::layout::{AXES, Index, IndexBox};

pub(super) enum Given<T, const D: usize> {
    Constant(T),
    Function(Box<dyn Fn(Vector<f64, D>, f64) -> T + Send + Sync>),
}

/// Gives the place in space at which the data for an index is taken.
pub(super) type Places<'a, const D: usize> = &'a (dyn Fn(Index<D>) -> Vector<f64, D> + Sync);

/// All that a wall does with its element type. A program whose walls have no data compiles none of it.
pub(super) trait Data<const D: usize>: Send + Sync {
    fn check(&self) -> Result<()>;

    fn is_constant(&self) -> bool;

    fn is_zero(&self) -> bool;

    fn component_bytes(&self) -> usize;

    /// Brings `values` to `time`, on the host's threads.
    fn evaluate(&self, values: &mut Values<D>, places: Places<D>, time: f64) -> Result<()>;

    /// # Safety
    /// As for [`weighted_sum`].
    unsafe fn weighted_sum(
        &self,
        target: Region,
        data: (Region, f64),
        terms: &[(Region, f64)],
    ) -> Result<()>;
}

impl<T: Element<Component: Real>, const D: usize> Data<D> for Given<T, D> {
    fn check(&self) -> Result<()> {
        if let Self::Constant(value) = self {
            let components: &[T::Component] = bytemuck::cast_slice(std::slice::from_ref(value));
            if !components.iter().all(|component| component.is_finite()) {
                bail!(InvalidInput, "the wall's value is {value:?}; give a finite one");
            }
        }
        Ok(())
    }

    fn is_constant(&self) -> bool {
        matches!(self, Self::Constant(_))
    }

    fn is_zero(&self) -> bool {
        matches!(self, Self::Constant(value) if *value == T::zeroed())
    }

    fn component_bytes(&self) -> usize {
        size_of::<T::Component>()
    }

    fn evaluate(&self, values: &mut Values<D>, places: Places<D>, time: f64) -> Result<()> {
        let cells = values.cells;
        let mut on_host = vec![T::zeroed(); cells.len()];
        match self {
            Self::Constant(value) => on_host.fill(*value),
            Self::Function(function) => {
                let all = RangePolicy::from_count(cells.len())?.on(&values.buffer.device.host());
                let work = closure(&mut on_host, |n: Index<1>, value| {
                    *value = function(places(cells.nth(n[0] as usize)), time)
                });
                parallel_for("wall function", all, work)?;
            }
        }
        let (whole, bytes) = (Geometry::packed(cells.widen()), bytemuck::cast_slice(&on_host));
        // SAFETY: the buffer was made for these cells, and is borrowed exclusively.
        unsafe { values.buffer.write(&whole, size_of::<T>(), bytes)? };
        values.time = Some(time);
        Ok(())
    }

    unsafe fn weighted_sum(
        &self,
        target: Region,
        data: (Region, f64),
        terms: &[(Region, f64)],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the regions.
        unsafe { weighted_sum::<T::Component, D>(target, data, terms) }
    }
}

/// A wall's data for one rank's part of a face.
pub(super) struct Values<const D: usize> {
    buffer: Buffer,
    element_bytes: usize,
    /// On an axis along which the data does not vary, one index stands for all.
    cells: IndexBox<D>,
    /// That at which they were evaluated.
    pub(super) time: Option<f64>,
}

impl<const D: usize> Values<D> {
    pub(super) fn new(
        layout: &Layout<D>,
        element_bytes: usize,
        cells: IndexBox<D>,
    ) -> Result<Self> {
        let buffer = Buffer::zeroed(layout.context().device(), cells.len() * element_bytes)?;
        Ok(Self { buffer, element_bytes, cells, time: None })
    }

    /// The data for `target`, whose rows are no longer than those that are stored.
    pub(super) fn region(&self, target: IndexBox<D>) -> Region<'_> {
        let (stored, cells) = (Geometry::packed(self.cells.widen()), target.widen());
        let (mut strides, mut begin) = (stored.strides, cells.begin());
        for axis in (0..AXES).filter(|&axis| stored.cells.shape()[axis] == 1) {
            (strides[axis], begin[axis]) = (0, stored.cells.begin()[axis]);
        }
        let geometry = Geometry { cells, strides, first: stored.offset(begin) };
        Region { buffer: &self.buffer, geometry, element_bytes: self.element_bytes }
    }
}

//! Sums in fixed point, on their way to a field of floats.

use std::marker::PhantomData;

use halofield_macros::kernel;

use super::storage::Storage;
use super::{Field, Layout, Wall};
use crate::dispatch::arguments::ArrayArgument;
use crate::dispatch::ghosts::Layers;
use crate::dispatch::parallel::parallel_for;
use crate::dispatch::window::Window;
use crate::error::Result;
use crate::kernel::program::Access;
use crate::kernel::scalar::Real;

/// So many `i64` at each point and ghost. They add exactly, so in any order.
pub(crate) struct Sums<const D: usize> {
    /// Its elements are wider than its type says. Walls and accumulation go by their size alone.
    field: Field<i64, D>,
}

impl<const D: usize> Sums<D> {
    pub(crate) fn zeros(layout: &Layout<D>, components: usize) -> Result<Self> {
        let storage = Storage::zeroed(layout, "i64", components * size_of::<i64>())?;
        let mut field = Field { storage, element: PhantomData };
        field.set_walls(Wall::mirror()).map(|()| Self { field })
    }

    pub(crate) fn layout(&self) -> &Layout<D> {
        self.field.layout()
    }

    pub(crate) fn components(&self) -> usize {
        self.field.storage.element_bytes / size_of::<i64>()
    }

    /// For atomic additions by code that knows the number of components.
    pub(crate) fn argument(&self, name: &'static str) -> ArrayArgument<'_> {
        self.field.storage.argument::<i64>(name, Access::Atomic)
    }

    /// Adds the ghosts to their owners, folding those beyond a wall back, and then moves `unit`
    /// times the sums into `target`. Collective. The sums are zero afterwards.
    ///
    /// # Safety
    /// `target` must be a field with the same points and as many components of type `T`, which is
    /// borrowed exclusively and not in use.
    pub(crate) unsafe fn move_into<T: Real>(
        &mut self,
        target: &ArrayArgument,
        unit: T,
    ) -> Result<()> {
        self.field.accumulate_halo()?;
        let target = target.field.and_then(|field| field.storage.downcast_ref::<Storage<D>>());
        let (target, owned) = (target.expect("it is a field"), self.field.owned());
        target.ghosts.set_fresh(Layers::NONE);
        if !owned.is_empty() {
            // SAFETY: both own these cells, and nothing else uses either.
            let (mut values, mut sums) = unsafe {
                (
                    Window::<T, D>::new(target.region(owned)),
                    Window::<i64, D>::new(self.field.storage.region(owned)),
                )
            };
            parallel_for(
                "deposit",
                sums.indices(),
                kernel!(|i| {
                    values[i] += T::of(sums[i]) * unit;
                    sums[i] = 0;
                }),
            )?;
        }
        // SAFETY: the caller vouches for the borrow.
        unsafe { target.pin_walls() }
    }
}

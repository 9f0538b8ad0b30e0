//! Sums in fixed point, on their way to a field of floats.

use halofield_macros::{kernel, kernel_fn};

use super::accumulate::Accumulation;
use super::storage::Storage;
use super::sweep::storage_of;
use super::wall::{Face, Kind};
use super::wide_layout::WideLayout;
use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::capture::kernel::{checked, proved};
use crate::dispatch::capture::window::{Region, USUAL_AXES, Window};
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::launch::parallel::parallel_for;
use crate::dispatch::memory::copy_list::{CopyList, Effect};
use crate::dispatch::plan::particles::stencil::LOW_BITS;
use crate::error::Result;
use crate::kernel::program::Access;
use crate::kernel::scalar::{Real, ScalarType};
use crate::kernel::value::Type;
use crate::layout::AXES;

/// The carry comes first, so that it does not show how the sum was made up.
#[kernel_fn]
fn joined<T: Real>([low, high]: [i64; 2]) -> T {
    let carry = (low + (1 << (LOW_BITS - 1))) >> LOW_BITS;
    T::of(high + carry) * T::of(1 << LOW_BITS) + T::of(low - (carry << LOW_BITS))
}

/// So many sums at each point and ghost, each of two `i64`; see [`LOW_BITS`]. They add exactly, so in any order.
pub(crate) struct Sums(Storage, [bool; AXES]);

impl Sums {
    /// What comes back through a wall of an axis that `is_odd` changes its sign.
    pub(crate) fn zeros(
        layout: &WideLayout,
        components: usize,
        is_odd: [bool; AXES],
    ) -> Result<Self> {
        assert!(layout.dimensions() <= USUAL_AXES);
        let mut storage = Storage::zeroed(layout, "i64", components * size_of::<[i64; 2]>())?;
        storage.set_faces(None, &Face::without_data(Kind::Mirror))?;
        storage.accumulation = Some(Accumulation::new(&storage, ScalarType::I64, is_odd));
        Ok(Self(storage, is_odd))
    }

    pub(crate) fn is_odd(&self) -> [bool; AXES] {
        self.1
    }

    pub(crate) fn layout(&self) -> &WideLayout {
        &self.0.layout
    }

    pub(crate) fn components(&self) -> usize {
        self.0.element_bytes / size_of::<[i64; 2]>()
    }

    /// For atomic additions by code that knows the number of components.
    pub(crate) fn argument(&self, name: &'static str) -> ArrayArgument<'_> {
        self.0.argument(name, Type::Scalar(ScalarType::I64), Access::Atomic)
    }

    /// Adds the ghosts to their owners, folding those beyond a wall back. Collective.
    pub(crate) fn accumulate_halo(&mut self) -> Result<()> {
        self.0.accumulate_halo(ScalarType::I64)
    }

    /// After that, moves `unit` times the sums into `target`. The sums are zero afterwards.
    ///
    /// # Safety
    /// `target` must be a field with the same points and as many components of type `T`, which is
    /// borrowed exclusively and not in use.
    pub(crate) unsafe fn move_into<T: Real>(
        &mut self,
        target: &ArrayArgument,
        unit: T,
    ) -> Result<()> {
        let target = storage_of(target).expect("it is a field");
        let owned = self.0.layout.owned();
        target.ghosts.outdate();
        if target.stored.is_split() {
            // SAFETY: passed on to the caller.
            unsafe { self.move_by_component(target.region(owned), unit)? };
        } else if !owned.is_empty() {
            // SAFETY: the target owns these cells, and nothing else uses it.
            let mut values = unsafe { Window::<T, USUAL_AXES>::new(target.region(owned)) };
            // SAFETY: so do the sums.
            let mut sums = unsafe { Window::<[i64; 2], USUAL_AXES>::new(self.0.region(owned)) };
            let indices = sums.indices();
            let convert = kernel!(|i| {
                values[i] += joined::<T>(sums[i]) * unit;
                sums[i] = [0; 2];
            });
            parallel_for("deposit", indices, proved(convert))?;
        }
        // SAFETY: the caller vouches for the borrow.
        unsafe { target.pin_walls() }
    }

    /// # Safety
    /// As for [`Self::move_into`], of whose target these are the owned cells.
    unsafe fn move_by_component<T: Real>(&mut self, target: Region, unit: T) -> Result<()> {
        let own = self.0.region(target.geometry.cells);
        let count = self.components() as i64;
        for (component, part) in (0..count).zip(target.parts()) {
            // SAFETY: both have these cells, and nothing else uses them.
            let (mut values, sums) = unsafe {
                (Window::<T, USUAL_AXES>::new(part), Window::<[i64; 2], USUAL_AXES>::new(own))
            };
            let indices = values.indices();
            let convert =
                kernel!(|i| values[i] +=
                    joined::<T>(sums[[i[0], i[1], i[2] * count + component]]) * unit);
            parallel_for("deposit", indices, checked(convert))?;
        }
        let mut clearing = CopyList::with_effect(own.element_bytes, Effect::Clear);
        clearing.push(&own.geometry, &own.geometry);
        // SAFETY: the sums are borrowed exclusively.
        unsafe { own.buffer.copy_within(&clearing) }
    }
}

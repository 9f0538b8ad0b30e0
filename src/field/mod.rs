//! Distributed fields: a partition bound to a context, their storage, halos and `stencil`.

mod accumulate;
mod additions;
mod agreement;
pub mod algebra;
mod arrangement;
mod balance;
pub(crate) mod captured;
mod compare;
mod convert;
mod copy;
pub(crate) mod copy_plan;
mod exchange;
mod halo;
mod halo_fill;
mod halo_messages;
mod in_place;
mod inner_indices;
mod later;
mod layout;
pub(crate) mod memory;
mod missing_walls;
pub(crate) mod moving;
mod part;
mod print;
mod rounds;
pub(crate) mod shared_copy;
mod stencil;
mod steps;
pub(crate) mod storage;
pub(crate) mod sums;
mod sweep;
mod transfers;
mod versions;
mod view;
pub(crate) mod wall;
mod wanted;
pub(crate) mod whole_cells;
pub(crate) mod wide_layout;

use std::any::type_name;
use std::marker::PhantomData;

use halofield_macros::kernel;

pub(crate) use self::copy_plan::CopyPlan;
pub use self::exchange::{Halo, PendingHalo};
pub use self::in_place::stencil_in_place;
pub use self::later::{PendingReduction, stencil_reduce_later};
pub use self::layout::{Layout, LayoutBuilder};
pub use self::moving::{Movable, repartition};
pub(crate) use self::stencil::stencil_where_shared;
pub use self::stencil::{stencil, stencil_reduce};
pub use self::steps::{Stepped, stencil_steps};
use self::storage::Storage;
pub use self::view::ViewWithGhosts;
pub use self::wall::Wall;
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument};
use crate::dispatch::capture::array::Array;
use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::launch::graph::{LendToGraph, LentArray};
use crate::dispatch::launch::parallel::parallel_for;
use crate::dispatch::plan::policy::View;
use crate::error::Result;
use crate::kernel::program::Access;
use crate::kernel::value::CellValue;
use crate::layout::IndexBox;

/// A `D`-dimensional array of `T`, shared among the ranks of a job, with ghost cells around each
/// rank's part. It lives on its context's device, and is indexed globally.
///
/// ```
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([6, 4]).periodic([true, false]).build(context)?;
///     let u = Field::from_fn(&layout, |i| i[0] as f64)?;
///     let mut slope = u.zeros_like()?;
///     stencil("slope", kernel!(|i| slope[i] = u[i.up(0)] - u[i]))?;
///     assert_eq!((slope.min()?, slope.max()?), (-5.0, 1.0));
///     Ok(())
/// });
/// ```
pub struct Field<T, const D: usize> {
    pub(crate) storage: Storage,
    element: PhantomData<T>,
}

impl<T: CellValue, const D: usize> Field<T, D> {
    /// A field of zeros, ghosts included. It does not communicate.
    ///
    /// # Errors
    /// If it does not fit in the node's or the GPU's memory.
    #[track_caller]
    pub fn zeros(layout: &Layout<D>) -> Result<Self> {
        let components = arrangement::separable_parts(T::TYPE);
        Storage::with_components(&layout.0, type_name::<T>(), size_of::<T>(), components)
            .map(Self::of)
    }

    /// A field of zeros with the layout, the walls and the time of this one. Points on a Dirichlet
    /// wall are zero too, until [`apply_walls`](Self::apply_walls).
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros).
    #[track_caller]
    pub fn zeros_like(&self) -> Result<Self> {
        self.storage.zeros_like().map(Self::of)
    }

    /// A second field with the same values, ghosts, walls and time.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros).
    #[track_caller]
    pub fn try_clone(&self) -> Result<Self> {
        self.storage.try_clone().map(Self::of)
    }

    /// `storage` must have been made for this type and dimension.
    pub(super) fn of(storage: Storage) -> Self {
        Self { storage, element: PhantomData }
    }

    /// For a launch that sees to the borrow itself: an exclusive one, unless `access` only reads.
    pub(crate) fn argument(&self, name: &'static str, access: Access) -> ArrayArgument<'_> {
        self.storage.argument(name, T::TYPE, access)
    }

    /// How it is shared among the ranks.
    pub fn layout(&self) -> &Layout<D> {
        Layout::of(&self.storage.layout)
    }

    /// The cells that this rank owns.
    pub fn owned(&self) -> IndexBox<D> {
        self.layout().owned()
    }

    /// Sets every owned cell to `value`, except the points on a Dirichlet wall.
    ///
    /// # Errors
    /// If the device fails, or lacks this type.
    pub fn fill(&mut self, value: T) -> Result<()> {
        let owned = self.owned();
        let field = &mut *self;
        parallel_for("fill", owned, baseline(kernel!(|i| field[i] = value)))?;
        self.apply_walls()
    }

    /// Copies into every ghost cell, edges and corners too, the cell that it stands for, or what
    /// its [`Wall`] gives. Collective. [`Halo`] has the other ways to do so, and [`stencil`] does it by itself.
    ///
    /// # Errors
    /// If another rank or the device has failed, a wall's function panics, or a view of the ghosts
    /// is still held.
    pub fn fill_halo(&self) -> Result<()> {
        Halo::of(self).fill()
    }
}

// SAFETY: the storage describes its own buffer.
unsafe impl<T: CellValue, const D: usize> Array<D> for Field<T, D> {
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

impl<T: CellValue, const D: usize> LendToGraph for Field<T, D> {
    fn lend_to_graph(&self) -> LentArray<'_> {
        LentArray(self.argument("", Access::Read))
    }
}

impl<T: CellValue, const D: usize> View<D> for Field<T, D> {
    fn index_box(&self) -> IndexBox<D> {
        self.layout().with_ghosts()
    }
}

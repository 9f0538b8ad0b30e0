//! Moves fields to other cuts of their mesh.

use self::sealed::PrepareMove;
use super::copy_plan::CopyPlan;
use super::storage::Storage;
use super::wide_layout::WideLayout;
use super::{Field, Layout};
use crate::error::{Result, bail};
use crate::kernel::value::CellValue;

/// Puts a moved copy in the place of its original, which cannot fail. Particles move only now, in
/// place and collectively, since a second copy of them may not fit.
pub(crate) type Commit<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

pub(crate) mod sealed {
    use super::{Commit, Field, Layout, Result};

    pub trait PrepareMove<const D: usize> {
        /// Makes a copy on the cuts of `layout`, and changes nothing yet. Collective. It may fail on
        /// some ranks alone, but only where no other rank still waits for them.
        fn prepare_move(&mut self, layout: &Layout<D>) -> Result<Commit<'_>>;

        /// The number of its particles in each cell, if it has any. Collective.
        fn load(&mut self) -> Result<Option<Field<f32, D>>> {
            Ok(None)
        }
    }
}

/// Data on a layout, which [`repartition`] can move to other cuts: a [`Field`] of any element type,
/// a [`Staggered`](crate::algebra::Staggered) one, or [`Particles`](crate::particle::Particles).
pub trait Movable<const D: usize>: PrepareMove<D> {}

/// Moves all of `data` to the cuts of `layout` as [`Field::move_to`] does, or on an error none of it.
/// Collective. For that, the old and the new copies of all fields are in memory at once.
/// Particles move in place, so running out of memory for those that arrive ends the move midway.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(2).try_run(|context| {
///     let layout = Layout::builder([8]).build(context)?;
///     let mut cost = Field::from_fn(&layout, |i| if i[0] < 2 { 3 } else { 1 })?;
///     let mut u = Field::from_position(&layout, |x| x[0].sin())?;
///     repartition(&layout.balanced(&cost)?, &mut [&mut cost, &mut u])?;
///     assert_eq!(u.owned().len(), [2, 6][context.rank()]);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// As for [`Field::move_to`].
pub fn repartition<const D: usize>(
    layout: &Layout<D>,
    data: &mut [&mut dyn Movable<D>],
) -> Result<()> {
    layout.0.agree_on(format_args!("moves a list of {}", data.len()), Ok(()))?;
    let ranks = layout.context().communicator();
    let prepared = data.iter_mut().map(|item| ranks.agree(item.prepare_move(layout)));
    // Each is run whatever the others give, so that all end on one layout.
    let outcomes =
        Vec::from_iter(prepared.collect::<Result<Vec<_>>>()?.into_iter().map(|commit| commit()));
    outcomes.into_iter().collect()
}

impl<T: CellValue, const D: usize> Field<T, D> {
    /// Moves the values to the cuts and the device of `layout`. Collective.
    ///
    /// The field keeps its own centring, ghost width and walls. Its ghosts are not moved: they are
    /// stale afterwards, and hold zeros where no halo fill writes.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// Job::new().ranks(2).try_run(|context| {
    ///     let mut u = Field::from_fn(&Layout::builder([8, 4]).build(context)?, |i| i[0] * i[1])?;
    ///     u.move_to(&Layout::builder([8, 4]).splittable([false, true]).build(context)?)?;
    ///     assert_eq!((u.owned().shape(), u.sum()?), ([8, 2], 168));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `layout` has another mesh, other periodic axes or another communicator, the ranks gave
    /// different arguments, a second copy does not fit in memory, or a rank or a device has failed.
    /// The field is then unchanged, on all ranks.
    pub fn move_to(&mut self, layout: &Layout<D>) -> Result<()> {
        repartition(layout, &mut [self])
    }
}

impl<T: CellValue, const D: usize> Movable<D> for Field<T, D> {}

impl<T: CellValue, const D: usize> PrepareMove<D> for Field<T, D> {
    fn prepare_move(&mut self, layout: &Layout<D>) -> Result<Commit<'_>> {
        self.storage.prepare_move(&layout.0)
    }
}

impl Storage {
    fn prepare_move(&mut self, layout: &WideLayout) -> Result<Commit<'_>> {
        let mut new = layout.agree_on(
            format_args!("moves {} to {}", self.description(), layout.description()),
            self.zeros_on_cuts_of(layout),
        )?;
        let _call = self.begin("a move");
        let domain = self.layout.domain();
        CopyPlan::new(&new, domain, self, domain).run(&mut new, self)?;
        // A GPU must report its failure while the old values still exist.
        layout.context().device().fence()?;
        Ok(Box::new(move || {
            std::mem::swap(&mut self.identity, &mut new.identity);
            *self = new;
            Ok(())
        }))
    }

    fn zeros_on_cuts_of(&self, layout: &WideLayout) -> Result<Self> {
        let old = &self.layout;
        old.check_same_ranks(layout)?;
        if old.mesh() != layout.mesh()
            || old.partition().periodic() != layout.partition().periodic()
        {
            bail!(
                InvalidInput,
                "a field on {old:?} cannot move to {layout:?}: the mesh and the periodic axes must \
                 be the same; to change those, make a new field and use `copy_from`"
            );
        }
        let layout = layout.with_centring(old.centring()).with_ghost_width(old.ghost_width())?;
        let mut new = self.zeros_on(&layout)?;
        new.adopt_walls(self)?;
        Ok(new)
    }
}

/// Prepares the moves of all `parts` of one thing.
pub(crate) fn prepare_moves<'a, const D: usize>(
    layout: &Layout<D>,
    parts: impl IntoIterator<Item = &'a mut dyn Movable<D>>,
) -> Result<Commit<'a>> {
    let ranks = layout.context().communicator();
    let prepared = parts.into_iter().map(|part| ranks.agree(part.prepare_move(layout)));
    let commits = prepared.collect::<Result<Vec<_>>>()?;
    Ok(Box::new(move || commits.into_iter().try_for_each(|commit| commit())))
}

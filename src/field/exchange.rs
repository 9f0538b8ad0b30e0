//! Halo fills as users start them.

use super::Field;
use super::halo_fill::{HaloFill, PendingFill};
use crate::error::{Result, debug_by_name};
use crate::kernel::value::CellValue;

/// A halo fill of one or more fields of one partition, which share their messages.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(2).try_run(|context| {
///     let layout = Layout::builder([8, 6]).periodic([true; 2]).build(context)?;
///     let density = Field::from_fn(&layout, |i| i[0] as f64)?;
///     let label = Field::from_fn(&layout, |i| i[1] as i32)?;
///     let pending = Halo::of(&density).and(&label).faces_only().start()?;
///     // Work on the owned cells can go here.
///     pending.finish()?;
///     assert_eq!(label.view_with_ghosts()?.view()[[1, 0]], 5);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
#[must_use = "nothing is exchanged before `fill` or `start`"]
pub struct Halo<'a, const D: usize>(HaloFill<'a>);

debug_by_name!([const D: usize] Halo<'_, D>);

impl<'a, const D: usize> Halo<'a, D> {
    /// The whole halo of `field`, with edges and corners.
    pub fn of<T: CellValue>(field: &'a Field<T, D>) -> Self {
        Self(HaloFill::empty()).and(field)
    }

    /// Adds another field, of any element type and ghost width.
    pub fn and<T: CellValue>(mut self, field: &'a Field<T, D>) -> Self {
        self.0.add(&field.storage, field.storage.layout.whole_halo());
        self
    }

    /// Leaves out the edges and corners, which takes fewer messages.
    pub fn faces_only(mut self) -> Self {
        self.0.faces_only = true;
        self
    }

    /// Starts the fill and finishes it. Collective.
    ///
    /// # Errors
    /// As for [`start`](Self::start) and [`PendingHalo::finish`].
    pub fn fill(self) -> Result<()> {
        self.0.fill()
    }

    /// Sends this rank's cells. Collective: all ranks start their fills in the same order. The
    /// ghosts count as stale until the fill is finished.
    ///
    /// # Errors
    /// If the fields have different partitions, a view of their ghosts is held, or another rank or
    /// the device has failed.
    pub fn start(self) -> Result<PendingHalo<'a, D>> {
        self.0.start().map(PendingHalo)
    }
}

/// A halo fill that has been started. The fields can be read meanwhile, but not written.
#[must_use = "the ghosts stay stale until `finish`"]
pub struct PendingHalo<'a, const D: usize>(PendingFill<'a>);

debug_by_name!([const D: usize] PendingHalo<'_, D>);

impl<const D: usize> PendingHalo<'_, D> {
    /// Waits for the other ranks' cells, and puts them in the ghosts.
    ///
    /// # Errors
    /// If another rank or the device has failed, or a view of the ghosts is held.
    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

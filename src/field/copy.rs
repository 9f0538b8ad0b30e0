//! Copies between fields of different layouts.

use super::Field;
use super::copy_plan::CopyPlan;
use super::storage::Storage;
use super::wide_layout::WideLayout;
use crate::error::{Result, bail};
use crate::kernel::value::CellValue;
use crate::layout::{Cells, Index, IndexBox, WideIndex};

impl<T: CellValue, const D: usize> Field<T, D> {
    /// Takes the values of `other`, which may have other cuts, another ghost width, other periodic
    /// axes and another device. Collective. The ghosts become stale.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// Job::new().ranks(3).try_run(|context| {
    ///     let rows = Layout::builder([6, 9]).splittable([true, false]).build(context)?;
    ///     let columns = Layout::builder([6, 9]).splittable([false, true]).build(context)?;
    ///     let u = Field::from_fn(&rows, |i| 10 * i[0] + i[1])?;
    ///     let mut v = Field::zeros(&columns)?;
    ///     v.copy_from(&u)?;
    ///     assert_eq!(v.to_global()?, u.to_global()?);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the fields differ in shape, centring or communicator, or the ranks gave different
    /// arguments; or if a rank or a device has failed, which leaves the values unspecified.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        self.storage.copy_from(&other.storage)
    }

    /// Takes the values of the box `cells` of `other`, and puts its lowest corner at index `at`.
    /// Only indices count, not positions or centrings. Collective. The ghosts become stale.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let u = Field::from_fn(&Layout::builder([9]).build(context)?, |i| i[0])?;
    ///     let mut v = Field::zeros(&Layout::builder([5]).build(context)?)?;
    ///     v.copy_box_from([1], &u, IndexBox::new(6, 9)?)?;
    ///     assert_eq!(v.to_global()?.to_vec(), [0, 6, 7, 8, 0]);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// If the box leaves either domain, on a periodic axis too; and as for
    /// [`copy_from`](Self::copy_from), except that shapes and centrings may differ.
    pub fn copy_box_from(
        &mut self,
        at: impl Into<Index<D>>,
        other: &Self,
        cells: IndexBox<D>,
    ) -> Result<()> {
        self.storage.copy_box_from(at.into().widen(), &other.storage, cells.widen())
    }
}

impl Storage {
    pub(crate) fn copy_from(&mut self, other: &Self) -> Result<()> {
        let to = &self.layout;
        let from = &other.layout;
        to.agree_on(
            format_args!("copies {} to {}", other.description(), self.description()),
            to.check_same_ranks(from).and_then(|()| check_same_points(to, from)),
        )?;
        self.copy_agreed(to.domain(), other, from.domain())
    }

    fn copy_box_from(&mut self, at: WideIndex, other: &Self, cells: Cells) -> Result<()> {
        let to = &self.layout;
        let from = &other.layout;
        let checked = to.check_same_ranks(from).and_then(|()| check_within(cells, from));
        let place = to.agree_on(
            format_args!(
                "copies {} of {} to {} in {}",
                from.shown(cells),
                other.description(),
                at.shown(to.dimensions()),
                self.description()
            ),
            checked.and_then(|()| placed(cells, at, to)),
        )?;
        self.copy_agreed(place, other, cells)
    }

    /// Copies between boxes that all ranks have checked and agreed on.
    pub(super) fn copy_agreed(&mut self, to: Cells, source: &Self, from: Cells) -> Result<()> {
        let _call = self.layout.begin(&|call| {
            source.sign(" of a field", call.say("a copy"));
            self.sign(" to a field", call);
        });
        let copied = CopyPlan::new(self, to, source, from).run(self, source);
        self.layout.context().communicator().agree(copied)
    }
}

fn check_same_points(to: &WideLayout, from: &WideLayout) -> Result<()> {
    let difference = match () {
        _ if to.centring() != from.centring() => "centrings",
        _ if to.domain() != from.domain() => "shapes",
        _ => return Ok(()),
    };
    bail!(
        InvalidInput,
        "cannot copy between different {difference}: the source is on {from:?}, and the target is \
         on {to:?}; `copy_box_from` copies any box by its indices"
    )
}

pub(super) fn check_within(cells: Cells, layout: &WideLayout) -> Result<()> {
    if !layout.domain().covers(&cells) {
        let [cells, domain] = [cells, layout.domain()].map(|cells| layout.shown(cells));
        bail!(
            InvalidInput,
            "the box {cells} is not within the field's domain, {domain}; boxes do not wrap, so \
             intersect it with the domain"
        );
    }
    Ok(())
}

/// The box of the shape of `cells` that begins at `at`.
fn placed(cells: Cells, at: WideIndex, layout: &WideLayout) -> Result<Cells> {
    let extents = cells.end() - cells.begin();
    let fits = |axis: usize| (0..=layout.domain().end()[axis] - extents[axis]).contains(&at[axis]);
    if let Some(axis) = layout.axes().position(|axis| !fits(axis)) {
        let [extents, at] = [extents, at].map(|index| index.shown(layout.dimensions()));
        bail!(
            InvalidInput,
            "a box of shape {extents} at {at} leaves the target's domain, {}, on axis {axis}; \
             boxes do not wrap, so copy a smaller one or put it elsewhere",
            layout.shown(layout.domain())
        );
    }
    Ok(Cells::between(at, at + extents))
}

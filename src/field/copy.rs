//! Copies between fields of different layouts.

use super::copy_plan::CopyPlan;
use super::{Field, Layout};
use crate::error::{Result, bail};
use crate::kernel::value::Element;
use crate::layout::{Index, IndexBox};

impl<T: Element, const D: usize> Field<T, D> {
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
        let (to, from) = (self.layout(), other.layout());
        to.agree_on(
            format_args!("copies {} to {}", other.description(), self.description()),
            to.check_same_ranks(from).and_then(|()| check_same_points(to, from)),
        )?;
        self.copy_agreed(self.layout().domain(), other, from.domain())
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
        let (at, to, from) = (at.into(), self.layout(), other.layout());
        let checked = to.check_same_ranks(from).and_then(|()| check_within(cells, from));
        let place = to.agree_on(
            format_args!(
                "copies {cells} of {} to {at} in {}",
                other.description(),
                self.description()
            ),
            checked.and_then(|()| placed(cells, at, to)),
        )?;
        self.copy_agreed(place, other, cells)
    }

    /// Copies between boxes that all ranks have checked and agreed on.
    pub(super) fn copy_agreed<const E: usize>(
        &mut self,
        to: IndexBox<D>,
        source: &Field<T, E>,
        from: IndexBox<E>,
    ) -> Result<()> {
        let _call = self.layout().begin(&|call| {
            source.sign(" of a field", call.say("a copy"));
            self.sign(" to a field", call);
        });
        let copied = CopyPlan::new(self, to, source, from).run(self, source);
        self.layout().context().communicator().agree(copied)
    }
}

fn check_same_points<const D: usize>(to: &Layout<D>, from: &Layout<D>) -> Result<()> {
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

pub(super) fn check_within<const D: usize>(cells: IndexBox<D>, layout: &Layout<D>) -> Result<()> {
    let domain = layout.domain();
    if !domain.covers(&cells) {
        bail!(
            InvalidInput,
            "the box {cells} is not within the field's domain, {domain}; boxes do not wrap, so \
             intersect it with the domain"
        );
    }
    Ok(())
}

/// The box of the shape of `cells` that begins at `at`.
fn placed<const D: usize>(
    cells: IndexBox<D>,
    at: Index<D>,
    layout: &Layout<D>,
) -> Result<IndexBox<D>> {
    let (domain, extents) = (layout.domain(), cells.end() - cells.begin());
    let fits = |axis: usize| (0..=domain.end()[axis] - extents[axis]).contains(&at[axis]);
    if let Some(axis) = (0..D).find(|&axis| !fits(axis)) {
        bail!(
            InvalidInput,
            "a box of shape {extents} at {at} leaves the target's domain, {domain}, on axis {axis}; \
             boxes do not wrap, so copy a smaller one or put it elsewhere"
        );
    }
    Ok(IndexBox::between(at, at + extents))
}

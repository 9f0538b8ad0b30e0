//! Boxes and planes of a field, as fields of their own.

use std::array::from_fn;

use super::copy::check_within;
use super::{Field, Layout};
use crate::error::{Result, bail};
use crate::kernel::value::CellValue;
use crate::layout::{Centring, IndexBox, Mesh, Partition};

impl<T: CellValue, const D: usize> Field<T, D> {
    /// A copy of the box `cells`, shared evenly among the ranks. Collective.
    ///
    /// Its indices start at 0, and its origin is such that each value keeps its position. It has
    /// this field's centring, ghost width and splittable axes, and no walls. An axis stays
    /// periodic only if it is taken whole.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let layout = Layout::builder([8, 6]).build(context)?;
    ///     let u = Field::from_fn(&layout, |i| 10 * i[0] + i[1])?;
    ///     let part = u.sub_field(IndexBox::new([2, 1], [5, 3])?)?;
    ///     assert_eq!((part.min()?, part.max()?), (21, 42));
    ///     assert_eq!(part.layout().position([0, 0]), layout.position([2, 1]));
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// If the box is empty or leaves the domain; or has a single point on a nodal axis, since that
    /// spans no cell ([`slice`](Self::slice) takes such a plane). Also if the ranks gave different
    /// arguments, the copy does not fit in memory, or a rank or a device has failed.
    pub fn sub_field(&self, cells: IndexBox<D>) -> Result<Self> {
        let layout = check_within(cells.widen(), &self.storage.layout)
            .and_then(|()| layout_of_part(self.layout(), cells, from_fn(|axis| axis)));
        let mut part = self.storage.layout.agree_on(
            format_args!("takes {cells} of {}", self.storage.description()),
            layout.and_then(|layout| Self::zeros(&layout)),
        )?;
        part.storage.copy_agreed(part.storage.layout.domain(), &self.storage, cells.widen())?;
        Ok(part)
    }

    /// A copy of the plane with index `at` on `axis`, shared evenly among the ranks. Collective.
    /// The other axes keep their order and their settings, and it has no walls.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let u = Field::from_fn(&Layout::builder([3, 6]).build(context)?, |i| 10 * i[0] + i[1])?;
    ///     assert_eq!(u.slice::<1>(1, 4)?.to_global()?.to_vec(), [4, 14, 24]);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// `E` is one less than `D`, or the program does not compile:
    ///
    /// ```compile_fail,E0080
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let u = Field::<f64, 3>::zeros(&Layout::builder([4; 3]).build(context)?)?;
    ///     u.slice::<1>(0, 0).map(drop)
    /// });
    /// ```
    ///
    /// # Errors
    /// If there is no such axis or plane, the ranks gave different arguments, the copy does not fit
    /// in memory, or a rank or a device has failed.
    pub fn slice<const E: usize>(&self, axis: usize, at: i64) -> Result<Field<T, E>> {
        let prepared = plane_of(self.layout(), axis, at).and_then(|cells| {
            let layout = layout_of_part(self.layout(), cells, other_axes::<D, E>(axis))?;
            Ok((cells, Field::zeros(&layout)?))
        });
        let (cells, mut plane) = self.storage.layout.agree_on(
            format_args!("takes plane {at} on axis {axis} of {}", self.storage.description()),
            prepared,
        )?;
        plane.storage.copy_agreed(plane.storage.layout.domain(), &self.storage, cells.widen())?;
        Ok(plane)
    }

    /// The reverse of [`slice`](Self::slice): sets the plane with index `at` on `axis`. Collective.
    /// The ghosts become stale.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let mut u = Field::from_fn(&Layout::builder([3, 6]).build(context)?, |i| i[0])?;
    ///     u.set_slice(0, 0, &u.slice::<1>(0, 2)?)?;
    ///     assert_eq!(u.min()?, 1);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// If there is no such axis or plane, or `plane` lacks the shape or the centring of the other
    /// axes; and as for [`copy_from`](Self::copy_from).
    pub fn set_slice<const E: usize>(
        &mut self,
        axis: usize,
        at: i64,
        plane: &Field<T, E>,
    ) -> Result<()> {
        let to = self.layout();
        let from = plane.layout();
        let checked = plane_of(to, axis, at).and_then(|cells| {
            to.0.check_same_ranks(&from.0)?;
            check_is_plane(from, to, axis).map(|()| cells)
        });
        let cells = to.0.agree_on(
            format_args!(
                "copies {} to plane {at} on axis {axis} of {}",
                plane.storage.description(),
                self.storage.description()
            ),
            checked,
        )?;
        self.storage.copy_agreed(cells.widen(), &plane.storage, from.0.domain())
    }
}

fn other_axes<const D: usize, const E: usize>(dropped: usize) -> [usize; E] {
    const { assert!(E + 1 == D, "a slice has one dimension less than its field") };
    from_fn(|axis| axis + usize::from(axis >= dropped))
}

fn plane_of<const D: usize>(layout: &Layout<D>, axis: usize, at: i64) -> Result<IndexBox<D>> {
    if axis >= D {
        bail!(InvalidInput, "there is no axis {axis} to slice; the axes go from 0 to {}", D - 1);
    }
    let last = layout.domain().end()[axis] - 1;
    if !(0..=last).contains(&at) {
        bail!(InvalidInput, "there is no plane {at} on axis {axis}; they go from 0 to {last}");
    }
    Ok(layout.domain().with_axis(axis, at, at + 1))
}

fn check_is_plane<const D: usize, const E: usize>(
    plane: &Layout<E>,
    whole: &Layout<D>,
    axis: usize,
) -> Result<()> {
    let axes = other_axes::<D, E>(axis);
    let shape = axes.map(|axis| whole.domain().shape()[axis]);
    let centring = Centring::nodal_on(axes.map(|axis| whole.centring().nodal()[axis]));
    if (plane.domain().shape(), plane.centring()) != (shape, centring) {
        bail!(
            InvalidInput,
            "a field on {plane:?} is no plane across axis {axis} of {whole:?}; give one of shape \
             {shape:?} at {centring}"
        );
    }
    Ok(())
}

/// An even layout for the points `part` of `whole`, on these of its `axes`.
fn layout_of_part<const D: usize, const E: usize>(
    whole: &Layout<D>,
    part: IndexBox<D>,
    axes: [usize; E],
) -> Result<Layout<E>> {
    if part.is_empty() {
        bail!(InvalidInput, "the box {part} is empty; a field needs a point on every axis");
    }
    let mesh = whole.mesh();
    let points = part.shape();
    let is_whole = |axis: usize| points[axis] == whole.domain().shape()[axis];
    let wraps = |axis: usize| whole.partition().periodic()[axis] && is_whole(axis);
    let nodal = whole.centring().nodal();
    let cells = |axis: usize| points[axis] - usize::from(nodal[axis] && !wraps(axis));
    if let Some(axis) = axes.into_iter().find(|&axis| cells(axis) == 0) {
        bail!(
            InvalidInput,
            "the box {part} has one point on the nodal axis {axis}, which spans no cell; take at \
             least 2, or use `slice`"
        );
    }
    let context = whole.context();
    let shape = axes.map(cells);
    let origin = axes.map(|axis| mesh.coordinate(axis, part.begin()[axis] as f64));
    let mesh = Mesh::new(shape, origin, axes.map(|axis| mesh.spacing()[axis]))?;
    let domain = IndexBox::from_shape(shape)?;
    let splittable = axes.map(|a| whole.splittable()[a]);
    let partition = Partition::new(domain, context.ranks(), axes.map(wraps), splittable)?;
    Layout::of_cells(context, mesh, partition, splittable)
        .with_centring(Centring::nodal_on(axes.map(|axis| nodal[axis])))
        .with_ghost_width(whole.ghost_width())
}

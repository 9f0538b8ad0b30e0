//! Finds out a kernel that reads beyond a face for which no one has chosen a wall.

use super::storage::Storage;
use super::sweep::written;
use crate::dispatch::launch::Launch;
use crate::error::{Result, bail};
use crate::layout::{IndexBox, Side};

/// Refuses a read that is sure to go beyond a face with no wall, where it would find zeros.
pub(super) fn check_walls<const D: usize>(
    launch: &Launch,
    array: usize,
    storage: &Storage<D>,
    range: IndexBox<D>,
) -> Result<()> {
    let (reads, domain) = (launch.reads(array).unwrap_or_default(), storage.layout.domain());
    let is_crossed = |axis: usize, side| {
        let spans = reads.iter().filter(|read| read.certain).map(|read| read.spans[axis]);
        let kept = without_pinned(launch, range, axis, side);
        spans.filter(|span| span.axis == Some(axis)).any(|span| match side {
            Side::Lower => span.low < i128::from(domain.begin()[axis] - kept.begin()[axis]),
            Side::Upper => span.high > i128::from(domain.end()[axis] - kept.end()[axis]),
        })
    };
    match storage.walls.missing(&storage.layout, is_crossed).filter(|_| !range.is_empty()) {
        None => Ok(()),
        Some((axis, side)) => bail!(
            InvalidInput,
            "kernel `{}` reads `{}` beyond the {side} end of axis {axis}, where that has no wall; \
             give it one with `set_walls`, or `Wall::untouched()` to keep ghosts that you write",
            launch.label,
            launch.arrays()[array].name
        ),
    }
}

/// Leaves out the ends of `axis`, if at `side` the written fields' walls replace what is computed.
fn without_pinned<const D: usize>(
    launch: &Launch,
    range: IndexBox<D>,
    axis: usize,
    side: Side,
) -> IndexBox<D> {
    // A reduction or a histogram keeps what the wall replaces in the field.
    let gives_value = launch.typed.as_ref().is_some_and(|typed| !typed.program.results.is_empty());
    let written_arrays = launch.arrays().iter().filter(|array| array.ty.is_written());
    if gives_value || written_arrays.count() > written::<D>(launch).count() {
        return range;
    }
    let mut nodal = written::<D>(launch).filter(|field| field.layout.centring().nodal()[axis]);
    let is_pinned = |field: &&Storage<D>| field.walls.pins(&field.layout, axis, side);
    let Some(field) = nodal.next().filter(|first| is_pinned(first) && nodal.all(|f| is_pinned(&f)))
    else {
        return range;
    };
    let end = field.layout.domain().end()[axis];
    range.intersection(&range.with_axis(axis, 1, end - 1))
}

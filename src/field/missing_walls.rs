//! Finds out a kernel that reads beyond a face for which no one has chosen a wall.

use super::storage::Storage;
use super::sweep::written;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::guard::beyond_no_wall;
use crate::error::{Result, bail};
use crate::layout::{Cells, Side, real_axes};

/// Refuses, alike on all ranks, a read that is sure to go beyond a face with no wall. The launch's
/// guards find the others.
pub(super) fn check_walls(
    launch: &Launch,
    array: usize,
    storage: &Storage,
    range: Cells,
) -> Result<()> {
    let reads = launch.reads(array).unwrap_or_default();
    let domain = storage.layout.domain();
    if storage.walls.missing(&storage.layout, |_, _| true).is_none() {
        return Ok(());
    }
    let kept = kept_points(launch, range);
    let is_crossed = |axis: usize, side| {
        let shown = storage.layout.shown_axis(axis);
        let spans = reads.iter().filter(|read| read.certain).map(|read| read.spans[shown]);
        spans.filter(|span| span.axis == Some(shown)).any(|span| match side {
            Side::Lower => span.low < i128::from(domain.begin()[axis] - kept.begin()[axis]),
            Side::Upper => span.high > i128::from(domain.end()[axis] - kept.end()[axis]),
        })
    };
    match storage.walls.missing(&storage.layout, is_crossed).filter(|_| !kept.is_empty()) {
        None => Ok(()),
        Some((axis, side)) => bail!(
            InvalidInput,
            "kernel `{}` reads `{}` {}",
            launch.label,
            launch.arrays()[array].name,
            beyond_no_wall(storage.layout.shown_axis(axis), side)
        ),
    }
}

/// `range` without the points at which the written fields' walls replace what is computed.
pub(super) fn kept_points(launch: &Launch, range: Cells) -> Cells {
    // A reduction or a histogram keeps what the wall replaces in the field.
    let gives_value = launch.typed.as_ref().is_some_and(|typed| !typed.program.results.is_empty());
    let written_arrays = launch.arrays().iter().filter(|array| array.ty.is_written());
    if gives_value || written_arrays.count() > written(launch).count() {
        return range;
    }
    let faces = real_axes(launch.dimensions).flat_map(|axis| Side::BOTH.map(|side| (axis, side)));
    faces.fold(range, |kept, (axis, side)| {
        let mut nodal = written(launch).filter(|field| field.layout.centring().nodal()[axis]);
        let is_pinned = |field: &&Storage| field.walls.pins(&field.layout, axis, side);
        let first = nodal.next().filter(|first| is_pinned(first) && nodal.all(|f| is_pinned(&f)));
        match (first, side) {
            (None, _) => kept,
            (Some(_), Side::Lower) => kept.split(axis, 1).1,
            (Some(field), Side::Upper) => kept.split(axis, field.layout.domain().end()[axis] - 1).0,
        }
    })
}

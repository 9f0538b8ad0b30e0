//! Cuts lengths and boxes into parts.

use crate::layout::{AXES, Cells};
use std::ops::Range;

/// Boxes move to and from a GPU in slabs of about this size, which bounds the staging memory.
pub(crate) const SLAB_BYTES: usize = 16 << 20;

/// The `part`-th of `parts` nearly equal stretches of `0..length`.
pub(crate) fn share(length: usize, part: usize, parts: usize) -> Range<usize> {
    let edge = |part: usize| (length as u128 * part as u128 / parts as u128) as usize;
    edge(part)..edge(part + 1)
}

/// Cuts `cells` into boxes of bounded size that follow each other in row-major order.
pub(crate) fn slabs(cells: Cells, element_bytes: usize) -> impl Iterator<Item = Cells> {
    slabs_of_at_most(cells, SLAB_BYTES / element_bytes.max(1))
}

/// Like [`slabs`], with `room` for so many cells in each.
pub(crate) fn slabs_of_at_most(cells: Cells, mut room: usize) -> impl Iterator<Item = Cells> {
    let shape = cells.shape();
    let mut step = [1; AXES];
    for axis in (0..AXES).rev() {
        step[axis] = shape[axis].min(room).max(1);
        room /= shape[axis].max(1);
    }
    let corners = cells.strided(step).expect("steps are at least 1").iter();
    corners.map(move |begin| {
        Cells::between(begin, begin + step.map(|n| n as i64)).intersection(&cells)
    })
}

/// A GPU allocates and moves whole words.
pub(crate) const WORD_BYTES: usize = 4;

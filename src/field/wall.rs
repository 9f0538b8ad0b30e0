//! What lies beyond the end of an axis that is not periodic.

use crate::layout::IndexBox;

/// What a halo fill puts in the ghost cells outside the domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wall {
    /// Nothing: they keep what was written to them, which at first is zero.
    #[default]
    Untouched,
    /// The cell as far inside the wall as the ghost is outside. Nothing flows through such a wall.
    Mirror,
}

/// The planes of `cells` that are outside `domain` along `axis`, each after its mirror image.
pub(super) fn mirrored_planes<const D: usize>(
    cells: IndexBox<D>,
    domain: IndexBox<D>,
    axis: usize,
) -> impl Iterator<Item = (IndexBox<D>, IndexBox<D>)> {
    let (low, high) = (domain.begin()[axis], domain.end()[axis]);
    let plane = move |at| cells.with_axis(axis, at, at + 1);
    (cells.begin()[axis]..low).chain(high..cells.end()[axis]).map(move |outside| {
        // Between two mirrors the images repeat, which matters when the ghosts are the wider.
        let folded = (outside - low).rem_euclid(2 * (high - low));
        (plane(low + folded.min(2 * (high - low) - 1 - folded)), plane(outside))
    })
}

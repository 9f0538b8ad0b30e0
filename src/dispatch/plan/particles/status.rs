//! The words through which a loop over particles reports. All start as zero.

/// Not zero if some particle has been marked.
pub(crate) const ANY_MARKED: usize = 0;

/// The first of the counts of absorbed particles, by axis and then by side.
pub(crate) const ABSORBED: usize = 1;

/// How many of the sampled particles are strays.
pub(crate) const STRAYS: usize = ABSORBED + 2 * super::MOST_AXES;

/// The words of the records on a GPU.
pub(crate) const RECORDED: usize = STRAYS + 1;

/// This word and those after it are faults. Each holds the complement of the lowest slot that has
/// had it, so they are joined by a maximum.
pub(crate) const NOT_FINITE: usize = RECORDED + 1;

/// The most fields that one kernel gathers from and deposits to.
pub(crate) const MOST_STENCILS: usize = 24;

pub(crate) const WORDS: usize = outside(MOST_STENCILS);

/// A stencil was used at a point that it cannot reach.
pub(crate) const fn outside(stencil: usize) -> usize {
    NOT_FINITE + 1 + 2 * stencil
}

/// An amount was above the bound of its deposit, or NaN.
pub(crate) const fn above_bound(stencil: usize) -> usize {
    outside(stencil) + 1
}

/// The path of the current that begins with this stencil was too long. Its second stencil has no faults of its own.
pub(crate) const fn too_long(stencil: usize) -> usize {
    outside(stencil + 1)
}

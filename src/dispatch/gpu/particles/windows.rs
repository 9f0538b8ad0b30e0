//! What a group keeps in its own memory around its tile: sums of deposits, and copies of the fields
//! that it gathers from.

use crate::dispatch::driver::adapter::Limits;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{ParticleLoop, Tuning};
use crate::kernel::leaf::Leaf;

/// The sums of a group's windows, unless a tile needs more, and the cells of a copy. On an H100, 4096
/// take so much from the cache that a loop is a quarter slower.
const WINDOW_CELLS: usize = 14 * 14 * 14;

/// The cells around a tile that the windows of a current cover, where there is room.
const CURRENT_MARGIN: usize = 2;

/// What a reduction may need of a group's memory: for a float, and beyond that.
const BYTES_FOR_A_LEAF: usize = 640;
const BYTES_FOR_A_REDUCTION: usize = 6 << 10;

#[derive(Default)]
pub(in crate::dispatch::gpu) struct GroupWindows {
    /// The 64-bit sums that the deposits' windows hold between them.
    pub(in crate::dispatch::gpu) deposit_words: usize,
    /// For each stencil, the extent of the cube that is copied, or 0.
    pub(in crate::dispatch::gpu) copies: Vec<usize>,
}

impl GroupWindows {
    /// For a kernel that has `taken` some bytes itself, and may reduce to `leaves`.
    pub(super) fn new(
        limits: &Limits,
        work: &ParticleLoop,
        taken: usize,
        leaves: Option<&[Leaf]>,
    ) -> Self {
        let taken = taken
            + leaves.map_or(0, |leaves| BYTES_FOR_A_REDUCTION + leaves.len() * BYTES_FOR_A_LEAF);
        let dimensions = work.axes.len() as u32;
        let deposits = work.stencils.iter().filter(|stencil| stencil.fixed_point.is_some());
        let words = |margin: usize| {
            let of_stencil = |stencil: &Stencil| {
                (least_extent(work, stencil) + 2 * margin).pow(dimensions) * stencil.components
            };
            deposits.clone().map(of_stencil).sum::<usize>()
        };
        // A current's three windows would otherwise have no margin at all.
        let has_current = work.stencils.iter().any(Stencil::is_current);
        let margin = if has_current { CURRENT_MARGIN } else { 0 };
        let wanted = words(margin).min(limits.roomy_group_bytes.saturating_sub(taken) / 8);
        let deposit_words = match words(0) {
            0 => 0,
            needed => WINDOW_CELLS
                .max(needed)
                .max(wanted)
                .min(limits.group_bytes.saturating_sub(taken) / 8),
        };
        // A smaller copy would miss some particle of nearly every subgroup, which then pays for both ways.
        // Beside a current there is room for too few of the six, and the cache serves them better.
        let mut room = limits.roomy_group_bytes.saturating_sub(taken + 8 * deposit_words);
        let copy = |stencil: &Stencil| {
            let extent = extent_within(work, stencil, WINDOW_CELLS);
            let bytes = extent.pow(dimensions) * stencil.components * work.real.bits() as usize / 8;
            if stencil.fixed_point.is_some() || bytes > room || has_current {
                return 0;
            }
            room -= bytes;
            extent
        };
        Self { deposit_words, copies: work.stencils.iter().map(copy).collect() }
    }
}

/// That of the points which a tile's particles reach.
pub(super) fn least_extent(work: &ParticleLoop, stencil: &Stencil) -> usize {
    Tuning::of(&work.launch.device, work.axes.len()).tile as usize + stencil.degree + 1
}

/// That of the largest useful cube of at most so many `cells`.
pub(super) fn extent_within(work: &ParticleLoop, stencil: &Stencil, cells: usize) -> usize {
    let margin = Tuning::of(&work.launch.device, work.axes.len()).margin as usize;
    let mut extents = 0..=least_extent(work, stencil) + 2 * (margin + 1);
    extents.rfind(|extent| extent.pow(work.axes.len() as u32) <= cells).unwrap_or(0)
}

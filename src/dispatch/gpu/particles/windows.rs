//! What a group keeps in its own memory around its tile: sums of deposits, and copies of the fields
//! that it gathers from.

use std::ops::RangeInclusive;

use crate::dispatch::driver::adapter::Limits;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{ParticleLoop, Strays, Tuning};
use crate::kernel::leaf::Leaf;

/// The sums of a group's windows, unless a tile needs more, and the cells of a copy. On an H100, 4096
/// take so much from the cache that a loop is a quarter slower.
const WINDOW_CELLS: usize = 14 * 14 * 14;

/// The cells around a tile that the windows of a current cover, where there is room.
const CURRENT_MARGIN: usize = 2;

/// A loop with more accesses of its windows for each particle is bound by those, and a stray costs it dearly. So its groups
/// take all of a processor's memory, for wider margins. A linear gather of a vector and a deposit have 40.
const MOST_ACCESSES_OF_A_LIGHT_LOOP: usize = 40;

/// The cells around a tile that such windows must cover, on both sides together, and the most that pay.
const HEAVY_MARGINS: RangeInclusive<usize> = 3..=8;

/// A current's particles cross a cell at most, so wider windows only take from the cache.
const CURRENT_MARGINS: RangeInclusive<usize> = 3..=4;

/// The threads of a group and the groups of a processor: where two groups' windows fit, and where only one's do.
const TWO_GROUPS: [usize; 2] = [512, 2];
const ONE_GROUP: [usize; 2] = [768, 1];

/// Those for which the device's cost of a sort holds.
const USUAL_ACCESSES: f64 = 16.0;

/// What a reduction may need of a group's memory: for a float, and beyond that.
const BYTES_FOR_A_LEAF: usize = 640;
const BYTES_FOR_A_REDUCTION: usize = 6 << 10;

#[derive(Default)]
pub(in crate::dispatch::gpu) struct GroupWindows {
    /// The 64-bit sums that the deposits' windows hold between them.
    pub(in crate::dispatch::gpu) deposit_words: usize,
    /// For each stencil, the extent of the cube that is copied, or 0.
    pub(in crate::dispatch::gpu) copies: Vec<usize>,
    fills_a_processor: bool,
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
        if let Some(heavy) = Self::heavy(limits, work, taken) {
            return heavy;
        }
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
        Self {
            deposit_words,
            copies: work.stencils.iter().map(copy).collect(),
            fills_a_processor: false,
        }
    }

    /// Cubes of one extent for all stencils, if the loop is heavy and they fit.
    fn heavy(limits: &Limits, work: &ParticleLoop, taken: usize) -> Option<Self> {
        let all = work.stencils.iter();
        let accesses: usize = all.clone().map(|stencil| accesses(work, stencil)).sum();
        if limits.roomy_group_bytes == 0
            || work.axes.len() < 3
            || accesses <= MOST_ACCESSES_OF_A_LIGHT_LOOP
        {
            return None;
        }
        let is_deposit = |stencil: &&Stencil| stencil.fixed_point.is_some();
        let sums: usize = all.clone().filter(is_deposit).map(|stencil| stencil.components).sum();
        let copied = all.clone().map(|stencil| stencil.components).sum::<usize>() - sums;
        let cell_bytes = 8 * sums + copied * work.real.bits() as usize / 8;
        let bare = all.clone().map(|stencil| least_extent(work, stencil) - 1).max()?;
        let bytes = |extent: usize| extent.pow(3) * cell_bytes + taken;
        let margins =
            if all.clone().any(Stencil::is_current) { CURRENT_MARGINS } else { HEAVY_MARGINS };
        let extent = margins
            .map(|margins| bare + margins)
            .rfind(|&extent| bytes(extent) <= limits.group_bytes)?;
        let fills_a_processor = 2 * bytes(extent) > limits.group_bytes;
        let copies = all.map(|stencil| if is_deposit(&stencil) { 0 } else { extent }).collect();
        Some(Self { deposit_words: extent.pow(3) * sums, copies, fills_a_processor })
    }

    /// The threads of a group, and the groups that a processor should hold.
    pub(in crate::dispatch::gpu) fn groups(&self) -> [usize; 2] {
        if self.fills_a_processor { ONE_GROUP } else { TWO_GROUPS }
    }

    /// That of the window or the copy of the stencil with this `number`.
    pub(super) fn extent(&self, work: &ParticleLoop, number: usize) -> Option<usize> {
        let stencil = &work.stencils[number];
        let deposits = work.stencils.iter().filter(|stencil| stencil.fixed_point.is_some());
        let cells =
            self.deposit_words / deposits.map(|stencil| stencil.components).sum::<usize>().max(1);
        match stencil.fixed_point {
            Some(_) => Some(extent_within(work, stencil, cells)),
            None => self.copies.get(number).copied().filter(|&extent| extent > 0),
        }
    }

    /// A particle that misses the windows makes each of their accesses in the GPU's memory.
    pub(super) fn strays(&self, work: &ParticleLoop) -> Option<Strays> {
        let windowed = work
            .stencils
            .iter()
            .enumerate()
            .filter_map(|(number, own)| Some((own, self.extent(work, number)?)));
        let margin = |(stencil, extent): (&Stencil, usize)| {
            0.5 * (extent as f64 + 1.0 - least_extent(work, stencil) as f64)
        };
        Some(Strays {
            margin: windowed
                .clone()
                .map(margin)
                .reduce(f64::min)
                .filter(|&margin| margin >= 1.0)?,
            weight: (windowed.map(|(stencil, _)| accesses(work, stencil)).sum::<usize>() as f64
                / USUAL_ACCESSES)
                .max(1.0),
        })
    }
}

/// Those of a particle. A sum takes two.
fn accesses(work: &ParticleLoop, stencil: &Stencil) -> usize {
    let points: usize =
        stencil.degrees[..work.axes.len()].iter().map(|degree| degree + 1).product();
    points * stencil.components * (1 + usize::from(stencil.fixed_point.is_some()))
}

/// That of the points which a tile's particles reach.
fn least_extent(work: &ParticleLoop, stencil: &Stencil) -> usize {
    Tuning::of(&work.launch.device, work.axes.len()).tile as usize + stencil.degree + 1
}

/// That of the largest useful cube of at most so many `cells`.
fn extent_within(work: &ParticleLoop, stencil: &Stencil, cells: usize) -> usize {
    let margin = Tuning::of(&work.launch.device, work.axes.len()).margin as usize;
    let mut extents = 0..=least_extent(work, stencil) + 2 * (margin + 1);
    extents.rfind(|extent| extent.pow(work.axes.len() as u32) <= cells).unwrap_or(0)
}

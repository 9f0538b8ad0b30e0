//! How kinds of device differ, as numbers. Code that is written once for all asks these.

use crate::dispatch::driver::adapter::Limits;
use crate::dispatch::driver::host::caches::CACHE_LINE;
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::dispatch::shape::geometry::MOST_COMPONENTS_ON_CPU;
use crate::dispatch::shape::parts::SLAB_BYTES;

/// What a device allows, and what suits it.
#[derive(Clone, Copy)]
pub(crate) struct Capabilities {
    /// It runs plain closures, and not only kernels that have a typed form.
    pub(crate) runs_any_rust: bool,
    /// Launches from several threads run at the same time.
    pub(crate) overlaps_launches: bool,
    /// It can take a tile through several steps while that is in its cache.
    pub(crate) tiles_steps_in_cache: bool,
    /// The threads of a group.
    pub(crate) largest_group: usize,
    /// The lanes of all threads of a team: the most, and how many it gets unasked.
    pub(crate) largest_team: usize,
    pub(crate) usual_team: usize,
    /// The bytes of a team's scratch memory.
    pub(crate) most_scratch: usize,
    /// The bytes that the narrowest number takes there.
    pub(crate) least_scratch_number: usize,
    /// The bytes that it loads at once: a cache line, or a subgroup's worth.
    pub(crate) row_alignment: usize,
    /// Cells that are a large power of two apart compete for a few sets of its cache.
    pub(crate) has_cache_conflicts: bool,
    /// Fields with large cells are stored by component even if their layout does not ask for that.
    pub(crate) splits_unasked: bool,
    /// Its kernels can read past the end of such a field's row from its other end.
    pub(crate) wraps_split_rows: bool,
    /// The numbers in the largest cell that is stored so.
    pub(crate) most_split: usize,
    /// The least that is worth moving to or from the host at once, if that means a wait.
    pub(crate) transfer_bytes: Option<usize>,
    /// A sort of particles takes as long as so many loops lose if all particles are strays.
    pub(crate) sort_cost: f64,
    /// The side of a tile of particles in 3-D. A CPU's is such that its fields fit the first level of the cache.
    pub(crate) particle_tile: i64,
    /// Equal on devices that round a deposit alike, and can replay each other's records.
    pub(crate) deposit_format: u8,
}

impl Capabilities {
    pub(super) const HOST: Self = Self {
        runs_any_rust: true,
        overlaps_launches: true,
        tiles_steps_in_cache: true,
        largest_group: usize::MAX,
        // A team is a loop, so any limit would do.
        largest_team: 1 << 20,
        usual_team: 1,
        // It is cleared for each team, so more would be slow.
        most_scratch: 64 << 20,
        least_scratch_number: 1,
        row_alignment: CACHE_LINE,
        has_cache_conflicts: true,
        splits_unasked: false,
        wraps_split_rows: false,
        most_split: MOST_COMPONENTS_ON_CPU,
        transfer_bytes: None,
        sort_cost: 1.5,
        particle_tile: 4,
        deposit_format: 0,
    };

    pub(super) fn of_gpu(limits: &Limits) -> Self {
        Self {
            runs_any_rust: false,
            overlaps_launches: false,
            tiles_steps_in_cache: false,
            largest_group: limits.largest_group,
            largest_team: limits.largest_group,
            usual_team: GROUP_THREADS,
            most_scratch: limits.group_bytes,
            least_scratch_number: 4,
            row_alignment: 128,
            has_cache_conflicts: false,
            splits_unasked: true,
            wraps_split_rows: true,
            most_split: usize::MAX,
            transfer_bytes: Some(SLAB_BYTES),
            sort_cost: 0.6,
            particle_tile: 8,
            deposit_format: 1,
        }
    }
}

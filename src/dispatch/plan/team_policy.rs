//! The league of teams that a launch runs.

use super::policy::{Policy, RangePolicy, Schedule, Sealed};
use crate::dispatch::capture::kernel::Teams;
use crate::dispatch::memory::capabilities::Capabilities;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::stream::LaunchTarget;
use crate::dispatch::shape::frame::Range;
use crate::error::{Result, bail};
use crate::kernel::lower::TeamShape;
use crate::layout::{AXES, IndexBox};

const LONGEST_VECTOR: usize = 64;

/// An automatic tile has about this many cells: a few for each thread of a team.
const AUTOMATIC_TILE_CELLS: usize = 1024;

/// What a policy asks for; the rest is chosen for the device.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TeamRequest {
    size: Option<usize>,
    vector_length: Option<usize>,
}

/// A league of teams, for a [`team_kernel!`](crate::team_kernel).
///
/// Each team has a tile of a box. It may write an array only where the leading axes of the index
/// are in that tile, which is what keeps teams from racing. In a plain league the tile is the one
/// index `league_rank`, so a team owns `y[rank]`, or the row `y[[rank, j]]`.
#[derive(Clone, Debug)]
#[must_use]
pub struct TeamPolicy<const D: usize = 1> {
    tiles: RangePolicy<D>,
}

impl TeamPolicy {
    /// A league of `league_size` teams.
    ///
    /// # Errors
    /// If that is above 2^60.
    pub fn new(league_size: usize) -> Result<Self> {
        Self::tiled(IndexBox::from_shape([league_size])?, [1])
    }
}

impl<const D: usize> TeamPolicy<D> {
    /// A team for each tile of `cells`. Tiles at the upper ends may be smaller.
    ///
    /// # Errors
    /// If an extent of the tile is 0.
    pub fn tiled(cells: IndexBox<D>, tile: [usize; D]) -> Result<Self> {
        let tiles = cells.strided(tile).map_err(|error| error.context("a team's tile"))?;
        Ok(Self { tiles: tiles.into() })
    }

    /// As many teams as suit `cells`, each with a tile of about a thousand of them.
    pub fn over(cells: IndexBox<D>) -> Self {
        let mut tile = [1; D];
        let mut room = AUTOMATIC_TILE_CELLS;
        for axis in (0..D).rev() {
            tile[axis] = cells.shape()[axis].clamp(1, room);
            room /= tile[axis];
        }
        Self::tiled(cells, tile).expect("no extent of the tile is 0")
    }

    /// Sets the threads of each team, which need not be a power of two. Without this a GPU's teams
    /// have 256 lanes in all, and a CPU's have one.
    pub fn team_size(mut self, threads: usize) -> Self {
        self.tiles.settings.team.size = Some(threads);
        self
    }

    /// Sets the lanes of each thread: a power of two up to 64. Without this it is up to 32 on a
    /// GPU if the kernel has a range of lanes, and else 1.
    pub fn vector_length(mut self, lanes: usize) -> Self {
        self.tiles.settings.team.vector_length = Some(lanes);
        self
    }

    /// Runs on a [`Device`] or a [`Stream`](crate::Stream), which must be able to reach the
    /// kernel's arrays.
    pub fn on(self, target: &impl LaunchTarget) -> Self {
        Self { tiles: self.tiles.on(target) }
    }

    /// Sets how a CPU's threads share the teams.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { tiles: self.tiles.schedule(schedule) }
    }
}

impl<const D: usize> Policy<D, Teams> for TeamPolicy<D> {
    fn into_range(self, _: Sealed) -> Result<RangePolicy<D>> {
        Ok(self.tiles)
    }
}

impl<const D: usize> Policy<D, Teams> for &TeamPolicy<D> {
    fn into_range(self, _: Sealed) -> Result<RangePolicy<D>> {
        self.clone().into_range(Sealed)
    }
}

impl TeamRequest {
    pub(crate) fn shape(
        &self,
        device: &Device,
        has_lanes: bool,
        tiles: &Range,
        dimensions: usize,
    ) -> Result<TeamShape> {
        let Capabilities { usual_team: preferred, largest_team: limit, .. } = device.capabilities();
        let room = (preferred / self.size.unwrap_or(1).max(1)).clamp(1, 32);
        let vector_length =
            self.vector_length.unwrap_or(if has_lanes { 1 << room.ilog2() } else { 1 });
        if !vector_length.is_power_of_two() || vector_length > LONGEST_VECTOR {
            bail!(
                InvalidInput,
                "the vector length is {vector_length}; it must be a power of two up to {LONGEST_VECTOR}"
            );
        }
        let size = self.size.unwrap_or((preferred / vector_length).max(1));

        if !(1..=limit).contains(&size.saturating_mul(vector_length)) {
            bail!(
                InvalidInput,
                "a team of {size} threads with a vector length of {vector_length} was asked for, \
                 but on {device} their product must be from 1 to {limit}"
            );
        }
        let tile = tiles.step().0[AXES - dimensions..].to_vec();
        let is_plain = tile == [1] && tiles.first()[AXES - 1] == 0;
        Ok(TeamShape { size, vector_length, tile, is_plain })
    }
}

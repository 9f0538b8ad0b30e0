//! Teams: a body that runs once for each, with ranges nested in it that its members share.

pub(crate) mod members;
pub(crate) mod raking;
pub(crate) mod scratch;

use std::cell::Cell;
use std::ops::Range;

use self::members::Members;
use super::position::Position;
use crate::error::debug_by_name;
use crate::layout::Index;

/// One team of a league: the argument of [`team_kernel!`](crate::team_kernel).
///
/// A team's body runs once for the team. Its members exist only inside nested ranges, each of
/// which ends in a barrier. So on a CPU a team of any size is a loop, and on a GPU a group.
pub struct Team<const D: usize = 1> {
    pub(crate) begin: Index<D>,
    pub(crate) end: Index<D>,
    pub(crate) league_rank: usize,
    pub(crate) league_size: usize,
    pub(crate) size: usize,
    pub(crate) vector_length: usize,
    pub(crate) rank: Cell<usize>,
}

debug_by_name!([const D: usize] Team<D>);

impl<const D: usize> Team<D> {
    /// The number of this team.
    #[inline(always)]
    pub fn league_rank(&self) -> usize {
        self.league_rank
    }

    /// The number of teams.
    #[inline(always)]
    pub fn league_size(&self) -> usize {
        self.league_size
    }

    /// The threads of each team.
    #[inline(always)]
    pub fn team_size(&self) -> usize {
        self.size
    }

    /// The lanes of each thread.
    #[inline(always)]
    pub fn vector_length(&self) -> usize {
        self.vector_length
    }

    /// Inside a nested range, the thread that has this index: they take the indices in turn.
    #[inline(always)]
    pub fn team_rank(&self) -> usize {
        self.rank.get()
    }

    /// The lowest index of this team's tile.
    #[inline(always)]
    pub fn begin(&self) -> Index<D> {
        self.begin
    }

    /// One past the highest index of this team's tile, on every axis.
    #[inline(always)]
    pub fn end(&self) -> Index<D> {
        self.end
    }

    /// Waits for all threads of the team. Every nested range and section ends with this, so it is
    /// only ever needed to say so to a reader.
    #[inline(always)]
    pub fn barrier(&self) {}

    /// A range shared among the team's threads. Its bounds are integers, arrays or indices.
    #[inline(always)]
    pub fn threads<P: Position<N>, const N: usize>(&self, range: Range<P>) -> Members<'_, P, N> {
        Members::new(range, Some((&self.rank, 1, self.size)))
    }

    /// Inside [`threads`](Self::threads), a range shared among that thread's lanes.
    #[inline(always)]
    pub fn lanes<P: Position<N>, const N: usize>(&self, range: Range<P>) -> Members<'_, P, N> {
        Members::new(range, None)
    }

    /// A range shared among all lanes of all threads.
    #[inline(always)]
    pub fn threads_and_lanes<P: Position<N>, const N: usize>(
        &self,
        range: Range<P>,
    ) -> Members<'_, P, N> {
        Members::new(range, Some((&self.rank, self.vector_length, self.size)))
    }

    /// Runs `work` once for the team, and gives its value to all.
    #[inline(always)]
    pub fn once<R>(&self, work: impl Fn() -> R) -> R {
        self.broadcast(0, work)
    }

    /// Runs `work` as the thread `rank`, and gives its value to all.
    ///
    /// # Panics
    /// If the team has no such thread.
    #[inline(always)]
    pub fn broadcast<R>(&self, rank: usize, work: impl Fn() -> R) -> R {
        assert!(
            rank < self.size,
            "index out of bounds: the len is {} but the index is {rank}",
            self.size
        );
        self.rank.set(rank);
        work()
    }

    /// Inside [`threads`](Self::threads), runs `work` once for that thread, and gives its value to
    /// all its lanes.
    #[inline(always)]
    pub fn once_per_thread<R>(&self, work: impl Fn() -> R) -> R {
        work()
    }
}

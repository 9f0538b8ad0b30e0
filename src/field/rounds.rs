//! Cuts a copy between ranks into rounds, and tells which planes each round begins and ends.

use std::ops::Range;

use crate::dispatch::shape::parts::slabs_of_at_most;
use crate::layout::Cells;

/// A shorter message costs more to start than to move.
const LEAST_MESSAGE_BYTES: usize = 16 << 10;

/// The cells that this rank shares with another.
pub(super) struct SharedCells {
    pub(super) rank: usize,
    pub(super) cells: Cells,
    /// The greater of all that the sender sends and all that the receiver receives, in cells.
    pub(super) traffic: usize,
}

impl SharedCells {
    /// The cells of each round: about so many as are `wanted` if the messages stay long enough, and
    /// more if a rank's buffers would pass `most_bytes`. Sender and receiver cut the same.
    pub(super) fn rounds(
        &self,
        element_bytes: usize,
        wanted: usize,
        most_bytes: usize,
    ) -> Vec<Cells> {
        let worthwhile = wanted.min(self.cells.len() * element_bytes / LEAST_MESSAGE_BYTES);
        self.slabs((self.traffic * element_bytes).div_ceil(most_bytes).max(worthwhile).max(1))
    }

    /// At least about so many slabs, in row-major order.
    pub(super) fn slabs(&self, count: usize) -> Vec<Cells> {
        slabs_of_at_most(self.cells, self.cells.len().div_ceil(count)).collect()
    }
}

/// Stretches of an axis, each with one round.
pub(super) struct Timetable(Vec<(usize, Range<i64>)>);

impl Timetable {
    /// Gives each plane the round that `choose` picks from those of all the `uses` that hold it.
    pub(super) fn new(uses: &[(usize, Range<i64>)], choose: fn(usize, usize) -> usize) -> Self {
        let mut edges = Vec::from_iter(uses.iter().flat_map(|(_, at)| [at.start, at.end]));
        edges.sort_unstable();
        edges.dedup();
        let mut rounds = vec![None; edges.len()];
        for (round, planes) in uses {
            let [first, end] =
                [planes.start, planes.end].map(|at| edges.partition_point(|&e| e < at));
            for chosen in &mut rounds[first..end] {
                *chosen = Some(chosen.map_or(*round, |other| choose(other, *round)));
            }
        }
        let mut entries = Vec::<(usize, Range<i64>)>::new();
        for (round, ends) in rounds.into_iter().zip(edges.windows(2)) {
            match (round, entries.last_mut()) {
                (Some(round), Some((last, planes))) if (*last, planes.end) == (round, ends[0]) => {
                    planes.end = ends[1];
                }
                _ => entries.extend(round.map(|round| (round, ends[0]..ends[1]))),
            }
        }
        entries.sort_by_key(|(round, _)| *round);
        Self(entries)
    }

    pub(super) fn planes(&self, round: usize) -> impl Iterator<Item = Range<i64>> {
        let later = &self.0[self.0.partition_point(|(own, _)| *own < round)..];
        later.iter().take_while(move |(own, _)| *own == round).map(|(_, planes)| planes.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::Timetable;

    #[test]
    fn each_plane_is_listed_once_under_its_last_round() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let uses = Vec::from_iter((0..random.usize(..8)).map(|_| {
                let start = random.i64(-5..20);
                (random.usize(..4), start..start + random.i64(1..9))
            }));
            let table = Timetable::new(&uses, usize::max);
            for plane in -6..30 {
                let holding = uses.iter().filter(|(_, planes)| planes.contains(&plane));
                let listed = (0..4).flat_map(|round| {
                    table.planes(round).filter(|planes| planes.contains(&plane)).map(move |_| round)
                });
                let last = holding.map(|(round, _)| *round).max();
                assert_eq!(Vec::from_iter(listed), Vec::from_iter(last), "{plane} of {uses:?}");
            }
        }
    }
}

//! Tells when a neighbour still has the cells that a halo fill would send it.
//!
//! The cells that go to one neighbour have a version: a token of the fill that first sent them after a
//! write. While they are not written, their owner sends that version in their place. The neighbour
//! compares it with that of its ghosts, and asks for the cells if it differs. So a rank may write,
//! replace or swap its fields without the others' knowledge.

use std::sync::Arc;

use super::storage::Storage;
use super::wanted::Wanted;
use crate::layout::{HaloPlan, Transfer};

/// A smaller side costs less to send than to ask about.
const LEAST_BYTES: usize = 16 << 10;

/// One field's versions, for the neighbours that get or give enough of it.
pub(super) struct Versions {
    /// That of the whole halo.
    plan: Arc<HaloPlan>,
    sent: Vec<Side>,
    held: Vec<Side>,
}

struct Side {
    rank: usize,
    /// Its transfer in the plan.
    number: usize,
    version: Option<u64>,
    /// Of ghosts, the parts that have this version.
    parts: Vec<Wanted>,
}

impl Versions {
    pub(super) fn new(storage: &Storage) -> Self {
        let plan = storage.plan(storage.layout.whole_halo());
        // The audit takes every side, as the grids of tests are small.
        let least = if storage.buffer.device.audits_reads { 0 } else { LEAST_BYTES };
        let sides = |transfers: &[Transfer]| {
            let large = transfers
                .iter()
                .enumerate()
                .filter(|(_, all)| all.cells() * storage.element_bytes >= least);
            large
                .map(|(number, all)| Side {
                    rank: all.rank,
                    number,
                    version: None,
                    parts: Vec::new(),
                })
                .collect()
        };
        Self { sent: sides(&plan.sends), held: sides(&plan.receives), plan }
    }

    /// Forgets the versions of what has been written since the last call.
    pub(super) fn catch_up(&mut self, storage: &Storage) {
        let Some(written) = storage.ghosts.take_written() else { return };
        for (sides, transfers) in
            [(&mut self.sent, &self.plan.sends), (&mut self.held, &self.plan.receives)]
        {
            let touched = sides.iter_mut().filter(|side| transfers[side.number].meets(&written));
            touched.for_each(|side| side.version = None);
        }
    }

    /// The version of the cells for `rank`, if those are tracked.
    pub(super) fn sent_to(&mut self, rank: usize) -> Option<&mut Option<u64>> {
        self.sent.iter_mut().find(|side| side.rank == rank).map(|side| &mut side.version)
    }

    pub(super) fn tracks_ghosts_of(&self, rank: usize) -> bool {
        self.held.iter().any(|side| side.rank == rank)
    }

    pub(super) fn holds(&self, rank: usize, version: u64, part: &Wanted) -> bool {
        self.held.iter().any(|side| {
            (side.rank, side.version) == (rank, Some(version)) && side.parts.contains(part)
        })
    }

    /// Notes that this `part` of the ghosts has come from `rank`.
    pub(super) fn note_arrival(&mut self, rank: usize, version: u64, part: &Wanted) {
        if let Some(side) = self.held.iter_mut().find(|side| side.rank == rank) {
            if side.version.replace(version) != Some(version) {
                side.parts.clear();
            }
            side.parts.extend(Some(*part).filter(|part| !side.parts.contains(part)));
        }
    }
}

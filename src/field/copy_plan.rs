//! Copies a box of one field to a box of another, whatever their layouts.

use super::Field;
use super::storage::Storage;
use super::window::Window;
use crate::comm::Communicator;
use crate::dispatch::buffer::{Buffer, SLAB_BYTES, slabs_of_at_most};
use crate::dispatch::copy::CopyList;
use crate::dispatch::device::Device;
use crate::dispatch::geometry::Geometry;
use crate::error::Result;
use crate::layout::{Cells, IndexBox};

/// One rank's part in a copy, with its message buffers. It serves any two fields with the layouts
/// and the element size that it was made for.
///
/// Messages go in rounds, in each of which a rank sends and receives about [`SLAB_BYTES`] at most.
pub(crate) struct CopyPlan {
    ranks: Communicator,
    source: Side,
    target: Side,
    /// The cells that stay in one memory.
    local: CopyList,
}

/// What this rank sends of the source, or receives of the target.
struct Side {
    element_bytes: usize,
    geometry: Geometry,
    device: Device,
    links: Vec<Link>,
}

/// The messages to or from one rank.
struct Link {
    rank: usize,
    rounds: Vec<CopyList>,
    message: Vec<u8>,
}

/// A box of a field.
struct End<'a, const D: usize> {
    storage: &'a Storage<D>,
    cells: IndexBox<D>,
    window: Window,
}

/// The cells that this rank shares with another.
struct Piece {
    rank: usize,
    cells: Cells,
    /// The greater of all that the sender sends and all that the receiver receives, in cells.
    traffic: usize,
}

impl CopyPlan {
    /// Plans the copy of `from` in `source` to `to` in `target`. It does not communicate.
    ///
    /// # Panics
    /// Unless the fields have one communicator, each box is within its domain, and the boxes have
    /// one shape apart from axes of extent 1.
    pub(crate) fn new<T, const D: usize, const E: usize>(
        target: &Field<T, E>,
        to: IndexBox<E>,
        source: &Field<T, D>,
        from: IndexBox<D>,
    ) -> Self {
        Self::between(&End::new(&target.storage, to), &End::new(&source.storage, from))
    }

    fn between<const D: usize, const E: usize>(target: &End<E>, source: &End<D>) -> Self {
        let ranks = target.storage.layout.context().communicator().clone();
        assert!(ranks.is_same(source.storage.layout.context().communicator()));
        assert_eq!(target.window.shape, source.window.shape);
        let (mut sent, mut received) = (source.pieces(target), target.pieces(source));
        let mut local = CopyList::new(source.storage.element_bytes);
        // Between two memories, a rank's own cells go as messages to itself.
        if target.storage.buffer.device.shares_memory_with(&source.storage.buffer.device) {
            received.retain(|piece| piece.rank != ranks.rank());
            for own in sent.extract_if(.., |piece| piece.rank == ranks.rank()) {
                local.push(&source.locate(own.cells), &target.locate(own.cells));
            }
        }
        let (source, target) =
            (source.side(&sent, CopyList::packing), target.side(&received, CopyList::unpacking));
        Self { ranks, source, target, local }
    }

    /// Copies the cells, and outdates the target's ghosts. Collective, though only ranks that share
    /// cells wait for each other.
    ///
    /// If this rank's device fails, it still sends and receives, so that no rank is left waiting.
    /// The others then get wrong values and no error, so `agree` on the result.
    pub(crate) fn run<T, const D: usize, const E: usize>(
        &mut self,
        target: &mut Field<T, E>,
        source: &Field<T, D>,
    ) -> Result<()> {
        assert!(self.target.fits(&target.storage) && self.source.fits(&source.storage));
        target.storage.outdate_ghosts();
        // SAFETY: the lists were made for these geometries. They read owned cells, which do not
        // change while the source is borrowed, and the target is borrowed exclusively.
        unsafe { self.exchange(&target.storage.buffer, &source.storage.buffer) }
    }

    /// # Safety
    /// As for the copies of a [`Buffer`], with all lists of the plan.
    unsafe fn exchange(&mut self, target: &Buffer, source: &Buffer) -> Result<()> {
        let mut outcome = Ok(());
        let links = self.source.links.iter().chain(&self.target.links);
        for round in 0..links.map(|link| link.rounds.len()).fold(1, usize::max) {
            // Halos use the same tag. All ranks start both in one order, so the two cannot mix.
            let (mut receives, mut sends) = (Vec::new(), Vec::new());
            for (rank, _, message) in self.target.messages(round) {
                receives.push(self.ranks.start_halo_receive(rank, std::mem::take(message))?);
            }
            let jobs = self.source.messages(round).map(|(_, list, bytes)| (list, &mut bytes[..]));
            // SAFETY: the caller vouches for the lists.
            outcome = outcome.and(unsafe { source.pack(&mut jobs.collect::<Vec<_>>()) });
            for (rank, _, message) in self.source.messages(round) {
                sends.push(self.ranks.start_halo_send(rank, std::mem::take(message))?);
            }
            if round == 0 && !self.local.blocks.is_empty() {
                // SAFETY: as above.
                outcome = outcome.and(unsafe { target.copy_from(source, &self.local) });
                target.device.flush();
            }
            for (link, receive) in self.target.busy_links(round).zip(receives) {
                link.message = receive.wait()?;
            }
            let jobs = self.target.messages(round).map(|(_, list, bytes)| (list, &bytes[..]));
            // SAFETY: as above.
            outcome = outcome.and(unsafe { target.unpack(&jobs.collect::<Vec<_>>()) });
            for (link, send) in self.source.busy_links(round).zip(sends) {
                link.message = send.wait()?;
            }
        }
        outcome
    }
}

impl Side {
    fn fits<const D: usize>(&self, storage: &Storage<D>) -> bool {
        (self.element_bytes, self.geometry) == (storage.element_bytes, storage.geometry)
            && self.device.shares_memory_with(&storage.buffer.device)
    }

    fn busy_links(&mut self, round: usize) -> impl Iterator<Item = &mut Link> {
        self.links.iter_mut().filter(move |link| round < link.rounds.len())
    }

    /// The rank and the list of each message in this round, with a buffer of its length.
    fn messages(&mut self, round: usize) -> impl Iterator<Item = (usize, &CopyList, &mut Vec<u8>)> {
        self.busy_links(round).map(move |Link { rank, rounds, message }| {
            message.resize(rounds[round].bytes(), 0);
            (*rank, &rounds[round], message)
        })
    }
}

impl<'a, const D: usize> End<'a, D> {
    fn new(storage: &'a Storage<D>, cells: IndexBox<D>) -> Self {
        assert!(storage.layout.domain().covers(&cells));
        Self { storage, cells, window: Window::new(cells) }
    }

    fn locate(&self, cells: Cells) -> Geometry {
        self.window.locate(cells, &self.storage.geometry)
    }

    /// This rank's cells of the box, divided by who has them at the `other` end.
    fn pieces<const E: usize>(&self, other: &End<E>) -> Vec<Piece> {
        let own = self.cells.intersect(&self.storage.layout.owned());
        if own.is_empty() {
            return Vec::new();
        }
        let partition = other.storage.layout.partition();
        let overlaps = partition.overlaps(&other.window.outer(self.window.inner(own)));
        let piece = |(rank, cells)| Piece {
            rank,
            cells: other.window.inner(cells),
            traffic: own.len().max(other.cells.intersect(&partition.owned(rank)).len()),
        };
        overlaps.into_iter().map(piece).collect()
    }

    fn side(&self, pieces: &[Piece], list: fn(usize, &Geometry, &[Cells]) -> CopyList) -> Side {
        let Storage { element_bytes, geometry, ref buffer, .. } = *self.storage;
        let link = |piece: &Piece| {
            // Sender and receiver know the same traffic, so they cut the same slabs.
            let rounds = (piece.traffic * element_bytes).div_ceil(SLAB_BYTES).max(1);
            let slabs = slabs_of_at_most(piece.cells, piece.cells.len().div_ceil(rounds));
            let rounds = slabs.map(|slab| list(element_bytes, &self.locate(slab), &[slab]));
            Link { rank: piece.rank, rounds: rounds.collect(), message: Vec::new() }
        };
        let links = pieces.iter().map(link).collect();
        Side { element_bytes, geometry, device: buffer.device.clone(), links }
    }
}

#[cfg(test)]
mod tests {
    use super::CopyPlan;
    use crate::prelude::*;

    #[test]
    fn one_plan_serves_many_fields() {
        let job = Job::new().ranks(3).device(DeviceKind::Serial);
        let outcome = job.try_run(|context| {
            let cut = |splittable| Layout::builder([40, 70]).splittable(splittable).build(context);
            let (rows, columns, mut plan) = (cut([true, false])?, cut([false, true])?, None);
            for step in 1..4 {
                let value = |i: Index<2>| step * (100 * i[0] + i[1]);
                let (u, mut v) = (Field::from_fn(&rows, value)?, Field::zeros(&columns)?);
                plan.get_or_insert_with(|| CopyPlan::new(&v, rows.domain(), &u, rows.domain()))
                    .run(&mut v, &u)?;
                assert!(v.owned().iter().all(|i| v[i] == value(i)));
            }
            Ok(())
        });
        outcome.unwrap();
    }
}

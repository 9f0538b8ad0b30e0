//! Copies a box of one field to a box of another, whatever their layouts.

use super::Field;
use super::values::Values;
use super::window::Window;
use crate::comm::Communicator;
use crate::dispatch::buffer::{SLAB_BYTES, slabs_of_at_most};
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
    /// The cells that stay in one memory, round by round.
    local: Vec<CopyList>,
    /// For each round, the index on the source's first axis before which all that it reads lies.
    planes_read: Vec<i64>,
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
    values: Values<'a, D>,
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
        Self::between(target.values(), to, source.values(), from, SLAB_BYTES)
    }

    /// Like [`Self::new`], for values of any type, in messages of about `message_bytes` at most.
    /// All ranks must give the same number.
    pub(crate) fn between<const D: usize, const E: usize>(
        target: Values<E>,
        to: IndexBox<E>,
        source: Values<D>,
        from: IndexBox<D>,
        message_bytes: usize,
    ) -> Self {
        assert_eq!(target.element_bytes, source.element_bytes);
        let (target, source) = (&End::new(target, to), &End::new(source, from));
        let ranks = target.values.layout.context().communicator().clone();
        assert!(ranks.is_same(source.values.layout.context().communicator()));
        assert_eq!(target.window.shape, source.window.shape);
        let (mut sent, mut received) = (source.pieces(target), target.pieces(source));
        let mut own = None;
        // Between two memories, a rank's own cells go as messages to itself.
        if target.values.buffer.device.shares_memory_with(&source.values.buffer.device) {
            received.retain(|piece| piece.rank != ranks.rank());
            own = sent.extract_if(.., |piece| piece.rank == ranks.rank()).next();
        }
        let element_bytes = source.values.element_bytes;
        let cut = |piece: &Piece| (piece.rank, piece.rounds(element_bytes, message_bytes));
        let [sent, received] = [sent, received].map(|all| all.iter().map(cut).collect::<Vec<_>>());
        // The rank's own cells keep pace with those that it sends.
        let rounds = sent.iter().map(|(_, slabs)| slabs.len()).fold(1, usize::max);
        let own = own.map_or(Vec::new(), |piece| piece.slabs(rounds));
        let mut planes_read = vec![i64::MIN; rounds.max(own.len())];
        for slabs in sent.iter().map(|(_, slabs)| slabs).chain([&own]) {
            for (end, &slab) in planes_read.iter_mut().zip(slabs) {
                *end = source.window.outer::<D>(slab).end()[0].max(*end);
            }
        }
        let local = |slab| {
            let mut list = CopyList::new(element_bytes);
            list.push(&source.locate(slab), &target.locate(slab));
            list
        };
        Self {
            ranks,
            source: source.side(&sent, CopyList::packing),
            target: target.side(&received, CopyList::unpacking),
            local: own.into_iter().map(local).collect(),
            planes_read,
        }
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
        // SAFETY: owned cells do not change while the source is borrowed, and the target is
        // borrowed exclusively.
        unsafe { self.exchange(target.values_to_write(), source.values(), &mut |_| Ok(())) }
    }

    /// Whether these values lie in memory as those did that the plan was made for.
    pub(crate) fn serves<const D: usize, const E: usize>(
        &self,
        target: Values<E>,
        source: Values<D>,
    ) -> bool {
        self.target.fits(target) && self.source.fits(source)
    }

    /// Like [`Self::run`], for values of any type. Before the source is read up to some index on
    /// its first axis, `prepare` is given that index. So it can compute those planes just in time,
    /// and they are sent while they are in the cache.
    ///
    /// # Safety
    /// No one but `prepare` may write the source's owned cells or use the target's.
    pub(crate) unsafe fn exchange<const D: usize, const E: usize>(
        &mut self,
        target: Values<E>,
        source: Values<D>,
        prepare: &mut dyn FnMut(i64) -> Result<()>,
    ) -> Result<()> {
        assert!(self.serves(target, source));
        let (target, source, mut outcome) = (target.buffer, source.buffer, Ok(()));
        let receiving = self.target.links.iter().map(|link| link.rounds.len());
        for round in 0..receiving.fold(self.planes_read.len(), usize::max) {
            // Halos use the same tag. All ranks start both in one order, so the two cannot mix.
            let (mut receives, mut sends) = (Vec::new(), Vec::new());
            for (rank, _, message) in self.target.messages(round) {
                receives.push(self.ranks.start_halo_receive(rank, std::mem::take(message))?);
            }
            outcome = outcome.and(self.planes_read.get(round).map_or(Ok(()), |&end| prepare(end)));
            let jobs = self.source.messages(round).map(|(_, list, bytes)| (list, &mut bytes[..]));
            // SAFETY: the lists were made for these geometries, and the caller vouches for the cells.
            outcome = outcome.and(unsafe { source.pack(&mut jobs.collect::<Vec<_>>()) });
            for (rank, _, message) in self.source.messages(round) {
                sends.push(self.ranks.start_halo_send(rank, std::mem::take(message))?);
            }
            if let Some(local) = self.local.get(round) {
                // SAFETY: as above.
                outcome = outcome.and(unsafe { target.copy_from(source, local) });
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

impl Piece {
    /// Sender and receiver know the same traffic, so they cut the same slabs.
    fn rounds(&self, element_bytes: usize, message_bytes: usize) -> Vec<Cells> {
        let rounds = (self.traffic * element_bytes).div_ceil(SLAB_BYTES).max(1);
        self.slabs(rounds.max((self.cells.len() * element_bytes).div_ceil(message_bytes)))
    }

    /// At least about so many slabs, in row-major order.
    fn slabs(&self, count: usize) -> Vec<Cells> {
        slabs_of_at_most(self.cells, self.cells.len().div_ceil(count)).collect()
    }
}

impl Side {
    fn fits<const D: usize>(&self, values: Values<D>) -> bool {
        (self.element_bytes, self.geometry) == (values.element_bytes, values.geometry)
            && self.device.shares_memory_with(&values.buffer.device)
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
    fn new(values: Values<'a, D>, cells: IndexBox<D>) -> Self {
        assert!(values.layout.domain().covers(&cells));
        Self { values, cells, window: Window::new(cells) }
    }

    fn locate(&self, cells: Cells) -> Geometry {
        self.window.locate(cells, &self.values.geometry)
    }

    /// This rank's cells of the box, divided by who has them at the `other` end.
    fn pieces<const E: usize>(&self, other: &End<E>) -> Vec<Piece> {
        let own = self.cells.intersect(&self.values.layout.owned());
        if own.is_empty() {
            return Vec::new();
        }
        let partition = other.values.layout.partition();
        let overlaps = partition.overlaps(&other.window.outer(self.window.inner(own)));
        let piece = |(rank, cells)| Piece {
            rank,
            cells: other.window.inner(cells),
            traffic: own.len().max(other.cells.intersect(&partition.owned(rank)).len()),
        };
        overlaps.into_iter().map(piece).collect()
    }

    /// `pieces` has for each other rank the cells of each round.
    fn side(
        &self,
        pieces: &[(usize, Vec<Cells>)],
        list: fn(usize, &Geometry, &[Cells]) -> CopyList,
    ) -> Side {
        let Values { element_bytes, geometry, buffer, .. } = self.values;
        let link = |(rank, slabs): &(usize, Vec<Cells>)| {
            let rounds = slabs.iter().map(|&slab| list(element_bytes, &self.locate(slab), &[slab]));
            Link { rank: *rank, rounds: rounds.collect(), message: Vec::new() }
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

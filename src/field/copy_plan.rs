//! Copies a box of one field to a box of another, whatever their layouts.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::inner_indices::InnerIndices;
use super::memory::FieldMemory;
use super::rounds::{SharedCells, Timetable};
use super::storage::Storage;
use crate::comm::Communicator;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::message::{Message, MessagePool, Passage};
use crate::dispatch::memory::profile::Call;
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::parts::SLAB_BYTES;
use crate::dispatch::shape::parts::WORD_BYTES;
use crate::error::Result;
use crate::layout::Cells;

/// One rank's part in a copy. It serves any two fields with the layouts
/// and the element size that it was made for.
///
/// Messages go in rounds, which bound the memory that they take.
pub(crate) struct CopyPlan {
    ranks: Communicator,
    passage: Passage,
    source: CopySide,
    target: CopySide,
    /// The cells that stay in one memory, round by round.
    local: Vec<CopyList>,
    /// The rounds that are sent before the first is waited for.
    lead: usize,
}

/// How a copy is cut into rounds. It must be the same on all ranks.
#[derive(Clone, Copy)]
pub(crate) enum Pace {
    /// As few as the bound on their memory allows.
    Frugal,
    /// With about so many bytes from each rank, and the next under way while one is waited for.
    Flowing { round_bytes: usize },
}

/// Work on some indices of a field's first axis.
pub(crate) type OnPlanes<'a> = &'a mut dyn FnMut(Range<i64>) -> Result<()>;

/// What this rank sends of the source, or receives of the target.
struct CopySide {
    element_bytes: usize,
    geometry: Geometry,
    device: Device,
    pool: Arc<MessagePool>,
    /// For each round, its messages and the list that packs or unpacks them all.
    rounds: Vec<(Vec<Message>, CopyList)>,
    /// When each plane is first read, or last written.
    timetable: Timetable,
}

/// A box of a field.
pub(super) struct CopyEnd<'a> {
    values: FieldMemory<'a>,
    cells: Cells,
    pub(super) indices: InnerIndices,
}

impl CopyPlan {
    /// Plans the copy of `from` in `source` to `to` in `target`. It does not communicate.
    ///
    /// # Panics
    /// Unless the fields have one communicator, each box is within its domain, and the boxes have
    /// one shape apart from axes of extent 1.
    pub(crate) fn new(target: &Storage, to: Cells, source: &Storage, from: Cells) -> Self {
        Self::between(target.memory(), to, source.memory(), from, Pace::Frugal, &|_| true)
    }

    /// Like [`Self::new`], for values of any type, and only with the ranks for which it `is_wanted`.
    pub(crate) fn between(
        target: FieldMemory,
        to: Cells,
        source: FieldMemory,
        from: Cells,
        pace: Pace,
        is_wanted: &dyn Fn(usize) -> bool,
    ) -> Self {
        assert_eq!(target.element_bytes, source.element_bytes);
        let target = &CopyEnd::new(target, to);
        let source = &CopyEnd::new(source, from);
        let ranks = target.values.layout.context().communicator().clone();
        assert!(ranks.is_same(source.values.layout.context().communicator()));
        assert_eq!(target.indices.shape, source.indices.shape);
        let mut sent = source.pieces(target);
        let mut received = target.pieces(source);
        sent.retain(|piece| is_wanted(piece.rank));
        received.retain(|piece| is_wanted(piece.rank));
        let mut own = None;
        // Between two memories, a rank's own cells go as messages to itself.
        if target.values.buffer.device.shares_memory_with(&source.values.buffer.device) {
            received.retain(|piece| piece.rank != ranks.rank());
            own = sent.extract_if(.., |piece| piece.rank == ranks.rank()).next();
        }
        let element_bytes = source.values.element_bytes;
        let (wanted, lead, most_bytes) = match pace {
            Pace::Frugal => (1, 0, SLAB_BYTES),
            Pace::Flowing { round_bytes } => {
                let bytes = source.cells.len() / ranks.ranks() * element_bytes;
                (bytes.div_ceil(round_bytes), 1, round_bytes.max(SLAB_BYTES))
            }
        };
        let cut =
            |piece: &SharedCells| (piece.rank, piece.rounds(element_bytes, wanted, most_bytes));
        let [sent, received] = [sent, received].map(|all| all.iter().map(cut).collect::<Vec<_>>());
        // The rank's own cells keep pace with those that it sends.
        let rounds = sent.iter().map(|(_, slabs)| slabs.len()).fold(1, usize::max);
        let own = own.map_or(Vec::new(), |piece| piece.slabs(rounds));
        let local = |slab| {
            let mut list = CopyList::new(element_bytes);
            list.push(&source.locate(slab), &target.locate(slab));
            list
        };
        Self {
            ranks,
            passage: source.passage().with(target.passage()),
            source: source.side(&sent, &own, true),
            target: target.side(&received, &own, false),
            local: own.into_iter().map(local).collect(),
            lead,
        }
    }

    /// Copies the cells, and outdates the target's ghosts. Collective, though only ranks that share
    /// cells wait for each other.
    ///
    /// If a copy fails on this rank's device, it still sends and receives. The others then get wrong
    /// values and no error, so `agree` on the result.
    pub(crate) fn run(&mut self, target: &mut Storage, source: &Storage) -> Result<()> {
        let target = target.memory_mut();
        let nothing = |_| Ok(());
        // SAFETY: owned cells do not change while the source is borrowed, and the target is
        // borrowed exclusively.
        unsafe { self.exchange(target, source.memory(), &mut { nothing }, &mut { nothing }) }
    }

    /// Whether these values lie in memory as those did that the plan was made for.
    pub(crate) fn serves(&self, target: FieldMemory, source: FieldMemory) -> bool {
        self.target.fits(target) && self.source.fits(source)
    }

    /// Like [`Self::run`], for values of any type. It calls `prepare` just before planes of the
    /// source are first read, and `finish` as soon as planes of the target are whole. So those can
    /// work on them while they are in the cache.
    ///
    /// # Safety
    /// No one but those two may write the source's owned cells or use the target's.
    pub(crate) unsafe fn exchange(
        &mut self,
        target: FieldMemory,
        source: FieldMemory,
        prepare: OnPlanes,
        finish: OnPlanes,
    ) -> Result<()> {
        assert!(self.serves(target, source));
        let target = target.buffer;
        let source = source.buffer;
        let mut outcome = Ok(());
        let rounds = self.source.rounds.len().max(self.target.rounds.len()).max(self.local.len());
        let nothing = (Vec::new(), CopyList::new(self.source.element_bytes));
        let mut under_way = VecDeque::new();
        let waiting = Call::begin("copy wait", &target.device);
        for round in 0..rounds + self.lead {
            let (receives, unpacking) = self.target.rounds.get(round).unwrap_or(&nothing);
            let incoming = self.target.pool.start_receiving(&self.passage, receives)?;
            for planes in self.source.timetable.planes(round) {
                outcome = outcome.and(prepare(planes));
                self.ranks.progress()?;
            }
            let (sends, packing) = self.source.rounds.get(round).unwrap_or(&nothing);
            let packed = self.source.pool.pack(&self.passage, sends, &mut |messages| {
                // SAFETY: the lists were made for these geometries, and the caller vouches for the cells.
                outcome = outcome.clone().and(unsafe { messages.copy_from(source, packing) });
                Ok(())
            });
            under_way.push_back((incoming, unpacking, packed?.send()?));
            if let Some(local) = self.local.get(round) {
                // SAFETY: as above.
                outcome = outcome.and(unsafe { target.copy_from(source, local) });
            }
            let Some(round) = round.checked_sub(self.lead) else { continue };
            let (mut incoming, unpacking, outgoing) =
                under_way.pop_front().expect("that round has begun");
            if let Some(messages) = waiting.time_on_host(|| incoming.wait())? {
                // SAFETY: as above.
                outcome = outcome.and(unsafe { target.copy_from(messages, unpacking) });
            }
            waiting.time_on_host(|| outgoing.wait())?;
            for planes in self.target.timetable.planes(round) {
                outcome = outcome.and(finish(planes));
                self.ranks.progress()?;
            }
        }
        outcome
    }
}

impl CopySide {
    fn fits(&self, values: FieldMemory) -> bool {
        (self.element_bytes, self.geometry) == (values.element_bytes, values.geometry)
            && self.device.shares_memory_with(&values.buffer.device)
    }
}

impl<'a> CopyEnd<'a> {
    pub(super) fn new(values: FieldMemory<'a>, cells: Cells) -> Self {
        assert!(values.layout.domain().covers(&cells));
        Self { values, cells, indices: InnerIndices::new(cells) }
    }

    pub(super) fn locate(&self, cells: Cells) -> Geometry {
        self.indices.locate(cells, &self.values.geometry)
    }

    /// This rank's cells of the box, divided by who has them at the `other` end.
    pub(super) fn pieces(&self, other: &CopyEnd) -> Vec<SharedCells> {
        let own = self.cells.intersection(&self.values.layout.owned());
        if own.is_empty() {
            return Vec::new();
        }
        let partition = other.values.layout.partition();
        let overlaps = partition.overlaps(&other.indices.outer(self.indices.inner(own)));
        let piece = |(rank, cells)| SharedCells {
            rank,
            cells: other.indices.inner(cells),
            traffic: own.len().max(other.cells.intersection(&partition.owned(rank)).len()),
        };
        overlaps.into_iter().map(piece).collect()
    }

    fn passage(&self) -> &Passage {
        self.values.layout.context().passage()
    }

    /// The indices of the field's first axis that hold a `slab`.
    fn planes(&self, slab: Cells) -> Range<i64> {
        let cells = self.indices.outer(slab);
        let first = self.values.layout.axes().start;
        cells.begin()[first]..cells.end()[first]
    }

    /// `pieces` has for each other rank the cells of each round, and `own` those for this one.
    fn side(&self, pieces: &[(usize, Vec<Cells>)], own: &[Cells], sends: bool) -> CopySide {
        let FieldMemory { element_bytes, geometry, buffer, layout } = self.values;
        let of_round = |round: usize| {
            let slabs = pieces.iter().filter_map(|(rank, slabs)| Some((*rank, *slabs.get(round)?)));
            let mut list = CopyList::new(element_bytes);
            // Each message has whole words.
            let step = if element_bytes.is_multiple_of(WORD_BYTES) { 1 } else { WORD_BYTES };
            let room = |slab: Cells| slab.len().next_multiple_of(step);
            let mut first = 0;
            for (_, slab) in slabs.clone() {
                let (cells, packed) =
                    (self.locate(slab), Geometry { first, ..Geometry::packed(slab) });
                if sends {
                    list.push(&cells, &packed)
                } else {
                    list.push(&packed, &cells)
                }
                first += room(slab) as isize;
            }
            (Message::in_a_row(slabs.map(|(rank, slab)| (rank, room(slab) * element_bytes))), list)
        };
        let rounds = pieces.iter().map(|(_, slabs)| slabs.len()).max().unwrap_or(0);
        let planes = |&slab| self.planes(slab);
        let slabs = pieces.iter().map(|(_, slabs)| &slabs[..]).chain([own]);
        let uses = Vec::from_iter(slabs.flat_map(|slabs| slabs.iter().map(planes).enumerate()));
        CopySide {
            element_bytes,
            geometry,
            device: buffer.device.clone(),
            pool: Arc::clone(layout.messages()),
            rounds: (0..rounds).map(of_round).collect(),
            timetable: Timetable::new(&uses, if sends { usize::min } else { usize::max }),
        }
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
            let rows = cut([true, false])?;
            let columns = cut([false, true])?;
            let mut plan = None;
            for step in 1..4 {
                let value = |i: Index<2>| step * (100 * i[0] + i[1]);
                let u = Field::from_fn(&rows, value)?;
                let mut v = Field::<i64, 2>::zeros(&columns)?;
                plan.get_or_insert_with(|| {
                    CopyPlan::new(&v.storage, rows.0.domain(), &u.storage, rows.0.domain())
                })
                .run(&mut v.storage, &u.storage)?;
                assert!(v.owned().iter().all(|i| v[i] == value(i)));
            }
            Ok(())
        });
        outcome.unwrap();
    }
}

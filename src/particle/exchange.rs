//! Sends each rank its own list of words.

use std::collections::BTreeMap;

use crate::comm::Request;
use crate::error::Result;
use crate::field::wide_layout::WideLayout;
use crate::layout::{AXES, Layers, WallSupport};

/// The words for one other rank, or from it.
#[derive(Default)]
pub(super) struct Parcel {
    pub(super) particles: Vec<u64>,
    pub(super) records: Vec<u64>,
}

impl Parcel {
    fn is_empty(&self) -> bool {
        self.particles.is_empty() && self.records.is_empty()
    }

    fn lengths(&self) -> [u64; 2] {
        [self.particles.len() as u64, self.records.len() as u64]
    }

    /// Appends a message, which is the particles and then so many words of `records`.
    fn take_in(&mut self, message: &[u64], records: usize) {
        let (particles, records) = message.split_at(message.len() - records);
        self.particles.extend_from_slice(particles);
        self.records.extend_from_slice(records);
    }
}

/// The parcels of one rank. Their memory is kept from one exchange to the next.
pub(super) struct Post {
    rank: usize,
    /// The ranks that touch this one, at a corner too, in ascending order.
    neighbours: Vec<usize>,
    outgoing: BTreeMap<usize, Parcel>,
    /// In the order of the senders.
    pub(super) incoming: Parcel,
    spare_messages: Vec<Vec<u64>>,
}

impl Post {
    pub(super) fn new(layout: &WideLayout) -> Self {
        let rank = layout.context().rank();
        let touching = Layers { depth: layout.depth(1), corners: true };
        let plan = layout.partition().halo_plan(rank, touching, WallSupport([[0; 2]; AXES]));
        let neighbours = plan.sends.iter().map(|transfer| transfer.rank).collect();
        Self {
            rank,
            neighbours,
            outgoing: BTreeMap::new(),
            incoming: Parcel::default(),
            spare_messages: Vec::new(),
        }
    }

    pub(super) fn to(&mut self, rank: usize) -> &mut Parcel {
        if rank == self.rank { &mut self.incoming } else { self.outgoing.entry(rank).or_default() }
    }

    /// Whether there is anything to send, and whether some of it goes beyond the neighbours.
    pub(super) fn traffic(&self) -> [bool; 2] {
        let mut receivers =
            self.outgoing.iter().filter(|(_, parcel)| !parcel.is_empty()).map(|(rank, _)| rank);
        [
            receivers.clone().next().is_some(),
            receivers.any(|rank| self.neighbours.binary_search(rank).is_err()),
        ]
    }

    /// Delivers all parcels, which go to neighbours unless some rank's go `far`. Collective.
    pub(super) fn deliver(&mut self, layout: &WideLayout, far: bool) -> Result<()> {
        let ranks = layout.context().communicator();
        if far {
            let mut messages = vec![Vec::new(); ranks.ranks()];
            for (rank, Parcel { mut particles, records }) in std::mem::take(&mut self.outgoing) {
                particles.extend(records.iter().chain(&[records.len() as u64]));
                messages[rank] = particles;
            }
            let messages = ranks.all_to_all(messages)?;
            let parts = messages.iter().filter_map(|message| message.split_last());
            parts.for_each(|(&records, message)| self.incoming.take_in(message, records as usize));
            return Ok(());
        }
        let mut sends = Vec::new();
        let mut lengths = Vec::new();
        for &rank in &self.neighbours {
            let parcel = self.outgoing.entry(rank).or_default();
            let mut message = self.spare_messages.pop().unwrap_or_default();
            lengths.push(ranks.start_halo_receive(rank, vec![0u64; 2])?);
            sends.push(ranks.start_halo_send(rank, parcel.lengths().to_vec())?);
            message.clear();
            std::mem::swap(&mut message, &mut parcel.particles);
            message.append(&mut parcel.records);
            sends.push(ranks.start_halo_send(rank, message)?);
        }
        let mut receives = Vec::new();
        for (&rank, lengths) in self.neighbours.iter().zip(lengths) {
            let lengths = lengths.wait()?;
            let mut room = self.spare_messages.pop().unwrap_or_default();
            room.resize((lengths[0] + lengths[1]) as usize, 0);
            receives.push((ranks.start_halo_receive(rank, room)?, lengths[1] as usize));
        }
        for (request, records) in receives {
            let message = request.wait()?;
            self.incoming.take_in(&message, records);
            self.spare_messages.push(message);
        }
        for message in sends.into_iter().map(Request::wait) {
            self.spare_messages.extend(Some(message?).filter(|message| message.capacity() > 2));
        }
        Ok(())
    }
}

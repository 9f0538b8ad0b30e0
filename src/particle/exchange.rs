//! What the ranks tell each other on the host after a loop: how many particles come, the deposits that fell
//! too far, and the rare particles that go beyond the neighbours.

use std::collections::BTreeMap;

use crate::comm::{Communicator, Request};
use crate::error::Result;
use crate::field::wide_layout::WideLayout;
use crate::layout::{AXES, Layers, WallSupport};

/// The words for one other rank, or from all.
#[derive(Default)]
pub(super) struct Parcel {
    pub(super) particles: Vec<u64>,
    pub(super) records: Vec<u64>,
}

pub(super) struct Post {
    rank: usize,
    /// The ranks that touch this one, at a corner too, in ascending order.
    pub(super) neighbours: Vec<usize>,
    outgoing: BTreeMap<usize, Parcel>,
    /// In the order of the senders.
    pub(super) incoming: Parcel,
}

impl Post {
    pub(super) fn new(layout: &WideLayout) -> Self {
        let rank = layout.context().rank();
        let touching = Layers { depth: layout.depth(1), corners: true };
        let plan = layout.partition().halo_plan(rank, touching, WallSupport([[0; 2]; AXES]));
        let neighbours = plan.sends.iter().map(|transfer| transfer.rank).collect();
        Self { rank, neighbours, outgoing: BTreeMap::new(), incoming: Parcel::default() }
    }

    pub(super) fn to(&mut self, rank: usize) -> &mut Parcel {
        if rank == self.rank { &mut self.incoming } else { self.outgoing.entry(rank).or_default() }
    }

    /// Gives each neighbour its records, and how many particles are `bound_for` the one of that number.
    /// Returns how many come from each.
    pub(super) fn tell_neighbours(
        &mut self,
        ranks: &Communicator,
        bound_for: &dyn Fn(usize) -> usize,
    ) -> Result<Vec<usize>> {
        let receives = self.neighbours.iter().map(|&rank| ranks.start_receive_in_call(rank));
        let receives = receives.collect::<Result<Vec<Request<u64>>>>()?;
        let sends = self.neighbours.iter().enumerate().map(|(number, rank)| {
            let parcel = self.outgoing.get_mut(rank);
            let mut note =
                parcel.map(|parcel| std::mem::take(&mut parcel.records)).unwrap_or_default();
            self.outgoing.retain(|other, parcel| other != rank || !parcel.particles.is_empty());
            note.push(bound_for(number) as u64);
            ranks.start_halo_send(*rank, note)
        });
        let sends = sends.collect::<Result<Vec<_>>>()?;
        let counts = receives.into_iter().map(|receive| {
            let mut note = receive.wait()?;
            let count = note.pop().unwrap_or(0);
            self.incoming.records.append(&mut note);
            Ok(count as usize)
        });
        let counts = counts.collect::<Result<_>>()?;
        sends.into_iter().try_for_each(|send| send.wait().map(drop)).map(|()| counts)
    }

    /// Whether anything is left after that.
    pub(super) fn goes_far(&self) -> bool {
        !self.outgoing.is_empty()
    }

    /// Delivers it. Collective.
    pub(super) fn deliver_far(&mut self, ranks: &Communicator) -> Result<()> {
        let mut messages = vec![Vec::new(); ranks.ranks()];
        for (rank, Parcel { mut particles, records }) in std::mem::take(&mut self.outgoing) {
            particles.extend(records.iter().chain(&[records.len() as u64]));
            messages[rank] = particles;
        }
        for message in ranks.all_to_all(messages)? {
            let Some((&records, message)) = message.split_last() else { continue };
            let (particles, records) = message.split_at(message.len() - records as usize);
            self.incoming.particles.extend_from_slice(particles);
            self.incoming.records.extend_from_slice(records);
        }
        Ok(())
    }
}

//! One rank's side of the exchange of packets.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ending::End;
use super::long::LongMessages;
use super::other_threads::OtherThreads;
use super::packet::Packet;
use super::probe::{Edge, Probe};
use super::tags::is_counted;
use super::wire::{Direction, Wire};
use crate::comm::buffer::{Buffer, Spares};
use crate::comm::calls::Wording;
use crate::comm::completion::Completion;
use crate::comm::envelope::Envelope;
use crate::comm::mailbox::{Mailbox, Receive};
use crate::error::{Result, bail};

/// Long data use the tags above this one.
const PACKET_TAG: u32 = 0;

/// What to do when MPI gives a buffer back.
pub(super) enum Errand {
    /// Recycle the packet, and finish the short send whose data it held.
    Packet(Option<(Arc<Completion>, Buffer)>),
    Send {
        to: usize,
        mpi_tag: u32,
        completion: Arc<Completion>,
    },
    Receive(Arc<Completion>),
    /// A receive that was posted before its announcement, by its sender and its tag.
    Foreseen((usize, u32)),
    Discard,
}

pub(super) struct Engine {
    pub(super) wire: Wire<Errand>,
    pub(super) mailbox: Mailbox,
    pub(super) peers: Vec<Peer>,
    pub(super) long: LongMessages,
    /// The latest from each sender and first rank, with how many had come before it.
    probes: BTreeMap<(usize, u64), (u64, Probe)>,
    probes_received: u64,
    pub(super) threads: OtherThreads,
    spare_packets: Spares,
    inbox: Vec<u8>,
    pub(super) is_closed: bool,
    /// The ranks are those of a job, and say when they end.
    pub(super) will_end: bool,
    pub(super) ending: End,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Peer {
    /// The last of the series of tags for long messages to it.
    pub(super) last_tag: u32,
    /// The messages to it and from it.
    sent: u64,
    pub(super) received: u64,
    pub(super) counted: Counted,
    /// It has been sent something, or waits for something, so it must hear of this rank's end.
    pub(super) is_in_touch: bool,
    pub(super) knows_of_end: bool,
    /// It has this rank down as in touch.
    will_tell_end: bool,
}

/// The messages of the queue in which tags can be foreseen.
#[derive(Clone, Copy, Default)]
pub(super) struct Counted {
    pub(super) sent: u64,
    pub(super) posted: u64,
    pub(super) arrived: u64,
}

impl Engine {
    pub(super) fn new(wire: Wire<Errand>) -> Self {
        Self {
            mailbox: Mailbox::new(wire.rank, wire.size),
            peers: vec![Peer::default(); wire.size],
            long: LongMessages::default(),
            probes: BTreeMap::new(),
            probes_received: 0,
            threads: OtherThreads::default(),
            spare_packets: Spares::default(),
            inbox: Vec::new(),
            is_closed: false,
            will_end: false,
            ending: End::default(),
            wire,
        }
    }

    /// This rank and the number of ranks.
    pub(super) fn place(&self) -> (usize, usize) {
        (self.wire.rank, self.wire.size)
    }

    pub(super) fn check_usable(&self) -> Result<()> {
        if self.is_closed {
            bail!(Communication, "the job of this communicator has ended; use it only inside it");
        }
        self.wire.check_usable()
    }

    pub(super) fn start_send(
        &mut self,
        to: usize,
        envelope: Envelope,
        wording: Option<Arc<Wording>>,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()> {
        self.check_usable()?;
        if to == self.wire.rank {
            self.mailbox.deliver(envelope, data, completion);
            return Ok(());
        }
        if let Some(bytes) = data.short() {
            let packet = self.pack(&Packet::Short(envelope, bytes, wording));
            let errand = Errand::Packet(Some((completion, data)));
            self.wire.start(Direction::Send, to, PACKET_TAG, packet, errand)?;
        } else {
            self.start_long_send(to, envelope, wording, data, completion)?;
        }
        let peer = &mut self.peers[to];
        peer.sent += 1;
        peer.counted.sent += u64::from(is_counted(&envelope));
        peer.is_in_touch = true;
        Ok(())
    }

    pub(super) fn start_receive(&mut self, receive: Receive) -> Result<()> {
        self.check_usable()?;
        let from = receive.envelope.from;
        if from != self.wire.rank {
            if self.will_end && !std::mem::replace(&mut self.peers[from].will_tell_end, true) {
                self.tell(from, &Packet::Listening)?;
            }
            self.post_if_foreseen(&receive)?;
            self.peers[from].counted.posted += u64::from(is_counted(&receive.envelope));
        }
        match self.mailbox.post(receive) {
            Some((receive, message)) => self.fetch(message, Some(receive)),
            None => Ok(()),
        }
    }

    pub(super) fn progress(&mut self) -> Result<()> {
        // The limit keeps a flood of packets from holding up a call that must not block.
        const PACKETS_AT_ONCE: usize = 256;
        self.tend_long_messages()?;
        let mut inbox = std::mem::take(&mut self.inbox);
        let received = self.receive_packets(&mut inbox, PACKETS_AT_ONCE);
        self.inbox = inbox;
        received?;
        self.wire.collect_finished(|buffer, errand| match errand {
            Errand::Packet(send) => {
                self.spare_packets.put_back(buffer.into_vec().unwrap_or_default());
                if let Some((completion, data)) = send {
                    completion.finish(Ok(data));
                }
            }
            Errand::Send { completion, .. } | Errand::Receive(completion) => {
                completion.finish(Ok(buffer));
            }
            Errand::Foreseen(key) => self.long.note_landing(key),
            Errand::Discard => {}
        })
    }

    /// The probes whose senders still wait for this rank, but for the first so many that came.
    pub(super) fn probes_since(&mut self, count: &mut u64) -> Vec<Probe> {
        let first = std::mem::replace(count, self.probes_received);
        if first == self.probes_received {
            return Vec::new();
        }
        self.probes.retain(|&(from, _), (_, probe)| match probe.path.last_edge {
            Edge { mpi_tag: 0, received } => self.peers[from].sent == received,
            Edge { mpi_tag, .. } => {
                self.mailbox.unclaimed(from).any(|message| u64::from(message.mpi_tag) == mpi_tag)
            }
        });
        let later = self.probes.values().filter(|(number, _)| *number >= first);
        later.map(|(_, probe)| probe.clone()).collect()
    }

    pub(super) fn tell(&mut self, to: usize, packet: &Packet) -> Result<()> {
        self.peers[to].is_in_touch |= !matches!(packet, Packet::Noted);
        let packet = self.pack(packet);
        self.wire.start(Direction::Send, to, PACKET_TAG, packet, Errand::Packet(None))
    }

    fn pack(&mut self, packet: &Packet) -> Buffer {
        let mut bytes = self.spare_packets.take();
        packet.write(&mut bytes);
        Buffer::new(bytes)
    }

    fn receive_packets(&mut self, inbox: &mut Vec<u8>, limit: usize) -> Result<()> {
        for _ in 0..limit {
            let Some((from, length)) = self.wire.receive_arrived(PACKET_TAG, inbox)? else { break };
            self.handle(from, &inbox[..length])?;
        }
        Ok(())
    }

    fn handle(&mut self, from: usize, packet: &[u8]) -> Result<()> {
        match Packet::read(from, packet) {
            Some(Packet::Short(envelope, data, wording)) => {
                self.note_arrival(&envelope, wording);
                self.mailbox.deliver_copy(envelope, data);
            }
            Some(Packet::Long(message, wording)) => {
                self.note_arrival(&message.envelope, wording);
                self.handle_announcement(message)?;
            }
            Some(Packet::Refused { mpi_tag, ending }) => self.handle_refusal(from, mpi_tag, ending),
            Some(Packet::Probe(probe)) => {
                self.probes.insert((from, probe.path.first_rank), (self.probes_received, probe));
                self.probes_received += 1;
            }
            Some(Packet::Listening) => {
                self.peers[from].is_in_touch = true;
                self.tell_end(from)?;
            }
            Some(Packet::Ended(outcome)) => {
                self.note_end(from, &outcome);
                self.tell(from, &Packet::Noted)?;
            }
            Some(Packet::Noted) => self.ending.unnoted -= 1,
            Some(Packet::Report(round, standing)) => {
                self.ending.tallies[round].reports.push(standing)
            }
            Some(Packet::Result(round, result)) => self.share_result(round, result)?,
            Some(Packet::Aborting) => self.ending.someone_aborts = true,
            None => bail!(
                Communication,
                "rank {from} sent something unreadable; run the same build on every rank"
            ),
        }
        Ok(())
    }

    fn note_arrival(&mut self, envelope: &Envelope, wording: Option<Arc<Wording>>) {
        let peer = &mut self.peers[envelope.from];
        peer.received += 1;
        peer.counted.arrived += u64::from(is_counted(envelope));
        peer.will_tell_end = true;
        wording.into_iter().for_each(|wording| self.mailbox.keep_wording(envelope, wording));
    }
}

//! One rank's side of the exchange of packets and long data.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::other_threads::OtherThreads;
use super::packet::Packet;
use super::probe::{Edge, Probe};
use super::wire::{Direction, Wire};
use crate::comm::buffer::{Buffer, Spares};
use crate::comm::calls::Wording;
use crate::comm::completion::{Completion, Ending, Fault, Operation};
use crate::comm::envelope::{Envelope, Purpose, SHORT_MESSAGE};
use crate::comm::mailbox::{Announced, Mailbox, Receive};
use crate::comm::outcome::Outcome;
use crate::error::{Error, Result, bail};

/// Long data use the tags above this one, in turn.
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
    Discard,
}

pub(super) struct Engine {
    wire: Wire<Errand>,
    pub(super) mailbox: Mailbox,
    peers: Vec<Peer>,
    /// The latest from each sender and first rank, with how many had come before it.
    probes: BTreeMap<(usize, u64), (u64, Probe)>,
    probes_received: u64,
    pub(super) threads: OtherThreads,
    spare_packets: Spares,
    inbox: Vec<u8>,
    is_closed: bool,
    /// How each rank has ended, as far as this one has heard.
    pub(super) outcomes: Vec<Option<Outcome>>,
    pub(super) someone_aborts: bool,
    pub(super) ranks_closed: usize,
    /// What those have found wrong with the ranks' last calls.
    pub(super) last_findings: BTreeMap<usize, Error>,
}

#[derive(Clone, Copy, Default)]
struct Peer {
    /// That of the last long message to it.
    last_tag: u32,
    /// The messages to it and from it.
    sent: u64,
    received: u64,
}

impl Engine {
    pub(super) fn new(wire: Wire<Errand>) -> Self {
        Self {
            mailbox: Mailbox::new(wire.rank, wire.size),
            peers: vec![Peer::default(); wire.size],
            probes: BTreeMap::new(),
            probes_received: 0,
            threads: OtherThreads::default(),
            spare_packets: Spares::default(),
            inbox: Vec::new(),
            is_closed: false,
            outcomes: vec![None; wire.size],
            someone_aborts: false,
            ranks_closed: 0,
            last_findings: BTreeMap::new(),
            wire,
        }
    }

    /// This rank and the number of ranks.
    pub(super) fn place(&self) -> (usize, usize) {
        (self.wire.rank, self.wire.size)
    }

    /// Whether MPI holds none of this rank's buffers.
    pub(super) fn is_quiet(&self) -> bool {
        self.wire.errands().next().is_none()
    }

    pub(super) fn check_usable(&self) -> Result<()> {
        self.check_open().and_then(|()| self.wire.check_usable())
    }

    fn check_open(&self) -> Result<()> {
        if self.is_closed {
            bail!(Communication, "the job of this communicator has ended; use it only inside it");
        }
        Ok(())
    }

    pub(super) fn start_send(
        &mut self,
        to: usize,
        envelope: Envelope,
        wording: Option<Arc<Wording>>,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()> {
        if to == self.wire.rank {
            self.check_usable()?;
            self.mailbox.deliver(envelope, data, completion);
            return Ok(());
        }
        self.check_open()?;
        let length = data.bytes().len();
        if length <= SHORT_MESSAGE {
            let packet = self.pack(&Packet::Short(envelope, data.bytes(), wording));
            let errand = Errand::Packet(Some((completion, data)));
            self.wire.start(Direction::Send, to, PACKET_TAG, packet, errand)?;
        } else {
            let mpi_tag = self.peers[to].last_tag % self.wire.max_tag + 1;
            self.peers[to].last_tag = mpi_tag;
            self.tell(to, &Packet::Long(Announced { envelope, length, mpi_tag }, wording))?;
            let errand = Errand::Send { to, mpi_tag, completion };
            self.wire.start(Direction::Send, to, mpi_tag, data, errand)?;
        }
        self.peers[to].sent += 1;
        Ok(())
    }

    pub(super) fn start_receive(&mut self, receive: Receive) -> Result<()> {
        self.check_usable()?;
        match self.mailbox.post(receive) {
            Some((receive, message)) => self.fetch(message, Some(receive)),
            None => Ok(()),
        }
    }

    pub(super) fn progress(&mut self) -> Result<()> {
        // The limit keeps a flood of packets from holding up a call that must not block.
        const PACKETS_AT_ONCE: usize = 256;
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
            Errand::Discard => {}
        })
    }

    /// What `operation` waits for its peer to do. MPI itself ends a wait that has none.
    pub(super) fn edge(&self, completion: &Arc<Completion>, operation: &Operation) -> Option<Edge> {
        let received = self.peers[operation.peer].received;
        for errand in self.wire.errands() {
            match errand {
                Errand::Send { mpi_tag, completion: its, .. } if Arc::ptr_eq(its, completion) => {
                    return Some(Edge { mpi_tag: (*mpi_tag).into(), received: 0 });
                }
                Errand::Receive(its) if Arc::ptr_eq(its, completion) => return None,
                _ => {}
            }
        }
        (!operation.is_send).then_some(Edge { mpi_tag: 0, received })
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

    /// Tells every rank, this one too, that this one has left its body.
    pub(super) fn end(&mut self, outcome: &Outcome) -> Result<()> {
        self.tell_everyone(&Packet::Ended(outcome.clone()))?;
        self.unclaimed().into_iter().try_for_each(|message| self.refuse(message))
    }

    /// Once all ranks have ended: takes the data that nobody wanted, so that their sends finish.
    pub(super) fn close(&mut self, finding: Option<Error>) -> Result<()> {
        self.is_closed = true;
        self.unclaimed().into_iter().try_for_each(|message| self.fetch(message, None))?;
        self.tell_everyone(&Packet::Closed(finding))
    }

    pub(super) fn tell_everyone(&mut self, packet: &Packet) -> Result<()> {
        let (rank, size) = self.place();
        (1..size).try_for_each(|step| self.tell((rank + step) % size, packet))?;
        // Read back, so that this rank judges by the same shortened error as the others.
        let bytes = self.pack(packet);
        self.handle(rank, bytes.bytes())
    }

    pub(super) fn tell(&mut self, to: usize, packet: &Packet) -> Result<()> {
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
            Some(Packet::Ended(outcome)) => {
                self.mailbox.end(from, outcome.ending());
                self.outcomes[from] = Some(outcome);
            }
            Some(Packet::Refused { mpi_tag }) => self.handle_refusal(from, mpi_tag),
            Some(Packet::Aborting) => self.someone_aborts = true,
            Some(Packet::Probe(probe)) => {
                self.probes.insert((from, probe.path.first_rank), (self.probes_received, probe));
                self.probes_received += 1;
            }
            Some(Packet::Closed(finding)) => {
                self.last_findings.extend(finding.map(|error| (from, error)));
                self.ranks_closed += 1;
            }
            None => bail!(
                Communication,
                "rank {from} sent something unreadable; run the same build on every rank"
            ),
        }
        Ok(())
    }

    fn note_arrival(&mut self, envelope: &Envelope, wording: Option<Arc<Wording>>) {
        self.peers[envelope.from].received += 1;
        wording.into_iter().for_each(|wording| self.mailbox.keep_wording(envelope, wording));
    }

    fn handle_announcement(&mut self, message: Announced) -> Result<()> {
        let from = message.envelope.from;
        if let Some(oldest) = self.mailbox.unclaimed(from).next()
            && oldest.mpi_tag == message.mpi_tag
        {
            let oldest = match oldest.envelope.purpose {
                Purpose::Tagged(tag) => format!("one with tag {tag}"),
                _ => "one of a collective call".into(),
            };
            bail!(
                Communication,
                "rank {from} has sent {} long messages since {oldest}, which is as many as this \
                 MPI can tell apart; receive that one sooner",
                self.wire.max_tag
            );
        }
        match self.mailbox.announce(message) {
            Some(receive) => self.fetch(message, Some(receive)),
            None if self.outcomes[self.wire.rank].is_some() => self.refuse(message),
            None => Ok(()),
        }
    }

    fn handle_refusal(&self, from: usize, refused_tag: u32) {
        let ending = self.mailbox.ending_of(from).unwrap_or(Ending::Returned);
        for errand in self.wire.errands() {
            if let Errand::Send { to, mpi_tag, completion } = errand
                && (*to, *mpi_tag) == (from, refused_tag)
            {
                completion.finish(Err(Fault::PeerEnded(ending)));
            }
        }
    }

    fn refuse(&mut self, message: Announced) -> Result<()> {
        self.tell(message.envelope.from, &Packet::Refused { mpi_tag: message.mpi_tag })
    }

    /// Data that no receive accepts are fetched all the same, or their sender would wait for ever.
    fn fetch(&mut self, message: Announced, receive: Option<Receive>) -> Result<()> {
        let Announced { envelope, length, mpi_tag } = message;
        let (mut buffer, errand) = match receive.and_then(|r| r.accept(&envelope, length)) {
            Some(receive) => (receive.buffer, Errand::Receive(receive.completion)),
            None => (Buffer::new(Vec::<u8>::new()), Errand::Discard),
        };
        buffer.fit(length);
        self.wire.start(Direction::Receive, envelope.from, mpi_tag, buffer, errand)
    }

    fn unclaimed(&self) -> Vec<Announced> {
        (0..self.wire.size).flat_map(|from| self.mailbox.unclaimed(from)).collect()
    }
}

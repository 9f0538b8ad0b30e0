//! One rank's side of the exchange of packets and long data.

use std::sync::Arc;

use super::packet::{MAX_PACKET_BYTES, Packet};
use super::wire::{Direction, Wire};
use crate::comm::buffer::{Buffer, Spares};
use crate::comm::completion::{Completion, Ending, Fault};
use crate::comm::envelope::{Envelope, SHORT_MESSAGE};
use crate::comm::mailbox::{Announced, Mailbox, Receive};
use crate::comm::outcome::Outcome;
use crate::error::{Result, bail};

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
    mailbox: Mailbox,
    /// For each rank, the tag of the last long message to it.
    last_tags: Vec<u32>,
    spare_packets: Spares,
    inbox: Vec<u8>,
    is_closed: bool,
    /// How each rank has ended, as far as this one has heard.
    pub(super) outcomes: Vec<Option<Outcome>>,
    pub(super) someone_aborts: bool,
    pub(super) ranks_closed: usize,
}

impl Engine {
    pub(super) fn new(wire: Wire<Errand>) -> Self {
        Self {
            mailbox: Mailbox::new(wire.rank, wire.size),
            last_tags: vec![PACKET_TAG; wire.size],
            spare_packets: Spares::default(),
            inbox: vec![0; MAX_PACKET_BYTES],
            is_closed: false,
            outcomes: vec![None; wire.size],
            someone_aborts: false,
            ranks_closed: 0,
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
        if self.is_closed {
            bail!(Communication, "the job of this communicator has ended; use it only inside it");
        }
        self.wire.check_usable()
    }

    pub(super) fn start_send(
        &mut self,
        to: usize,
        envelope: Envelope,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()> {
        self.check_usable()?;
        let length = data.bytes().len();
        if to == self.wire.rank {
            self.mailbox.deliver(envelope, data, completion);
            Ok(())
        } else if length <= SHORT_MESSAGE {
            let packet = self.pack(&Packet::Short(envelope, data.bytes()));
            let errand = Errand::Packet(Some((completion, data)));
            self.wire.start(Direction::Send, to, PACKET_TAG, packet, errand)
        } else {
            let mpi_tag = self.last_tags[to] % self.wire.max_tag + 1;
            self.last_tags[to] = mpi_tag;
            self.tell(to, &Packet::Long(Announced { envelope, length, mpi_tag }))?;
            let errand = Errand::Send { to, mpi_tag, completion };
            self.wire.start(Direction::Send, to, mpi_tag, data, errand)
        }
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

    /// Tells every rank, this one too, that this one has left its body.
    pub(super) fn end(&mut self, outcome: &Outcome) -> Result<()> {
        self.tell_everyone(&Packet::Ended(outcome.clone()))?;
        self.unclaimed().into_iter().try_for_each(|message| self.refuse(message))
    }

    /// Once all ranks have ended: takes the data that nobody wanted, so that their sends finish.
    pub(super) fn close(&mut self) -> Result<()> {
        self.is_closed = true;
        self.unclaimed().into_iter().try_for_each(|message| self.fetch(message, None))?;
        self.tell_everyone(&Packet::Closed)
    }

    pub(super) fn tell_everyone(&mut self, packet: &Packet) -> Result<()> {
        let (rank, size) = self.place();
        (1..size).try_for_each(|step| self.tell((rank + step) % size, packet))?;
        // Read back, so that this rank judges by the same shortened error as the others.
        let bytes = self.pack(packet);
        self.handle(rank, bytes.bytes())
    }

    fn tell(&mut self, to: usize, packet: &Packet) -> Result<()> {
        let packet = self.pack(packet);
        self.wire.start(Direction::Send, to, PACKET_TAG, packet, Errand::Packet(None))
    }

    fn pack(&mut self, packet: &Packet) -> Buffer {
        let mut bytes = self.spare_packets.take();
        packet.write(&mut bytes);
        Buffer::new(bytes)
    }

    fn receive_packets(&mut self, inbox: &mut [u8], limit: usize) -> Result<()> {
        for _ in 0..limit {
            let Some((from, length)) = self.wire.receive_arrived(PACKET_TAG, inbox)? else { break };
            self.handle(from, &inbox[..length])?;
        }
        Ok(())
    }

    fn handle(&mut self, from: usize, packet: &[u8]) -> Result<()> {
        match Packet::read(from, packet) {
            Some(Packet::Short(envelope, data)) => self.mailbox.deliver_copy(envelope, data),
            Some(Packet::Long(message)) => self.handle_announcement(message)?,
            Some(Packet::Ended(outcome)) => {
                self.mailbox.end(from, outcome.ending());
                self.outcomes[from] = Some(outcome);
            }
            Some(Packet::Refused { mpi_tag }) => self.handle_refusal(from, mpi_tag),
            Some(Packet::Aborting) => self.someone_aborts = true,
            Some(Packet::Closed) => self.ranks_closed += 1,
            None => bail!(
                Communication,
                "rank {from} sent something unreadable; run the same build on every rank"
            ),
        }
        Ok(())
    }

    fn handle_announcement(&mut self, message: Announced) -> Result<()> {
        let from = message.envelope.from;
        if let Some(oldest) = self.mailbox.unclaimed(from).next()
            && oldest.mpi_tag == message.mpi_tag
        {
            bail!(
                Communication,
                "rank {from} has sent {} long messages since {}, which is as many as this MPI can \
                 tell apart; receive that one sooner",
                self.wire.max_tag,
                oldest.envelope.purpose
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

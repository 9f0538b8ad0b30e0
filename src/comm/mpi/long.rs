//! Messages whose data follow their packet, straight from the sender's buffer into the receiver's.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::engine::{Counted, Engine, Errand};
use super::packet::Packet;
use super::probe::Edge;
use super::tags;
use super::wire::{Direction, PIECE_BYTES};
use crate::comm::buffer::Buffer;
use crate::comm::calls::Wording;
use crate::comm::completion::{Completion, Ending, Fault, Operation};
use crate::comm::envelope::{Envelope, Purpose, SHORT_MESSAGE};
use crate::comm::mailbox::{Announced, Receive};
use crate::comm::span::Span;
use crate::error::{Result, bail};

#[derive(Default)]
pub(super) struct LongMessages {
    /// Sends that have been announced, while a device still fills their data.
    unready: VecDeque<(Buffer, Errand)>,
    /// By their sender and their tag.
    foreseen: BTreeMap<(usize, u32), Foreseen>,
}

/// A receive that MPI has had from its start. It needs both its announcement and its data.
struct Foreseen {
    span: Span,
    completion: Arc<Completion>,
    is_announced: bool,
    has_landed: bool,
}

impl LongMessages {
    pub(super) fn note_landing(&mut self, key: (usize, u32)) {
        self.update(key, |receive| receive.has_landed = true);
    }

    fn update(&mut self, key: (usize, u32), change: fn(&mut Foreseen)) {
        let Some(mut receive) = self.foreseen.remove(&key) else { return };
        change(&mut receive);
        match receive.is_announced && receive.has_landed {
            true => receive.completion.finish(Ok(Buffer::Span(receive.span))),
            false => _ = self.foreseen.insert(key, receive),
        }
    }

    fn is_unannounced(&self, key: &(usize, u32)) -> bool {
        self.foreseen.get(key).is_some_and(|receive| !receive.is_announced)
    }
}

impl Engine {
    /// Whether no data are on their way.
    pub(super) fn is_quiet(&self) -> bool {
        let only_waits =
            |errand: &_| matches!(errand, Errand::Foreseen(key) if self.long.is_unannounced(key));
        self.errands().all(only_waits)
    }

    fn errands(&self) -> impl Iterator<Item = &Errand> {
        self.wire.errands().chain(self.long.unready.iter().map(|(_, errand)| errand))
    }

    pub(super) fn start_long_send(
        &mut self,
        to: usize,
        envelope: Envelope,
        wording: Option<Arc<Wording>>,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()> {
        let max_tag = self.wire.max_tag;
        let peer = &mut self.peers[to];
        let foreseen = tags::foreseen(max_tag, &envelope, &data, peer.counted.sent);
        let mpi_tag = foreseen.unwrap_or_else(|| {
            peer.last_tag = peer.last_tag % tags::last_of_series(max_tag) + 1;
            peer.last_tag
        });
        self.tell(to, &Packet::Long(Announced { envelope, length: data.len(), mpi_tag }, wording))?;
        self.long.unready.push_back((data, Errand::Send { to, mpi_tag, completion }));
        self.start_ready_sends()
    }

    /// In order, since two may have one tag.
    fn start_ready_sends(&mut self) -> Result<()> {
        while let Some((mut data, errand)) = self.long.unready.pop_front() {
            let Errand::Send { to, mpi_tag, ref completion } = errand else { unreachable!() };
            match data.address() {
                Ok(Some(_)) => {}
                Ok(None) => {
                    self.long.unready.push_front((data, errand));
                    break;
                }
                // The receiver has been promised data, and would wait for ever.
                Err(error) => {
                    completion.finish(Err(Fault::Other(error)));
                    data = Buffer::new(vec![0_u8; data.len()]);
                }
            }
            self.wire.start(Direction::Send, to, mpi_tag, data, errand)?;
        }
        Ok(())
    }

    /// Hands a receive to MPI at once, if its message has not come and its tag is known.
    pub(super) fn post_if_foreseen(&mut self, receive: &Receive) -> Result<()> {
        let Receive { envelope, buffer: room @ Buffer::Span(span), completion, .. } = receive
        else {
            return Ok(());
        };
        let Counted { posted, arrived, .. } = self.peers[envelope.from].counted;
        let is_long = !room.is_on_host() || room.len() > SHORT_MESSAGE;
        let is_possible = (arrived..arrived + tags::PLACES).contains(&posted)
            && is_long
            && room.len() <= PIECE_BYTES;
        let key = tags::foreseen(self.wire.max_tag, envelope, room, posted)
            .map(|tag| (envelope.from, tag))
            .filter(|key| is_possible && !self.long.foreseen.contains_key(key));
        let Some(key @ (from, tag)) = key else { return Ok(()) };
        let room = Buffer::Span(span.clone());
        self.wire.start(Direction::Receive, from, tag, room, Errand::Foreseen(key))?;
        let (span, completion) = (span.clone(), Arc::clone(completion));
        let foreseen = Foreseen { span, completion, is_announced: false, has_landed: false };
        self.long.foreseen.insert(key, foreseen);
        Ok(())
    }

    /// Starts the sends that have become ready, and withdraws the receives that have been given up or
    /// have got a stand-in.
    pub(super) fn tend_long_messages(&mut self) -> Result<()> {
        self.start_ready_sends()?;
        let is_given_up = |receive: &Foreseen| {
            !receive.is_announced
                && !receive.has_landed
                && (self.is_closed || receive.completion.is_done())
        };
        let given_up = self.long.foreseen.iter().filter(|(_, receive)| is_given_up(receive));
        for key in Vec::from_iter(given_up.map(|(key, _)| *key)) {
            match self
                .wire
                .cancel(|errand| matches!(errand, Errand::Foreseen(its) if *its == key))?
            {
                true => _ = self.long.foreseen.remove(&key),
                false => self.long.note_landing(key),
            }
        }
        Ok(())
    }

    /// What `operation` waits for its peer to do. MPI itself ends a wait that has none.
    pub(super) fn edge(&self, completion: &Arc<Completion>, operation: &Operation) -> Option<Edge> {
        let is_fetching = |key| {
            let receive = self.long.foreseen.get(key);
            receive.is_some_and(|its| its.is_announced && Arc::ptr_eq(&its.completion, completion))
        };
        for errand in self.wire.errands() {
            match errand {
                Errand::Send { mpi_tag, completion: its, .. } if Arc::ptr_eq(its, completion) => {
                    return Some(Edge { mpi_tag: (*mpi_tag).into(), received: 0 });
                }
                Errand::Receive(its) if Arc::ptr_eq(its, completion) => return None,
                Errand::Foreseen(key) if is_fetching(key) => return None,
                _ => {}
            }
        }
        let received = self.peers[operation.peer].received;
        (!operation.is_send).then_some(Edge { mpi_tag: 0, received })
    }

    pub(super) fn handle_announcement(&mut self, message: Announced) -> Result<()> {
        let from = message.envelope.from;
        let series = tags::last_of_series(self.wire.max_tag);
        if let Some(oldest) = self.mailbox.unclaimed(from).find(|older| older.mpi_tag <= series)
            && oldest.mpi_tag == message.mpi_tag
        {
            let oldest = match oldest.envelope.purpose {
                Purpose::Tagged(tag) => format!("one with tag {tag}"),
                _ => "one of a collective call".into(),
            };
            bail!(
                Communication,
                "rank {from} has sent {series} long messages since {oldest}, which is as many as \
                 this MPI can tell apart; receive that one sooner"
            );
        }
        match self.mailbox.announce(message) {
            Some(receive) => self.fetch(message, Some(receive)),
            None => self.refuse(message),
        }
    }

    pub(super) fn handle_refusal(&self, from: usize, refused_tag: u32, ending: Ending) {
        for errand in self.errands() {
            if let Errand::Send { to, mpi_tag, completion } = errand
                && (*to, *mpi_tag) == (from, refused_tag)
            {
                completion.finish(Err(Fault::PeerEnded(ending)));
            }
        }
    }

    /// Tells the sender that no receive will come, if this rank has ended.
    pub(super) fn refuse(&mut self, message: Announced) -> Result<()> {
        let Some(ending) = self.mailbox.ending_of(self.wire.rank) else { return Ok(()) };
        self.tell(message.envelope.from, &Packet::Refused { mpi_tag: message.mpi_tag, ending })
    }

    /// Data that no receive accepts are fetched all the same, or their sender would wait for ever.
    pub(super) fn fetch(&mut self, message: Announced, receive: Option<Receive>) -> Result<()> {
        let Announced { envelope, length, mpi_tag } = message;
        let accepted = receive.and_then(|receive| receive.accept(&envelope, length));
        let key = (envelope.from, mpi_tag);
        if self.long.is_unannounced(&key) {
            self.long.update(key, |receive| receive.is_announced = true);
            return Ok(());
        }
        let (mut buffer, errand) = match accepted {
            Some(receive) => (receive.buffer, Errand::Receive(receive.completion)),
            None => (Buffer::new(Vec::<u8>::new()), Errand::Discard),
        };
        buffer.fit(length);
        self.wire.start(Direction::Receive, envelope.from, mpi_tag, buffer, errand)
    }

    pub(super) fn unclaimed(&self) -> Vec<Announced> {
        (0..self.wire.size).flat_map(|from| self.mailbox.unclaimed(from)).collect()
    }

    /// Once all ranks have ended: takes the data that nobody wanted, so that their sends finish.
    pub(super) fn close(&mut self) -> Result<()> {
        self.is_closed = true;
        self.unclaimed().into_iter().try_for_each(|message| self.fetch(message, None))?;
        self.tend_long_messages()
    }
}

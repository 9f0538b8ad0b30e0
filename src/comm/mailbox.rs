//! Matching the messages for one rank with its receives, in order.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::buffer::{Buffer, Spares};
use super::calls::{Heard, Wording};
use super::completion::{Completion, Ending, Fault};
use super::envelope::Envelope;
use super::span::StandIn;

/// A receive that has been started.
pub(super) struct Receive {
    pub(super) envelope: Envelope,
    pub(super) buffer: Buffer,
    /// Whether the message decides the length. Otherwise it must have the buffer's.
    pub(super) any_length: bool,
    pub(super) completion: Arc<Completion>,
}

impl Receive {
    /// Gives the receive back if it can take this message of `sent` bytes, and else fails it.
    pub(super) fn accept(mut self, envelope: &Envelope, sent: usize) -> Option<Self> {
        if sent == StandIn::BYTES && matches!(self.buffer, Buffer::Span(_)) {
            self.buffer = Buffer::new(vec![0_u8; sent]);
        }
        let (expected, element_size) = (self.buffer.len(), self.buffer.element_size());
        let (own, theirs) = (&self.envelope.stamp, &envelope.stamp);
        let fault = if own.history != theirs.history {
            Fault::OtherCall(Box::new(*theirs))
        } else if !self.any_length && sent != expected {
            Fault::Length { sent, expected }
        } else if !sent.is_multiple_of(element_size) {
            Fault::PartialElement { sent, element_size }
        } else {
            if own.names != theirs.names {
                self.completion.doubt(*theirs);
            }
            return Some(self);
        };
        self.completion.finish(Err(fault));
        None
    }

    fn copy_from(self, envelope: &Envelope, sent: usize, bytes: Option<&[u8]>) {
        if let Some(Self { mut buffer, completion, .. }) = self.accept(envelope, sent) {
            let is_filled = bytes.is_some_and(|bytes| buffer.fill(bytes));
            completion.finish(if is_filled { Ok(buffer) } else { Err(Fault::OtherMemory) });
        }
    }

    /// Trades buffers with a sender in this process: no copy, and each side has one to reuse.
    fn trade(self, envelope: &Envelope, mut data: Buffer, sender: &Completion) {
        if !self.buffer.has_type_of(&data) {
            self.copy_from(envelope, data.len(), data.readable());
        } else if let Some(receive) = self.accept(envelope, data.len()) {
            receive.completion.finish(Ok(data));
            // A span stays its receiver's, who copies the message to it.
            data = match receive.buffer {
                Buffer::Span(_) => Buffer::new(Vec::<u8>::new()),
                vector => vector,
            };
        }
        sender.finish(Ok(data));
    }
}

/// A long message of another process, which stays there until it is fetched.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "mpi"), expect(dead_code))]
pub(super) struct Announced {
    pub(super) envelope: Envelope,
    pub(super) length: usize,
    pub(super) mpi_tag: u32,
}

/// A message that came before its receive.
enum Early {
    Copied(Vec<u8>),
    Lent(Buffer, Arc<Completion>),
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    Announced(Announced),
}

#[derive(Default)]
struct Queues {
    receives: VecDeque<Receive>,
    messages: VecDeque<(Envelope, Early)>,
    wordings: Heard,
}

impl Queues {
    fn take_receive(&mut self, envelope: &Envelope) -> Option<Receive> {
        let at = self.receives.iter().position(|r| r.envelope.shares_queue_with(envelope))?;
        self.receives.remove(at)
    }

    fn take_message(&mut self, envelope: &Envelope) -> Option<(Envelope, Early)> {
        let at = self.messages.iter().position(|(sent, _)| sent.shares_queue_with(envelope))?;
        self.messages.remove(at)
    }
}

pub(super) struct Mailbox {
    owner: usize,
    by_sender: BTreeMap<usize, Queues>,
    endings: Vec<Option<Ending>>,
    spares: Spares,
}

impl Mailbox {
    pub(super) fn new(owner: usize, ranks: usize) -> Self {
        let endings = vec![None; ranks];
        Self { owner, by_sender: BTreeMap::new(), endings, spares: Spares::default() }
    }

    pub(super) fn ending_of(&self, rank: usize) -> Option<Ending> {
        self.endings[rank]
    }

    pub(super) fn keep_wording(&mut self, envelope: &Envelope, wording: Arc<Wording>) {
        let queues = self.by_sender.entry(envelope.from).or_default();
        queues.wordings.insert(envelope.stamp.key, wording);
    }

    pub(super) fn wording(&mut self, from: usize, key: u64) -> Option<Arc<Wording>> {
        self.by_sender.get_mut(&from)?.wordings.get_mut(key).cloned()
    }

    /// The messages that no receive has taken, by sender and then oldest first.
    pub(super) fn unreceived(&self) -> Vec<Envelope> {
        let messages = self.by_sender.values().flat_map(|queues| &queues.messages);
        messages.map(|(envelope, _)| *envelope).collect()
    }

    /// Starts a receive. It comes back with its message if that has yet to be fetched.
    pub(super) fn post(&mut self, receive: Receive) -> Option<(Receive, Announced)> {
        let from = receive.envelope.from;
        let queues = self.by_sender.entry(from).or_default();
        match queues.take_message(&receive.envelope) {
            Some((envelope, Early::Copied(bytes))) => {
                receive.copy_from(&envelope, bytes.len(), Some(&bytes));
                self.spares.put_back(bytes);
            }
            Some((envelope, Early::Lent(data, sender))) => receive.trade(&envelope, data, &sender),
            Some((_, Early::Announced(message))) => return Some((receive, message)),
            None => match self.endings[from] {
                Some(ending) => receive.completion.finish(Err(Fault::PeerEnded(ending))),
                None => queues.receives.push_back(receive),
            },
        }
        None
    }

    /// Takes a message from a sender in this process.
    pub(super) fn deliver(&mut self, envelope: Envelope, data: Buffer, sender: Arc<Completion>) {
        if let Some(bytes) = data.short() {
            self.deliver_copy(envelope, bytes);
            return sender.finish(Ok(data));
        }
        let queues = self.by_sender.entry(envelope.from).or_default();
        match (queues.take_receive(&envelope), self.endings[self.owner]) {
            (Some(receive), _) => receive.trade(&envelope, data, &sender),
            (None, Some(ending)) => sender.finish(Err(Fault::PeerEnded(ending))),
            (None, None) => queues.messages.push_back((envelope, Early::Lent(data, sender))),
        }
    }

    pub(super) fn deliver_copy(&mut self, envelope: Envelope, bytes: &[u8]) {
        let queues = self.by_sender.entry(envelope.from).or_default();
        if let Some(receive) = queues.take_receive(&envelope) {
            return receive.copy_from(&envelope, bytes.len(), Some(bytes));
        }
        let mut copy = self.spares.take();
        copy.extend_from_slice(bytes);
        queues.messages.push_back((envelope, Early::Copied(copy)));
    }

    /// Notes that `rank` sends and receives no more, and fails whatever waits for it here.
    pub(super) fn end(&mut self, rank: usize, ending: Ending) {
        let fault = Fault::PeerEnded(*self.endings[rank].get_or_insert(ending));
        if let Some(queues) = self.by_sender.get_mut(&rank) {
            for receive in queues.receives.drain(..) {
                receive.completion.finish(Err(fault.clone()));
            }
        }
        if rank == self.owner {
            for (_, message) in self.by_sender.values().flat_map(|queues| &queues.messages) {
                if let Early::Lent(_, sender) = message {
                    sender.finish(Err(fault.clone()));
                }
            }
        }
    }
}

#[cfg(feature = "mpi")]
impl Mailbox {
    /// The receive for this message, or `None` if the message has to wait for one.
    pub(super) fn announce(&mut self, message: Announced) -> Option<Receive> {
        let queues = self.by_sender.entry(message.envelope.from).or_default();
        let receive = queues.take_receive(&message.envelope);
        if receive.is_none() {
            queues.messages.push_back((message.envelope, Early::Announced(message)));
        }
        receive
    }

    /// The announced messages of one sender that no receive has claimed, oldest first.
    pub(super) fn unclaimed(&self, from: usize) -> impl Iterator<Item = Announced> {
        let messages = self.by_sender.get(&from).into_iter().flat_map(|queues| &queues.messages);
        messages.filter_map(|(_, message)| match message {
            Early::Announced(message) => Some(*message),
            _ => None,
        })
    }
}

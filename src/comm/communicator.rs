//! A group of ranks, and messages between two of them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;

use super::buffer::Buffer;
use super::calls::{Calls, Collective, Describe, Identity, Role, Stamp, mix};
use super::completion::{Completion, Operation};
use super::deferred::Waiting;
use super::endpoint::Endpoint;
use super::envelope::{Envelope, Purpose};
use super::mailbox::Receive;
use super::request::{Pending, Request};
use super::threads::Threads;
use super::transport::Transport;
use crate::error::{Result, bail};

/// One rank's handle on a group of ranks: a single one, threads, or MPI processes.
///
/// Messages from one rank to another with one tag arrive in order, and may have any size. Every
/// rank of the group must make the same collective calls in the same order, one at a time; ranks
/// that do not get an error which names both calls. A clone is cheap and is the same communicator;
/// [`split`](Self::split) makes a separate one. Errors about a message number the ranks as the
/// whole job does.
///
/// Under MPI, any call that communicates fails with
/// [`Communication`](crate::ErrorKind::Communication) if MPI does, has been finalised, or does not
/// allow calls from this thread.
///
/// ```
/// let communicator = halofield::Communicator::single();
/// let (rank, size) = (communicator.rank(), communicator.ranks());
///
/// // Pass a value around the ring of ranks.
/// let receive = communicator.start_receive((rank + size - 1) % size, 0, vec![0])?;
/// let send = communicator.start_send((rank + 1) % size, 0, vec![rank + 10])?;
/// let from_the_left = receive.wait()?[0];
/// send.wait()?;
///
/// assert_eq!(communicator.all_reduce(from_the_left, usize::min)?, 10);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone)]
pub struct Communicator(Arc<Group>);

struct Group {
    endpoint: Arc<Endpoint>,
    id: u64,
    /// The job's rank for each rank of the group.
    members: Vec<usize>,
    rank: usize,
    /// A single rank has no one to disagree with.
    calls: Option<Arc<Calls>>,
    deferred: Waiting,
    tokens: AtomicU64,
}

impl Communicator {
    /// A group of one rank. It needs neither MPI nor another thread.
    pub fn single() -> Self {
        Threads::new(1).communicator(0)
    }

    /// This rank's number in the group, below [`ranks`](Self::ranks).
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of ranks in the group.
    #[doc(alias = "size")]
    pub fn ranks(&self) -> usize {
        self.0.members.len()
    }

    /// Starts sending `data` to rank `to`, which may be this one, and returns at once.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if there is no rank `to`.
    pub fn start_send<T: Pod + Send>(
        &self,
        to: usize,
        tag: u16,
        data: Vec<T>,
    ) -> Result<Request<T>> {
        self.post_send(to, Purpose::Tagged(tag), Stamp::default(), data)
    }

    /// Starts receiving into `buffer`, which has the message's length, and returns at once.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if there is no rank `from`. A message of
    /// another length is an error of [`Request::wait`].
    pub fn start_receive<T: Pod + Send>(
        &self,
        from: usize,
        tag: u16,
        buffer: Vec<T>,
    ) -> Result<Request<T>> {
        self.post_receive(from, Purpose::Tagged(tag), Stamp::default(), Some(buffer))
    }

    /// Sends `data` to rank `to`.
    ///
    /// Above 2 KiB this may block until the other rank receives, so ranks that send to each other
    /// need [`start_send`](Self::start_send). Sending to oneself never blocks.
    ///
    /// # Errors
    ///
    /// Those of [`start_send`](Self::start_send) and [`Request::wait`].
    pub fn send<T: Pod + Send>(&self, to: usize, tag: u16, data: Vec<T>) -> Result<()> {
        self.start_send(to, tag, data)?.wait().map(drop)
    }

    /// Waits for the next message from rank `from` with this tag, whatever its length.
    ///
    /// # Errors
    ///
    /// Those of [`start_receive`](Self::start_receive) and [`Request::wait`], and
    /// [`Communication`](crate::ErrorKind::Communication) if the message is not a whole number of
    /// `T`.
    ///
    /// ```
    /// let communicator = halofield::Communicator::single();
    /// communicator.send(0, 3, vec![1_u32, 2, 3])?;
    /// assert_eq!(communicator.receive::<u32>(0, 3)?, [1, 2, 3]);
    /// # Ok::<(), halofield::Error>(())
    /// ```
    pub fn receive<T: Pod + Send>(&self, from: usize, tag: u16) -> Result<Vec<T>> {
        self.post_receive(from, Purpose::Tagged(tag), Stamp::default(), None)?.wait()
    }

    /// [`start_send`](Self::start_send) for a message of the collective call that is under way.
    pub(crate) fn start_halo_send<T: Pod + Send>(
        &self,
        to: usize,
        data: Vec<T>,
    ) -> Result<Request<T>> {
        self.post_send(to, Purpose::Collective, self.stamp_message(), data)
    }

    /// [`start_receive`](Self::start_receive) for such a message.
    pub(crate) fn start_halo_receive<T: Pod + Send>(
        &self,
        from: usize,
        buffer: Vec<T>,
    ) -> Result<Request<T>> {
        self.post_receive(from, Purpose::Collective, self.stamp_message(), Some(buffer))
    }

    /// The same for one of any length.
    pub(crate) fn start_receive_in_call<T: Pod + Send>(&self, from: usize) -> Result<Request<T>> {
        self.post_receive(from, Purpose::Collective, self.stamp_message(), None)
    }

    /// Begins a collective call. Ranks that `describe` another get an error from its first message,
    /// or from that of a later call.
    pub(crate) fn begin(&self, describe: Describe) -> Collective {
        self.begin_as(Role::Ordinary, describe)
    }

    pub(super) fn begin_as(&self, role: Role, describe: Describe) -> Collective {
        let begin = |calls: &Arc<Calls>| calls.begin(&self.0.endpoint.wordings, role, describe);
        self.0.calls.as_ref().map_or(Collective::UNSIGNED, begin)
    }

    /// For a new field or species of this `element`, on a grid of this `shape`.
    #[track_caller]
    pub(crate) fn identify(&self, element: &'static str, shape: &[usize]) -> Identity {
        Identity::new(self.0.calls.as_ref(), element, shape)
    }

    pub(super) fn stamp_round(&self, role: Role, describe: Describe) -> Stamp {
        let stamp = |calls: &Calls| calls.stamp_round(&self.0.endpoint.wordings, role, describe);
        self.calls().map(stamp).unwrap_or_default()
    }

    /// A hash of the collective calls so far, which is the same on ranks that agree.
    pub(crate) fn history(&self) -> u64 {
        self.calls().map_or(0, Calls::history)
    }

    /// A word that is new each time, and the same on ranks that have asked at the same points.
    pub(crate) fn new_token(&self) -> u64 {
        mix(self.history(), self.0.tokens.fetch_add(1, Ordering::Relaxed))
    }

    pub(super) fn stamp_message(&self) -> Stamp {
        self.calls().map(Calls::stamp_message).unwrap_or_default()
    }

    /// Whether one is a clone of the other.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn whole_job(transport: Arc<dyn Transport>, rank: usize, size: usize) -> Self {
        Self::of(Arc::new(Endpoint::new(transport, rank)), 0, (0..size).collect(), rank)
    }

    /// The group of these `ranks` of this one, in which this rank is number `rank`.
    pub(super) fn subgroup(&self, id: u64, ranks: &[usize], rank: usize) -> Self {
        let members = ranks.iter().map(|&member| self.0.members[member]).collect();
        Self::of(Arc::clone(&self.0.endpoint), id, members, rank)
    }

    fn of(endpoint: Arc<Endpoint>, id: u64, members: Vec<usize>, rank: usize) -> Self {
        let calls = (members.len() > 1).then(Arc::default);
        Self(Arc::new(Group {
            endpoint,
            id,
            members,
            rank,
            calls,
            deferred: Waiting::default(),
            tokens: 0.into(),
        }))
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    pub(super) fn deferred(&self) -> &Waiting {
        &self.0.deferred
    }

    pub(super) fn calls(&self) -> Option<&Calls> {
        self.0.calls.as_deref()
    }

    /// Notes the threads that exist before the job's body runs.
    pub(crate) fn note_threads(&self) {
        self.transport().note_threads();
    }

    pub(crate) fn is_usable_on_this_thread(&self) -> bool {
        self.transport().check_usable().is_ok()
    }

    /// Moves this rank's messages along, without waiting.
    pub(crate) fn progress(&self) -> Result<()> {
        self.transport().progress()
    }

    pub(super) fn transport(&self) -> &dyn Transport {
        &*self.0.endpoint.transport
    }

    pub(super) fn check_rank(&self, role: &str, rank: usize) -> Result<()> {
        if rank >= self.ranks() {
            let last = self.ranks() - 1;
            bail!(InvalidInput, "the {role} is rank {rank}, but the ranks go from 0 to {last}");
        }
        Ok(())
    }

    pub(super) fn post_send<T: Pod + Send>(
        &self,
        to: usize,
        purpose: Purpose,
        stamp: Stamp,
        data: Vec<T>,
    ) -> Result<Request<T>> {
        self.send_buffer(to, purpose, stamp, Buffer::new(data)).map(Request::new)
    }

    /// Without a buffer, the message may have any length.
    pub(super) fn post_receive<T: Pod + Send>(
        &self,
        from: usize,
        purpose: Purpose,
        stamp: Stamp,
        buffer: Option<Vec<T>>,
    ) -> Result<Request<T>> {
        let any_length = buffer.is_none();
        let buffer = Buffer::new(buffer.unwrap_or_default());
        self.receive_buffer(from, purpose, stamp, buffer, any_length).map(Request::new)
    }

    pub(super) fn send_buffer(
        &self,
        to: usize,
        purpose: Purpose,
        stamp: Stamp,
        data: Buffer,
    ) -> Result<Pending> {
        self.check_rank("receiver", to)?;
        let Group { endpoint, id: group, members, .. } = &*self.0;
        let (rank, peer) = (endpoint.rank, members[to]);
        let envelope = Envelope { from: rank, group: *group, purpose, stamp };
        let wording = (stamp.key != 0).then(|| endpoint.wordings.news_for(peer, stamp.key));
        let completion = Completion::new();
        if peer != rank {
            endpoint.sent.count_message(&data, endpoint.transport.is_mpi());
        }
        let sender = Arc::clone(&completion);
        endpoint.transport.start_send(peer, envelope, wording.flatten(), data, sender)?;
        let operation = Operation { rank, peer, is_send: true, group: *group, purpose, stamp };
        Ok(Pending { communicator: self.clone(), operation, completion })
    }

    pub(super) fn receive_buffer(
        &self,
        from: usize,
        purpose: Purpose,
        stamp: Stamp,
        buffer: Buffer,
        any_length: bool,
    ) -> Result<Pending> {
        self.check_rank("sender", from)?;
        let Group { endpoint, id: group, members, .. } = &*self.0;
        let (rank, peer) = (endpoint.rank, members[from]);
        let completion = Completion::new();
        endpoint.transport.start_receive(Receive {
            envelope: Envelope { from: peer, group: *group, purpose, stamp },
            any_length,
            buffer,
            completion: Arc::clone(&completion),
        })?;
        let operation = Operation { rank, peer, is_send: false, group: *group, purpose, stamp };
        Ok(Pending { communicator: self.clone(), operation, completion })
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Communicator");
        fields.field("rank", &self.rank()).field("size", &self.ranks()).finish()
    }
}

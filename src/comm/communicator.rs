//! A group of ranks, and messages between two of them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use bytemuck::Pod;

use super::buffer::Buffer;
use super::completion::{Completion, Operation};
use super::envelope::{Envelope, Purpose};
use super::mailbox::Receive;
use super::request::Request;
use super::threads::Threads;
use super::transport::Transport;
use crate::error::{Result, bail};

/// One rank's handle on a group of ranks: a single one, threads, or MPI processes.
///
/// Messages from one rank to another with one tag arrive in order, and may have any size. Every
/// rank of the group must make the same collective calls in the same order, one at a time. A clone
/// is cheap and is the same communicator; [`split`](Self::split) makes a separate one. Errors about
/// a message number the ranks as the whole job does.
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
    collective_calls: AtomicU32,
}

/// What all communicators of one rank share.
pub(super) struct Endpoint {
    pub(super) transport: Arc<dyn Transport>,
    groups_named: AtomicU64,
    saw_failure_elsewhere: AtomicBool,
    /// The messages that this rank has sent, and their bytes.
    sent: [AtomicU64; 2],
}

impl Endpoint {
    pub(super) fn note_failure_elsewhere(&self) {
        self.saw_failure_elsewhere.store(true, Ordering::Relaxed);
    }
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
        self.post_send(to, Purpose::Tagged(tag), data)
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
        self.post_receive(from, Purpose::Tagged(tag), Some(buffer))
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
        self.post_receive(from, Purpose::Tagged(tag), None)?.wait()
    }

    /// [`start_send`](Self::start_send) on a tag that users cannot name.
    pub(crate) fn start_halo_send<T: Pod + Send>(
        &self,
        to: usize,
        data: Vec<T>,
    ) -> Result<Request<T>> {
        self.post_send(to, Purpose::Halo, data)
    }

    /// [`start_receive`](Self::start_receive) on a tag that users cannot name.
    pub(crate) fn start_halo_receive<T: Pod + Send>(
        &self,
        from: usize,
        buffer: Vec<T>,
    ) -> Result<Request<T>> {
        self.post_receive(from, Purpose::Halo, Some(buffer))
    }

    /// Whether one is a clone of the other.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn whole_job(transport: Arc<dyn Transport>, rank: usize, size: usize) -> Self {
        let (groups_named, saw_failure_elsewhere, sent) = Default::default();
        let endpoint = Arc::new(Endpoint { transport, groups_named, saw_failure_elsewhere, sent });
        Self::of(endpoint, 0, (0..size).collect(), rank)
    }

    /// The group of these `ranks` of this one, in which this rank is number `rank`.
    pub(super) fn subgroup(&self, id: u64, ranks: &[usize], rank: usize) -> Self {
        let members = ranks.iter().map(|&member| self.0.members[member]).collect();
        Self::of(Arc::clone(&self.0.endpoint), id, members, rank)
    }

    fn of(endpoint: Arc<Endpoint>, id: u64, members: Vec<usize>, rank: usize) -> Self {
        Self(Arc::new(Group { endpoint, id, members, rank, collective_calls: AtomicU32::new(0) }))
    }

    /// An id that no rank of the job has made or will make: this rank, and a count.
    pub(super) fn unused_group_id(&self) -> u64 {
        let count = self.0.endpoint.groups_named.fetch_add(1, Ordering::Relaxed) + 1;
        ((self.job_rank() as u64) << 40) | count
    }

    /// Counts a collective call and returns its number.
    pub(super) fn count_collective_call(&self) -> u32 {
        self.0.collective_calls.fetch_add(1, Ordering::Relaxed).wrapping_add(1)
    }

    /// Whether a call has failed on this rank because another rank had.
    pub(super) fn saw_failure_elsewhere(&self) -> bool {
        self.0.endpoint.saw_failure_elsewhere.load(Ordering::Relaxed)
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

    /// The messages that this rank has sent in all its groups, and their bytes.
    pub(crate) fn sent(&self) -> [u64; 2] {
        self.0.endpoint.sent.each_ref().map(|sent| sent.load(Ordering::Relaxed))
    }

    pub(super) fn post_send<T: Pod + Send>(
        &self,
        to: usize,
        purpose: Purpose,
        data: Vec<T>,
    ) -> Result<Request<T>> {
        self.check_rank("receiver", to)?;
        let (rank, peer) = (self.job_rank(), self.0.members[to]);
        let envelope = Envelope { from: rank, group: self.0.id, purpose };
        let completion = Completion::new();
        for (sent, more) in self.0.endpoint.sent.iter().zip([1, size_of_val(&data[..])]) {
            sent.fetch_add(more as u64, Ordering::Relaxed);
        }
        self.transport().start_send(peer, envelope, Buffer::new(data), Arc::clone(&completion))?;
        let operation = Operation { rank, peer, is_send: true, purpose };
        Ok(Request::new(Arc::clone(&self.0.endpoint), operation, completion))
    }

    /// Without a buffer, the message may have any length.
    pub(super) fn post_receive<T: Pod + Send>(
        &self,
        from: usize,
        purpose: Purpose,
        buffer: Option<Vec<T>>,
    ) -> Result<Request<T>> {
        self.check_rank("sender", from)?;
        let (rank, peer) = (self.job_rank(), self.0.members[from]);
        let completion = Completion::new();
        self.transport().start_receive(Receive {
            envelope: Envelope { from: peer, group: self.0.id, purpose },
            any_length: buffer.is_none(),
            buffer: Buffer::new(buffer.unwrap_or_default()),
            completion: Arc::clone(&completion),
        })?;
        let operation = Operation { rank, peer, is_send: false, purpose };
        Ok(Request::new(Arc::clone(&self.0.endpoint), operation, completion))
    }

    fn job_rank(&self) -> usize {
        self.0.members[self.0.rank]
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Communicator");
        fields.field("rank", &self.rank()).field("size", &self.ranks()).finish()
    }
}

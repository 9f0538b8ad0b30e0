//! Starting and ending a job: this rank's communicator and device.

mod cgroup;
mod job;
mod memory;
mod node;
mod profile;

use std::fmt;
use std::sync::Arc;

pub use self::job::{Job, run};
use self::memory::Memory;
pub(crate) use self::memory::{Place, Reservation};
use self::node::Node;
use crate::comm::Communicator;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::message::Passage;
use crate::error::Result;

/// One rank of a job: whom it talks to and where it computes. Clones are the same rank.
///
/// [`run`] and [`Job`] make one for each rank.
#[derive(Clone)]
pub struct Context {
    communicator: Communicator,
    device: Device,

    memory: Arc<Memory>,
    node: Arc<Node>,
    passage: Passage,
}

impl Context {
    /// A context for a program that starts its ranks itself. Collective.
    ///
    /// Ending the other ranks when one fails is then the caller's task.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// let context = Context::new(Communicator::single(), Device::serial())?;
    /// assert_eq!((context.rank(), context.ranks()), (0, 1));
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the ranks cannot reach each other.
    pub fn new(communicator: Communicator, device: Device) -> Result<Self> {
        let node = Node::survey(&communicator)?;
        Self::on_node(communicator, device, node)
    }

    fn on_node(communicator: Communicator, mut device: Device, node: Node) -> Result<Self> {
        device.caches.other_ranks = node.ranks.len() - 1;
        let memory = Arc::new(Memory::survey(&node.communicator, &node.ranks, &device)?);
        let is_staged = communicator.agree(job::switch(None, "HALOFIELD_STAGE_MESSAGES"))?;
        let passage =
            Passage::agree(&communicator, (&node.communicator, &node.ranks), &device, !is_staged)?;
        Ok(Self { communicator, device, memory, node: Arc::new(node), passage })
    }

    /// The ranks of the job.
    pub fn communicator(&self) -> &Communicator {
        &self.communicator
    }

    /// Where this rank's fields live and its kernels run.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// This rank's number.
    pub fn rank(&self) -> usize {
        self.communicator.rank()
    }

    /// The number of ranks.
    pub fn ranks(&self) -> usize {
        self.communicator.ranks()
    }

    /// This rank's number among those that share its memory, by which it takes its GPU.
    pub fn rank_on_node(&self) -> usize {
        self.node.position()
    }

    /// Checks that each rank has room for so many more `bytes` on its device, and allocates nothing.
    /// Collective; the ranks may give different sizes.
    ///
    /// Ranks that share a node, a scheduler's limit on memory or a GPU count together, and so do the
    /// fields and particles that they have.
    ///
    /// ```
    /// halofield::run(|context| {
    ///     context.check_memory(1 << 20)?;
    ///     assert!(context.check_memory(1 << 60).is_err());
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) on all ranks, with the size that is needed and
    /// the size that is free; or if another rank has failed.
    pub fn check_memory(&self, bytes: usize) -> Result<()> {
        let _call = self.communicator.begin(&|call| _ = call.say("check_memory"));
        self.reserve_together(Place::Device, bytes).map(drop)
    }

    /// How the messages of its fields and particles travel.
    pub(crate) fn passage(&self) -> &Passage {
        &self.passage
    }

    /// The ranks that share this one's memory, and their numbers here.
    pub(crate) fn node(&self) -> (&Communicator, &[usize]) {
        (&self.node.communicator, &self.node.ranks)
    }

    pub(crate) fn is_same_rank(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory)
    }

    /// Sets memory aside for something of which `rank` needs `bytes_of(rank)`. It does not
    /// communicate.
    pub(crate) fn reserve(
        &self,
        place: Place,
        bytes_of: impl Fn(usize) -> usize,
    ) -> Result<Reservation> {
        self.memory.reserve(place, &bytes_of)
    }

    /// The same where each rank knows only its own `bytes`. Collective, and so is its error.
    pub(crate) fn reserve_together(&self, place: Place, bytes: usize) -> Result<Reservation> {
        let sizes = self.communicator.all_gather(&[bytes])?;
        let room = self.reserve(place, |rank| sizes[rank][0]);
        self.communicator.agree(room.and_then(|room| room.check_still_free().map(|()| room)))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context(rank {} of {}, {})", self.rank(), self.ranks(), self.device)
    }
}

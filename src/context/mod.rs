//! Starting and ending a job: this rank's communicator and device.

mod job;
mod node;
mod profile;

use std::fmt;
use std::sync::Arc;

pub use self::job::{Job, run};
use self::node::Node;
pub(crate) use self::node::Reservation;
use crate::comm::Communicator;
use crate::dispatch::device::Device;
use crate::error::Result;

/// One rank of a job: whom it talks to and where it computes. Clones are the same rank.
///
/// [`run`] and [`Job`] make one for each rank.
#[derive(Clone)]
pub struct Context {
    communicator: Communicator,
    device: Device,
    node: Arc<Node>,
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
        let node = Arc::new(Node::survey(&communicator)?);
        Ok(Self::on_node(communicator, device, node))
    }

    fn on_node(communicator: Communicator, mut device: Device, node: Arc<Node>) -> Self {
        device.caches.other_ranks = node.ranks.len() - 1;
        Self { communicator, device, node }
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
        self.node.position
    }

    pub(crate) fn is_same_rank(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.node, &other.node)
    }

    /// Sets host memory aside for something of which `rank` needs `bytes_of(rank)`.
    pub(crate) fn reserve(&self, bytes_of: impl Fn(usize) -> usize) -> Result<Reservation> {
        self.node.reserve(bytes_of)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context(rank {} of {}, {})", self.rank(), self.ranks(), self.device)
    }
}

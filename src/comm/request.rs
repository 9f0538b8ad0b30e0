//! A send or a receive that is under way.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::buffer::Buffer;
use super::calls::Stamp;
use super::communicator::Communicator;
use super::completion::{Completion, Operation};
use crate::error::Result;

/// A send or a receive that is under way. It owns its buffer until [`wait`](Self::wait).
///
/// Dropping or forgetting a request is safe, never blocks and cancels nothing: a send is still
/// delivered, and a receive still takes the next message with its tag, which is then lost.
///
/// ```
/// let communicator = halofield::Communicator::single();
/// let mut receive = communicator.start_receive(0, 7, vec![0.0; 2])?;
/// assert!(!receive.is_done()?);
/// communicator.send(0, 7, vec![1.5, 2.5])?;
/// assert_eq!(receive.wait()?, [1.5, 2.5]);
/// # Ok::<(), halofield::Error>(())
/// ```
#[must_use = "a failure of the message shows only in `wait` or `is_done`"]
pub struct Request<T> {
    pending: Pending,
    element: PhantomData<fn() -> T>,
}

/// A request without its type.
pub(super) struct Pending {
    pub(super) communicator: Communicator,
    pub(super) operation: Operation,
    pub(super) completion: Arc<Completion>,
}

impl<T: Pod + Send> Request<T> {
    pub(super) fn new(pending: Pending) -> Self {
        Self { pending, element: PhantomData }
    }

    /// Blocks until the message has gone or come.
    ///
    /// A receive returns its filled buffer. A send returns a buffer to reuse, of unspecified length
    /// and contents. A send of more than 2 KiB to another rank may wait for its receive to start.
    ///
    /// # Errors
    ///
    /// [`Communication`](crate::ErrorKind::Communication) if the message does not have the length
    /// of the receive's buffer, if the other rank has returned or failed without doing its part,
    /// or if ranks wait for each other in a circle.
    pub fn wait(self) -> Result<Vec<T>> {
        let into_vec = |buffer: Buffer| buffer.into_vec().expect("buffers of one type are traded");
        Ok(self.pending.wait()?.map_or(Vec::new(), into_vec))
    }

    /// Whether [`wait`](Self::wait) would return at once. It also moves this rank's messages
    /// along, so call it now and then while computing.
    ///
    /// # Errors
    ///
    /// Those of [`wait`](Self::wait), except that it cannot see a deadlock.
    pub fn is_done(&mut self) -> Result<bool> {
        self.pending.is_done()
    }
}

impl Pending {
    /// A message to oneself may stay in the mailbox, and its buffer with it.
    pub(super) fn wait(&self) -> Result<Option<Buffer>> {
        let Self { communicator, operation, completion } = self;
        let endpoint = communicator.endpoint();
        if !completion.is_done() && !self.is_send_to_self() {
            endpoint.transport.wait(completion, operation, &|| endpoint.describe(operation))?;
        }
        let (result, doubtful) = completion.take();
        self.check_fields(doubtful)?;
        result.transpose().map_err(|fault| endpoint.explain(operation, fault))
    }

    fn is_done(&self) -> Result<bool> {
        let endpoint = self.communicator.endpoint();
        endpoint.transport.progress()?;
        if !self.completion.is_done() {
            return Ok(self.is_send_to_self());
        }
        let doubtful = self.completion.peek();
        self.check_fields(doubtful.map_err(|fault| endpoint.explain(&self.operation, fault))?)?;
        Ok(true)
    }

    fn is_send_to_self(&self) -> bool {
        self.operation.is_send && self.operation.peer == self.operation.rank
    }

    fn check_fields(&self, doubtful: Option<Box<Stamp>>) -> Result<()> {
        let Self { communicator, operation, .. } = self;
        let Some((theirs, calls)) = doubtful.zip(communicator.calls()) else { return Ok(()) };
        communicator.endpoint().check_fields(operation, *theirs, calls)
    }
}

impl<T> fmt::Debug for Request<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Pending { communicator, operation, completion } = &self.pending;
        f.debug_struct("Request")
            .field("operation", &communicator.endpoint().describe(operation))
            .field("done", &completion.is_done())
            .finish()
    }
}

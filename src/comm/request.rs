//! A send or a receive that is under way.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::communicator::Endpoint;
use super::completion::{Completion, Ending, Fault, Operation};
use crate::error::{Error, Result};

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
    endpoint: Arc<Endpoint>,
    operation: Operation,
    completion: Arc<Completion>,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod + Send> Request<T> {
    pub(super) fn new(
        endpoint: Arc<Endpoint>,
        operation: Operation,
        completion: Arc<Completion>,
    ) -> Self {
        Self { endpoint, operation, completion, element: PhantomData }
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
    /// or if all thread ranks wait for each other.
    pub fn wait(self) -> Result<Vec<T>> {
        if !self.completion.is_done() && !self.is_send_to_self() {
            self.endpoint.transport.wait(&self.completion, &self.operation)?;
        }
        match self.completion.take() {
            Some(Ok(buffer)) => Ok(buffer.into_vec().expect("only buffers of one type are traded")),
            Some(Err(fault)) => Err(self.explain(fault)),
            // The message stays in this rank's own mailbox, and its buffer with it.
            None => Ok(Vec::new()),
        }
    }

    /// Whether [`wait`](Self::wait) would return at once. It also moves this rank's messages
    /// along, so call it now and then while computing.
    ///
    /// # Errors
    ///
    /// Those of [`wait`](Self::wait), except that it cannot see a deadlock.
    pub fn is_done(&mut self) -> Result<bool> {
        self.endpoint.transport.progress()?;
        if !self.completion.is_done() {
            return Ok(self.is_send_to_self());
        }
        self.completion.fault().map_or(Ok(true), |fault| Err(self.explain(fault)))
    }

    fn is_send_to_self(&self) -> bool {
        self.operation.is_send && self.operation.peer == self.operation.rank
    }

    fn explain(&self, fault: Fault) -> Error {
        if matches!(fault, Fault::PeerEnded(Ending::Failed)) {
            self.endpoint.note_failure_elsewhere();
        }
        self.operation.explain(fault)
    }
}

impl<T> fmt::Debug for Request<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("operation", &self.operation)
            .field("done", &self.completion.is_done())
            .finish()
    }
}

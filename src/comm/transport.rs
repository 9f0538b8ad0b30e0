//! What threads and MPI each have to provide.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::buffer::Buffer;
use super::completion::{Completion, Operation};
use super::envelope::Envelope;
use super::mailbox::Receive;
use crate::error::Result;

/// One rank's connection to the others. All ranks named here are the job's, not a group's.
pub(super) trait Transport: Send + Sync + RefUnwindSafe {
    /// Fails if the calling thread cannot communicate now.
    fn check_usable(&self) -> Result<()>;

    fn start_send(
        &self,
        to: usize,
        envelope: Envelope,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()>;

    fn start_receive(&self, receive: Receive) -> Result<()>;

    /// Moves messages along without blocking.
    fn progress(&self) -> Result<()>;

    /// Blocks until `completion` is done.
    fn wait(&self, completion: &Arc<Completion>, operation: &Operation) -> Result<()>;

    /// Equal on the ranks that share memory.
    fn node_name(&self) -> Result<Vec<u8>>;
}

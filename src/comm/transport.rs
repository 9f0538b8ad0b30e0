//! What threads and MPI each have to provide.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::buffer::Buffer;
use super::calls::Wording;
use super::completion::{Completion, Operation};
use super::envelope::Envelope;
use super::mailbox::Receive;
use crate::error::Result;

/// One rank's connection to the others. All ranks named here are the job's, not a group's.
pub(super) trait Transport: Send + Sync + RefUnwindSafe {
    /// Fails if the calling thread cannot communicate now.
    fn check_usable(&self) -> Result<()>;

    /// The receiver keeps the `wording` of the envelope's stamp.
    fn start_send(
        &self,
        to: usize,
        envelope: Envelope,
        wording: Option<Arc<Wording>>,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()>;

    fn start_receive(&self, receive: Receive) -> Result<()>;

    /// Moves messages along without blocking.
    fn progress(&self) -> Result<()>;

    /// Blocks until `completion` is done. `describe` words the wait, in case it is a deadlock.
    fn wait(
        &self,
        completion: &Arc<Completion>,
        operation: &Operation,
        describe: &dyn Fn() -> String,
    ) -> Result<()>;

    /// One that came with a message from this rank.
    fn wording(&self, from: usize, key: u64) -> Option<Arc<Wording>>;

    /// The messages that have come, and that no receive has taken.
    fn unreceived(&self) -> Vec<Envelope>;

    /// Notes the threads that exist before the job's body runs.
    fn note_threads(&self) {}

    fn is_mpi(&self) -> bool;

    /// Whether a message may be in the memory of a CUDA device.
    fn takes_cuda_memory(&self) -> bool;

    /// Equal on the ranks that share memory.
    fn node_name(&self) -> Result<Vec<u8>>;
}

//! Ranks and messages: one rank, threads as ranks, or MPI.
//!
//! A [`Transport`](transport::Transport) only moves a message from one rank of the job to another.
//! Matching, groups, collectives and the verdict on a failed job are written once, above it, so
//! that a program behaves alike on threads and under `mpirun`.

mod backoff;
mod buffer;
mod calls;
mod collective;
mod communicator;
mod completion;
mod deferred;
mod endpoint;
mod envelope;
mod farewell;
mod joins;
mod launch;
mod launcher;
mod mailbox;
#[cfg(feature = "mpi")]
mod mpi;
mod outcome;
mod request;
mod round;
mod span;
pub(crate) mod threads;
mod traffic;
mod transport;

pub(crate) use calls::{Collective, Identity, Signature};
pub use communicator::Communicator;
pub(crate) use deferred::{Contribution, Deferred};
pub(crate) use launch::{Ranks, launch, launch_or_exit};
pub(crate) use launcher::Launcher;
pub use request::Request;
pub(crate) use span::{Arrival, Exposed, Span, SpanRequest, StandIn};
pub use traffic::Traffic;

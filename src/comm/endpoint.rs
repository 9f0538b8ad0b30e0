//! What all communicators of one rank share, and the errors of its messages.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::calls::{Calls, Party, Stamp, Wordings};
use super::completion::{Ending, Fault, Operation};
use super::envelope::Purpose;
use super::traffic::Counters;
use super::transport::Transport;
use crate::error::{Error, Result, error};

/// The waits that the error of a deadlock lists.
pub(super) const WAITS_SHOWN: usize = 8;

pub(super) struct Endpoint {
    pub(super) transport: Arc<dyn Transport>,
    /// In the job.
    pub(super) rank: usize,
    pub(super) wordings: Wordings,
    groups_named: AtomicU64,
    saw_failure_elsewhere: AtomicBool,
    is_out_of_step: AtomicBool,
    pub(super) sent: Counters,
}

impl Endpoint {
    pub(super) fn new(transport: Arc<dyn Transport>, rank: usize) -> Self {
        let (wordings, groups_named, saw_failure_elsewhere, is_out_of_step, sent) =
            Default::default();
        Self {
            transport,
            rank,
            wordings,
            groups_named,
            saw_failure_elsewhere,
            is_out_of_step,
            sent,
        }
    }

    /// An id that no rank of the job has made or will make: this rank, and a count.
    pub(super) fn unused_group_id(&self) -> u64 {
        ((self.rank as u64) << 40) | (self.groups_named.fetch_add(1, Relaxed) + 1)
    }

    /// Whether a call has failed on this rank because another rank had.
    pub(super) fn saw_failure_elsewhere(&self) -> bool {
        self.saw_failure_elsewhere.load(Relaxed)
    }

    /// Whether a message of a collective call has failed on this rank.
    pub(super) fn is_out_of_step(&self) -> bool {
        self.is_out_of_step.load(Relaxed)
    }

    /// The call of `rank` that has this stamp.
    pub(super) fn party(&self, rank: usize, stamp: Stamp) -> Party {
        let wording = match rank == self.rank {
            true => self.wordings.get(stamp.key),
            false => self.transport.wording(rank, stamp.key),
        };
        Party { rank, stamp, wording }
    }

    /// As in "rank 0 waits to receive from rank 1 for barrier".
    pub(super) fn describe(&self, operation: &Operation) -> String {
        let Operation { rank, peer, is_send, .. } = *operation;
        let action = if is_send { "send to" } else { "receive from" };
        format!("rank {rank} waits to {action} rank {peer} for {}", self.subject(operation))
    }

    fn subject(&self, operation: &Operation) -> String {
        match operation.purpose {
            Purpose::Tagged(tag) => format!("a message with tag {tag}"),
            _ => self.party(self.rank, operation.stamp).to_string(),
        }
    }

    /// For a message that has come with other names of fields than `operation` has.
    pub(super) fn check_fields(
        &self,
        operation: &Operation,
        theirs: Stamp,
        calls: &Calls,
    ) -> Result<()> {
        let own = self.party(self.rank, operation.stamp);
        let checked = own.check_fields(&self.party(operation.peer, theirs), calls);
        checked.inspect_err(|_| self.is_out_of_step.store(true, Relaxed))
    }

    pub(super) fn explain(&self, operation: &Operation, fault: Fault) -> Error {
        let Operation { rank, peer, purpose, stamp, .. } = *operation;
        self.is_out_of_step.fetch_or(purpose == Purpose::Collective, Relaxed);
        match fault {
            Fault::PeerEnded(Ending::Returned) => error!(
                Communication,
                "rank {peer} has returned, but {}; every rank must make the same collective \
                 calls, and every send needs its receive",
                self.describe(operation)
            ),
            Fault::PeerEnded(Ending::Failed) => {
                self.saw_failure_elsewhere.store(true, Relaxed);
                error!(Communication, "another rank has failed while {}", self.describe(operation))
            }
            Fault::Length { sent, expected } => error!(
                Communication,
                "rank {peer} sent {sent} bytes for {}, but rank {rank} expects {expected}; both \
                 must use the same length and type",
                self.subject(operation)
            ),
            Fault::PartialElement { sent, element_size } => error!(
                Communication,
                "rank {peer} sent {sent} bytes for {}, but rank {rank} expects elements of \
                 {element_size} bytes; both must use the same type",
                self.subject(operation)
            ),
            Fault::OtherMemory => error!(
                Communication,
                "of ranks {peer} and {rank}, only one has the message for {} in a GPU's memory; \
                 both must use the same contexts",
                self.subject(operation)
            ),
            Fault::OtherCall(theirs) => {
                self.party(rank, stamp).other_call(&self.party(peer, *theirs))
            }
            Fault::Other(error) => error,
        }
    }
}

/// The error for so many ranks that wait for each other, of which `waits` describes the first.
pub(super) fn deadlock<'a>(waits: impl Iterator<Item = &'a str>, ranks: usize) -> Error {
    let waits = Vec::from_iter(waits.take(WAITS_SHOWN));
    let more = match ranks - waits.len() {
        0 => String::new(),
        more => format!(", and {more} more"),
    };
    error!(
        Communication,
        "deadlock, as these ranks wait for each other: {}{more}; make the same collective calls \
         on every rank, and start receives before waiting for sends",
        waits.join(", ")
    )
}

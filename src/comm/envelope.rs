//! What travels beside a message's data, so that it finds its receive.

use super::calls::Stamp;

/// The most bytes that are copied on sending, so that the sender need not wait for the receiver.
/// With its header such a message is below the eager limit of the usual MPI transports.
pub(super) const SHORT_MESSAGE: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub(super) struct Envelope {
    /// The sender's rank in the job, which may differ from its rank in the group.
    pub(super) from: usize,
    pub(super) group: u64,
    pub(super) purpose: Purpose,
    /// All zeros on a user's message.
    pub(super) stamp: Stamp,
}

impl Envelope {
    /// Whether two messages of one sender queue behind each other.
    pub(super) fn shares_queue_with(&self, other: &Self) -> bool {
        self.group == other.group && self.purpose == other.purpose
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Tagged(u16),
    /// All collective calls of a group share a queue, so that ranks in different ones meet.
    Collective,
    /// The sender has returned. No receive takes this; it is compared when all ranks have.
    Farewell,
}

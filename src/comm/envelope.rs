//! What travels beside a message's data, so that it finds its receive.

use std::fmt;

/// The most bytes that are copied on sending, so that the sender need not wait for the receiver.
/// With its header such a message is below the eager limit of the usual MPI transports.
pub(super) const SHORT_MESSAGE: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub(super) struct Envelope {
    /// The sender's rank in the job, which may differ from its rank in the group.
    pub(super) from: usize,
    pub(super) group: u64,
    pub(super) purpose: Purpose,
}

impl Envelope {
    /// Whether two messages of one sender queue behind each other. All collectives of a group do,
    /// so that ranks in different ones meet and notice it.
    pub(super) fn shares_queue_with(&self, other: &Self) -> bool {
        self.group == other.group
            && match (self.purpose, other.purpose) {
                (Purpose::Collective { .. }, Purpose::Collective { .. }) => true,
                (mine, theirs) => mine == theirs,
            }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Tagged(u16),
    Halo,
    /// `number` counts the group's collective calls, and `root` is 0 where there is none.
    Collective {
        call: Call,
        root: u32,
        number: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Call {
    Barrier,
    Broadcast,
    AllReduce,
    AllGather,
    Gather,
    AllToAll,
    Split,
    Agree,
}

#[cfg(feature = "mpi")]
impl Purpose {
    const TAGGED: u32 = u32::MAX;
    const HALO: u32 = u32::MAX - 1;

    pub(super) fn to_words(self) -> [u32; 3] {
        match self {
            Self::Tagged(tag) => [Self::TAGGED, tag.into(), 0],
            Self::Halo => [Self::HALO, 0, 0],
            Self::Collective { call, root, number } => [call as u32, root, number],
        }
    }

    pub(super) fn from_words(words: [u32; 3]) -> Option<Self> {
        use Call::*;
        match words {
            [Self::TAGGED, tag, _] => tag.try_into().ok().map(Self::Tagged),
            [Self::HALO, ..] => Some(Self::Halo),
            [code, root, number] => {
                let calls =
                    [Barrier, Broadcast, AllReduce, AllGather, Gather, AllToAll, Split, Agree];
                let call = calls.into_iter().find(|&call| call as u32 == code)?;
                Some(Self::Collective { call, root, number })
            }
        }
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Tagged(tag) => write!(f, "a message with tag {tag}"),
            Self::Halo => f.write_str("a halo exchange"),
            Self::Collective { call, root, number } => {
                match call {
                    Call::Barrier => f.write_str("barrier"),
                    Call::Broadcast => write!(f, "broadcast from rank {root}"),
                    Call::AllReduce => f.write_str("all_reduce"),
                    Call::AllGather => f.write_str("all_gather"),
                    Call::Gather => write!(f, "gather to rank {root}"),
                    Call::AllToAll => f.write_str("all_to_all"),
                    Call::Split => f.write_str("split"),
                    Call::Agree => f.write_str("agree"),
                }?;
                write!(f, " (collective call {number})")
            }
        }
    }
}

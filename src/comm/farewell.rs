//! Compares the ranks' last collective calls, which no later message would.

use super::calls::{Role, Stamp};
use super::communicator::Communicator;
use super::envelope::Purpose;
use crate::error::Result;

/// The end of a rank that has returned.
pub(super) struct Farewell {
    all: Communicator,
    stamp: Stamp,
}

impl Farewell {
    /// Tells the next rank of the job what calls this one has made, and does not wait.
    pub(super) fn send(all: &Communicator) -> Result<Self> {
        let stamp = all.stamp_round(Role::Ordinary, &|call| _ = call.say("the end of the job"));
        if all.ranks() > 1 {
            let next = (all.rank() + 1) % all.ranks();
            drop(all.post_send(next, Purpose::Farewell, stamp, Vec::<u8>::new())?);
        }
        Ok(Self { all: all.clone(), stamp })
    }

    /// Once all ranks have returned: finds a message of a call that this rank has not made, or a
    /// farewell after other calls.
    pub(super) fn check(&self) -> Result<()> {
        let Some(calls) = self.all.calls() else { return Ok(()) };
        let endpoint = self.all.endpoint();
        let own = endpoint.party(endpoint.rank, self.stamp);
        for message in endpoint.transport.unreceived() {
            let other = endpoint.party(message.from, message.stamp);
            match message.purpose {
                Purpose::Tagged(_) => {}
                Purpose::Farewell if message.stamp.history == self.stamp.history => {
                    own.check_fields(&other, calls)?;
                }
                _ => return Err(own.other_call(&other)),
            }
        }
        Ok(())
    }
}

//! Moves a rank's messages along while it computes, since MPI does so only when it is called.

use std::sync::Mutex;
use std::thread::{self, ThreadId};

use crate::comm::Communicator;
use crate::error::{Error, Result, lock};

/// The messages that are under way during a launch.
#[derive(Default)]
pub(crate) struct InFlight {
    /// With the thread that started them, as MPI may allow no other.
    ranks: Mutex<Option<(ThreadId, Communicator)>>,
    failure: Mutex<Option<Error>>,
}

impl InFlight {
    /// Runs `work`, whose sweeps attend to the messages of `ranks`, if there are any.
    pub(crate) fn during(
        &self,
        ranks: Option<&Communicator>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(ranks) = ranks else { return work() };
        *lock(&self.ranks) = Some((thread::current().id(), ranks.clone()));
        let outcome = work();
        *lock(&self.ranks) = None;
        lock(&self.failure).take().map_or(outcome, Err)
    }

    /// What the calling thread should call now and then, if anything.
    pub(crate) fn duty(&self) -> Option<impl Fn()> {
        let is_mine = |(owner, _): &&(ThreadId, _)| *owner == thread::current().id();
        let ranks = lock(&self.ranks).as_ref().filter(is_mine)?.1.clone();
        Some(move || {
            if let Err(error) = ranks.progress() {
                lock(&self.failure).get_or_insert(error);
            }
        })
    }
}

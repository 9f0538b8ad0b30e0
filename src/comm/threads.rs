//! Threads of one process as ranks.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::backoff::Backoff;
use super::buffer::Buffer;
use super::communicator::Communicator;
use super::completion::{Completion, Ending, Fault, Operation};
use super::envelope::Envelope;
use super::lock;
use super::mailbox::{Mailbox, Receive};
use super::transport::Transport;
use crate::error::{Error, Result, error};

const SPINS: u32 = 100;
const YIELD_FOR: Duration = Duration::from_micros(200);
/// How long every rank must have waited before it is called a deadlock. A rank may have another
/// thread that is about to send.
const DEADLOCK_AFTER: Duration = Duration::from_secs(1);

/// What the ranks of one job share.
pub(super) struct Threads {
    mailboxes: Vec<Mutex<Mailbox>>,
    stalled: Mutex<Vec<(Operation, Arc<Completion>)>>,
}

impl Threads {
    pub(super) fn new(ranks: usize) -> Arc<Self> {
        let mailboxes = (0..ranks).map(|rank| Mutex::new(Mailbox::new(rank, ranks))).collect();
        Arc::new(Self { mailboxes, stalled: Mutex::default() })
    }

    pub(super) fn communicator(self: &Arc<Self>, rank: usize) -> Communicator {
        let transport = ThreadRank { threads: Arc::clone(self), rank };
        Communicator::whole_job(Arc::new(transport), rank, self.mailboxes.len())
    }

    /// Fails everything that waits for `rank`, now or later.
    pub(super) fn end(&self, rank: usize, ending: Ending) {
        for mailbox in &self.mailboxes {
            lock(mailbox).end(rank, ending);
        }
    }

    /// Sleeps until `completion` is done, and lets the others see that this rank does.
    fn stall(&self, completion: &Arc<Completion>, operation: &Operation) {
        lock(&self.stalled).push((*operation, Arc::clone(completion)));
        while !completion.is_done() {
            self.break_deadlock();
            completion.sleep(DEADLOCK_AFTER);
        }
        lock(&self.stalled).retain(|(_, other)| !Arc::ptr_eq(other, completion));
    }

    fn break_deadlock(&self) {
        // While this is held no stalled rank can get away to send something.
        let stalled = lock(&self.stalled);
        let mut is_idle: Vec<_> = (0..self.mailboxes.len()).map(|r| self.has_ended(r)).collect();
        for (operation, _) in stalled.iter() {
            is_idle[operation.rank] = true;
        }
        if is_idle.contains(&false) || stalled.iter().any(|(_, completion)| completion.is_done()) {
            return;
        }
        let error = deadlock(stalled.iter().map(|(operation, _)| *operation).collect());
        for (_, completion) in stalled.iter() {
            completion.finish(Err(Fault::Deadlock(error.clone())));
        }
    }

    /// Asks the mailbox that learns it last, so all that waited for `rank` has been failed by then.
    fn has_ended(&self, rank: usize) -> bool {
        self.mailboxes.last().is_some_and(|mailbox| lock(mailbox).ending_of(rank).is_some())
    }
}

fn deadlock(mut operations: Vec<Operation>) -> Error {
    const SHOWN: usize = 8;
    operations.sort_by_key(|operation| operation.rank);
    let mut waits: Vec<_> = operations.iter().take(SHOWN).map(Operation::to_string).collect();
    if operations.len() > SHOWN {
        waits.push(format!("and {} more", operations.len() - SHOWN));
    }
    error!(
        Communication,
        "deadlock, as every rank waits: {}; make the same collective calls on every rank, and \
         start receives before waiting for sends",
        waits.join(", ")
    )
}

struct ThreadRank {
    threads: Arc<Threads>,
    rank: usize,
}

impl Transport for ThreadRank {
    fn check_usable(&self) -> Result<()> {
        Ok(())
    }

    fn start_send(
        &self,
        to: usize,
        envelope: Envelope,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()> {
        lock(&self.threads.mailboxes[to]).deliver(envelope, data, completion);
        Ok(())
    }

    fn start_receive(&self, receive: Receive) -> Result<()> {
        // Only MPI announces messages, so there is never one to fetch.
        lock(&self.threads.mailboxes[self.rank]).post(receive);
        Ok(())
    }

    fn progress(&self) -> Result<()> {
        // Whichever side comes second has already moved the message.
        Ok(())
    }

    fn wait(&self, completion: &Arc<Completion>, operation: &Operation) -> Result<()> {
        let mut backoff = Backoff::new(SPINS, YIELD_FOR);
        while !completion.is_done() && !backoff.pause() {}
        let asleep_since = Instant::now();
        while !completion.is_done() {
            match DEADLOCK_AFTER.checked_sub(asleep_since.elapsed()) {
                Some(left) => completion.sleep(left),
                None => self.threads.stall(completion, operation),
            }
        }
        Ok(())
    }

    fn node_name(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}

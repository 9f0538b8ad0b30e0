//! Threads of one process as ranks.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::backoff::Backoff;
use super::buffer::Buffer;
use super::calls::Wording;
use super::communicator::Communicator;
use super::completion::{Completion, Ending, Fault, Operation};
use super::endpoint::deadlock;
use super::envelope::Envelope;
use super::mailbox::{Mailbox, Receive};
use super::transport::Transport;
use crate::error::{Result, lock};

const SPINS: u32 = 100;
/// A thread that has slept wakes hundreds of microseconds late, and all ranks then wait for it.
const YIELD_FOR: Duration = Duration::from_millis(2);
/// How long every rank must have waited before it is called a deadlock. A rank may have another
/// thread that is about to send.
const DEADLOCK_AFTER: Duration = Duration::from_secs(1);

/// What the ranks of one job share.
pub(super) struct Threads {
    mailboxes: Vec<Mutex<Mailbox>>,
    stalled: Mutex<Vec<Stalled>>,
}

/// A long wait.
struct Stalled {
    rank: usize,
    description: String,
    completion: Arc<Completion>,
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
    fn stall(&self, completion: &Arc<Completion>, rank: usize, description: String) {
        lock(&self.stalled).push(Stalled { rank, description, completion: Arc::clone(completion) });
        while !completion.is_done() {
            self.break_deadlock();
            completion.sleep(DEADLOCK_AFTER);
        }
        lock(&self.stalled).retain(|other| !Arc::ptr_eq(&other.completion, completion));
    }

    fn break_deadlock(&self) {
        // While this is held no stalled rank can get away to send something.
        let mut stalled = lock(&self.stalled);
        let mut is_idle: Vec<_> = (0..self.mailboxes.len()).map(|r| self.has_ended(r)).collect();
        for wait in stalled.iter() {
            is_idle[wait.rank] = true;
        }
        if is_idle.contains(&false) || stalled.iter().any(|wait| wait.completion.is_done()) {
            return;
        }
        stalled.sort_by_key(|wait| wait.rank);
        let error = deadlock(stalled.iter().map(|wait| &wait.description[..]), stalled.len());
        for wait in stalled.iter() {
            wait.completion.finish(Err(Fault::Other(error.clone())));
        }
    }

    /// Asks the mailbox that learns it last, so all that waited for `rank` has been failed by then.
    fn has_ended(&self, rank: usize) -> bool {
        self.mailboxes.last().is_some_and(|mailbox| lock(mailbox).ending_of(rank).is_some())
    }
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
        wording: Option<Arc<Wording>>,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()> {
        let mut mailbox = lock(&self.threads.mailboxes[to]);
        wording.into_iter().for_each(|wording| mailbox.keep_wording(&envelope, wording));
        mailbox.deliver(envelope, data, completion);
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

    fn wait(
        &self,
        completion: &Arc<Completion>,
        _: &Operation,
        describe: &dyn Fn() -> String,
    ) -> Result<()> {
        let mut backoff = Backoff::new(SPINS, YIELD_FOR);
        while !completion.is_done() && !backoff.pause() {}
        let asleep_since = Instant::now();
        while !completion.is_done() {
            match DEADLOCK_AFTER.checked_sub(asleep_since.elapsed()) {
                Some(left) => completion.sleep(left),
                None => self.threads.stall(completion, self.rank, describe()),
            }
        }
        Ok(())
    }

    fn wording(&self, from: usize, key: u64) -> Option<Arc<Wording>> {
        lock(&self.threads.mailboxes[self.rank]).wording(from, key)
    }

    fn unreceived(&self) -> Vec<Envelope> {
        lock(&self.threads.mailboxes[self.rank]).unreceived()
    }

    fn is_mpi(&self) -> bool {
        false
    }

    fn takes_cuda_memory(&self) -> bool {
        true
    }

    fn node_name(&self) -> Result<Vec<u8>> {
        #[cfg(test)]
        return Ok(vec![NODE.get()]);
        #[cfg(not(test))]
        Ok(Vec::new())
    }
}

#[cfg(test)]
thread_local! {
    /// Lets a test put its ranks on several nodes.
    pub(crate) static NODE: std::cell::Cell<u8> = const { std::cell::Cell::new(0) };
}

//! The meeting point of a request and whoever finishes it.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use super::buffer::Buffer;
use super::envelope::Purpose;
use super::lock;
use crate::error::{Error, error};

/// How a rank left the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Returned,
    Failed,
}

/// Why a send or a receive cannot succeed.
#[derive(Clone, Debug)]
pub(super) enum Fault {
    PeerEnded(Ending),
    Length { sent: usize, expected: usize },
    PartialElement { sent: usize, element_size: usize },
    OtherCollective(Purpose),
    Deadlock(Error),
}

/// What a request waits for. The ranks are the job's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operation {
    pub(super) rank: usize,
    pub(super) peer: usize,
    pub(super) is_send: bool,
    pub(super) purpose: Purpose,
}

impl Operation {
    pub(super) fn explain(&self, fault: Fault) -> Error {
        let Self { rank, peer, purpose, .. } = *self;
        match fault {
            Fault::PeerEnded(Ending::Returned) => error!(
                Communication,
                "rank {peer} has returned, but {self}; every rank must make the same collective \
                 calls, and every send needs its receive"
            ),
            Fault::PeerEnded(Ending::Failed) => {
                error!(Communication, "another rank has failed while {self}")
            }
            Fault::Length { sent, expected } => error!(
                Communication,
                "rank {peer} sent {sent} bytes for {purpose}, but rank {rank} expects {expected}; \
                 both must use the same length and type"
            ),
            Fault::PartialElement { sent, element_size } => error!(
                Communication,
                "rank {peer} sent {sent} bytes for {purpose}, but rank {rank} expects elements of \
                 {element_size} bytes; both must use the same type"
            ),
            Fault::OtherCollective(theirs) => error!(
                Communication,
                "rank {rank} called {purpose}, but rank {peer} called {theirs}; every rank must \
                 make the same collective calls in the same order"
            ),
            Fault::Deadlock(error) => error,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = if self.is_send { "send to" } else { "receive from" };
        write!(f, "rank {} waits to {action} rank {} for {}", self.rank, self.peer, self.purpose)
    }
}

/// Shared by a request and its transport, which holds the buffer meanwhile. That is why a request
/// can be dropped or forgotten at any time.
#[derive(Default)]
pub(super) struct Completion {
    done: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    result: Option<Result<Buffer, Fault>>,
    sleeper: Option<Thread>,
}

impl Completion {
    pub(super) fn new() -> Arc<Self> {
        Arc::default()
    }

    /// The first result stands.
    pub(super) fn finish(&self, result: Result<Buffer, Fault>) {
        let mut state = lock(&self.state);
        state.result.get_or_insert(result);
        let sleeper = state.sleeper.take();
        drop(state);
        self.done.store(true, Ordering::Release);
        if let Some(sleeper) = sleeper {
            sleeper.unpark();
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.done.load(Ordering::Acquire)
    }

    /// Sleeps until another thread finishes this, but no longer than `limit`.
    pub(super) fn sleep(&self, limit: Duration) {
        let mut state = lock(&self.state);
        if state.result.is_none() {
            state.sleeper = Some(thread::current());
            drop(state);
            thread::park_timeout(limit);
        }
    }

    pub(super) fn fault(&self) -> Option<Fault> {
        lock(&self.state).result.as_ref()?.as_ref().err().cloned()
    }

    pub(super) fn take(&self) -> Option<Result<Buffer, Fault>> {
        lock(&self.state).result.take()
    }
}

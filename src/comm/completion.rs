//! The meeting point of a request and whoever finishes it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use super::buffer::Buffer;
use super::calls::Stamp;
use super::envelope::Purpose;
use crate::error::{Error, lock};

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
    Length {
        sent: usize,
        expected: usize,
    },
    PartialElement {
        sent: usize,
        element_size: usize,
    },
    /// One end is in a GPU's memory, and the other is not.
    OtherMemory,
    /// The message bears this stamp.
    OtherCall(Box<Stamp>),
    /// A deadlock, or the failure of the device that was to fill the message.
    Other(Error),
}

/// What a request waits for. The ranks are the job's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operation {
    pub(super) rank: usize,
    pub(super) peer: usize,
    pub(super) is_send: bool,
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(super) group: u64,
    pub(super) purpose: Purpose,
    pub(super) stamp: Stamp,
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
    /// That of a message whose fields have other names than the receive's.
    doubtful: Option<Box<Stamp>>,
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

    pub(super) fn doubt(&self, stamp: Stamp) {
        lock(&self.state).doubtful = Some(Box::new(stamp));
    }

    /// What a finished request has come to, without its buffer.
    pub(super) fn peek(&self) -> Result<Option<Box<Stamp>>, Fault> {
        match &*lock(&self.state) {
            State { result: Some(Err(fault)), .. } => Err(fault.clone()),
            state => Ok(state.doubtful.clone()),
        }
    }

    pub(super) fn take(&self) -> (Option<Result<Buffer, Fault>>, Option<Box<Stamp>>) {
        let mut state = lock(&self.state);
        (state.result.take(), state.doubtful.take())
    }
}

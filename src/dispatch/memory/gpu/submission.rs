//! Waiting for one submission and its faults. That does not lock the queue, which another thread
//! may hold while it waits for later work.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::fault::Faults;
use super::queue::Queue;
use crate::dispatch::driver::Signal;
use crate::error::{Error, Result};

pub(crate) struct Submission {
    signal: Box<dyn Signal>,
    faults: Option<Arc<FaultCopy>>,
}

impl Submission {
    pub(crate) fn is_done(&self) -> bool {
        self.signal.is_done()
    }

    /// Whether waiting for a later submission says all that there is to say about this one.
    pub(crate) fn is_known_to_have_succeeded(&self) -> bool {
        self.faults.as_ref().is_none_or(|copy| matches!(copy.outcome.get(), Some(Ok(()))))
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.signal.wait()?;
        self.faults.as_ref().map_or(Ok(()), |copy| copy.report())
    }
}

impl Queue {
    /// Starts the launches that are batched, and gives the means to wait for just those.
    pub(crate) fn submit(&mut self) -> Submission {
        let faults = self.set_faults_aside();
        Submission { signal: self.driver.signal(), faults }
    }

    /// Makes what this thread's stream is given from now on come after `earlier`.
    pub(crate) fn follow(&mut self, earlier: &Submission) {
        self.driver.follow(&*earlier.signal);
    }

    /// Moves the faults of the launches so far to a copy that can be read without waiting for
    /// later ones.
    pub(crate) fn set_faults_aside(&mut self) -> Option<Arc<FaultCopy>> {
        if !self.faults.are_possible() {
            return None;
        }
        let (record, bytes) = (self.faults.record.clone(), self.faults.bytes());
        let mut faults = std::mem::replace(&mut self.faults, Faults::new(record.clone()));
        let copy = Arc::new(FaultCopy::default());
        let filled = Arc::clone(&copy);
        let settle = move |arrived: Result<&[u8]>| {
            filled.outcome.get_or_init(|| faults.settle(arrived?));
        };
        self.driver.download_later(&record, bytes, Box::new(settle));
        self.driver.clear(&record, 0..bytes as u64);
        self.fault_copies.retain(|copy| copy.may_have_news());
        self.fault_copies.push(Arc::clone(&copy));
        Some(copy)
    }

    /// Gives a kernel's fault to the next read, from a reader that cannot return it.
    pub(crate) fn report_again(&mut self, fault: Error) {
        let copy = FaultCopy { outcome: Err(fault).into(), is_reported: false.into() };
        self.fault_copies.insert(0, Arc::new(copy));
    }
}

/// The fault record as it was at one point of the queue.
#[derive(Default)]
pub(crate) struct FaultCopy {
    outcome: OnceLock<Result<()>>,
    is_reported: AtomicBool,
}

impl FaultCopy {
    pub(super) fn may_have_news(&self) -> bool {
        !self.is_reported.load(Ordering::Relaxed) && !matches!(self.outcome.get(), Some(Ok(())))
    }

    /// The submission must have been waited for. Another thread may still be delivering it.
    pub(super) fn report(&self) -> Result<()> {
        self.is_reported.store(true, Ordering::Relaxed);
        self.outcome.wait().clone()
    }
}

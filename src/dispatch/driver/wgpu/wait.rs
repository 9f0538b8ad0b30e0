//! Waiting for submissions, and what wgpu reports meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wgpu::{PollError, PollType};

use super::Wgpu;
use crate::dispatch::driver::Signal;
use crate::error::{Error, Result, bail, error, lock};

/// A thread that sleeps in the driver wakes hundreds of microseconds late, so it polls this long.
const LONGEST_SPIN: Duration = Duration::from_millis(20);

/// The first thing that wgpu has reported. Nothing can be trusted after it.
#[derive(Clone, Default)]
pub(super) struct FirstError(Arc<Mutex<Option<Error>>>);

impl FirstError {
    pub(super) fn of(device: &wgpu::Device) -> Self {
        let first = Self::default();
        let on_error = first.clone();
        device.on_uncaptured_error(Arc::new(move |cause| {
            on_error.note(match cause {
                wgpu::Error::OutOfMemory { .. } => error!(OutOfMemory, "the GPU's memory is full"),
                cause => error!(Device, "the GPU reports: {cause}"),
            });
        }));
        let on_loss = first.clone();
        device.set_device_lost_callback(move |_, cause| {
            on_loss.note(error!(Device, "the GPU was lost: {cause}"));
        });
        first
    }

    fn note(&self, error: Error) {
        lock(&self.0).get_or_insert(error);
    }

    pub(super) fn check(&self) -> Result<()> {
        lock(&self.0).clone().map_or(Ok(()), Err)
    }
}

pub(super) struct Submitted {
    pub(super) device: wgpu::Device,
    pub(super) index: Option<wgpu::SubmissionIndex>,
    pub(super) error: FirstError,
}

impl Signal for Submitted {
    fn is_done(&self) -> bool {
        poll(&self.device, self.index.clone(), Some(Duration::ZERO)).unwrap_or(true)
    }

    fn wait(&self) -> Result<()> {
        let waited = poll(&self.device, self.index.clone(), None);
        self.error.check().and(waited.map(drop))
    }
}

impl Wgpu {
    /// Waits for a submission, or for all. A failure is kept for the next call that returns one.
    pub(super) fn wait_for(&self, submission: Option<wgpu::SubmissionIndex>) {
        let start = Instant::now();
        loop {
            let spins = self.may_spin && start.elapsed() < LONGEST_SPIN;
            match poll(&self.device, submission.clone(), spins.then_some(Duration::ZERO)) {
                Ok(true) => return,
                Ok(false) => std::thread::yield_now(),
                Err(error) => return self.error.note(error),
            }
        }
    }

    pub(super) fn wait_for_all(&mut self) {
        self.submit();
        self.wait_for(None);
        self.in_flight.clear();
    }
}

/// Waits for a submission, or for all, and says whether that ended before the `timeout`.
pub(super) fn poll(
    device: &wgpu::Device,
    submission_index: Option<wgpu::SubmissionIndex>,
    timeout: Option<Duration>,
) -> Result<bool> {
    // wgpu has no error for a device that is lost during a wait, and panics.
    let wait = AssertUnwindSafe(|| device.poll(PollType::Wait { submission_index, timeout }));
    match catch_unwind(wait) {
        Ok(Ok(_)) => Ok(true),
        Ok(Err(PollError::Timeout)) => Ok(false),
        Ok(Err(cause)) => bail!(Device, "waiting for the GPU failed: {cause}"),
        Err(_) => bail!(Device, "the GPU was lost while the host waited for it"),
    }
}

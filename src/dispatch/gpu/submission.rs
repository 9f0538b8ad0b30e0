//! Waiting for one submission and its faults. Nothing here locks the queue, which another thread
//! may hold while it waits for later work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use wgpu::{BufferUsages, PollError, PollType};

use super::fault::{Faults, RECORD_BYTES};
use super::queue::new_buffer;
use crate::error::{Error, Result, bail, error, lock};

pub(crate) struct Submission {
    pub(super) device: wgpu::Device,
    pub(super) index: Option<wgpu::SubmissionIndex>,
    pub(super) faults: Option<Arc<FaultCopy>>,
    pub(super) broken: Arc<Mutex<Option<Error>>>,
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

impl Submission {
    pub(crate) fn is_done(&self) -> bool {
        poll(&self.device, self.index.clone(), Some(Duration::ZERO)).unwrap_or(true)
    }

    /// Whether waiting for a later submission says all that there is to say about this one.
    pub(crate) fn is_known_to_have_succeeded(&self) -> bool {
        self.faults.as_ref().is_none_or(|copy| matches!(copy.outcome.get(), Some(Ok(()))))
    }

    pub(crate) fn wait(&self) -> Result<()> {
        let waited = poll(&self.device, self.index.clone(), None);
        lock(&self.broken).clone().map_or(waited, Err)?;
        self.faults.as_ref().map_or(Ok(()), |copy| copy.report())
    }
}

/// The fault record as it was at one point of the queue.
#[derive(Default)]
pub(super) struct FaultCopy {
    outcome: OnceLock<Result<()>>,
    is_reported: AtomicBool,
}

impl FaultCopy {
    /// Records commands that copy and clear the record.
    pub(super) fn new(
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        mut faults: Faults,
    ) -> Arc<Self> {
        let buffer =
            new_buffer(device, RECORD_BYTES, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let record = &faults.record.buffers()[0];
        encoder.copy_buffer_to_buffer(record, 0, &buffer, 0, RECORD_BYTES as u64);
        encoder.clear_buffer(record, 0, None);
        let copy = Arc::new(Self::default());
        let (filled, mapped) = (Arc::clone(&copy), buffer.clone());
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |_| {
            filled.outcome.get_or_init(|| match mapped.get_mapped_range(..) {
                Ok(record) => faults.settle(&record),
                Err(cause) => Err(error!(Device, "reading from the GPU failed: {cause}")),
            });
        });
        copy
    }

    /// One that has been read already.
    pub(super) fn of(fault: Error) -> Arc<Self> {
        Arc::new(Self { outcome: Err(fault).into(), is_reported: false.into() })
    }

    pub(super) fn may_have_news(&self) -> bool {
        !self.is_reported.load(Ordering::Relaxed) && !matches!(self.outcome.get(), Some(Ok(())))
    }

    /// The submission must have been waited for. Another thread's poll may still be delivering it.
    pub(super) fn report(&self) -> Result<()> {
        self.is_reported.store(true, Ordering::Relaxed);
        self.outcome.wait().clone()
    }
}

//! Sequences of launches that can be waited for apart from the rest of their device's work.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::device::Device;
use super::gpu::Gpu;
use super::gpu::submission::Submission;
use crate::dispatch::driver::OnStream;
use crate::error::{Result, lock};

/// A sequence of launches on one device, with a fence of its own. Clones are the same stream.
///
/// Under CUDA the launches of different streams overlap, unless one writes an array that the other
/// uses: those run in the order issued, with no event needed. wgpu has a single queue, so there all
/// run in that order, and overlap only with the host. Each launch on a stream is submitted at once,
/// not batched. On a CPU a launch returns when it is done, and launches from different threads or
/// tasks overlap.
///
/// ```
/// use halofield::Stream;
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let stream = Stream::new(context.device());
///     let mut x = DeviceArray::<i64>::zeros(context.device(), [3])?;
///     parallel_for("count", RangePolicy::from_count(3)?.on(&stream), kernel!(|i| x[i] = i[0]))?;
///     let counted = stream.record();
///     // Work on the host can go here.
///     counted.wait()?;
///     assert_eq!(x.to_vec()?, [0, 1, 2]);
///     Ok(())
/// });
/// ```
#[derive(Clone)]
pub struct Stream {
    device: Device,
    number: usize,
    /// The last launch on a GPU, after the earlier ones that may have a fault to report.
    launches: Arc<Mutex<Vec<Arc<Submission>>>>,
}

impl Stream {
    /// A stream without launches. A policy's `on` puts one on it.
    pub fn new(device: &Device) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        Self { device: device.clone(), number, launches: Arc::default() }
    }

    /// Marks the launches on this stream whose calls have returned.
    pub fn record(&self) -> Event {
        Event { device: self.device.clone(), launches: lock(&self.launches).clone() }
    }

    /// Makes later launches on this stream run after `event`.
    ///
    /// On the event's own GPU this returns at once. For another device's event the calling thread
    /// waits here.
    ///
    /// # Errors
    /// As for [`Event::wait`], if it has to wait.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if !self.device.shares_memory_with(&event.device) {
            return event.wait();
        }
        if let Some((gpu, last)) = self.device.gpu_handle().zip(event.launches.last()) {
            let _on_stream = OnStream::new(self.number);
            lock(&gpu.queue).follow(last);
        }
        Ok(())
    }

    /// Waits for this stream's launches, and not for what was launched elsewhere after them.
    ///
    /// # Errors
    /// If one of its kernels has failed since the last fence, or the device has.
    pub fn fence(&self) -> Result<()> {
        let event = self.record();
        let outcome = event.wait();
        let is_covered = |launch: &_| event.launches.iter().any(|seen| Arc::ptr_eq(seen, launch));
        lock(&self.launches).retain(|launch| !is_covered(launch));
        outcome
    }

    /// What is handed to the GPU until the guard is dropped belongs to this stream.
    pub(crate) fn begin_launch(&self) -> Option<Launching<'_>> {
        let gpu = self.device.gpu_handle()?;
        lock(&gpu.queue).set_faults_aside();
        Some(Launching { stream: self, gpu, _on_stream: OnStream::new(self.number) })
    }
}

pub(crate) struct Launching<'a> {
    stream: &'a Stream,
    gpu: &'a Gpu,
    _on_stream: OnStream,
}

impl Drop for Launching<'_> {
    fn drop(&mut self) {
        // Locked first, so that the list is in the order of submission.
        let mut launches = lock(&self.stream.launches);
        launches.retain(|launch| !launch.is_known_to_have_succeeded());
        launches.push(Arc::new(lock(&self.gpu.queue).submit()));
    }
}

/// A point in a [`Stream`], from [`Stream::record`].
#[derive(Clone)]
pub struct Event {
    device: Device,
    launches: Vec<Arc<Submission>>,
}

impl Event {
    /// Whether the launches before this point have ended, well or not. It does not wait.
    pub fn is_done(&self) -> bool {
        self.launches.last().is_none_or(|launch| launch.is_done())
    }

    /// Waits until the launches before this point have ended.
    ///
    /// # Errors
    /// If one of those since the stream's last fence has failed, or the device has.
    pub fn wait(&self) -> Result<()> {
        let outcomes: Vec<_> = self.launches.iter().map(|launch| launch.wait()).collect();
        outcomes.into_iter().collect()
    }
}

/// Where a policy can send its launch: a [`Device`] or a [`Stream`].
pub trait LaunchTarget: DeviceOrStream {}

impl<T: DeviceOrStream> LaunchTarget for T {}

/// The workings of a [`LaunchTarget`], which users cannot name.
pub trait DeviceOrStream {
    /// The device, and the stream if it is one.
    fn device_and_stream(&self) -> (&Device, Option<&Stream>);
}

impl DeviceOrStream for Device {
    fn device_and_stream(&self) -> (&Device, Option<&Stream>) {
        (self, None)
    }
}

impl DeviceOrStream for Stream {
    fn device_and_stream(&self) -> (&Device, Option<&Stream>) {
        (&self.device, Some(self))
    }
}

impl<T: DeviceOrStream> DeviceOrStream for &T {
    fn device_and_stream(&self) -> (&Device, Option<&Stream>) {
        T::device_and_stream(self)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({})", self.device)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({})", self.device)
    }
}

//! Times launches and regions by their labels, in a job that is profiled.

mod recorder;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tracing::Span;
use tracing::span::EnteredSpan;

pub(crate) use self::recorder::{GPU_TRACK, Recorder, Records, Total};
use super::device::Device;
use crate::dispatch::driver::Timer;
use crate::error::Result;

/// Set by the first job that is profiled. Until then a launch looks at nothing else.
static IS_ON: AtomicBool = AtomicBool::new(false);

thread_local! {
    static BEING_ISSUED: RefCell<Option<Arc<LabelTimer>>> = const { RefCell::new(None) };
}

/// One call under a label, which may run in several pieces. Empty if nothing is profiled.
#[derive(Clone)]
pub(crate) struct Call(Option<(LabelTimer, Span)>);

impl Call {
    #[inline]
    pub(crate) fn begin(label: &str, device: &Device) -> Self {
        if !IS_ON.load(Ordering::Relaxed) {
            return Self(None);
        }
        let timer = LabelTimer::of_new_call(label, device);
        Self(timer.map(|timer| (timer, tracing::info_span!("launch", label))))
    }

    pub(crate) fn add_bytes(&self, bytes: impl FnOnce() -> usize) {
        if let Some((LabelTimer { recorder, label }, _)) = &self.0 {
            let bytes = bytes() as u64;
            recorder.change(*label, |total| total.bytes += bytes);
        }
    }

    /// Notes the reads that were checked.
    pub(crate) fn add_checks(&self, reads: impl FnOnce() -> Vec<String>) {
        if let Some((LabelTimer { recorder, label }, _)) = &self.0 {
            let reads = reads();
            recorder.change(*label, |total| total.checked.extend(reads));
        }
    }

    pub(crate) fn time_on_host<R>(&self, work: impl FnOnce() -> R) -> R {
        let _timing = self.0.as_ref().map(|(timer, span)| HostTiming::begin(timer, span));
        work()
    }

    /// Adds the time that `device` takes for what `work` hands to it.
    pub(crate) fn time_on<R>(
        &self,
        device: &Device,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let mut _issuing = None;
        let mut _timing = None;
        let mut fenced = None;
        if let Some((timer, span)) = &self.0 {
            match device.gpu_handle() {
                Some(gpu) if gpu.limits().has_timestamps => {
                    timer.recorder.expect_times_from(gpu);
                    _issuing = Some(Issuing::begin(timer, span));
                }
                _ => {
                    device.fence()?;
                    (_timing, fenced) = (Some(HostTiming::begin(timer, span)), Some(device));
                }
            }
        }
        let result = work()?;
        fenced.map_or(Ok(()), Device::fence)?;
        Ok(result)
    }
}

/// Where the time of a piece of a call goes.
#[derive(Clone)]
struct LabelTimer {
    recorder: Arc<Recorder>,
    label: usize,
}

impl LabelTimer {
    #[cold]
    fn of_new_call(label: &str, device: &Device) -> Option<Self> {
        // A device that the user made counts towards the rank that launches on it.
        let recorder = device.recorder.clone().or_else(|| Device::current().recorder)?;
        Some(Self { label: recorder.count_call(label)?, recorder })
    }
}

/// The timer for what this thread launches on a GPU now, if that is to be timed.
pub(in crate::dispatch) fn current_timer() -> Option<Arc<dyn Timer>> {
    let timer = IS_ON.load(Ordering::Relaxed).then(|| BEING_ISSUED.with_borrow(Clone::clone))??;
    Some(timer)
}

impl Timer for LabelTimer {
    fn add(&self, start: Instant, duration: Duration) {
        self.recorder.add(self.label, GPU_TRACK, start, duration);
    }
}

struct Issuing {
    outer: Option<Arc<LabelTimer>>,
    _span: EnteredSpan,
}

impl Issuing {
    fn begin(timer: &LabelTimer, span: &Span) -> Self {
        let outer = BEING_ISSUED.replace(Some(Arc::new(timer.clone())));
        Self { outer, _span: span.clone().entered() }
    }
}

impl Drop for Issuing {
    fn drop(&mut self) {
        BEING_ISSUED.set(self.outer.take());
    }
}

struct HostTiming {
    timer: LabelTimer,
    _span: EnteredSpan,
    start: Instant,
}

impl HostTiming {
    fn begin(timer: &LabelTimer, span: &Span) -> Self {
        Self { timer: timer.clone(), _span: span.clone().entered(), start: Instant::now() }
    }
}

impl Drop for HostTiming {
    fn drop(&mut self) {
        let LabelTimer { recorder, label } = &self.timer;
        recorder.add(*label, recorder::track_of_this_thread(), self.start, self.start.elapsed());
    }
}

/// Adds the host's time until it is dropped to the profile, under a label.
///
/// With `HALOFIELD_PROFILE=1` a job ends with a table of the time under each label, and with
/// `HALOFIELD_TRACE=file.json` it writes a Chrome trace. Otherwise, and outside a job's body and
/// its tasks, a region does nothing. It does not wait for a GPU: fence before it ends for that.
///
/// ```
/// use halofield::ProfileRegion;
///
/// halofield::run(|context| {
///     let _setup = ProfileRegion::new("setup");
///     halofield::Layout::builder([8, 8]).build(context)?;
///     Ok(())
/// });
/// ```
#[must_use = "the region ends when this is dropped"]
pub struct ProfileRegion {
    _timing: Option<HostTiming>,
}

impl ProfileRegion {
    /// Begins a region. Regions may nest.
    pub fn new(label: &str) -> Self {
        let begin = || {
            let timer = LabelTimer::of_new_call(label, &Device::current())?;
            Some(HostTiming::begin(&timer, &tracing::info_span!("region", label)))
        };
        Self { _timing: IS_ON.load(Ordering::Relaxed).then(begin).flatten() }
    }
}

impl std::fmt::Debug for ProfileRegion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ProfileRegion").finish_non_exhaustive()
    }
}

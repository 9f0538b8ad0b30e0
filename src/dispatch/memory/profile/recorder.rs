//! What one rank has measured.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::IS_ON;
use crate::dispatch::memory::gpu::Gpu;
use crate::error::lock;

/// A trace keeps a rank's first intervals, which take 12 MiB, and counts the rest.
const MOST_INTERVALS: usize = 1 << 18;

/// The row of a trace for times from a GPU's clock. The host's threads have the others.
pub(crate) const GPU_TRACK: u32 = 0;

pub(super) fn track_of_this_thread() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(GPU_TRACK + 1);
    thread_local!(static TRACK: u32 = NEXT.fetch_add(1, Ordering::Relaxed));
    TRACK.with(|track| *track)
}

#[derive(Default)]
pub(crate) struct Total {
    pub(crate) label: String,
    pub(crate) calls: u64,
    pub(crate) time: Duration,
    pub(crate) bytes: u64,
    pub(crate) checked: BTreeSet<String>,
}

pub(crate) struct Interval {
    /// A position in the totals.
    pub(crate) label: usize,
    pub(crate) track: u32,
    pub(crate) start: Duration,
    pub(crate) duration: Duration,
}

#[derive(Default)]
pub(crate) struct Records {
    pub(crate) totals: Vec<Total>,
    pub(crate) intervals: Vec<Interval>,
    pub(crate) intervals_left_out: u64,
    positions: HashMap<String, usize>,
    /// Those that may still hold times.
    gpus: Vec<Arc<Gpu>>,
}

pub(crate) struct Recorder {
    origin: Instant,
    keeps_intervals: bool,
    /// Absent once the job has ended, which its device may outlive.
    records: Mutex<Option<Records>>,
}

impl Recorder {
    pub(crate) fn start(keeps_intervals: bool) -> Self {
        IS_ON.store(true, Ordering::Relaxed);
        let records = Mutex::new(Some(Records::default()));
        Self { origin: Instant::now(), keeps_intervals, records }
    }

    /// Gives the label's position in the totals.
    pub(super) fn count_call(&self, label: &str) -> Option<usize> {
        let mut records = lock(&self.records);
        let Records { totals, positions, .. } = records.as_mut()?;
        let position = positions.get(label).copied().unwrap_or_else(|| {
            positions.insert(label.into(), totals.len());
            totals.push(Total { label: label.into(), ..Total::default() });
            totals.len() - 1
        });
        totals[position].calls += 1;
        Some(position)
    }

    pub(super) fn change(&self, label: usize, change: impl FnOnce(&mut Total)) {
        if let Some(records) = &mut *lock(&self.records) {
            change(&mut records.totals[label]);
        }
    }

    pub(super) fn expect_times_from(&self, gpu: &Arc<Gpu>) {
        if let Some(Records { gpus, .. }) = &mut *lock(&self.records)
            && !gpus.iter().any(|known| Arc::ptr_eq(known, gpu))
        {
            gpus.push(Arc::clone(gpu));
        }
    }

    pub(super) fn add(&self, label: usize, track: u32, start: Instant, duration: Duration) {
        let Some(records) = &mut *lock(&self.records) else { return };
        records.totals[label].time += duration;
        if records.intervals.len() == MOST_INTERVALS {
            records.intervals_left_out += 1;
        } else if self.keeps_intervals {
            let start = start.saturating_duration_since(self.origin);
            records.intervals.push(Interval { label, track, start, duration });
        }
    }

    /// Collects the times that GPUs still hold, and stops.
    pub(crate) fn finish(&self) -> Records {
        let gpus = lock(&self.records).as_mut().map(|records| std::mem::take(&mut records.gpus));
        gpus.iter().flatten().for_each(|gpu| lock(&gpu.queue).driver.report_times());
        self.stop().unwrap_or_default()
    }

    pub(crate) fn stop(&self) -> Option<Records> {
        lock(&self.records).take()
    }
}

//! Finds out by timing how a kernel should move arrays that are too large for the cache.
//!
//! No rule tells: it depends on the processor, on the kernel's arithmetic, and on how much of the cache and
//! the memory's bandwidth others leave. All ways give the same bits.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

use super::streaming::{Streaming, may_stream};
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::error::lock;

/// A way's first launch pays for what the one before has left in the cache.
const TRIES: usize = 2;

/// Trials begin at the launches 0, 64, 512, and then at multiples of this.
const PERIOD: usize = 4096;

/// Beyond so many, all start again.
const KEPT: usize = 1024;

/// A kernel's id, its cells and its threads.
type Key = (u64, usize, usize);

static RECORDS: Mutex<BTreeMap<Key, Record>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Record {
    launches: usize,
    /// For each way, the sum of its best time in each trial, with earlier ones counting less.
    scores: [f64; Streaming::ALL.len()],
    /// That of the present way so far.
    best: Option<f64>,
}

impl Record {
    /// The launches since the present trial began, if one is on.
    fn in_trial(&self) -> Option<usize> {
        let starts = [self.launches / PERIOD * PERIOD, PERIOD / 64, PERIOD / 8];
        let since =
            starts.into_iter().filter_map(|start| self.launches.checked_sub(start)).min()?;
        (since < TRIES * self.scores.len()).then_some(since)
    }

    fn way(&self) -> usize {
        let fastest =
            (0..self.scores.len()).min_by(|&a, &b| self.scores[a].total_cmp(&self.scores[b]));
        self.in_trial().map(|since| since / TRIES).or(fastest).unwrap_or_default()
    }

    fn note(&mut self, seconds: f64) {
        if let Some(since) = self.in_trial() {
            let best = self.best.take().map_or(seconds, |best| best.min(seconds));
            match since % TRIES == TRIES - 1 {
                true => self.scores[since / TRIES] = 0.5 * self.scores[since / TRIES] + best,
                false => self.best = Some(best),
            }
        }
        self.launches += 1;
    }
}

/// Calls `run` with the way that has been fastest for such a launch, or with one that is on trial.
pub(super) fn with_best_streaming<R>(
    launch: &Launch,
    range: &Range,
    run: impl FnOnce(Streaming) -> R,
) -> R {
    let Some(typed) = launch.typed.as_ref().filter(|_| may_stream(launch, range)) else {
        return run(Streaming::Off);
    };
    let key = (typed.id, range.len(), launch.device.threads());
    let (way, launches) = {
        let mut records = lock(&RECORDS);
        if records.len() == KEPT {
            records.clear();
        }
        let record = records.entry(key).or_default();
        (record.way(), record.launches)
    };
    let start = Instant::now();
    let outcome = run(Streaming::ALL[way]);
    // Ranks that are threads share a record, and the first to end counts.
    if let Some(record) = lock(&RECORDS).get_mut(&key).filter(|record| record.launches == launches)
    {
        record.note(start.elapsed().as_secs_f64());
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::Record;

    #[test]
    fn the_fastest_way_is_kept_until_another_has_overtaken_it() {
        let mut record = Record::default();
        let mut ways = |launches, times: [f64; 4]| {
            let mut counts = [0; 4];
            for _ in 0..launches {
                counts[record.way()] += 1;
                record.note(times[record.way()]);
            }
            counts
        };
        assert_eq!(ways(500, [3.0, 2.0, 1.0, 4.0]), [4, 4, 488, 4]);
        assert_eq!(ways(500, [1.0, 2.0, 3.0, 4.0]), [482, 2, 14, 2]);
    }
}

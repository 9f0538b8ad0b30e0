//! Reductions whose results are needed only later, and so can travel with another.

use std::sync::{Arc, Mutex, OnceLock};

use super::communicator::Communicator;
use super::outcome::{decode_error, encode_error};
use super::round::{frame, unframe};
use crate::error::{Result, error, lock};

/// Older ones than so many travel alone, which bounds the memory of those that are never finished.
const MOST_WAITING: usize = 32;

/// A rank's part in a reduction.
pub(crate) trait Contribution: Send + Sync {
    /// It is asked for once, when it is about to be sent.
    fn value(&self) -> Result<Vec<u8>>;

    /// Makes one value of those of lower and of higher ranks.
    fn join(&self, left: &[u8], right: &[u8]) -> Vec<u8>;
}

struct Entry {
    own: Box<dyn Contribution>,
    result: OnceLock<Result<Vec<u8>>>,
}

/// Those of a group that have not travelled, in the order of their calls.
#[derive(Default)]
pub(super) struct Waiting(Mutex<Vec<Arc<Entry>>>);

impl Waiting {
    /// For ranks of which some may have skipped calls.
    pub(super) fn clear(&self) {
        let _dropped = std::mem::take(&mut *lock(&self.0));
    }
}

pub(crate) struct Deferred {
    ranks: Communicator,
    entry: Arc<Entry>,
}

type Join<'a> = &'a dyn Fn(&[u8], &[u8]) -> Vec<u8>;

impl Communicator {
    /// Collective, though it sends nothing.
    pub(crate) fn defer(&self, own: Box<dyn Contribution>) -> Deferred {
        let entry = Arc::new(Entry { own, result: OnceLock::new() });
        if self.ranks() > 1 {
            let mut waiting = lock(&self.deferred().0);
            waiting.push(Arc::clone(&entry));
            if waiting.len() > MOST_WAITING {
                waiting.remove(0);
            }
        }
        Deferred { ranks: self.clone(), entry }
    }

    /// An all-reduce that takes all deferred ones along. It is for a rank that has just waited for its
    /// device, so that their values are at hand.
    pub(crate) fn all_reduce_with_deferred(&self, value: Vec<u8>, join: Join) -> Result<Vec<u8>> {
        let entries = std::mem::take(&mut *lock(&self.deferred().0));
        self.all_reduce_with(&entries, value, join)
    }

    fn all_reduce_with(
        &self,
        entries: &[Arc<Entry>],
        value: Vec<u8>,
        join: Join,
    ) -> Result<Vec<u8>> {
        // After the value, each entry has its error and its own value, of which one is empty.
        let mut frames = frame(&value);
        for entry in entries {
            let own = match Arc::strong_count(entry) {
                1 => Err(error!(InvalidInput, "rank {} has dropped this reduction", self.rank())),
                _ => entry.own.value(),
            };
            frames.extend(frame(&own.as_ref().err().map(encode_error).unwrap_or_default()));
            frames.extend(frame(&own.unwrap_or_default()));
        }
        let joined = self.all_reduce_bytes(frames, |left, right| {
            let [left, right] = [left, right].map(unframe::<u8>);
            if left.is_empty() || left.len() != right.len() {
                return Vec::new();
            }
            let mut frames = frame(&join(&left[0], &right[0]));
            for (entry, (a, b)) in entries.iter().zip(left[1..].chunks(2).zip(right[1..].chunks(2)))
            {
                let error = if a[0].is_empty() { &b[0] } else { &a[0] };
                let value = error.is_empty().then(|| entry.own.join(&a[1], &b[1]));
                frames.extend(frame(error));
                frames.extend(frame(&value.unwrap_or_default()));
            }
            frames
        });
        let parts = joined.and_then(|joined| match unframe::<u8>(&joined) {
            parts if parts.is_empty() => Err(error!(
                Communication,
                "a reduction for later has failed on some ranks only; `agree` on its outcome before the next collective call"
            )),
            parts => Ok(parts),
        });
        for (entry, at) in entries.iter().zip((1..).step_by(2)) {
            entry.result.get_or_init(|| {
                let parts = parts.as_ref().map_err(Clone::clone)?;
                decode_error(&parts[at]).map_or_else(|| Ok(parts[at + 1].clone()), Err)
            });
        }
        Ok(parts?.swap_remove(0))
    }
}

impl Deferred {
    pub(crate) fn ranks(&self) -> &Communicator {
        &self.ranks
    }

    /// Collective. If it has not travelled yet, it does so now, with those before it.
    pub(crate) fn finish(&self) -> Result<Vec<u8>> {
        let Self { ranks, entry } = self;
        if ranks.ranks() == 1 {
            return entry.own.value();
        }
        if entry.result.get().is_none() {
            let mut waiting = lock(&ranks.deferred().0);
            let due = match waiting.iter().position(|other| Arc::ptr_eq(other, entry)) {
                Some(place) => waiting.drain(..=place).collect(),
                None => vec![Arc::clone(entry)],
            };
            drop(waiting);
            ranks.all_reduce_with(&due, Vec::new(), &|_, _| Vec::new())?;
        }
        entry.result.get().expect("it has travelled").clone()
    }
}

//! Compares the stamps of two ranks, and words their difference.

use std::fmt;
use std::sync::Arc;

use super::{Calls, Stamp, Wording};
use crate::error::{Error, Result, error, lock};

const SAME_CALLS: &str = "every rank must make the same collective calls in the same order";
const SAME_FIELDS: &str = "every rank must give a collective call the same fields and particles, \
                           and make those that come from one line in the same order";

/// One end of a message of a collective call. It prints as that call.
pub(in crate::comm) struct Party {
    pub(in crate::comm) rank: usize,
    pub(in crate::comm) stamp: Stamp,
    pub(in crate::comm) wording: Option<Arc<Wording>>,
}

impl Party {
    /// The error for a message whose history is not this one's.
    pub(in crate::comm) fn other_call(&self, other: &Self) -> Error {
        let hashes = [self, other].map(|party| party.wording.as_ref().map(|words| words.hash));
        if hashes[0] == hashes[1] {
            return self.contrast(other, Self::with_previous, SAME_CALLS);
        }
        self.contrast(other, Self::to_string, SAME_CALLS)
    }

    /// For a message whose history is this one's, but whose fields have other names.
    pub(in crate::comm) fn check_fields(&self, other: &Self, calls: &Calls) -> Result<()> {
        let [own, theirs] = [self.stamp, other.stamp];
        let differ = |at: usize| {
            own.names[at] != theirs.names[at]
                && own.names[at].min(theirs.names[at]) != 0
                && own.censuses[at] == theirs.censuses[at]
        };
        if differ(0) && self.has_the_newcomers_of(other, calls) {
            return Err(self.contrast(other, Self::to_string, SAME_FIELDS));
        }
        if differ(1) {
            return Err(self.contrast(other, Self::with_previous, SAME_FIELDS));
        }
        Ok(())
    }

    fn has_the_newcomers_of(&self, other: &Self, calls: &Calls) -> bool {
        if self.stamp.whole_census == other.stamp.whole_census {
            return true;
        }
        let (Some(own), Some(theirs)) = (&self.wording, &other.wording) else { return false };
        match (&own.newcomers, &theirs.newcomers) {
            (None, None) => true,
            // The other rank is told of this one's, and judges.
            (Some(_), None) => false,
            (None, Some(theirs)) => lock(&calls.log).roster.newcomers().match_those_of(theirs),
            (Some(own), Some(theirs)) => own.match_those_of(theirs),
        }
    }

    /// The lower rank comes first, so that both ends give the same error.
    fn contrast(&self, other: &Self, describe: fn(&Self) -> String, rule: &str) -> Error {
        let (low, high) = if self.rank < other.rank { (self, other) } else { (other, self) };
        let [first, second] = [low, high].map(describe);
        let hint = match first == second {
            true => ", with another kernel, formula, wall or argument, here or before",
            false => "",
        };
        error!(
            Communication,
            "rank {} is in {first}, but rank {} is in {second}{hint}; {rule}", low.rank, high.rank
        )
    }

    fn with_previous(&self) -> String {
        let previous = self.wording.as_ref().map_or("", |words| &words.previous);
        let after = if previous.is_empty() { "" } else { ", after " };
        format!("{self} (collective call {}{after}{previous})", self.stamp.number)
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.wording.as_ref().map_or("a collective call", |words| &words.call))
    }
}

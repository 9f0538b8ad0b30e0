//! The tags of long data.
//!
//! Most take the next of a series, which the receiver learns from their announcement. The tag of a
//! span in the job's own group follows from what both ends know, so its receive can be with MPI before
//! anything has come.

use crate::comm::buffer::Buffer;
use crate::comm::calls::mix;
use crate::comm::envelope::{Envelope, Purpose};
use crate::comm::span::StandIn;

/// A foreseen tag tells apart so many messages in a row.
pub(super) const PLACES: u64 = 1024;

/// The tags from 1 up to this are the series, and as many after it are foreseen.
pub(super) fn last_of_series(max_tag: u32) -> u32 {
    max_tag / 2
}

/// Whether the message is in the queue whose places both ends count.
pub(super) fn is_counted(envelope: &Envelope) -> bool {
    envelope.group == 0 && envelope.purpose == Purpose::Collective
}

/// That of the message at this `place` of its queue. Ranks that disagree on the call or the length get
/// other tags, so MPI writes nothing before the announcement has shown that.
pub(super) fn foreseen(
    max_tag: u32,
    envelope: &Envelope,
    data: &Buffer,
    place: u64,
) -> Option<u32> {
    let first = last_of_series(max_tag) + 1;
    let kinds = u64::from(max_tag - first) / PLACES;
    let kind = mix(envelope.stamp.history, data.len() as u64).checked_rem(kinds)?;
    (is_counted(envelope) && matches!(data, Buffer::Span(_)) && data.len() != StandIn::BYTES)
        .then(|| first + (kind * PLACES + place % PLACES) as u32)
}

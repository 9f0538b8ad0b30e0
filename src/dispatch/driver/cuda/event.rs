//! A point in a stream.

use std::ffi::c_uint;
use std::time::Duration;

use super::api::{Handle, Status};
use super::card::Card;
use crate::error::{Result, lock};

/// `CU_EVENT_DISABLE_TIMING`, which makes an event cheaper.
const UNTIMED: c_uint = 2;

pub(super) struct Event {
    card: &'static Card,
    handle: Handle,
    flags: c_uint,
}

impl Event {
    /// After all that `stream` has been given.
    pub(super) fn after(card: &'static Card, stream: Handle) -> Result<Self> {
        Self::record(card, stream, UNTIMED)
    }

    pub(super) fn timed(card: &'static Card, stream: Handle) -> Result<Self> {
        Self::record(card, stream, 0)
    }

    fn record(card: &'static Card, stream: Handle, flags: c_uint) -> Result<Self> {
        let api = card.enter();
        let spare = (flags == UNTIMED).then(|| lock(&card.spare_events).pop()).flatten();
        // SAFETY: it writes one handle.
        let new = || api.get(|event| unsafe { (api.new_event)(event, flags) });
        let event = Self { card, handle: spare.map_or_else(new, Ok)?, flags };
        // SAFETY: both belong to this card.
        api.check(unsafe { (api.record_event)(event.handle, stream) }).map(|()| event)
    }

    /// Whether it has been reached, or never will be.
    pub(super) fn is_done(&self) -> bool {
        // SAFETY: the event exists.
        (unsafe { (self.card.enter().query_event)(self.handle) }) != Status::NOT_READY
    }

    pub(super) fn wait(&self) -> Result<()> {
        let api = self.card.enter();
        // SAFETY: the event exists.
        api.check(unsafe { (api.wait_for_event)(self.handle) })
    }

    /// Makes what `stream` is given from now on come after this.
    pub(super) fn precede(&self, stream: Handle) -> Result<()> {
        self.precede_on(self.card, stream)
    }

    /// The same for a stream of any `card`.
    pub(super) fn precede_on(&self, card: &Card, stream: Handle) -> Result<()> {
        let api = card.enter();
        // SAFETY: both exist.
        api.check(unsafe { (api.follow_event)(stream, self.handle, 0) })
    }

    /// Both must be timed, and have been reached.
    pub(super) fn since(&self, earlier: &Self) -> Result<Duration> {
        let api = self.card.enter();
        // SAFETY: both exist, and it writes one number.
        let ms = api.get(|ms| unsafe { (api.elapsed_time)(ms, earlier.handle, self.handle) })?;
        Ok(Duration::from_secs_f32(ms.max(0.0) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.flags == UNTIMED {
            // A stream that waits for it is not affected when it is recorded again.
            return lock(&self.card.spare_events).push(self.handle);
        }
        // SAFETY: the driver keeps an event that is still awaited until it is reached.
        let _ = unsafe { (self.card.enter().destroy_event)(self.handle) };
    }
}

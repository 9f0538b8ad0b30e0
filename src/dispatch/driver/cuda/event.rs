//! A point in a stream.

use std::ffi::c_uint;
use std::time::Duration;

use super::api::{Handle, Status};
use super::card::Card;
use crate::error::Result;

/// `CU_EVENT_DISABLE_TIMING`, which makes an event cheaper.
const UNTIMED: c_uint = 2;

pub(super) struct Event {
    card: &'static Card,
    handle: Handle,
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
        // SAFETY: it writes one handle.
        let handle = api.get(|event| unsafe { (api.new_event)(event, flags) })?;
        let event = Self { card, handle };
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
        let api = self.card.enter();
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
        // SAFETY: the driver keeps an event that is still awaited until it is reached.
        let _ = unsafe { (self.card.enter().destroy_event)(self.handle) };
    }
}

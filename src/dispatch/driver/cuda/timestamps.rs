//! Times launches by the card's own clock.

use std::sync::Arc;
use std::time::Instant;

use super::api::Handle;
use super::card::Card;
use super::event::Event;
use crate::dispatch::driver::Timer;
use crate::error::Result;

/// The host waits for the card once for this many timed launches.
const LAUNCHES: usize = 1024;

pub(super) struct Timestamps {
    card: &'static Card,
    /// Each with the time of its call, and the events before and after it.
    launches: Vec<(Arc<dyn Timer>, Instant, [Event; 2])>,
}

impl Timestamps {
    pub(super) fn new(card: &'static Card) -> Self {
        Self { card, launches: Vec::new() }
    }

    pub(super) fn around(
        &mut self,
        stream: Handle,
        timer: Arc<dyn Timer>,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let called = Instant::now();
        let begin = Event::timed(self.card, stream)?;
        launch()?;
        self.launches.push((timer, called, [begin, Event::timed(self.card, stream)?]));
        if self.launches.len() == LAUNCHES { self.report() } else { Ok(()) }
    }

    pub(super) fn report(&mut self) -> Result<()> {
        let launches = std::mem::take(&mut self.launches);
        let mut spans = Vec::new();
        for (_, _, [begin, end]) in &launches {
            end.wait()?;
            spans.push((begin.since(&launches[0].2[0])?, end.since(begin)?));
        }
        // The two clocks are not related, but no launch begins before its call.
        let bounds = launches.iter().zip(&spans);
        let bounds = bounds.filter_map(|((_, called, _), (start, _))| called.checked_sub(*start));
        let Some(first) = bounds.max() else { return Ok(()) };
        for ((timer, ..), (start, duration)) in launches.iter().zip(spans) {
            timer.add(first + start, duration);
        }
        Ok(())
    }
}

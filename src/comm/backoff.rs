//! Waiting that is quick on an idle machine and kind to a crowded one.

use std::time::{Duration, Instant};

/// Spins briefly, then yields the core, then tells the caller to sleep.
pub(super) struct Backoff {
    spins_left: u32,
    yield_for: Duration,
    yielding_since: Option<Instant>,
}

impl Backoff {
    pub(super) fn new(spins: u32, yield_for: Duration) -> Self {
        Self { spins_left: spins, yield_for, yielding_since: None }
    }

    /// Lets a moment pass, and returns whether the wait has become long enough for sleeping.
    pub(super) fn pause(&mut self) -> bool {
        if self.spins_left > 0 {
            self.spins_left -= 1;
            std::hint::spin_loop();
            return false;
        }
        let since = *self.yielding_since.get_or_insert_with(Instant::now);
        std::thread::yield_now();
        since.elapsed() > self.yield_for
    }
}

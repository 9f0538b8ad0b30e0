//! Orders the commands of several streams by the arrays that they use, so that none can race.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Cuda;
use super::api::Handle;
use super::card::Card;
use super::event::Event;
use super::memory::Allocation;
use crate::dispatch::driver::STREAM;
use crate::error::Result;

/// The main one, and those that the users' streams take in turn.
pub(super) const STREAMS: usize = 9;
pub(super) const MAIN: usize = 0;

/// `CU_STREAM_NON_BLOCKING`: it does not wait for what other libraries put on the default stream.
const INDEPENDENT: u32 = 1;

/// For each stream, the numbers of its last commands that used an allocation and that wrote it.
#[derive(Default)]
pub(super) struct Uses {
    used: [AtomicU64; STREAMS],
    written: [AtomicU64; STREAMS],
}

pub(super) struct Streams {
    card: &'static Card,
    /// They are made as they are needed.
    handles: Vec<Handle>,
    /// The commands so far, on all streams.
    commands: u64,
    /// `follows[a][b]` is the last command of stream `b` that stream `a` is known to come after.
    follows: [[u64; STREAMS]; STREAMS],
}

impl Streams {
    pub(super) fn new(card: &'static Card) -> Result<Self> {
        let mut streams =
            Self { card, handles: Vec::new(), commands: 0, follows: [[0; STREAMS]; STREAMS] };
        streams.provide(MAIN).map(|()| streams)
    }

    fn provide(&mut self, stream: usize) -> Result<()> {
        while self.handles.len() <= stream {
            let api = self.card.enter();
            // SAFETY: it writes one handle.
            self.handles.push(api.get(|new| unsafe { (api.new_stream)(new, INDEPENDENT) })?);
        }
        Ok(())
    }

    /// The one for this thread's commands.
    pub(super) fn current(&mut self) -> Result<usize> {
        let stream = STREAM.get().map_or(MAIN, |number| 1 + number % (STREAMS - 1));
        self.provide(stream).map(|()| stream)
    }

    pub(super) fn handle(&self, stream: usize) -> Handle {
        self.handles[stream]
    }

    /// Counts a command of `stream`.
    pub(super) fn count(&mut self, stream: usize) {
        self.commands += 1;
        self.follows[stream][stream] = self.commands;
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        let api = self.card.enter();
        // SAFETY: the driver keeps a stream until its commands have run.
        self.handles.iter().for_each(|&stream| _ = unsafe { (api.destroy_stream)(stream) });
    }
}

impl Cuda {
    /// Puts the last command that was counted for `stream` after those that it could race with.
    pub(super) fn order(&mut self, stream: usize, memory: &Allocation, writes: bool) -> Result<()> {
        let Uses { used, written } = &memory.uses;
        let conflicts = if writes { used } else { written };
        for (other, last) in conflicts.iter().enumerate().take(self.streams.handles.len()) {
            if last.load(Relaxed) > self.streams.follows[stream][other] {
                self.join(stream, other)?;
            }
        }
        used[stream].store(self.streams.commands, Relaxed);
        if writes {
            written[stream].store(self.streams.commands, Relaxed);
        }
        Ok(())
    }

    /// The stream for a command that is no launch and uses this `memory`.
    pub(super) fn stream_for(&mut self, memory: &Allocation, writes: bool) -> Result<Handle> {
        let stream = self.streams.current()?;
        self.submit()?;
        self.streams.count(stream);
        self.order(stream, memory, writes)?;
        Ok(self.streams.handle(stream))
    }

    /// Puts what `stream` is given from now on after all that any stream has been given.
    pub(super) fn join_all(&mut self, stream: usize) -> Result<()> {
        for other in 0..self.streams.handles.len() {
            if self.streams.follows[other][other] > self.streams.follows[stream][other] {
                self.join(stream, other)?;
            }
        }
        Ok(())
    }

    fn join(&mut self, stream: usize, other: usize) -> Result<()> {
        self.submit()?;
        let Streams { card, handles, follows, .. } = &mut self.streams;
        follows[stream][other] = follows[other][other];
        Event::after(card, handles[other])?.precede(handles[stream])
    }
}

//! Orders the commands of several streams by the arrays that they use, so that none can race.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Cuda;
use super::api::Handle;
use super::card::Card;
use super::event::Event;
use super::memory::Allocation;
use crate::dispatch::driver::{STREAM, StreamName};
use crate::error::Result;

pub(super) const MAIN: usize = 0;
const ASIDE: usize = 1;

/// For the copies of messages to the host and from it, which so overlap with kernels and each other.
pub(super) const OUTBOUND: usize = 2;
pub(super) const INBOUND: usize = 3;

/// The users' streams take the rest in turn.
const FIRST_OF_USERS: usize = 4;
pub(super) const STREAMS: usize = FIRST_OF_USERS + 8;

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
        let stream = match STREAM.get() {
            StreamName::Main => MAIN,
            StreamName::Aside => ASIDE,
            StreamName::Numbered(number) => FIRST_OF_USERS + number % (STREAMS - FIRST_OF_USERS),
        };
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
        if writes {
            self.follow_readers(stream, memory)?;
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
        self.command_on(stream, memory, writes)
    }

    /// The same for one that must go on this `stream`.
    pub(super) fn command_on(
        &mut self,
        stream: usize,
        memory: &Allocation,
        writes: bool,
    ) -> Result<Handle> {
        self.streams.provide(stream)?;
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

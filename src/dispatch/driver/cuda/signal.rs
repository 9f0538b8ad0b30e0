//! Signals, and the small copies that arrive by the time that one has been waited for.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::Cuda;
use super::event::Event;
use super::memory::{Pinned, allocation_of};
use super::peer::Point;
use super::streams::STREAMS;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::driver::{Delivery, Signal};
use crate::error::{Result, lock};

/// So many copies can be under way, each of at most so many bytes.
const SLOTS: usize = 256;
const SLOT_BYTES: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Deliveries(Arc<Mutex<Slots>>);

#[derive(Default)]
struct Slots {
    memory: Option<Pinned>,
    used: usize,
    /// For each stream, what `used` was after its last.
    last_of_stream: [usize; STREAMS],
    /// Each with its end, and its bytes in the memory.
    pending: VecDeque<(Event, std::ops::Range<usize>, Delivery)>,
}

impl Deliveries {
    /// Gives those that have come to their takers.
    fn hand_over_ended(&self) {
        let slots = &mut *lock(&self.0);
        while slots.pending.front().is_some_and(|(end, ..)| end.is_done()) {
            slots.hand_over_first();
        }
    }

    pub(super) fn hand_over_all(&self) {
        self.hand_over_first(usize::MAX);
    }

    /// Waits for the first so many of all that there have been, and gives them to their takers.
    fn hand_over_first(&self, count: usize) {
        let slots = &mut *lock(&self.0);
        while slots.used - slots.pending.len() < count.min(slots.used) {
            slots.hand_over_first();
        }
    }
}

impl Slots {
    fn hand_over_first(&mut self) {
        let (Some((end, bytes, take)), Some(memory)) = (self.pending.pop_front(), &self.memory)
        else {
            return;
        };
        let first = memory.pointer().wrapping_add(bytes.start);
        // SAFETY: the copy has ended, and its slot is not used again before this returns.
        take(end.wait().map(|()| unsafe { std::slice::from_raw_parts(first, bytes.len()) }));
    }
}

impl Cuda {
    /// On an error `take` is left where it is.
    pub(super) fn deliver(
        &mut self,
        source: &GpuMemory,
        bytes: usize,
        take: &mut Option<Delivery>,
    ) -> Result<()> {
        assert!(bytes <= SLOT_BYTES && bytes as u64 <= source.bytes);
        let (allocation, address) = allocation_of(source);
        // As if it wrote, so that the copies of one source end in the order in which they are kept.
        let (number, stream) = (self.streams.current()?, self.stream_for(allocation, true)?);
        let slots = &mut *lock(&self.deliveries.0);
        if slots.pending.len() == SLOTS {
            slots.hand_over_first();
        }
        let memory = match &mut slots.memory {
            Some(memory) => memory,
            none => none.insert(Pinned::zeroed(self.card, SLOTS * SLOT_BYTES)?),
        };
        let start = slots.used % SLOTS * SLOT_BYTES;
        let api = self.card.enter();
        // SAFETY: the slot is free and has room.
        api.check(unsafe {
            (api.copy_to_host)(memory.pointer().add(start), address, bytes, stream)
        })?;
        let end = Event::after(self.card, stream)?;
        slots.used += 1;
        slots.last_of_stream[number] = slots.used;
        slots.pending.extend(take.take().map(|take| (end, start..start + bytes, take)));
        Ok(())
    }
}

pub(super) struct Marked {
    pub(super) point: Result<Point>,
    deliveries: Deliveries,
    /// The deliveries up to the last on this stream.
    due: usize,
}

impl Marked {
    pub(super) fn new(point: Result<Point>, deliveries: &Deliveries, stream: usize) -> Self {
        deliveries.hand_over_ended();
        let due = lock(&deliveries.0).last_of_stream[stream];
        Self { point, deliveries: deliveries.clone(), due }
    }
}

/// That of a signal of any of CUDA's drivers.
pub(super) fn point_of(signal: &dyn Signal) -> Result<&Point> {
    let signal: &dyn Any = signal;
    let Marked { point, .. } = signal.downcast_ref().expect("CUDA has made it");
    point.as_ref().map_err(Clone::clone)
}

impl Signal for Marked {
    fn is_done(&self) -> bool {
        self.point.as_ref().map_or(true, |point| point.event.is_done())
    }

    fn wait(&self) -> Result<()> {
        let outcome =
            self.point.as_ref().map_err(Clone::clone).and_then(|point| point.event.wait());
        self.deliveries.hand_over_first(self.due);
        outcome
    }
}

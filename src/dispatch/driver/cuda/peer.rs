//! Copies from the memory of other ranks in this process, ordered by events alone.
//!
//! One kernel takes all messages of an exchange, since a call for each would cost more than they do.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Cuda;
use super::api::Status;
use super::card::Card;
use super::compile::Code;
use super::event::Event;
use super::memory::{Allocation, allocation_of};

use super::signal::point_of;
use crate::dispatch::driver::PeerCopy;
use crate::dispatch::driver::memory::GpuMemory;
use crate::error::{Result, lock};

/// As `gather.ptx` has them.
const MOST_COPIES: usize = 16;
const THREADS: u32 = 256;
const GROUP_BYTES: u64 = 16 << 10;

/// An event, and where it stands among those of its stream.
pub(super) struct Point {
    pub(super) event: Event,
    /// The driver's number in this process, and the stream's in that.
    stream: (u64, usize),
    number: u64,
}

pub(super) struct Peers {
    driver: u64,
    points: u64,
    /// For a stream of this driver's and any other, the latest point that it has waited for.
    followed: BTreeMap<(usize, (u64, usize)), u64>,
    /// For each card that has been met, whether kernels here can read its memory.
    reachable: BTreeMap<i32, bool>,
    may_use_kernels: bool,
    code: Option<Code>,
}

impl Peers {
    pub(super) fn new(may_use_kernels: bool) -> Self {
        static DRIVERS: AtomicU64 = AtomicU64::new(0);
        let driver = DRIVERS.fetch_add(1, Relaxed);
        let (points, followed, reachable, code) = Default::default();
        Self { driver, points, followed, reachable, may_use_kernels, code }
    }

    fn can_reach(&mut self, own: &Card, other: &Card) -> bool {
        let api = own.enter();
        // SAFETY: both cards are open, and the first call writes one number.
        let enable = || unsafe {
            api.get(|can| (api.can_reach_peer)(can, own.device, other.device)) == Ok(1)
                && [Status::SUCCESS, Status::PEER_ALREADY_ENABLED]
                    .contains(&(api.enable_peer)(other.context(), 0))
        };
        let reach = || own.device == other.device || enable();
        self.may_use_kernels && *self.reachable.entry(other.device).or_insert_with(reach)
    }

    fn code(&mut self, card: &Card) -> Result<Code> {
        if let Some(code) = self.code {
            return Ok(code);
        }
        Ok(*self.code.insert(card.written_code(
            include_str!("gather.ptx"),
            "halofield_gather",
            THREADS,
        )?))
    }
}

impl Cuda {
    /// After all that `stream` has been given.
    pub(super) fn point_of(&mut self, stream: usize) -> Result<Point> {
        self.submit()?;
        self.peers.points += 1;
        let event = Event::after(self.card, self.streams.handle(stream))?;
        Ok(Point { event, stream: (self.peers.driver, stream), number: self.peers.points })
    }

    /// Puts what `stream` is given from now on after `point`.
    pub(super) fn follow_point(&mut self, stream: usize, point: &Point) -> Result<()> {
        let followed = self.peers.followed.entry((stream, point.stream)).or_default();
        if *followed >= point.number {
            return Ok(());
        }
        *followed = point.number;
        self.submit()?;
        point.event.precede_on(self.card, self.streams.handle(stream))
    }

    /// Before `stream` overwrites messages, other drivers must have copied them.
    pub(super) fn follow_readers(&mut self, stream: usize, memory: &Allocation) -> Result<()> {
        let Some(readers) = &memory.readers else { return Ok(()) };
        let readers = std::mem::take(&mut *lock(readers));
        readers.iter().try_for_each(|reader| self.follow_point(stream, reader))
    }

    pub(super) fn gather(&mut self, target: &GpuMemory, copies: &[PeerCopy]) -> Result<()> {
        let (allocation, first) = allocation_of(target);
        let number = self.streams.current()?;
        let stream = self.stream_for(allocation, true)?;
        let mut within_reach = Vec::new();
        for PeerCopy { source, bytes, ready, to } in copies {
            let length = bytes.end - bytes.start;
            assert!(bytes.end <= source.bytes && to + length <= target.bytes);
            self.follow_point(number, point_of(*ready)?)?;
            let (Allocation { card, .. }, from) = allocation_of(source);
            let [from, to] = [from + bytes.start, first + to];
            if self.peers.can_reach(self.card, card) {
                within_reach.push([from, to, length]);
                continue;
            }
            let api = self.card.enter();
            let own = self.card.context();
            // SAFETY: both have these bytes, and the source is kept until the copy has ended.
            api.check(unsafe {
                (api.copy_from_peer)(to, own, from, card.context(), length as usize, stream)
            })?;
        }
        for copies in within_reach.chunks(MOST_COPIES) {
            let mut parameters = [[0; 4]; MOST_COPIES];
            let mut groups = 0;
            for (own, &[from, to, length]) in parameters.iter_mut().zip(copies) {
                groups += length.div_ceil(GROUP_BYTES);
                *own = [from, to, length, groups];
            }
            let code = self.peers.code(self.card)?;
            self.batches.push(code, groups as usize, parameters.into_iter().flatten());
            self.batches.run(self.card, stream)?;
        }
        let end = Arc::new(self.point_of(number)?);
        let readers =
            copies.iter().filter_map(|copy| allocation_of(copy.source).0.readers.as_ref());
        readers.for_each(|readers| lock(readers).push(Arc::clone(&end)));
        Ok(())
    }
}

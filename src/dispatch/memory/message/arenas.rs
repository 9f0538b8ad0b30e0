//! Staging that the processes of a node share, so that no core copies their GPUs' messages.
//!
//! Each has an arena of shared memory. Its GPU writes a message there, and then only the place is sent. The
//! receiver's GPU reads it, and the receiver clears its flag. While the arena is full, MPI carries the bytes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Message, wide};
use crate::comm::{Communicator, Exposed, Span, StandIn};
use crate::dispatch::driver::host::memory::HostMemory;
use crate::dispatch::driver::{Adopted, HostCopy, Signal};
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::gpu::{Gpu, GpuBuffer};
use crate::error::{Result, lock};

const ARENA_BYTES: usize = 64 << 20;

/// An arena begins with the flags of so many messages, which are set until those have been read.
const FLAGS: usize = 1024;
const FIRST_PLACE: usize = FLAGS * size_of::<u32>();
const ALIGNMENT: usize = 256;

pub(crate) struct Arenas {
    own: Arena,
    others: Vec<(usize, Arena)>,
    state: Mutex<State>,
    /// Last, since the arenas need their driver.
    gpu: Arc<Gpu>,
}

struct Arena {
    memory: Arc<HostMemory>,
    /// That takes a while, and so waits for the first use.
    adopted: OnceLock<Option<Adopted>>,
}

#[derive(Default)]
struct State {
    /// The places of the messages in the own arena in ascending order, each with the number of its flag.
    taken: Vec<(Range<usize>, usize)>,
    copying: VecDeque<Copying>,
}

/// The end of some copies that are under way, and the senders and words of the messages that they read.
type Copying = (Arc<dyn Signal>, Vec<(usize, u64)>);

/// The word for a message has its place in its lower half, and the number of its flag in the upper.
fn place_of(word: u64) -> usize {
    word as u32 as usize
}

impl Arena {
    fn of(memory: HostMemory) -> Self {
        Self { memory: Arc::new(memory), adopted: OnceLock::new() }
    }

    fn adopted(&self, gpu: &Gpu) -> Option<&Adopted> {
        self.adopted
            .get_or_init(|| lock(&gpu.queue).driver.adopt(&self.memory, ARENA_BYTES))
            .as_ref()
    }

    fn flag(&self, number: usize) -> &AtomicU32 {
        // SAFETY: the arena begins with these, and all processes use them only so.
        unsafe { AtomicU32::from_ptr(self.memory.pointer().cast::<u32>().add(number % FLAGS)) }
    }

    fn release(&self, word: u64) {
        self.flag((word >> 32) as usize).store(0, Ordering::Release);
    }
}

impl Arenas {
    /// Collective on the `node`, whose processes have these `ranks`. All get them, or none.
    pub(super) fn open(
        node: &Communicator,
        ranks: &[usize],
        device: &Device,
    ) -> Result<Option<Self>> {
        let made = device.gpu_handle().and_then(|gpu| {
            let (memory, offer) = HostMemory::shared(device.host_threads(), ARENA_BYTES)?;
            let own = Arena::of(memory);
            own.adopted(gpu)?;
            Some((own, offer, Arc::clone(gpu)))
        });
        let names = node.all_gather(made.as_ref().map(|(_, offer, _)| offer.name).as_slice())?;
        let others = ranks.iter().zip(names).filter(|(rank, _)| **rank != ranks[node.rank()]);
        let others = others.map(|(&rank, name)| {
            Some((rank, Arena::of(HostMemory::of_other_rank(*name.first()?)?)))
        });
        let others: Option<_> = others.collect();
        let have_all = node.all_reduce(u8::from(made.is_some() && others.is_some()), u8::min)?;
        let arenas = made.zip(others).filter(|_| have_all == 1);
        Ok(arenas.map(|((own, _, gpu), others)| Self { own, others, state: Mutex::default(), gpu }))
    }

    fn arena_of(&self, rank: usize) -> Option<&Arena> {
        self.others.iter().find(|(owner, _)| *owner == rank).map(|(_, arena)| arena)
    }

    /// Frees what this rank has finished reading, and what the others have.
    fn tidy(&self, state: &mut State) {
        while let Some((_, read)) = state.copying.pop_front_if(|(end, _)| end.is_done()) {
            read.iter()
                .for_each(|&(rank, word)| self.arena_of(rank).expect("it was read").release(word));
        }
        state.taken.retain(|&(_, flag)| self.own.flag(flag).load(Ordering::Acquire) != 0);
    }

    /// Gives the word for so many `bytes` of the own arena.
    fn take(&self, State { taken, .. }: &mut State, bytes: usize) -> Option<u64> {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let gap = |at: usize| {
            let start = at.checked_sub(1).map_or(FIRST_PLACE, |before| taken[before].0.end);
            start..taken.get(at).map_or(ARENA_BYTES, |(place, _)| place.start)
        };
        let at = (0..=taken.len()).find(|&at| gap(at).len() >= bytes)?;
        let start = gap(at).start;
        let flag = (0..FLAGS).find(|&flag| self.own.flag(flag).load(Ordering::Acquire) == 0)?;
        self.own.flag(flag).store(1, Ordering::Relaxed);
        taken.insert(at, (start..start + bytes, flag));
        Some((flag as u64) << 32 | start as u64)
    }

    /// Copies those `pieces` of `source` that stay on the node and fit, and gives each a span with its place.
    pub(super) fn write<'a>(
        self: &Arc<Self>,
        source: &GpuBuffer,
        pieces: impl Iterator<Item = &'a mut (Message, Option<Span>)>,
    ) -> Result<usize> {
        let state = &mut lock(&self.state);
        self.tidy(state);
        let near = pieces.filter(|(piece, _)| self.arena_of(piece.rank).is_some());
        let placed = Vec::from_iter(
            near.filter_map(|piece| Some((self.take(state, piece.0.bytes.len())?, piece))),
        );
        if placed.is_empty() {
            return Ok(0);
        }
        let host = self.own.adopted(&self.gpu).expect("it was at the start");
        let copies = placed.iter().map(|(word, (piece, _))| HostCopy {
            bytes: wide(&piece.bytes),
            host,
            place: place_of(*word),
        });
        let end: Arc<dyn Signal> = lock(&self.gpu.queue)
            .driver
            .copy_with_host(&source.memory, &Vec::from_iter(copies), true)?
            .into();
        state.copying.push_back((Arc::clone(&end), Vec::new()));
        let mut bytes = 0;
        for (word, (piece, span)) in placed {
            let (bytes_of_word, end) = (StandIn::Place(word).to_bytes(), Arc::clone(&end));
            let unsent = Mutex::new(Some((Arc::clone(self), word)));
            let memory = Arc::new(Notice { bytes: bytes_of_word, end, unsent });
            *span = Some(Span { memory, bytes: 0..StandIn::BYTES });
            bytes += piece.bytes.len();
        }
        Ok(bytes)
    }

    /// Copies a message from its sender's arena to `room` and says so, unless the GPU can read it there.
    ///
    /// # Safety
    /// The room must have the message's length, and be used by nothing else.
    pub(super) unsafe fn copy_by_host(&self, message: &Message, word: u64, room: *mut u8) -> bool {
        let arena = self.arena_of(message.rank).expect("only the node's ranks send places");
        let is_needed = arena.adopted(&self.gpu).is_none();
        if is_needed {
            assert!(place_of(word) + message.bytes.len() <= ARENA_BYTES);
            // SAFETY: the sender leaves those bytes alone until their flag is cleared.
            unsafe {
                room.copy_from_nonoverlapping(
                    arena.memory.pointer().add(place_of(word)),
                    message.bytes.len(),
                )
            };
            arena.release(word);
        }
        is_needed
    }

    /// Starts the copies of the other messages, each of which has its word, to `target`.
    pub(super) fn read(&self, target: &GpuBuffer, messages: &[(Message, u64)]) -> Result<()> {
        let copies = Vec::from_iter(messages.iter().map(|(Message { rank, bytes, .. }, word)| {
            let host = self.arena_of(*rank).and_then(|arena| arena.adopted(&self.gpu));
            HostCopy {
                bytes: wide(bytes),
                host: host.expect("the host has copied the rest"),
                place: place_of(*word),
            }
        }));
        let end = lock(&self.gpu.queue).driver.copy_with_host(&target.memory, &copies, false)?;
        let read = messages.iter().map(|(message, word)| (message.rank, *word)).collect();
        let state = &mut lock(&self.state);
        self.tidy(state);
        state.copying.push_back((end.into(), read));
        Ok(())
    }
}

impl Drop for Arenas {
    fn drop(&mut self) {
        lock(&self.state).copying.iter().for_each(|(end, _)| _ = end.wait());
    }
}

/// The place of a message, which may go once a GPU has filled that.
struct Notice {
    bytes: [u8; StandIn::BYTES],
    end: Arc<dyn Signal>,
    /// Until a transport has taken it.
    unsent: Mutex<Option<(Arc<Arenas>, u64)>>,
}

impl Drop for Notice {
    fn drop(&mut self) {
        lock(&self.unsent).iter().for_each(|(arenas, word)| arenas.own.release(*word));
    }
}

// SAFETY: the bytes are its own.
unsafe impl Exposed for Notice {
    fn address(&self) -> Result<Option<*mut u8>> {
        self.end.is_done().then(|| self.wait()).transpose()
    }

    fn wait(&self) -> Result<*mut u8> {
        lock(&self.unsent).take();
        self.end.wait().map(|()| self.bytes.as_ptr().cast_mut())
    }

    fn is_on_host(&self) -> bool {
        true
    }
}

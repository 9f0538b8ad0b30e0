//! Messages that are packed and unpacked on a device.
//!
//! All messages of an exchange lie in one buffer of the device, so one launch packs them and one unpacks
//! them. Only how that buffer's bytes travel depends on the [`Passage`].

mod arenas;
mod incoming;
mod outgoing;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use self::arenas::Arenas;
pub(crate) use self::incoming::Incoming;
pub(crate) use self::outgoing::{Filled, Outgoing, Packed};
use super::buffer::{Buffer, with_room_to_grow};
use super::device::Device;
use super::gpu::GpuBuffer;
use crate::comm::{Communicator, Exposed};
use crate::dispatch::driver::{Signal, Usage};
use crate::error::{Result, lock};

/// Staged messages go in pieces of this size, so that the copies to and from the host overlap with the
/// network.
const PIECE_BYTES: usize = 2 << 20;

/// How messages travel. It is of the same kind on all ranks.
#[derive(Clone)]
pub(crate) enum Passage {
    /// All ranks compute on the host.
    Host,
    /// In pieces, through memory of the host.
    Staged(Option<Arc<Arenas>>),
    /// From one GPU's memory to another's.
    Device,
}

impl Passage {
    /// Collective. Only if it `may_stay_on_device` is that considered.
    pub(crate) fn agree(
        ranks: &Communicator,
        (node, on_node): (&Communicator, &[usize]),
        device: &Device,
        may_stay_on_device: bool,
    ) -> Result<Self> {
        let has_addresses = device.gpu_handle().is_some_and(|gpu| {
            let queue = lock(&gpu.queue);
            queue.driver.address_of(&queue.faults.record).is_some()
        });
        let stays = has_addresses && may_stay_on_device && ranks.takes_cuda_memory();
        let votes = [device.gpu_handle().is_none(), stays].map(u8::from);
        Ok(match ranks.all_reduce(votes, |a, b| [a[0] & b[0], a[1] & b[1]])? {
            [1, _] => Self::Host,
            [_, 1] => Self::Device,
            _ if ranks.is_one_process() || on_node.len() == 1 => Self::Staged(None),
            _ => Self::Staged(Arenas::open(node, on_node, device)?.map(Arc::new)),
        })
    }

    /// That of a copy between the fields of two contexts.
    pub(crate) fn with(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Host, Self::Host) | (Self::Device, Self::Device) => self.clone(),
            (Self::Staged(Some(own)), Self::Staged(Some(other))) if Arc::ptr_eq(own, other) => {
                self.clone()
            }
            _ => Self::Staged(None),
        }
    }

    fn is_staged(&self) -> bool {
        matches!(self, Self::Staged(_))
    }

    fn arenas(&self) -> Option<&Arc<Arenas>> {
        if let Self::Staged(arenas) = self { arenas.as_ref() } else { None }
    }

    fn pieces(&self, messages: &[Message]) -> impl Iterator<Item = Message> {
        let most = if self.is_staged() { PIECE_BYTES } else { usize::MAX };
        messages.iter().flat_map(move |message @ Message { bytes, .. }| {
            let end = bytes.end;
            let piece = move |start: usize| start..end.min(start.saturating_add(most));
            bytes
                .clone()
                .step_by(most)
                .map(move |start| Message { bytes: piece(start), ..*message })
        })
    }
}

/// The other rank of a message, and its place in the buffer. One of no bytes is not sent.
#[derive(Clone)]
pub(crate) struct Message {
    pub(crate) rank: usize,
    pub(crate) bytes: Range<usize>,
    /// The sender gives this in place of the bytes.
    pub(crate) version: Option<u64>,
}

impl Message {
    /// Those of these ranks and lengths, one after another.
    pub(crate) fn in_a_row(lengths: impl IntoIterator<Item = (usize, usize)>) -> Vec<Self> {
        let mut end = 0;
        Vec::from_iter(lengths.into_iter().map(|(rank, length)| {
            end += length;
            Self { rank, bytes: end - length..end, version: None }
        }))
    }
}

fn total_bytes(messages: &[Message]) -> usize {
    messages.iter().map(|message| message.bytes.end).max().unwrap_or(0)
}

fn wide(bytes: &Range<usize>) -> Range<u64> {
    bytes.start as u64..bytes.end as u64
}

/// Keeps the buffers of finished exchanges, so that a steady one allocates none.
pub(crate) struct MessagePool {
    ranks: Communicator,
    device: Device,
    /// The least recently used first. One that only the pool holds is free.
    buffers: Mutex<Vec<Arc<MessageBuffer>>>,
}

struct MessageBuffer {
    buffer: Buffer,
    /// MPI knows nothing of streams, so it may write a GPU's buffer only after this.
    last_use: Mutex<Option<Box<dyn Signal>>>,
}

impl MessagePool {
    pub(crate) fn new(ranks: &Communicator, device: &Device) -> Self {
        Self { ranks: ranks.clone(), device: device.clone(), buffers: Mutex::default() }
    }

    /// A free buffer of at least so many `bytes`.
    fn take(&self, bytes: usize) -> Result<Arc<MessageBuffer>> {
        let mut buffers = lock(&self.buffers);
        let free = || buffers.iter().enumerate().filter(|(_, kept)| Arc::strong_count(kept) == 1);
        let sizes = free().map(|(place, kept)| (kept.buffer.bytes().ilog2(), place, kept));
        let roomy = sizes.filter(|(.., kept)| kept.buffer.bytes() >= bytes);
        let best = roomy.map(|(size, place, _)| (size, place)).min();
        let outgrown = free().max_by_key(|(_, kept)| kept.buffer.bytes()).map(|(place, _)| place);
        // Pairs with the release of the last other holder, which may have read the buffer.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        let taken = match best {
            Some((_, place)) => buffers.remove(place),
            None => {
                outgrown.into_iter().for_each(|place| _ = buffers.remove(place));
                let bytes = with_room_to_grow(bytes).next_multiple_of(16);
                let buffer = Buffer::for_usage(&self.device, bytes, Usage::Messages)?;
                let cleared = buffer.gpu_buffer().map(signal_of);
                Arc::new(MessageBuffer { buffer, last_use: Mutex::new(cleared) })
            }
        };
        buffers.push(Arc::clone(&taken));
        Ok(taken)
    }
}

fn signal_of(buffer: &GpuBuffer) -> Box<dyn Signal> {
    lock(&buffer.gpu.queue).driver.signal()
}

/// A buffer that a transport uses in place.
struct InPlace {
    memory: Arc<MessageBuffer>,
    address: usize,
    /// When a GPU has packed it.
    ready: Option<Box<dyn Signal>>,
}

impl InPlace {
    fn new(memory: &Arc<MessageBuffer>, ready: Option<Box<dyn Signal>>) -> Arc<Self> {
        let address = match memory.buffer.gpu_buffer() {
            Some(GpuBuffer { memory, gpu }) => lock(&gpu.queue).driver.address_of(memory),
            None => memory.buffer.host_pointer().map(<*mut u8>::expose_provenance),
        };
        let address = address.expect("the passage suits the device");
        Arc::new(Self { memory: Arc::clone(memory), address, ready })
    }
}

// SAFETY: it holds its buffer.
unsafe impl Exposed for InPlace {
    fn address(&self) -> Result<Option<*mut u8>> {
        let is_ready = self.ready.as_ref().is_none_or(|ready| ready.is_done());
        Ok(is_ready.then(|| std::ptr::with_exposed_provenance_mut(self.address)))
    }

    fn wait(&self) -> Result<*mut u8> {
        self.ready.as_ref().map_or(Ok(()), |ready| ready.wait())?;
        Ok(std::ptr::with_exposed_provenance_mut(self.address))
    }

    fn is_on_host(&self) -> bool {
        self.memory.buffer.gpu_buffer().is_none()
    }
}

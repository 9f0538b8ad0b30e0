//! The receiving side of an exchange.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::{
    InPlace, Message, MessageBuffer, MessagePool, PIECE_BYTES, Passage, signal_of, total_bytes,
    wide,
};
use crate::comm::{Arrival, Exposed, Span, SpanRequest};
use crate::dispatch::driver::PeerCopy;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::GpuBuffer;
use crate::error::{Result, lock};

/// Receives that have been started.
#[derive(Default)]
pub(crate) struct Incoming {
    /// Absent if nothing comes.
    memory: Option<Arc<MessageBuffer>>,
    receives: Vec<Receive>,
    /// MPI writes the buffer, on a GPU.
    is_written_by_mpi: bool,
    /// The words that have come in place of bytes, each with where those would begin.
    stand_ins: Vec<(usize, u64)>,
}

struct Receive {
    request: SpanRequest,
    room: Span,
    /// Its place in the buffer.
    bytes: Range<usize>,
}

impl MessagePool {
    /// For `messages` of the collective call that is under way.
    pub(crate) fn start_receiving(
        &self,
        passage: Passage,
        messages: &[Message],
    ) -> Result<Incoming> {
        if total_bytes(messages) == 0 {
            return Ok(Incoming::default());
        }
        let memory = self.take(total_bytes(messages))?;
        let is_written_by_mpi = passage == Passage::Device && !self.ranks.is_one_process();
        if let Some(last_use) = lock(&memory.last_use).take().filter(|_| is_written_by_mpi) {
            last_use.wait()?;
        }
        let staged = memory.buffer.gpu_buffer().filter(|_| passage == Passage::Staged);
        let in_place = staged.is_none().then(|| InPlace::new(&memory, None));
        let start = |Message { rank, bytes, .. }| {
            let room = match (staged, &in_place) {
                (Some(GpuBuffer { memory, gpu }), _) => Span {
                    memory: lock(&gpu.queue).driver.staging_room(memory, bytes.len() as u64)?,
                    bytes: 0..bytes.len(),
                },
                (None, memory) => {
                    Span { memory: memory.clone().expect("it is not staged"), bytes: bytes.clone() }
                }
            };
            // SAFETY: the room has these bytes, and is not used before the request has finished.
            let request = unsafe { self.ranks.start_span_receive(rank, room.clone())? };
            Ok(Receive { request, room, bytes })
        };
        let receives = passage.pieces(messages).map(start).collect::<Result<_>>()?;
        Ok(Incoming { memory: Some(memory), receives, is_written_by_mpi, stand_ins: Vec::new() })
    }
}

impl Incoming {
    pub(crate) fn is_empty(&self) -> bool {
        self.memory.is_none()
    }

    /// Where the messages are after a wait.
    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        self.memory.as_ref().map(|memory| &memory.buffer)
    }

    /// After a wait: the word that has come in place of the message that begins at `place`.
    pub(crate) fn stand_in_at(&self, place: usize) -> Option<u64> {
        self.stand_ins.iter().find(|(start, _)| *start == place).map(|(_, word)| *word)
    }

    /// Waits until all messages are in the buffer, or on a GPU will be before the next launch.
    pub(crate) fn wait(&mut self) -> Result<Option<&Buffer>> {
        let Some(MessageBuffer { buffer, .. }) = self.memory.as_deref() else { return Ok(None) };
        // A GPU works on what has been launched while the host waits.
        buffer.device.flush();
        let mut lent = Vec::new();
        let mut unflushed = 0;
        for Receive { request, room, bytes } in self.receives.drain(..) {
            let arrived = match request.arrival()? {
                Arrival::Data(span) => span,
                Arrival::StandIn(word) => {
                    self.stand_ins.push((bytes.start, word));
                    continue;
                }
            };
            if !Arc::ptr_eq(&arrived.memory, &room.memory) {
                if !arrived.memory.is_on_host() {
                    lent.push((arrived, bytes.start));
                    continue;
                }
                let from = arrived.memory.wait()?.wrapping_add(arrived.bytes.start);
                let to = room.memory.wait()?.wrapping_add(room.bytes.start);
                // SAFETY: both have this length. The sender leaves its bytes alone while they are held.
                unsafe { to.copy_from_nonoverlapping(from, bytes.len()) };
            }
            if let Some(GpuBuffer { memory, gpu }) =
                buffer.gpu_buffer().filter(|_| room.memory.is_on_host())
            {
                let driver = &mut lock(&gpu.queue).driver;
                driver.stage_in(&*room.memory, memory, wide(&bytes))?;
                unflushed += bytes.len();
                if unflushed >= PIECE_BYTES {
                    driver.flush();
                    unflushed = 0;
                }
            }
        }
        if !lent.is_empty() {
            let copies = Vec::from_iter(lent.iter().map(|(span, to)| peer_copy(span, *to)));
            let GpuBuffer { memory, gpu } = buffer.on_gpu();
            lock(&gpu.queue).driver.copy_from_peers(memory, &copies)?;
        }
        Ok(Some(buffer))
    }
}

fn peer_copy(span: &Span, to: usize) -> PeerCopy<'_> {
    let memory: &dyn Exposed = &*span.memory;
    let memory: &dyn Any = memory;
    let InPlace { memory, ready, .. } = memory.downcast_ref().expect("it is not staged");
    PeerCopy {
        source: &memory.buffer.on_gpu().memory,
        bytes: wide(&span.bytes),
        ready: ready.as_deref().expect("a GPU has packed it"),
        to: to as u64,
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.as_ref().filter(|_| self.is_written_by_mpi) {
            *lock(&memory.last_use) = Some(signal_of(memory.buffer.on_gpu()));
        }
    }
}

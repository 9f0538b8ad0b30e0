//! The receiving side of an exchange.

use std::any::Any;
use std::sync::Arc;

use super::arenas::Arenas;
use super::{
    InPlace, Message, MessageBuffer, MessagePool, PIECE_BYTES, Passage, signal_of, total_bytes,
    wide,
};
use crate::comm::{Arrival, Exposed, Span, SpanRequest, StandIn};
use crate::dispatch::driver::PeerCopy;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::GpuBuffer;
use crate::error::{Result, bail, lock};

/// Receives that have been started.
#[derive(Default)]
pub(crate) struct Incoming {
    /// Absent if nothing comes.
    memory: Option<Arc<MessageBuffer>>,
    receives: Vec<Receive>,
    /// MPI writes the buffer, on a GPU.
    is_written_by_mpi: bool,
    arenas: Option<Arc<Arenas>>,
    /// The messages for which a version has come.
    left_out: Vec<Message>,
}

struct Receive {
    request: SpanRequest,
    room: Span,
    message: Message,
}

impl MessagePool {
    /// For `messages` of the collective call that is under way.
    pub(crate) fn start_receiving(
        &self,
        passage: &Passage,
        messages: &[Message],
    ) -> Result<Incoming> {
        if total_bytes(messages) == 0 {
            return Ok(Incoming::default());
        }
        let memory = self.take(total_bytes(messages))?;
        let is_written_by_mpi = matches!(passage, Passage::Device) && !self.ranks.is_one_process();
        if let Some(last_use) = lock(&memory.last_use).take().filter(|_| is_written_by_mpi) {
            last_use.wait()?;
        }
        let staged = memory.buffer.gpu_buffer().filter(|_| passage.is_staged());
        let in_place = staged.is_none().then(|| InPlace::new(&memory, None));
        let start = |message: Message| {
            let bytes = &message.bytes;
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
            let request = unsafe { self.ranks.start_span_receive(message.rank, room.clone())? };
            Ok(Receive { request, room, message })
        };
        let receives = passage.pieces(messages).map(start).collect::<Result<_>>()?;
        Ok(Incoming {
            memory: Some(memory),
            receives,
            is_written_by_mpi,
            arenas: passage.arenas().cloned(),
            left_out: Vec::new(),
        })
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

    /// After a wait: the version that has come for the message that begins at `place`.
    pub(crate) fn version_at(&self, place: usize) -> Option<u64> {
        self.left_out.iter().find(|message| message.bytes.start == place)?.version
    }

    /// Waits until all messages are in the buffer, or on a GPU will be before the next launch.
    pub(crate) fn wait(&mut self) -> Result<Option<&Buffer>> {
        let Some(MessageBuffer { buffer, .. }) = self.memory.as_deref() else { return Ok(None) };
        // A GPU works on what has been launched while the host waits.
        buffer.device.flush();
        let mut lent = Vec::new();
        let mut unflushed = 0;
        let mut in_arenas = Vec::new();
        for Receive { request, room, message } in self.receives.drain(..) {
            let bytes = message.bytes.clone();
            let room_on_host = || Ok(room.memory.wait()?.wrapping_add(room.bytes.start));
            match request.arrival()? {
                Arrival::Data(span) if Arc::ptr_eq(&span.memory, &room.memory) => {}
                Arrival::Data(span) if span.memory.is_on_host() => {
                    let from = span.memory.wait()?.wrapping_add(span.bytes.start);
                    let to: Result<*mut u8> = room_on_host();
                    // SAFETY: both have this length. The sender leaves its bytes alone while they are held.
                    unsafe { to?.copy_from_nonoverlapping(from, bytes.len()) };
                }
                Arrival::Data(span) => {
                    lent.push((span, bytes.start));
                    continue;
                }
                Arrival::StandIn(StandIn::Version(version)) => {
                    self.left_out.push(Message { version: Some(version), ..message });
                    continue;
                }
                Arrival::StandIn(StandIn::Place(word)) => {
                    let Some(arenas) = &self.arenas else {
                        bail!(
                            InvalidInput,
                            "rank {} has given fields of other contexts",
                            message.rank
                        );
                    };
                    // SAFETY: the room is that of this message.
                    if !unsafe { arenas.copy_by_host(&message, word, room_on_host()?) } {
                        in_arenas.push((message, word));
                        continue;
                    }
                }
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
        if let Some(arenas) = self.arenas.as_ref().filter(|_| !in_arenas.is_empty()) {
            arenas.read(buffer.on_gpu(), &in_arenas)?;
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

//! The sending side of an exchange.

use std::sync::Arc;

use super::{
    InPlace, Message, MessageBuffer, MessagePool, PIECE_BYTES, Passage, signal_of, total_bytes,
    wide,
};
use crate::comm::{Communicator, Span, SpanRequest};
use crate::dispatch::driver::Signal;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::GpuBuffer;
use crate::error::{Result, lock};

/// Messages that are ready to go, or will be once a GPU has come that far.
pub(crate) struct Packed {
    ranks: Communicator,
    pieces: Vec<(Message, Option<Span>)>,
}

/// Sends that have been started.
#[derive(Default)]
pub(crate) struct Outgoing(Vec<SpanRequest>);

/// A buffer that has been filled, but not yet cut into messages.
pub(crate) struct Filled {
    memory: Arc<MessageBuffer>,
    /// When a GPU has done so, if the messages go from there.
    ready: Option<Box<dyn Signal>>,
}

impl MessagePool {
    /// Lets `pack` fill a buffer with these `messages`, unless they are empty. It does not wait for a GPU.
    pub(crate) fn pack(
        &self,
        passage: &Passage,
        messages: &[Message],
        pack: &mut dyn FnMut(&Buffer) -> Result<()>,
    ) -> Result<Packed> {
        let has_bytes = |message: &Message| message.version.is_none() && !message.bytes.is_empty();
        let filled =
            messages.iter().any(has_bytes).then(|| self.fill(passage, total_bytes(messages), pack));
        self.cut(passage, filled.transpose()?, messages)
    }

    /// The first half of that, for messages of at most so many `bytes` in all.
    pub(crate) fn fill(
        &self,
        passage: &Passage,
        bytes: usize,
        pack: &mut dyn FnMut(&Buffer) -> Result<()>,
    ) -> Result<Filled> {
        let memory = self.take(bytes)?;
        pack(&memory.buffer)?;
        let ready = memory.buffer.gpu_buffer().filter(|_| !passage.is_staged()).map(signal_of);
        Ok(Filled { memory, ready })
    }

    /// The second half.
    pub(crate) fn cut(
        &self,
        passage: &Passage,
        filled: Option<Filled>,
        messages: &[Message],
    ) -> Result<Packed> {
        let mut pieces = Vec::from_iter(passage.pieces(messages).map(|piece| (piece, None)));
        if let Some(filled) = filled {
            assert!(total_bytes(messages) <= filled.memory.buffer.bytes());
            if let Some(arenas) = passage.arenas() {
                let sent = pieces.iter_mut().filter(|(piece, _)| piece.version.is_none());
                self.ranks.count_shared_bytes(arenas.write(filled.memory.buffer.on_gpu(), sent)?);
            }
            give_spans(filled, passage, &mut pieces)?;
        }
        Ok(Packed { ranks: self.ranks.clone(), pieces })
    }
}

fn give_spans(
    Filled { memory, ready }: Filled,
    passage: &Passage,
    pieces: &mut [(Message, Option<Span>)],
) -> Result<()> {
    let pieces =
        pieces.iter_mut().filter(|(piece, span)| piece.version.is_none() && span.is_none());
    let on_gpu = memory.buffer.gpu_buffer();
    let Some(GpuBuffer { memory, gpu }) = on_gpu.filter(|_| passage.is_staged()) else {
        let memory = InPlace::new(&memory, ready);
        pieces.for_each(|(piece, span)| {
            *span = Some(Span { memory: memory.clone(), bytes: piece.bytes.clone() })
        });
        return Ok(());
    };
    let driver = &mut lock(&gpu.queue).driver;
    let mut unflushed = 0;
    for (Message { bytes, .. }, span) in pieces {
        *span =
            Some(Span { memory: driver.stage_out(memory, wide(bytes))?, bytes: 0..bytes.len() });
        // A piece can go only when its whole batch has ended.
        unflushed += bytes.len();
        if unflushed >= PIECE_BYTES {
            driver.flush();
            unflushed = 0;
        }
    }
    driver.flush();
    Ok(())
}

impl Packed {
    /// As messages of the collective call that is under way.
    pub(crate) fn send(self) -> Result<Outgoing> {
        let send = |(Message { rank, version, .. }, span)| match span {
            // SAFETY: it lies in memory that is not used again while anyone holds it.
            Some(span) => unsafe { self.ranks.start_span_send(rank, span) },
            None => self.ranks.start_version_send(rank, version.expect("the others have spans")),
        };
        self.pieces.into_iter().map(send).collect::<Result<_>>().map(Outgoing)
    }
}

impl Outgoing {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn wait(self) -> Result<()> {
        self.0.into_iter().try_for_each(SpanRequest::wait)
    }
}

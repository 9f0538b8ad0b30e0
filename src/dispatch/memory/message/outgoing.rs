//! The sending side of an exchange.

use std::sync::Arc;

use super::{
    InPlace, Message, MessageBuffer, MessagePool, PIECE_BYTES, Passage, signal_of, total_bytes,
    wide,
};
use crate::comm::{Communicator, Span, SpanRequest};
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::GpuBuffer;
use crate::error::{Result, lock};

/// Messages that are ready to go, or will be once a GPU has come that far.
pub(crate) struct Packed {
    ranks: Communicator,
    spans: Vec<(usize, Span)>,
}

/// Sends that have been started.
#[derive(Default)]
pub(crate) struct Outgoing(Vec<SpanRequest>);

impl MessagePool {
    /// Lets `pack` fill a buffer with these `messages`, unless they are empty. It does not wait for a GPU.
    pub(crate) fn pack(
        &self,
        passage: Passage,
        messages: &[Message],
        pack: &mut dyn FnMut(&Buffer) -> Result<()>,
    ) -> Result<Packed> {
        let mut spans = Vec::new();
        if total_bytes(messages) > 0 {
            let memory = self.take(total_bytes(messages))?;
            pack(&memory.buffer)?;
            spans = spans_of(&memory, passage, messages)?;
        }
        Ok(Packed { ranks: self.ranks.clone(), spans })
    }
}

fn spans_of(
    memory: &Arc<MessageBuffer>,
    passage: Passage,
    messages: &[Message],
) -> Result<Vec<(usize, Span)>> {
    let on_gpu = memory.buffer.gpu_buffer();
    let Some(GpuBuffer { memory, gpu }) = on_gpu.filter(|_| passage == Passage::Staged) else {
        let memory = InPlace::new(memory, on_gpu.map(signal_of));
        let span = |Message { rank, bytes }| (rank, Span { memory: memory.clone(), bytes });
        return Ok(passage.pieces(messages).map(span).collect());
    };
    let driver = &mut lock(&gpu.queue).driver;
    let mut spans = Vec::new();
    let mut unflushed = 0;
    for Message { rank, bytes } in passage.pieces(messages) {
        let memory = driver.stage_out(memory, wide(&bytes))?;
        spans.push((rank, Span { memory, bytes: 0..bytes.len() }));
        // A piece can go only when its whole batch has ended.
        unflushed += bytes.len();
        if unflushed >= PIECE_BYTES {
            driver.flush();
            unflushed = 0;
        }
    }
    driver.flush();
    Ok(spans)
}

impl Packed {
    /// As messages of the collective call that is under way.
    pub(crate) fn send(self) -> Result<Outgoing> {
        // SAFETY: the spans lie in memory that is not used again while anyone holds it.
        let send = |(rank, span)| unsafe { self.ranks.start_span_send(rank, span) };
        self.spans.into_iter().map(send).collect::<Result<_>>().map(Outgoing)
    }
}

impl Outgoing {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn wait(self) -> Result<()> {
        self.0.into_iter().try_for_each(|send| send.wait().map(drop))
    }
}

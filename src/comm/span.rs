//! Messages that start and end in memory of their users', which may be a GPU's.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::buffer::Buffer;
use super::communicator::Communicator;
use super::envelope::Purpose;
use super::request::Pending;
use crate::error::Result;

/// Memory that a transport can use in place.
///
/// # Safety
/// Once there is an address, it must stay valid for as long as this lives.
pub(crate) unsafe trait Exposed: Any + Send + Sync {
    /// Its first byte, unless a device has yet to fill it.
    fn address(&self) -> Result<Option<*mut u8>>;

    /// Waits for that.
    fn wait(&self) -> Result<*mut u8>;

    /// Whether the host can follow the address.
    fn is_on_host(&self) -> bool;
}

/// Some bytes of such memory.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) memory: Arc<dyn Exposed>,
    pub(crate) bytes: Range<usize>,
}

impl Span {
    pub(super) fn address(&self) -> Result<Option<*mut u8>> {
        Ok(self.memory.address()?.map(|first| first.wrapping_add(self.bytes.start)))
    }
}

/// The send or the receive of a span. Dropping it cancels nothing.
pub(crate) struct SpanRequest(Pending);

/// What a sender can give in place of a message.
#[derive(Clone, Copy)]
pub(crate) enum StandIn {
    /// The version of data that the receiver may still have.
    Version(u64),
    /// Where the data are in memory that both have mapped.
    Place(u64),
}

impl StandIn {
    /// It is odd, which the length of no other span is.
    pub(crate) const BYTES: usize = 9;

    pub(crate) fn to_bytes(self) -> [u8; Self::BYTES] {
        let (Self::Version(word) | Self::Place(word)) = self;
        let mut bytes = [matches!(self, Self::Place(_)).into(); Self::BYTES];
        bytes[1..].copy_from_slice(&word.to_ne_bytes());
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let word = bytemuck::pod_read_unaligned(&bytes[1..]);
        if bytes[0] == 0 { Self::Version(word) } else { Self::Place(word) }
    }
}

/// What comes for the receive of a span.
pub(crate) enum Arrival {
    /// The span that has the message. A sender in this process lends its own, which may not be filled
    /// yet, and leaves the copy to the receiver.
    Data(Span),
    StandIn(StandIn),
}

impl SpanRequest {
    /// For a send.
    pub(crate) fn wait(self) -> Result<()> {
        self.0.wait().map(drop)
    }

    /// For a receive.
    pub(crate) fn arrival(self) -> Result<Arrival> {
        Ok(match self.0.wait()?.expect("a receive gives a buffer") {
            Buffer::Span(span) => Arrival::Data(span),
            Buffer::Vector(note) => Arrival::StandIn(StandIn::from_bytes(note.bytes())),
        })
    }
}

impl Communicator {
    /// Starts a message of the collective call that is under way.
    ///
    /// # Safety
    /// The bytes must lie in their memory, and not change while anyone else holds that.
    pub(crate) unsafe fn start_span_send(&self, to: usize, span: Span) -> Result<SpanRequest> {
        let data = Buffer::Span(span);
        self.send_buffer(to, Purpose::Collective, self.stamp_message(), data).map(SpanRequest)
    }

    /// Sends a version in place of such a message.
    pub(crate) fn start_version_send(&self, to: usize, version: u64) -> Result<SpanRequest> {
        let bytes = StandIn::Version(version).to_bytes().to_vec();
        self.send_buffer(to, Purpose::Collective, self.stamp_message(), Buffer::new(bytes))
            .map(SpanRequest)
    }

    /// Starts receiving either.
    ///
    /// # Safety
    /// The bytes must lie in their memory, which must have its address. Nothing else may use them
    /// until the request has finished.
    pub(crate) unsafe fn start_span_receive(&self, from: usize, span: Span) -> Result<SpanRequest> {
        let room = Buffer::Span(span);
        self.receive_buffer(from, Purpose::Collective, self.stamp_message(), room, false)
            .map(SpanRequest)
    }

    /// Whether all ranks are threads of this process.
    pub(crate) fn is_one_process(&self) -> bool {
        !self.transport().is_mpi()
    }

    /// Whether spans may be in the memory of a CUDA device.
    pub(crate) fn takes_cuda_memory(&self) -> bool {
        self.transport().takes_cuda_memory()
    }
}

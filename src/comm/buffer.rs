//! A message's data, as the transports hold it.

use std::any::Any;

use bytemuck::Pod;

use super::envelope::SHORT_MESSAGE;
use super::span::Span;

pub(super) trait Storage: Any + Send {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
    fn element_size(&self) -> usize;
    fn replace_with_zeros(&mut self, bytes: usize);
}

impl<T: Pod + Send> Storage for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }

    fn element_size(&self) -> usize {
        size_of::<T>()
    }

    fn replace_with_zeros(&mut self, bytes: usize) {
        *self = bytemuck::zeroed_vec(bytes.checked_div(size_of::<T>()).unwrap_or(0));
    }
}

pub(super) enum Buffer {
    /// Of any plain type. It keeps its allocation, so that threads can hand it over without a copy.
    Vector(Box<dyn Storage>),
    Span(Span),
}

impl Buffer {
    pub(super) fn new<T: Pod + Send>(data: Vec<T>) -> Self {
        Self::Vector(Box::new(data))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Vector(vector) => vector.bytes().len(),
            Self::Span(span) => span.bytes.len(),
        }
    }

    pub(super) fn is_on_host(&self) -> bool {
        !matches!(self, Self::Span(span) if !span.memory.is_on_host())
    }

    /// What is sent, if the host can read it now.
    pub(super) fn readable(&self) -> Option<&[u8]> {
        match self {
            Self::Vector(vector) => Some(vector.bytes()),
            Self::Span(span) if span.memory.is_on_host() => {
                // SAFETY: its sender has vouched that the bytes are there, and do not change.
                Some(unsafe { std::slice::from_raw_parts(span.address().ok()??, self.len()) })
            }
            Self::Span(_) => None,
        }
    }

    /// The same, if it is short enough to be copied on sending.
    pub(super) fn short(&self) -> Option<&[u8]> {
        (self.len() <= SHORT_MESSAGE).then(|| self.readable()).flatten()
    }

    /// Takes a message that has been accepted, unless this is a device's memory.
    pub(super) fn fill(&mut self, message: &[u8]) -> bool {
        self.fit(message.len());
        assert_eq!(self.len(), message.len());
        let (true, Ok(Some(room))) = (self.is_on_host(), self.address()) else { return false };
        // SAFETY: it has that length, and its receiver has left it to the transport.
        unsafe { room.copy_from_nonoverlapping(message.as_ptr(), message.len()) };
        true
    }

    /// Its first byte, unless a device has yet to fill it.
    pub(super) fn address(&mut self) -> crate::error::Result<Option<*mut u8>> {
        match self {
            Self::Vector(vector) => Ok(Some(vector.bytes_mut().as_mut_ptr())),
            Self::Span(span) => span.address(),
        }
    }

    pub(super) fn element_size(&self) -> usize {
        if let Self::Vector(vector) = self { vector.element_size() } else { 1 }
    }

    /// Makes a vector `bytes` long, a whole number of elements, with any contents.
    pub(super) fn fit(&mut self, bytes: usize) {
        if let Self::Vector(vector) = self
            && vector.bytes().len() != bytes
        {
            vector.replace_with_zeros(bytes);
        }
    }

    pub(super) fn has_type_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Vector(own), Self::Vector(other)) => {
                <dyn Any>::type_id(&**own) == <dyn Any>::type_id(&**other)
            }
            (Self::Span(_), Self::Span(_)) => self.is_on_host() == other.is_on_host(),
            _ => false,
        }
    }

    /// The vector, if its elements are `T`.
    pub(super) fn into_vec<T: Pod>(self) -> Option<Vec<T>> {
        let Self::Vector(vector) = self else { return None };
        let vector: Box<dyn Any> = vector;
        vector.downcast().ok().map(|data| *data)
    }
}

/// Byte vectors kept for reuse, so that a stream of short messages allocates none.
#[derive(Default)]
pub(super) struct Spares(Vec<Vec<u8>>);

impl Spares {
    /// Enough for several exchanges with 26 neighbours; the rest of a burst is freed.
    const LIMIT: usize = 256;

    /// An empty vector.
    pub(super) fn take(&mut self) -> Vec<u8> {
        self.0.pop().unwrap_or_default()
    }

    pub(super) fn put_back(&mut self, mut spare: Vec<u8>) {
        if self.0.len() < Self::LIMIT {
            spare.clear();
            self.0.push(spare);
        }
    }
}

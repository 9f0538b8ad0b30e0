//! A vector of any plain type, as the transports hold it.

use std::any::Any;

use bytemuck::Pod;

trait Storage: Any + Send {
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

/// Keeps the vector's allocation, so that threads can hand a message over without copying it.
pub(super) struct Buffer(Box<dyn Storage>);

impl Buffer {
    pub(super) fn new<T: Pod + Send>(data: Vec<T>) -> Self {
        Self(Box::new(data))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        self.0.bytes_mut()
    }

    pub(super) fn element_size(&self) -> usize {
        self.0.element_size()
    }

    /// Makes the buffer `bytes` long, a whole number of elements, with any contents.
    pub(super) fn fit(&mut self, bytes: usize) {
        if self.bytes().len() != bytes {
            self.0.replace_with_zeros(bytes);
        }
    }

    pub(super) fn has_type_of(&self, other: &Self) -> bool {
        <dyn Any>::type_id(&*self.0) == <dyn Any>::type_id(&*other.0)
    }

    /// The vector, if its elements are `T`.
    pub(super) fn into_vec<T: Pod>(self) -> Option<Vec<T>> {
        let storage: Box<dyn Any> = self.0;
        storage.downcast().ok().map(|data| *data)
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

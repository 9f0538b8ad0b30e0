//! What a kernel has taken from its surroundings, with the types erased.

use std::any::Any;

use super::buffer::Buffer;
use super::geometry::Geometry;
use super::ghosts::Ghosts;
use crate::kernel::lower::Capture;
use crate::kernel::program::ArrayType;
use crate::kernel::value::{Value, words_of};

#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// The element at offset 0 of a slice or an ndarray.
    Host(*mut u8),
    Device(&'a Buffer),
}

/// What a field adds to a plain array.
#[derive(Clone, Copy)]
pub(crate) struct Distributed<'a> {
    pub(crate) ghosts: &'a Ghosts,
    /// The field's storage, from which `stencil` gets the halo exchange.
    pub(crate) storage: &'a (dyn Any + Send + Sync),
}

/// An array that is borrowed for `'a`: exclusively, if it is written.
#[derive(Clone, Copy)]
pub(crate) struct ArrayArgument<'a> {
    pub(crate) name: &'static str,
    pub(crate) ty: ArrayType,
    pub(crate) geometry: Geometry,
    pub(crate) place: Place<'a>,
    pub(crate) field: Option<Distributed<'a>>,
}

// SAFETY: the pointer stands for a borrow of elements that are `Send` and `Sync`.
unsafe impl Send for ArrayArgument<'_> {}
// SAFETY: as above; only a launch, which keeps the indices of its threads apart, follows it.
unsafe impl Sync for ArrayArgument<'_> {}

impl ArrayArgument<'_> {
    pub(crate) fn host_pointer(&self) -> Option<*mut u8> {
        match self.place {
            Place::Host(pointer) => Some(pointer),
            Place::Device(buffer) => buffer.host_pointer(),
        }
    }
}

/// The captures of one kernel, in the order of its description.
#[derive(Default)]
pub struct Arguments<'a> {
    pub(crate) captures: Vec<Capture>,
    /// The scalars of all captures that are parameters.
    pub(crate) parameters: Vec<u64>,
    pub(crate) arrays: Vec<ArrayArgument<'a>>,
}

impl<'a> Arguments<'a> {
    /// Captures a value, and gives it back for the CPU's body.
    pub fn value<V: Value>(&mut self, value: V, named_like_a_constant: bool) -> V {
        // Building in a float would gain nothing, and cost a shader for each of its values.
        if named_like_a_constant && !V::TYPE.scalars().iter().any(|scalar| scalar.is_float()) {
            self.captures.push(Capture::Constant(V::TYPE, words_of(&value)));
        } else {
            self.captures.push(Capture::Parameter(V::TYPE));
            value.put_words(&mut |word| self.parameters.push(word));
        }
        value
    }

    /// Captures an array, and returns its number.
    pub(crate) fn array(&mut self, array: ArrayArgument<'a>) -> usize {
        self.captures.push(Capture::Array(array.ty));
        self.arrays.push(array);
        self.arrays.len() - 1
    }
}

//! What a kernel has taken from its surroundings, with the types erased.

use std::any::Any;

use super::array::Counted;
use super::port::Port;
use super::reduce::combiner::{Combine, Fixed};
use crate::comm::Identity;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::ghosts::Ghosts;
use crate::kernel::lower::Capture;
use crate::kernel::program::ArrayType;
use crate::kernel::value::{Value, words_of};

#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// The element at offset 0 of a slice or an ndarray.
    Host(*mut u8),
    Device(&'a Buffer),
    /// Each team gets its own.
    Scratch,
}

/// What a field adds to a plain array.
#[derive(Clone, Copy)]
pub(crate) struct Distributed<'a> {
    pub(crate) ghosts: &'a Ghosts,
    pub(crate) identity: &'a Identity,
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
    pub(crate) fn is_scratch(&self) -> bool {
        matches!(self.place, Place::Scratch)
    }

    pub(crate) fn host_pointer(&self) -> Option<*mut u8> {
        match self.place {
            Place::Host(pointer) => Some(pointer),
            Place::Device(buffer) => buffer.host_pointer(),
            Place::Scratch => None,
        }
    }
}

/// The captures of one kernel, in the order of its description.
#[derive(Clone, Default)]
pub struct Arguments<'a> {
    pub(crate) captures: Vec<Capture>,
    /// The scalars of all captures that are parameters.
    pub(crate) parameters: Vec<u64>,
    /// The captured arrays, and after them any to which the launch itself writes a result.
    pub(crate) arrays: Vec<ArrayArgument<'a>>,
    /// For a team's kernel: whether it has a range of lanes.
    pub(crate) has_lanes: Option<bool>,
    pub(crate) is_for_particles: bool,
    /// The arrays that stand for columns of particles, each with its column's number.
    pub(crate) columns: Vec<(usize, usize)>,
    pub(crate) ports: Vec<Port>,
    /// The arrays that stand for reads of a written one, each with the number of that.
    pub(crate) rereads: Vec<(usize, usize)>,
    /// The most of any loop with captured bounds.
    pub(crate) most_turns: Option<usize>,
    /// A bit for each of the first arrays that may be indexed by data.
    pub(crate) straying: u64,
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

    /// Captures the reducer of a team's nested range.
    pub fn combiner<T, C: Combine<T>>(&mut self, combiner: C) -> Fixed<C, T> {
        self.captures.push(Capture::Combiner(combiner.described()));
        Fixed::new(combiner)
    }

    /// Notes what a team kernel needs of its teams.
    pub fn for_teams(&mut self, has_lanes: bool) {
        self.has_lanes = Some(has_lanes);
    }

    /// Notes a loop over this `range`.
    pub fn count_turns(&mut self, range: impl Iterator) {
        self.most_turns = self.most_turns.max(Some(range.size_hint().0));
    }

    /// Notes that the kernel runs for particles.
    pub fn for_particles(&mut self) {
        self.is_for_particles = true;
    }

    /// Notes that the last capture, which has this handle, may be indexed by data.
    pub fn may_stray<H: Counted>(&mut self, _: &H) {
        for array in self.arrays.len() - H::ARRAYS..self.arrays.len() {
            self.straying |= 1u64.unbounded_shl(array as u32);
        }
    }

    /// The same, with every borrowed array pointing nowhere.
    pub(crate) fn without_borrows(&self) -> Arguments<'static> {
        let forget = |&ArrayArgument { name, ty, geometry, place, .. }: &ArrayArgument| {
            let place = if let Place::Scratch = place {
                Place::Scratch
            } else {
                Place::Host(std::ptr::null_mut())
            };
            ArrayArgument { name, ty, geometry, place, field: None }
        };
        let captures = self.captures.clone();
        let parameters = self.parameters.clone();
        Arguments {
            captures,
            parameters,
            arrays: self.arrays.iter().map(forget).collect(),
            has_lanes: self.has_lanes,
            is_for_particles: self.is_for_particles,
            columns: self.columns.clone(),
            ports: self.ports.clone(),
            rereads: self.rereads.clone(),
            most_turns: self.most_turns,
            straying: self.straying,
        }
    }

    /// The written array of which `array` stands for the reads.
    pub(crate) fn reread_by(&self, array: usize) -> Option<usize> {
        self.rereads.iter().find(|(reader, _)| *reader == array).map(|(_, written)| *written)
    }

    /// Makes one capture of the last so many arrays.
    pub(super) fn join_arrays(&mut self, count: usize) {
        let types = self.arrays[self.arrays.len() - count..].iter().map(|array| array.ty);
        self.captures.truncate(self.captures.len() - count);
        self.captures.push(Capture::Arrays(types.collect()));
    }

    /// Captures an array, and returns its number.
    pub(crate) fn array(&mut self, array: ArrayArgument<'a>) -> usize {
        self.captures.push(Capture::Array(array.ty));
        self.arrays.push(array);
        self.arrays.len() - 1
    }
}

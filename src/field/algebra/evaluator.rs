//! The two ways to run a formula: on numbers for the CPU, and on a tracer for its typed form.
//!
//! A formula is written once against [`Evaluator`], so the two cannot disagree.

use std::cell::RefCell;

use crate::dispatch::capture::cursor::Cursor;
use crate::kernel::lower::{Traced, Tracer};
use crate::kernel::probe::Description;
use crate::kernel::value::{Element, Shape, Value};
use crate::layout::Index;

/// A function in the kernel language. Several arguments come as nested pairs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not defined for values of type `{A}`",
    note = "both sides need one float type; convert with `.cast::<T>()`"
)]
pub trait Function<A>: Copy + Sync {
    /// What it gives.
    type Output: Value;

    /// Runs it.
    fn call(argument: A) -> Self::Output;

    /// Describes `call`.
    fn describe() -> Description;
}

/// A value that may change with each launch.
#[derive(Clone, Copy)]
pub struct Parameter<V> {
    pub(super) value: V,
    /// Its place among the launch's captures, once it is bound.
    pub(super) capture: usize,
}

impl<V> Parameter<V> {
    pub(super) fn new(value: V) -> Self {
        Self { value, capture: 0 }
    }
}

/// A `V` as the evaluator `E` holds it.
pub struct Held<E: Values, V: Value>(pub(super) E::Of<V>);

impl<E: Values, V: Value> Clone for Held<E, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Values, V: Value> Copy for Held<E, V> {}

/// What an evaluator can do with values.
#[allow(missing_docs)]
pub trait Values: Sized {
    type Of<V: Value>: Copy;

    fn unit(&self) -> Held<Self, ()>;

    fn parameter<V: Value>(&self, parameter: &Parameter<V>) -> Held<Self, V>;

    fn pair<A: Value, B: Value>(&self, a: Held<Self, A>, b: Held<Self, B>) -> Held<Self, (A, B)>;

    fn array<V: Element, const N: usize>(
        &self,
        part: impl Fn(usize) -> Held<Self, V>,
    ) -> Held<Self, [V; N]>;

    fn part<V: Value, const N: usize>(
        &self,
        array: Held<Self, [V; N]>,
        position: usize,
    ) -> Held<Self, V>;

    fn apply<F: Function<A>, A: Value>(
        &self,
        function: F,
        argument: Held<Self, A>,
    ) -> Held<Self, F::Output>;

    #[inline(always)]
    fn join<F: Function<(A, B)>, A: Value, B: Value>(
        &self,
        a: Held<Self, A>,
        function: F,
        b: Held<Self, B>,
    ) -> Held<Self, F::Output> {
        self.apply(function, self.pair(a, b))
    }
}

/// What an evaluator can do with the arrays of a launch, at offsets from its index.
#[allow(missing_docs)]
pub trait Evaluator<const D: usize>: Values {
    fn index(&self, offset: Index<D>) -> Held<Self, Index<D>>;

    /// An array that is written may be read only at offset 0.
    fn read<T: Element>(&self, array: usize, offset: Index<D>) -> Held<Self, T>;

    fn write<T: Element>(&self, array: usize, value: Held<Self, T>);
}

/// Calls `step` for each of `0..N`. Left as a loop, a long body would not vectorise.
#[inline(always)]
pub(super) fn unrolled<const N: usize>(mut step: impl FnMut(usize)) {
    macro_rules! steps {
        ($($n:literal)*) => {$(if const { $n < N } { step($n) })*};
    }
    steps!(0 1 2 3 4 5 6 7);
    if const { N > 8 } {
        (8..N).for_each(step);
    }
}

pub(super) struct OnCpu<'a, const D: usize>(Cursor<'a, D>);

impl<'a, const D: usize> OnCpu<'a, D> {
    /// # Safety
    /// It may only run the formula from whose captures and trace the cursor's launch was made.
    #[inline(always)]
    pub(super) unsafe fn new(cursor: Cursor<'a, D>) -> Self {
        Self(cursor)
    }
}

impl<const D: usize> Values for OnCpu<'_, D> {
    type Of<V: Value> = V;

    #[inline(always)]
    fn unit(&self) -> Held<Self, ()> {
        Held(())
    }

    #[inline(always)]
    fn parameter<V: Value>(&self, parameter: &Parameter<V>) -> Held<Self, V> {
        Held(parameter.value)
    }

    #[inline(always)]
    fn pair<A: Value, B: Value>(&self, a: Held<Self, A>, b: Held<Self, B>) -> Held<Self, (A, B)> {
        Held((a.0, b.0))
    }

    #[inline(always)]
    fn array<V: Element, const N: usize>(
        &self,
        part: impl Fn(usize) -> Held<Self, V>,
    ) -> Held<Self, [V; N]> {
        let mut array = [V::zeroed(); N];
        unrolled::<N>(
            #[inline(always)]
            |position| array[position] = part(position).0,
        );
        Held(array)
    }

    #[inline(always)]
    fn part<V: Value, const N: usize>(
        &self,
        array: Held<Self, [V; N]>,
        position: usize,
    ) -> Held<Self, V> {
        Held(array.0[position])
    }

    #[inline(always)]
    fn apply<F: Function<A>, A: Value>(
        &self,
        _: F,
        argument: Held<Self, A>,
    ) -> Held<Self, F::Output> {
        Held(F::call(argument.0))
    }
}

impl<const D: usize> Evaluator<D> for OnCpu<'_, D> {
    #[inline(always)]
    fn index(&self, offset: Index<D>) -> Held<Self, Index<D>> {
        Held(self.0.index + offset)
    }

    #[inline(always)]
    fn read<T: Element>(&self, array: usize, offset: Index<D>) -> Held<Self, T> {
        // SAFETY: the formula bound this array with this type, and its trace has this read.
        Held(unsafe { self.0.reader::<T, D>(array, false) }[self.0.index + offset])
    }

    #[inline(always)]
    fn write<T: Element>(&self, array: usize, value: Held<Self, T>) {
        // SAFETY: the formula bound this array for writing, and holds no reference to its cells.
        unsafe { *self.0.own_cell(array) = value.0 };
    }
}

pub(super) struct OnTracer<'a>(pub(super) RefCell<&'a mut Tracer>);

impl Values for OnTracer<'_> {
    type Of<V: Value> = Traced;

    fn unit(&self) -> Held<Self, ()> {
        Held(self.0.borrow_mut().group(Shape::Tuple, &[]))
    }

    fn parameter<V: Value>(&self, parameter: &Parameter<V>) -> Held<Self, V> {
        Held(self.0.borrow().capture(parameter.capture))
    }

    fn pair<A: Value, B: Value>(&self, a: Held<Self, A>, b: Held<Self, B>) -> Held<Self, (A, B)> {
        Held(self.0.borrow_mut().group(Shape::Tuple, &[a.0, b.0]))
    }

    fn array<V: Element, const N: usize>(
        &self,
        part: impl Fn(usize) -> Held<Self, V>,
    ) -> Held<Self, [V; N]> {
        let parts: [Traced; N] = std::array::from_fn(|position| part(position).0);
        Held(self.0.borrow_mut().group(Shape::Array, &parts))
    }

    fn part<V: Value, const N: usize>(
        &self,
        array: Held<Self, [V; N]>,
        position: usize,
    ) -> Held<Self, V> {
        Held(self.0.borrow_mut().part(array.0, position))
    }

    fn apply<F: Function<A>, A: Value>(
        &self,
        _: F,
        argument: Held<Self, A>,
    ) -> Held<Self, F::Output> {
        Held(self.0.borrow_mut().call(F::describe(), argument.0))
    }
}

impl<const D: usize> Evaluator<D> for OnTracer<'_> {
    fn index(&self, offset: Index<D>) -> Held<Self, Index<D>> {
        Held(self.0.borrow_mut().index(&offset.0))
    }

    fn read<T: Element>(&self, array: usize, offset: Index<D>) -> Held<Self, T> {
        let index = self.index(offset).0;
        Held(self.0.borrow_mut().read(array, index))
    }

    fn write<T: Element>(&self, array: usize, value: Held<Self, T>) {
        self.0.borrow_mut().write(array, value.0);
    }
}

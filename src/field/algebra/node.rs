//! The parts of a formula that act on one point.

use std::marker::PhantomData;

use super::binder::{Binder, Place, common_place};
use super::evaluator::{Evaluator, Function, Held, Parameter};
use super::function::{Locate, Pick};
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::{Element, Value};
use crate::kernel::vector::Vector;
use crate::layout::Index;

/// The workings of a [`Formula`](super::Formula), which users cannot name.
pub trait Node<const D: usize>: Copy + Sync {
    /// What it gives at each point.
    type Value: Value;

    /// Whether it reads the field that is being written, which it may do only at offset 0.
    const READS_TARGET: bool = false;

    /// Captures its fields and numbers. Whatever else steers `evaluate` must be built in.
    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a;

    /// Its value at `offset` from the kernel's index, once it is bound.
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, Self::Value>;
}

impl<V: Value, const D: usize> Node<D> for Parameter<V> {
    type Value = V;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        binder.parameter(self);
        Ok(None)
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, _: Index<D>) -> Held<E, V> {
        on.parameter(self)
    }
}

/// A field's values.
#[derive(Clone, Copy)]
pub struct Read<'f, T, const D: usize> {
    field: &'f Field<T, D>,
    array: usize,
}

impl<'f, T, const D: usize> Read<'f, T, D> {
    pub(super) fn new(field: &'f Field<T, D>) -> Self {
        Self { field, array: 0 }
    }
}

impl<T: Element, const D: usize> Node<D> for Read<'_, T, D> {
    type Value = T;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        self.array = binder.field::<T>(&self.field.storage)?;
        Ok(Some(self.field.layout().centring()))
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, T> {
        on.read(self.array, offset)
    }
}

/// The value that the field which is being written had before.
#[derive(Clone, Copy)]
pub struct Old<T> {
    /// Never the id of another field's memory, so it also vouches for the type.
    memory: u64,
    array: usize,
    element: PhantomData<T>,
}

impl<T> Old<T> {
    pub(super) fn of<const D: usize>(field: &Field<T, D>) -> Self {
        Self { memory: field.storage.buffer.id, array: 0, element: PhantomData }
    }
}

impl<T: Element, const D: usize> Node<D> for Old<T> {
    type Value = T;

    const READS_TARGET: bool = true;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        let (array, centring) = binder.find_target(self.memory)?;
        self.array = array;
        Ok(Some(centring))
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, _: Index<D>) -> Held<E, T> {
        on.read(self.array, Index::splat(0))
    }
}

/// The places in space of a layout's points.
#[derive(Clone, Copy)]
pub(super) struct Positions<'l, T, const D: usize> {
    layout: &'l Layout<D>,
    /// For each axis: the origin, the offset of point 0 in cells, and the spacing.
    axes: Parameter<[[T; 3]; D]>,
}

impl<'l, T: Real, const D: usize> Positions<'l, T, D> {
    pub(super) fn of(layout: &'l Layout<D>) -> Self {
        let (mesh, centring) = (layout.mesh(), layout.centring());
        let axis = |axis| [mesh.origin()[axis], centring.offset(axis), mesh.spacing()[axis]];
        Self { layout, axes: Parameter::new(std::array::from_fn(|n| axis(n).map(T::of))) }
    }
}

impl<T: Real, const D: usize> Node<D> for Positions<'_, T, D> {
    type Value = Vector<T, D>;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        binder.meet("the position", self.layout)?;
        binder.parameter(&mut self.axes);
        Ok(Some(self.layout.centring()))
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, Self::Value> {
        on.join(on.index(offset), Locate, on.parameter(&self.axes))
    }
}

/// A function of another formula's value.
#[derive(Clone, Copy)]
pub struct Apply<F, N>(pub(super) F, pub(super) N);

impl<F: Function<N::Value>, N: Node<D>, const D: usize> Node<D> for Apply<F, N> {
    type Value = F::Output;

    const READS_TARGET: bool = N::READS_TARGET;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        self.1.bind(binder)
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, F::Output> {
        on.apply(self.0, self.1.evaluate(on, offset))
    }
}

impl<A: Node<D>, B: Node<D>, const D: usize> Node<D> for (A, B) {
    type Value = (A::Value, B::Value);

    const READS_TARGET: bool = A::READS_TARGET || B::READS_TARGET;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        common_place(self.0.bind(binder)?, self.1.bind(binder)?)
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, Self::Value> {
        on.pair(self.0.evaluate(on, offset), self.1.evaluate(on, offset))
    }
}

impl<N: Node<D, Value: Element>, const K: usize, const D: usize> Node<D> for [N; K] {
    type Value = [N::Value; K];

    const READS_TARGET: bool = N::READS_TARGET;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        self.iter_mut().try_fold(None, |place, part| common_place(place, part.bind(binder)?))
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, Self::Value> {
        on.array(
            #[inline(always)]
            |position| self[position].evaluate(on, offset),
        )
    }
}

/// A value that is made of like parts.
#[diagnostic::on_unimplemented(message = "values of type `{Self}` have no components")]
pub trait Compound: Value {
    /// The number of parts.
    const PARTS: usize;
}

impl<T: Scalar, const N: usize> Compound for Vector<T, N> {
    const PARTS: usize = N;
}

impl<T: Element, const N: usize> Compound for [T; N] {
    const PARTS: usize = N;
}

/// One part of another formula's value.
#[derive(Clone, Copy)]
pub(super) struct Component<N>(pub(super) N, pub(super) Parameter<usize>);

impl<N: Node<D, Value: Compound>, const D: usize> Node<D> for Component<N>
where
    Pick: Function<(N::Value, usize)>,
{
    type Value = <Pick as Function<(N::Value, usize)>>::Output;

    const READS_TARGET: bool = N::READS_TARGET;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        let (position, parts) = (self.1.value, N::Value::PARTS);
        if position >= parts {
            bail!(
                InvalidInput,
                "there is no component {position} among {parts}; they count from 0"
            );
        }
        self.1.capture = binder.build_in(position);
        self.0.bind(binder)
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, Self::Value> {
        on.join(self.0.evaluate(on, offset), Pick, on.parameter(&self.1))
    }
}

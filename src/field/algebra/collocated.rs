//! The differential operators whose result sits on the points of their operand.

use std::marker::PhantomData;

use super::Linear;
use super::binder::{Binder, Place};
use super::difference::{First, Second, Weights, apply_rule, forbid_races, weights};
use super::evaluator::{Evaluator, Held, Parameter, unrolled};
use super::function::{Minus, Negate, Plus, ToArray, ToVector};
use super::node::Node;
use crate::error::Result;
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::Value;
use crate::kernel::vector::Vector;
use crate::layout::Index;

/// The operator `O` of order `P` on another formula.
#[derive(Clone, Copy)]
pub struct Differential<O, N: Node<D, Value: Linear>, const P: usize, const D: usize> {
    formula: N,
    first: Parameter<[Weights<N::Value>; D]>,
    second: Parameter<[Weights<N::Value>; D]>,
    operator: PhantomData<O>,
}

impl<O, N: Node<D, Value: Linear>, const P: usize, const D: usize> Differential<O, N, P, D> {
    pub(super) fn new(formula: N) -> Self {
        forbid_races::<N, D>();
        let unbound = Parameter::new([[Scalar::of(0); 2]; D]);
        Self { formula, first: unbound, second: unbound, operator: PhantomData }
    }

    /// The first derivative of any function of the offset.
    #[inline(always)]
    fn slope_of<E: Evaluator<D>>(
        &self,
        on: &E,
        offset: Index<D>,
        axis: usize,
        sample: impl Fn(Index<D>) -> Held<E, N::Value>,
    ) -> Held<E, N::Value> {
        let weights = on.part(on.parameter(&self.first), axis);
        apply_rule::<First, P, _, _>(
            on,
            weights,
            #[inline(always)]
            |distance| sample(offset.shifted(axis, distance)),
        )
    }

    #[inline(always)]
    fn slope<E: Evaluator<D>>(&self, on: &E, offset: Index<D>, axis: usize) -> Held<E, N::Value> {
        self.slope_of(
            on,
            offset,
            axis,
            #[inline(always)]
            |at| self.formula.evaluate(on, at),
        )
    }

    #[inline(always)]
    fn curvature<E: Evaluator<D>>(
        &self,
        on: &E,
        offset: Index<D>,
        centre: Held<E, N::Value>,
        axis: usize,
    ) -> Held<E, N::Value> {
        let weights = on.part(on.parameter(&self.second), axis);
        apply_rule::<Second, P, _, _>(
            on,
            weights,
            #[inline(always)]
            |distance| match distance {
                0 => centre,
                _ => self.formula.evaluate(on, offset.shifted(axis, distance)),
            },
        )
    }
}

impl<O, T: Real, N: Node<D, Value = Vector<T, D>>, const P: usize, const D: usize>
    Differential<O, N, P, D>
{
    /// The compilers drop the other components.
    #[inline(always)]
    fn partial<E: Evaluator<D>>(
        &self,
        on: &E,
        offset: Index<D>,
        component: usize,
        axis: usize,
    ) -> Held<E, T> {
        on.part(on.apply(ToArray, self.slope(on, offset, axis)), component)
    }

    /// The curl's component that is normal to both axes.
    #[inline(always)]
    fn rotation<E: Evaluator<D>>(
        &self,
        on: &E,
        offset: Index<D>,
        from: usize,
        to: usize,
    ) -> Held<E, T> {
        on.join(self.partial(on, offset, to, from), Minus, self.partial(on, offset, from, to))
    }
}

/// What an operator makes of values `V` in `D` dimensions.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not defined for values of type `{V}` in {D} dimensions"
)]
pub trait Operator<V: Linear, const D: usize>: Copy + Sync {
    /// What it gives.
    type Output: Value;

    /// Which of the first and the second derivatives it takes.
    const TAKES: [bool; 2] = [true, false];

    /// Its value at `offset`.
    fn evaluate<N: Node<D, Value = V>, E: Evaluator<D>, const P: usize>(
        of: &Differential<Self, N, P, D>,
        on: &E,
        offset: Index<D>,
    ) -> Held<E, Self::Output>;
}

impl<O: Operator<N::Value, D>, N: Node<D, Value: Linear>, const P: usize, const D: usize> Node<D>
    for Differential<O, N, P, D>
{
    type Value = O::Output;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        let place = self.formula.bind(binder)?;
        let spacing = binder.mesh()?.spacing();
        self.first.value = spacing.map(weights::<First, _, P>);
        self.second.value = spacing.map(weights::<Second, _, P>);
        let taken = [&mut self.first, &mut self.second].into_iter().zip(O::TAKES);
        taken.filter(|(_, is_taken)| *is_taken).for_each(|(weights, _)| binder.parameter(weights));
        Ok(place)
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, O::Output> {
        O::evaluate(self, on, offset)
    }
}

/// The sum of `term` over the axes, from the first.
#[inline(always)]
pub(super) fn sum_over_axes<E: Evaluator<D>, V: Linear, const D: usize>(
    on: &E,
    term: impl Fn(usize) -> Held<E, V>,
) -> Held<E, V> {
    let terms = on.array::<V, D>(term);
    let mut sum = on.part(terms, 0);
    unrolled::<D>(
        #[inline(always)]
        |axis| {
            if axis > 0 {
                sum = on.join(sum, Plus, on.part(terms, axis));
            }
        },
    );
    sum
}

macro_rules! operators {
    ($(
        [$($generics:tt)*] $Operator:ident($V:ty, $D:tt) -> $Output:ty $(, takes $takes:tt)?:
        |$of:ident, $on:ident, $offset:ident| $body:expr;
    )*) => {$(
        impl<$($generics)*> Operator<$V, $D> for $Operator {
            type Output = $Output;

            $(const TAKES: [bool; 2] = $takes;)?

            #[inline(always)]
            fn evaluate<N: Node<$D, Value = $V>, E: Evaluator<$D>, const P: usize>(
                $of: &Differential<Self, N, P, $D>,
                $on: &E,
                $offset: Index<$D>,
            ) -> Held<E, $Output> {
                $body
            }
        }
    )*};
}

macro_rules! declare {
    ($($Operator:ident)*) => {$(
        #[allow(missing_docs, unreachable_pub)]
        #[derive(Clone, Copy)]
        pub struct $Operator;
    )*};
}

declare!(Gradient Divergence Curl Laplacian Hessian);

operators! {
    [T: Real, const D: usize] Gradient(T, D) -> Vector<T, D>: |of, on, offset| {
        on.apply(ToVector, on.array::<T, D>(#[inline(always)] |axis| of.slope(on, offset, axis)))
    };
    [T: Real, const D: usize] Divergence(Vector<T, D>, D) -> T: |of, on, offset| {
        sum_over_axes(on, #[inline(always)] |axis| of.partial(on, offset, axis, axis))
    };
    [T: Real] Curl(Vector<T, 3>, 3) -> Vector<T, 3>: |of, on, offset| {
        let components = on.array::<T, 3>(#[inline(always)] |axis| {
            of.rotation(on, offset, (axis + 1) % 3, (axis + 2) % 3)
        });
        on.apply(ToVector, components)
    };
    [T: Real] Curl(Vector<T, 2>, 2) -> T: |of, on, offset| of.rotation(on, offset, 0, 1);
    [T: Real] Curl(T, 2) -> Vector<T, 2>: |of, on, offset| {
        on.join(of.slope(on, offset, 1), ToVector, on.apply(Negate, of.slope(on, offset, 0)))
    };
    [V: Linear, const D: usize] Laplacian(V, D) -> V, takes [false, true]: |of, on, offset| {
        let centre = of.formula.evaluate(on, offset);
        sum_over_axes(on, #[inline(always)] |axis| of.curvature(on, offset, centre, axis))
    };
    [T: Real, const D: usize] Hessian(T, D) -> [Vector<T, D>; D], takes [true, true]: |of, on, offset| {
        let centre = of.formula.evaluate(on, offset);
        on.array(#[inline(always)] |row| {
            let entries = on.array::<T, D>(#[inline(always)] |column| {
                // In one order, so that the matrix is symmetric to the bit.
                let (outer, inner) = (row.min(column), row.max(column));
                match row == column {
                    true => of.curvature(on, offset, centre, row),
                    false => of.slope_of(on, offset, outer, #[inline(always)] |at| of.slope(on, at, inner)),
                }
            });
            on.apply(ToVector, entries)
        })
    };
}

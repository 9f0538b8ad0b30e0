//! Rust's operators on fields and expressions.

use std::ops;

use num_complex::Complex;

use super::evaluator::{Function, Parameter};
use super::function as of;
use super::node::{Apply, Node, Read};
use super::staggered::{IntoStaggered, Staggered, StaggeredExpression};
use super::{Expression, IntoExpression};
use crate::error::Result;
use crate::field::Field;
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;

/// An operator of Rust has no way to return an error.
#[track_caller]
fn or_panic(sign: &str, outcome: Result<()>) {
    if let Err(error) = outcome {
        panic!("`{sign}` on a field failed: {error}");
    }
}

/// `$Left $Operator $Right`, for expressions with the formulas `$L` and `$R` of values `$A` and `$B`.
macro_rules! binary {
    (
        $Operator:ident $method:ident $Function:ident, $Output:ident,
        [$($generics:tt)*] $Left:ty: $L:ty => $A:ty, $Right:ty: $R:ty => $B:ty
    ) => {
        impl<$($generics)*, const D: usize> ops::$Operator<$Right> for $Left
        where
            of::$Function: Function<($A, $B)>,
        {
            type Output = $Output<Apply<of::$Function, ($L, $R)>, D>;

            fn $method(self, other: $Right) -> Self::Output {
                $Output::joining(self, of::$Function, other)
            }
        }
    };
}

/// Rust allows no implementation for any `T` on the left, so each constant's type has its own.
macro_rules! constant_on_the_left {
    ($Operator:ident $method:ident $Function:ident: $([$($generics:tt)*] $V:ty),*) => {$(
        binary!($Operator $method $Function, Expression,
            [N: Node<D> $($generics)*] $V: Parameter<$V> => $V, Expression<N, D>: N => N::Value);
        binary!($Operator $method $Function, Expression,
            ['f, T: Element $($generics)*] $V: Parameter<$V> => $V, &'f Field<T, D>: Read<'f, T, D> => T);
    )*};
}

macro_rules! arithmetic {
    ($($Operator:ident $method:ident $Assign:ident $assign:ident $sign:tt $Function:ident;)*) => {$(
        binary!($Operator $method $Function, Expression,
            [N: Node<D>, R: IntoExpression<D>] Expression<N, D>: N => N::Value, R: R::Formula => R::Value);
        binary!($Operator $method $Function, Expression,
            ['f, T: Element, R: IntoExpression<D>] &'f Field<T, D>: Read<'f, T, D> => T, R: R::Formula => R::Value);
        constant_on_the_left!($Operator $method $Function:
            [] f32, [] f64, [] i32, [] u32, [] i64, [] u64, [] isize, [] usize,
            [, S: Real] Complex<S>, [, S: Scalar, const K: usize] Vector<S, K>);
        binary!($Operator $method $Function, StaggeredExpression,
            [N: Node<D, Value: Scalar>, R: IntoStaggered<D>] StaggeredExpression<N, D>: N => N::Value, R: R::Formula => R::Value);
        binary!($Operator $method $Function, StaggeredExpression,
            ['f, T: Scalar, R: IntoStaggered<D>] &'f Staggered<T, D>: Read<'f, T, D> => T, R: R::Formula => R::Value);

        /// One kernel. Collective.
        ///
        /// # Panics
        /// Where [`update`](Field::update) returns an error.
        impl<T: Element, R: IntoExpression<D>, const D: usize> ops::$Assign<R> for Field<T, D>
        where
            of::$Function: Function<(T, R::Value), Output = T>,
        {
            #[track_caller]
            fn $assign(&mut self, other: R) {
                or_panic(stringify!($sign), self.update(|old| ops::$Operator::$method(old, other)));
            }
        }

        /// Collective.
        ///
        /// # Panics
        /// Where [`update`](Staggered::update) returns an error.
        impl<T: Scalar, R: IntoStaggered<D, Value = T>, const D: usize> ops::$Assign<R> for Staggered<T, D> {
            #[track_caller]
            fn $assign(&mut self, other: R) {
                or_panic(stringify!($sign), self.update(|old| ops::$Operator::$method(old, other)));
            }
        }
    )*};
}

arithmetic! {
    Add add AddAssign add_assign += Add;
    Sub sub SubAssign sub_assign -= Subtract;
    Mul mul MulAssign mul_assign *= Multiply;
    Div div DivAssign div_assign /= Divide;
}

macro_rules! scale_staggered {
    ($($V:ty),*) => {$(
        binary!(Mul mul Multiply, StaggeredExpression,
            [N: Node<D, Value: Scalar>] $V: Parameter<$V> => $V, StaggeredExpression<N, D>: N => N::Value);
        binary!(Mul mul Multiply, StaggeredExpression,
            ['f, T: Scalar] $V: Parameter<$V> => $V, &'f Staggered<T, D>: Read<'f, T, D> => T);
    )*};
}

scale_staggered!(f32, f64);

binary!(BitAnd bitand And, Expression,
    [N: Node<D>, R: IntoExpression<D>] Expression<N, D>: N => N::Value, R: R::Formula => R::Value);
binary!(BitOr bitor Or, Expression,
    [N: Node<D>, R: IntoExpression<D>] Expression<N, D>: N => N::Value, R: R::Formula => R::Value);

macro_rules! unary {
    ($($Operator:ident $method:ident $Function:ident, $Output:ident, [$($generics:tt)*] $Operand:ty: $N:ty => $V:ty;)*) => {$(
        impl<$($generics)*, const D: usize> ops::$Operator for $Operand
        where
            of::$Function: Function<$V>,
        {
            type Output = $Output<Apply<of::$Function, $N>, D>;

            fn $method(self) -> Self::Output {
                $Output::applying(of::$Function, self)
            }
        }
    )*};
}

unary! {
    Not not Not, Expression, [N: Node<D>] Expression<N, D>: N => N::Value;
    Neg neg Negate, Expression, [N: Node<D>] Expression<N, D>: N => N::Value;
    Neg neg Negate, Expression, ['f, T: Element] &'f Field<T, D>: Read<'f, T, D> => T;
    Neg neg Negate, StaggeredExpression, [N: Node<D, Value: Scalar>] StaggeredExpression<N, D>: N => N::Value;
    Neg neg Negate, StaggeredExpression, ['f, T: Scalar] &'f Staggered<T, D>: Read<'f, T, D> => T;
}

impl<F, N, const D: usize> Expression<Apply<F, N>, D> {
    fn applying(function: F, operand: impl IntoExpression<D, Formula = N>) -> Self {
        Self(Apply(function, operand.into_expression().0))
    }
}

impl<F, L, R, const D: usize> Expression<Apply<F, (L, R)>, D> {
    fn joining(
        left: impl IntoExpression<D, Formula = L>,
        function: F,
        right: impl IntoExpression<D, Formula = R>,
    ) -> Self {
        Self(Apply(function, (left.into_expression().0, right.into_expression().0)))
    }
}

impl<F: Copy, N, const D: usize> StaggeredExpression<Apply<F, N>, D> {
    fn applying(function: F, operand: impl IntoStaggered<D, Formula = N>) -> Self {
        Self(operand.into_staggered().0.map(|component| Apply(function, component)))
    }
}

impl<F: Copy, L: Copy, R: Copy, const D: usize> StaggeredExpression<Apply<F, (L, R)>, D> {
    fn joining(
        left: impl IntoStaggered<D, Formula = L>,
        function: F,
        right: impl IntoStaggered<D, Formula = R>,
    ) -> Self {
        let (left, right) = (left.into_staggered().0, right.into_staggered().0);
        Self(std::array::from_fn(|axis| Apply(function, (left[axis], right[axis]))))
    }
}

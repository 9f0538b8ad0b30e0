//! Formulas over fields, written as in a paper and run as one kernel.
//!
//! Operators and this module's functions build an [`Expression`], which computes nothing.
//! Assigning or reducing it runs it, on any device and with no temporary field.
//!
//! ```
//! use halofield::algebra::*;
//! use halofield::prelude::*;
//!
//! halofield::run(|context| {
//!     let tau = std::f64::consts::TAU;
//!     let layout = Layout::builder([64, 48]).size([tau; 2]).periodic([true; 2]).build(context)?;
//!     let u = Field::from_position(&layout, |x| x[0].sin() * x[1].cos())?;
//!     assert!((laplace(&u) + 2.0 * &u).norm_max()? < 3e-3);
//!     let energy = (0.5 * abs_sqr(grad(&u))).average()?;
//!     assert!((energy - 0.25).abs() < 2e-3);
//!     Ok(())
//! });
//! ```

mod assign;
mod binder;
mod calculus;
mod collocated;
mod difference;
mod evaluator;
mod function;
mod node;
mod operators;
mod pointwise;
mod product;
mod reduce;
mod staggered;
mod trapezoid;

use std::marker::PhantomData;
use std::ops;

use num_complex::Complex;

pub use self::calculus::{
    Order, curl, derivative, div, grad, hessian, interpolate, laplace, second_derivative, stagger,
    staggered_curl, staggered_derivative, staggered_grad,
};
use self::evaluator::{Function, Parameter};
use self::function::{Cast, Pick};
use self::node::{Apply, Component, Compound, Node, Positions, Read};
pub use self::pointwise::{
    abs, abs_sqr, acos, acosh, arg, asin, asinh, atan, atan2, atanh, cbrt, ceil, clamp, complex,
    conj, copysign, cos, cosh, cross, dot, equal, erf, exp, exp_m1, exp2, floor, fract, greater,
    greater_or_equal, hypot, im, is_finite, is_nan, less, less_or_equal, ln, ln_1p, log2, log10,
    max, min, not_equal, powf, powi, re, round, select, signum, sin, sinh, sqrt, tan, tanh, trunc,
    vector,
};
pub use self::reduce::Within;
pub use self::staggered::{IntoStaggered, Staggered, StaggeredExpression};
use super::{Field, Layout};
use crate::error::debug_by_name;
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::{Element, Value};
use crate::kernel::vector::Vector;

/// A value for each point of a mesh, not yet computed. It borrows its fields, and is `Copy`.
///
/// A function returns one as `Expression<impl Formula<D, Value = T>, D>`.
#[derive(Clone, Copy)]
#[must_use = "nothing is computed before it is assigned or reduced"]
pub struct Expression<N, const D: usize>(N);

debug_by_name!([N, const D: usize] Expression<N, D>);

/// The structure of an [`Expression`]. Its associated type `Value` is what it gives at a point.
pub trait Formula<const D: usize>: Node<D> {}

impl<N: Node<D>, const D: usize> Formula<D> for N {}

/// What can stand in an expression: another one, a borrowed field, or a constant.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand in an expression over {D} dimensions",
    note = "borrow a field as `&u`; beside a staggered expression, write `stagger(&u)`"
)]
pub trait IntoExpression<const D: usize> {
    /// What it gives at a point.
    type Value: Value;

    /// Its structure.
    type Formula: Formula<D, Value = Self::Value>;

    /// Converts it.
    fn into_expression(self) -> Expression<Self::Formula, D>;
}

impl<N: Node<D>, const D: usize> IntoExpression<D> for Expression<N, D> {
    type Formula = N;
    type Value = N::Value;

    fn into_expression(self) -> Self {
        self
    }
}

impl<'f, T: Element, const D: usize> IntoExpression<D> for &'f Field<T, D> {
    type Formula = Read<'f, T, D>;
    type Value = T;

    fn into_expression(self) -> Expression<Self::Formula, D> {
        Expression(Read::new(self))
    }
}

impl<V: Value, const D: usize> IntoExpression<D> for V {
    type Formula = Parameter<V>;
    type Value = V;

    fn into_expression(self) -> Expression<Self::Formula, D> {
        Expression(Parameter::new(self))
    }
}

/// `value` at every point. Code that is generic over the float type needs this on the left of an
/// operator, where Rust allows only concrete types: `constant(dt) * laplace(&u)`.
pub fn constant<V: Value, const D: usize>(value: V) -> Expression<impl Formula<D, Value = V>, D> {
    value.into_expression()
}

/// What can be differentiated and integrated: floats, and vectors and complex numbers of them.
pub trait Linear:
    Element<Component: Real>
    + ops::Add<Output = Self>
    + ops::Sub<Output = Self>
    + ops::Mul<Self::Component, Output = Self>
    + ops::Div<Self::Component, Output = Self>
{
}

impl<T: Real> Linear for T {}
impl<T: Real, const N: usize> Linear for Vector<T, N> {}
impl<T: Real> Linear for Complex<T> {}

impl<N: Node<D>, const D: usize> Expression<N, D> {
    /// Its numbers in another type, converted as `as` does.
    pub fn cast<To: Scalar>(self) -> Expression<impl Formula<D, Value = To>, D>
    where
        N::Value: Scalar,
    {
        Expression(Apply(Cast(PhantomData), self.0))
    }

    /// One component of its vectors, or one row of its matrices.
    pub fn component<V: Value>(self, position: usize) -> Expression<impl Formula<D, Value = V>, D>
    where
        N::Value: Compound,
        Pick: Function<(N::Value, usize), Output = V>,
    {
        Expression(Component(self.0, Parameter::new(position)))
    }
}

impl<T: Element, const D: usize> Field<T, D> {
    /// The expression for its numbers in another type, converted as `as` does.
    pub fn cast<To: Scalar>(&self) -> Expression<impl Formula<D, Value = To>, D>
    where
        T: Scalar,
    {
        self.into_expression().cast()
    }

    /// The expression for one component of its vectors, or one row of its matrices.
    pub fn component<V: Value>(&self, position: usize) -> Expression<impl Formula<D, Value = V>, D>
    where
        T: Compound,
        Pick: Function<(T, usize), Output = V>,
    {
        self.into_expression().component(position)
    }
}

impl<const D: usize> Layout<D> {
    /// The expression for the place in space of each point.
    pub fn positions<T: Real>(&self) -> Expression<impl Formula<D, Value = Vector<T, D>>, D> {
        Expression(Positions::of(self))
    }
}

//! The functions that act on each point of an expression.

use halofield_macros::kernel_fn;

use super::evaluator::Function;
use super::function::{self as of, define, described, functions};
use super::node::{Apply, Node};
use super::{Expression, Formula, IntoExpression};
use crate::kernel::probe::Description;
use crate::kernel::scalar::Real;
use crate::kernel::value::Value;

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident $Function:path;)*) => {$(
        $(#[$doc])*
        pub fn $name<A: IntoExpression<D>, V: Value, const D: usize>(x: A) -> Expression<impl Formula<D, Value = V>, D>
        where
            $Function: Function<A::Value, Output = V>,
        {
            Expression(Apply($Function, x.into_expression().0))
        }
    )*};
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident($a:ident, $b:ident) $Function:path;)*) => {$(
        $(#[$doc])*
        pub fn $name<A: IntoExpression<D>, B: IntoExpression<D>, V: Value, const D: usize>(
            $a: A,
            $b: B,
        ) -> Expression<impl Formula<D, Value = V>, D>
        where
            $Function: Function<(A::Value, B::Value), Output = V>,
        {
            Expression(Apply($Function, ($a.into_expression().0, $b.into_expression().0)))
        }
    )*};
}

macro_rules! ternary {
    ($($(#[$doc:meta])* $name:ident($a:ident, $b:ident, $c:ident) $Function:path;)*) => {$(
        $(#[$doc])*
        pub fn $name<A: IntoExpression<D>, B: IntoExpression<D>, C: IntoExpression<D>, V: Value, const D: usize>(
            $a: A,
            $b: B,
            $c: C,
        ) -> Expression<impl Formula<D, Value = V>, D>
        where
            $Function: Function<(A::Value, (B::Value, C::Value)), Output = V>,
        {
            let rest = ($b.into_expression().0, $c.into_expression().0);
            Expression(Apply($Function, ($a.into_expression().0, rest)))
        }
    )*};
}

/// The methods of floats that keep their names.
macro_rules! float_methods {
    ($($name:ident $Function:ident),*; $($name2:ident $Function2:ident),*) => {
        mod float {
            use super::*;

            functions! {
                $($Function { [T: Real] x: T => T { x.$name() } })*
                $($Function2 { [T: Real] (a, b): (T, T) => T { a.$name2(b) } })*
            }
        }

        unary! {$(
            #[doc = concat!("`x.", stringify!($name), "()` at each point.")]
            $name float::$Function;
        )*}

        binary! {$(
            #[doc = concat!("`a.", stringify!($name2), "(b)` at each point.")]
            $name2(a, b) float::$Function2;
        )*}
    };
}

float_methods! {
    sqrt Sqrt, cbrt Cbrt, exp2 Exp2, exp_m1 ExpM1, ln Ln, log2 Log2, log10 Log10, ln_1p Ln1p,
    erf Erf, sin Sin, cos Cos, tan Tan, asin Asin, acos Acos, atan Atan, sinh Sinh, cosh Cosh,
    tanh Tanh, asinh Asinh, acosh Acosh, atanh Atanh, floor Floor, ceil Ceil, round Round,
    trunc Trunc, fract Fract, signum Signum;
    powf Powf, hypot Hypot, atan2 Atan2, copysign Copysign
}

unary! {
    /// The size of a number, or the length of a vector.
    abs of::Abs;
    /// The square of [`abs`].
    abs_sqr of::AbsSquared;
    /// The exponential of a real or complex number.
    exp of::Exp;
    /// Where a float is NaN.
    is_nan of::IsNan;
    /// Where a float is neither NaN nor infinite.
    is_finite of::IsFinite;
    /// The real part.
    re of::Re;
    /// The imaginary part.
    im of::Im;
    /// The angle of a complex number.
    arg of::Arg;
    /// The complex conjugate.
    conj of::Conj;
}

binary! {
    /// A float to a whole power, given as an `i32`.
    powi(x, exponent) of::Powi;
    /// The lesser number at each point. A NaN loses against a number.
    min(a, b) of::Least;
    /// The greater number at each point. A NaN loses against a number.
    max(a, b) of::Greatest;
    /// The scalar product of vectors. Of complex numbers, the first is conjugated.
    dot(a, b) of::Dot;
    /// The vector product, which for two components is a number.
    cross(a, b) of::Cross;
    /// The complex number with these parts.
    complex(re, im) of::ToComplex;
    /// Where `a < b`.
    less(a, b) of::Less;
    /// Where `a <= b`.
    less_or_equal(a, b) of::LessOrEqual;
    /// Where `a > b`.
    greater(a, b) of::Greater;
    /// Where `a >= b`.
    greater_or_equal(a, b) of::GreaterOrEqual;
    /// Where `a == b`.
    equal(a, b) of::Equal;
    /// Where `a != b`.
    not_equal(a, b) of::NotEqual;
}

ternary! {
    /// `then` where the condition holds, and `otherwise` elsewhere. Both are computed, but a NaN
    /// in the one that is not chosen does no harm.
    select(condition, then, otherwise) of::Select;
    /// `x`, kept between two bounds.
    clamp(x, low, high) of::Clamp;
}

/// What [`vector`] takes.
#[diagnostic::on_unimplemented(
    message = "a vector is made from an array, or a tuple of two or three, of expressions"
)]
pub trait Components<const D: usize> {
    /// All of them as one formula.
    type Joined: Node<D>;

    /// Joins them.
    fn joined(self) -> Self::Joined;
}

impl<A: IntoExpression<D>, const N: usize, const D: usize> Components<D> for [A; N]
where
    [A::Formula; N]: Node<D>,
{
    type Joined = [A::Formula; N];

    fn joined(self) -> Self::Joined {
        self.map(|part| part.into_expression().0)
    }
}

impl<A: IntoExpression<D>, B: IntoExpression<D>, const D: usize> Components<D> for (A, B) {
    type Joined = (A::Formula, B::Formula);

    fn joined(self) -> Self::Joined {
        (self.0.into_expression().0, self.1.into_expression().0)
    }
}

impl<A: IntoExpression<D>, B: IntoExpression<D>, C: IntoExpression<D>, const D: usize> Components<D>
    for (A, B, C)
{
    type Joined = (A::Formula, (B::Formula, C::Formula));

    fn joined(self) -> Self::Joined {
        (self.0.into_expression().0, (self.1, self.2).joined())
    }
}

/// The vector with these components: an array of like expressions, or a tuple of two or three.
pub fn vector<C: Components<D>, V: Value, const D: usize>(
    components: C,
) -> Expression<impl Formula<D, Value = V>, D>
where
    of::ToVector: Function<<C::Joined as Node<D>>::Value, Output = V>,
{
    Expression(Apply(of::ToVector, components.joined()))
}

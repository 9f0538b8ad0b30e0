//! What formulas compute at a point, in the kernel language.

use std::marker::PhantomData;
use std::ops;

use halofield_macros::kernel_fn;
use num_complex::Complex;

use super::Linear;
use super::evaluator::Function;
use crate::kernel::probe::{Called, Description, Helper, Probe};
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::{Element, Value};
use crate::kernel::vector::Vector;
use crate::layout::Index;

/// The description of the helper that `call` calls, whose generic arguments rustc so infers.
pub(super) fn described<H: Helper, A, R>(_call: impl Fn(Probe<Called<H>>, A) -> R) -> Description {
    H::describe()
}

/// Implements [`Function`] for a type and one type of argument.
macro_rules! define {
    ($Name:ty: [$($generics:tt)*] $pattern:tt: $A:ty => $Output:ty { $($body:tt)* }) => {
        const _: () = {
            #[kernel_fn]
            fn function<$($generics)*>($pattern: $A) -> $Output { $($body)* }

            impl<$($generics)*> Function<$A> for $Name {
                type Output = $Output;

                #[inline(always)]
                fn call(argument: $A) -> $Output {
                    function(argument)
                }

                fn describe() -> Description {
                    described(|probe, argument: $A| -> $Output { function::call(probe, argument) })
                }
            }
        };
    };
}
pub(super) use define;

/// Declares a type for each function, and defines it for each type of argument.
macro_rules! functions {
    ($($Name:ident { $($generics:tt $pattern:tt: $A:ty => $Output:ty { $($body:tt)* })* })*) => {$(
        #[allow(missing_docs, unreachable_pub)]
        #[derive(Clone, Copy)]
        pub struct $Name;

        $(define!($Name: $generics $pattern: $A => $Output { $($body)* });)*
    )*};
}
pub(super) use functions;

macro_rules! arithmetic {
    ($($Name:ident $sign:tt)*) => {$(functions! {
        $Name {
            [T: Scalar] (a, b): (T, T) => T { a $sign b }
            [T: Scalar, const N: usize] (a, b): (Vector<T, N>, Vector<T, N>) => Vector<T, N> { a $sign b }
            [T: Real] (a, b): (Complex<T>, Complex<T>) => Complex<T> { a $sign b }
            [T: Real] (a, b): (Complex<T>, T) => Complex<T> { a $sign b }
        }
    })*};
}

arithmetic!(Add + Subtract - Multiply * Divide /);

define!(Add: [T: Real] (a, b): (T, Complex<T>) => Complex<T> { b + a });
define!(Subtract: [T: Real] (a, b): (T, Complex<T>) => Complex<T> { Complex::new(a - b.re, -b.im) });
define!(Multiply: [T: Real] (a, b): (T, Complex<T>) => Complex<T> { b * a });
define!(Divide: [T: Real] (a, b): (T, Complex<T>) => Complex<T> { Complex::new(a, T::of(0)) / b });
define!(Multiply: [T: Scalar, const N: usize] (a, b): (T, Vector<T, N>) => Vector<T, N> { b * a });
define!(Multiply: [T: Scalar, const N: usize] (a, b): (Vector<T, N>, T) => Vector<T, N> { a * b });
define!(Divide: [T: Scalar, const N: usize] (a, b): (Vector<T, N>, T) => Vector<T, N> { a / b });

macro_rules! comparisons {
    ($($Name:ident $sign:tt)*) => {
        functions! { $($Name { [T: Scalar] (a, b): (T, T) => bool { a $sign b } })* }
    };
}

comparisons!(Less < LessOrEqual <= Greater > GreaterOrEqual >= Equal == NotEqual !=);

functions! {
    Negate { [V: Value + ops::Neg<Output = V>] x: V => V { -x } }
    And { [] (a, b): (bool, bool) => bool { a & b } }
    Or { [] (a, b): (bool, bool) => bool { a | b } }
    Not { [] x: bool => bool { !x } }
    Count { [] x: bool => u64 { x as u64 } }
    Select { [V: Value] (condition, (a, b)): (bool, (V, V)) => V { if condition { a } else { b } } }
    Least { [T: Scalar] (a, b): (T, T) => T { a.min(b) } }
    Greatest { [T: Scalar] (a, b): (T, T) => T { a.max(b) } }
    Clamp { [T: Scalar] (x, (low, high)): (T, (T, T)) => T { x.clamp(low, high) } }
    Abs {
        [T: Scalar] x: T => T { x.abs() }
        [T: Real, const N: usize] v: Vector<T, N> => T { v.norm() }
        [T: Real] z: Complex<T> => T { z.norm() }
    }
    AbsSquared {
        [T: Scalar] x: T => T { x * x }
        [T: Scalar, const N: usize] v: Vector<T, N> => T { v.norm_sqr() }
        [T: Real] z: Complex<T> => T { z.norm_sqr() }
    }
    Dot {
        [T: Scalar] (a, b): (T, T) => T { a * b }
        [T: Scalar, const N: usize] (a, b): (Vector<T, N>, Vector<T, N>) => T { a.dot(b) }
        [T: Real] (a, b): (Complex<T>, Complex<T>) => Complex<T> { a.conj() * b }
    }
    Cross {
        [T: Scalar] (a, b): (Vector<T, 3>, Vector<T, 3>) => Vector<T, 3> { a.cross(b) }
        [T: Scalar] (a, b): (Vector<T, 2>, Vector<T, 2>) => T { a[0] * b[1] - a[1] * b[0] }
    }
    Exp {
        [T: Real] x: T => T { x.exp() }
        [T: Real] z: Complex<T> => Complex<T> { z.exp() }
    }
    Powi { [T: Real] (x, n): (T, i32) => T { x.powi(n) } }
    IsNan { [T: Real] x: T => bool { x.is_nan() } }
    IsFinite { [T: Real] x: T => bool { x.is_finite() } }
    Re { [T: Real] z: Complex<T> => T { z.re } }
    Im { [T: Real] z: Complex<T> => T { z.im } }
    Arg { [T: Real] z: Complex<T> => T { z.arg() } }
    Conj { [T: Real] z: Complex<T> => Complex<T> { z.conj() } }
    ToComplex { [T: Real] (re, im): (T, T) => Complex<T> { Complex::new(re, im) } }
    ToVector {
        [T: Scalar, const N: usize] parts: [T; N] => Vector<T, N> { Vector(parts) }
        [T: Scalar] (x, y): (T, T) => Vector<T, 2> { Vector([x, y]) }
        [T: Scalar] (x, (y, z)): (T, (T, T)) => Vector<T, 3> { Vector([x, y, z]) }
    }
    ToArray { [T: Scalar, const N: usize] v: Vector<T, N> => [T; N] { v.0 } }
    Pick {
        [T: Scalar, const N: usize] (v, n): (Vector<T, N>, usize) => T { pick(v.0, n) }
        [T: Element, const N: usize] (parts, n): ([T; N], usize) => T { pick(parts, n) }
    }
    Locate {
        [T: Real, const D: usize] (index, axes): (Index<D>, [[T; 3]; D]) => Vector<T, D> {
            let mut position = [T::of(0); D];
            for axis in 0..D {
                let [origin, offset, spacing] = axes[axis];
                position[axis] = origin + (T::of(index[axis]) + offset) * spacing;
            }
            Vector(position)
        }
    }

    // For code that is generic over what it differentiates.
    Plus { [V: Linear] (a, b): (V, V) => V { a + b } }
    Minus { [V: Linear] (a, b): (V, V) => V { a - b } }
    Times { [V: Linear] (a, b): (V, V::Component) => V { a * b } }
}

/// Choices stay in registers, where an index that is not constant would go through memory.
#[kernel_fn]
fn pick<T: Value, const N: usize>(parts: [T; N], position: usize) -> T {
    let mut part = parts[0];
    for other in 1..N {
        part = if other == position { parts[other] } else { part };
    }
    part
}

/// Converts as `as` does.
#[derive(Clone, Copy)]
pub(super) struct Cast<To>(pub(super) PhantomData<To>);

define!(Cast<To>: [From: Scalar, To: Scalar] x: From => To { To::of(x) });

//! The operations whose integer results the reach analysis follows.
//!
//! The macros call these in place of the methods of the same name. A method call could resolve to
//! a user's own trait, and then the body would not be what its description says.
#![allow(missing_docs)]

use num_complex::Complex;

use super::scalar::{Real, Scalar, Widest};
use super::value::Value;
use super::vector::Vector;
use crate::layout::Index;

#[inline(always)]
fn is_float<T: Scalar>() -> bool {
    T::SCALAR_TYPE.is_float()
}

/// As in the standard library, a NaN loses against a number.
#[inline(always)]
#[allow(clippy::eq_op)]
pub fn min<T: Scalar>(a: T, b: T) -> T {
    if b < a || (is_float::<T>() && a != a) { b } else { a }
}

#[inline(always)]
#[allow(clippy::eq_op)]
pub fn max<T: Scalar>(a: T, b: T) -> T {
    if b > a || (is_float::<T>() && a != a) { b } else { a }
}

/// As in the standard library, a NaN stays.
#[inline(always)]
pub fn clamp<T: Scalar>(value: T, low: T, high: T) -> T {
    let raised = if value < low { low } else { value };
    if raised > high { high } else { raised }
}

#[inline(always)]
pub fn abs<T: Scalar>(value: T) -> T {
    match value.widest() {
        Widest::Signed(number) => T::of(number.wrapping_abs()),
        Widest::Unsigned(_) => value,
        Widest::Float(number) => T::of(number.abs()),
    }
}

#[inline(always)]
pub fn up<const D: usize>(index: Index<D>, axis: usize) -> Index<D> {
    index.up(axis)
}

#[inline(always)]
pub fn down<const D: usize>(index: Index<D>, axis: usize) -> Index<D> {
    index.down(axis)
}

#[inline(always)]
pub fn shifted<const D: usize>(index: Index<D>, axis: usize, distance: i64) -> Index<D> {
    index.shifted(axis, distance)
}

// A constructor's path, as the user wrote it, comes first and only serves type inference.

#[inline(always)]
pub fn of<Source: Scalar, T: Scalar>(_: impl Fn(Source) -> T, number: Source) -> T {
    T::of(number)
}

#[inline(always)]
pub fn index<const D: usize>(_: impl Fn([i64; D]) -> Index<D>, components: [i64; D]) -> Index<D> {
    Index(components)
}

#[inline(always)]
pub fn index_splat<const D: usize>(_: impl Fn(i64) -> Index<D>, value: i64) -> Index<D> {
    Index::splat(value)
}

#[inline(always)]
pub fn vector<T: Scalar, const N: usize>(
    _: impl Fn([T; N]) -> Vector<T, N>,
    components: [T; N],
) -> Vector<T, N> {
    Vector(components)
}

#[inline(always)]
pub fn vector_splat<T: Scalar, const N: usize>(
    _: impl Fn(T) -> Vector<T, N>,
    value: T,
) -> Vector<T, N> {
    Vector::splat(value)
}

#[inline(always)]
pub fn complex<T: Real>(_: impl Fn(T, T) -> Complex<T>, re: T, im: T) -> Complex<T> {
    Complex::new(re, im)
}

/// The receiver of a method that the language has only for plain numbers. The macros call this as
/// a method, so that a reference to a number passes too.
pub trait PlainNumber: Scalar {
    #[inline(always)]
    fn __as_plain_number(self) -> Self {
        self
    }
}

impl<T: Scalar> PlainNumber for T {}

/// A method's argument, which so cannot be a reference.
#[inline(always)]
pub fn value<V: Value>(value: V) -> V {
    value
}

/// The constant `in_place`, where the compiler can fold it, with the type of its captured copy.
#[inline(always)]
pub fn constant<V: Value>(_captured: V, in_place: V) -> V {
    in_place
}

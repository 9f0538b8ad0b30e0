//! The operations whose integer results the reach analysis follows.
//!
//! The macros call these in place of the methods of the same name. A method call could resolve to
//! a user's own trait, and then the body would not be what its description says.
#![allow(missing_docs)]

use std::mem::MaybeUninit;
use std::ops::AddAssign;

use num_complex::Complex;

use super::scalar::{Real, Scalar, Widest};
use super::unroll::count_to;
pub use super::unroll::{for_constant, for_few, turn_of};
use super::value::{Element, Value};
use super::vector::Vector;
use crate::layout::Index;

/// The receiver of a method that acts on a number, or on each of a vector's.
pub trait Numbers: Value {
    type Each: PlainNumber;

    fn __zip(self, other: Self, join: impl Fn(Self::Each, Self::Each) -> Self::Each) -> Self;

    /// The macros call this as a method, so that a reference passes too.
    #[inline(always)]
    fn __as_numbers(self) -> Self {
        self
    }
}

impl<T: PlainNumber> Numbers for T {
    type Each = T;

    #[inline(always)]
    fn __zip(self, other: T, join: impl Fn(T, T) -> T) -> T {
        join(self, other)
    }
}

impl<T: Scalar, const N: usize> Numbers for Vector<T, N> {
    type Each = T;

    #[inline(always)]
    fn __zip(self, other: Self, join: impl Fn(T, T) -> T) -> Self {
        zip(self, other, join)
    }
}

/// Joins two elements, component by component.
#[inline(always)]
pub fn zip<V: Element>(
    mut left: V,
    right: V,
    join: impl Fn(V::Component, V::Component) -> V::Component,
) -> V {
    let count = size_of::<V>() / size_of::<V::Component>();
    let own = (&raw mut left).cast::<V::Component>();
    let other = (&raw const right).cast::<V::Component>();
    for component in 0..count {
        // SAFETY: an element is so many components and nothing else.
        unsafe { *own.add(component) = join(*own.add(component), *other.add(component)) };
    }
    left
}

/// As in the standard library, a NaN loses against a number.
#[inline(always)]
#[allow(clippy::eq_op)]
pub fn min<V: Numbers>(a: V, b: V) -> V {
    a.__zip(
        b,
        #[inline(always)]
        |a, b| if b < a || a != a { b } else { a },
    )
}

#[inline(always)]
#[allow(clippy::eq_op)]
pub fn max<V: Numbers>(a: V, b: V) -> V {
    a.__zip(
        b,
        #[inline(always)]
        |a, b| if b > a || a != a { b } else { a },
    )
}

/// As in the standard library, a NaN stays.
#[inline(always)]
pub fn clamp<T: PlainNumber>(value: T, low: T, high: T) -> T {
    let raised = if value < low { low } else { value };
    if raised > high { high } else { raised }
}

#[inline(always)]
pub fn abs<V: Numbers>(value: V) -> V {
    value.__zip(
        value,
        #[inline(always)]
        |value, _| value.__magnitude(),
    )
}

#[inline(always)]
pub fn up<const D: usize>(index: Index<D>, axis: usize) -> Index<D> {
    shifted(index, axis, 1)
}

#[inline(always)]
pub fn down<const D: usize>(index: Index<D>, axis: usize) -> Index<D> {
    shifted(index, axis, -1)
}

#[inline(always)]
pub fn shifted<const D: usize>(index: Index<D>, axis: usize, distance: i64) -> Index<D> {
    // With a variable axis, the index would otherwise have to be in memory.
    let _ = index[axis];
    Index::from_fn(
        #[inline(always)]
        |own| index[own] + if own == axis { distance } else { 0 },
    )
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

/// What `From` may convert, since no user can give it another meaning.
#[diagnostic::on_unimplemented(message = "a kernel converts only numbers and `bool` with `from`")]
pub trait Primitive {}

impl<T: PlainNumber> Primitive for T {}
impl Primitive for bool {}

#[inline(always)]
pub fn from<T: PlainNumber + From<Source>, Source: Primitive>(number: Source) -> T {
    T::from(number)
}

/// Unlike the standard library's, this is always inlined.
#[inline(always)]
pub(crate) fn array<T, const N: usize>(mut item: impl FnMut(usize) -> T) -> [T; N] {
    let mut items = MaybeUninit::<[T; N]>::uninit();
    count_to::<N>(
        #[inline(always)]
        // SAFETY: the position is in the array.
        |position| unsafe { items.as_mut_ptr().cast::<T>().add(position).write(item(position)) },
    );
    // SAFETY: all have been written.
    unsafe { items.assume_init() }
}

#[inline(always)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(
    item: F,
    _: impl Fn(F) -> [T; N],
) -> [T; N] {
    array(item)
}

#[inline(always)]
pub fn map<T: Copy, U, const N: usize>(items: &[T; N], mut change: impl FnMut(T) -> U) -> [U; N] {
    array(
        #[inline(always)]
        |position| change(items[position]),
    )
}

#[inline(always)]
pub fn len<T, const N: usize>(_: &[T; N]) -> usize {
    N
}

#[inline(always)]
pub fn items<T, const N: usize>(items: &[T; N]) -> std::slice::Iter<'_, T> {
    items.iter()
}

/// A number, or a reference to one.
#[diagnostic::on_unimplemented(message = "a kernel's `sum` adds plain numbers, not `{Self}`")]
pub trait Summand<T> {
    fn number(self) -> T;
}

impl<T: PlainNumber> Summand<T> for T {
    #[inline(always)]
    fn number(self) -> T {
        self
    }
}

impl<T: PlainNumber> Summand<T> for &T {
    #[inline(always)]
    fn number(self) -> T {
        *self
    }
}

/// As in the standard library, it starts from the zero that changes no float.
#[inline(always)]
pub fn sum<T: PlainNumber>(items: impl Iterator<Item: Summand<T>>) -> T {
    let mut total = T::__of(-0.0);
    for item in items {
        total += item.number();
    }
    total
}

#[inline(always)]
pub fn swap<T: Value, const N: usize>(items: &mut [T; N], one: usize, other: usize) {
    (items[one], items[other]) = (items[other], items[one]);
}

/// Lets a closure have an attribute.
#[inline(always)]
pub fn closure<F>(closure: F) -> F {
    closure
}

/// The macros call this as a method, so that a reference passes too.
pub trait Shown: Value {
    #[inline(always)]
    fn __as_value(self) -> Self {
        self
    }
}

impl<V: Value> Shown for V {}

/// The members of a struct in a field have one type of number.
#[diagnostic::on_unimplemented(
    message = "an element's members have one type of number, but this one has `{Self}` and the first `{First}`",
    note = "keep this member in a field of its own"
)]
pub trait SameNumber<First> {}

impl<T> SameNumber<T> for T {}

pub fn same_numbers<First: Element, Other: Element<Component: SameNumber<First::Component>>>() {}

/// The receiver of a method that the language has only for plain numbers. The macros call this as
/// a method, so that a reference to a number passes too.
pub trait PlainNumber: Value + PartialOrd + AddAssign {
    fn __of(number: f64) -> Self;

    #[inline(always)]
    fn __magnitude(self) -> Self {
        self
    }

    #[inline(always)]
    fn __as_plain_number(self) -> Self {
        self
    }
}

impl<T: Scalar> PlainNumber for T {
    #[inline(always)]
    fn __of(number: f64) -> T {
        T::of(number)
    }

    #[inline(always)]
    fn __magnitude(self) -> T {
        match self.widest() {
            Widest::Signed(number) => T::of(number.wrapping_abs()),
            Widest::Unsigned(_) => self,
            Widest::Float(number) => T::of(number.abs()),
        }
    }
}

impl PlainNumber for u8 {
    #[inline(always)]
    fn __of(number: f64) -> Self {
        number as Self
    }
}

impl PlainNumber for u16 {
    #[inline(always)]
    fn __of(number: f64) -> Self {
        number as Self
    }
}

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

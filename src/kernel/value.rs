//! The types that a kernel may hold, and their description.

use std::fmt::Debug;

use bytemuck::{NoUninit, Pod, Zeroable};
use num_complex::Complex;
use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingSub};

use super::scalar::{Real, Scalar, ScalarType};
use super::vector::Vector;
use crate::layout::Index;

pub(crate) mod sealed {
    /// # Safety
    /// The value's `TYPE` must describe it: reads are left unchecked on its word.
    pub unsafe trait Sealed {}
}
use sealed::Sealed;

/// The kinds of value that are made of several others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Shape {
    Array,
    Vector,
    Complex,
    Index,
    Tuple,
    Struct(&'static StructShape),
    /// Its one part is the discriminant.
    Enum(&'static [(&'static str, i32)]),
}

/// What a derive knows of a struct, besides the types of its members.
#[derive(Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct StructShape {
    pub name: &'static str,
    pub members: &'static [&'static str],
    /// The derive has given it the operators of a vector space.
    pub has_arithmetic: bool,
}

impl Shape {
    /// The position of the part with this name.
    pub(crate) fn member(self, name: &str) -> Option<usize> {
        let names = match self {
            Self::Struct(shape) => shape.members,
            Self::Complex => &["re", "im"],
            _ => &[],
        };
        names.iter().position(|&known| known == name)
    }

    /// Whether users can give it operators of their own, which no description would know.
    pub(crate) fn is_users(self) -> bool {
        matches!(self, Self::Struct(_) | Self::Enum(_))
    }
}

/// A type of the kernel language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Scalar(ScalarType),
    /// So many parts of one type.
    Repeated(Shape, &'static Type, usize),
    /// A tuple or a struct.
    Members(Shape, &'static [Type]),
}

impl Type {
    /// The types of the scalars inside, in the order of [`Value::put_words`].
    pub(crate) fn scalars(&self) -> Vec<ScalarType> {
        match *self {
            Self::Scalar(scalar) => vec![scalar],
            Self::Repeated(_, part, count) => part.scalars().repeat(count),
            Self::Members(_, parts) => parts.iter().flat_map(Self::scalars).collect(),
        }
    }

    pub(crate) fn scalar_count(&self) -> usize {
        match *self {
            Self::Scalar(_) => 1,
            Self::Repeated(_, part, count) => part.scalar_count() * count,
            Self::Members(_, parts) => parts.iter().map(Self::scalar_count).sum(),
        }
    }

    /// The one scalar type of a [`CellValue`], and how many it holds.
    pub(crate) fn components(&self) -> (ScalarType, usize) {
        match *self {
            Self::Scalar(scalar) => (scalar, 1),
            Self::Repeated(_, part, count) => {
                let (scalar, components) = part.components();
                (scalar, components * count)
            }
            Self::Members(_, parts) => (parts[0].components().0, self.scalar_count()),
        }
    }

    /// The size of a [`CellValue`] in memory.
    pub(crate) fn bytes(&self) -> usize {
        let (scalar, components) = self.components();
        scalar.bytes() * components
    }

    /// The number, `bool` or enum that a [`CellValue`] is made of.
    #[cfg(any(feature = "checkpoint", feature = "npy"))]
    pub(crate) const fn innermost(&self) -> &Self {
        match self {
            Self::Scalar(_) | Self::Repeated(Shape::Enum(_), ..) => self,
            Self::Repeated(_, part, _) => part.innermost(),
            Self::Members(_, parts) => parts[0].innermost(),
        }
    }

    /// Whether a component of a [`CellValue`] can be this `number`, which fits its size.
    #[cfg(any(feature = "checkpoint", feature = "npy"))]
    #[inline]
    pub(crate) fn allows(&self, number: u64) -> bool {
        match self.innermost() {
            Self::Scalar(ScalarType::Bool) => number <= 1,
            Self::Repeated(Shape::Enum(variants), ..) => {
                variants.iter().any(|&(_, discriminant)| discriminant as u64 == number)
            }
            _ => true,
        }
    }
}

/// What a kernel can hold in a variable, capture or return: a [`Scalar`], `u8`, `u16`, `bool`, [`Vector`],
/// [`Complex`] or [`Index`], an array or tuple of these, or a struct or enum that
/// [derives it](macro@crate::Value).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value of the kernel language",
    note = "kernels hold f32, f64, u8, u16, i32, u32, i64, u64, isize, usize, bool, Vector, \
            Complex, Index, and arrays and tuples of them",
    note = "give a struct or a plain enum of your own `#[derive(Value)]`",
    note = "index a field as `u[i]`, or pass it to a `#[kernel_fn]` as `&u`"
)]
pub trait Value: Sealed + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const TYPE: Type;

    /// Gives the bits of each scalar, zero-extended to one word.
    #[doc(hidden)]
    fn put_words(&self, put: &mut impl FnMut(u64));

    #[doc(hidden)]
    fn take_words(words: &mut impl Iterator<Item = u64>) -> Self;
}

/// What a cell of a field or an array can hold: an [`Element`]; `bool`, `u8`, `u16` or an array of
/// one of those; or an enum that [derives `Element`](macro@crate::Element).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the cell of a field or of an array in a kernel",
    note = "cells are f32, f64, u8, u16, i32, u32, i64, u64, isize, usize, bool, Complex, Vector, \
            and arrays of them",
    note = "give a struct or a plain enum of your own `#[derive(Element)]`"
)]
pub trait CellValue: Value + NoUninit + Zeroable + PartialEq + Debug {
    /// The unsigned integer with the size of each of its components.
    #[doc(hidden)]
    type Bits: Bits;
}

/// An unsigned integer.
pub trait Bits: Pod + PrimInt + WrappingAdd + WrappingSub + AsPrimitive<u64> + Send + Sync {
    /// The low bits of `word`.
    fn of_word(word: u64) -> Self;
}

impl<T: Pod + PrimInt + WrappingAdd + WrappingSub + AsPrimitive<u64> + Send + Sync> Bits for T
where
    u64: AsPrimitive<T>,
{
    #[inline(always)]
    fn of_word(word: u64) -> Self {
        word.as_()
    }
}

/// The memory of `cells`, for writing.
///
/// # Safety
/// What is written must be valid cells, such as a copy of others.
pub(crate) unsafe fn bytes_mut<T: CellValue>(cells: &mut [T]) -> &mut [u8] {
    // SAFETY: they have no padding, and the caller vouches for the rest.
    unsafe { std::slice::from_raw_parts_mut(cells.as_mut_ptr().cast(), size_of_val(cells)) }
}

/// A cell that is made of numbers that add up, and so can also be a particle's attribute, a sum or a
/// term of a formula: a [`Scalar`], a [`Complex`] number, a [`Vector`], an array of these, or a struct
/// that [derives it](macro@crate::Element).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element, which is made of numbers of 32 or 64 bits",
    note = "elements are f32, f64, i32, u32, i64, u64, isize, usize, Complex, Vector, and arrays \
            of them",
    note = "give a struct of your own `#[derive(Element)]`, and cast bool, u8, u16 or an enum `as u32`"
)]
pub trait Element: CellValue + Pod {
    /// The numbers that it is made of.
    type Component: Scalar;
}

pub(crate) fn words_of<V: Value>(value: &V) -> Vec<u64> {
    let mut words = Vec::new();
    value.put_words(&mut |word| words.push(word));
    words
}

pub(crate) fn from_words<V: Value>(words: &[u64]) -> V {
    V::take_words(&mut words.iter().copied())
}

/// Overwrites the start of `words` with `value`.
pub(crate) fn store_words<V: Value>(value: &V, words: &mut [u64]) {
    let mut next = 0;
    value.put_words(&mut |word| {
        words[next] = word;
        next += 1;
    });
}

// SAFETY: it is one scalar.
unsafe impl Sealed for bool {}

impl Value for bool {
    const TYPE: Type = Type::Scalar(ScalarType::Bool);

    fn put_words(&self, put: &mut impl FnMut(u64)) {
        put((*self).into());
    }

    fn take_words(words: &mut impl Iterator<Item = u64>) -> Self {
        words.next().is_some_and(|word| word != 0)
    }
}

impl CellValue for bool {
    type Bits = u8;
}

macro_rules! repeated_value {
    ([$($generics:tt)*] $V:ty, $shape:ident of $count:tt $Part:ty, $parts:expr, $build:expr) => {
        // SAFETY: its type lists its parts in their order.
        unsafe impl<$($generics)*> Sealed for $V {}

        impl<$($generics)*> Value for $V {
            const TYPE: Type = Type::Repeated(Shape::$shape, &<$Part>::TYPE, $count);

            fn put_words(&self, put: &mut impl FnMut(u64)) {
                let parts: fn(Self) -> [$Part; $count] = $parts;
                parts(*self).iter().for_each(|part| part.put_words(put));
            }

            fn take_words(words: &mut impl Iterator<Item = u64>) -> Self {
                let build: fn([$Part; $count]) -> Self = $build;
                build(std::array::from_fn(|_| <$Part>::take_words(words)))
            }
        }
    };
}

repeated_value!([T: Value, const N: usize] [T; N], Array of N T, |array| array, |array| array);
repeated_value!([T: Scalar, const N: usize] Vector<T, N>, Vector of N T, |vector| vector.0, Vector);
repeated_value!([const D: usize] Index<D>, Index of D i64, |index| index.0, Index);
repeated_value!([T: Real] Complex<T>, Complex of 2 T, |z| [z.re, z.im], |[re, im]| Complex { re, im });

impl<T: CellValue, const N: usize> CellValue for [T; N]
where
    Self: NoUninit,
{
    type Bits = T::Bits;
}

impl<T: Scalar, const N: usize> CellValue for Vector<T, N> {
    type Bits = T::Bits;
}

impl<T: Real> CellValue for Complex<T> {
    type Bits = T::Bits;
}

impl<T: Element, const N: usize> Element for [T; N] {
    type Component = T::Component;
}

impl<T: Scalar, const N: usize> Element for Vector<T, N> {
    type Component = T;
}

impl<T: Real> Element for Complex<T> {
    type Component = T;
}

macro_rules! tuple_value {
    ($($Part:ident $Other:ident $position:tt),*) => {
        // SAFETY: as above.
        unsafe impl<$($Part: Value),*> Sealed for ($($Part,)*) {}

        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($Part: Value),*> Value for ($($Part,)*) {
            const TYPE: Type = Type::Members(Shape::Tuple, &[$($Part::TYPE),*]);

            fn put_words(&self, put: &mut impl FnMut(u64)) {
                $(self.$position.put_words(put);)*
            }

            fn take_words(words: &mut impl Iterator<Item = u64>) -> Self {
                ($($Part::take_words(words),)*)
            }
        }
    };
}

/// Calls a macro with two type names and the position of each part, for each tuple length that the library takes.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $implement!(A V0 0);
        $implement!(A V0 0, B V1 1);
        $implement!(A V0 0, B V1 1, C V2 2);
        $implement!(A V0 0, B V1 1, C V2 2, E V3 3);
        $implement!(A V0 0, B V1 1, C V2 2, E V3 3, F V4 4);
        $implement!(A V0 0, B V1 1, C V2 2, E V3 3, F V4 4, G V5 5);
        $implement!(A V0 0, B V1 1, C V2 2, E V3 3, F V4 4, G V5 5, H V6 6);
        $implement!(A V0 0, B V1 1, C V2 2, E V3 3, F V4 4, G V5 5, H V6 6, I V7 7);
    };
}
pub(crate) use for_each_tuple;

tuple_value!();
for_each_tuple!(tuple_value);

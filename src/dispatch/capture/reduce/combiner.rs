//! Reducers whose result has the type of their values.

use std::marker::PhantomData;
use std::ops;

use halofield_macros::kernel_fn;
use num_complex::Complex;
use num_traits::{One, PrimInt};

use super::Reduce;
use super::extreme::{Ordered, greater, lesser};
use crate::comm::Signature;
use crate::kernel::leaf::Leaf;
use crate::kernel::probe::{Description, Helper};
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::{Element, Value, for_each_tuple, from_words, store_words, words_of};
use crate::kernel::vector::Vector;
use crate::layout::Index;

/// A [`Reducer`](crate::Reducer) whose result has the type of its values, as scans and a team's
/// nested ranges need: any but the exact sum, `MinMax` and the locations.
pub trait Combiner<T>: Combine<T> {}

impl<C: Combine<T>, T> Combiner<T> for C {}

/// The workings of a [`Combiner`], which users cannot name: an identity and an associative join.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine two values of type `{T}` into one"
)]
pub trait Combine<T>: Sync {
    /// The value that changes nothing when it is joined.
    fn identity(&self) -> T;

    /// Two values as one.
    fn join(&self, a: T, b: T) -> T;

    /// Describes it for a GPU.
    fn leaves(&self, leaves: &mut Vec<Leaf>);

    /// That description, on its own.
    fn described(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.leaves(&mut leaves);
        leaves
    }
}

/// The sum. For floats it is fast and repeats from run to run, but its last bits depend on the
/// partition; [`ExactSum`](crate::ExactSum)'s do not.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// The product: of vectors by component, and of complex numbers as such.
#[derive(Clone, Copy, Debug)]
pub struct Product;

/// The least value, by component. It is NaN if any value is.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest value, by component. It is NaN if any value is.
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// Whether every value is true.
#[derive(Clone, Copy, Debug)]
pub struct All;

/// Whether some value is true.
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// The bits that every value has.
#[derive(Clone, Copy, Debug)]
pub struct BitAnd;

/// The bits that some value has.
#[derive(Clone, Copy, Debug)]
pub struct BitOr;

/// The bits that an odd number of the values have.
#[derive(Clone, Copy, Debug)]
pub struct BitXor;

#[kernel_fn]
fn add<T: Scalar>(a: T, b: T) -> T {
    a + b
}

#[kernel_fn]
fn multiply<T: Value + ops::Mul<Output = T>>(a: T, b: T) -> T {
    a * b
}

#[kernel_fn]
fn and<T: Value + ops::BitAnd<Output = T>>(a: T, b: T) -> T {
    a & b
}

#[kernel_fn]
fn or<T: Value + ops::BitOr<Output = T>>(a: T, b: T) -> T {
    a | b
}

#[kernel_fn]
fn xor<T: Value + ops::BitXor<Output = T>>(a: T, b: T) -> T {
    a ^ b
}

fn leaf<T: Value>(identity: T, join: Description) -> Leaf {
    Leaf::Joined { state: T::TYPE, identity: words_of(&identity), lift: None, join }
}

#[inline(always)]
pub(crate) fn components<T: Element>(value: &T) -> &[T::Component] {
    bytemuck::cast_slice(std::slice::from_ref(value))
}

#[inline(always)]
pub(crate) fn from_components<T: Element>(component: impl Fn(usize) -> T::Component) -> T {
    let mut value = T::zeroed();
    let parts: &mut [T::Component] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut value));
    // `for_each` is not always inlined, and would keep a fold from vectorising.
    for (n, part) in parts.iter_mut().enumerate() {
        *part = component(n);
    }
    value
}

macro_rules! by_component {
    ($($Reducer:ident, $identity:expr, $join:ident;)*) => {$(
        impl<T: Element> Combine<T> for $Reducer {
            #[inline(always)]
            fn identity(&self) -> T {
                from_components(|_| $identity)
            }

            #[inline(always)]
            fn join(&self, a: T, b: T) -> T {
                from_components(|n| $join(components(&a)[n], components(&b)[n]))
            }

            fn leaves(&self, leaves: &mut Vec<Leaf>) {
                let leaf = leaf::<T::Component>($identity, $join::<T::Component>::describe());
                leaves.extend(std::iter::repeat_n(leaf, T::TYPE.scalar_count()));
            }
        }
    )*};
}

by_component! {
    Sum, Scalar::of(0), add;
    Min, Ordered::greatest(), lesser;
    Max, Ordered::least(), greater;
}

macro_rules! whole {
    ($([$($generics:tt)*] $Reducer:ident, $T:ty, $identity:expr, $join:ident;)*) => {$(
        impl<$($generics)*> Combine<$T> for $Reducer {
            #[inline(always)]
            fn identity(&self) -> $T {
                $identity
            }

            #[inline(always)]
            fn join(&self, a: $T, b: $T) -> $T {
                $join(a, b)
            }

            fn leaves(&self, leaves: &mut Vec<Leaf>) {
                leaves.push(leaf::<$T>($identity, $join::<$T>::describe()));
            }
        }
    )*};
}

whole! {
    [T: Scalar] Product, T, T::one(), multiply;
    [T: Scalar, const N: usize] Product, Vector<T, N>, Vector::splat(T::one()), multiply;
    [T: Real] Product, Complex<T>, Complex::one(), multiply;
    [] All, bool, true, and;
    [] Any, bool, false, or;
    [T: Scalar + PrimInt] BitAnd, T, !T::zero(), and;
    [T: Scalar + PrimInt] BitOr, T, T::zero(), or;
    [T: Scalar + PrimInt] BitXor, T, T::zero(), xor;
}

/// The reducer that [`reducer!`](crate::reducer) makes.
#[derive(Clone)]
pub struct CustomReducer<T, Join> {
    identity: T,
    description: Description,
    join: Join,
}

/// What `reducer!` expands to.
pub fn custom_reducer<T: Value, Join: Fn(T, T) -> T + Sync>(
    identity: T,
    description: Description,
    join: Join,
) -> CustomReducer<T, Join> {
    CustomReducer { identity, description, join }
}

impl<T: Value, Join: Fn(T, T) -> T + Sync> Combine<T> for CustomReducer<T, Join> {
    #[inline(always)]
    fn identity(&self) -> T {
        self.identity
    }

    #[inline(always)]
    fn join(&self, a: T, b: T) -> T {
        (self.join)(a, b)
    }

    fn leaves(&self, leaves: &mut Vec<Leaf>) {
        leaves.push(leaf(self.identity, self.description.clone()));
    }
}

/// A combiner for one type alone, so that the type for which it is used is the one described.
#[derive(Clone, Copy)]
pub struct Fixed<C, T>(C, PhantomData<fn(T) -> T>);

impl<C, T> Fixed<C, T> {
    pub(crate) fn new(combiner: C) -> Self {
        Self(combiner, PhantomData)
    }
}

macro_rules! combine_like {
    ($([$($generics:tt)*] $Outer:ty, $outer:ident => $inner:expr;)*) => {$(
        impl<T: Value, $($generics)*> Combine<T> for $Outer {
            #[inline(always)]
            fn identity(&$outer) -> T {
                $inner.identity()
            }

            #[inline(always)]
            fn join(&$outer, a: T, b: T) -> T {
                $inner.join(a, b)
            }

            fn leaves(&$outer, leaves: &mut Vec<Leaf>) {
                $inner.leaves(leaves);
            }
        }
    )*};
}

combine_like! {
    [Join: Fn(T, T) -> T + Sync] &CustomReducer<T, Join>, self => **self;
    [C: Combine<T>] &Fixed<C, T>, self => self.0;
}

macro_rules! tuple_combiner {
    ($($Part:ident $Value:ident $position:tt),*) => {
        impl<$($Part: Combine<$Value>, $Value),*> Combine<($($Value,)*)> for ($($Part,)*) {
            #[inline(always)]
            fn identity(&self) -> ($($Value,)*) {
                ($(self.$position.identity(),)*)
            }

            #[inline(always)]
            fn join(&self, a: ($($Value,)*), b: ($($Value,)*)) -> ($($Value,)*) {
                ($(self.$position.join(a.$position, b.$position),)*)
            }

            fn leaves(&self, leaves: &mut Vec<Leaf>) {
                $(self.$position.leaves(leaves);)*
            }
        }
    };
}

for_each_tuple!(tuple_combiner);

/// Joins the values of `items` in independent lanes, which vectorise. The number of lanes is the
/// same for every instruction set, and so is the result.
#[inline(always)]
pub(crate) fn join_all<T: Value, Item>(
    combiner: &impl Combine<T>,
    items: &[Item],
    value: impl Fn(&Item) -> T,
) -> T {
    const LANES: usize = 16;
    let (blocks, rest) = items.as_chunks::<LANES>();
    let mut total = combiner.identity();
    if !blocks.is_empty() {
        let mut lanes = [total; LANES];
        for block in blocks {
            for lane in 0..LANES {
                lanes[lane] = combiner.join(lanes[lane], value(&block[lane]));
            }
        }
        for width in [8, 4, 2, 1] {
            for lane in 0..width {
                lanes[lane] = combiner.join(lanes[lane], lanes[lane + width]);
            }
        }
        total = lanes[0];
    }
    for item in rest {
        total = combiner.join(total, value(item));
    }
    total
}

macro_rules! reduce_by_combining {
    ($([$($generics:tt)*] $Reducer:ty $(, by its $description:ident)?;)*) => {$(
        impl<T: Value, $($generics)* const D: usize> Reduce<T, D> for $Reducer
        where
            Self: Combine<T>,
        {
            type Output = T;

            fn words(&self) -> usize {
                T::TYPE.scalar_count()
            }

            fn reset(&self, state: &mut [u64]) {
                store_words::<T>(&self.identity(), state);
            }

            #[inline(always)]
            fn fold<Item>(
                &self,
                state: &mut [u64],
                items: &[Item],
                value: impl Fn(&Item) -> T + Copy,
                _: impl Fn(usize) -> Index<D> + Copy,
            ) {
                store_words(&self.join(from_words(state), join_all(self, items, value)), state);
            }

            fn merge(&self, state: &mut [u64], other: &[u64]) {
                store_words::<T>(&self.join(from_words(state), from_words(other)), state);
            }

            fn finish(&self, state: &[u64]) -> T {
                from_words(state)
            }

            fn describe(&self, leaves: &mut Vec<Leaf>) {
                Combine::<T>::leaves(self, leaves);
            }

            $(fn sign(&self, call: &mut Signature) {
                call.say(" a `reducer!`").include(&self.$description);
            })?
        }
    )*};
}

reduce_by_combining! {
    [] Sum; [] Product; [] Min; [] Max; [] All; [] Any; [] BitAnd; [] BitOr; [] BitXor;
    [Join,] CustomReducer<T, Join>, by its description;
    [Join,] &CustomReducer<T, Join>, by its description;
}

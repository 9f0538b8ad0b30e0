//! Reducers.

pub(crate) mod combiner;
pub(crate) mod erased;
pub(crate) mod exact;
pub(crate) mod extreme;
pub(crate) mod superaccumulator;

use std::any::type_name;

use crate::comm::Signature;
use crate::kernel::leaf::Leaf;
use crate::kernel::value::for_each_tuple;
use crate::layout::Index;

/// A way to combine the values `T` that a kernel gives over a `D`-dimensional range.
///
/// | Reducer | Values | Result |
/// |---|---|---|
/// | [`Sum`](crate::Sum), [`Product`](crate::Product) | numbers, vectors, complex numbers | the same type |
/// | [`ExactSum`](crate::ExactSum) | the same | the same bits in any order |
/// | [`Min`](crate::Min), [`Max`](crate::Max) | numbers, vectors | the same type; NaN if any is |
/// | [`MinMax`](crate::MinMax) | numbers | both |
/// | [`MinLocation`](crate::MinLocation), [`MaxLocation`](crate::MaxLocation) | numbers | the value and its lowest index |
/// | [`All`](crate::All), [`Any`](crate::Any) | `bool` | `bool` |
/// | [`BitAnd`](crate::BitAnd), [`BitOr`](crate::BitOr), [`BitXor`](crate::BitXor) | integers | the same type |
/// | [`reducer!`](crate::reducer) | any value | the same type |
/// | a tuple of these | a tuple | a tuple |
pub trait Reducer<T, const D: usize>: Reduce<T, D> {}

impl<R: Reduce<T, D>, T, const D: usize> Reducer<T, D> for R {}

/// The workings of a [`Reducer`], which users cannot name. Its state is a list of words, which is
/// the same on every back end and travels between ranks as it is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "the kernel's last expression is the value; a tuple of reducers takes a tuple"
)]
pub trait Reduce<T, const D: usize>: Sync {
    /// The result.
    type Output;

    /// The length of the state.
    fn words(&self) -> usize;

    /// Makes `state` that of an empty range.
    fn reset(&self, state: &mut [u64]);

    /// Adds `value` of each of `items`, where the `n`-th belongs to `index(n)`.
    fn fold<Item>(
        &self,
        state: &mut [u64],
        items: &[Item],
        value: impl Fn(&Item) -> T + Copy,
        index: impl Fn(usize) -> Index<D> + Copy,
    );

    /// Adds all of `values`.
    #[inline(always)]
    fn fold_all(&self, state: &mut [u64], values: &[T], index: impl Fn(usize) -> Index<D> + Copy)
    where
        T: Copy,
    {
        self.fold(state, values, |value| *value, index);
    }

    /// Adds another state.
    fn merge(&self, state: &mut [u64], other: &[u64]);

    /// The result of a state.
    fn finish(&self, state: &[u64]) -> Self::Output;

    /// Describes it for a GPU.
    fn describe(&self, leaves: &mut Vec<Leaf>);

    /// Describes it for the other ranks.
    fn sign(&self, call: &mut Signature) {
        call.say(" ").type_name(type_name::<Self>());
    }
}

macro_rules! tuple_reducer {
    ($($Part:ident $Value:ident $position:tt),*) => {
        #[allow(unused_assignments)]
        impl<$($Part: Reduce<$Value, D>, $Value,)* const D: usize> Reduce<($($Value,)*), D> for ($($Part,)*) {
            type Output = ($($Part::Output,)*);

            fn words(&self) -> usize {
                0 $(+ self.$position.words())*
            }

            fn reset(&self, mut state: &mut [u64]) {
                $(self.$position.reset(front_mut(&mut state, self.$position.words()));)*
            }

            #[inline(always)]
            fn fold<Item>(
                &self,
                mut state: &mut [u64],
                items: &[Item],
                value: impl Fn(&Item) -> ($($Value,)*) + Copy,
                index: impl Fn(usize) -> Index<D> + Copy,
            ) {$(
                let part = front_mut(&mut state, self.$position.words());
                self.$position.fold(part, items, move |item| value(item).$position, index);
            )*}

            fn merge(&self, mut state: &mut [u64], mut other: &[u64]) {$(
                let words = self.$position.words();
                self.$position.merge(front_mut(&mut state, words), front(&mut other, words));
            )*}

            fn finish(&self, mut state: &[u64]) -> Self::Output {
                ($(self.$position.finish(front(&mut state, self.$position.words())),)*)
            }

            fn describe(&self, leaves: &mut Vec<Leaf>) {
                $(self.$position.describe(leaves);)*
            }

            fn sign(&self, call: &mut Signature) {
                $(self.$position.sign(call);)*
            }
        }
    };
}

for_each_tuple!(tuple_reducer);

fn front<'a>(words: &mut &'a [u64], count: usize) -> &'a [u64] {
    words.split_off(..count).expect("a tuple's state holds that of each part")
}

fn front_mut<'a>(words: &mut &'a mut [u64], count: usize) -> &'a mut [u64] {
    words.split_off_mut(..count).expect("a tuple's state holds that of each part")
}

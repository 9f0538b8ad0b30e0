//! The order of numbers with NaN and signed zero, and the reducers that find extremes.

use halofield_macros::kernel_fn;

use super::Reduce;
use super::combiner::{Max, Min, join_all};
use crate::kernel::leaf::Leaf;
use crate::kernel::probe::Helper;
use crate::kernel::scalar::{Scalar, ScalarType, Widest};
use crate::kernel::value::{Value, from_words, store_words, words_of};
use crate::layout::Index;

/// What the extremes need from a number, integers included.
pub(super) trait Ordered: Scalar {
    #[inline(always)]
    #[allow(clippy::eq_op, clippy::wrong_self_convention)]
    fn is_nan(self) -> bool {
        self != self
    }

    #[inline(always)]
    #[allow(clippy::wrong_self_convention)]
    fn is_sign_negative(self) -> bool {
        match (self.widest(), Self::SCALAR_TYPE) {
            (_, ScalarType::F32) => f32::of(self).is_sign_negative(),
            (Widest::Float(number), _) => number.is_sign_negative(),
            _ => self < Self::zero(),
        }
    }

    /// Casts saturate, so these are the limits of an integer too.
    #[inline(always)]
    fn least() -> Self {
        Self::of(f64::NEG_INFINITY)
    }

    #[inline(always)]
    fn greatest() -> Self {
        Self::of(f64::INFINITY)
    }
}

impl<T: Scalar> Ordered for T {}

/// A NaN wins, and -0 is below +0, so the order of the values does not matter.
#[kernel_fn]
pub(crate) fn lesser<T: Scalar>(a: T, b: T) -> T {
    let below = (b < a) | ((b == a) & b.is_sign_negative());
    if b.is_nan() | (!a.is_nan() & below) { b } else { a }
}

#[kernel_fn]
pub(crate) fn greater<T: Scalar>(a: T, b: T) -> T {
    let above = (b > a) | ((b == a) & a.is_sign_negative());
    if b.is_nan() | (!a.is_nan() & above) { b } else { a }
}

/// The least and the greatest value, as a pair.
#[derive(Clone, Copy, Debug)]
pub struct MinMax;

#[kernel_fn]
fn twice<T: Scalar>(value: T) -> (T, T) {
    (value, value)
}

#[kernel_fn]
fn widen<T: Scalar>(a: (T, T), b: (T, T)) -> (T, T) {
    (lesser(a.0, b.0), greater(a.1, b.1))
}

impl<T: Scalar, const D: usize> Reduce<T, D> for MinMax {
    type Output = (T, T);

    fn words(&self) -> usize {
        2
    }

    fn reset(&self, state: &mut [u64]) {
        store_words(&(T::greatest(), T::least()), state);
    }

    #[inline(always)]
    fn fold<Item>(
        &self,
        state: &mut [u64],
        items: &[Item],
        value: impl Fn(&Item) -> T + Copy,
        _: impl Fn(usize) -> Index<D> + Copy,
    ) {
        let ends = (join_all(&Min, items, value), join_all(&Max, items, value));
        store_words(&widen(from_words(state), ends), state);
    }

    fn merge(&self, state: &mut [u64], other: &[u64]) {
        store_words(&widen::<T>(from_words(state), from_words(other)), state);
    }

    fn finish(&self, state: &[u64]) -> (T, T) {
        from_words(state)
    }

    fn describe(&self, leaves: &mut Vec<Leaf>) {
        leaves.push(Leaf::Joined {
            state: <(T, T)>::TYPE,
            identity: words_of(&(T::greatest(), T::least())),
            lift: Some((T::TYPE, twice::<T>::describe())),
            join: widen::<T>::describe(),
        });
    }
}

/// The least value and the lowest index that has it, or `None` for an empty range. A NaN wins.
#[derive(Clone, Copy, Debug)]
pub struct MinLocation;

/// The greatest value and the lowest index that has it, or `None` for an empty range. A NaN wins.
#[derive(Clone, Copy, Debug)]
pub struct MaxLocation;

/// No range reaches this index.
const NOWHERE: i64 = i64::MAX;

#[kernel_fn]
fn located<T: Scalar, const D: usize>(value: T, index: Index<D>) -> (T, Index<D>) {
    (value, index)
}

#[kernel_fn]
fn beats<T: Scalar, const HIGHEST: bool>(a: T, b: T) -> bool {
    !b.is_nan() & (a.is_nan() | if HIGHEST { a > b } else { a < b })
}

#[kernel_fn]
fn better<T: Scalar, const D: usize, const HIGHEST: bool>(
    a: (T, Index<D>),
    b: (T, Index<D>),
) -> (T, Index<D>) {
    let mut b_is_earlier = false;
    for axis in (0..D).rev() {
        b_is_earlier = (b.1[axis] < a.1[axis]) | ((b.1[axis] == a.1[axis]) & b_is_earlier);
    }
    let b_wins = beats::<T, HIGHEST>(b.0, a.0) | (!beats::<T, HIGHEST>(a.0, b.0) & b_is_earlier);
    if b_wins { b } else { a }
}

macro_rules! location {
    ($Reducer:ident, $Extreme:ident, $highest:literal, $worst:ident) => {
        impl<T: Scalar, const D: usize> Reduce<T, D> for $Reducer {
            type Output = Option<(T, Index<D>)>;

            fn words(&self) -> usize {
                1 + D
            }

            fn reset(&self, state: &mut [u64]) {
                store_words(&(T::$worst(), Index::<D>::splat(NOWHERE)), state);
            }

            #[inline(always)]
            fn fold<Item>(
                &self,
                state: &mut [u64],
                items: &[Item],
                value: impl Fn(&Item) -> T + Copy,
                index: impl Fn(usize) -> Index<D> + Copy,
            ) {
                // Most stretches cannot win, and the vectorised search for the value shows that.
                let best = from_words::<(T, Index<D>)>(state);
                let extreme = join_all(&$Extreme, items, value);
                if !beats::<T, $highest>(best.0, extreme)
                    && let Some(n) =
                        items.iter().position(|item| !beats::<T, $highest>(extreme, value(item)))
                {
                    store_words(
                        &better::<T, D, $highest>(best, (value(&items[n]), index(n))),
                        state,
                    );
                }
            }

            fn merge(&self, state: &mut [u64], other: &[u64]) {
                store_words(&better::<T, D, $highest>(from_words(state), from_words(other)), state);
            }

            fn finish(&self, state: &[u64]) -> Self::Output {
                Some(from_words::<(T, Index<D>)>(state)).filter(|(_, index)| index[0] != NOWHERE)
            }

            fn describe(&self, leaves: &mut Vec<Leaf>) {
                leaves.push(Leaf::Joined {
                    state: <(T, Index<D>)>::TYPE,
                    identity: words_of(&(T::$worst(), Index::<D>::splat(NOWHERE))),
                    lift: Some((T::TYPE, located::<T, D>::describe())),
                    join: better::<T, D, $highest>::describe(),
                });
            }
        }
    };
}

location!(MinLocation, Min, false, greatest);
location!(MaxLocation, Max, true, least);

//! The sum that does not depend on the order of its terms.

use super::combiner::{Sum, components, from_components};
use super::superaccumulator::{self, WORDS};
use super::{Leaf, Reduce};
use crate::kernel::scalar::Scalar;
use crate::kernel::value::Element;
use crate::layout::Index;

/// The exact sum, rounded once at the end. So it has the same bits for any order of the terms,
/// any number of threads and ranks, and on every back end that is given the same terms.
///
/// ```
/// use halofield::prelude::*;
///
/// let x = vec![1e16, 1.0, -1e16];
/// assert_eq!(parallel_reduce("exact", 3, ExactSum, kernel!(|i| x[i]))?, 1.0);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ExactSum;

/// A plain sum of integers is exact already.
fn is_float<T: Element>() -> bool {
    T::Component::SCALAR_TYPE.is_float()
}

impl<T: Element, const D: usize> Reduce<T, D> for ExactSum {
    type Output = T;

    fn words(&self) -> usize {
        T::TYPE.scalar_count() * if is_float::<T>() { WORDS } else { 1 }
    }

    fn reset(&self, state: &mut [u64]) {
        state.fill(0);
    }

    #[inline(always)]
    fn fold<Item>(
        &self,
        state: &mut [u64],
        items: &[Item],
        value: impl Fn(&Item) -> T + Copy,
        index: impl Fn(usize) -> Index<D> + Copy,
    ) {
        if !is_float::<T>() {
            return Sum.fold(state, items, value, index);
        }
        for (component, sum) in state.chunks_exact_mut(WORDS).enumerate() {
            for stretch in items.chunks(STRETCH) {
                add_stretch(sum, stretch, |item| f64::of(components(&value(item))[component]));
            }
        }
    }

    fn merge(&self, state: &mut [u64], other: &[u64]) {
        if !is_float::<T>() {
            return Reduce::<T, D>::merge(&Sum, state, other);
        }
        for (sum, other) in state.chunks_exact_mut(WORDS).zip(other.chunks_exact(WORDS)) {
            superaccumulator::merge(sum, other);
        }
    }

    fn finish(&self, state: &[u64]) -> T {
        if !is_float::<T>() {
            return Reduce::<T, D>::finish(&Sum, state);
        }
        let ty = T::Component::SCALAR_TYPE;
        from_components(|n| Scalar::of(superaccumulator::round(&state[n * WORDS..], ty)))
    }

    fn describe(&self, leaves: &mut Vec<Leaf>) {
        if !is_float::<T>() {
            return Reduce::<T, D>::describe(&Sum, leaves);
        }
        leaves.extend(T::TYPE.scalars().into_iter().map(Leaf::Exact));
    }
}

/// So many slices of 51 bits fit in an `i64`.
const STRETCH: usize = 2048;

/// The bits that one level takes off each term.
const SLICE_BITS: u64 = 51;

/// Adds terms at vector speed, by cutting each into slices on a grid common to all of them.
///
/// Adding a large constant rounds a term to a multiple of that constant's last bit. The multiple
/// can be read off the sum's bits and added as an integer, and what was rounded away is exactly a
/// float, which goes to the next level. Two levels hold terms within 2^48 of the largest.
#[inline(always)]
fn add_stretch<Item>(sum: &mut [u64], items: &[Item], term: impl Fn(&Item) -> f64 + Copy) {
    let exponent = |item| (term(item).to_bits() >> 52) as u32 & 0x7ff;
    let largest = u64::from(items.iter().map(exponent).fold(0, u32::max));
    if !add_slices::<2, _>(sum, items, term, largest)
        && !add_slices::<5, _>(sum, items, term, largest)
    {
        for item in items {
            superaccumulator::add(sum, term(item));
        }
    }
}

/// Returns false, and adds nothing, if the terms do not fit in `LEVELS` slices.
#[inline(always)]
fn add_slices<const LEVELS: usize, Item>(
    sum: &mut [u64],
    items: &[Item],
    term: impl Fn(&Item) -> f64,
    largest_exponent: u64,
) -> bool {
    let top = (largest_exponent + 3).max(LEVELS as u64 * SLICE_BITS);
    if top >= 0x7ff {
        return false;
    }
    let exponents: [u64; LEVELS] = std::array::from_fn(|level| top - level as u64 * SLICE_BITS);
    // One and a half times a power of two, so that a term of either sign leaves the exponent alone.
    let constants = exponents.map(|exponent| f64::from_bits(exponent << 52 | 1 << 51));
    let (mut totals, mut left_over) = ([0u64; LEVELS], 0);
    for item in items {
        let mut rest = term(item);
        for level in 0..LEVELS {
            let shifted = rest + constants[level];
            totals[level] = totals[level].wrapping_add(shifted.to_bits());
            rest -= shifted - constants[level];
        }
        left_over |= rest.to_bits();
    }
    // Only the sign of a zero may be left.
    if left_over << 1 != 0 {
        return false;
    }
    for level in 0..LEVELS {
        let offset = constants[level].to_bits().wrapping_mul(items.len() as u64);
        let multiple = totals[level].wrapping_sub(offset) as i64;
        superaccumulator::add_scaled(sum, multiple, exponents[level] as usize - 1);
    }
    true
}

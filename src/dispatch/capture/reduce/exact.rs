//! The sum that does not depend on the order of its terms.

use std::mem::MaybeUninit;

use super::Reduce;
use super::combiner::{Sum, components, from_components};
use super::superaccumulator::{self, WORDS};
use crate::dispatch::driver::host::isa::multiversion;
use crate::kernel::leaf::Leaf;
use crate::kernel::scalar::{Scalar, ScalarType};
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
        if const { size_of::<T>() == size_of::<T::Component>() } {
            add_components(state, items, value);
        } else {
            add_strided(state, items, value);
        }
    }

    #[inline(always)]
    fn fold_all(&self, state: &mut [u64], values: &[T], index: impl Fn(usize) -> Index<D> + Copy) {
        if const { size_of::<T>() == 8 && matches!(T::Component::SCALAR_TYPE, ScalarType::F64) } {
            add_terms(state, bytemuck::cast_slice(values));
        } else {
            self.fold(state, values, |value| *value, index);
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

#[inline(always)]
fn add_components<T: Element, Item>(state: &mut [u64], items: &[Item], value: impl Fn(&Item) -> T) {
    let mut terms = [MaybeUninit::uninit(); GATHERED];
    for (component, sum) in state.chunks_exact_mut(WORDS).enumerate() {
        for items in items.chunks(GATHERED) {
            for (term, item) in terms.iter_mut().zip(items) {
                term.write(f64::of(components(&value(item))[component]));
            }
            // SAFETY: so many have just been written.
            add_terms(sum, unsafe { terms[..items.len()].assume_init_ref() });
        }
    }
}

/// Components that lie apart are fetched singly by any instruction set, so one copy serves all.
#[inline(never)]
fn add_strided<T: Element, Item>(state: &mut [u64], items: &[Item], value: impl Fn(&Item) -> T) {
    add_components(state, items, value);
}

/// Terms are widened to `f64` so many at a time, so that one compiled sum serves every type.
const GATHERED: usize = 512;

/// So many slices of 51 bits fit in an `i64`.
const MOST_TERMS: usize = 2048;

/// The bits that one level takes off each term.
const SLICE_BITS: u64 = 51;

fn add_terms(sum: &mut [u64], terms: &[f64]) {
    let add = const { chunk_adders() }.best();
    // SAFETY: the processor has the instructions of its best level.
    terms.chunks(MOST_TERMS).for_each(|terms| unsafe { add(sum, terms) });
}

multiversion! {
    fn chunk_adders[](sum: &mut [u64], terms: &[f64]) = add_chunk[];
}

/// Adds terms at vector speed, by cutting each into slices on a grid common to all of them.
///
/// Adding a large constant rounds a term to a multiple of that constant's last bit. The multiple
/// can be read off the sum's bits and added as an integer, and what was rounded away is exactly a
/// float, which goes to the next level. Two levels hold terms within 2^48 of the largest.
#[inline(always)]
fn add_chunk(sum: &mut [u64], terms: &[f64]) {
    let exponent = |term: &f64| (term.to_bits() >> 52) as u32 & 0x7ff;
    let largest = u64::from(terms.iter().map(exponent).fold(0, u32::max));
    if !add_slices::<2>(sum, terms, largest) && !add_slices::<5>(sum, terms, largest) {
        terms.iter().for_each(|&term| superaccumulator::add(sum, term));
    }
}

/// Returns false, and adds nothing, if the terms do not fit in `LEVELS` slices.
#[inline(always)]
fn add_slices<const LEVELS: usize>(sum: &mut [u64], terms: &[f64], largest_exponent: u64) -> bool {
    let top = (largest_exponent + 3).max(LEVELS as u64 * SLICE_BITS);
    if top >= 0x7ff {
        return false;
    }
    let exponents: [u64; LEVELS] = std::array::from_fn(|level| top - level as u64 * SLICE_BITS);
    // One and a half times a power of two, so that a term of either sign leaves the exponent alone.
    let constants = exponents.map(|exponent| f64::from_bits(exponent << 52 | 1 << 51));
    let mut totals = [0u64; LEVELS];
    let mut left_over = 0;
    for &term in terms {
        let mut rest = term;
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
        let offset = constants[level].to_bits().wrapping_mul(terms.len() as u64);
        let multiple = totals[level].wrapping_sub(offset) as i64;
        superaccumulator::add_scaled(sum, multiple, exponents[level] as usize - 1);
    }
    true
}

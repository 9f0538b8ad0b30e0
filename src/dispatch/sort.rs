//! Sorting keys, and values with them.

use super::array::DeviceArray;
use super::cpu;
use crate::error::{Result, bail};
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::kernel::value::Element;

const DIGIT_BITS: u32 = 8;

/// The values that a digit can take.
pub(crate) const DIGITS: usize = 1 << DIGIT_BITS;

/// Sorts `keys` in ascending order, and moves each of `values` with its key. Equal keys keep their
/// order, so every device gives the same result. Local to the rank.
///
/// Floats are ordered as by [`f64::total_cmp`]: -0 is before 0, and a NaN is at the end that its
/// sign says. The sort needs as much spare memory as the two arrays take. A GPU keeps that for the
/// next sort, and the call does not wait for it.
///
/// ```
/// use halofield::prelude::*;
/// use halofield::sort_by_key;
///
/// halofield::run(|context| {
///     let mut cells = DeviceArray::from_slice(context.device(), [4], &[7, -2, 7, 0])?;
///     let mut masses = DeviceArray::from_slice(context.device(), [4], &[0.4f32, 0.3, 0.2, 0.1])?;
///     sort_by_key(&mut cells, &mut masses)?;
///     assert_eq!(cells.to_vec()?, [-2, 0, 7, 7]);
///     assert_eq!(masses.to_vec()?, [0.3, 0.1, 0.4, 0.2]);
///     Ok(())
/// });
/// ```
///
/// # Errors
/// If the arrays differ in length or are not in the same memory, or the spare memory does not fit;
/// a GPU may report that at the next read.
pub fn sort_by_key<K: Scalar, V: Element>(
    keys: &mut DeviceArray<K>,
    values: &mut DeviceArray<V>,
) -> Result<()> {
    if keys.len() != values.len() {
        bail!(
            InvalidInput,
            "a sort was given {} keys and {} values; give one value for each key",
            keys.len(),
            values.len()
        );
    }
    if !keys.device().shares_memory_with(values.device()) {
        bail!(
            InvalidInput,
            "the keys of a sort are on {}, but its values are on another device, {}; make both \
             arrays on the same one",
            keys.device(),
            values.device()
        );
    }
    sort_front(keys, values, keys.len(), K::SCALAR_TYPE.bits(), &mut None)
}

/// Sorts the first `length` of two arrays on one device, whose keys differ only in their lowest
/// `bits`. A CPU keeps its spare memory in `spares`.
pub(crate) fn sort_front<K: Scalar, V: Element>(
    keys: &mut DeviceArray<K>,
    values: &mut DeviceArray<V>,
    length: usize,
    bits: u32,
    spares: &mut cpu::Spares<K, V>,
) -> Result<()> {
    match keys.device().as_gpu() {
        _ if length < 2 => Ok(()),
        Some(gpu) => {
            gpu.sort(&keys.buffer, K::SCALAR_TYPE, bits, &values.buffer, size_of::<V>(), length)
        }
        None => cpu::sort(keys, values, length, spares),
    }
}

/// Where the digits of a key start, in the order of the passes.
pub(crate) fn digit_shifts(key: ScalarType) -> impl Iterator<Item = u32> {
    (0..key.bits()).step_by(DIGIT_BITS as usize)
}

/// The bits to flip so that keys sort as unsigned integers: in a key whose top bit is clear, and
/// in one where it is set.
#[inline(always)]
pub(crate) fn ordering_flips(key: ScalarType) -> [u64; 2] {
    let sign = 1 << (key.bits() - 1);
    match key {
        _ if key.is_float() => [sign, sign | (sign - 1)],
        _ if key.is_signed_integer() => [sign, sign],
        _ => [0, 0],
    }
}

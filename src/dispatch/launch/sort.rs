//! Sorting keys, and values with them.

use super::array::DeviceArray;
use super::backend;
use crate::dispatch::memory::buffer::Buffer;
use crate::error::{Result, bail};
use crate::kernel::scalar::Scalar;
use crate::kernel::value::Element;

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
    sort_front(keys, values, keys.len(), K::SCALAR_TYPE.bits(), &mut [None, None])
}

/// Sorts the first `length` of two arrays on one device, whose keys differ only in their lowest
/// `bits`. Their other elements are lost, and spare memory is kept in `spares`.
pub(crate) fn sort_front<K: Scalar, V: Element>(
    keys: &mut DeviceArray<K>,
    values: &mut DeviceArray<V>,
    length: usize,
    bits: u32,
    spares: &mut [Option<Buffer>; 2],
) -> Result<()> {
    backend::sort::<K, V>(&mut keys.buffer, &mut values.buffer, length, bits, spares)
}

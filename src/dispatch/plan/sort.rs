//! The digits of a radix sort.

use crate::kernel::scalar::ScalarType;

const DIGIT_BITS: u32 = 8;

/// The values that a digit can take.
pub(crate) const DIGITS: usize = 1 << DIGIT_BITS;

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

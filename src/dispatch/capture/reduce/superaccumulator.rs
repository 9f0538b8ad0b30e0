//! A fixed-point number wide enough to hold any sum of floats exactly.
//!
//! It is a list of words. The first [`DIGITS`] are signed digits to the base 2^32, of which the
//! lowest counts units of 2^-1074. They may exceed the base, so that adding needs no carry. Three
//! more words count the NaNs and the infinities of each sign.

use crate::kernel::scalar::ScalarType;

/// 2098 bits for a float, and 78 for a sum of more of them than any machine holds.
pub(crate) const DIGITS: usize = 68;
pub(crate) const WORDS: usize = DIGITS + 3;
const NAN: usize = DIGITS;
const POSITIVE_INFINITY: usize = DIGITS + 1;
const NEGATIVE_INFINITY: usize = DIGITS + 2;

/// Adds `multiple` times 2^(`position` - 1074).
pub(super) fn add_scaled(sum: &mut [u64], multiple: i64, position: usize) {
    let digit = position / 32;
    let wide = i128::from(multiple) << (position % 32);
    let parts = [i64::from(wide as u32), i64::from((wide >> 32) as u32), (wide >> 64) as i64];
    let mut crowded = false;
    for (word, part) in sum[digit..digit + 3].iter_mut().zip(parts) {
        *word = word.wrapping_add(part as u64);
        crowded |= (*word as i64).unsigned_abs() >= 1 << 61;
    }
    if crowded {
        carry(sum);
    }
}

pub(super) fn add(sum: &mut [u64], value: f64) {
    let bits = value.to_bits();
    let exponent = (bits >> 52 & 0x7ff) as usize;
    let fraction = (bits & ((1 << 52) - 1)) as i64;
    match (exponent, fraction) {
        (0x7ff, 0) if value > 0.0 => sum[POSITIVE_INFINITY] += 1,
        (0x7ff, 0) => sum[NEGATIVE_INFINITY] += 1,
        (0x7ff, _) => sum[NAN] += 1,
        _ => {
            let significand = if exponent == 0 { fraction } else { fraction | 1 << 52 };
            let multiple = if value < 0.0 { -significand } else { significand };
            add_scaled(sum, multiple, exponent.max(1) - 1);
        }
    }
}

pub(super) fn merge(sum: &mut [u64], other: &[u64]) {
    for (word, other) in sum.iter_mut().zip(other) {
        *word = word.wrapping_add(*other);
    }
    carry(sum);
}

/// Brings every digit but the highest, which keeps the sign, below the base.
fn carry(sum: &mut [u64]) {
    for digit in 0..DIGITS - 1 {
        sum[digit + 1] = sum[digit + 1].wrapping_add((sum[digit] as i64 >> 32) as u64);
        sum[digit] &= u64::from(u32::MAX);
    }
}

/// The nearest number of type `ty`, ties to even. An `f32` is returned widened.
pub(super) fn round(sum: &[u64], ty: ScalarType) -> f64 {
    match (sum[NAN] > 0, sum[POSITIVE_INFINITY] > 0, sum[NEGATIVE_INFINITY] > 0) {
        (false, false, false) => {}
        (false, true, false) => return f64::INFINITY,
        (false, false, true) => return f64::NEG_INFINITY,
        _ => return f64::NAN,
    }
    let mut digits = sum[..DIGITS].to_vec();
    carry(&mut digits);
    let negative = (digits[DIGITS - 1] as i64) < 0;
    if negative {
        digits.iter_mut().for_each(|digit| *digit = digit.wrapping_neg());
        carry(&mut digits);
    }
    let Some(top) = digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
    // Three digits hold more bits than a float, and the lowest bit stands for all below them, so
    // the cast rounds once and rightly. A sum that is subnormal needs no rounding at all.
    let lowest = top.saturating_sub(2);
    let leading = digits[lowest..=top]
        .iter()
        .rev()
        .fold(0, |so_far, &digit| so_far << 32 | u128::from(digit));
    let leading = leading | u128::from(digits[..lowest].iter().any(|&digit| digit != 0));
    let rounded = if ty == ScalarType::F32 { f64::from(leading as f32) } else { leading as f64 };
    libm::scalbn(if negative { -rounded } else { rounded }, 32 * lowest as i32 - 1074)
}

//! A product of floats that does not depend on their order.
//!
//! Each factor gives its exponent and the logarithm of its significand as integers, which add
//! exactly. The logarithm comes from shifts and additions: the significand is multiplied by each
//! 1 + 2^-k that keeps it below 2, and is then so near 2 that the rest is linear.

use halofield_macros::kernel_fn;

use super::evaluator::Function;
use super::function::{define, described, functions};
use crate::kernel::probe::Description;
use crate::kernel::scalar::Scalar;

const STEPS: usize = 32;

/// ln(1 + 2^-k) for k from 1, in units of 2^-64.
const LOGARITHMS: [u64; STEPS] = {
    let (mut table, mut k) = ([0; STEPS], 1);
    while k <= STEPS {
        let (mut sum, mut n) = (0i128, 1);
        while k * n < 120 {
            let term = (1i128 << (120 - k * n)) / n as i128;
            sum += if n % 2 == 1 { term } else { -term };
            n += 1;
        }
        table[k - 1] = ((sum + (1 << 55)) >> 56) as u64;
        k += 1;
    }
    table
};

/// ln 2 in units of 2^-64.
const LN_2: i128 = 0xb172_17f7_d1cf_79ac;

/// A logarithm is added in three slices of this many bits, so that 2^41 of them fit.
const SLICE: u32 = 22;

/// Sums over the factors: the exponents, the slices of what ln(significand) lacks of ln 2, and the
/// numbers of negative signs, zeros, infinities and NaNs.
type Tally = [i64; 8];

functions! {
    Factorise {
        [T: Scalar] factor: T => Tally {
            let bits = f64::of(factor).to_bits();
            let (exponent, fraction) = ((bits >> 52 & 0x7ff) as i64, bits << 12 >> 1);
            let is_special = exponent == 0x7ff;
            let shift = if exponent == 0 { fraction.leading_zeros() % 64 } else { 0 };
            // The significand in units of 2^-63, and then its distance from 2.
            let significand = fraction << shift | 1 << 63;
            let (mut value, mut lacking) = (significand, 0u64);
            for k in 0..STEPS {
                let next = value.wrapping_add(((value >> k) + 1) >> 1);
                lacking += if next > value { LOGARITHMS[k] } else { 0 };
                value = value.max(next);
            }
            lacking += 0u64.wrapping_sub(value);
            // A power of two adds no error.
            let (lacking, up) = if significand == 1 << 63 { (0, 0) } else { (lacking, 1) };
            [
                exponent.max(1) - 1023 - shift as i64 + up,
                (lacking % (1 << SLICE)) as i64,
                ((lacking >> SLICE) % (1 << SLICE)) as i64,
                (lacking >> (2 * SLICE)) as i64,
                (bits >> 63) as i64,
                (bits << 1 == 0) as i64,
                (is_special & (fraction == 0)) as i64,
                (is_special & (fraction != 0)) as i64,
            ]
        }
    }
}

pub(super) fn product_of(tally: Tally) -> f64 {
    let [exponent, low, middle, high, negatives, zeros, infinities, nans] = tally.map(i128::from);
    let size = match (zeros > 0, infinities > 0) {
        _ if nans > 0 => return f64::NAN,
        (true, true) => return f64::NAN,
        (true, false) => 0.0,
        (false, true) => f64::INFINITY,
        (false, false) => {
            let logarithm = -(low + (middle << SLICE) + (high << (2 * SLICE)));
            let exponent = (exponent + logarithm.div_euclid(LN_2)).clamp(-2000, 2000) as i32;
            libm::scalbn(exponential(logarithm.rem_euclid(LN_2) as u128) as f64, exponent - 64)
        }
    };
    if negatives % 2 == 1 { -size } else { size }
}

/// Both in units of 2^-64, for an argument below 1.
fn exponential(argument: u128) -> u128 {
    let terms = (1..).scan(1 << 64, |term: &mut u128, n| {
        *term = (((*term * argument) >> 64) + n / 2) / n;
        Some(*term)
    });
    (1 << 64) + terms.take_while(|&term| term > 0).sum::<u128>()
}

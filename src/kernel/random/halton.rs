//! Numbers that fill a cube far more evenly than random ones do: Halton's sequence, with Owen's
//! nested scrambling.
//!
//! Unlike a lattice it resonates with no wave. For any function of six dimensions and any count, the
//! variance of a mean is at most 2.6 times that of random numbers, where Sobol's sequence has no
//! useful bound (Owen and Pan, "Gain coefficients for scrambled Halton points", 2023).

use halofield_macros::kernel_fn;

use super::{Precision, words};
use crate::kernel::scalar::Real;

/// In how many dimensions [`quiet`] is quiet.
pub const QUIET_DIMENSIONS: u64 = BASES.len() as u64;

const BASES: [u32; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];

/// Each axis is cut into the least power of its base from 2¹⁶ on. Within one of those strata, the
/// place is random.
const STRATA: [u32; BASES.len()] = {
    let (mut strata, mut dimension) = (BASES, 0);
    while dimension < BASES.len() {
        strata[dimension] = BASES[dimension].pow((u16::MAX as u32).ilog(BASES[dimension]) + 1);
        dimension += 1;
    }
    strata
};

/// Of a stratum, in units of 2⁻⁶⁴.
const WIDTHS: [u64; BASES.len()] = {
    let (mut widths, mut dimension) = ([0; BASES.len()], 0);
    while dimension < BASES.len() {
        widths[dimension] = u64::MAX / STRATA[dimension] as u64;
        dimension += 1;
    }
    widths
};

/// So many ids in a row take their points in a random order. In the sequence's own order, every
/// other id would be in the same half of the first axis.
const BLOCK: u32 = 64;

/// One coordinate, in `(0, 1)`, of the point `id` of a low-discrepancy sequence that `seed`
/// scrambles. It has the same bits on every device.
///
/// The points of any N consecutive ids are spread so evenly that the error of a smooth function's
/// mean falls about as 1/N, not 1/√N, and that of no function is much above random numbers'. A
/// selection, such as every other id, is about as noisy as they are.
///
/// Give each coordinate of a particle its own dimension, and each species its own seed. The lowest
/// dimensions are the quietest, and from [`QUIET_DIMENSIONS`] on the numbers are random.
///
/// ```
/// use halofield::random::quiet;
///
/// let product = |id| quiet::<f64>(42, id, 0) * quiet::<f64>(42, id, 1);
/// let mean = (0..100_000).map(product).sum::<f64>() / 1e5;
/// assert!((mean - 0.25).abs() < 1e-4);
/// ```
#[kernel_fn]
pub fn quiet<T: Real>(seed: u64, id: u64, dimension: u64) -> T {
    quiet_if::<T>(true, seed, id, dimension)
}

/// A number in `(0, 1)` that is [`quiet`] or random, as the run chooses. It has the same bits on
/// every device. A random one is independent of [`uniform`](super::uniform)'s with these arguments.
///
/// ```
/// use halofield::random::{quiet_if, quiet};
///
/// assert_eq!(quiet_if::<f32>(true, 42, 7, 0), quiet::<f32>(42, 7, 0));
/// assert_ne!(quiet_if::<f32>(false, 42, 7, 0), quiet::<f32>(42, 7, 0));
/// ```
#[kernel_fn]
pub fn quiet_if<T: Real>(is_quiet: bool, seed: u64, id: u64, dimension: u64) -> T {
    let word = if is_quiet && dimension < QUIET_DIMENSIONS {
        // Each 2^32 ids have a scrambling of their own.
        let key = mix(mix(seed) ^ (id >> 32));
        let number = dimension.min(QUIET_DIMENSIONS - 1) as usize;
        let (base, strata, width) = (BASES[number], STRATA[number], WIDTHS[number]);
        let stratum = radical_inverse(shuffled(id as u32, key) % strata, base, strata, key);
        stratum as u64 * width + share_of(width, mix(!key ^ (id << 32 | dimension)))
    } else {
        words(seed, id, dimension)[1]
    };
    // Odd multiples of the step are exact, lie evenly about a half, and are neither 0 nor 1.
    T::of(word >> (64 - T::DIGITS) | 1) * T::of(T::STEP)
}

/// Another index of the same block: a Feistel network of four rounds on two octal digits.
#[kernel_fn]
fn shuffled(index: u32, key: u64) -> u32 {
    let mut tables = key.wrapping_add((index / BLOCK) as u64);
    let (mut left, mut right) = (index % BLOCK / 8, index % 8);
    for _ in 0..4 {
        tables = mix(tables);
        let turned = left ^ (tables >> (8 * right)) as u32 % 8;
        left = right;
        right = turned;
    }
    index - index % BLOCK + 8 * left + right
}

/// Reverses the digits of `index`, each under a random affine map that depends on those before it.
#[kernel_fn]
fn radical_inverse(index: u32, base: u32, strata: u32, key: u64) -> u32 {
    // A product with this divides any number below 2^26 exactly, and far faster.
    let reciprocal = u32::MAX / base + 1;
    let (mut rest, mut prefix) = (index, 0u32);
    let (mut stratum, mut power) = (0u32, 1u32);
    while power < strata {
        let higher = scaled(rest, reciprocal);
        let digit = rest - higher * base;
        let bits = mix(key ^ ((base as u64) << 32 | (power + prefix) as u64));
        let image = (1 + scaled(bits as u32, base - 1)) * digit + scaled((bits >> 32) as u32, base);
        stratum = stratum * base + (image - scaled(image, reciprocal) * base);
        prefix += digit * power;
        rest = higher;
        power *= base;
    }
    stratum
}

/// The product over 2^32, which takes random bits to a number below `factor`.
#[kernel_fn]
fn scaled(bits: u32, factor: u32) -> u32 {
    ((bits as u64 * factor as u64) >> 32) as u32
}

/// The same over 2^64, but for the last two units.
#[kernel_fn]
fn share_of(width: u64, bits: u64) -> u64 {
    let (high, low) = (bits >> 32, bits & 0xffff_ffff);
    high * (width >> 32) + ((low * (width >> 32)) >> 32) + ((high * (width & 0xffff_ffff)) >> 32)
}

/// A step of SplitMix64: a hash that costs far less than Philox.
#[kernel_fn]
fn mix(word: u64) -> u64 {
    let mut z = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

//! Numbers that fill a cube far more evenly than random ones do.

use halofield_macros::kernel_fn;

use super::{Precision, words};
use crate::kernel::scalar::Real;

/// In how many dimensions [`quiet`] is quiet.
pub const QUIET_DIMENSIONS: u64 = PRIMES.len() as u64;

/// Found one after another, as the primes whose square roots give the least worst-case error P₂ for
/// periodic functions over 2⁸ to 2²⁰ points. The first six suit all of a 3-D phase space, where the
/// six smallest primes would leave seven times the noise. The rest avoid correlated pairs.
const PRIMES: [u128; 12] = [2, 241, 3, 587, 617, 929, 1997, 1861, 2579, 223, 1933, 997];

/// The fractional parts of their square roots, in units of 2^-64.
const STRIDES: [u64; PRIMES.len()] = {
    let (mut strides, mut dimension) = ([0; PRIMES.len()], 0);
    while dimension < PRIMES.len() {
        strides[dimension] = ((PRIMES[dimension] << 116).isqrt() << 6) as u64 | 1;
        dimension += 1;
    }
    strides
};

/// One coordinate, in `(0, 1)`, of the point `id` of a Kronecker sequence that `seed` shifts. It has
/// the same bits on every device.
///
/// The points of any N consecutive ids are spread so evenly that the error of a mean over them falls
/// about as 1/N, not 1/√N. That does not hold for a selection, such as every other id. Two seeds
/// give shifted copies of the same points, so give what must be unrelated different dimensions.
///
/// The first six dimensions are the best: below some ten thousand points, a pair with a higher one
/// may be no better than random. From [`QUIET_DIMENSIONS`] on, the numbers are random.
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
    // A quiet sequence starts at the random number of id 0.
    let (start, strides) = if is_quiet && dimension < QUIET_DIMENSIONS { (0, id) } else { (id, 0) };
    let stride = STRIDES[dimension.min(QUIET_DIMENSIONS - 1) as usize];
    let word = words(seed, start, dimension)[1].wrapping_add(strides.wrapping_mul(stride));
    // Odd multiples of the step are exact, lie evenly about a half, and are neither 0 nor 1.
    T::of(word >> (64 - T::DIGITS) | 1) * T::of(T::STEP)
}

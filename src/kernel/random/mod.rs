//! Random numbers without a state, for kernels and for plain Rust.
//!
//! A number is a function of three others: the `seed` of the run, the `id` of a particle or cell,
//! and which of its `draw`s it is. So it does not depend on threads, ranks or a restart. Numbers
//! are independent if any of the three differs; give each use its own `draw`, since [`uniform`]
//! and [`normal`] make theirs from the same bits. They are not fit for secrets.
//!
//! [`quiet`] numbers are spread more evenly than random ones, for a start with little noise.
//!
//! ```
//! use halofield::prelude::*;
//! use halofield::random::{normal, uniform};
//!
//! halofield::run(|context| {
//!     let mut particles = DeviceArray::<[f32; 2]>::zeros(context.device(), [100])?;
//!     parallel_for("load", 100, kernel!(|i| {
//!         let id = i[0] as u64;
//!         particles[i] = [uniform::<f32>(42, id, 0), normal::<f32>(42, id, 1)];
//!     }))?;
//!     assert_eq!(particles.to_vec()?[7][0], uniform::<f32>(42, 7, 0));
//!     Ok(())
//! });
//! ```

mod halton;

use halofield_macros::kernel_fn;

pub use self::halton::{QUIET_DIMENSIONS, quiet, quiet_if};
use super::scalar::Real;
use crate::layout::Index;

const ROUNDS: u32 = 10;
const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// 2^-64, which scales 64 bits to a fraction.
const WORD_STEP: f64 = 1.0 / (1u128 << 64) as f64;

/// Constants, because a kernel folds those: the shader for `f32` then holds no `f64`.
trait Precision: Real {
    const DIGITS: u32 =
        if size_of::<Self>() == 8 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
    const STEP: f64 = 1.0 / (1u64 << Self::DIGITS) as f64;
}

impl<T: Real> Precision for T {}

/// 128 random bits for each `counter` and `key`: Philox4x32-10, from Salmon, Moraes, Dror and
/// Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
///
/// ```
/// let bits = halofield::random::philox([0; 4], [0; 2]);
/// assert_eq!(bits, [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
/// ```
#[kernel_fn]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let (mut state, mut round_key) = (counter, key);
    for _ in 0..ROUNDS {
        let first = halves(MULTIPLIERS[0] * state[0] as u64);
        let second = halves(MULTIPLIERS[1] * state[2] as u64);
        state = [
            second[1] ^ state[1] ^ round_key[0],
            second[0],
            first[1] ^ state[3] ^ round_key[1],
            first[0],
        ];
        round_key =
            [round_key[0].wrapping_add(KEY_STEPS[0]), round_key[1].wrapping_add(KEY_STEPS[1])];
    }
    state
}

/// A number in `[0, 1)`: any multiple of 2^-24 for `f32`, or of 2^-53 for `f64`. It has the same
/// bits on every device.
///
/// ```
/// use halofield::random::uniform;
///
/// let mean = (0..10_000).map(|id| uniform::<f64>(42, id, 0)).sum::<f64>() / 1e4;
/// assert!((mean - 0.5).abs() < 0.01);
/// ```
#[kernel_fn]
pub fn uniform<T: Real>(seed: u64, id: u64, draw: u64) -> T {
    fraction::<T>(words(seed, id, draw)[0])
}

/// A normal number of mean 0 and variance 1, which is always between -9.5 and 9.5. Devices agree
/// on it to rounding.
///
/// ```
/// use halofield::random::normal;
///
/// let variance = (0..10_000).map(|id| normal::<f64>(42, id, 0).powi(2)).sum::<f64>() / 1e4;
/// assert!((variance - 1.0).abs() < 0.05);
/// ```
#[kernel_fn]
pub fn normal<T: Real>(seed: u64, id: u64, draw: u64) -> T {
    normal_pair::<T>(seed, id, draw)[0]
}

/// Two independent normal numbers for little more than the cost of one. The first is [`normal`]'s.
///
/// ```
/// use halofield::random::{normal, normal_pair};
///
/// let [x, y] = normal_pair::<f32>(42, 7, 0);
/// assert!(x == normal::<f32>(42, 7, 0) && x != y);
/// ```
#[kernel_fn]
pub fn normal_pair<T: Real>(seed: u64, id: u64, draw: u64) -> [T; 2] {
    let bits = words(seed, id, draw);
    // Box and Muller's method. The tail is never 0, and takes all 64 bits so that `f32` reaches as
    // far out as `f64`.
    let tail = (T::of(bits[0]) + T::of(0.5)) * T::of(WORD_STEP);
    let radius = (T::of(-2.0) * tail.ln()).sqrt();
    let (sine, cosine) = (T::of(std::f64::consts::TAU) * fraction::<T>(bits[1])).sin_cos();
    [radius * cosine, radius * sine]
}

/// An id for the cell at `index` of a whole grid of this `shape`: its number in row-major order.
/// A cell beyond an edge gets the id of its periodic image.
///
/// ```
/// use halofield::{Index, random::id_of};
///
/// assert_eq!(id_of(Index([2, 3]), [4, 10]), 23);
/// assert_eq!(id_of(Index([2, -1]), [4, 10]), 29);
/// ```
///
/// # Panics
/// If an extent is 0.
#[kernel_fn]
pub fn id_of<const D: usize>(index: Index<D>, shape: [usize; D]) -> u64 {
    let mut id = 0u64;
    for axis in 0..D {
        let within = index[axis].rem_euclid(shape[axis] as i64);
        id = id.wrapping_mul(shape[axis] as u64).wrapping_add(within as u64);
    }
    id
}

#[kernel_fn]
fn words(seed: u64, id: u64, draw: u64) -> [u64; 2] {
    let (low, high) = (halves(id), halves(draw));
    let bits = philox([low[0], low[1], high[0], high[1]], halves(seed));
    [(bits[1] as u64) << 32 | bits[0] as u64, (bits[3] as u64) << 32 | bits[2] as u64]
}

/// The low half, then the high one.
#[kernel_fn]
fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

/// Takes only as many bits as `T` holds, so nothing is rounded.
#[kernel_fn]
fn fraction<T: Real>(word: u64) -> T {
    T::of(word >> (64 - T::DIGITS)) * T::of(T::STEP)
}

//! Seeded numbers, rich in edge cases.

use fastrand::Rng;
use halofield::{Real, Scalar};

/// Not a multiple of any group or vector size.
pub(super) const COUNT: usize = 2003;

/// Integers of every length, and those next to a power of two, wrapped into `T`.
pub(super) fn integers<T: Scalar>(seed: u64) -> Vec<T> {
    let (mut rng, bits) = (Rng::with_seed(seed), 8 * size_of::<T>() as u32);
    let mut next = || match rng.u8(..6) {
        0 => rng.i64(-3..=3),
        1 => (1i64 << (bits - 1)).wrapping_add(rng.i64(-1..=1)),
        2 => (1i64 << rng.u32(..bits)).wrapping_add(rng.i64(-1..=1)),
        3 => rng.i64(..),
        _ => rng.i64(..) >> rng.u32(64 - bits..64),
    };
    (0..COUNT).map(|_| T::of(next())).collect()
}

/// Integers from `-limit` to `limit`.
pub(super) fn small(seed: u64, limit: i64) -> Vec<i64> {
    let mut rng = Rng::with_seed(seed);
    (0..COUNT).map(|_| rng.i64(-limit..=limit)).collect()
}

/// Floats from 1/4 to 4 in size, of either sign.
pub(super) fn moderate<T: Real>(seed: u64) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    (0..COUNT).map(|_| T::of((0.25 + 3.75 * rng.f64()).copysign(rng.f64() - 0.5))).collect()
}

/// Special values, ties, the limits of the integers and their neighbours, and others. None is
/// subnormal in `f32`, since a GPU may flush those.
pub(super) fn floats<T: Real>(seed: u64) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    let mut next = || {
        let ulps = T::one() + T::epsilon() * T::of(rng.i32(-2..=2)) / T::of(2);
        let size = match rng.u8(..6) {
            0 => T::of([0.0, f64::INFINITY, f64::NAN, 1e300][rng.usize(..4)]),
            1 => T::of(f64::from(rng.u8(..8)) + 0.5) * ulps,
            2 => T::of(2f64.powi([-1, 23, 24, 31, 32, 52, 53, 63, 64][rng.usize(..9)])) * ulps,
            3 => T::of(rng.f64() * 100.0),
            _ => T::of((1.0 + rng.f64()) * 2f64.powi(rng.i32(-30..70))),
        };
        if rng.bool() { size } else { -size }
    };
    (0..COUNT).map(|_| next()).collect()
}

#[derive(Clone, Copy, PartialEq, halofield::Value)]
pub(super) enum Hand {
    Left,
    Right,
}

#[derive(Clone, Copy, halofield::Value)]
pub(super) struct Both<T: halofield::Value> {
    pub(super) first: T,
    pub(super) second: T,
}

#[halofield::kernel_fn]
impl<T: halofield::Value> Both<T> {
    pub(super) fn on(self, hand: Hand) -> T {
        match hand {
            Hand::Left => self.first,
            Hand::Right => self.second,
        }
    }
}

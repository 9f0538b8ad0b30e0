//! Transposes small squares of numbers.

/// A square of complex f64 is a cache line wide.
pub(super) const SQUARE: usize = 4;

/// Transposes a series of squares from one place to another. It takes the first square of each,
/// the `pitches` of their rows, how far each `moves` for a row of a square, and the number of squares.
///
/// # Safety
/// All squares must be readable at the first place, and writable at the second.
pub(super) type Transpose<E> = unsafe fn(*const E, *mut E, [usize; 2], [usize; 2], usize);

/// `E` must be made of floats.
pub(super) fn best_transpose<E: Copy>() -> Transpose<E> {
    #[cfg(target_arch = "x86_64")]
    if size_of::<E>() == 16 && std::is_x86_feature_detected!("avx") {
        return in_pairs;
    }
    one_by_one
}

unsafe fn one_by_one<E: Copy>(
    from: *const E,
    to: *mut E,
    pitches: [usize; 2],
    moves: [usize; 2],
    squares: usize,
) {
    for first in (0..squares).map(|square| square * SQUARE) {
        let (from, to) = (from.wrapping_add(first * moves[0]), to.wrapping_add(first * moves[1]));
        for row in 0..SQUARE {
            for column in 0..SQUARE {
                // SAFETY: the caller vouches for both squares.
                unsafe {
                    *to.add(row * pitches[1] + column) = *from.add(column * pitches[0] + row)
                };
            }
        }
    }
}

/// Stores two numbers of 16 bytes at once, which the optimiser does not find by itself.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn in_pairs<E>(
    from: *const E,
    to: *mut E,
    pitches: [usize; 2],
    moves: [usize; 2],
    squares: usize,
) {
    use std::arch::x86_64::{_mm256_loadu2_m128d, _mm256_storeu_pd};
    for first in (0..squares).map(|square| square * SQUARE) {
        let (from, to) = (from.wrapping_add(first * moves[0]), to.wrapping_add(first * moves[1]));
        for row in 0..SQUARE {
            for column in [0, 2] {
                // SAFETY: the caller vouches for both squares.
                unsafe {
                    let low = from.add(column * pitches[0] + row);
                    let pair = _mm256_loadu2_m128d(low.add(pitches[0]).cast(), low.cast());
                    _mm256_storeu_pd(to.add(row * pitches[1] + column).cast(), pair);
                }
            }
        }
    }
}

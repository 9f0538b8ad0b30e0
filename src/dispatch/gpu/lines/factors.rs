//! The factors of lengths, and roots of unity.

use std::f64::consts::FRAC_PI_2;

use num_complex::Complex;

/// The primes that have a butterfly, from the largest.
const PRIMES: [usize; 6] = [13, 11, 7, 5, 3, 2];

/// The prime factors of `length` from the largest, if all have a butterfly.
pub(in crate::dispatch::gpu) fn small_primes(mut length: usize) -> Option<Vec<usize>> {
    let mut primes = Vec::new();
    for prime in PRIMES {
        while length.is_multiple_of(prime) {
            primes.push(prime);
            length /= prime;
        }
    }
    (length == 1).then_some(primes)
}

/// `length` as few and similar factors of at most `limit`, from the largest. Its primes are small.
pub(in crate::dispatch::gpu) fn even_factors(length: usize, limit: usize) -> Vec<usize> {
    let primes = small_primes(length).expect("other lengths become convolutions");
    let dealt = |count: usize| {
        let mut factors = vec![1; count];
        for prime in &primes {
            factors[count - 1] *= prime;
            factors.sort_by(|a, b| b.cmp(a));
        }
        factors
    };
    let mut tries = (1..primes.len()).map(dealt);
    tries.find(|factors| factors[0] <= limit).unwrap_or_else(|| dealt(primes.len().max(1)))
}

/// `exp(-2πi power / order)`, exact at the quarter turns.
pub(in crate::dispatch::gpu) fn root(power: usize, order: usize) -> Complex<f64> {
    let (quarters, order) = (4 * (power % order) as i64, order as i64);
    let nearest = (quarters + order / 2) / order;
    let (sin, cos) = libm::sincos(FRAC_PI_2 * ((quarters - nearest * order) as f64 / order as f64));
    match nearest % 4 {
        0 => Complex::new(cos, -sin),
        1 => Complex::new(-sin, -cos),
        2 => Complex::new(-cos, sin),
        _ => Complex::new(sin, cos),
    }
}

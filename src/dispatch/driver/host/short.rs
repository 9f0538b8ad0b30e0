//! Short vectors that stay in registers. The optimiser often splits plain arrays of them at odd places.

// `zip` is inlined only with link-time optimisation, which a user may have turned off.
#![allow(clippy::needless_range_loop)]

use crate::kernel::scalar::Real;

/// `AVX` may be true only in code that runs with AVX2 and FMA, as `HAS_AVX` of a `multiversion!` is.
#[derive(Clone, Copy)]
pub(crate) struct Short<T, const W: usize, const AVX: bool>(pub(crate) [T; W]);

/// Returns the result of the intrinsic for these operands' type and width, if there is one.
macro_rules! try_intrinsics {
    ([$($operand:ident),*]: $wide_f64:ident $narrow_f64:ident $wide_f32:ident $narrow_f32:ident) => {
        #[cfg(target_arch = "x86_64")]
        if AVX {
            use std::arch::x86_64::*;
            let operands = [$($operand.0),*];
            // SAFETY: the processor has the instructions, and each register is made of such floats.
            return Self(unsafe {
                match (size_of::<T>(), size_of::<[T; W]>() >= 32) {
                    (8, true) => by_register(operands, #[inline(always)] |[$($operand),*]| $wide_f64($($operand),*)),
                    (8, false) => by_register(operands, #[inline(always)] |[$($operand),*]| $narrow_f64($($operand),*)),
                    (_, true) => by_register(operands, #[inline(always)] |[$($operand),*]| $wide_f32($($operand),*)),
                    (_, false) => by_register(operands, #[inline(always)] |[$($operand),*]| $narrow_f32($($operand),*)),
                }
            });
        }
    };
}

/// Takes the operands through `operation` in pieces of the register `R`, which zeros fill up.
///
/// # Safety
/// Any bits must be a value of both types, and `R` must divide the operands or be larger.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn by_register<R: Copy, T: Copy, const W: usize, const N: usize>(
    operands: [[T; W]; N],
    operation: impl Fn([R; N]) -> R,
) -> [T; W] {
    let (mut result, bytes) = (operands[0], size_of::<R>().min(size_of::<[T; W]>()));
    for piece in 0..size_of::<[T; W]>() / bytes {
        // SAFETY: the piece lies in each operand, and fits the register.
        unsafe {
            let mut registers: [R; N] = std::mem::zeroed();
            for number in 0..N {
                (&raw mut registers[number]).cast::<u8>().copy_from_nonoverlapping(
                    operands[number].as_ptr().cast::<u8>().add(piece * bytes),
                    bytes,
                );
            }
            let register = operation(registers);
            result
                .as_mut_ptr()
                .cast::<u8>()
                .add(piece * bytes)
                .copy_from_nonoverlapping((&raw const register).cast(), bytes);
        }
    }
    result
}

impl<T: Real, const W: usize, const AVX: bool> Short<T, W, AVX> {
    #[inline(always)]
    pub(crate) fn splat(number: T) -> Self {
        const { assert!(W.is_power_of_two()) };
        Self([number; W])
    }

    #[inline(always)]
    pub(crate) fn times(self, factor: T) -> Self {
        let (mut own, factors) = (self, Self::splat(factor));
        try_intrinsics!([own, factors]: _mm256_mul_pd _mm_mul_pd _mm256_mul_ps _mm_mul_ps);
        for lane in 0..W {
            own.0[lane] *= factors.0[lane];
        }
        own
    }

    /// Itself times `factor` plus `term`, rounded once.
    #[inline(always)]
    pub(crate) fn mul_add(self, factor: T, term: Self) -> Self {
        let (mut own, factors) = (self, Self::splat(factor));
        try_intrinsics!([own, factors, term]: _mm256_fmadd_pd _mm_fmadd_pd _mm256_fmadd_ps _mm_fmadd_ps);
        for lane in 0..W {
            own.0[lane] = own.0[lane].mul_add(factors.0[lane], term.0[lane]);
        }
        own
    }
}

impl<const W: usize, const AVX: bool> Short<f64, W, AVX> {
    /// Adds the bits of `other` to its own, as wrapping integers.
    #[inline(always)]
    pub(crate) fn add_bits(self, other: Self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if AVX {
            use std::arch::x86_64::{_mm_add_epi64, _mm256_add_epi64};
            let operands = [self.0, other.0];
            // SAFETY: the processor has the instructions.
            return Self(unsafe {
                match W >= 4 {
                    true => by_register(
                        operands,
                        #[inline(always)]
                        |[a, b]| _mm256_add_epi64(a, b),
                    ),
                    false => by_register(
                        operands,
                        #[inline(always)]
                        |[a, b]| _mm_add_epi64(a, b),
                    ),
                }
            });
        }
        let mut sum = self;
        for lane in 0..W {
            sum.0[lane] =
                f64::from_bits(self.0[lane].to_bits().wrapping_add(other.0[lane].to_bits()));
        }
        sum
    }
}

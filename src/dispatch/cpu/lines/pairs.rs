//! A real line of f64 as a complex one of half the length, with AVX.
//!
//! realfft does the same, but its step between the two spectra is scalar and takes as long as the
//! whole complex transform of a short line.

use std::arch::x86_64::*;
use std::f64::consts::TAU;
use std::sync::Arc;

use num_complex::Complex;
use rustfft::{Fft, FftDirection, FftPlanner};

use crate::dispatch::driver::host::isa::Isa;

/// It exists only on a processor with AVX2 and FMA.
pub(super) struct Pairs {
    plan: Arc<dyn Fft<f64>>,
    is_forward: bool,
    /// For the modes from 1 to a quarter of the length.
    factors: Vec<Complex<f64>>,
}

impl Pairs {
    pub(super) fn new(length: usize, is_forward: bool) -> Option<Self> {
        if Isa::best() == Isa::Baseline || !length.is_multiple_of(8) {
            return None;
        }
        let factor = |mode: usize| {
            let (sin, cos) = libm::sincos(TAU * (mode as f64 / length as f64));
            if is_forward { Complex::new(-sin, -cos) * 0.5 } else { Complex::new(-sin, cos) }
        };
        let direction = if is_forward { FftDirection::Forward } else { FftDirection::Inverse };
        let plan = FftPlanner::new().plan_fft(length / 2, direction);
        Some(Self { plan, is_forward, factors: (1..=length / 4).map(factor).collect() })
    }

    pub(super) fn scratch_numbers(&self) -> usize {
        self.plan.get_outofplace_scratch_len()
    }

    /// Spoils `input`. The real side is given as pairs.
    pub(super) fn transform(&self, [input, output, scratch]: [&mut [Complex<f64>]; 3]) {
        let half = self.plan.len();
        if self.is_forward {
            self.plan.process_outofplace_with_scratch(input, &mut output[..half], scratch);
            let Complex { re, im } = output[0];
            (output[0], output[half]) = ((re + im).into(), (re - im).into());
            // SAFETY: `new` checked the processor.
            unsafe { self.mix_mirrored(output, 0.5) };
        } else {
            input[0] = Complex::new(input[0].re + input[half].re, input[0].re - input[half].re);
            // SAFETY: as above.
            unsafe { self.mix_mirrored(input, 1.0) };
            self.plan.process_outofplace_with_scratch(&mut input[..half], output, scratch);
        }
    }

    /// With `b` the conjugate of the mirror image of a mode `a`, it replaces `a` and `b` by
    /// `weight (a + b) ± factor (a - b)`. The two ends are left alone.
    #[target_feature(enable = "avx2,fma")]
    fn mix_mirrored(&self, modes: &mut [Complex<f64>], weight: f64) {
        let half = 2 * self.factors.len();
        assert_eq!(modes.len(), half + 1);
        let modes = modes.as_mut_ptr();
        let weight = _mm256_set1_pd(weight);
        let conjugate = |z| _mm256_xor_pd(z, _mm256_set_pd(-0.0, 0.0, -0.0, 0.0));
        for (step, factors) in self.factors.as_chunks::<2>().0.iter().enumerate() {
            let mode = 2 * step + 1;
            let [own, mirror, next_mirror] =
                [mode, half - mode, half - mode - 1].map(|at| modes.wrapping_add(at).cast());
            // SAFETY: these modes, and the one after `own`, are between 1 and `half`.
            let (a, b) =
                unsafe { (_mm256_loadu_pd(own), _mm256_loadu2_m128d(next_mirror, mirror)) };
            let b = conjugate(b);
            let factors = bytemuck::cast::<_, __m256d>(*factors);
            let sum = _mm256_add_pd(a, b);
            let difference = _mm256_sub_pd(a, b);
            let crossed =
                _mm256_mul_pd(_mm256_permute_pd::<5>(difference), _mm256_permute_pd::<15>(factors));
            let turned = _mm256_fmaddsub_pd(difference, _mm256_movedup_pd(factors), crossed);
            let a = _mm256_fmadd_pd(sum, weight, turned);
            let b = _mm256_fmsub_pd(sum, weight, turned);
            // SAFETY: as above.
            unsafe {
                _mm256_storeu_pd(own, a);
                _mm256_storeu2_m128d(next_mirror, mirror, conjugate(b));
            }
        }
    }
}

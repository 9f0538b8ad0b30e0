//! The transform of one contiguous line, by rustfft, realfft or rustdct.

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use num_complex::Complex;
use realfft::{ComplexToReal, FftError, RealFftPlanner, RealToComplex};
use rustdct::{Dct1, DctNum, DctPlanner, Dst1, TransformType2And3, TransformType4};
use rustfft::{Fft, FftPlanner};

#[cfg(target_arch = "x86_64")]
use super::pairs::Pairs;
use crate::dispatch::plan::lines::{LineKind, LineSpec, StandingWaves};
use crate::kernel::scalar::Real;

pub(super) enum LinePlan<T: DctNum> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
    #[cfg(target_arch = "x86_64")]
    Pairs(Pairs),
    Cosine1(Arc<dyn Dct1<T>>),
    Sine1(Arc<dyn Dst1<T>>),
    SecondOrThird(Arc<dyn TransformType2And3<T>>, StandingWaves),
    Fourth(Arc<dyn TransformType4<T>>, StandingWaves),
}

impl<T: Real + DctNum> LinePlan<T> {
    /// A planner builds on what it has planned before, so each line gets a new one.
    pub(super) fn new(LineSpec { kind, length, .. }: LineSpec) -> Self {
        #[cfg(target_arch = "x86_64")]
        if size_of::<T>() == size_of::<f64>()
            && matches!(kind, LineKind::FromReal | LineKind::ToReal)
            && let Some(pairs) = Pairs::new(length, kind == LineKind::FromReal)
        {
            return Self::Pairs(pairs);
        }
        match kind {
            LineKind::Forward => Self::Complex(FftPlanner::new().plan_fft_forward(length)),
            LineKind::Backward => Self::Complex(FftPlanner::new().plan_fft_inverse(length)),
            LineKind::FromReal => Self::FromReal(RealFftPlanner::new().plan_fft_forward(length)),
            LineKind::ToReal => Self::ToReal(RealFftPlanner::new().plan_fft_inverse(length)),
            LineKind::Standing(waves) => match (waves.variant, waves.is_sine) {
                (1, false) => Self::Cosine1(DctPlanner::new().plan_dct1(length)),
                (1, true) => Self::Sine1(DctPlanner::new().plan_dst1(length)),
                (2 | 3, _) => Self::SecondOrThird(DctPlanner::new().plan_dct2(length), waves),
                _ => Self::Fourth(DctPlanner::new().plan_dct4(length), waves),
            },
        }
    }

    /// What the results must be multiplied by: rustdct's are half of ours.
    pub(super) fn factor(&self) -> f64 {
        match self {
            Self::Cosine1(_) | Self::Sine1(_) | Self::SecondOrThird(..) | Self::Fourth(..) => 2.0,
            _ => 1.0,
        }
    }

    pub(super) fn scratch_reals(&self) -> usize {
        match self {
            Self::Complex(plan) => 2 * plan.get_outofplace_scratch_len(),
            Self::FromReal(plan) => 2 * plan.get_scratch_len(),
            Self::ToReal(plan) => 2 * plan.get_scratch_len(),
            #[cfg(target_arch = "x86_64")]
            Self::Pairs(plan) => 2 * plan.scratch_numbers(),
            Self::Cosine1(plan) => plan.get_scratch_len(),
            Self::Sine1(plan) => plan.get_scratch_len(),
            Self::SecondOrThird(plan, _) => plan.get_scratch_len(),
            Self::Fourth(plan, _) => plan.get_scratch_len(),
        }
    }

    /// Spoils `input`. Given several lines at once, rustfft may treat some of them as pairs.
    pub(super) fn transform(&self, input: &mut [T], output: &mut [T], scratch: &mut [T]) {
        let complex = cast_slice_mut::<T, Complex<T>>;
        let outcome = match self {
            Self::Complex(plan) => {
                let input = complex(input);
                let output = complex(output);
                return plan.process_outofplace_with_scratch(input, output, complex(scratch));
            }
            Self::FromReal(plan) => {
                plan.process_with_scratch(input, complex(output), complex(scratch))
            }
            Self::ToReal(plan) => {
                plan.process_with_scratch(complex(input), output, complex(scratch))
            }
            #[cfg(target_arch = "x86_64")]
            Self::Pairs(plan) => {
                return plan.transform([input, output, scratch].map(cast_slice_mut));
            }
            _ => {
                output.copy_from_slice(input);
                return self.transform_in_place(output, scratch);
            }
        };
        // That error only tells of the imaginary parts that were ignored.
        assert!(matches!(outcome, Ok(()) | Err(FftError::InputValues(..))), "{outcome:?}");
    }

    fn transform_in_place(&self, line: &mut [T], scratch: &mut [T]) {
        match self {
            Self::Cosine1(plan) => plan.process_dct1_with_scratch(line, scratch),
            Self::Sine1(plan) => {
                // rustdct takes the two zeros of the odd extension from the scratch as it finds it.
                scratch.fill(T::zero());
                plan.process_dst1_with_scratch(line, scratch);
            }
            Self::SecondOrThird(plan, waves) => match (waves.variant, waves.is_sine) {
                (2, false) => plan.process_dct2_with_scratch(line, scratch),
                (2, true) => plan.process_dst2_with_scratch(line, scratch),
                (_, false) => plan.process_dct3_with_scratch(line, scratch),
                (_, true) => plan.process_dst3_with_scratch(line, scratch),
            },
            Self::Fourth(plan, waves) if waves.is_sine => {
                plan.process_dst4_with_scratch(line, scratch);
            }
            Self::Fourth(plan, _) => plan.process_dct4_with_scratch(line, scratch),
            _ => unreachable!("Fourier transforms run out of place"),
        }
    }
}

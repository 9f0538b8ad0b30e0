//! Operators, rounding, classification and casts of floats.

use halofield::Result;
use halofield::prelude::*;

use super::inputs::{floats, moderate, small};

cases!(
    arithmetic_agrees_to_rounding,
    rounding_and_signs_agree_exactly,
    comparisons_and_classes_know_nan,
    casts_from_floats_saturate_and_take_nan_to_zero,
    generic_constants_have_their_values,
);

/// Calls a macro for each float type, with a tolerance of a few roundings.
macro_rules! for_both {
    ($check:ident) => {
        $check!(f32, 2e-6);
        $check!(f64, 4e-15);
    };
}

fn arithmetic_agrees_to_rounding(device: &Device) -> Result<()> {
    let exponents = small(3, 5);
    macro_rules! check {
        ($T:ty, $tolerance:expr) => {
            let (left, right) = (moderate::<$T>(1), moderate::<$T>(2));
            assert_agrees!(device, $tolerance, |n| {
                let (a, b) = (left[n], right[n]);
                let (mut c, (sin, cos)) = (a, b.sin_cos());
                c *= b;
                c /= 3.0;
                c -= a;
                c += 0.1;
                [
                    [a + b, a - b, a * b, a / b, a % b, -a, c],
                    [
                        a.recip(),
                        a.abs().sqrt(),
                        a.mul_add(b, 0.3),
                        sin,
                        cos,
                        a.to_degrees(),
                        a.to_radians(),
                    ],
                    [
                        a.powi(exponents[n] as i32),
                        a.powi(0),
                        a.powi(3),
                        a.powi(-2),
                        a.rem_euclid(b),
                        a.div_euclid(b),
                        a.clamp(-1.0, b.abs()),
                    ],
                ]
            });
        };
    }
    for_both!(check);
    Ok(())
}

fn rounding_and_signs_agree_exactly(device: &Device) -> Result<()> {
    macro_rules! check {
        ($T:ty, $tolerance:expr) => {
            let (left, right) = (floats::<$T>(1), floats::<$T>(2));
            assert_agrees!(device, |n| {
                let (a, b) = (left[n], right[n]);
                [
                    [a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract()],
                    [a.abs(), a.signum(), a.copysign(b), a.min(b), a.max(b), a.clamp(-2.5, 1e6)],
                ]
            });
        };
    }
    for_both!(check);
    Ok(())
}

fn comparisons_and_classes_know_nan(device: &Device) -> Result<()> {
    macro_rules! check {
        ($T:ty, $tolerance:expr) => {
            let (left, right) = (floats::<$T>(1), floats::<$T>(2));
            assert_agrees!(device, |n| {
                let (a, b) = (left[n], if n % 4 == 0 { left[n] } else { right[n] });
                let (below, bits) = (a < b, a.to_bits());
                let verdicts = [
                    below,
                    !below,
                    a <= b,
                    a == b,
                    a != b,
                    a >= b,
                    a > b,
                    a.is_nan(),
                    a.is_finite(),
                    a.is_infinite(),
                    a.is_sign_negative(),
                    a.is_sign_positive(),
                    !a.is_nan() && (-a).is_sign_negative(),
                    !a.is_nan() && a.abs().is_sign_negative(),
                    !a.is_nan() && a.round().is_sign_negative(),
                    !a.is_nan() && a.trunc().is_sign_negative(),
                    !a.is_nan() && a.floor().is_sign_negative(),
                    !a.is_nan() && a.ceil().is_sign_negative(),
                    !a.is_nan() && a.round_ties_even().is_sign_negative(),
                ];
                let mut numbers = [u64::of(bits); 20];
                for position in 0..19 {
                    numbers[position] = verdicts[position] as u64;
                }
                numbers
            });
        };
    }
    for_both!(check);
    Ok(())
}

fn casts_from_floats_saturate_and_take_nan_to_zero(device: &Device) -> Result<()> {
    let (narrow, wide) = (floats::<f32>(1), floats::<f64>(2));
    assert_agrees!(device, |n| {
        let (a, b) = (narrow[n], wide[n]);
        [
            [a as i32 as i64, a as u32 as i64, a as i64, a as u64 as i64, a as usize as i64],
            [b as i32 as i64, b as u32 as i64, b as i64, b as u64 as i64, i64::of(b)],
        ]
    });
    assert_agrees!(device, |n| [narrow[n] as f64, wide[n] as f32 as f64, 0.1_f32 as f64]);
    Ok(())
}

fn generic_constants_have_their_values(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device) -> Result<()> {
        assert_agrees!(device, |n| [
            [T::zero(), T::one(), T::epsilon(), T::infinity(), T::neg_infinity(), T::nan()],
            [T::min_value(), T::max_value(), T::min_positive_value(), T::PI(), T::TAU(), T::E()],
            [T::SQRT_2(), T::LN_2(), T::of(0.1), T::of(-3), T::of(n), T::of(0.1_f32)],
        ]);
        Ok(())
    }
    check::<f32>(device).and_then(|()| check::<f64>(device))
}

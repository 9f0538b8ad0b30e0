//! The float functions are within 4 ulp of the `libm` crate, over all magnitudes.
//!
//! With `--nocapture`, the worst error of each function is printed.

use fastrand::Rng;
use halofield::Result;
use halofield::prelude::*;

use crate::harness::first;

cases!([gpu]: f32_functions_are_within_4_ulp, f64_functions_are_within_4_ulp);

const ALLOWED_ULPS: f64 = 4.0;

mod reference {
    pub(super) use libm::*;

    /// `libm` gives a number for some negative arguments.
    pub(super) fn acosh(x: f64) -> f64 {
        if x < 1.0 { f64::NAN } else { libm::acosh(x) }
    }
}

/// Every pair of special values, and then random pairs of each kind.
fn arguments<T: Real>() -> Vec<[T; 2]> {
    let (tiny, huge) = (T::min_positive_value(), T::max_value());
    let plain = [0.0, 0.5, 1.0, 2.0, 3.0, 10.0, 88.7, 103.9, 709.7, 745.1, 1e22].map(T::of);
    let edges = [tiny * T::epsilon(), tiny, T::epsilon(), huge, T::infinity(), T::nan()];
    let turns = [T::FRAC_PI_2(), T::PI(), T::one() - T::epsilon(), T::one() + T::epsilon()];
    let special: Vec<T> = [&plain[..], &edges, &turns].concat();
    let special: Vec<T> = special.into_iter().flat_map(|x| [x, -x]).collect();
    let mut pairs: Vec<_> =
        special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y])).collect();

    let (lowest, highest) = (f64::of(edges[0]).log2(), f64::of(huge).log2());
    let mut rng = Rng::with_seed(1);
    let mut next = || {
        let size = match rng.u8(..6) {
            0 | 1 => (lowest + rng.f64() * (highest - lowest)).exp2(),
            2 => (rng.f64() * 22.0 - 11.0).exp2(),
            3 => 1.0 + (rng.f64() - 0.5) * (-50.0 * rng.f64()).exp2(),
            4 => f64::from(rng.u16(..)) * std::f64::consts::FRAC_PI_2,
            _ => f64::from(rng.u8(..40)),
        };
        T::of(if rng.bool() { size } else { -size })
    };
    pairs.extend((0..20_000).map(|_| [next(), next()]));
    pairs
}

/// The error in units of the last place. NaN, infinities and the sign must be right.
fn ulps<T: Real>(found: T, right: T) -> f64 {
    if right.is_nan() || found.is_nan() {
        return if right.is_nan() && found.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if found.is_sign_negative() != right.is_sign_negative() {
        return f64::INFINITY;
    }
    if found == right || found.is_infinite() || right.is_infinite() {
        return if found == right { 0.0 } else { f64::INFINITY };
    }
    let binade = libm::ilogb(f64::of(right.abs().max(T::min_positive_value())));
    libm::scalbn((f64::of(found) - f64::of(right)).abs(), -binade) / f64::of(T::epsilon())
}

/// The reference for `f32` is worked out in `f64` and rounded.
macro_rules! check_functions {
    (
        $device:ident, $x:ident, $y:ident;
        $($method:expr => $reference:ident($($argument:ident),*),)*
    ) => {{
        let arguments = arguments::<T>();
        let mut results = vec![[$(stringify!($reference)),*].map(|_| T::zero()); arguments.len()];
        let work = kernel!(|i| {
            let [$x, $y] = arguments[i];
            results[i] = [$($method),*];
        });
        parallel_for("functions", first(arguments.len(), $device), work)?;
        let references: &[(&str, fn(f64, f64) -> f64)] = &[$((
            stringify!($method),
            |$x, $y| (reference::$reference($($argument),*), $y).0,
        )),*];
        let mut failed = Vec::new();
        for (column, (name, reference)) in references.iter().enumerate() {
            let errors = arguments.iter().zip(&results).map(|(&[x, y], results)| {
                let right = T::of(reference(f64::of(x), f64::of(y)));
                (ulps(results[column], right), x, y, results[column], right)
            });
            let (worst, x, y, found, right) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            let ty = std::any::type_name::<T>();
            println!("{ty} {name:12} {worst:3} ulp at {x:?}, {y:?}: {found:?} for {right:?}");
            failed.extend((worst > ALLOWED_ULPS).then_some(*name));
        }
        failed
    }};
}

fn assert_accurate<T: Real>(device: &Device) -> Result<()> {
    let failed = check_functions!(device, x, y;
        x.exp() => exp(x),
        x.exp2() => exp2(x),
        x.exp_m1() => expm1(x),
        x.ln() => log(x),
        x.log2() => log2(x),
        x.log10() => log10(x),
        x.ln_1p() => log1p(x),
        x.powf(y) => pow(x, y),
        x.cbrt() => cbrt(x),
        x.hypot(y) => hypot(x, y),
        x % y => fmod(x, y),
        x.sin() => sin(x),
        x.cos() => cos(x),
        x.tan() => tan(x),
        x.asin() => asin(x),
        x.acos() => acos(x),
        x.atan() => atan(x),
        x.atan2(y) => atan2(x, y),
        x.sinh() => sinh(x),
        x.cosh() => cosh(x),
        x.tanh() => tanh(x),
        x.asinh() => asinh(x),
        x.acosh() => acosh(x),
        x.atanh() => atanh(x),
        x.erf() => erf(x),
    );
    assert!(failed.is_empty(), "too far off: {failed:?}");
    Ok(())
}

fn f32_functions_are_within_4_ulp(device: &Device) -> Result<()> {
    assert_accurate::<f32>(device)
}

fn f64_functions_are_within_4_ulp(device: &Device) -> Result<()> {
    assert_accurate::<f64>(device)
}

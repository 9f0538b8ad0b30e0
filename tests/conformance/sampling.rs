//! Quiet numbers, the normal quantile and tabulated densities against theory, on every back end.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::ops::Range;

use crate::devices::on_every_device;
use halofield::particle::{Density, normal_quantile, quantile};
use halofield::prelude::*;
use halofield::random::{QUIET_DIMENSIONS, quiet, quiet_if, uniform};
use halofield::{ErrorKind, Result};

const SEED: u64 = 0x0123_4567_89ab_cdef;

fn normal_below(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

/// Kolmogorov and Smirnov's distance from the uniform distribution, times the count.
fn discrepancy(numbers: impl Iterator<Item = f64>) -> f64 {
    let mut numbers: Vec<_> = numbers.collect();
    numbers.sort_by(f64::total_cmp);
    let gaps = (0..).zip(&numbers).map(|(rank, x)| x * numbers.len() as f64 - f64::from(rank));
    gaps.fold(0.0, |most: f64, gap| most.max(gap).max(1.0 - gap))
}

fn check_draws<T: Real>(device: &Device) -> Result<()> {
    let (first_id, shape) = ((1u64 << 40) - 100, [200, QUIET_DIMENSIONS as usize + 2]);
    let mut numbers = DeviceArray::<T, 2>::zeros(device, shape)?;
    for is_quiet in [false, true] {
        let work = kernel!(
            |i| numbers[i] = quiet_if::<T>(is_quiet, SEED, first_id + i[0] as u64, i[1] as u64)
        );
        parallel_for("draw", shape, work)?;
        for (id, row) in (first_id..).zip(numbers.to_vec()?.chunks(shape[1])) {
            for (dimension, &number) in (0..).zip(row) {
                assert_eq!(number, quiet_if::<T>(is_quiet, SEED, id, dimension));
                let is_random = number == quiet_if::<T>(false, SEED, id, dimension);
                assert_eq!(is_random, !is_quiet || dimension >= QUIET_DIMENSIONS);
            }
        }
    }
    Ok(())
}

#[test]
fn every_back_end_draws_the_bits_of_the_host() {
    on_every_device(|device| check_draws::<f32>(device).and(check_draws::<f64>(device)));
}

#[test]
fn quiet_numbers_come_next_to_0_and_1_and_no_further() {
    let numbers = (0..1 << 18).map(|id| quiet::<f32>(SEED, id, 0));
    let ends = numbers.fold([0.5f32; 2], |[least, most], u| [least.min(u), most.max(u)]);
    assert!(
        [ends[0], 1.0 - ends[1]].iter().all(|gap| *gap > 0.0 && *gap < 1.0 / 65536.0),
        "{ends:?}"
    );
}

#[test]
fn a_selection_of_the_ids_is_no_worse_than_random() {
    for (stride, dimension) in [(2, 0), (4, 0), (3, 1), (10, 0), (10, 2), (7, 3)] {
        for first in 0..2 {
            let ids = (first..).step_by(stride).take(4000);
            let found = discrepancy(ids.map(|id| quiet(SEED, id, dimension)));
            assert!(found < 2.0 * 4000f64.sqrt(), "{found} for every {stride}th in {dimension}");
        }
    }
}

#[test]
fn any_range_of_ids_is_even_in_every_dimension() {
    for dimension in 0..QUIET_DIMENSIONS {
        for (first, count) in [(0, 100), (12_345, 3001), ((1 << 40) - 7, 50_000)] {
            let numbers = |is_quiet| {
                (first..first + count).map(move |id| quiet_if::<f64>(is_quiet, SEED, id, dimension))
            };
            let (quiet, random) = (discrepancy(numbers(true)), discrepancy(numbers(false)));
            assert!(quiet < 2.0 * (count as f64).ln(), "{quiet} for {count} in {dimension}");
            assert!((0.3..2.2).contains(&(random / (count as f64).sqrt())), "{random} for {count}");
        }
        assert_ne!(quiet::<f64>(1, 5, dimension), quiet::<f64>(2, 5, dimension));
    }
}

#[test]
fn no_two_dimensions_are_correlated() {
    let count = 100_000;
    let centred =
        |dimension| Vec::from_iter((0..count).map(|id| quiet::<f64>(SEED, id, dimension) - 0.5));
    let columns = Vec::from_iter((0..QUIET_DIMENSIONS).map(centred));
    for (first, x) in columns.iter().enumerate() {
        for (second, y) in columns[..first].iter().enumerate() {
            let correlation =
                12.0 * x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>() / count as f64;
            // Random numbers would give about 0.003, and 0.008 for the worst of these pairs.
            assert!(correlation.abs() < 0.0015, "{correlation} for {first} and {second}");
        }
    }
}

/// The root mean square of the density's longest modes, as a uniform 3-D plasma streams freely.
fn streaming_noise(is_quiet: bool, count: u64) -> f64 {
    let mut squares = Vec::new();
    for (seed, axis) in (0..4).flat_map(|seed| (0..3).map(move |axis| (seed, axis))) {
        let mut modes = [Complex::new(0.0, 0.0); 4];
        for id in 0..count {
            let [x, u] =
                [axis, 3 + axis].map(|dimension| quiet_if::<f64>(is_quiet, seed, id, dimension));
            for (mode, time) in modes.iter_mut().zip([0.0, 1.0, 3.0, 6.0]) {
                *mode += Complex::cis(TAU * x + time * normal_quantile(u)) / count as f64;
            }
        }
        squares.extend(modes.map(|mode| mode.norm_sqr()));
    }
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

#[test]
fn quiet_noise_falls_about_as_one_over_the_count() {
    let (few, many) = (streaming_noise(true, 1000), streaming_noise(true, 100_000));
    assert!((few / many).log10() / 2.0 > 0.85, "it falls from {few} to {many}");
    assert!(many < 1e-4, "{many}");
    let random = streaming_noise(false, 10_000);
    assert!((0.007..0.013).contains(&random), "{random}");
}

/// Numbers all over (0, 1), and ever closer to both ends.
fn shares<T: Real>() -> Vec<T> {
    let tails = (2..700).map(|n| (-f64::from(n).powi(2) / 700.0).exp());
    let all = (0..10_000).map(|id| quiet(SEED, id, 0)).chain(tails.flat_map(|u| [u, 1.0 - u]));
    all.map(T::of::<f64>).filter(|&u| u.is_normal() && u < T::one()).collect()
}

fn check_normal<T: Real>(device: &Device) -> Result<()> {
    let shares = [vec![T::zero(), T::one(), T::of(-1), T::of(2)], shares::<T>()].concat();
    let mut values = DeviceArray::from_slice(device, [shares.len()], &shares)?;
    parallel_for("normal", shares.len(), kernel!(|i| values[i] = normal_quantile(values[i])))?;
    let values = Vec::from_iter(values.to_vec()?.into_iter().map(f64::of));
    assert!(values[..4].iter().all(|x| x.is_nan()), "{:?}", &values[..4]);
    for (u, &x) in shares.into_iter().map(f64::of).zip(&values).skip(4) {
        let excess = if u < 0.5 { normal_below(x) - u } else { 1.0 - u - normal_below(-x) };
        let error = excess * TAU.sqrt() * (x * x / 2.0).exp();
        assert!(error.abs() < 6.0 * f64::of(T::epsilon()) * x.abs().max(0.5), "{error} at {u}");
    }
    for (power, theory, tolerance) in [(1, 0.0, 1e-3), (2, 1.0, 3e-3), (4, 3.0, 0.05)] {
        let moment = values[4..10_004].iter().map(|x| x.powi(power)).sum::<f64>() / 1e4;
        assert!((moment - theory).abs() < tolerance, "moment {power} is {moment}");
    }
    Ok(())
}

#[test]
fn the_normal_quantile_inverts_the_error_function() {
    on_every_device(|device| check_normal::<f32>(device).and(check_normal::<f64>(device)));
}

/// A name, an interval, a density and its antiderivative.
type Case = (&'static str, Range<f64>, fn(f64) -> f64, fn(f64) -> f64);

const CASES: [Case; 11] = [
    (
        "foil",
        0.0..1.0,
        |x| if (0.61..0.61001).contains(&x) { 1e3 } else { 1.0 },
        |x| x + 999.0 * (x.clamp(0.61, 0.61001) - 0.61),
    ),
    ("ripple", 0.0..4.0 * PI, |x| 1.0 + 0.05 * (x / 2.0).cos(), |x| x + 0.1 * (x / 2.0).sin()),
    ("cut normal", -1.0..2.5, |x| (-x * x / 2.0).exp() / TAU.sqrt(), normal_below),
    ("narrow normal", -900.0..700.0, |x| (-x * x / 2.0).exp() / TAU.sqrt(), normal_below),
    ("zeros", 0.0..100.0, |x| 1.0 + x.cos(), |x| x + x.sin()),
    ("root", 0.0..2.0, f64::sqrt, |x| x.powf(1.5) / 1.5),
    ("steep", 0.0..1.0, |x| (500.0 * (x - 1.0)).exp(), |x| (500.0 * (x - 1.0)).exp() / 500.0),
    ("jump", 0.0..1.0, |x| if x < 0.3 { 1.0 } else { 9.0 }, |x| x + 8.0 * (x - 0.3).max(0.0)),
    ("gap", -1.0..1.1, |x| f64::from(x.abs() > 0.3), |x| x - x.clamp(-0.3, 0.3)),
    (
        "margins",
        -3.0..2.0,
        |x| (1.0 - x * x).max(0.0),
        |x| x.clamp(-1.0, 1.0) - x.clamp(-1.0, 1.0).powi(3) / 3.0,
    ),
    ("far and faint", 1e5..100_001.0, |x| 1e-200 * (x - 1e5), |x| 0.5e-200 * (x - 1e5).powi(2)),
];

fn check_densities<T: Real>(device: &Device) -> Result<()> {
    // Also the ends, beyond them, and the share at which the gap is.
    let shares = [shares::<T>(), [-1.0, 0.0, 0.7 / 1.5, 1.0, 2.0].map(T::of).to_vec()].concat();
    for (name, interval, function, antiderivative) in CASES {
        let density = Density::<T>::new(device, interval.clone(), function)?;
        let integral = antiderivative(interval.end) - antiderivative(interval.start);
        assert!((density.integral() / integral - 1.0).abs() < 1e-10, "{name}");
        let below = |x: f64| (antiderivative(x) - antiderivative(interval.start)) / integral;

        let mut values = DeviceArray::from_slice(device, [shares.len()], &shares)?;
        let sample = kernel!(|i| values[i] = quantile(&density, values[i]));
        parallel_for("sample", shares.len(), sample)?;
        for (&u, on_device) in shares.iter().zip(values.to_vec()?) {
            for x in [on_device, density.quantile(u)].map(f64::of) {
                let is_inside = interval.contains(&x) && T::of(x) < T::of(interval.end);
                assert!(is_inside && function(x) > 0.0, "{name} gives {x} for {u}");
                let rounding = 2.0 * f64::of(T::epsilon());
                let [least, most] = [-rounding, rounding].map(|by| {
                    below((x + by * x.abs()).max(interval.start)) + by + 1e-9f64.copysign(by)
                });
                let u = f64::of(u).clamp(0.0, 1.0);
                assert!((least..most).contains(&u), "{name} gives {x} for {u}, not {}", below(x));
            }
        }
    }
    Ok(())
}

#[test]
fn densities_are_inverted_inside_their_support() {
    on_every_device(|device| check_densities::<f32>(device).and(check_densities::<f64>(device)));
}

#[test]
fn bad_densities_are_refused() {
    let refused = |interval: Range<f64>, function: fn(f64) -> f64, reason: &str| {
        let error = Density::<f32>::new(&Device::serial(), interval.clone(), function).unwrap_err();
        let (message, start) = (error.to_string(), format!("the density on {interval:?}: "));
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(message.starts_with(&start) && message.contains(reason), "{message}");
    };
    refused(-1.0..1.0, |x| x, "it is -1 at -1");
    refused(-1.0..1.0, f64::sqrt, "it is NaN at -1");
    refused(0.0..1.0, f64::recip, "it is inf at 0");
    refused(0.0..1.0, |_| 0.0, "zero wherever it was tried");
    refused(0.0..1e9, |_| 1e305, "beyond the range of f64");
    refused(0.0..1.0, |x| uniform(SEED, x.to_bits(), 0), "too rough");
    refused(1e7..1e7 + 1.0, |x| f64::from(x > 1e7 + 0.5), "positive at no f32");
    for end in [1.0, 0.0, f64::NAN, f64::INFINITY, 1e39, 1.0 + 1e-12] {
        refused(1.0..end, |_| 1.0, "must be finite and start below its end, in f32");
    }
}

#[cfg(feature = "gpu")]
#[test]
fn a_gpu_without_f64_runs_kernels_in_f32() -> Result<()> {
    use halofield::particle::{boris, drift};

    let density = Density::<f32>::new(&Device::gpu_without_f64()?, 0.0..1.0, |x| x)?;
    let everything = kernel!(|i| {
        let u = quiet::<f32>(SEED, i[0] as u64, 0);
        let v = Vector([normal_quantile(u), u, u]);
        drift(Vector([quantile(&density, u)]), boris(v, v, v, u, u), u)[0]
    });
    parallel_reduce("everything", 10, Sum, everything)?;
    let wide = kernel!(|i| f64::of(quantile(&density, 0.1 * i[0] as f32)));
    let error = parallel_reduce("wide", 10, Sum, wide).unwrap_err();
    assert!(error.to_string().contains("f64"), "{error}");
    Ok(())
}

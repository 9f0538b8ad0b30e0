//! Random numbers: known answers, the same numbers on every back end, and their statistics.

use std::f64::consts::SQRT_2;

use halofield::Result;
use halofield::prelude::*;
use halofield::random::{id_of, normal, normal_pair, philox, uniform};

const SEED: u64 = 0x0123_4567_89ab_cdef;
const SAMPLES: u64 = 200_000;

/// How many standard errors a statistic may be off.
const TOLERANCE: f64 = 4.5;

fn devices() -> Result<Vec<Device>> {
    Ok(vec![
        Device::serial(),
        Device::cpu(3)?,
        #[cfg(feature = "gpu")]
        Device::gpu(0)?,
        #[cfg(feature = "gpu")]
        Device::gpu_without_subgroups()?,
    ])
}

/// The lines `philox4x32 10` of `tests/kat_vectors` in <https://github.com/DEShawResearch/random123>.
#[test]
fn philox_gives_the_published_answers() -> Result<()> {
    let counters = [[0; 4], [u32::MAX; 4], [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344]];
    let keys = [[0; 2], [u32::MAX; 2], [0xa4093822, 0x299f31d0]];
    let answers = [
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ];
    assert_eq!([0, 1, 2].map(|n| philox(counters[n], keys[n])), answers);
    for device in devices()? {
        let mut bits = DeviceArray::from_slice(&device, [3], &counters)?;
        let keys = DeviceArray::from_slice(&device, [3], &keys)?;
        parallel_for("philox", 3, kernel!(|i| bits[i] = philox(bits[i], keys[i])))?;
        assert_eq!(bits.to_vec()?, answers, "on {device}");
    }
    Ok(())
}

fn check_against_the_host<T: Real>(device: &Device) -> Result<()> {
    let (first_id, draw) = (u64::from(u32::MAX) - 5000, 5u64 << 40);
    let mut numbers = DeviceArray::<[T; 3]>::zeros(device, [10_000])?;
    parallel_for(
        "draw",
        numbers.shape(),
        kernel!(|i| {
            let id = first_id + i[0] as u64;
            let second = normal_pair::<T>(SEED, id, draw)[1];
            numbers[i] = [uniform::<T>(SEED, id, draw), normal::<T>(SEED, id, draw), second];
        }),
    )?;
    for (id, [flat, first, second]) in (first_id..).zip(numbers.to_vec()?) {
        assert_eq!(flat, uniform::<T>(SEED, id, draw), "on {device}");
        let [x, y] = normal_pair::<T>(SEED, id, draw);
        let error = (first - x).hypot(second - y);
        assert!(error <= T::of(8) * T::epsilon() * x.hypot(y), "{error} for {id} on {device}");
    }
    Ok(())
}

#[test]
fn every_back_end_draws_what_the_host_does() -> Result<()> {
    for device in devices()? {
        check_against_the_host::<f32>(&device)?;
        check_against_the_host::<f64>(&device)?;
    }
    Ok(())
}

#[test]
fn cells_are_numbered_in_row_major_order_and_periodically() -> Result<()> {
    let shape = [2usize, 3, 5];
    for device in devices()? {
        let mut ids = DeviceArray::<[u64; 2], 3>::zeros(&device, shape)?;
        parallel_for(
            "number",
            shape,
            kernel!(|i| ids[i] = [id_of(i, shape), id_of(i + Index([-2, 3, -10]), shape)]),
        )?;
        assert_eq!(ids.to_vec()?, (0..30).map(|id| [id; 2]).collect::<Vec<_>>(), "on {device}");
    }
    Ok(())
}

fn sample<T: Real>(number: impl Fn(u64) -> T) -> Vec<f64> {
    (0..SAMPLES).map(|n| f64::of(number(n))).collect()
}

/// `moment` gives the mean of each power, and `below` is the cumulative distribution.
fn check_distribution(mut numbers: Vec<f64>, moment: fn(i32) -> f64, below: fn(f64) -> f64) {
    let count = numbers.len() as f64;
    for power in 1..=4 {
        let mean = numbers.iter().map(|x| x.powi(power)).sum::<f64>() / count;
        let error = ((moment(2 * power) - moment(power).powi(2)) / count).sqrt();
        assert!((mean - moment(power)).abs() < TOLERANCE * error, "moment {power} is {mean}");
    }
    numbers.sort_by(f64::total_cmp);
    let gaps = (0..).zip(numbers).map(|(rank, x)| below(x) * count - f64::from(rank));
    let distance = gaps.fold(0.0, |most: f64, gap| most.max(gap).max(1.0 - gap)) / count.sqrt();
    // Kolmogorov and Smirnov's statistic is above this once in a thousand samples.
    assert!(distance < 1.95, "the distribution is off by {distance}");
}

fn check_uniform<T: Real>(digits: i32) {
    let numbers = sample(|id| uniform::<T>(SEED, id, 0));
    assert!(numbers.iter().all(|x| (0.0..1.0).contains(x)));
    for digit in 1..=digits {
        let ones = numbers.iter().filter(|&x| (x * 2f64.powi(digit)) as u64 % 2 == 1).count();
        let excess = (2.0 * ones as f64 - SAMPLES as f64) / (SAMPLES as f64).sqrt();
        assert!(excess.abs() < TOLERANCE, "digit {digit} is set {ones} times");
    }
    check_distribution(numbers, |power| 1.0 / f64::from(power + 1), |x| x);
}

#[test]
fn uniform_numbers_are_uniform_in_every_digit() {
    check_uniform::<f32>(24);
    check_uniform::<f64>(53);
}

#[test]
fn normal_numbers_are_normal() {
    let moment =
        |power| if power % 2 == 1 { 0.0 } else { (1..power).step_by(2).map(f64::from).product() };
    let below = |x: f64| 0.5 + 0.5 * Real::erf(x / SQRT_2);
    for part in 0..2 {
        check_distribution(sample(|id| normal_pair::<f32>(SEED, id, 0)[part]), moment, below);
        check_distribution(sample(|draw| normal_pair::<f64>(SEED, 0, draw)[part]), moment, below);
    }
}

/// A chi-squared test that pairs fill the unit square evenly.
fn check_independent(what: &str, pair: impl Fn(u64) -> [f64; 2]) {
    const SIDE: usize = 16;
    const PAIRS: u64 = 20_000;
    let mut counts = [[0.0; SIDE]; SIDE];
    for n in 0..PAIRS {
        let [row, column] = pair(n).map(|x| (x * SIDE as f64) as usize);
        counts[row][column] += 1.0;
    }
    let (expected, freedom) = (PAIRS as f64 / (SIDE * SIDE) as f64, (SIDE * SIDE - 1) as f64);
    let squares = counts.as_flattened().iter().map(|count| (count - expected).powi(2) / expected);
    let excess = (squares.sum::<f64>() - freedom) / (2.0 * freedom).sqrt();
    assert!(excess.abs() < TOLERANCE, "{what}: chi-squared is off by {excess} standard errors");
}

#[test]
fn one_bit_of_seed_id_or_draw_gives_an_independent_number() {
    let number = |[seed, id, draw]: [u64; 3]| uniform::<f64>(seed, id, draw);
    for (changed, name) in ["seed", "id", "draw"].into_iter().enumerate() {
        for bit in [0, 1, 31, 32, 63] {
            check_independent(&format!("bit {bit} of the {name}"), |n| {
                let mut first = [0; 3];
                first[(changed + 1) % 3] = n;
                let mut second = first;
                second[changed] ^= 1 << bit;
                [number(first), number(second)]
            });
        }
    }
    check_independent("id and draw swapped", |n| [number([0, n + 1, 0]), number([0, 0, n + 1])]);
}

#[test]
fn the_two_of_a_pair_are_independent() {
    check_independent("a pair", |id| {
        normal_pair::<f64>(SEED, id, 0).map(|x| 0.5 + 0.5 * Real::erf(x / SQRT_2))
    });
}

//! Atomic updates and scatter targets.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{assert_error, first};

const COUNT: usize = 40_000;

/// Whole numbers, whose float sums are exact in any order.
fn numbers<T: Scalar>() -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..COUNT).map(|_| T::of(random.i32(-90..100))).collect()
}

fn lower<T: Scalar>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

fn higher<T: Scalar>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

fn arithmetic<T: Scalar>(device: &Device) -> Result<()> {
    let (x, mut cells) = (numbers::<T>(), vec![T::zero(); 4 * 3]);
    let update = kernel!(|i| {
        let first = 4 * (i[0] % 3);
        cells.atomic_add(first, x[i]);
        cells.atomic_sub(first + 1, x[i]);
        cells.atomic_min(first + 2, x[i]);
        cells.atomic_max(first + 3, x[i]);
    });
    parallel_for("update", first(COUNT, device), update)?;
    let expected = (0..3).flat_map(|class| {
        let fold =
            |join: fn(T, T) -> T| x[class..].iter().step_by(3).fold(T::zero(), |a, b| join(a, *b));
        [fold(|a, b| a + b), fold(|a, b| a - b), fold(lower), fold(higher)]
    });
    assert_eq!(cells, expected.collect::<Vec<_>>());
    Ok(())
}

fn no_update_is_lost(device: &Device) -> Result<()> {
    arithmetic::<f32>(device)?;
    arithmetic::<f64>(device)?;
    arithmetic::<i32>(device)?;
    arithmetic::<i64>(device)
}

fn bits_and_exchanges(device: &Device) -> Result<()> {
    let (mut cells, mut seen) = (vec![u64::MAX, 0, 0, 0, 0, 0], vec![[0u64; 2]; 1000]);
    let update = kernel!(|i| {
        let own = i[0] as u64 + 1;
        cells.atomic_and(0, !(1 << (own % 40 + 20)));
        cells.atomic_or(1, own << 33);
        cells.atomic_xor(2, own * own * own * own);
        seen[i] = [cells.atomic_swap(3, own), cells.atomic_compare_exchange(4, 0, own)];
        cells.atomic_store(5, cells.atomic_load(5) | 1);
    });
    parallel_for("bits", first(1000, device), update)?;
    let squares = (1..=1000u64).fold(0, |bits, own| bits ^ own.pow(4));
    assert_eq!(
        [cells[0], cells[1], cells[2], cells[5]],
        [!(((1 << 40) - 1) << 20), 1023 << 33, squares, 1]
    );
    // Each value passed through the swapped cell once, and one index alone won the other.
    let mut swapped: Vec<_> = seen.iter().map(|seen| seen[0]).chain([cells[3]]).collect();
    swapped.sort();
    assert_eq!(swapped, Vec::from_iter(0..=1000));
    for (own, seen) in (1..).zip(seen) {
        assert_eq!(seen[1], if own == cells[4] { 0 } else { cells[4] });
    }
    Ok(())
}

fn a_nan_wins_an_atomic_extreme(device: &Device) -> Result<()> {
    let (x, mut cells) = (vec![1.0, f64::NAN, -5.0, 9.0], vec![0.0; 2]);
    let update = kernel!(|i| {
        cells.atomic_min(0, x[i]);
        cells.atomic_max(1, x[i]);
    });
    parallel_for("nan", first(4, device), update)?;
    assert!(cells.iter().all(|cell| cell.is_nan()));
    Ok(())
}

/// Few bins get copies for each thread or group; many get atomics.
fn scatter_targets_join_what_they_hold(device: &Device) -> Result<()> {
    let x = numbers::<f64>();
    for bins in [7, 30_011] {
        let (mut sums, mut lows, mut highs) =
            (vec![Vector([1.0, 2.0]); bins], vec![5i32; bins], vec![-80f32; bins]);
        let mut expected = (sums.clone(), lows.clone(), highs.clone());
        let (mut sum, mut low, mut high) = (
            Scatter::new(&mut sums, Sum),
            Scatter::new(&mut lows, Min),
            Scatter::new(&mut highs, Max),
        );
        let spread = kernel!(|i| {
            let bin = i[0] as usize * 31 % bins;
            sum.contribute(bin, Vector([x[i], 1.0]));
            low.contribute(bin, x[i] as i32);
            high.contribute(bin, x[i] as f32);
            1
        });
        assert_eq!(parallel_reduce("spread", first(COUNT, device), Sum, spread)?, COUNT);
        for (bin, &value) in (0..).map(|n| n * 31 % bins).zip(&x) {
            expected.0[bin] += Vector([value, 1.0]);
            expected.1[bin] = lower(expected.1[bin], value as i32);
            expected.2[bin] = higher(expected.2[bin], value as f32);
        }
        assert!((sums, lows, highs) == expected, "{bins} bins");
    }
    Ok(())
}

fn a_scatter_into_a_field_outdates_its_ghosts(context: &Context) -> Result<()> {
    let layout = Layout::builder([3, 5]).build(context)?;
    let mut counts = Field::<u32, 2>::zeros(&layout)?;
    let mut target = Scatter::new(&mut counts, Sum);
    parallel_for("deposit", 30_000, kernel!(|i| target.contribute([i[0] % 3, i[0] % 4], 1)))?;
    let expected =
        halofield::ndarray::Array2::from_shape_fn(
            (3, 5),
            |(_, column)| if column < 4 { 2500 } else { 0 },
        );
    assert_eq!(counts.to_global()?, expected);
    let outcome = parallel_reduce("peek", counts.owned(), Sum, kernel!(|i| counts[i.up(0)]));
    assert_error(outcome, ErrorKind::StaleGhosts, &["counts"]);
    let (ones, mut target) = (counts.try_clone()?, Scatter::new(&mut counts, Sum));
    let outcome = stencil("lossy", kernel!(|i| target.contribute(i.up(0), ones[i])));
    assert_error(outcome, ErrorKind::InvalidInput, &["`target`", "ghosts"]);
    Ok(())
}

cases!([serial, cpu, gpu, gpu_small_bindings]:
    no_update_is_lost,
    bits_and_exchanges,
    a_nan_wins_an_atomic_extreme,
    scatter_targets_join_what_they_hold,
    a_scatter_into_a_field_outdates_its_ghosts,
);

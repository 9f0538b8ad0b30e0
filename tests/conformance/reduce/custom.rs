//! Reducers made by `reducer!`.

use halofield::Result;
use halofield::prelude::*;

use super::LENGTHS;
use crate::harness::{Backend, first};
use crate::samples::{sample, sample_field};

cases!([serial, cpu, gpu, gpu_without_subgroups]:
    a_join_may_branch_on_a_state_of_mixed_types,
    a_join_sees_the_present_value_of_what_it_captures,
    a_wide_state_is_reduced,
);
cases!(a_custom_reducer_joins_ranks_and_other_reducers);

fn numbers(length: usize) -> Vec<i64> {
    (0..length as i64).map(|n| sample(Index([n]), 1)).collect()
}

fn a_join_may_branch_on_a_state_of_mixed_types(device: &Device) -> Result<()> {
    // The greatest value, how often it occurs, and whether it does so at an odd index.
    let tally = reducer!((f32::NEG_INFINITY, 0_u64, false), |a, b| {
        if a.0 == b.0 {
            return (a.0, a.1 + b.1, a.2 || b.2);
        }
        if a.0 > b.0 { a } else { b }
    });
    for length in LENGTHS {
        let x: Vec<_> = numbers(length).iter().map(|x| (x % 300) as f32).collect();
        let work = kernel!(|i| (x[i], 1, i[0] % 2 == 1));
        let greatest = x.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let places: Vec<_> = (0..length).filter(|&n| x[n] == greatest).collect();
        let expected = (greatest, places.len() as u64, places.iter().any(|n| n % 2 == 1));
        assert_eq!(parallel_reduce("tally", first(length, device), &tally, work)?, expected);
    }
    Ok(())
}

fn a_join_sees_the_present_value_of_what_it_captures(device: &Device) -> Result<()> {
    let x = numbers(700);
    for prime in [1_000_000_007_i64, 998_244_353] {
        let modular = reducer!(1_i64, |a, b| a * b % prime);
        let found = parallel_reduce("modular", first(700, device), modular, kernel!(|i| x[i]))?;
        assert_eq!(found, x.iter().fold(1, |product, x| product * x % prime));
    }
    Ok(())
}

fn a_wide_state_is_reduced(device: &Device) -> Result<()> {
    // A group's worth of these is more than any GPU's shared memory holds.
    const BINS: usize = 40;
    let histogram = reducer!([0_i64; BINS], |a, b| {
        let mut sum = a;
        for bin in 0..BINS {
            sum[bin] += b[bin];
        }
        sum
    });
    let (x, mut expected) = (numbers(3001), [0; BINS]);
    let work = kernel!(|i| {
        let mut bins = [0; BINS];
        bins[x[i] as usize % BINS] = x[i];
        bins
    });
    let found = parallel_reduce("histogram", first(x.len(), device), histogram, work)?;
    x.iter().for_each(|&x| expected[x as usize % BINS] += x);
    assert_eq!(found, expected);
    Ok(())
}

#[kernel_fn]
fn two_greatest(a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
    [a[0].max(b[0]), a[0].min(b[0]).max(a[1].max(b[1]))]
}

fn a_custom_reducer_joins_ranks_and_other_reducers(backend: &Backend) -> Result<()> {
    let mut values: Vec<i64> = IndexBox::from_shape([2, 5])?.iter().map(|i| sample(i, 1)).collect();
    values.sort_unstable();
    let expected = ([values[9], values[8]], values.iter().sum::<i64>() as f64);
    for ranks in [1, 3, 12] {
        let found = backend.on_ranks(ranks, |context| {
            let u = sample_field::<i64, 2>(&Layout::builder([2, 5]).build(context)?, 1)?;
            let reducers = (reducer!([i64::MIN; 2], |a, b| two_greatest(a, b)), ExactSum);
            stencil_reduce("podium", reducers, kernel!(|i| ([u[i], i64::MIN], u[i] as f64)))
        })?;
        assert_eq!(found, vec![expected; ranks]);
    }
    Ok(())
}

//! Launches that repeat, which a driver may replay, and results that are read late.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error, first};
use crate::samples::{field_of, sample};

cases!(
    repeated_launches_follow_their_scalars_and_arrays,
    a_large_table_can_be_captured,
    late_results_are_those_of_their_own_launch,
    a_late_result_of_a_kernel_that_failed_is_an_error,
    ranks_must_finish_late_results_in_one_order,
);

fn mix(target: &mut DeviceArray<i64>, source: &DeviceArray<i64>, amount: i64) -> Result<()> {
    parallel_for("mix", 37, kernel!(|n| target[n] = (3 * source[n] + target[n] + amount) % 1009))
}

fn repeated_launches_follow_their_scalars_and_arrays(device: &Device) -> Result<()> {
    let mut plain = [Vec::from_iter(0..37i64), vec![0; 37]];
    let [mut x, mut y] =
        plain.each_ref().map(|values| DeviceArray::from_slice(device, [37], values).unwrap());
    for round in 0..150 {
        // Long stretches are the same but for the swaps.
        for turn in 0..7 {
            let amount = if turn == 3 { round / 60 } else { turn };
            mix(&mut y, &x, amount)?;
            std::mem::swap(&mut x, &mut y);
            let [source, target] = &mut plain;
            target.iter_mut().zip(source).for_each(|(y, x)| *y = (3 * *x + *y + amount) % 1009);
            plain.swap(0, 1);
        }
        if round == 100 {
            y = DeviceArray::from_slice(device, [37], &y.to_vec()?)?;
        }
        assert_eq!(x.to_vec()?, plain[0], "round {round}");
    }
    Ok(())
}

/// It is above the 4 KiB that CUDA takes as a kernel's parameters.
fn a_large_table_can_be_captured(device: &Device) -> Result<()> {
    for factor in [3, 5] {
        let table: [[i64; 24]; 24] =
            std::array::from_fn(|a| std::array::from_fn(|b| (factor * a * a + b) as i64));
        let entry = kernel!(|n| table[n[0] as usize / 24][n[0] as usize % 24] * n[0]);
        let expected =
            table.as_flattened().iter().zip(0..).map(|(entry, n)| entry * n).sum::<i64>();
        assert_eq!(parallel_reduce("table", first(24 * 24, device), Sum, entry)?, expected);
    }
    Ok(())
}

fn late_results_are_those_of_their_own_launch(backend: &Backend) -> Result<()> {
    let value = |i| sample::<f64, 2>(i, 1);
    let cells = IndexBox::from_shape([13, 7])?;
    let total: f64 = cells.iter().map(value).sum();
    let largest = cells.iter().map(value).fold(f64::MIN, f64::max);
    for ranks in [1, 3] {
        backend.on_ranks(ranks, |context| {
            let mut u = field_of(&Layout::builder([13, 7]).build(context)?, &value)?;
            // More than come to the host in one small copy.
            let mut pending = Vec::new();
            for _ in 0..12 {
                pending.push(stencil_reduce_later(
                    "measure",
                    (ExactSum, Max),
                    kernel!(|i| (u[i], u[i])),
                )?);
                stencil("double", kernel!(|i| u[i] *= 2.0))?;
            }
            drop(pending.pop());
            for (turn, result) in pending.into_iter().enumerate().rev() {
                let factor = f64::from(1 << turn);
                assert_eq!(result.finish()?, (factor * total, factor * largest));
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn a_late_result_of_a_kernel_that_failed_is_an_error(backend: &Backend) -> Result<()> {
    let u = Field::from_fn(&Layout::builder([5]).build(&backend.private_context()?)?, |i| i[0])?;
    let pending = stencil_reduce_later("inverse", Sum, kernel!(|i| 60 / u[i]));
    // On a GPU this is the first to hear of it.
    let _ = u.to_local();
    assert_error(
        pending.and_then(|pending| pending.finish()),
        ErrorKind::KernelFault,
        &["`inverse`"],
    );
    Ok(())
}

fn ranks_must_finish_late_results_in_one_order(backend: &Backend) -> Result<()> {
    let outcome = backend.on_ranks(2, |context| {
        let u = Field::from_fn(&Layout::builder([5]).build(context)?, |i| i[0])?;
        let total = |factor: i64| stencil_reduce_later("total", Sum, kernel!(|i| factor * u[i]));
        let mut pending = vec![total(1)?, total(2)?];
        pending.swap_remove(context.rank()).finish()
    });
    assert_error(outcome, ErrorKind::Communication, &["the end of the reduction `total`"]);
    Ok(())
}

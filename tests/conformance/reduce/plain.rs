//! Sums, products, and the logical and bitwise reducers.

use halofield::prelude::*;
use halofield::{BitAnd, BitOr, BitXor, Result, Schedule};

use super::LENGTHS;
use crate::halo_suite::Grid;
use crate::harness::{Backend, RANK_COUNTS, assert_close, first};
use crate::samples::sample;

cases!([serial, cpu, gpu, gpu_without_subgroups]:
    a_tuple_of_reducers_agrees_with_a_loop_at_every_length,
    products_of_numbers_vectors_and_complex_numbers_agree,
    an_empty_range_after_a_full_one_gives_the_identity,
    strided_boxes_of_several_dimensions_are_reduced,
    a_float_sum_is_accurate_and_repeats,
);
cases!(every_rank_gets_the_result_of_all_cells);
// Without optimisation a CPU takes minutes over this.
#[cfg(debug_assertions)]
cases!([gpu]: a_count_beyond_32_bits_is_exact);
#[cfg(not(debug_assertions))]
cases!(a_count_beyond_32_bits_is_exact);

fn a_tuple_of_reducers_agrees_with_a_loop_at_every_length(device: &Device) -> Result<()> {
    for length in LENGTHS {
        let x: Vec<i64> = (0..length as i64).map(|n| sample(Index([n]), 1)).collect();
        let last = length as i64 - 1;
        let reducers = (Sum, Sum, (All, All), (Any, Any), BitAnd, BitOr, BitXor);
        let work = kernel!(|i| {
            let (value, is_last) = (x[i], i[0] == last);
            let bit = if is_last { 1 << 40 } else { 1 << (value % 9) };
            let pair = Vector([value as i32 % 100 - 50, 1]);
            (
                -value << 20,
                pair,
                (value > 0, !is_last),
                (value < 0, is_last),
                !bit,
                bit,
                value as u32,
            )
        });
        let found = parallel_reduce("all", first(length, device), reducers, work)?;
        let pair = Vector([x.iter().map(|&x| x as i32 % 100 - 50).sum(), length as i32]);
        let bits = x.iter().rev().skip(1).fold(0u64, |bits, x| bits | 1 << (x % 9));
        let bits = bits | u64::from(length > 0) << 40;
        let (sum, odd) = (-x.iter().sum::<i64>() << 20, x.iter().fold(0, |odd, &x| odd ^ x as u32));
        assert_eq!(found, (sum, pair, (true, length == 0), (false, length > 0), !bits, bits, odd));
    }
    Ok(())
}

fn products_of_numbers_vectors_and_complex_numbers_agree(device: &Device) -> Result<()> {
    let work = kernel!(|i| {
        let factor = if i[0] % 100 == 7 { -3 } else { 1 };
        let ratio = (i[0] + 2) as f64 / (i[0] + 1) as f64;
        (factor, Vector([ratio, factor as f64]), Complex::new(0.6_f64, 0.8))
    });
    let (whole, vector, turned): (i64, _, _) =
        parallel_reduce("products", first(1050, device), (Product, Product, Product), work)?;
    assert_eq!(whole, (-3i64).pow(11));
    assert_close(&[vector], &[Vector([1051.0, whole as f64])], 1e-12);
    assert_close(&[turned], &[Complex::cis(1050.0 * 0.8f64.atan2(0.6))], 1e-12);
    Ok(())
}

fn an_empty_range_after_a_full_one_gives_the_identity(device: &Device) -> Result<()> {
    let reduce = |length| {
        let reducers = (Sum, Product, Min, Max, MinMax, MinLocation, ExactSum);
        let work = kernel!(|i| {
            let x = i[0] + 2;
            (x, x, x as f64, x as i32, x as u32, x as f32, x as f64)
        });
        parallel_reduce("identity", first(length, device), reducers, work)
    };
    assert_eq!(reduce(3)?, (9, 24, 2.0, 4, (2, 4), Some((2.0, Index([0]))), 9.0));
    assert_eq!(reduce(0)?, (0, 1, f64::INFINITY, i32::MIN, (u32::MAX, 0), None, 0.0));
    Ok(())
}

fn strided_boxes_of_several_dimensions_are_reduced(device: &Device) -> Result<()> {
    let hull = IndexBox::new([-3, 0, 5, -70], [4, 9, 11, 201])?;
    let value = |i: Index<4>| (i[0] * 1009 + i[1] * 101 + i[2] * 11 + i[3] * 7).rem_euclid(5003);
    for step in [[1; 4], [2, 1, 4, 1], [1, 2, 1, 3], [1, 1, 1, 500]] {
        let cells = hull.strided(step)?;
        let plain = RangePolicy::from(cells).on(device);
        for policy in [plain.clone().tile([2, 4, 0, 50]).schedule(Schedule::Dynamic), plain] {
            let work = kernel!(|i| {
                let value = (i[0] * 1009 + i[1] * 101 + i[2] * 11 + i[3] * 7).rem_euclid(5003);
                (value, value)
            });
            let found = parallel_reduce("strided", policy, (Sum, MinLocation), work)?;
            let least = cells.iter().map(|i| (value(i), i)).min();
            assert_eq!(found, (cells.iter().map(value).sum(), least));
        }
    }
    Ok(())
}

fn a_float_sum_is_accurate_and_repeats(device: &Device) -> Result<()> {
    let terms: Vec<f64> = (1..=300_007).map(|n| 1.0 / (n as f64 * (n + 1) as f64)).collect();
    let sum =
        |device| parallel_reduce("sum", first(terms.len(), device), Sum, kernel!(|i| terms[i]));
    let total = sum(device)?;
    assert_close(&[total], &[1.0 - 1.0 / 300_008.0], 1e-13);
    let others = [Device::serial(), Device::cpu(2)?, Device::cpu(5)?];
    let others = others.iter().filter(|_| device.kind() != DeviceKind::Gpu);
    for device in [device; 3].into_iter().chain(others) {
        assert_eq!(sum(device)?.to_bits(), total.to_bits(), "on {device}");
    }
    Ok(())
}

#[cfg(any(feature = "gpu", not(debug_assertions)))]
fn a_count_beyond_32_bits_is_exact(backend: &Backend) -> Result<()> {
    let (count, device) = ((1 << 32) + 5, &backend.private_device()?);
    assert_eq!(parallel_reduce("count", first(count, device), Sum, kernel!(|_| 1_usize))?, count);
    Ok(())
}

fn every_rank_gets_the_result_of_all_cells(backend: &Backend) -> Result<()> {
    for shape in [[9, 13], [2, 3]] {
        let grid = Grid { shape, periodic: [true, false], width: 1, mirrored: true };
        let step = |i| grid.value::<i64>(i + [1, 1], 1) - 2 * grid.value::<i64>(i, 1);
        let steps: Vec<_> = IndexBox::from_shape(shape)?.iter().map(step).collect();
        let expected = (
            steps.iter().sum::<i64>(),
            steps.iter().map(|&step| if step < 0 { -1 } else { 1 }).product::<i32>(),
            (steps.iter().all(|&step| step != steps[4]), steps.contains(&steps[5])),
            steps.iter().fold(0, |odd, step| odd ^ step),
            (*steps.iter().min().unwrap(), *steps.iter().max().unwrap()),
        );
        let (fourth, fifth) = (steps[4], steps[5]);
        for ranks in RANK_COUNTS {
            let found = backend.on_ranks(ranks, |context| {
                let u = grid.field::<i64>(&grid.layout(context)?, 1)?;
                let work = kernel!(|i| {
                    let step = u[i + [1, 1]] - 2 * u[i];
                    (
                        step,
                        if step < 0 { -1 } else { 1 },
                        (step != fourth, step == fifth),
                        step,
                        step,
                    )
                });
                stencil_reduce("steps", (Sum, Product, (All, Any), BitXor, MinMax), work)
            })?;
            assert_eq!(found, vec![expected; ranks]);
        }
    }
    Ok(())
}

fn a_long_vector_fits_in_a_groups_memory(device: &Device) -> Result<()> {
    let total = parallel_reduce(
        "long",
        first(3000, device),
        Sum,
        kernel!(|i| {
            let mut powers = [1.0; 20];
            for n in 1..20 {
                powers[n] = powers[n - 1] + i[0] as f64;
            }
            powers
        }),
    )?;
    assert_eq!(total, std::array::from_fn(|n| (3000 + n * 3000 * 2999 / 2) as f64));
    Ok(())
}

cases!([serial, cpu, gpu, gpu_without_subgroups]: a_long_vector_fits_in_a_groups_memory);

//! What only CUDA promises. Without a card, each case has nothing to check.

use halofield::Result;
use halofield::prelude::*;

use crate::harness::{first, is_cuda};

cases!([gpu]:
    subnormal_numbers_are_kept,
    scratch_can_be_far_above_48_kib,
    a_field_can_have_more_than_2_to_the_32_numbers,
);

fn subnormal_numbers_are_kept(device: &Device) -> Result<()> {
    if !is_cuda(device) {
        return Ok(());
    }
    let tiny = Vec::from_iter((1..200u32).map(|n| f32::from_bits(n * n * 211)));
    let mut found = vec![[0.0f32; 4]; tiny.len()];
    let mut sums = DeviceArray::<f32>::zeros(device, [tiny.len()])?;
    let work = kernel!(|n| {
        let x = tiny[n];
        found[n] = [x + x, x * 0.3, x / 7.0, x.sqrt()];
        sums.atomic_add(n, x);
        sums.atomic_add(n, x);
    });
    parallel_for("tiny", first(tiny.len(), device), work)?;
    assert_eq!(found, Vec::from_iter(tiny.iter().map(|x| [x + x, x * 0.3, x / 7.0, x.sqrt()])));
    assert_eq!(sums.to_vec()?, Vec::from_iter(tiny.iter().map(|x| x + x)));
    Ok(())
}

fn scratch_can_be_far_above_48_kib(device: &Device) -> Result<()> {
    if !is_cuda(device) {
        return Ok(());
    }
    // Nearly all that the smallest cards have.
    let length = 7900usize;
    let mut squares = Scratch::<usize>::new([length]);
    let mut totals = DeviceArray::<usize>::zeros(device, [3])?;
    let work = team_kernel!(|team| {
        let rank = team.league_rank();
        team.threads(0..length).for_each(|k| squares[k] = k * k + rank);
        let total = team.threads(0..length).reduce(Sum, |k| k * squares[length - 1 - k]);
        team.once(|| totals[rank] = total);
    });
    parallel_for("large scratch", TeamPolicy::new(3)?, work)?;
    let expected = |rank| (0..length).map(|k| k * ((length - 1 - k).pow(2) + rank)).sum::<usize>();
    assert_eq!(totals.to_vec()?, [0, 1, 2].map(expected));
    Ok(())
}

#[kernel_fn]
fn pattern(x: i64, y: i64, z: i64) -> i32 {
    ((x * x * 7 + y * 131 + z * x) % 1021) as i32
}

fn a_field_can_have_more_than_2_to_the_32_numbers(context: &Context) -> Result<()> {
    let device = context.device();
    if !is_cuda(device) || device.adapter().is_some_and(|gpu| gpu.largest_array < 70 << 30) {
        return Ok(());
    }
    let [planes, rows, columns] = [1101i64, 2000, 2030];
    let shape = [planes, rows, columns].map(|extent| extent as usize);
    let layout = Layout::builder(shape).periodic([true; 3]).build(context)?;
    let mut u = Field::<i32, 3>::zeros(&layout)?;
    stencil("pattern", kernel!(|i| u[i] = pattern(i[0], i[1], i[2])))?;

    // The halo joins the last plane to the first, and the other read may go anywhere.
    let wrong_neighbours = kernel!(|i| {
        let below = pattern((i[0] + planes - 1) % planes, i[1], i[2]);
        let above = pattern((i[0] + 1) % planes, i[1], i[2]);
        ((u[i.down(0)] != below) | (u[i.up(0)] != above)) as i64
    });
    assert_eq!(stencil_reduce("neighbours", Sum, wrong_neighbours)?, 0);
    let far = kernel!(|n| u[[n[0] * 97 % planes, n[0], 5]] == pattern(n[0] * 97 % planes, n[0], 5));
    assert!(parallel_reduce("far", 2000, All, far)?);

    let line = IndexBox::new([0, rows - 1, columns - 1], [planes, rows, columns])?;
    let mut found = vec![0; line.len()];
    u.copy_to_slice(line, &mut found)?;
    assert_eq!(found, Vec::from_iter(line.iter().map(|i| pattern(i[0], i[1], i[2]))));
    Ok(())
}

//! Legal reads are allowed however they are written, and no way of writing one escapes its check.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::halo_suite::Grid;
use crate::harness::{Backend, assert_error, first};
use crate::samples::{assert_cells, field_of, sample};

cases!(
    guarded_reads_at_the_edge_are_legal,
    offsets_from_data_and_loops_may_use_the_whole_width,
    an_offset_that_changes_between_launches_is_proved_again,
    arithmetic_cannot_hide_a_read_outside,
    control_flow_cannot_hide_a_read_outside,
    borrows_cannot_hide_a_read_outside,
    a_method_of_the_user_cannot_hide_a_read_outside,
    spelling_cannot_hide_a_read_outside,
    closures_and_guards_cannot_hide_a_read_outside,
);

fn guarded_reads_at_the_edge_are_legal(device: &Device) -> Result<()> {
    let x: Vec<i64> = (0..9).map(|n| sample(Index([n]), 1)).collect();
    let (mut out, last) = (vec![[0; 6]; 9], 8);
    let work = kernel!(|i| {
        out[i][0] = if i[0] > 0 { x[i - 1] } else { -1 };
        out[i][1] = (i[0] < last && x[i + 1] > x[i]) as i64;
        out[i][2] = x[(i[0] + 2).min(last)];
        out[i][3] = x[(i[0] - 3).rem_euclid(last + 1)];
        for before in 0..i[0] {
            out[i][4] += x[before];
        }
        if i[0] == last {
            return;
        }
        out[i][5] = x[i + 1];
    });
    parallel_for("guarded", first(9, device), work)?;
    for n in 0..9 {
        let (before, after) = (x[..n].last().map_or(-1, |x| *x), x.get(n + 1).map_or(0, |x| *x));
        let (clamped, wrapped, sum) = (x[(n + 2).min(8)], x[(n + 6) % 9], x[..n].iter().sum());
        assert_eq!(out[n], [before, (after > x[n]).into(), clamped, wrapped, sum, after]);
    }
    Ok(())
}

fn offsets_from_data_and_loops_may_use_the_whole_width(backend: &Backend) -> Result<()> {
    let grid = Grid { shape: [7, 10], periodic: [false, true], width: 2, mirrored: true };
    let jump_at = |i| sample::<[i64; 2], 2>(i, 2).map(|n| n % 5 - 2);
    let radius = 2;
    let check = |context: &Context| {
        let layout = grid.layout(context)?;
        let (u, v) = (grid.field::<i64>(&layout, 1)?, grid.field::<i64>(&layout, 3)?);
        let (jump, mut out) = (field_of(&layout, &jump_at)?, u.zeros_like()?);
        let work = kernel!(|i| {
            out[i] = u[i + jump[i]] << 32;
            for distance in -radius..=radius {
                out[i] += v[i.shifted(jump[i][0] as usize % 2, distance)];
            }
        });
        stencil("gather", work)?;
        assert_cells(&out, &|i| {
            let along =
                |distance| grid.value::<i64>(i.shifted(jump_at(i)[0] as usize % 2, distance), 3);
            (grid.value::<i64>(i + jump_at(i), 1) << 32) + (-2..=2).map(along).sum::<i64>()
        })
    };
    [1, 4, 6].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn an_offset_that_changes_between_launches_is_proved_again(backend: &Backend) -> Result<()> {
    let (device, x) = (backend.private_device()?, Vec::from([3, 5, 7, 11, 13]));
    let sum = |offset: (i64, [i32; 2])| {
        let work = kernel!(|i| x[i[0] + offset.0 * offset.1[1] as i64]);
        parallel_reduce("moving", first(3, &device), Sum, work)
    };
    assert_eq!((sum((1, [9, 1]))?, sum((2, [9, 1]))?), (23, 31));
    assert_error(sum((3, [9, 1])), ErrorKind::KernelFault, &["`moving`", "`x` at [5]"]);
    assert_error(sum((1, [9, -1])), ErrorKind::KernelFault, &["`moving`", "`x` at [-1]"]);
    assert_eq!(sum((0, [9, 1]))?, 15);
    Ok(())
}

/// Runs a body at the index 3 alone, where it reads `$x`, of 8 cells, at `$at`. The array is the
/// middle of a longer one, so a read that is not checked gives a number and not a crash.
macro_rules! assert_caught {
    ($device:expr, $at:expr, |$i:ident, $x:ident| $body:expr) => {{
        let memory = vec![1i64; 1000];
        let ($x, policy) = (&memory[500..508], RangePolicy::new(3, 4)?.on($device));
        let outcome = parallel_reduce("sly", policy, Sum, kernel!(|$i| $body));
        assert_error(outcome, ErrorKind::KernelFault, &["`sly`", &format!("`x` at [{}]", $at)]);
    }};
}

fn arithmetic_cannot_hide_a_read_outside(backend: &Backend) -> Result<()> {
    let (device, least) = (&backend.private_device()?, i32::MIN);
    assert_caught!(device, -3, |i, x| x[-i[0] % 8]);
    assert_caught!(device, 9, |i, x| x[i + i + i]);
    assert_caught!(device, -2, |i, x| x[i[0] * (least.abs() / (1 << 30)).min(0) as i64 / 3]);
    assert_caught!(device, -1, |i, x| x[((i[0] - 4) as u32 as i32).min(7)]);
    assert_caught!(device, 8, |i, x| x[((i[0] - 4) as u64).min(8)]);
    assert_caught!(device, -8, |i, x| x[(i[0] - 4) & -8]);
    assert_caught!(device, 9, |i, x| x[i[0].clamp(20, 9)]);
    assert_caught!(device, (1i64 << 32) + 3, |i, x| x[i + (x[i] << 32)]);
    assert_caught!(device, i64::MIN, |i, x| x[x[i] << 63]);
    Ok(())
}

fn control_flow_cannot_hide_a_read_outside(backend: &Backend) -> Result<()> {
    let device = &backend.private_device()?;
    assert_caught!(device, 8, |i, x| {
        let (mut at, mut total) = (i, 0);
        while total < 6 {
            total += x[at];
            at += 1;
        }
        total
    });
    assert_caught!(device, 9, |i, x| {
        let mut at = 9;
        'early: {
            if x[i] == 1 {
                break 'early;
            }
            at = 0;
        }
        x[at]
    });
    assert_caught!(device, 10, |i, x| {
        let mut at = 0;
        'outer: for _ in 0..2 {
            for turn in 0..x[i] + 1 {
                if turn == 1 {
                    break 'outer;
                }
                at = 10;
            }
            at = 0;
        }
        x[at]
    });
    assert_caught!(device, 11, |i, x| {
        let mut at = 11;
        let skipped = x[i] == 1 || {
            at = 0;
            false
        };
        x[at] + skipped as i64
    });
    Ok(())
}

#[kernel_fn]
fn push_away(at: &mut [i64; 2], which: usize) {
    at[which] += 12;
}

#[kernel_fn]
fn read_further(x: &Reader<i64, 1>, i: Index<1>) -> i64 {
    x[i + 10]
}

fn borrows_cannot_hide_a_read_outside(backend: &Backend) -> Result<()> {
    let device = &backend.private_device()?;
    assert_caught!(device, 12, |i, x| {
        let mut at = [0, 0];
        push_away(&mut at, x[i] as usize);
        x[at[1]]
    });
    assert_caught!(device, 13, |i, x| {
        let alias = (&x, i);
        read_further(alias.0, alias.1)
    });
    assert_caught!(device, 14, |i, x| {
        let mut at = (i, 0);
        let (index, _) = &mut at;
        for component in &mut index.0 {
            *component = 14;
        }
        x[at.0]
    });
    Ok(())
}

/// Has the names of methods of the kernel language, on a type that lacks them.
trait Impostor {
    fn is_nan(&self) -> bool;
    fn is_sign_negative(&self) -> i64;
}

impl Impostor for i64 {
    fn is_nan(&self) -> bool {
        true
    }

    fn is_sign_negative(&self) -> i64 {
        20
    }
}

fn a_method_of_the_user_cannot_hide_a_read_outside(backend: &Backend) -> Result<()> {
    let (device, memory) = (backend.private_device()?, Vec::from_iter(0..100i64));
    let x = &memory[..8];
    let has_another_value = kernel!(|i| x[20 * i[0].is_nan() as i64]);
    let outcome = parallel_reduce("sly", first(1, &device), Sum, has_another_value);
    assert!(!outcome.is_ok_and(|cell| cell >= 8), "it has read outside");
    let has_another_type = kernel!(|i| x[i[0].is_sign_negative()]);
    let outcome = parallel_reduce("sly", first(1, &device), Sum, has_another_type);
    assert_error(outcome, ErrorKind::Unsupported, &["`sly`", "`is_sign_negative`"]);
    Ok(())
}

fn spelling_cannot_hide_a_read_outside(backend: &Backend) -> Result<()> {
    let device = &backend.private_device()?;
    assert_caught!(device, 15, |i, x| {
        let at = i;
        let r#at = at + 12;
        x[at]
    });
    // The fragment is one operand, so this reads 7 and not 22.
    macro_rules! read_at {
        ($x:ident, $difference:expr) => {
            kernel!(|i| $x[7 + $difference * i[0]])
        };
    }
    let (memory, fifteen) = (Vec::from_iter(0..100i64), 15);
    let x = &memory[..8];
    assert_eq!(parallel_reduce("sly", first(1, device), Sum, read_at!(x, fifteen - 1))?, 7);
    Ok(())
}

/// Reads are left unchecked on what the kernel language says that a method's name means.
trait Meddler {
    fn is_sign_negative(&mut self) -> bool;
}

impl Meddler for u32 {
    fn is_sign_negative(&mut self) -> bool {
        *self += 1 << 30;
        false
    }
}

fn a_users_method_cannot_change_its_receiver(device: &Device) -> Result<()> {
    let x = DeviceArray::from_slice(device, [3], &[1, 20, 300])?;
    let read = kernel!(|i| {
        #[allow(unused_mut)]
        let mut offset = 0_u32;
        offset.is_sign_negative();
        x[i + offset as i64]
    });
    assert_eq!(parallel_reduce("meddle", 3, Sum, read)?, 321);
    Ok(())
}

cases!(a_users_method_cannot_change_its_receiver);

fn closures_and_guards_cannot_hide_a_read_outside(backend: &Backend) -> Result<()> {
    let device = &backend.private_device()?;
    assert_caught!(device, 60, |i, x| {
        let (far, near) = (60i64, 1i64);
        let [first, _] = [&far, &near].map(|at| || *at);
        x[first()] + i[0]
    });
    let x = vec![1i64; 8];
    let twice = kernel!(|_| {
        let mut at = 0;
        match (0, 0) {
            (0, _) | (_, 0)
                if {
                    at += 7;
                    at < 0
                } =>
            {
                0
            }
            _ => x[at],
        }
    });
    assert_error(
        parallel_reduce("sly", first(1, device), Sum, twice),
        ErrorKind::Unsupported,
        &["guard"],
    );
    Ok(())
}

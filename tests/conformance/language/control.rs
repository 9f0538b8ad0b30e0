//! Bindings, branches and loops.

use halofield::Result;
use halofield::prelude::*;

use super::inputs::small;
use crate::harness::first;

cases!(
    bindings_shadow_destructure_and_copy,
    operands_are_evaluated_in_the_order_of_rust,
    for_loops_count_up_down_and_in_steps,
    for_loops_reach_the_limits_of_their_type,
    while_and_loop_break_and_continue,
    labels_leave_outer_loops_and_blocks,
    return_ends_one_index_only,
);

/// Depends on the order of all that was mixed in.
#[kernel_fn]
fn mix(trace: &mut i64, value: i64) {
    *trace = (*trace * 31 + value + 100) % 1_000_000_007;
}

fn bindings_shadow_destructure_and_copy(device: &Device) -> Result<()> {
    let inputs = small(1, 50);
    assert_agrees!(device, |n| {
        let a: i64 = inputs[n];
        let (b, (_, mut c), [d, e]) = (a + 1, (0.5, a * 2), [a - 3, 7]);
        let before = c;
        c += 5;
        let a = {
            let a = a * a;
            a + b
        };
        let mut pair = (a, [b, d]);
        let copy = pair;
        pair.1[0] = e;
        let kind = if b < -10 {
            (1, c)
        } else if b < 10 {
            c = -c;
            (2, d)
        } else {
            pair.0 = 0;
            (3, e)
        };
        [a, before, c, pair.0, pair.1[0], copy.0, copy.1[0], kind.0, kind.1]
    });
    Ok(())
}

#[kernel_fn]
fn bump(counter: &mut i64) -> i64 {
    *counter += 1;
    *counter
}

fn operands_are_evaluated_in_the_order_of_rust(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let mut k = n as i64;
        let sum = k + 10 * bump(&mut k) + 100 * k;
        let parts = [k, bump(&mut k), k];
        let mut cells = [0; 3];
        cells[bump(&mut k) as usize % 3] = bump(&mut k);
        cells[bump(&mut k) as usize % 3] += bump(&mut k);
        k += bump(&mut k);
        let least = k.min(bump(&mut k));
        [parts, cells, [sum, k, least]]
    });
    Ok(())
}

#[allow(clippy::mut_range_bound)]
fn for_loops_count_up_down_and_in_steps(device: &Device) -> Result<()> {
    let (begins, ends) = (small(1, 9), small(2, 9));
    assert_agrees!(device, |n| {
        let (a, mut b, step, mut traces) = (begins[n], ends[n], n % 4 + 1, [0; 12]);
        for k in a..b {
            mix(&mut traces[0], k);
        }
        for k in a..=b {
            mix(&mut traces[1], k);
        }
        for k in (a..b).rev() {
            mix(&mut traces[2], k);
        }
        for k in (a..b).step_by(step) {
            mix(&mut traces[3], k);
        }
        for k in (a..=b).rev().step_by(step) {
            mix(&mut traces[4], k);
        }
        for k in (0..n % 3).rev() {
            mix(&mut traces[5], k as i64);
        }
        // Unrolled, and too long for that.
        for k in (-3..8).rev().step_by(3) {
            mix(&mut traces[6], k * a);
        }
        for k in (2..=11).step_by(4) {
            mix(&mut traces[7], k * a);
        }
        for k in (0..100).step_by(3) {
            mix(&mut traces[8], k * a);
        }
        for (k, weight) in [(a, 2), (b, 3)] {
            mix(&mut traces[9], k * weight);
        }
        // Neither the bound nor the counter can be changed from inside.
        for mut k in a..b {
            b += 1;
            k *= 2;
            mix(&mut traces[10], k);
        }
        traces[11] = b;
        traces
    });
    Ok(())
}

fn for_loops_reach_the_limits_of_their_type(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let (few, mut traces) = (n % 7, [0; 5]);
        for k in i32::MAX - few as i32..=i32::MAX {
            mix(&mut traces[0], k as i64);
        }
        for k in (i64::MIN..=i64::MIN + few as i64).rev().step_by(2) {
            mix(&mut traces[1], k % 1000);
        }
        for k in (u64::MAX - few as u64..u64::MAX).step_by(3) {
            mix(&mut traces[2], k as i64);
        }
        for k in (i32::MIN..=i32::MAX).step_by((1 << 30) + few) {
            mix(&mut traces[3], k as i64);
        }
        for k in (0..=u32::MAX).rev().step_by((1 << 32) + few - 3) {
            mix(&mut traces[4], k as i64);
        }
        traces
    });
    Ok(())
}

fn while_and_loop_break_and_continue(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let (mut value, mut steps, mut trace) = (n as i64 + 1, 0, 0);
        while value != 1 && bump(&mut steps) < 90 {
            if value % 2 == 0 {
                value /= 2;
                continue;
            }
            value = 3 * value + 1;
            if value > 20_000 {
                break;
            }
            mix(&mut trace, value);
        }
        let (mut a, mut b) = (0, 1);
        let (above, gap) = loop {
            let next = a + b;
            if next > n as i64 {
                break (next, next - b);
            }
            a = b;
            b = next;
        };
        [value, steps, trace, above, gap]
    });
    Ok(())
}

fn labels_leave_outer_loops_and_blocks(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let (n, mut unrolled, mut looped) = (n as i64, 0, 0);
        'rows: for row in 0..4 {
            for column in 0..3 {
                if (n >> column) & 3 == row {
                    continue 'rows;
                } else if n % 11 == row * 3 + column {
                    break 'rows;
                } else if n % 5 == column {
                    continue;
                }
                mix(&mut unrolled, row * 3 + column);
            }
            mix(&mut unrolled, -1);
        }
        let found = 'search: {
            'outer: for a in 1..n % 9 {
                let mut b = 0;
                'inner: loop {
                    b += 1;
                    for c in 0..b {
                        mix(&mut looped, c);
                        if a * b * c == n % 40 + 1 {
                            break 'search a * 100 + b;
                        } else if b > a {
                            continue 'outer;
                        } else if (n + c) % 7 == 0 {
                            continue 'inner;
                        } else if (n + b) % 13 == 0 {
                            break 'inner;
                        }
                    }
                }
                mix(&mut looped, -a);
            }
            -1
        };
        [unrolled, looped, found]
    });
    Ok(())
}

fn return_ends_one_index_only(device: &Device) -> Result<()> {
    let mut marks = vec![-1; 300];
    let least_factor = kernel!(|i| {
        for factor in 2..i[0] {
            if i[0] % factor == 0 {
                return factor;
            }
            marks[i] = factor;
        }
        0
    });
    let total = parallel_reduce("factors", first(300, device), Sum, least_factor)?;
    let factor = |n: i64| (2..n).find(|factor| n % factor == 0);
    assert_eq!(total, (0..300).filter_map(factor).sum::<i64>());
    let last_tried = |n| Some(factor(n).unwrap_or(n) - 1).filter(|&last| last >= 2).unwrap_or(-1);
    assert_eq!(marks, (0..300).map(last_tried).collect::<Vec<_>>());
    Ok(())
}

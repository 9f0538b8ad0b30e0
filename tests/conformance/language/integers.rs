//! Operators, methods and casts of integers and `bool`.

use halofield::Result;
use halofield::prelude::*;

use super::inputs::{integers, small};

cases!(
    operators_and_methods_agree_in_every_width,
    signed_methods_agree,
    division_by_constants_agrees,
    compound_assignments_agree,
    casts_from_integers_wrap_or_round,
    booleans_compare_and_short_circuit,
    literals_and_folded_constants_agree,
);

macro_rules! check_operators {
    ($device:expr, $($T:ty),*) => {$({
        let (left, right) = (integers::<$T>(1), integers::<$T>(2));
        assert_agrees!($device, |n| {
            let (a, b, count) = (left[n], right[n], n as u32 % <$T>::BITS);
            let divisor = if b == 0 || (a == <$T>::MIN && b == !0) { 7 } else { b };
            let order = [a < b, a <= b, a == b, a != b, a >= b, a > b];
            let mut verdicts = 0;
            for verdict in order {
                verdicts = 2 * verdicts + verdict as $T;
            }
            [
                a.wrapping_add(b),
                a.wrapping_sub(b),
                a.wrapping_mul(b),
                a / divisor,
                a % divisor,
                a.div_euclid(divisor),
                a.rem_euclid(divisor),
                (a & b) ^ (!a | b >> 1),
                a << count,
                a >> count,
                a >> count as i64,
                a.rotate_left(n as u32),
                a.rotate_right(n as u32),
                a.count_ones() as $T,
                a.leading_zeros() as $T,
                a.trailing_zeros() as $T,
                a.min(b),
                a.max(b),
                a.clamp(b.min(100), b.max(100)),
                (a % 7).pow(count % 11) + (b % 100).pow(3),
                verdicts,
            ]
        });
    })*};
}

fn operators_and_methods_agree_in_every_width(device: &Device) -> Result<()> {
    check_operators!(device, i32, u32, i64, u64);
    Ok(())
}

fn signed_methods_agree(device: &Device) -> Result<()> {
    let (narrow, wide) = (integers::<i32>(1), integers::<isize>(2));
    assert_agrees!(device, |n| {
        let (a, b) = (narrow[n].max(-i32::MAX), wide[n].max(-isize::MAX));
        [
            -a as isize,
            a.abs() as isize,
            a.signum() as isize,
            -b,
            b.abs(),
            b.signum(),
            b / -3,
            b % -3,
        ]
    });
    Ok(())
}

fn compound_assignments_agree(device: &Device) -> Result<()> {
    let (left, right) = (small(1, 1000), small(2, 30));
    assert_agrees!(device, |n| {
        let (mut all, b) = ([left[n]; 10], right[n]);
        all[0] += b;
        all[1] -= b;
        all[2] *= b;
        all[3] /= b | 1;
        all[4] %= b | 1;
        all[5] &= b;
        all[6] |= b;
        all[7] ^= b;
        all[8] <<= b.abs();
        all[9] >>= n % 5;
        all
    });
    Ok(())
}

fn casts_from_integers_wrap_or_round(device: &Device) -> Result<()> {
    let bits = integers::<i64>(1);
    assert_agrees!(device, |n| {
        let (c, d) = (bits[n], bits[n] as u64);
        let (a, b) = (c as i32, c as u32);
        [
            [a as u32 as i64, a as i64, a as u64 as i64, a as usize as i64],
            [b as i32 as i64, b as i64, b as u64 as i64, b as isize as i64],
            [d as i32 as i64, d as u32 as i64, d as isize as i64, i64::of(u32::of(a))],
        ]
    });
    assert_agrees!(device, |n| {
        let (c, d) = (bits[n], bits[n] as u64);
        let (a, b) = (c as i32, c as u32);
        [
            [a as f64, b as f64, c as f64, d as f64],
            [a as f32 as f64, b as f32 as f64, c as f32 as f64, d as f32 as f64],
        ]
    });
    Ok(())
}

fn booleans_compare_and_short_circuit(device: &Device) -> Result<()> {
    let (divisors, yes) = (small(1, 3), true);
    assert_agrees!(device, |n| {
        let (p, q, d) = (n & 1 == 1, n & 2 == 2, divisors[n]);
        let mut r = p;
        r ^= q;
        r |= d == 2;
        r &= yes;
        [
            [(p & q) as u32, (p | q) as u32, (p ^ q) as u32, !p as u32, r as u32],
            [(p == q) as u32, (p != q) as u32, (p <= q) as u32, (p >= q) as u32, true as u32],
            [
                (d != 0 && 7 / d > 2) as u32,
                (d == 0 || 7 % d == 1) as u32,
                ((p, d) == (q, 1)) as u32,
                ([p, q] != [q, yes]) as u32,
                (p as u64 + q as i64 as u64) as u32,
            ],
        ]
    });
    Ok(())
}

fn literals_and_folded_constants_agree(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let (minus, top) = (-7, 0xffff_ffff_ffff_fff0_u64);
        [
            -9_223_372_036_854_775_808 + n as i64,
            -2_147_483_648_i32 as i64,
            0b1011 + 0o17 + 0xfe,
            minus / 2 * 100 + minus % 2,
            minus >> 1,
            !minus,
            (top >> 60) as i64,
            (top / 3) as i64,
            top as i32 as i64,
            (top > 1) as i64,
            (3_u32 << 31) as i64,
            (minus as u32).wrapping_mul(3) as i64,
            1e10 as i32 as i64,
            -2.7 as i64,
        ]
    });
    Ok(())
}

/// A driver may turn each into a multiplication or a shift.
fn division_by_constants_agrees(device: &Device) -> Result<()> {
    macro_rules! check {
        ($($T:ty),*) => {$({
            let values = integers::<$T>(3);
            assert_agrees!(device, |n| {
                let a = values[n];
                [
                    [a / 1, a / 2, a / 3, a / 7, a / 64, a / 641, a / 1_000_003, a / <$T>::MAX],
                    [a % 2, a % 3, a % 7, a % 10, a % 64, a % 641, a % 1_000_003, a % <$T>::MAX],
                    [
                        a / (<$T>::MAX / 2),
                        a / (<$T>::MAX / 2 + 1),
                        a / (<$T>::MAX / 2 + 2),
                        a / !4,
                        a % !4,
                        a.wrapping_add(5) / 9,
                        a.div_euclid(6),
                        a.wrapping_sub(1).rem_euclid(12),
                    ],
                ]
            });
        })*};
    }
    check!(i32, u32, i64, u64);
    Ok(())
}

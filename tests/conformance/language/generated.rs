//! Written by `generator.rs`.

#![allow(unused_parens, unused_variables, unused_comparisons, clippy::all)]

use halofield::{Device, Result};

use super::inputs::{floats, integers, moderate};
use crate::harness::is_cuda;

cases!(random_expressions_agree, random_arithmetic_has_the_bits_of_plain_rust_except_through_wgpu);

fn random_expressions_agree(device: &Device) -> Result<()> {
    let inputs = (integers::<i32>(1), integers::<u32>(2), integers::<i64>(3), integers::<u64>(4));
    let reals = (floats::<f32>(5), floats::<f64>(6));
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        [
            a[1].max((a[1].wrapping_sub(a[0]) ^ a[1])) as i64,
            (if ((((d[0] as f32) as u64) << ((!u32::MIN.div_euclid(b[0] & !1 | 2)) % u64::BITS)) > (b[1] as u64).div_euclid([d[1], d[0]][u32::MIN as usize % 2] & !1 | 2).wrapping_add((d[1] ^ 0_u64))) { ((if (d[0] == 7_u64) { b[1] } else { 7_u32 }).min((b[1] % (b[1] & !1 | 2))).leading_zeros() as u32) } else { ((a[1].div_euclid(i32::MAX & !1 | 2) ^ a[1].max(a[1])) as u32) }) as i64,
            ((((u64::MAX.min(d[1]) as u64) == 2_u64) as i64) >> (((b[1].wrapping_mul(b[0]) % (b[1].min(u32::MAX) & !1 | 2)) % (b[1].div_euclid(3_u32.wrapping_sub(0_u32) & !1 | 2) & !1 | 2)) % i64::BITS)) as i64,
            ((!u64::MAX.wrapping_mul(d[1])) ^ d[0]) as i64,
            (-f32::MAX.trunc().round_ties_even()) as i64,
            (((y[0] as i64) as i32).div_euclid((if (a[0].wrapping_mul(i32::MAX) > a[0].min(a[0])) { a[1].max(a[1]) } else { ((-48.5_f64) as i32) }) & !1 | 2) as f64) as i64,
            ([(d[0] as i32), (b[0] as i32).wrapping_sub(a[0].wrapping_mul(a[1]))][b[1] as usize % 2] >> (((x[0].abs() <= x[0].max(x[0])) as u32).min(b[1]) % i32::BITS)) as i64,
            (x[1].trunc() as u32) as i64,
            ((((-y[1]).abs() as u32) != ((c[1] as u32).rem_euclid(b[0].min(b[1]) & !1 | 2) / ([b[0].max(b[1]), u32::MIN][b[1] as usize % 2] & !1 | 2))) as i64) as i64,
            (((a[0].leading_zeros() as i32).max(a[1].wrapping_mul(a[1])) / ([a[0], a[0].min(a[1])][b[0].max(b[1]) as usize % 2] & !1 | 2)) as u64) as i64,
            ((30.0_f32) as f32).floor().abs().round_ties_even() as i64,
            (((if (x[0] < x[0]) { d[1] } else { u64::MIN }) ^ (if ((34.5_f64) < f64::MAX) { 3_u64 } else { d[1] })).wrapping_sub(u64::MIN) as f64) as i64,
            (((b[0] as i32).min(a[0]) / (a[0].rem_euclid((1_i32) & !1 | 2).wrapping_mul(a[1]) & !1 | 2)) / ((x[0].ceil() as i32) & !1 | 2)) as i64,
            ([b[0], b[1]][0_u32 as usize % 2].min((b[1] << (5_u32 % u32::BITS))).wrapping_add(b[1]) % ((b[1].rem_euclid(b[0] & !1 | 2).max((7_u64 as u32)) << (b[0].rotate_left(b[1]) % u32::BITS)) & !1 | 2)) as i64,
            (i32::MAX as i64).min((if (a[0].wrapping_sub(i32::MAX).wrapping_add((a[0] / (a[1] & !1 | 2))) <= a[1]) { ((c[0].leading_zeros() as i64) << (b[1].max(b[0]) % i64::BITS)) } else { (((i64::MIN > c[1]) as i64) % (c[1] & !1 | 2)) })) as i64,
            (((if (b[1] <= b[1]) { (-9_i32) } else { a[1] }).div_euclid(a[1] & !1 | 2) as u64) / (((d[1].wrapping_mul(d[0]) ^ (b[0] as u64)).leading_zeros() as u64) & !1 | 2)) as i64,
            x[1].abs() as i64,
            [(y[0] * 0.25).min(y[1].round()), y[0]][[u32::MAX.wrapping_sub(b[0]), [b[1], b[1]][5_u32 as usize % 2]][(!2_u32) as usize % 2] as usize % 2].min([y[0], y[1]][b[0] as usize % 2].abs().floor()) as i64,
        ]
    });
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        [
            ((a[0].leading_zeros() as i32).div_euclid(a[1] & !1 | 2).wrapping_sub((a[0].leading_zeros() as i32).wrapping_sub((a[0] >> (7_u32 % i32::BITS)))) << ((b[1] >> (b[1] % u32::BITS)).wrapping_mul(7_u32.min(b[1])).div_euclid(b[1] & !1 | 2) % i32::BITS)) as i64,
            [((-y[1]) as u32), (!b[1])][((y[0] as i32) as u32) as usize % 2].max(((y[0].max(y[0]) as u32) % (b[0].wrapping_add(u32::MAX.min(b[0])) & !1 | 2))) as i64,
            (((if (b[1] != b[1]) { c[0] } else { c[0] }) % ((i64::MIN.leading_zeros() as i64) & !1 | 2)).wrapping_mul(([d[0], d[1]][u32::MIN as usize % 2] as i64)) >> (((c[0].div_euclid(c[1] & !1 | 2).rem_euclid((c[1] >> (b[0] % i64::BITS)) & !1 | 2) < c[0]) as u32) % i64::BITS)) as i64,
            (f64::MAX.max(y[0]).min((x[0].floor() as f64)) as u64) as i64,
            (-(x[1] * 0.25).trunc()).floor() as i64,
            y[1].ceil() as i64,
            ((if (x[0].ceil() < [x[0], (-33.5_f32)][b[0] as usize % 2]) { a[0].max((6_i32)) } else { a[1].min(a[0]) }) % (a[0] & !1 | 2)).min((i32::MIN % ((!a[1]) & !1 | 2)).min((a[0] / ((i32::MAX % (a[0] & !1 | 2)) & !1 | 2)))) as i64,
            (a[1].max(a[1]).wrapping_add(a[1].rem_euclid(a[0] & !1 | 2)) as u32).wrapping_sub(b[0].max((if (x[0].trunc() < (if (b[0] < b[1]) { x[1] } else { x[1] })) { b[0].rem_euclid(u32::MAX & !1 | 2) } else { 3_u32.wrapping_sub(b[0]) }))) as i64,
            c[1].max(((-3_i64) / (c[1] & !1 | 2))) as i64,
            d[1].wrapping_sub(((a[0] as f32).round() as u64)) as i64,
            (b[1].rem_euclid((!b[1].wrapping_sub(b[1])) & !1 | 2) as f32) as i64,
            ((d[0] >> ((u32::MIN % ((d[1] as u32) & !1 | 2)) % u64::BITS)) as f64) as i64,
            (if (((a[1] ^ ((-2_i32) % (a[0] & !1 | 2))) >> (b[0] % i32::BITS)) <= (a[1] / ((if (b[1] == b[1]) { a[0] } else { a[1] }).wrapping_mul((a[1] % (i32::MIN & !1 | 2))) & !1 | 2))) { (((1_i64) << (u32::MIN % i64::BITS)).rem_euclid((d[0] as i64) & !1 | 2) as i32) } else { [[(a[1].leading_zeros() as i32), (x[1] as i32)][u32::MAX.div_euclid(b[0] & !1 | 2) as usize % 2], ((!a[1]) << ((b[0] / (b[0] & !1 | 2)) % i32::BITS))][7_u32.wrapping_sub(6_u32) as usize % 2] }) as i64,
            ([b[0], b[0]][b[1] as usize % 2].leading_zeros() as u32).min(((i64::MAX <= c[1]) as u32).min(2_u32.max(b[1]))).max((b[1].div_euclid(b[1].max(b[0]) & !1 | 2) % (((b[1] ^ b[0]) >> (b[0] % u32::BITS)) & !1 | 2))) as i64,
            (c[0].min((c[1] >> (b[0].rem_euclid(b[1] & !1 | 2) % i64::BITS))) << (((x[0] * 0.25).trunc() as u32) % i64::BITS)) as i64,
            ([(-62.5_f32).floor(), (-(-11.0_f32))][(if (y[0] != y[0].round_ties_even()) { b[0] } else { u32::MAX }) as usize % 2] as u64) as i64,
            (if ((!(-4_i32)).min(a[0]).min((if (d[0].div_euclid(5_u64 & !1 | 2) > d[0].max(d[0])) { (1_i32).wrapping_sub(a[0]) } else { (a[1] ^ a[0]) })) > ((a[0] > ((3_i32).leading_zeros() as i32)) as i32)) { ((-6.5_f32) * 0.25).floor() } else { x[0] }) as i64,
            (b[0] as f64) as i64,
        ]
    });
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        [
            ((a[0] ^ (if (y[0] > ((54.0_f64) * 0.25)) { (!a[0]) } else { i32::MIN })) << (b[1].wrapping_mul(((x[1] * 0.25) as u32)) % i32::BITS)) as i64,
            (([(56.5_f64), (-10.5_f64)][b[0] as usize % 2].round() <= y[1].round_ties_even().round_ties_even()) as u32).wrapping_add((if ((u32::MAX as u64).wrapping_mul((d[0] % (d[0] & !1 | 2))) > 4_u64) { (u32::MIN.wrapping_mul(b[0]).leading_zeros() as u32) } else { ((b[0] as f32) as u32) })) as i64,
            (([(d[0].min(u64::MIN) << (6_u32.min(u32::MIN) % u64::BITS)), d[1]][(b[1].wrapping_mul(b[0]) ^ b[1]) as usize % 2] == ((y[1].max(y[0]) as f64) as u64)) as i64) as i64,
            ((i32::MIN.wrapping_add(a[1]).wrapping_sub((if ((-y[1]) > y[1]) { a[0].div_euclid(a[0] & !1 | 2) } else { i32::MAX })) > a[0]) as u64) as i64,
            [x[0], (-x[1])][(b[0] / (u32::MIN & !1 | 2)).wrapping_sub(((8_u64 < d[1]) as u32)) as usize % 2].max((x[0].floor().ceil() as f32)) as i64,
            (((a[0] == a[0]) as i32).wrapping_sub(a[1].wrapping_mul(a[0])) as f64).ceil() as i64,
            (a[0].max((6_i32)).wrapping_add((if ((-8_i64) > i64::MIN) { a[0] } else { a[1] })) ^ ([i32::MIN, a[0]][b[0] as usize % 2] ^ ((3_i32) % (a[0] & !1 | 2)))).rem_euclid(a[1] & !1 | 2) as i64,
            (if ((c[1] % (c[0] & !1 | 2)) < ((d[0] < d[0]) as i64)) { (b[1].leading_zeros() as u32) } else { [b[0], 2_u32][b[0] as usize % 2] }).rotate_left((if ((u64::MIN << (b[0] % u64::BITS)) <= (b[1] as u64)) { (!b[1]) } else { b[0] })).div_euclid(b[1].wrapping_sub(b[0].max(b[1]).max(u32::MAX.rotate_left(u32::MAX))) & !1 | 2) as i64,
            [c[1].max(i64::MAX), c[1].wrapping_mul((c[1] << (u32::MIN % i64::BITS))).div_euclid((-8_i64).min((-8_i64)).rem_euclid(c[1] & !1 | 2) & !1 | 2)][6_u32.rem_euclid((0_u32.max(8_u32).leading_zeros() as u32) & !1 | 2) as usize % 2] as i64,
            [d[0], (3_u64.leading_zeros() as u64)][(b[0] as u32).rem_euclid(b[1].div_euclid(b[1] & !1 | 2) & !1 | 2) as usize % 2].rotate_left(b[1]) as i64,
            (y[1].trunc().round_ties_even().floor() as f32) as i64,
            [(11.5_f64).min(y[1]), y[0].ceil().min(y[0])][(!(if ((c[0] as f32) <= f32::MIN) { b[1].max(b[0]) } else { (if (x[0] < x[1]) { u32::MAX } else { b[0] }) })) as usize % 2] as i64,
            [(((i32::MAX / (a[0] & !1 | 2)) >> (b[1] % i32::BITS)) ^ (4_u64.max(u64::MAX) as i32)), (a[1] << ((b[0] % (b[1] & !1 | 2)).max((!b[0])) % i32::BITS))][b[0].div_euclid((b[1].leading_zeros() as u32).min(b[0]) & !1 | 2) as usize % 2] as i64,
            [b[0], b[1]][((d[0] as u32) as u32) as usize % 2].rotate_left((((i32::MIN ^ i32::MAX) as u32) ^ b[1])) as i64,
            (d[0] as i64).wrapping_add(c[1].wrapping_mul((-7_i64))).min(c[0].rem_euclid(c[0] & !1 | 2).max(c[0].rotate_left(u32::MAX))).min((d[0] as i64).rem_euclid(c[1] & !1 | 2).wrapping_add((c[0] / (c[1] & !1 | 2)).div_euclid(c[1] & !1 | 2))) as i64,
            [(([(-16.5_f64), y[1]][b[0] as usize % 2] < y[0].floor()) as u64), [(d[1] << (b[1] % u64::BITS)), (u64::MAX ^ 8_u64)][b[0] as usize % 2]][(((i64::MIN < c[0]) as u32) % (b[1] & !1 | 2)) as usize % 2].max((if (y[1] <= y[1]) { d[0] } else { d[1] }).wrapping_sub((f64::MAX as u64)).min(d[1])) as i64,
            f32::MIN.floor().min(x[1]) as i64,
            [y[1].round_ties_even(), y[0]][(7_u32 << (u32::MAX % u32::BITS)) as usize % 2].floor().floor() as i64,
        ]
    });
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        [
            ([(if ((47.5_f32).trunc() > (a[1] as f32)) { a[0].rem_euclid(a[0] & !1 | 2) } else { a[1].rem_euclid(a[1] & !1 | 2) }), a[1].rotate_left(b[1]).rem_euclid((x[1] as i32) & !1 | 2)][(if ([b[0], b[1]][b[0] as usize % 2] <= b[0].max(b[1])) { b[1].wrapping_add(b[1]) } else { (b[1] << (b[1] % u32::BITS)) }) as usize % 2] % ((((x[1] as u64).leading_zeros() as u64) as i32) & !1 | 2)) as i64,
            ((u64::MAX >> (b[0] % u64::BITS)) as u32) as i64,
            (((b[1] as u64) as i64) << (b[0] % i64::BITS)) as i64,
            ((u64::MAX << (b[1] % u64::BITS)) ^ d[0].rotate_left(b[1])).wrapping_sub(u64::MAX).rem_euclid(((b[1].rem_euclid(b[1] & !1 | 2) as u64) as u64) & !1 | 2) as i64,
            (b[1] as f32) as i64,
            (((-3_i32) >> (b[0].wrapping_sub(5_u32) % i32::BITS)).min(a[0]) as f64) as i64,
            (!a[0]) as i64,
            b[1].rem_euclid(8_u32 & !1 | 2).div_euclid((if ((a[1].leading_zeros() as i32) != (i32::MAX ^ a[0])) { b[1].wrapping_add(b[1]) } else { 6_u32.max(b[0]) }) & !1 | 2).max((y[1] as u32)) as i64,
            (if (f32::MAX.max(x[1]).ceil() <= f32::MAX) { i64::MIN.rotate_left(6_u32).max(c[1].rem_euclid(c[1] & !1 | 2)) } else { c[1].min(c[1]).wrapping_add((b[1] as i64)) }).rotate_left(((!(!b[0])) >> (b[0].wrapping_add(b[0]).rem_euclid(b[1].rotate_left(b[0]) & !1 | 2) % u32::BITS))) as i64,
            ((c[0] as u64).wrapping_add(d[1].wrapping_add(d[0])).div_euclid((((if (d[1] <= u64::MAX) { d[0] } else { d[1] }) <= d[1].wrapping_sub(u64::MAX)) as u64) & !1 | 2) as u64) as i64,
            (x[1].min(x[1]).abs().round() * 0.25) as i64,
            (f64::MIN.ceil() as f64) as i64,
            ((i32::MAX << (((a[0] == (-2_i32)) as u32) % i32::BITS)).max((if (1_u32.div_euclid(b[1] & !1 | 2) > b[1].rem_euclid(b[0] & !1 | 2)) { [a[0], a[1]][b[0] as usize % 2] } else { [a[0], (-8_i32)][u32::MAX as usize % 2] })).leading_zeros() as i32) as i64,
            ((b[1] ^ b[0].wrapping_mul(b[1])) << ((b[1] ^ ((b[0] >> (b[1] % u32::BITS)) >> ((b[1] >> (u32::MIN % u32::BITS)) % u32::BITS))) % u32::BITS)) as i64,
            (if ((d[1] >> (b[0] % u64::BITS)) == d[1]) { [c[0], (-4_i64)][1_u32 as usize % 2] } else { c[0].wrapping_mul((-9_i64)) }).wrapping_sub((if (i64::MIN <= (c[1] << (b[0] % i64::BITS))) { (c[1] ^ c[1]) } else { c[0] })).wrapping_sub((c[1] ^ ((5_u64 as i64) % (c[1].max(c[0]) & !1 | 2)))) as i64,
            (((d[1] >> (b[1] % u64::BITS)).rem_euclid(d[1].wrapping_sub(d[1]) & !1 | 2).leading_zeros() as u64) / (((if ((u32::MIN as f64) > f64::MIN.min(y[1])) { (d[0] ^ d[0]) } else { d[0].max(7_u64) }) << ((y[1].round() as u32) % u64::BITS)) & !1 | 2)) as i64,
            x[1].floor() as i64,
            (d[1] as f64).abs().abs().round_ties_even() as i64,
        ]
    });
    Ok(())
}

fn random_arithmetic_has_the_bits_of_plain_rust_except_through_wgpu(device: &Device) -> Result<()> {
    let tolerance = if device.adapter().is_none() || is_cuda(device) { 0.0 } else { 1e-3 };
    let reals = moderate::<f32>(7);
    assert_agrees!(device, tolerance, |n| {
        let x = [reals[n].abs(), reals[n / 2].abs(), reals[n / 3].abs()];
        [
            ((x[0] * x[1]).sqrt() * ((x[0] * x[0] + x[1]) / (x[1] / x[0]))),
            (((x[1] + x[0] + x[2]) * (x[0] / 3.0 + x[1] * 0.1) + (x[0] / 3.0 + x[0] * 0.1)) + x[1].sqrt().sqrt() + ((x[1] * x[0]) / 3.0 + (x[1] * x[1]) * 0.1)),
            (1.0 / x[2].sqrt()).sqrt().sqrt(),
            (((x[0] / x[1]) / 3.0 + (x[2] / x[1]) * 0.1) * (x[0] * x[0]).sqrt() + (((x[0] - x[1] * x[2]).abs() + 1.0) / x[2].sqrt())),
            (((((x[0] - x[2] * x[1]).abs() + 1.0) - (x[0] * x[1]) * (1.0 / x[2].sqrt())).abs() + 1.0) + (((x[0] - x[0] * x[2]).abs() + 1.0) * x[2].sqrt()) + (x[2].sqrt() / (x[0] * x[1] + x[0]))),
            (((1.0 / x[2].sqrt()) / (x[2] * x[2])) * (x[0].sqrt() * (x[0] * x[0] + x[1]) + (x[0] * x[2])) + (((x[0] - x[2] * x[1]).abs() + 1.0) / (x[0] * x[1]))),
            (1.0 / (x[2].sqrt() / (x[0] / x[2])).sqrt()),
            ((1.0 / (x[1] * x[2] + x[2]).sqrt()) / ((x[2] + x[0] + x[2]) / (x[1] / x[0]))),
            (((x[2] / x[1]) / (1.0 / x[1].sqrt())) * (((x[1] - x[1] * x[2]).abs() + 1.0) * (1.0 / x[1].sqrt())) + (1.0 / (x[1] / x[1]).sqrt())),
            ((1.0 / (x[2] / 3.0 + x[0] * 0.1).sqrt()) / 3.0 + (1.0 / (x[1] / x[2]).sqrt()) * 0.1),
            (((x[2] / 3.0 + x[0] * 0.1) * (x[1] * x[0] + x[0]) + (x[0] + x[1] + x[1])) + ((x[0] * x[1] + x[0]) + x[0].sqrt() + (x[0] + x[2] + x[1])) + (((x[1] / 3.0 + x[1] * 0.1) - x[0].sqrt() * (x[1] + x[2] + x[2])).abs() + 1.0)),
            (((1.0 / (x[1] + x[2] + x[1]).sqrt()) - ((1.0 / x[0].sqrt()) / 3.0 + x[2].sqrt() * 0.1) * ((1.0 / x[0].sqrt()) + (x[2] / x[2]) + x[1].sqrt())).abs() + 1.0),
            (x[2].sqrt() * (1.0 / x[0].sqrt()) + (1.0 / x[0].sqrt())).sqrt(),
            ((1.0 / x[0].sqrt()).sqrt() * (1.0 / x[0].sqrt()).sqrt()),
            (((x[1] + x[0] + x[0]) * (x[0] / x[1]) + (x[0] * x[2] + x[2])) * ((x[1] + x[2] + x[2]) / 3.0 + (x[1] / 3.0 + x[2] * 0.1) * 0.1) + ((x[1] + x[1] + x[0]) / 3.0 + (1.0 / x[1].sqrt()) * 0.1)),
            (((x[1] * x[2] + x[0]) * (1.0 / x[2].sqrt()) + (x[2] / x[0])) + (1.0 / ((x[1] - x[1] * x[1]).abs() + 1.0).sqrt()) + ((((x[1] - x[1] * x[1]).abs() + 1.0) - ((x[1] - x[2] * x[2]).abs() + 1.0) * x[1].sqrt()).abs() + 1.0)),
            ((1.0 / (x[2] * x[0]).sqrt()) / ((x[0] / x[0]) + (x[1] * x[0] + x[0]) + ((x[2] - x[2] * x[0]).abs() + 1.0))),
            ((1.0 / x[1].sqrt()).sqrt() / 3.0 + (1.0 / (1.0 / x[0].sqrt()).sqrt()) * 0.1),
        ]
    });
    let reals = moderate::<f64>(7);
    assert_agrees!(device, tolerance, |n| {
        let x = [reals[n].abs(), reals[n / 2].abs(), reals[n / 3].abs()];
        [
            (x[2] * x[2] + x[1]).sqrt().sqrt(),
            ((x[2] * x[2] + x[1]) + (x[0] * x[1] + x[0]) + (x[2] + x[2] + x[2])).sqrt(),
            ((1.0 / ((x[0] - x[0] * x[2]).abs() + 1.0).sqrt()) / 3.0 + (((x[1] + x[1] + x[0]) - x[2].sqrt() * (x[2] / x[1])).abs() + 1.0) * 0.1),
            ((x[1] / x[1]).sqrt() / 3.0 + (((x[0] - x[1] * x[2]).abs() + 1.0) * (x[1] + x[1] + x[2])) * 0.1),
            ((1.0 / (1.0 / x[2].sqrt()).sqrt()) * ((1.0 / x[2].sqrt()) * x[0].sqrt())),
            ((1.0 / (x[1] * x[2] + x[0]).sqrt()) * ((1.0 / x[0].sqrt()) / 3.0 + ((x[0] - x[0] * x[0]).abs() + 1.0) * 0.1)),
            (((x[2] / x[1]) / (x[2] / x[0])) + (((x[2] - x[1] * x[1]).abs() + 1.0) / (x[1] / x[0])) + ((x[1] + x[2] + x[1]) / 3.0 + (x[1] * x[1] + x[1]) * 0.1)),
            ((((1.0 / x[1].sqrt()) - ((x[1] - x[2] * x[2]).abs() + 1.0) * (1.0 / x[1].sqrt())).abs() + 1.0) * (1.0 / (x[2] + x[2] + x[2]).sqrt())),
            ((((x[0] - x[1] * x[2]).abs() + 1.0) + (x[1] / 3.0 + x[1] * 0.1) + (x[2] / 3.0 + x[0] * 0.1)) + ((x[2] + x[1] + x[2]) / (x[0] + x[1] + x[2])) + (x[2] / 3.0 + x[2] * 0.1).sqrt()),
            (((x[1] / 3.0 + x[2] * 0.1) * (x[0] / 3.0 + x[2] * 0.1)) * ((x[1] * x[0]) * (x[2] / 3.0 + x[2] * 0.1) + (x[2] / 3.0 + x[0] * 0.1))),
            (1.0 / (x[1] / 3.0 + x[0] * 0.1).sqrt()).sqrt(),
            (((x[2] / 3.0 + x[0] * 0.1) * (x[1] * x[1] + x[2]) + (x[2] * x[0])) / ((x[2] + x[0] + x[0]) / 3.0 + (x[2] / 3.0 + x[0] * 0.1) * 0.1)),
            (1.0 / ((x[0] / 3.0 + x[0] * 0.1) * (1.0 / x[1].sqrt()) + x[2].sqrt()).sqrt()),
            ((((x[0] - x[1] * x[0]).abs() + 1.0).sqrt() - ((x[2] / x[2]) / 3.0 + (x[2] / 3.0 + x[1] * 0.1) * 0.1) * ((x[1] + x[2] + x[0]) / 3.0 + x[0].sqrt() * 0.1)).abs() + 1.0),
            (1.0 / (1.0 / (x[1] + x[2] + x[0]).sqrt()).sqrt()),
            ((((x[0] / x[1]) - (x[1] + x[1] + x[2]) * ((x[1] - x[1] * x[1]).abs() + 1.0)).abs() + 1.0) * ((x[2] / x[2]) + (x[1] + x[0] + x[0]) + x[0].sqrt())),
            ((x[2] + x[2] + x[0]).sqrt() / 3.0 + ((1.0 / x[0].sqrt()) + (x[0] * x[2]) + (x[2] + x[1] + x[0])) * 0.1),
            (((x[1].sqrt() - ((x[0] - x[1] * x[1]).abs() + 1.0) * (x[0] / 3.0 + x[2] * 0.1)).abs() + 1.0) + (((x[1] - x[1] * x[1]).abs() + 1.0) / 3.0 + (x[1] / x[1]) * 0.1) + ((x[1] * x[2] + x[1]) + (x[2] * x[2]) + ((x[0] - x[2] * x[2]).abs() + 1.0))),
        ]
    });
    Ok(())
}

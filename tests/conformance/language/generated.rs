//! Written by `generator.rs`.

#![allow(unused_parens, unused_variables, unused_comparisons, clippy::all)]

use halofield::{Device, Result};

use super::inputs::{Both, Hand, floats, integers, moderate};
use super::reads::assert_reads;
use crate::harness::{Backend, is_cuda};

cases!(random_expressions_agree, random_arithmetic_has_the_bits_of_plain_rust_except_through_wgpu);
cases!(random_reads_fail_just_where_plain_rust_does);

fn random_expressions_agree(device: &Device) -> Result<()> {
    let inputs = (integers::<i32>(1), integers::<u32>(2), integers::<i64>(3), integers::<u64>(4));
    let reals = (floats::<f32>(5), floats::<f64>(6));
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        let (e, f) = (b.map(|v| v as u8), d.map(|v| v as u16));
        [
            i32::max(([((-8_i32) << (b[0] % i32::BITS)), [i32::MIN & 15, a[1] & 63].iter().sum::<i32>()].map(|v| v.min(i32::MAX))[(!b[1]) as usize % 2] >> ((u32::MIN / (5_u32.div_euclid(b[1] & !1 | 2) & !1 | 2)) % i32::BITS)), a[0]) as i64,
            (({ let late; if (({ let late; if (b[0] <= ((4_i32) as u32)) { late = (b[0] % (b[0] & !1 | 2)); } else { late = u32::MIN.max(8_u32); } late }) != ((!7_u32) % ((b[0] << (b[0] % u32::BITS)) & !1 | 2))) { late = (u32::MAX / (b[1] & !1 | 2)).min(({ let late; if (a[0] == (2_i32)) { late = b[1]; } else { late = b[1]; } late })); } else { late = std::array::from_fn::<u32, 3, _>(|q| b[1].min(b[1]) ^ q as u32)[(b[0] / (4_u32 & !1 | 2)) as usize % 3]; } late }) ^ (Both { first: b[0].div_euclid(({ let late; if (f[0] != f[1]) { late = b[0]; } else { late = b[1]; } late }) & !1 | 2), second: ((y[1] * 0.25) as u32) }).on(if (x[0] <= x[0].ceil().ceil()) { Hand::Left } else { Hand::Right })) as i64,
            ((({ let late; if (d[0] > d[0]) { late = c[1]; } else { late = c[1]; } late }).leading_zeros() as i64).leading_zeros() as i64).div_euclid(((((e[1] as f32) as i64) < c[1]) as i64) & !1 | 2) as i64,
            ({ let late; if ([x[0], x[1]][b[0] as usize % 2].round_ties_even().ceil() <= (((d[1] as i64) << (5_u32.rotate_left(b[0]) % i64::BITS)) as f32)) { late = [(e[0] as u64) & 15, u64::max(u64::MIN, d[1]) & 63].iter().sum::<u64>().wrapping_add((x[0] as u64).wrapping_mul(({ let late; if (y[1] > (2.0_f64)) { late = d[0]; } else { late = u64::MIN; } late }))); } else { late = d[1].div_euclid(d[1] & !1 | 2); } late }) as i64,
            x[0].max(x[0].floor().ceil()) as i64,
            ({ let late; if ((51.0_f64).floor().ceil().trunc() != f64::MIN.trunc()) { late = ((a[1] as f64) * 0.25).trunc(); } else { late = y[1].round(); } late }) as i64,
            ([x[1].ceil().round_ties_even(), ({ let floor = x[1].round_ties_even(); let raise = |v: f32| v.max(floor); raise(x[0].floor()).min(raise(x[0])) })].map(|v| v.min(x[0].abs()))[b[0] as usize % 2] as u8) as i64,
            std::array::from_fn::<u16, 3, _>(|q| ([f[1] & 15, f[0] & 63].iter().sum::<u16>().leading_zeros() as u16).max([f[0], f[1]].map(|v| v.min(u16::MIN))[b[0] as usize % 2].div_euclid(f[1].max(f[0]) & !1 | 2)) ^ q as u16)[(!(if (b[1].wrapping_sub(b[1]) < (u8::MIN as u32)) { b[0] } else { [u32::MAX, b[0]].map(|v| v.min(u32::MIN))[b[0] as usize % 2] })) as usize % 3] as i64,
            (({ let floor = a[1]; let raise = |v: i32| v.max(floor); raise((6_i32)).min(raise(a[0])) }) << (b[0].rem_euclid(b[0] & !1 | 2) % i32::BITS)).wrapping_sub(a[1].wrapping_mul(a[1]).rotate_left(((c[1] > i64::MIN) as u32))).wrapping_sub([([a[1], a[0]].map(|v| v.min(a[1]))[b[1] as usize % 2].leading_zeros() as i32) & 15, (Both { first: a[0].wrapping_sub(i32::MAX), second: [a[0], a[1]][b[0] as usize % 2] }).on(if (b[0] <= (Both { first: b[0], second: b[1] }).on(if (a[0] != a[1]) { Hand::Left } else { Hand::Right })) { Hand::Left } else { Hand::Right }) & 63].iter().sum::<i32>()) as i64,
            std::array::from_fn::<u32, 3, _>(|q| u32::max(b[0], (0_u32 << (b[0] % u32::BITS))) ^ q as u32)[(Both { first: (b[0] / (b[1] & !1 | 2)), second: ({ let floor = b[0]; let raise = |v: u32| v.max(floor); raise(b[1]).min(raise(b[0])) }) }).on(if ((if (b[0] < b[0]) { y[1] } else { y[0] }) < (-57.5_f64).round_ties_even()) { Hand::Left } else { Hand::Right }) as usize % 3].max((match std::array::from_fn::<u32, 3, _>(|q| 4_u32 ^ q as u32)[b[0] as usize % 3] % 5 { 0 | 3 => b[0].wrapping_sub(b[0]), 1..=2 if (d[1].wrapping_sub(d[1]) == std::array::from_fn::<u64, 3, _>(|q| u64::MAX ^ q as u64)[b[1] as usize % 3]) => (b[0] ^ 0_u32), _ => (b[0] << (b[1] % u32::BITS)) }).wrapping_mul(((8_u32 / (b[1] & !1 | 2)).leading_zeros() as u32))) as i64,
            i64::max(((match b[1] % 5 { 0 | 3 => i64::MIN, 1..=2 if (c[1] < (-3_i64)) => c[0], _ => c[1] }) / ((c[1].leading_zeros() as i64) & !1 | 2)), c[1]).rem_euclid((1_i64).wrapping_add([(8_i64) & 15, (c[0].leading_zeros() as i64) & 63].iter().sum::<i64>()) & !1 | 2) as i64,
            ((std::array::from_fn::<u64, 3, _>(|q| d[0] ^ q as u64)[b[1].min(b[0]) as usize % 3] % ((({ let floor = d[1]; let raise = |v: u64| v.max(floor); raise(u64::MIN).min(raise(d[1])) }) / ((d[1] % (u64::MIN & !1 | 2)) & !1 | 2)) & !1 | 2)) as u64) as i64,
            x[0].round_ties_even() as i64,
            (Both { first: f64::MAX.trunc(), second: y[1] }).on(if ((match (b[1].wrapping_sub(u32::MAX) ^ (!u32::MAX)) % 5 { 0 | 3 => a[1], 1..=2 if ((match b[0] % 5 { 0 | 3 => (0_i64).rotate_left(b[0]), 1..=2 if (d[0] < [d[0] & 15, d[1] & 63].iter().sum::<u64>()) => [c[0] & 15, c[1] & 63].iter().sum::<i64>(), _ => (c[0] % (c[0] & !1 | 2)) }) <= (c[0] << ((Both { first: b[1], second: b[1] }).on(if (a[1] <= (-9_i32)) { Hand::Left } else { Hand::Right }) % i64::BITS))) => ({ let late; if (a[1] != a[0]) { late = a[0]; } else { late = a[0]; } late }).wrapping_mul(a[0].min(a[1])), _ => a[1] }) == i32::max(a[0], a[1])) { Hand::Left } else { Hand::Right }) as i64,
            (e[1].rem_euclid(std::array::from_fn::<u8, 3, _>(|q| u8::MIN.div_euclid(2_u8 & !1 | 2) ^ q as u8)[b[0] as usize % 3] & !1 | 2) << (((u16::max(u16::MAX, f[1]).div_euclid(f[1].wrapping_sub(f[0]) & !1 | 2) != [[f[1], f[0]][u32::MAX as usize % 2] & 15, (1_u16.leading_zeros() as u16) & 63].iter().sum::<u16>()) as u32) % u8::BITS)) as i64,
            std::array::from_fn::<u16, 3, _>(|q| (if (c[1] == ((b[1] != (b[0] >> (b[0] % u32::BITS))) as i64)) { (!u16::max(u16::MIN, 5_u16)) } else { (x[0] as u16).wrapping_add((f[0].leading_zeros() as u16)) }) ^ q as u16)[(((c[0] as u32) ^ (b[0] ^ b[0])) ^ (match (d[0] as u32) % 5 { 0 | 3 => b[0].wrapping_sub(b[0]), 1..=2 if ((match b[1] % 5 { 0 | 3 => (1_i32), 1..=2 if (u64::MAX < d[0]) => i32::MIN, _ => i32::MAX }) < i32::MAX) => b[1], _ => b[0].rotate_left(b[1]) })) as usize % 3] as i64,
            (Both { first: (a[0].leading_zeros() as i32).wrapping_sub(std::array::from_fn::<i32, 3, _>(|q| a[1] ^ q as i32)[b[1] as usize % 3]).wrapping_sub(({ let late; if (e[0].div_euclid(e[0] & !1 | 2) > e[1].div_euclid(8_u8 & !1 | 2)) { late = a[1].wrapping_sub(a[0]); } else { late = a[0]; } late })), second: (match ((if (x[1] <= x[1]) { b[0] } else { b[0] }) >> (5_u32 % u32::BITS)) % 5 { 0 | 3 => std::array::from_fn::<i32, 3, _>(|q| i32::MIN ^ q as i32)[[b[0], b[1]][b[0] as usize % 2] as usize % 3], 1..=2 if ((d[1].rotate_left(7_u32) as f32) != f32::MAX) => a[0], _ => ({ let late; if ((a[1] as u8) == ((c[1] == c[1]) as u8)) { late = a[1].div_euclid((6_i32) & !1 | 2); } else { late = (-8_i32).wrapping_mul(a[1]); } late }) }) }).on(if ((({ let floor = (u64::MIN ^ 6_u64); let raise = |v: u64| v.max(floor); raise(d[0]).min(raise(8_u64)) }) % (((i64::max(i64::MAX, c[0]) == (if (a[1] == i32::MIN) { c[0] } else { (-1_i64) })) as u64) & !1 | 2)) != [({ let late; if ([c[0] & 15, (-7_i64) & 63].iter().sum::<i64>() > i64::MIN) { late = d[1]; } else { late = (d[1] / (d[1] & !1 | 2)); } late }), std::array::from_fn::<u64, 3, _>(|q| d[0] ^ q as u64)[b[0].wrapping_mul(b[0]) as usize % 3]][({ let late; if (({ let late; if (f[1] <= f[0]) { late = y[1]; } else { late = y[0]; } late }) > (-3.0_f64).floor()) { late = 6_u32; } else { late = (Both { first: b[1], second: b[0] }).on(if (d[1] != d[0]) { Hand::Left } else { Hand::Right }); } late }) as usize % 2]) { Hand::Left } else { Hand::Right }) as i64,
            (!({ let floor = b[1].wrapping_mul(b[0]).wrapping_add(b[0].wrapping_mul(b[1])); let raise = |v: u32| v.max(floor); raise((b[0] << ((!b[0]) % u32::BITS))).min(raise(b[1].wrapping_add(({ let late; if (d[1] > d[0]) { late = b[1]; } else { late = b[0]; } late })))) })) as i64,
        ]
    });
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        let (e, f) = (b.map(|v| v as u8), d.map(|v| v as u16));
        [
            ((!a[0]).rotate_left([b[0] & 15, (u32::MAX / (b[1] & !1 | 2)) & 63].iter().sum::<u32>()) >> (std::array::from_fn::<u32, 3, _>(|q| (if ((a[0] as u64) != d[0].min(u64::MAX)) { b[0] } else { (b[0] >> (u32::MIN % u32::BITS)) }) ^ q as u32)[(4_u32 as u32).rotate_left((if (c[1] < c[1]) { 8_u32 } else { 0_u32 })) as usize % 3] % i32::BITS)) as i64,
            (([(b[0] as f32), x[1].round_ties_even()].map(|v| v.min(x[0].ceil()))[({ let late; if ((8_i32) < a[0]) { late = b[1]; } else { late = b[1]; } late }) as usize % 2] as u32) >> (b[1] % u32::BITS)) as i64,
            [([7_u8, e[1]].map(|v| v.min(e[0]))[u32::MAX as usize % 2].rem_euclid(u8::MAX.min(5_u8) & !1 | 2) as i64) & 15, [(match u32::MAX % 5 { 0 | 3 => c[0], 1..=2 if ((x[1] as u64) > 7_u64) => ((-2_i64) ^ c[0]), _ => c[1] }), std::array::from_fn::<i64, 3, _>(|q| c[0] ^ q as i64)[b[0] as usize % 3].rem_euclid([c[0] & 15, (-7_i64) & 63].iter().sum::<i64>() & !1 | 2)][b[1] as usize % 2] & 63].iter().sum::<i64>() as i64,
            ((({ let floor = (Both { first: d[0], second: d[0] }).on(if ((57.5_f64) < (-1.0_f64)) { Hand::Left } else { Hand::Right }); let raise = |v: u64| v.max(floor); raise(4_u64.min(d[1])).min(raise((d[1] >> (b[1] % u64::BITS)))) }) % (d[0] & !1 | 2)) as u64) as i64,
            (match b[1] % 5 { 0 | 3 => x[0].round(), 1..=2 if ((!((y[0] > y[1]) as i32).min(a[0])) != a[0]) => ({ let late; if ((-(Both { first: (-27.5_f64), second: y[0] }).on(if (u16::MAX != f[1]) { Hand::Left } else { Hand::Right })) < [y[1], (23.5_f64)][b[0] as usize % 2].ceil()) { late = x[1].floor().floor(); } else { late = x[0]; } late }), _ => (if (c[1].min(c[1]).wrapping_sub(((y[1] <= (-5.5_f64)) as i64)) < c[1]) { (match b[0] % 5 { 0 | 3 => x[1], 1..=2 if (a[0] > a[0]) => f32::MIN, _ => f32::MIN }).round() } else { (f32::MIN.trunc() * 0.25) }) }) as i64,
            ((-y[0]).floor().ceil() * 0.25) as i64,
            (Both { first: e[0], second: (if (x[0] != x[0].trunc()) { ([e[0], e[0]][b[0] as usize % 2] % (u8::MAX.wrapping_add(e[1]) & !1 | 2)) } else { (e[0] as u8).wrapping_sub((match b[1] % 5 { 0 | 3 => e[0], 1..=2 if (f[0] == f[1]) => e[0], _ => e[0] })) }) }).on(if (y[0].round_ties_even().round_ties_even() == [f64::MAX, y[0]].map(|v| v.min(y[0]))[b[0] as usize % 2].floor().round()) { Hand::Left } else { Hand::Right }) as i64,
            f[0].wrapping_mul((std::array::from_fn::<u16, 3, _>(|q| 1_u16 ^ q as u16)[b[0] as usize % 3] / ([f[0], u16::MIN][b[0] as usize % 2] & !1 | 2))).div_euclid(f[1].wrapping_add(((u16::MIN << (b[1] % u16::BITS)) % ((Both { first: f[0], second: u16::MIN }).on(if (i32::MAX == a[1]) { Hand::Left } else { Hand::Right }) & !1 | 2))) & !1 | 2) as i64,
            (i32::max(i32::MAX, ({ let floor = a[0]; let raise = |v: i32| v.max(floor); raise(((a[0] != (-8_i32)) as i32)).min(raise(((2_i32) >> (b[0] % i32::BITS)))) })) << (std::array::from_fn::<u32, 3, _>(|q| (b[0].max(b[0]) / ((b[1] % (b[0] & !1 | 2)) & !1 | 2)) ^ q as u32)[(b[0] ^ ({ let floor = b[1]; let raise = |v: u32| v.max(floor); raise(b[1]).min(raise(b[0])) })) as usize % 3] % i32::BITS)) as i64,
            (match std::array::from_fn::<u32, 3, _>(|q| [b[1].wrapping_mul(4_u32) & 15, b[0].rem_euclid(u32::MAX & !1 | 2) & 63].iter().sum::<u32>() ^ q as u32)[b[0].rotate_left(b[0]).div_euclid(b[0].wrapping_mul(b[0]) & !1 | 2) as usize % 3] % 5 { 0 | 3 => [(b[1] >> (b[1] % u32::BITS)).min((b[1] / (7_u32 & !1 | 2))), ((2_u32 >> (0_u32 % u32::BITS)).leading_zeros() as u32)].map(|v| v.min((c[0] as u32).rem_euclid(b[0] & !1 | 2)))[b[0] as usize % 2], 1..=2 if ([[((y[0] != y[1]) as u8), (e[0] % (u8::MAX & !1 | 2))][b[1].min(b[0]) as usize % 2], (if (std::array::from_fn::<u64, 3, _>(|q| u64::MAX ^ q as u64)[3_u32 as usize % 3] < d[0]) { ({ let late; if (e[1] <= e[0]) { late = u8::MAX; } else { late = e[1]; } late }) } else { ({ let late; if (a[0] == a[0]) { late = 2_u8; } else { late = 1_u8; } late }) })].map(|v| v.min(e[1].max(({ let late; if (x[1] < x[1]) { late = 2_u8; } else { late = e[1]; } late }))))[6_u32.div_euclid(({ let floor = b[0]; let raise = |v: u32| v.max(floor); raise(b[0]).min(raise(b[1])) }) & !1 | 2) as usize % 2] > (!({ let late; if (f[0] > f[0]) { late = e[0]; } else { late = e[1]; } late }).max(8_u8))) => ({ let floor = (match b[1].min(b[1]) % 5 { 0 | 3 => b[0], 1..=2 if (d[1] <= d[0]) => b[1], _ => (b[0] / (b[1] & !1 | 2)) }); let raise = |v: u32| v.max(floor); raise(b[1].wrapping_sub(b[0]).rem_euclid(b[0].rem_euclid(b[1] & !1 | 2) & !1 | 2)).min(raise(u32::MIN.div_euclid(b[0].min(b[0]) & !1 | 2))) }), _ => u32::max((match b[1].max(b[1]) % 5 { 0 | 3 => b[1].rem_euclid(b[0] & !1 | 2), 1..=2 if (7_u8.wrapping_mul(e[0]) <= e[0]) => (f[1] as u32), _ => (!b[0]) }), (((x[0] == x[1]) as u32) >> ((!u32::MIN) % u32::BITS))) }) as i64,
            ([i64::max(((y[1] <= y[0]) as i64), (c[1] ^ c[0])) & 15, c[1].wrapping_mul(i64::MAX.wrapping_mul((6_i64))) & 63].iter().sum::<i64>() / (c[1].wrapping_mul(std::array::from_fn::<i64, 3, _>(|q| c[0] ^ q as i64)[6_u32 as usize % 3].div_euclid(c[1] & !1 | 2)) & !1 | 2)) as i64,
            (((a[1] ^ a[0]) as u64) >> (b[1] % u64::BITS)).min(d[1]) as i64,
            [x[0].min(x[1]).round(), (-54.0_f32)].map(|v| v.min((-6.5_f32).ceil().round()))[[b[1], b[1]].map(|v| v.min(b[0]))[b[1] as usize % 2].max(u32::MIN) as usize % 2].abs() as i64,
            ((y[1].trunc() * 0.25) * 0.25) as i64,
            (((!({ let floor = (0_u32 as u64); let raise = |v: u64| v.max(floor); raise(({ let late; if (a[0] > a[1]) { late = u64::MAX; } else { late = d[1]; } late })).min(raise((a[0] as u64))) })) <= (!(if (({ let floor = a[0]; let raise = |v: i32| v.max(floor); raise(a[1]).min(raise(a[0])) }) < std::array::from_fn::<i32, 3, _>(|q| a[1] ^ q as i32)[u32::MIN as usize % 3]) { [d[1] & 15, d[0] & 63].iter().sum::<u64>() } else { u64::MAX.rem_euclid(4_u64 & !1 | 2) }))) as u8) as i64,
            ((f[1] / (f[0] & !1 | 2)).wrapping_sub(u16::MAX.wrapping_sub(f[0])).min(std::array::from_fn::<u16, 3, _>(|q| [8_u16, f[0]][b[1] as usize % 2] ^ q as u16)[[u32::MIN & 15, b[1] & 63].iter().sum::<u32>() as usize % 3]).leading_zeros() as u16) as i64,
            ((match b[0] % 5 { 0 | 3 => a[1], 1..=2 if (a[0] < a[1]) => a[1], _ => (6_i32) }).wrapping_mul(std::array::from_fn::<i32, 3, _>(|q| a[0] ^ q as i32)[b[0] as usize % 3]).max((((3_i32) as i32) >> ((match b[1] % 5 { 0 | 3 => b[0], 1..=2 if (x[0] <= x[0]) => b[1], _ => b[0] }) % i32::BITS))) % (a[0] & !1 | 2)) as i64,
            (Both { first: (b[1].wrapping_add(b[0]).max(b[1]).leading_zeros() as u32), second: [(match (4_u32 >> (b[0] % u32::BITS)) % 5 { 0 | 3 => (b[0] / (b[0] & !1 | 2)), 1..=2 if ((e[0] as u8) == [2_u8 & 15, e[0] & 63].iter().sum::<u8>()) => (b[1].leading_zeros() as u32), _ => b[0] }), ({ let floor = b[0]; let raise = |v: u32| v.max(floor); raise(b[1].wrapping_mul(b[1])).min(raise([u32::MAX, b[1]].map(|v| v.min(b[0]))[b[0] as usize % 2])) })][b[1] as usize % 2] }).on(if ((match b[1] % 5 { 0 | 3 => y[1].trunc().ceil(), 1..=2 if ((d[1] >> (b[1] % u64::BITS)).max((d[0] << (b[0] % u64::BITS))) > d[0]) => y[1].abs().ceil(), _ => f64::MAX.floor().round() }) <= ({ let late; if ((d[1] % (d[0] & !1 | 2)).max(d[1].wrapping_mul(d[1])) < [(d[1] % (d[1] & !1 | 2)) & 15, d[1].wrapping_mul(d[0]) & 63].iter().sum::<u64>()) { late = y[0]; } else { late = (-y[1]).ceil(); } late })) { Hand::Left } else { Hand::Right }) as i64,
        ]
    });
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        let (e, f) = (b.map(|v| v as u8), d.map(|v| v as u16));
        [
            i32::max(({ let floor = [a[1].rotate_left(b[0]), a[1]].map(|v| v.min((a[1] ^ a[0])))[(1_u32 ^ b[0]) as usize % 2]; let raise = |v: i32| v.max(floor); raise(a[1]).min(raise(a[0])) }), (0_i32)) as i64,
            u32::MIN.max(std::array::from_fn::<u32, 3, _>(|q| b[0] ^ q as u32)[[b[1] & 15, b[1] & 63].iter().sum::<u32>() as usize % 3].wrapping_add(b[1])) as i64,
            i64::max(({ let late; if (x[1].floor().ceil() > (Both { first: x[1], second: x[0] }).on(if (a[0] < a[1]) { Hand::Left } else { Hand::Right }).round()) { late = i64::max(i64::MAX, c[1]).min(({ let floor = c[1]; let raise = |v: i64| v.max(floor); raise(c[1]).min(raise(i64::MAX)) })); } else { late = c[0]; } late }), ((c[1].rem_euclid(c[0] & !1 | 2) / ((Both { first: c[0], second: c[0] }).on(if (f32::MIN < x[0]) { Hand::Left } else { Hand::Right }) & !1 | 2)).leading_zeros() as i64)) as i64,
            (i64::max((c[0].leading_zeros() as i64), [(2_i64).max(c[0]), i64::max(c[1], c[0])].map(|v| v.min((!c[1])))[7_u32 as usize % 2]) as u64) as i64,
            x[0].floor() as i64,
            ([[c[0] & 15, c[1] & 63].iter().sum::<i64>().min((Both { first: c[0], second: c[1] }).on(if (e[1] <= e[1]) { Hand::Left } else { Hand::Right })), c[1]].map(|v| v.min((Both { first: i64::MIN.wrapping_add(c[0]), second: (!c[0]) }).on(if ((if (e[1] == e[1]) { x[0] } else { (-48.0_f32) }) > x[1].round_ties_even()) { Hand::Left } else { Hand::Right })))[b[0].min(b[0]).rem_euclid((b[0] >> (b[0] % u32::BITS)) & !1 | 2) as usize % 2] as f64) as i64,
            ((match (u32::MIN >> (b[0] % u32::BITS)) % 5 { 0 | 3 => (e[0] / (e[0] & !1 | 2)), 1..=2 if (y[0].floor() <= (y[1] * 0.25)) => (e[1].leading_zeros() as u8), _ => (Both { first: e[0], second: e[1] }).on(if (c[0] <= i64::MAX) { Hand::Left } else { Hand::Right }) }).max(e[1]) >> (b[1] % u8::BITS)) as i64,
            (!f[0].min(f[0])).min((u16::max(f[0], f[0]) ^ (f[0] % (f[1] & !1 | 2)))).wrapping_sub(f[1]) as i64,
            ({ let late; if ((!(u32::MIN << (u32::max(b[1], b[0]) % u32::BITS))) < [(u32::MAX >> (b[1] % u32::BITS)) & 15, (b[1] >> (b[1] % u32::BITS)) & 63].iter().sum::<u32>().rem_euclid(b[1] & !1 | 2)) { late = (a[0] / (a[0].rotate_left(b[1]).min(a[0]) & !1 | 2)); } else { late = (a[0].rem_euclid(std::array::from_fn::<i32, 3, _>(|q| a[0] ^ q as i32)[b[0] as usize % 3] & !1 | 2) ^ (e[0].div_euclid(e[1] & !1 | 2) as i32)); } late }) as i64,
            (u32::MIN ^ u32::MIN) as i64,
            (e[1] as i64) as i64,
            (a[1].wrapping_add(a[1]).wrapping_mul(a[1]) as u64).rem_euclid([((d[1] / (d[0] & !1 | 2)).leading_zeros() as u64), d[0]].map(|v| v.min(u64::max(d[0].wrapping_mul(d[0]), u64::MIN)))[b[1] as usize % 2] & !1 | 2) as i64,
            [x[1], ({ let late; if (((f[1] / (f[0] & !1 | 2)) / (f[1].wrapping_sub(8_u16) & !1 | 2)) != f[1]) { late = ((16.5_f32) * 0.25).max([x[1], x[0]][0_u32 as usize % 2]); } else { late = (Both { first: x[0], second: (Both { first: (25.0_f32), second: (-17.0_f32) }).on(if (f32::MAX > x[1]) { Hand::Left } else { Hand::Right }) }).on(if ((d[1] as u16) < f[0].rem_euclid(f[1] & !1 | 2)) { Hand::Left } else { Hand::Right }); } late })][[(Both { first: b[0], second: (y[0] as u32) }).on(if (((8_i64) as i32) == a[0].max(i32::MIN)) { Hand::Left } else { Hand::Right }) & 15, b[1] & 63].iter().sum::<u32>() as usize % 2] as i64,
            y[1].ceil() as i64,
            ({ let floor = (!(Both { first: u8::MAX.div_euclid(e[0] & !1 | 2), second: u8::max(e[0], e[1]) }).on(if (c[0] > c[1]) { Hand::Left } else { Hand::Right })); let raise = |v: u8| v.max(floor); raise(e[1]).min(raise(((e[1] % (e[1] & !1 | 2)) >> (b[0] % u8::BITS)).wrapping_mul((x[0].round_ties_even() as u8)))) }) as i64,
            u16::max(f[1].div_euclid(f[0] & !1 | 2).wrapping_sub(f[0].div_euclid(f[0] & !1 | 2)), ((Both { first: f[1], second: f[1] }).on(if (a[1] > a[0]) { Hand::Left } else { Hand::Right }) ^ (f[0].leading_zeros() as u16))).rem_euclid((match (std::array::from_fn::<u32, 3, _>(|q| b[1] ^ q as u32)[u32::MAX as usize % 3] % (b[0].rem_euclid(u32::MIN & !1 | 2) & !1 | 2)) % 5 { 0 | 3 => f[1], 1..=2 if (d[1] <= d[1]) => (match ((b[1] <= b[1]) as u32) % 5 { 0 | 3 => f[0], 1..=2 if ((d[0] << (b[1] % u64::BITS)) == (!u64::MAX)) => f[0].rotate_left(7_u32), _ => (d[0] as u16) }), _ => [(f[0] >> (b[0] % u16::BITS)) & 15, (f[1] / (f[0] & !1 | 2)) & 63].iter().sum::<u16>() }) & !1 | 2) as i64,
            (if (f[1] < f[1]) { ((match 0_u32 % 5 { 0 | 3 => (3_i32), 1..=2 if (f[0] > f[0]) => a[1], _ => i32::MAX }) / ((a[0].leading_zeros() as i32) & !1 | 2)) } else { ({ let late; if (f[0].rem_euclid(f[0] & !1 | 2) < f[1].rem_euclid(f[1] & !1 | 2)) { late = a[0].min(a[0]); } else { late = a[1]; } late }) }).rotate_left(b[1]) as i64,
            (8_u32.min(b[0]) / (std::array::from_fn::<u32, 3, _>(|q| b[0].div_euclid(b[1] & !1 | 2) ^ q as u32)[[b[1] & 15, b[0] & 63].iter().sum::<u32>() as usize % 3] & !1 | 2)).rem_euclid(([[b[1] & 15, b[1] & 63].iter().sum::<u32>(), (b[0] / (b[1] & !1 | 2))].map(|v| v.min(4_u32.div_euclid(b[1] & !1 | 2)))[[4_u32, b[0]][b[1] as usize % 2] as usize % 2].leading_zeros() as u32) & !1 | 2) as i64,
        ]
    });
    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        let (e, f) = (b.map(|v| v as u8), d.map(|v| v as u16));
        [
            (-9_i32).wrapping_mul((a[0] as i32).rem_euclid(a[1] & !1 | 2)).max(a[0]) as i64,
            ((Both { first: (match u32::MAX % 5 { 0 | 3 => b[1], 1..=2 if (e[1] <= u8::MIN) => u32::MIN, _ => b[1] }), second: b[1] }).on(if ((Both { first: f[0], second: f[1] }).on(if (b[0] == b[1]) { Hand::Left } else { Hand::Right }) == f[0].wrapping_mul(f[1])) { Hand::Left } else { Hand::Right }) ^ std::array::from_fn::<u32, 3, _>(|q| (b[0] / (5_u32 & !1 | 2)) ^ q as u32)[(b[0].leading_zeros() as u32) as usize % 3]).div_euclid(([(!u32::MIN), (0_u32 as u32)].map(|v| v.min(b[0].wrapping_add(b[0])))[std::array::from_fn::<u32, 3, _>(|q| b[1] ^ q as u32)[5_u32 as usize % 3] as usize % 2].leading_zeros() as u32) & !1 | 2) as i64,
            (i64::max((8_i64), [i64::MAX & 15, c[0] & 63].iter().sum::<i64>()).wrapping_add(c[0].wrapping_sub((c[1] >> (b[1] % i64::BITS)))) / ((if (7_u32 <= b[1]) { c[0] } else { ([i64::MIN, c[1]].map(|v| v.min(c[1]))[u32::MIN as usize % 2] / (({ let late; if (c[1] <= c[0]) { late = c[1]; } else { late = c[0]; } late }) & !1 | 2)) }) & !1 | 2)) as i64,
            ((d[1] as u64).wrapping_add(d[1]) / ((d[0] >> (({ let floor = (c[0] as u32); let raise = |v: u32| v.max(floor); raise((Both { first: b[0], second: b[1] }).on(if (i64::MIN > c[0]) { Hand::Left } else { Hand::Right })).min(raise(5_u32.div_euclid(u32::MIN & !1 | 2))) }) % u64::BITS)) & !1 | 2)) as i64,
            (-x[1]) as i64,
            y[0].abs().ceil() as i64,
            (!e[1]) as i64,
            (match (Both { first: std::array::from_fn::<u32, 3, _>(|q| (u32::MIN << (1_u32 % u32::BITS)) ^ q as u32)[(f64::MIN as u32) as usize % 3], second: (b[0] >> (b[1] % u32::BITS)).rotate_left([b[0], b[1]][u32::MAX as usize % 2]) }).on(if ((y[1].round() * 0.25) <= y[1]) { Hand::Left } else { Hand::Right }) % 5 { 0 | 3 => (f[1].leading_zeros() as u16).wrapping_add(({ let floor = [f[0], f[1]][b[0] as usize % 2]; let raise = |v: u16| v.max(floor); raise((if (y[1] > y[1]) { f[1] } else { 1_u16 })).min(raise((if (a[1] <= a[0]) { f[0] } else { f[0] }))) })), 1..=2 if (([a[1].wrapping_mul(a[0]), (Both { first: a[0], second: a[1] }).on(if (x[1] > x[0]) { Hand::Left } else { Hand::Right })][(e[1] as u32) as usize % 2] as i64) != std::array::from_fn::<i64, 3, _>(|q| c[1] ^ q as i64)[[b[0], b[1]][b[0] as usize % 2].rem_euclid(u32::max(b[0], b[1]) & !1 | 2) as usize % 3]) => (if ((d[1] as u64) <= (0_u64.leading_zeros() as u64)) { f[1].wrapping_add(f[1]) } else { f[1] }).wrapping_mul([std::array::from_fn::<u16, 3, _>(|q| f[1] ^ q as u16)[b[0] as usize % 3], [f[1], f[1]][4_u32 as usize % 2]].map(|v| v.min(f[0]))[b[1].wrapping_mul(b[1]) as usize % 2]), _ => f[0].wrapping_add(f[0]) }) as i64,
            ((Both { first: x[0], second: ((d[1] as f32) * 0.25) }).on(if (([u64::MIN, d[0]].map(|v| v.min(d[1]))[b[1] as usize % 2] as u32) != ([a[0], i32::MIN].map(|v| v.min((-1_i32)))[0_u32 as usize % 2] as u32)) { Hand::Left } else { Hand::Right }) as i32) as i64,
            ([u32::MAX.div_euclid((b[0] ^ 0_u32) & !1 | 2) & 15, ((6_u32 >> (b[0] % u32::BITS)) as u32) & 63].iter().sum::<u32>().leading_zeros() as u32) as i64,
            ([(c[1].wrapping_add((0_i64)) as i64) & 15, c[1] & 63].iter().sum::<i64>() >> (b[1] % i64::BITS)) as i64,
            ((if ((f[0].wrapping_add(f[0]) as u16) < ({ let floor = f[1].rem_euclid(u16::MAX & !1 | 2); let raise = |v: u16| v.max(floor); raise((f[1] ^ f[1])).min(raise(({ let floor = f[0]; let raise = |v: u16| v.max(floor); raise(f[1]).min(raise(f[1])) }))) })) { ((match b[0] % 5 { 0 | 3 => d[0], 1..=2 if (f32::MIN <= x[0]) => d[1], _ => d[1] }) >> (b[0].min(b[0]) % u64::BITS)) } else { d[1] }) ^ [d[0], d[0]][8_u32 as usize % 2].max(d[0]).min([d[1], d[0]].map(|v| v.min((d[0] / (d[1] & !1 | 2))))[b[1].rem_euclid(b[0] & !1 | 2) as usize % 2])) as i64,
            (3_u8 as f32).floor() as i64,
            (({ let late; if ((if (f[1].wrapping_mul(f[1]) > [f[1] & 15, f[0] & 63].iter().sum::<u16>()) { ({ let late; if (e[0] > e[1]) { late = u64::MAX; } else { late = d[0]; } late }) } else { ({ let late; if (a[1] > a[1]) { late = d[0]; } else { late = d[0]; } late }) }) == u64::max(6_u64.div_euclid(d[0] & !1 | 2), std::array::from_fn::<u64, 3, _>(|q| d[1] ^ q as u64)[b[0] as usize % 3])) { late = ({ let late; if (y[1] == (y[1] * 0.25)) { late = y[0].ceil(); } else { late = y[1].floor(); } late }); } else { late = (-y[1].round()); } late }) * 0.25) as i64,
            ({ let floor = (e[0].leading_zeros() as u8); let raise = |v: u8| v.max(floor); raise([3_u8, 8_u8][b[1] as usize % 2].wrapping_mul(5_u8).min(e[0].wrapping_sub(u8::MAX).rem_euclid(e[1] & !1 | 2))).min(raise((match [(if (f64::MAX != y[1]) { b[1] } else { b[0] }), (b[1] / (b[1] & !1 | 2))][5_u32.div_euclid(b[0] & !1 | 2) as usize % 2] % 5 { 0 | 3 => [(Both { first: e[1], second: e[1] }).on(if (u64::MAX == d[1]) { Hand::Left } else { Hand::Right }), (6_u8 / (7_u8 & !1 | 2))][b[1].wrapping_add(0_u32) as usize % 2], 1..=2 if ((match [b[0] & 15, b[0] & 63].iter().sum::<u32>() % 5 { 0 | 3 => [d[1], d[0]][8_u32 as usize % 2], 1..=2 if (y[0] != f64::max(y[0], y[0])) => [d[0], 3_u64].map(|v| v.min(d[1]))[b[1] as usize % 2], _ => (d[0] ^ u64::MIN) }) < ((a[0] <= ({ let floor = a[0]; let raise = |v: i32| v.max(floor); raise((4_i32)).min(raise(a[0])) })) as u64)) => ((y[0].abs() > (b[0] as f64)) as u8), _ => ([e[0] & 15, e[0] & 63].iter().sum::<u8>() >> ((d[0] as u32) % u8::BITS)) }))) }) as i64,
            ((((i64::MAX % ((a[0] as i64) & !1 | 2)) != (i64::MAX.rotate_left(b[0]).leading_zeros() as i64)) as u16) << (b[1].wrapping_add((Both { first: b[0], second: u32::MAX }).on(if (e[1] != e[1]) { Hand::Left } else { Hand::Right }).max((!u32::MAX))) % u16::BITS)) as i64,
            (((-7_i64) != ({ let late; if (c[0] > std::array::from_fn::<i64, 3, _>(|q| c[0] ^ q as i64)[b[0] as usize % 3]) { late = c[1]; } else { late = c[0].rotate_left(4_u32); } late })) as i32).max(a[0]) as i64,
            [((b[1] >> (b[1] % u32::BITS)).wrapping_add((Both { first: b[0], second: b[1] }).on(if (u16::MAX != f[0]) { Hand::Left } else { Hand::Right })) ^ ({ let floor = (Both { first: b[0], second: b[1] }).on(if (4_u16 < u16::MAX) { Hand::Left } else { Hand::Right }); let raise = |v: u32| v.max(floor); raise(b[1].wrapping_add(b[0])).min(raise(b[0])) })) & 15, (f64::MIN as u32).wrapping_mul((match b[1] % 5 { 0 | 3 => [b[1], b[0]].map(|v| v.min(b[0]))[3_u32 as usize % 2], 1..=2 if (({ let floor = y[0]; let raise = |v: f64| v.max(floor); raise(y[0]).min(raise((24.5_f64))) }) != y[0].round()) => (b[0] % (b[0] & !1 | 2)), _ => ({ let floor = 3_u32; let raise = |v: u32| v.max(floor); raise(u32::MIN).min(raise(b[1])) }) })) & 63].iter().sum::<u32>() as i64,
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
            ((1.0 / (x[2] * x[1]).sqrt()) * ((x[2] * x[2]) / (x[1] * x[1])) + ((1.0 / x[0].sqrt()) / x[1].sqrt())),
            ((((x[2] * x[0]) - x[2].sqrt() * (x[1] * x[1])).abs() + 1.0) / (((x[1] * x[1] + x[2]) - (1.0 / x[1].sqrt()) * ((x[0] - x[0] * x[0]).abs() + 1.0)).abs() + 1.0)),
            (((x[1] + x[0] + x[2]) / (x[0] / x[0])) * (x[1].sqrt() / 3.0 + (x[1] / 3.0 + x[0] * 0.1) * 0.1)),
            (1.0 / (x[2] * x[0] + x[2]).sqrt()).sqrt(),
            (1.0 / (x[0] / 3.0 + x[2] * 0.1).sqrt()).sqrt(),
            ((((x[2] - x[1] * x[0]).abs() + 1.0) / (x[0] * x[1] + x[1])) / 3.0 + ((x[0] + x[1] + x[0]) + (x[2] / 3.0 + x[2] * 0.1) + (1.0 / x[2].sqrt())) * 0.1),
            (((x[1] + x[2] + x[0]) / 3.0 + (1.0 / x[2].sqrt()) * 0.1) / x[2].sqrt().sqrt()),
            ((1.0 / (x[2] / x[1]).sqrt()) + ((x[2] * x[0]) * (x[0] + x[1] + x[0]) + (x[1] * x[1])) + ((x[1] - x[1] * x[1]).abs() + 1.0).sqrt()),
            ((((x[2] - x[1] * x[0]).abs() + 1.0) * ((x[0] - x[0] * x[2]).abs() + 1.0) + (1.0 / x[1].sqrt())) * ((((x[2] - x[1] * x[1]).abs() + 1.0) - (x[0] * x[0] + x[0]) * (1.0 / x[1].sqrt())).abs() + 1.0) + ((x[2] * x[2] + x[0]) / 3.0 + (1.0 / x[2].sqrt()) * 0.1)),
            (((x[1] * x[2] + x[0]) * (x[1] / x[0])) + (((x[1] / x[0]) - (x[0] / 3.0 + x[2] * 0.1) * ((x[0] - x[0] * x[0]).abs() + 1.0)).abs() + 1.0) + (1.0 / (x[2] / 3.0 + x[2] * 0.1).sqrt())),
            ((x[2] / 3.0 + x[1] * 0.1) + (x[1] * x[1]) + x[1].sqrt()).sqrt(),
            (1.0 / (x[2] / x[1]).sqrt()).sqrt(),
            (((1.0 / x[1].sqrt()) + (x[0] * x[2]) + (x[0] / x[1])) / 3.0 + (x[0] + x[1] + x[1]).sqrt() * 0.1),
            ((((x[0] / x[2]) - x[1].sqrt() * (x[1] * x[2] + x[2])).abs() + 1.0) + (x[0] / x[0]).sqrt() + (((x[1] - x[0] * x[0]).abs() + 1.0) + (x[1] + x[2] + x[2]) + (x[1] / 3.0 + x[1] * 0.1))),
            ((((x[1] - x[1] * x[0]).abs() + 1.0) * (x[0] / x[2])) / 3.0 + ((x[0] + x[1] + x[1]) * (x[1] * x[2] + x[2])) * 0.1),
            ((((x[0] - x[1] * x[0]).abs() + 1.0) + (x[1] * x[0]) + ((x[0] - x[2] * x[2]).abs() + 1.0)) * ((x[0] / x[2]) + (x[2] * x[1]) + (x[2] / x[0])) + ((1.0 / x[1].sqrt()) * (1.0 / x[0].sqrt()))),
            ((((x[2] * x[0]) * (x[2] + x[2] + x[0])) - (((x[0] / x[0]) - x[1].sqrt() * (x[1] / x[0])).abs() + 1.0) * ((x[0] + x[0] + x[2]) + (x[2] + x[1] + x[1]) + (x[0] / 3.0 + x[1] * 0.1))).abs() + 1.0),
            ((x[0] / x[0]) * (x[0] + x[0] + x[0]) + (1.0 / x[0].sqrt())).sqrt(),
        ]
    });
    let reals = moderate::<f64>(7);
    assert_agrees!(device, tolerance, |n| {
        let x = [reals[n].abs(), reals[n / 2].abs(), reals[n / 3].abs()];
        [
            ((((x[0] - x[0] * x[1]).abs() + 1.0) * (x[0] * x[1]) + (x[0] * x[2] + x[2])) * ((x[0] / x[1]) * (x[0] * x[0] + x[1])) + ((x[0] * x[2] + x[2]) * (x[0] + x[2] + x[2]) + (x[2] / 3.0 + x[1] * 0.1))),
            ((1.0 / ((x[2] - x[1] * x[2]).abs() + 1.0).sqrt()) * ((x[2] / 3.0 + x[2] * 0.1) / (x[1] / x[2]))),
            (x[2].sqrt() / (x[1] * x[0])).sqrt(),
            ((((1.0 / x[2].sqrt()) * (x[2] / 3.0 + x[0] * 0.1)) - ((x[0] * x[0] + x[2]) * ((x[1] - x[2] * x[1]).abs() + 1.0)) * ((x[0] + x[2] + x[2]) / 3.0 + (x[1] * x[1]) * 0.1)).abs() + 1.0),
            (((x[0] + x[0] + x[2]) / 3.0 + (1.0 / x[0].sqrt()) * 0.1) / 3.0 + (x[0].sqrt() / 3.0 + (x[1] / 3.0 + x[1] * 0.1) * 0.1) * 0.1),
            ((((x[1] * x[2]) - x[2].sqrt() * (x[0] / x[0])).abs() + 1.0) * ((x[0] / 3.0 + x[0] * 0.1) / 3.0 + ((x[2] - x[2] * x[2]).abs() + 1.0) * 0.1) + (((x[1] / x[0]) - (1.0 / x[0].sqrt()) * (x[0] + x[2] + x[2])).abs() + 1.0)),
            ((1.0 / ((x[0] - x[2] * x[1]).abs() + 1.0).sqrt()) * ((x[0] * x[0] + x[1]) / (x[1] / x[2])) + ((x[2] / x[0]) / 3.0 + ((x[0] - x[2] * x[1]).abs() + 1.0) * 0.1)),
            ((((x[1] * x[0] + x[0]) - (x[0] + x[1] + x[1]) * (x[1] * x[1] + x[0])).abs() + 1.0) * ((x[1] / x[2]) * x[2].sqrt() + (x[2] / 3.0 + x[2] * 0.1)) + (x[0].sqrt() * (x[0] * x[0] + x[2]) + (x[1] * x[1] + x[0]))),
            ((((x[1] - x[2] * x[2]).abs() + 1.0) + x[2].sqrt() + x[2].sqrt()) + ((x[2] * x[2] + x[2]) * (x[0] * x[0]) + (x[2] / x[1])) + (x[2] + x[0] + x[1]).sqrt()),
            (((x[1] + x[2] + x[0]) / 3.0 + x[2].sqrt() * 0.1) + ((1.0 / x[2].sqrt()) * (x[2] * x[1] + x[2])) + ((x[0] + x[1] + x[2]) / 3.0 + (x[2] * x[1] + x[1]) * 0.1)),
            (((x[0] * x[2] + x[0]) * (x[1] / x[0]) + (x[1] * x[0] + x[1])) + (x[2] / 3.0 + x[0] * 0.1).sqrt() + ((x[2] * x[0] + x[1]) * (x[2] + x[0] + x[2]))),
            ((((x[2] + x[0] + x[2]) - x[1].sqrt() * ((x[1] - x[0] * x[2]).abs() + 1.0)).abs() + 1.0) + ((x[1] + x[2] + x[1]) / (x[2] / 3.0 + x[1] * 0.1)) + (((x[1] - x[2] * x[2]).abs() + 1.0) / 3.0 + (1.0 / x[2].sqrt()) * 0.1)),
            (((x[0] * x[2]) + (x[2] + x[0] + x[2]) + (x[0] + x[1] + x[2])) * (x[1].sqrt() + (x[2] * x[2] + x[1]) + x[2].sqrt())),
            (((x[2] * x[1]) + (x[2] + x[0] + x[1]) + (x[2] * x[2])) * ((x[1] / x[0]) * ((x[1] - x[0] * x[0]).abs() + 1.0)) + (((x[2] + x[2] + x[0]) - (x[1] / x[2]) * (1.0 / x[0].sqrt())).abs() + 1.0)),
            ((x[1] + x[1] + x[1]).sqrt() * ((x[0] * x[1]) / 3.0 + (1.0 / x[2].sqrt()) * 0.1) + ((x[1] * x[1] + x[1]) / ((x[0] - x[2] * x[2]).abs() + 1.0))),
            (((x[0] / x[2]) * (x[0] / x[1]) + (x[0] * x[0] + x[2])) * ((1.0 / x[1].sqrt()) / 3.0 + x[1].sqrt() * 0.1) + ((x[0] / 3.0 + x[0] * 0.1) * (x[1] + x[2] + x[1]) + x[1].sqrt())),
            ((1.0 / x[0].sqrt().sqrt()) / 3.0 + ((x[2] / 3.0 + x[1] * 0.1) / (x[1] * x[0])) * 0.1),
            ((((x[1] / x[1]) - (x[2] * x[1]) * (x[2] + x[0] + x[1])).abs() + 1.0) / (((x[2] - x[1] * x[1]).abs() + 1.0) * (x[0] / x[1]) + (x[0] / 3.0 + x[2] * 0.1))),
        ]
    });
    Ok(())
}

fn random_reads_fail_just_where_plain_rust_does(backend: &Backend) -> Result<()> {
    assert_reads!(backend, |k, p, q, m, x, shift| x[k + shift]);
    assert_reads!(backend, |k, p, q, m, x, shift| if ((q % 7) < (m.clamp(q, 40) % p)) { x[(k.min(m) as u8 as i64) + shift] } else { x[(p + (k - k)) + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| if (((q - q) % p) > (k & 12)) && (m.min(k.min(k)) <= (q >> 1)) { x[(k % 7).max(p) + shift] } else { 0 });
    assert_reads!(backend, |k, p, q, m, x, shift| if ((k >> 1) == ((5_i64 & 12) & 12)) || (m > (k / 2).rem_euclid(p)) { 1 } else { x[(k.abs() % 7) + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| { let j = m.abs(); if j < (k >> 1) { x[j + shift] } else { 0 } });
    assert_reads!(backend, |k, p, q, m, x, shift| { let j = (if (k.max(p) != (if (p < k) { k } else { k })) { (m % 7) } else { (5_i64 % p) }); if !(j > (p % p).min(5_i64) || (m & 12).max((k + k)) > j) { x[j + shift] } else { 0 } });
    assert_reads!(backend, |k, p, q, m, x, shift| { let j = ((5_i64 % p) % p); match j { 3..40 => x[j + shift], 45 if (((k - m) >> 1) > ((m as u8 as i64) - k)) => x[(k % 7).abs() + shift], _ => 0 } });
    assert_reads!(backend, |k, p, q, m, x, shift| { let mut j = ((m % 7) >> 1); if j > ((k * 3) & 12) { j = 5_i64; } x[j + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| 'early: { if ((q / -3) >= m) { break 'early 2; } x[m + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| { let mut sum = 0; for j in q % 3..k % 5 { sum += x[j + shift]; } sum });
    assert_reads!(backend, |k, p, q, m, x, shift| { let mut sum = 0; for j in -q..=q { if (k > ((k as u8 as i64) * 3)) { sum += x[j + shift] + x[5_i64 + shift]; } } sum });
    assert_reads!(backend, |k, p, q, m, x, shift| { let read = |j: i64| if j != 5_i64 { x[j + shift] } else { 0 }; read(((5_i64 / -3) / -3)) + read((5_i64.min(k) + 5_i64.abs())) });
    assert_reads!(backend, |k, p, q, m, x, shift| x[(if (m > m.abs()) { q } else { (k % p) }) + shift]);
    assert_reads!(backend, |k, p, q, m, x, shift| if ((k / -3) >= p) { x[(m % 7) + shift] } else { x[m.rem_euclid(p) + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| if (((if (p >= k) { k } else { k }) + (k >> 1)) >= (p >> 1)) && ((q + p).clamp(q, 40) < k) { x[((5_i64 * 3) - m) + shift] } else { 0 });
    assert_reads!(backend, |k, p, q, m, x, shift| if (k == (k / 2).max((k + k))) || ((k - k) >= p.clamp(q, 40)) { 1 } else { x[k + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| { let j = (5_i64 / -3).clamp(q, 40); if j < m { x[j + shift] } else { 0 } });
    assert_reads!(backend, |k, p, q, m, x, shift| { let j = (q & 12); if !(j > k || (if (k != (m / 2)) { (k >> 1) } else { 5_i64 }) > j) { x[j + shift] } else { 0 } });
    assert_reads!(backend, |k, p, q, m, x, shift| { let j = k.abs().abs(); match j { 3..40 => x[j + shift], 45 if ((k + (k >> 1)) != ((k / -3) as u8 as i64)) => x[(k as u8 as i64) + shift], _ => 0 } });
    assert_reads!(backend, |k, p, q, m, x, shift| { let mut j = k.clamp(q, 40).min(q.rem_euclid(p)); if j > ((k % 7) / 2) { j = (k.clamp(q, 40) as u8 as i64); } x[j + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| 'early: { if (((k * 3) & 12) != (k.rem_euclid(p) * 3)) { break 'early 2; } x[m + shift] });
    assert_reads!(backend, |k, p, q, m, x, shift| { let mut sum = 0; for j in ((q as u8 as i64) >> 1) % 3..p.clamp(q, 40).min(k.min(k)) % 5 { sum += x[j + shift]; } sum });
    assert_reads!(backend, |k, p, q, m, x, shift| { let mut sum = 0; for j in -q..=q { if (((k % 7) * 3) >= q) { sum += x[j + shift] + x[k + shift]; } } sum });
    assert_reads!(backend, |k, p, q, m, x, shift| { let read = |j: i64| if j != ((k / -3) >> 1) { x[j + shift] } else { 0 }; read(k) + read(p) });
    Ok(())
}

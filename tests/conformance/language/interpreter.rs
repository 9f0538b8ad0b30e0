//! One kernel runs a different seeded random program at each index, so neighbours diverge.

use fastrand::Rng;
use halofield::Result;
use halofield::prelude::*;

use super::inputs::{COUNT, integers};

cases!(random_programs_agree);

const STEPS: usize = 24;

fn random_programs_agree(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let mut instruction = || [rng.usize(..14), rng.usize(..4), rng.usize(..4), rng.usize(..4)];
    let programs: Vec<_> = (0..COUNT * STEPS).map(|_| instruction()).collect();
    let (left, right) = (integers::<i64>(2), integers::<i64>(3));
    assert_agrees!(device, |n| {
        let (mut registers, mut trace) = ([left[n], right[n], n as i64, !left[n] >> 9], 0_i64);
        let mut step = 0;
        while step < STEPS {
            let [code, target, first, second] = programs[n * STEPS + step];
            let (a, b) = (registers[first], registers[second]);
            step += 1;
            registers[target] = if code == 0 {
                a.wrapping_mul(b).wrapping_add(left[n])
            } else if code == 1 {
                a.wrapping_sub(b) ^ right[n]
            } else if code == 2 && b != 0 && b != -1 {
                a / b
            } else if code == 3 && b != 0 && b != -1 {
                a % b
            } else if code == 4 && b as u32 != 0 {
                (a as u64 / b as u32 as u64) as i64
            } else if code == 5 && b as i32 > 0 {
                (a as i32).rem_euclid(b as i32) as i64
            } else if code == 6 {
                a << (b & 63)
            } else if code == 7 {
                (a as i32 >> (b & 31)) as u32 as i64
            } else if code == 8 {
                (a as f64 / 1024.0).round() as i32 as i64
            } else if code == 9 {
                (a as i32 as f32 * 0.125).round_ties_even() as u64 as i64
            } else if code == 10 {
                (a as u64 as f64).max(b as f64 * -0.25).ceil() as i64
            } else if code == 11 {
                (a as u64).rotate_left(b as u32).min(b as u64) as i64
            } else if code == 12 && a < b {
                step += target;
                continue;
            } else if code == 13 && a & 31 == 5 {
                break;
            } else {
                !a
            };
            trace = trace.rotate_left(7) ^ registers[target];
        }
        [trace, registers[0], registers[1], registers[2], registers[3]]
    });
    Ok(())
}

//! `match`, enums, and `let` without a value.

use halofield::Result;
use halofield::prelude::*;

use super::inputs::{moderate, small};

cases!(
    the_first_arm_that_matches_is_taken,
    enums_are_compared_matched_and_cast,
    a_variable_may_get_its_value_later,
);

const SEVEN: i64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Value)]
enum Kind {
    Fluid,
    Solid = -4,
    Inlet,
}

#[kernel_fn]
impl Kind {
    fn of_number(number: i64) -> Self {
        match number.rem_euclid(3) {
            0 => Self::Fluid,
            1 => Self::Solid,
            _ => Self::Inlet,
        }
    }

    fn drag(&self) -> f64 {
        if let Self::Solid = self { 8.0 } else { 0.5 }
    }
}

fn the_first_arm_that_matches_is_taken(device: &Device) -> Result<()> {
    let (numbers, floats) = (small(1, 12), moderate::<f64>(2));
    assert_agrees!(device, |n| {
        let number = numbers[n];
        let by_number = match number {
            0 => 100,
            -1 | 1 | SEVEN => 200,
            low @ ..-8 => low * 3,
            even if even % 2 == 0 && n % 3 == 0 => even,
            2..=4 => 300,
            5..9 => 400,
            other => -other,
        };
        let by_pair = match (number > 0, n % 4, [number % 2, 1]) {
            (true, 0, _) => 1,
            (false, 1 | 2, [0, _]) => 2,
            (_, rest, [odd, one]) => rest as i64 + 10 * odd + 100 * one,
        };
        let by_float = match floats[n] {
            ..-1.0 => 1,
            0.5..=2.0 => 2,
            _ => 3,
        };
        let mut turns = 0;
        for turn in 0..number {
            match turn % 5 {
                1 => continue,
                4 if n % 2 == 0 => break,
                _ => turns += turn,
            }
        }
        [by_number, by_pair, by_float, turns, i64::from(matches!(number, 3 | 10.. if n % 2 == 1))]
    });
    Ok(())
}

fn enums_are_compared_matched_and_cast(device: &Device) -> Result<()> {
    use Kind::*;
    let (numbers, wanted) = (small(3, 9), Kind::Inlet);
    assert_agrees!(device, |n| {
        let mut kind = Kind::of_number(numbers[n]);
        if n % 5 == 0 {
            kind = [Solid, wanted][n % 2];
        }
        let matched = match (kind, wanted) {
            (Fluid, _) => 1.0,
            (Solid | Inlet, Kind::Inlet) => 2.0,
            _ => 3.0,
        };
        let equal = if kind == wanted { 4.0 } else { f64::from(kind != Fluid) };
        [matched, equal, kind as i32 as f64, kind as u64 as f32 as f64, kind.drag()]
    });
    Ok(())
}

#[allow(clippy::needless_late_init)]
fn a_variable_may_get_its_value_later(device: &Device) -> Result<()> {
    let numbers = small(4, 9);
    assert_agrees!(device, |n| {
        let (sign, mut pair);
        if numbers[n] > 0 {
            sign = 1;
            pair = [numbers[n], 2];
        } else {
            pair = [3, 4];
            sign = -1;
        }
        for turn in 0..n % 4 {
            let step: i64;
            step = sign * turn as i64;
            pair[turn % 2] += step;
        }
        [sign, pair[0], pair[1]]
    });
    Ok(())
}

//! The Green's function of free space, integrated over a cell.
//!
//! The closed form is a difference between corners, which loses the digits of distance over width
//! for each axis: all of them, far from a thin cell. So it is used only along the axes on which the
//! cell is wide for its distance. Along the others, Gauss's rule is exact to rounding.

use std::f64::consts::PI;

/// From so many widths away, the rule's error is below 1e-14.
const FAR: f64 = 16.0;

/// The places and weights of Gauss's rule, for a width of 1 around 0.
pub(super) const GAUSS: [(f64, f64); 4] = [
    (-0.430_568_155_797_026_3, 0.173_927_422_568_726_92),
    (-0.169_990_521_792_428_13, 0.326_072_577_431_273_05),
    (0.169_990_521_792_428_13, 0.326_072_577_431_273_05),
    (0.430_568_155_797_026_3, 0.173_927_422_568_726_92),
];

/// The same for a difference between the ends. These places are 0 on one axis at most, which the closed forms allow.
const ENDS: [(f64, f64); 2] = [(-0.5, -1.0), (0.5, 1.0)];

/// The potential at 0 of a density of 1 in the cell at `offset`, in 2 or 3 dimensions.
pub(super) fn over_cell(offset: &[f64], spacing: &[f64]) -> f64 {
    let gap = |(&i, &h): (&f64, &f64)| (h * (i.abs() - 0.5).max(0.0)).powi(2);
    let distance = offset.iter().zip(spacing).map(gap).sum::<f64>().sqrt();
    let is_closed = |axis: usize| distance < FAR * spacing[axis];
    // The function is symmetric in its axes, so those in closed form may come first.
    let mut axes = [0, 1, 2];
    let axes = &mut axes[..offset.len()];
    axes.sort_by_key(|&axis| !is_closed(axis));
    let closed = axes.iter().filter(|&&axis| is_closed(axis)).count();
    let along = |nth: usize| {
        let (i, h) = (offset[axes[nth]], spacing[axes[nth]]);
        let (rule, unit) = if nth < closed { (&ENDS[..], 1.0) } else { (&GAUSS[..], h) };
        rule.iter().map(move |&(place, weight)| ((i + place) * h, weight * unit))
    };
    let mut sum = 0.0;
    for (x, x_weight) in along(0) {
        for (y, y_weight) in along(1) {
            let value = match offset.len() {
                2 => -2.0 * of_logarithm(closed, x, y),
                _ => along(2).map(|(z, weight)| weight * of_reciprocal(closed, x, y, z)).sum(),
            };
            sum += x_weight * y_weight * value;
        }
    }
    sum / (4.0 * PI)
}

/// An antiderivative of `ln r` along the first `axes`.
pub(super) fn of_logarithm(axes: usize, x: f64, y: f64) -> f64 {
    let log = x.hypot(y).ln();
    match axes {
        0 => log,
        1 => x * (log - 1.0) + y * (x / y).atan(),
        _ => x * y * (log - 1.5) + 0.5 * (x * x * (y / x).atan() + y * y * (x / y).atan()),
    }
}

/// An antiderivative of `1 / r` along the first `axes`.
fn of_reciprocal(axes: usize, x: f64, y: f64, z: f64) -> f64 {
    let r = (x * x + y * y + z * z).sqrt();
    let line = |a: f64, b: f64, c: f64| (a / b.hypot(c)).asinh();
    let angle = |a: f64, b: f64, c: f64| (b * c / (a * r)).atan();
    let term = |a: f64, b: f64, c: f64| b * c * line(a, b, c) - 0.5 * a * a * angle(a, b, c);
    match axes {
        0 => r.recip(),
        1 => line(x, y, z),
        2 => y * line(x, y, z) + x * line(y, z, x) - z * angle(z, x, y),
        _ => term(x, y, z) + term(y, z, x) + term(z, x, y),
    }
}

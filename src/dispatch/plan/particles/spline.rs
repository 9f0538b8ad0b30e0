//! The arithmetic of B-splines. The CPU runs it as it stands, and shaders are written from it.

use halofield_macros::kernel_fn;

use crate::kernel::scalar::Real;

/// The most points of a spline on one axis.
pub(crate) const MOST_POINTS: usize = 5;

/// A number for each point of a spline, and then zeros.
pub(crate) type ByPoint<T> = [T; MOST_POINTS];

/// Evaluates an expression with `$N` as a constant number of points.
macro_rules! with_points {
    ($points:expr, $N:ident => $value:expr) => {
        with_points!($points, $N => $value; 1 2 3 4 5)
    };
    ($points:expr, $N:ident => $value:expr; $($each:literal)*) => {
        match $points {
            $($each => {
                const $N: usize = $each;
                $value
            })*
            _ => unreachable!("no spline has so many points"),
        }
    };
}
pub(crate) use with_points;

/// The weights of `N` points, for a particle that is this `fraction` of a cell on its way past them.
#[kernel_fn]
pub(crate) fn weights<T: Real, const N: usize>(fraction: T) -> ByPoint<T> {
    let (zero, one, half) = (T::zero(), T::one(), T::of(0.5));
    let (f, g) = (fraction, one - fraction);
    let (ff, gg, fg) = (f * f, g * g, f * g);
    if N == 1 {
        [one, zero, zero, zero, zero]
    } else if N == 2 {
        [g, f, zero, zero, zero]
    } else if N == 3 {
        [half * gg, half + fg, half * ff, zero, zero]
    } else if N == 4 {
        let sixth = T::of(1.0 / 6.0);
        let inner = |near: T| sixth + half * near * (one + fg);
        [sixth * g * gg, inner(g), inner(f), sixth * f * ff, zero]
    } else {
        let (outer, sixth) = (T::of(1.0 / 24.0), T::of(1.0 / 6.0));
        let inner = |x: T, xx: T| outer + x * (sixth + T::of(0.25) * x + sixth * (xx - x * xx));
        let middle = T::of(11.0 / 24.0) + half * fg * (one + half * fg);
        [outer * gg * gg, inner(g, gg), middle, inner(f, ff), outer * ff * ff]
    }
}

/// The most cells that a path may cover on an axis. Light covers one, and positions are rounded.
pub(crate) const LONGEST_PATH: f64 = 1.0 + 1.0 / 128.0;

/// Where a path that goes towards `end` stops, among so many `cells`. What lies beyond the lower and the upper face
/// is multiplied by their `rebounds`: 1 if the axis is periodic, -1 for a reflection, and 0 to end at the face.
#[kernel_fn]
pub(crate) fn path_end<T: Real>(end: T, cells: T, rebounds: [T; 2]) -> T {
    let (below, above) = (end * rebounds[0], cells + (end - cells) * rebounds[1]);
    let within = if end > cells { above } else { end };
    if end < T::zero() { below } else { within }
}

/// A path on one axis as its first cell, its step of -1, 0 or 1 to the last, and the fractions of its ends in those.
#[kernel_fn]
pub(crate) fn path<T: Real>(start: T, end: T) -> [T; 4] {
    let cell = start.floor();
    let far = end.floor() - cell;
    let step = T::of((far > T::zero()) as i32 - (far < T::zero()) as i32);
    [cell, step, start - cell, end - (cell + step)]
}

/// A path that changes cells is cut into two legs, as in Umeda's zigzag. This is the fraction at which the first ends.
#[kernel_fn]
pub(crate) fn relay<T: Real>(step: T, first: T, last: T) -> T {
    let half = T::of(0.5);
    half * if step == T::zero() { first + last } else { T::one() + step }
}

/// For a leg within one cell: each point's mean weight, the change of its weight over √12, and what flows of the `amount` to the
/// next point. By Esirkepov's split, a flow is spread over two other axes by `mean * mean + change * change`.
#[kernel_fn]
pub(crate) fn leg<T: Real, const N: usize>(start: T, end: T, amount: T) -> [ByPoint<T>; 3] {
    let (before, after) = (weights::<T, N>(start), weights::<T, N>(end));
    let mut shape = [[T::zero(); MOST_POINTS]; 3];
    let mut passed = T::zero();
    for point in 0..N {
        let change = after[point] - before[point];
        passed -= change;
        shape[0][point] = T::of(0.5) * (before[point] + after[point]);
        shape[1][point] = T::of(0.288_675_134_594_812_87) * change;
        shape[2][point] = if point + 1 < N { amount * passed } else { T::zero() };
    }
    shape
}

//! What the faces of the domain do to a coordinate.

use halofield_macros::kernel_fn;

use crate::kernel::scalar::Real;

pub(crate) const OPEN: u32 = 0;
pub(crate) const PERIODIC: u32 = 1;
pub(crate) const REFLECTING: u32 = 2;
pub(crate) const ABSORBING: u32 = 3;

/// The lowest coordinate inside, the lowest above that is not, the highest inside, and the length.
pub(crate) type AxisEnds<T> = [T; 4];

/// Where a finite `x` ends up, whether it has turned round, and 1 or 2 if the lower or the upper
/// face has absorbed it. Beyond an open face it stays outside.
#[kernel_fn]
pub(crate) fn confine<T: Real>(x: T, ends: AxisEnds<T>, faces: [u32; 2]) -> (T, bool, u32) {
    let [low, high, last, length] = ends;
    let [lower, upper] = faces;
    let mut x = x;
    let mut has_turned = false;
    if (x < low) | (x >= high) {
        if lower == PERIODIC {
            x -= length * ((x - low) / length).floor();
            // Rounding can land on the upper end, which is the lower one.
            x = if (x >= low) & (x < high) { x } else { low };
        } else if (lower == REFLECTING) & (upper == REFLECTING) {
            let distance = (x - low).abs();
            let period = length + length;
            let folded = distance - period * (distance / period).floor();
            let is_returning = (folded >= length) | ((x >= high) & (distance < length));
            has_turned = (x < low) != is_returning;
            x = (low + if is_returning { period - folded } else { folded }).max(low).min(last);
        } else if (x < low) & (lower == REFLECTING) {
            x = low + (low - x);
            has_turned = true;
        } else if (x >= high) & (upper == REFLECTING) {
            x = (low + length - (x - (low + length))).min(last);
            has_turned = true;
        }
    }
    let is_below = (x < low) & (lower == ABSORBING);
    let is_above = (x >= high) & (upper == ABSORBING);
    (x, has_turned, is_below as u32 + 2 * is_above as u32)
}

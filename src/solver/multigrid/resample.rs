//! The kernels that carry values between two grids along one axis.

use halofield_macros::{kernel, kernel_fn};

use super::line::{MOST_TAPS, Progression, Taps};
use crate::dispatch::capture::window::{Region, Window};
use crate::dispatch::launch::parallel::{parallel_for, unchecked_for};
use crate::error::Result;
use crate::kernel::scalar::Real;
use crate::layout::{AXES, Index, IndexBox};

#[kernel_fn]
fn hat<T: Real>(distance: T) -> T {
    let weight = T::one() - distance.abs();
    if weight > T::zero() { weight } else { T::zero() }
}

/// Sets or `adds` to those of the target's `cells` that `taps` are for.
///
/// # Safety
/// The regions must be different buffers of `T`. Nothing else may use the target, or write the source.
pub(super) unsafe fn resample<T: Real, const D: usize>(
    target: Region,
    cells: IndexBox<D>,
    source: Region,
    axis: usize,
    taps: &Taps,
    adds: bool,
) -> Result<()> {
    let &Taps { target: to, source: from, count, .. } = taps;
    let j_from = |point: i64| (point - to.first + to.step - 1).div_euclid(to.step);
    let js = cells.with_axis(axis, j_from(cells.begin()[axis]), j_from(cells.end()[axis]));
    if js.is_empty() {
        return Ok(());
    }
    let distances = taps.distances.map(T::of);
    let drift = T::of(taps.drift);
    let height = T::of(taps.height);
    let first_j = js.begin()[axis];
    // SAFETY: the caller vouches for the buffers, and `hull` and `lattice` stay within the regions.
    let window = |region| unsafe { Window::<T, D>::new(region) };

    // Rows have no gaps, so along them the index is computed.
    if axis == D - 1 {
        let mut target = window(hull(target, js, axis, to, 1));
        let source = window(hull(source, js, axis, from, count));
        let steps = std::array::from_fn(|other| if other == axis { to.step as usize } else { 1 });
        let halves = to.step == 2;
        let source_step = from.step;
        let range = target.indices().strided(steps)?;
        let along = kernel!(|i| {
            let j = if halves { i[D - 1] / 2 } else { i[D - 1] };
            let first = i.shifted(D - 1, source_step * j - i[D - 1]);
            let drifted = drift * T::of(first_j + j);
            let mut sum = T::zero();
            for tap in 0..MOST_TAPS {
                if tap < count {
                    sum += hat(distances[tap] + drifted) * source[first.shifted(D - 1, tap as i64)];
                }
            }
            target[i] = if adds { target[i] + height * sum } else { height * sum };
        });
        // SAFETY: the source is the hull of all that the taps of `js` read.
        return unsafe { unchecked_for("multigrid along rows", range, along) };
    }

    // Spare taps read the first again, with no weight.
    let [u0, u1, u2, u3, u4] = std::array::from_fn(|tap| {
        let first = from.first + if tap < count { tap as i64 } else { 0 };
        window(lattice(source, js, axis, Progression { first, ..from }))
    });
    let heights: [T; MOST_TAPS] =
        std::array::from_fn(|tap| if tap < count { height } else { T::zero() });
    let mut target = window(lattice(target, js, axis, to));
    let unit = Index::<D>::splat(0).up(axis);
    let range = target.indices();
    let across = kernel!(|i| {
        // It leaves out the last axis, so that the weights are computed once for each row.
        let mut j = first_j;
        for outer in 0..D - 1 {
            j += unit[outer] * i[outer];
        }
        let values = [u0[i], u1[i], u2[i], u3[i], u4[i]];
        let drifted = drift * T::of(j);
        let mut sum = if adds { target[i] } else { T::zero() };
        for tap in 0..MOST_TAPS {
            sum += heights[tap] * hat(distances[tap] + drifted) * values[tap];
        }
        target[i] = sum;
    });
    parallel_for("multigrid across rows", range, across)
}

/// The part of `region` that holds `count` points from each of the `points` of `js`.
fn hull<const D: usize>(
    region: Region<'_>,
    js: IndexBox<D>,
    axis: usize,
    points: Progression,
    count: usize,
) -> Region<'_> {
    let point = |j: i64| points.step * j + points.first;
    let begin = point(js.begin()[axis]);
    let end = point(js.end()[axis] - 1) + count as i64;
    let cells = js.with_axis(axis, begin, end).widen();
    assert!(region.geometry.cells.covers(&cells));
    Region { geometry: region.geometry.part(cells), ..region }
}

/// Those `points` alone, as a region of the shape of `js`. The axis must not be the last.
fn lattice<const D: usize>(
    region: Region<'_>,
    js: IndexBox<D>,
    axis: usize,
    points: Progression,
) -> Region<'_> {
    let mut lattice = hull(region, js, axis, points, 1);
    lattice.geometry.cells = js.widen();
    lattice.geometry.strides[AXES - D + axis] *= points.step as isize;
    lattice
}

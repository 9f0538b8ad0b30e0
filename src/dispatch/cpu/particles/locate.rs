//! Finds the first point and the weights of each particle of a block, a vector at a time.

// An `if` becomes masked stores, which some processors take very long over.
pub(super) use std::hint::select_unpredictable as choose;
use std::ops::Range;

use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::plan::particles::stencil::{MOST_POINTS, Stencil, weights};
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop};
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::scalar::{Real, Scalar};
use crate::layout::AXES;

/// Adding this leaves a number below 2^51, rounded to a whole one, in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// Unlike `as`, this vectorises on every processor.
#[inline(always)]
pub(super) fn rounded(x: f64) -> i64 {
    (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64
}

/// What one stage of a gather or a deposit leaves for the next.
#[repr(C, align(64))]
pub(super) struct StageScratch {
    /// Infinite for a particle whose points are not all there.
    pub(super) offsets: [f64; BLOCK],
    /// The same as integers, and 0 for those.
    pub(super) places: [usize; BLOCK],
    pub(super) amounts: [f64; BLOCK],
    weights: [[f64; BLOCK]; MOST_AXES * MOST_POINTS],
}

impl Default for StageScratch {
    fn default() -> Self {
        Self { offsets: [0.0; _], places: [0; _], amounts: [0.0; _], weights: [[0.0; _]; _] }
    }
}

impl StageScratch {
    /// A row for each point of each axis.
    #[inline(always)]
    pub(super) fn weights<W: Real, const N: usize>(&self) -> &[[[W; BLOCK]; N]; MOST_AXES] {
        bytemuck::cast_slice(
            bytemuck::cast_slice::<_, W>(&self.weights).split_at(MOST_AXES * N * BLOCK).0,
        )
        .first()
        .expect("that is one")
    }
}

/// Where a coordinate falls in an array.
#[derive(Clone, Copy, Default)]
pub(super) struct AxisMap {
    origin: f64,
    scale: f64,
    half: f64,
    /// The coordinates, in cells, whose points are all in the array and that no face acts on.
    inside: [f64; 2],
    stride: f64,
}

/// An array as the stages see it. Offsets count scalars from its lowest cell.
pub(super) struct PointGrid {
    maps: [AxisMap; MOST_AXES],
    dimensions: usize,
    /// The offset that goes with a floor of 0 on all axes.
    zero: f64,
    pub(super) lowest: *mut u8,
    pub(super) strides: [usize; MOST_AXES],
}

impl PointGrid {
    /// For the array at `memory`, whose scalars take `bytes`.
    pub(super) fn new(
        work: &ParticleLoop,
        stencil: &Stencil,
        memory: *mut u8,
        geometry: &Geometry,
        bytes: usize,
    ) -> Self {
        let mut maps = [AxisMap::default(); MOST_AXES];
        let mut strides = [0; MOST_AXES];
        let mut zero = 0.0;
        for (number, axis) in work.axes.iter().enumerate() {
            let wide = AXES - work.axes.len() + number;
            let (half, whole) = stencil.half_and_whole(number);
            let first = geometry.cells.begin()[wide];
            let last = geometry.cells.end()[wide] - 1 - stencil.degree as i64;
            assert!(first <= last, "the array holds at least one particle's points");
            strides[number] = geometry.strides[wide] as usize * stencil.components;
            let [first, beyond] = [first, last + 1].map(|point| (point + whole) as f64);
            let [low, high] =
                stencil.fixed_point.map_or([f64::MIN, f64::MAX], |_| axis.plain_deposits());
            let mut inside = [low.max(first + half), high.min(beyond + half)];
            // Below zero, subtracting the half can round up.
            while inside[1].next_down() - half >= beyond && inside[1] < 0.0 {
                inside[1] = inside[1].next_down();
            }
            let stride = strides[number] as f64;
            maps[number] =
                AxisMap { origin: axis.ends[0], scale: axis.scale, half, inside, stride };
            zero -= first * stride;
        }
        let lowest = memory.wrapping_add(geometry.first as usize * stencil.components * bytes);
        Self { maps, dimensions: work.axes.len(), zero, lowest, strides }
    }
}

/// The coordinate `x` in cells. Ownership follows this very rounding.
#[inline(always)]
pub(super) fn in_cells<T: Real>(x: T, origin: f64, scale: f64) -> f64 {
    f64::of((x - T::of(origin)) * T::of(scale))
}

/// Sets the offsets and the weights, of type `W`, from a row of positions for each axis.
#[inline(always)]
fn locate<T: Real, W: Real, const N: usize>(
    grid: &PointGrid,
    positions: &[u8],
    lanes: Range<usize>,
    scratch: &mut StageScratch,
) {
    let lanes = lanes.start..lanes.end.min(BLOCK);
    let positions: &[[T; BLOCK]] = bytemuck::cast_slice(positions);
    let rows =
        bytemuck::cast_slice_mut::<_, [W; BLOCK]>(&mut scratch.weights).as_chunks_mut::<N>().0;
    lanes.clone().for_each(|lane| scratch.offsets[lane] = grid.zero);
    for ((map, positions), rows) in grid.maps[..grid.dimensions].iter().zip(positions).zip(rows) {
        let AxisMap { origin, scale, half, inside, stride } = *map;
        for lane in lanes.clone() {
            let cells = in_cells(positions[lane], origin, scale);
            let floor = (cells - half).floor();
            let is_inside = (cells >= inside[0]) & (cells < inside[1]);
            scratch.offsets[lane] += choose(is_inside, floor * stride, f64::INFINITY);
            let weights = weights(N - 1, W::of(choose(is_inside, cells - half - floor, 0.0)));
            for point in 0..N {
                rows[point][lane] = weights[point];
            }
        }
    }
}

multiversion! {
    fn locator[T: Real, W: Real, const N: usize](
        grid: &PointGrid, positions: &[u8], lanes: Range<usize>, scratch: &mut StageScratch
    ) = locate[T, W, N];
}

pub(super) type Locator = unsafe fn(&PointGrid, &[u8], Range<usize>, &mut StageScratch);

/// Evaluates an expression with `$N` as the number of points of a spline of this degree.
macro_rules! with_points {
    ($degree:expr, $N:ident => $value:expr) => {
        with_points!($degree, $N => $value; 1 2 3 4 5)
    };
    ($degree:expr, $N:ident => $value:expr; $($points:literal)*) => {
        match $degree + 1 {
            $($points => {
                const $N: usize = $points;
                $value
            })*
            _ => unreachable!("splines end with the quartic"),
        }
    };
}
pub(super) use with_points;

pub(super) fn locator_for<T: Real, W: Real>(degree: usize) -> Locator {
    with_points!(degree, N => const { locator::<T, W, N>() }.best())
}

/// Sets the places from the offsets, and returns whether all are finite.
#[inline(always)]
pub(super) fn set_places(lanes: Range<usize>, scratch: &mut StageScratch) -> bool {
    let mut outside = 0u64;
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let is_inside = scratch.offsets[lane] < f64::INFINITY;
        scratch.places[lane] = choose(is_inside, rounded(scratch.offsets[lane]) as usize, 0);
        outside |= u64::from(!is_inside);
    }
    outside == 0
}

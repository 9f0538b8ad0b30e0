//! Finds the first point and the weights of each particle of a block, a vector at a time.
//!
//! The stages always see three axes, of which the last are real. The others have one point.

// An `if` becomes masked stores, which some processors take very long over.
pub(super) use std::hint::select_unpredictable as choose;
use std::ops::Range;

use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::driver::host::short::Short;
use crate::dispatch::plan::particles::spline::{MOST_POINTS, weights, with_points};
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop};
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::scalar::{Real, Scalar};
use crate::layout::AXES;

pub(super) const LAST: usize = MOST_AXES - 1;

/// The most numbers in the vector for a row of points.
pub(super) const WIDEST: usize = MOST_POINTS.next_power_of_two();

/// Adding this leaves a number below 2^51, rounded to a whole one, in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const MINUS_ROUNDER: f64 = f64::from_bits(ROUNDER.to_bits().wrapping_neg());

/// Unlike `as`, this vectorises on every processor.
#[inline(always)]
pub(super) fn rounded(x: f64) -> i64 {
    (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64
}

/// The same for the products of a `row` and a `factor`, which are rounded only once. The floats hold the integers' bits.
#[inline(always)]
pub(super) fn whole<const W: usize, const AVX: bool>(
    row: Short<f64, W, AVX>,
    factor: f64,
) -> Short<f64, W, AVX> {
    row.mul_add(factor, Short::splat(ROUNDER)).add_bits(Short::splat(MINUS_ROUNDER))
}

/// The sum of two such, each rounded by itself.
#[inline(always)]
pub(super) fn whole_sum<const W: usize, const AVX: bool>(
    rows: [Short<f64, W, AVX>; 2],
    factors: [f64; 2],
) -> Short<f64, W, AVX> {
    let second = rows[1].mul_add(factors[1], Short::splat(ROUNDER));
    rows[0].mul_add(factors[0], second).add_bits(Short::splat(MINUS_ROUNDER))
}

/// A loop over a constant range of a spline's points, which is always unrolled.
macro_rules! for_points {
    ($point:ident in $points:expr => $body:block) => {
        for_points!($point in $points => $body; 0 1 2 3 4)
    };
    ($point:ident in $points:expr => $body:block; $($each:literal)*) => {
        $(if const { $points.start <= $each && $each < $points.end } {
            let $point: usize = $each;
            $body
        })*
    };
}
pub(super) use for_points;

/// A number for each lane.
pub(super) type Row<T> = [T; BLOCK];

/// Some lanes, as a bit for each.
#[derive(Clone, Copy)]
pub(super) struct LaneSet(pub(super) u64);

impl LaneSet {
    pub(super) fn of(lanes: &Range<usize>) -> Self {
        Self(u64::MAX.unbounded_shr((BLOCK - lanes.len()) as u32).unbounded_shl(lanes.start as u32))
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Those of `lanes` that pass a test, which it takes a vector at a time.
    #[allow(clippy::needless_range_loop)]
    #[inline(always)]
    pub(super) fn passing(lanes: Range<usize>, mut test: impl FnMut(usize) -> bool) -> Self {
        const BITS: Row<u64> = {
            let (mut bits, mut lane) = ([0; BLOCK], 0);
            while lane < BLOCK {
                (bits[lane], lane) = (1 << lane, lane + 1);
            }
            bits
        };
        let mut bits = 0;
        for lane in lanes.start..lanes.end.min(BLOCK) {
            bits |= choose(test(lane), BITS[lane], 0);
        }
        Self(bits)
    }
}

impl Iterator for LaneSet {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = std::num::NonZero::new(self.0)?.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

/// Where the particles of a block fall on one axis.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct AxisRows {
    /// NaN where a face would act.
    pub(super) floors: Row<f64>,
    weights: [Row<f64>; MOST_POINTS],
}

impl AxisRows {
    pub(super) const MISSING: Self = Self { floors: [0.0; _], weights: [[0.0; _]; _] };

    /// A row for each point.
    #[inline(always)]
    pub(super) fn weights<W: Real>(&self) -> &[Row<W>; MOST_POINTS] {
        bytemuck::cast_slice(&self.weights).first_chunk().expect("no float is wider")
    }
}

/// A vector for each lane.
#[repr(C, align(64))]
pub(super) struct LaneVectors([f64; WIDEST * BLOCK]);

impl LaneVectors {
    pub(super) const ZEROS: Self = Self([0.0; _]);

    #[inline(always)]
    pub(super) fn get<T: Real, const W: usize>(&self) -> &Row<[T; W]> {
        bytemuck::cast_slice(&self.0).as_chunks().0.first_chunk().expect("no vector is wider")
    }

    #[inline(always)]
    pub(super) fn get_mut<T: Real, const W: usize>(&mut self) -> &mut Row<[T; W]> {
        let vectors = bytemuck::cast_slice_mut(&mut self.0).as_chunks_mut().0;
        vectors.first_chunk_mut().expect("no vector is wider")
    }
}

/// The numbers of the vector for a row of so many points.
pub(super) const fn width_for(points: usize) -> usize {
    if points <= 2 { 2 } else { points.next_power_of_two() }
}

/// How a coordinate becomes a first point and weights.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct AxisMap {
    pub(super) origin: f64,
    pub(super) scale: f64,
    pub(super) half: f64,
    /// The coordinates, in cells, that no face acts on.
    pub(super) plain: [f64; 2],
    points: usize,
}

impl AxisMap {
    pub(super) fn new(work: &ParticleLoop, stencil: &Stencil, number: usize) -> Self {
        let axis = &work.axes[number];
        Self {
            origin: axis.ends[0],
            scale: axis.scale,
            half: stencil.half_and_whole(number).0,
            plain: stencil.fixed_point.map_or([f64::MIN, f64::MAX], |_| axis.plain_deposits()),
            points: stencil.degrees[number] + 1,
        }
    }

    /// The coordinate `x` in cells. Ownership follows this very rounding.
    #[inline(always)]
    pub(super) fn in_cells<T: Real>(&self, x: T) -> f64 {
        f64::of((x - T::of(self.origin)) * T::of(self.scale))
    }
}

/// Sets the floors and the weights, of type `W`, from a row of positions.
#[inline(always)]
fn locate<T: Real, W: Real, const N: usize>(
    map: &AxisMap,
    positions: &[u8],
    lanes: Range<usize>,
    rows: &mut AxisRows,
) {
    let positions: &Row<T> = bytemuck::from_bytes(positions);
    let of_points: &mut [Row<W>] = bytemuck::cast_slice_mut(&mut rows.weights);
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let cells = map.in_cells(positions[lane]);
        let floor = (cells - map.half).floor();
        rows.floors[lane] =
            choose((cells >= map.plain[0]) & (cells < map.plain[1]), floor, f64::NAN);
        let weights = weights::<W, N>(W::of(cells - map.half - floor));
        for point in 0..N {
            of_points[point][lane] = weights[point];
        }
    }
}

multiversion! {
    fn locator[T: Real, W: Real, const N: usize](
        map: &AxisMap, positions: &[u8], lanes: Range<usize>, rows: &mut AxisRows
    ) = locate[T, W, N];
}

pub(super) type Locator = unsafe fn(&AxisMap, &[u8], Range<usize>, &mut AxisRows);

pub(super) fn locator_for<T: Real, W: Real>(map: &AxisMap) -> Locator {
    with_points!(map.points, N => const { locator::<T, W, N>() }.best())
}

/// The points of `stencil` on each of the three axes.
pub(super) fn points_of(work: &ParticleLoop, stencil: &Stencil) -> [usize; MOST_AXES] {
    let real = |axis: usize| (axis + work.axes.len()).checked_sub(MOST_AXES);
    std::array::from_fn(|axis| real(axis).map_or(1, |axis| stencil.degrees[axis] + 1))
}

/// An array as the stages see it. Places count scalars from its lowest cell.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct PointGrid {
    /// The place that goes with floors of 0, and the strides.
    zero: f64,
    steps: [f64; MOST_AXES],
    /// The floors whose points are all in the array, from the first up to the second.
    inside: [[f64; 2]; MOST_AXES],
    pub(super) strides: [usize; MOST_AXES],
}

impl PointGrid {
    /// For cells of so many `scalars`. A current's path may step a cell further.
    pub(super) fn new(
        work: &ParticleLoop,
        stencil: &Stencil,
        geometry: &Geometry,
        scalars: usize,
    ) -> Self {
        let mut grid =
            Self { zero: 0.0, steps: [0.0; _], inside: [[0.0, 1.0]; _], strides: [0; _] };
        for number in 0..work.axes.len() {
            let [axis, wide] = [MOST_AXES, AXES].map(|all| all - work.axes.len() + number);
            let (_, whole) = stencil.half_and_whole(number);
            let (degree, margin) = match stencil.is_current() {
                true => (stencil.degree as i64, 1),
                false => (stencil.degrees[number] as i64, 0),
            };
            let [begin, end] =
                [geometry.cells.begin(), geometry.cells.end()].map(|at| at[wide] + whole);
            grid.inside[axis] = [begin + margin, end - degree - margin].map(|floor| floor as f64);
            grid.strides[axis] = geometry.strides[wide] as usize * scalars;
            grid.steps[axis] = grid.strides[axis] as f64;
            grid.zero -= begin as f64 * grid.steps[axis];
        }
        grid
    }

    /// Sets the `places` of the first points, and gives the lanes that have all their points in the array. The others get 0.
    pub(super) fn place(
        &self,
        floors: [&Row<f64>; MOST_AXES],
        lanes: Range<usize>,
        places: &mut Row<usize>,
    ) -> LaneSet {
        let mut inside = LaneSet(0);
        // SAFETY: the processor has the instructions of its best copy.
        unsafe { placer().best()(self, floors, lanes, places, &mut inside) };
        inside
    }
}

#[inline(always)]
fn place(
    grid: &PointGrid,
    floors: [&Row<f64>; MOST_AXES],
    lanes: Range<usize>,
    places: &mut Row<usize>,
    inside: &mut LaneSet,
) {
    *inside = LaneSet::passing(
        lanes,
        #[inline(always)]
        |lane| {
            let (mut offset, mut is_inside) = (grid.zero, true);
            for (axis, floors) in floors.iter().enumerate() {
                let floor = floors[lane];
                offset = floor.mul_add(grid.steps[axis], offset);
                is_inside &= (floor >= grid.inside[axis][0]) & (floor < grid.inside[axis][1]);
            }
            places[lane] = choose(is_inside, rounded(offset) as usize, 0);
            is_inside
        },
    );
}

multiversion! {
    fn placer[](
        grid: &PointGrid, floors: [&Row<f64>; MOST_AXES], lanes: Range<usize>, places: &mut Row<usize>, inside: &mut LaneSet
    ) = place[];
}

//! Deposits a block of particles, as whole numbers.
//!
//! Most go to the thread's window, a row of points at a time. The others go one by one to the rank's
//! sums, or to a record for another rank. All three ways multiply in one order, so they agree.

use std::array::from_fn;
use std::ops::Range;

use super::call::CallRows;
use super::locate::{
    AxisMap, AxisRows, LAST, LaneSet, LaneVectors, Locator, PointGrid, Row, for_points,
    locator_for, points_of, whole, width_for,
};
use super::window::{OpenWindow, RankSums};
use super::worker::{LoopReport, ParticleBlock};
use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::driver::host::short::Short;
use crate::dispatch::plan::particles::confine::confine;
use crate::dispatch::plan::particles::spline::{weights, with_points};
use crate::dispatch::plan::particles::stencil::{FixedPoint, Stencil};
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop, status};
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::layout::{Index, IndexBox};

pub(super) struct DepositScratch {
    rows: [AxisRows; MOST_AXES],
    places: Row<usize>,
    /// Each lane's amount, shared among the points of the last axis.
    shares: LaneVectors,
}

impl Default for DepositScratch {
    fn default() -> Self {
        Self { rows: [AxisRows::MISSING; _], places: [0; _], shares: LaneVectors::ZEROS }
    }
}

#[inline(always)]
fn share<T: Real, const N: usize, const W: usize>(
    amounts: &[u8],
    scale: f64,
    last: &AxisRows,
    lanes: Range<usize>,
    shares: &mut LaneVectors,
) {
    let amounts: &Row<T> = bytemuck::from_bytes(amounts);
    let (weights, shares) = (last.weights::<f64>(), shares.get_mut::<f64, W>());
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let amount = f64::of(amounts[lane]) * scale;
        for point in 0..W {
            shares[lane][point] = if point < N { amount * weights[point][lane] } else { 0.0 };
        }
    }
}

/// Adds the shares to `X` times `Y` rows of one `plane`.
#[inline(always)]
fn spread<const X: usize, const Y: usize, const W: usize, const AVX: bool>(
    window: &OpenWindow,
    plane: usize,
    scratch: &DepositScratch,
    lanes: LaneSet,
) {
    let (along_x, along_y) = (scratch.rows[0].weights::<f64>(), scratch.rows[1].weights::<f64>());
    let shares = scratch.shares.get::<f64, W>();
    for lane in lanes {
        let (place, shares) = (scratch.places[lane], Short::<_, W, AVX>(shares[lane]));
        for_points!(i in 0..X => {
            for_points!(j in 0..Y => {
                let weight = if X > 1 { along_x[i][lane] * along_y[j][lane] } else { along_y[j][lane] };
                let parts = whole(shares, if Y > 1 { weight } else { 1.0 });
                // SAFETY: the lane's points are all in the window.
                unsafe { window.add_row(plane, place, [i, j], parts) };
            });
        });
        // SAFETY: as above.
        unsafe { window.count(place) };
    }
}

multiversion! {
    fn sharer[T: Real, const N: usize, const W: usize](
        amounts: &[u8], scale: f64, last: &AxisRows, lanes: Range<usize>, shares: &mut LaneVectors
    ) = share[T, N, W];
}

multiversion! {
    fn spreader[const X: usize, const Y: usize, const W: usize](
        window: &OpenWindow, plane: usize, scratch: &DepositScratch, lanes: LaneSet
    ) = spread[X, Y, W] with HAS_AVX;
}

type Sharer = unsafe fn(&[u8], f64, &AxisRows, Range<usize>, &mut LaneVectors);

/// Deposits to the sums of one stencil.
pub(super) struct Depositor<'a> {
    work: &'a ParticleLoop<'a>,
    number: usize,
    fixed_point: FixedPoint,
    axes: Vec<(AxisMap, Locator)>,
    grid: PointGrid,
    share: Sharer,
    spread: unsafe fn(&OpenWindow, usize, &DepositScratch, LaneSet),
}

impl<'a> Depositor<'a> {
    pub(super) fn new(work: &'a ParticleLoop<'a>, number: usize, window: &OpenWindow) -> Self {
        fn sharer_for<T: Real>(points: usize) -> Sharer {
            with_points!(points, N => const { sharer::<T, N, { width_for(N) }>() }.best())
        }
        let stencil = &work.stencils[number];
        let is_f32 = work.real == ScalarType::F32;
        let locator_for = if is_f32 { locator_for::<f32, f64> } else { locator_for::<f64, f64> };
        let maps = (0..work.axes.len()).map(|axis| AxisMap::new(work, stencil, axis));
        let points = points_of(work, stencil);
        let spread = with_points!(points[LAST], N => match points {
            [1, 1, _] => const { spreader::<1, 1, { width_for(N) }>() },
            [1, ..] => const { spreader::<1, N, { width_for(N) }>() },
            _ => const { spreader::<N, N, { width_for(N) }>() },
        });
        Self {
            work,
            number,
            fixed_point: stencil.fixed_point.expect("it is a deposit"),
            axes: maps.map(|map| (map, locator_for(&map))).collect(),
            grid: PointGrid::new(work, stencil, &window.geometry, 1),
            share: (if is_f32 { sharer_for::<f32> } else { sharer_for::<f64> })(points[LAST]),
            spread: spread.best(),
        }
    }

    /// # Safety
    /// The `call` and the `window` must be those of this stencil's port.
    pub(super) unsafe fn run(
        &self,
        (call, window): (CallRows, &OpenWindow),
        block: &ParticleBlock,
        scratch: &mut DepositScratch,
        report: LoopReport,
        records: &mut Vec<u64>,
    ) {
        let stencil = &self.work.stencils[self.number];
        let missing = MOST_AXES - self.axes.len();
        let lanes = || block.lanes.clone();
        let planes = stencil.first_component..stencil.first_component + stencil.components;
        let row_of = |plane: usize| self.axes.len() + plane;
        // SAFETY: a call has a row for each axis, and then one for each component. The processor has the
        // stages' instructions.
        let near = unsafe {
            for (axis, (map, locate)) in self.axes.iter().enumerate() {
                locate(map, call.row(axis), lanes(), &mut scratch.rows[missing + axis]);
            }
            let floors = from_fn(|axis| {
                if axis < missing { &AxisRows::MISSING.floors } else { &scratch.rows[axis].floors }
            });
            let mut near = self.grid.place(floors, lanes(), &mut scratch.places);
            for plane in planes.clone() {
                near.0 &= call.within(row_of(plane), self.fixed_point.bound, lanes()).0;
            }
            for plane in planes {
                let (amounts, last) = (call.row(row_of(plane)), &scratch.rows[LAST]);
                (self.share)(amounts, self.fixed_point.scale, last, lanes(), &mut scratch.shares);
                (self.spread)(window, plane, scratch, near);
            }
            near
        };
        let one =
            if self.work.real == ScalarType::F32 { Self::one::<f32> } else { Self::one::<f64> };
        for lane in call.made(LaneSet::of(&block.lanes).without(near)) {
            // SAFETY: passed on to the caller.
            if let Err(fault) = unsafe { one(self, call, lane, records) } {
                report.fail(fault, block.first + lane);
            }
        }
    }

    /// Deposits a particle that is not in the window, or gives the status word of its fault.
    ///
    /// # Safety
    /// The `call` must be of this stencil's port.
    unsafe fn one<T: Real>(
        &self,
        call: CallRows,
        lane: usize,
        records: &mut Vec<u64>,
    ) -> Result<(), usize> {
        let work = self.work;
        let stencil = &self.work.stencils[self.number];
        let FixedPoint { bound, scale, .. } = self.fixed_point;
        // SAFETY: a call has a row for each axis, and then one for each component.
        let number_in = |row| bytemuck::cast_slice::<u8, T>(unsafe { call.row(row) })[lane];
        let first_amount = work.axes.len() + stencil.first_component;
        let amounts = (first_amount..first_amount + stencil.components).map(number_in);
        let mut points = [[0; 2]; MOST_AXES];
        let mut is_absorbed = false;
        let mut is_outside = false;
        for (number, (axis, (map, _))) in work.axes.iter().zip(&self.axes).enumerate() {
            let mut cells = map.in_cells(number_in(number));
            let [low, high] = map.plain;
            if !cells.is_finite() {
                return Err(status::outside(self.number));
            }
            if !(low..high).contains(&cells) {
                let (confined, _, absorbed) =
                    confine(cells, axis.ends_in_cells(work.real), axis.faces);
                cells = confined;
                is_absorbed |= absorbed != 0;
                is_outside |= !(low..high).contains(&cells);
            }
            let (half, whole) = stencil.half_and_whole(number);
            let floor = (cells - half).floor();
            let first = stencil.wrapped((floor as i32 as i64) - whole, axis);
            points[number] = [first as u64, (cells - half - floor).to_bits()];
        }
        match () {
            _ if !amounts.clone().all(|amount| f64::of(amount).abs() <= bound) => {
                return Err(status::above_bound(self.number));
            }
            _ if is_absorbed => return Ok(()),
            _ if is_outside => return Err(status::outside(self.number)),
            _ => {}
        }
        let start = records.len();
        records.push(self.number as u64);
        records.extend(points[..work.axes.len()].as_flattened());
        records.extend(amounts.map(|amount| (f64::of(amount) * scale).to_bits()));
        if add_to_sums(work, stencil, &records[start..]) {
            records.truncate(start);
        }
        Ok(())
    }
}

/// Adds a record to the rank's sums if they hold all its points, and tells whether they do.
fn add_to_sums(work: &ParticleLoop, stencil: &Stencil, record: &[u64]) -> bool {
    let (points, amounts) = record[1..].split_at(2 * work.axes.len());
    let (mut first, mut rows) = (Index::splat(0), [[1.0; _]; MOST_AXES]);
    for (axis, &[point, fraction]) in (MOST_AXES - work.axes.len()..).zip(points.as_chunks().0) {
        first[axis] = point as i64;
        rows[axis] =
            with_points!(stencil.degree + 1, N => weights::<f64, N>(f64::from_bits(fraction)));
    }
    let points =
        IndexBox::between(first, first + Index(points_of(work, stencil).map(|count| count as i64)));
    if !work.launch.arrays()[stencil.array].geometry.cells.covers(&points.widen()) {
        return false;
    }
    for (component, &amount) in amounts.iter().enumerate() {
        let sums = RankSums::new(work, stencil, component);
        for point in points.iter() {
            let [x, y, z] = from_fn(|axis| rows[axis][(point - first)[axis] as usize]);
            let part = whole(Short::<_, 1, false>([f64::from_bits(amount) * z]), x * y);
            // SAFETY: the sums have the point.
            unsafe { sums.add(point, part.0[0].to_bits() as i64) };
        }
    }
    true
}

pub(crate) fn replay(work: &ParticleLoop, stencil: usize, records: &[u64]) {
    let stencil = &work.stencils[stencil];
    for record in records.chunks_exact(stencil.record_words(work.axes.len())) {
        assert!(add_to_sums(work, stencil, record), "a record goes to the owner of its middle");
    }
}

//! Deposits a block of particles, as whole numbers.
//!
//! Most go to the thread's window, a row of points at a time. The others go one by one to the rank's
//! sums, or to a record for another rank. All three ways multiply in one order, so they agree.

use std::ops::Range;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use super::locate::{
    Locator, PointGrid, StageScratch, choose, in_cells, locator_for, rounded, set_places,
    with_points,
};
use super::worker::{LoopReport, ParticleBlock};
use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::plan::particles::confine::confine;
use crate::dispatch::plan::particles::stencil::{FixedPoint, Stencil, weights};
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop, status};
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::layout::{AXES, Cells, Index};

/// What a point gets of `amount`, from its weight on each axis.
#[inline(always)]
fn share_of(amount: f64, weights: &[f64]) -> i64 {
    rounded(match *weights {
        [x] => amount * x,
        [x, y] => amount * x * y,
        [x, y, z] => amount * x * (y * z),
        _ => unreachable!("particles have one to three axes"),
    })
}

/// Takes the particles with an amount out of bounds off the fast way.
#[inline(always)]
fn check_amounts<T: Real>(row: &[u8], bound: f64, lanes: Range<usize>, scratch: &mut StageScratch) {
    let amounts = &bytemuck::cast_slice::<u8, T>(row)[lanes.clone()];
    for (offset, &amount) in scratch.offsets[lanes].iter_mut().zip(amounts) {
        *offset += choose(f64::of(amount).abs() <= bound, 0.0, f64::INFINITY);
    }
}

/// Sets the amounts of one component, with 0 for the particles that are not on the fast way.
#[inline(always)]
fn scale_amounts<T: Real>(row: &[u8], scale: f64, lanes: Range<usize>, scratch: &mut StageScratch) {
    let amounts = bytemuck::cast_slice::<u8, T>(row)[lanes.clone()]
        .iter()
        .zip(&scratch.offsets[lanes.clone()]);
    for (scaled, (&amount, &offset)) in scratch.amounts[lanes].iter_mut().zip(amounts) {
        *scaled = choose(offset < f64::INFINITY, f64::of(amount) * scale, 0.0);
    }
}

/// Adds one component with `N` points on each of `D` axes. A `DENSE` window has no other.
#[inline(always)]
fn spread<const D: usize, const N: usize, const DENSE: bool>(
    grid: &PointGrid,
    component: usize,
    lanes: Range<usize>,
    scratch: &mut StageScratch,
    all_inside: &mut bool,
) {
    *all_inside = set_places(lanes.clone(), scratch);
    let rows = scratch.weights::<f64, N>();
    let sums = grid.lowest.cast::<i64>().wrapping_add(component);
    let strides = grid.strides;
    let step = if DENSE { 1 } else { strides[D - 1] };
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let first = sums.wrapping_add(scratch.places[lane]);
        let amount = scratch.amounts[lane];
        for i in 0..if D > 1 { N } else { 1 } {
            for j in 0..if D > 2 { N } else { 1 } {
                let row = first.wrapping_add(i * strides[0] + j * strides[1]);
                let mut weights = [rows[0][i][lane], rows[1][j][lane], 0.0];
                for (k, last) in rows[D - 1].iter().enumerate() {
                    weights[D - 1] = last[lane];
                    // SAFETY: the place is that of a particle whose points are all in the window,
                    // which is this thread's alone.
                    let sum = unsafe { &mut *row.add(k * step) };
                    *sum = sum.wrapping_add(share_of(amount, &weights[..D]));
                }
            }
        }
    }
}

multiversion! {
    fn checker[T: Real](row: &[u8], bound: f64, lanes: Range<usize>, scratch: &mut StageScratch) = check_amounts[T];
}

multiversion! {
    fn scaler[T: Real](row: &[u8], scale: f64, lanes: Range<usize>, scratch: &mut StageScratch) = scale_amounts[T];
}

multiversion! {
    fn spreader[const D: usize, const N: usize, const DENSE: bool](
        grid: &PointGrid, component: usize, lanes: Range<usize>, scratch: &mut StageScratch, all_inside: &mut bool
    ) = spread[D, N, DENSE];
}

type AmountStage = unsafe fn(&[u8], f64, Range<usize>, &mut StageScratch);

pub(super) struct Depositor<'a> {
    work: &'a ParticleLoop<'a>,
    number: usize,
    fixed_point: FixedPoint,
    window: PointGrid,
    locate: Locator,
    check: AmountStage,
    scale: AmountStage,
    spread: unsafe fn(&PointGrid, usize, Range<usize>, &mut StageScratch, &mut bool),
}

impl<'a> Depositor<'a> {
    pub(super) fn new(
        work: &'a ParticleLoop<'a>,
        number: usize,
        (memory, geometry): (*mut u8, Geometry),
    ) -> Self {
        fn stages<T: Real>(degree: usize) -> (Locator, AmountStage, AmountStage) {
            (
                locator_for::<T, f64>(degree),
                const { checker::<T>() }.best(),
                const { scaler::<T>() }.best(),
            )
        }
        let stencil = &work.stencils[number];
        let stages = if work.real == ScalarType::F32 { stages::<f32> } else { stages::<f64> };
        let (locate, check, scale) = stages(stencil.degree);
        let spread = with_points!(stencil.degree, N => match (work.axes.len(), stencil.components) {
            (1, _) => const { spreader::<1, N, false>() }.best(),
            (2, 1) => const { spreader::<2, N, true>() }.best(),
            (2, _) => const { spreader::<2, N, false>() }.best(),
            (_, 1) => const { spreader::<3, N, true>() }.best(),
            _ => const { spreader::<3, N, false>() }.best(),
        });
        let window = PointGrid::new(work, stencil, memory, &geometry, size_of::<i64>());
        let fixed_point = stencil.fixed_point.expect("it is a deposit");
        Self { work, number, fixed_point, window, locate, check, scale, spread }
    }

    /// # Safety
    /// `rows` must be those of one call of this stencil's port.
    pub(super) unsafe fn run(
        &self,
        rows: *mut u8,
        block: &ParticleBlock,
        scratch: &mut StageScratch,
        report: LoopReport,
        records: &mut Vec<u64>,
    ) {
        let stencil = &self.work.stencils[self.number];
        let row_bytes = BLOCK * self.work.real.bits() as usize / 8;
        let dimensions = self.work.axes.len();
        let lanes = || block.lanes.clone();
        let mut all_inside = true;
        // SAFETY: a call has a row for each axis, and then one for each component.
        let [positions, amounts] =
            [(0, dimensions), (dimensions + stencil.first_component, stencil.components)].map(
                |(first, count)| unsafe {
                    std::slice::from_raw_parts(rows.add(first * row_bytes), count * row_bytes)
                },
            );
        // SAFETY: the processor has the stages' instructions.
        unsafe {
            (self.locate)(&self.window, positions, lanes(), scratch);
            amounts
                .chunks_exact(row_bytes)
                .for_each(|row| (self.check)(row, self.fixed_point.bound, lanes(), scratch));
            for (component, row) in amounts.chunks_exact(row_bytes).enumerate() {
                (self.scale)(row, self.fixed_point.scale, lanes(), scratch);
                (self.spread)(&self.window, component, lanes(), scratch, &mut all_inside);
            }
        }
        if !all_inside {
            let one_by_one =
                if self.work.real == ScalarType::F32 { Self::one::<f32> } else { Self::one::<f64> };
            for lane in lanes().filter(|&lane| scratch.offsets[lane].is_infinite()) {
                if let Err(fault) = one_by_one(self, [positions, amounts], lane, records) {
                    report.fail(fault, block.first + lane);
                }
            }
        }
    }

    /// Deposits a particle that is not in the window, or gives the status word of its fault.
    fn one<T: Real>(
        &self,
        rows: [&[u8]; 2],
        lane: usize,
        records: &mut Vec<u64>,
    ) -> Result<(), usize> {
        let work = self.work;
        let stencil = &self.work.stencils[self.number];
        let FixedPoint { bound, scale } = self.fixed_point;
        let [positions, amounts] = rows.map(|rows| {
            bytemuck::cast_slice::<u8, [T; BLOCK]>(rows).iter().map(move |row| row[lane])
        });
        let mut points = [[0; 2]; MOST_AXES];
        let mut is_absorbed = false;
        let mut is_outside = false;
        for (number, (axis, x)) in work.axes.iter().zip(positions).enumerate() {
            let mut cells = in_cells(x, axis.ends[0], axis.scale);
            let [low, high] = axis.plain_deposits();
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
    let array = &work.launch.arrays()[stencil.array];
    let dimensions = work.axes.len();
    let (points, amounts) = record[1..].split_at(2 * dimensions);
    let mut begin = Index::splat(0);
    let mut end = Index::splat(1);
    let mut rows = [[0.0; _]; MOST_AXES];
    let mut counts = [1; MOST_AXES];
    let mut strides = [0; MOST_AXES];
    for (axis, &[first, fraction]) in points.as_chunks().0.iter().enumerate() {
        let wide = AXES - dimensions + axis;
        (counts[axis], strides[axis]) = (stencil.degree + 1, array.geometry.strides[wide] as usize);
        (begin[wide], end[wide]) = (first as i64, first as i64 + counts[axis] as i64);
        rows[axis] = weights(stencil.degree, f64::from_bits(fraction));
    }
    if !array.geometry.cells.covers(&Cells::between(begin, end)) {
        return false;
    }
    let sums = array.host_pointer().unwrap_or_default().cast::<i64>();
    let first = array.geometry.offset(begin) as usize;
    for i in 0..counts[0] {
        for j in 0..counts[1] {
            for k in 0..counts[2] {
                let cell = first + i * strides[0] + j * strides[1] + k * strides[2];
                let weights = [rows[0][i], rows[1][j], rows[2][k]];
                for (component, &amount) in amounts.iter().enumerate() {
                    // SAFETY: the point is in the sums. A thread uses them directly only if it is
                    // the only one.
                    let sum =
                        unsafe { AtomicI64::from_ptr(sums.add(cell * amounts.len() + component)) };
                    sum.fetch_add(
                        share_of(f64::from_bits(amount), &weights[..dimensions]),
                        Relaxed,
                    );
                }
            }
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

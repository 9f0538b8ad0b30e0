//! Deposits the current of a block of particles, as whole numbers.
//!
//! Each lane has the first leg of its path. The few paths that change cells put their second legs behind the
//! block's, and then all legs are alike. A missing axis has one point, through which the velocity's own component flows.

use std::array::from_fn;
use std::ops::Range;

use super::call::CallRows;
use super::locate::{
    AxisMap, AxisRows, LAST, LaneSet, PointGrid, Row, WIDEST, choose, for_points, rounded, whole,
    whole_sum, width_for,
};
use super::window::OpenWindow;
use super::worker::{LoopReport, ParticleBlock};
use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::driver::host::short::Short;
use crate::dispatch::plan::particles::confine::OPEN;
use crate::dispatch::plan::particles::spline::{
    LONGEST_PATH, leg, path, path_end, relay, with_points,
};
use crate::dispatch::plan::particles::stencil::{FixedPoint, Stencil};
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop, status};
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::layout::Index;

/// Two for each lane, and a gap, so that the rows do not crowd a few sets of the cache.
const LEGS: usize = 2 * BLOCK + 8;

type ByLeg<T> = [T; LEGS];

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct AxisPaths {
    /// NaN for a path that is a fault.
    floors: Row<f64>,
    steps: Row<f64>,
    /// The fractions at which each leg starts and ends.
    starts: ByLeg<f64>,
    ends: ByLeg<f64>,
}

/// The three parts of [`leg`]. Along the last axis, those of one leg lie together as vectors.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct AxisShapes([[ByLeg<f64>; WIDEST]; 3]);

impl AxisShapes {
    /// The mean, the change and the flow at one of `N` points.
    #[inline(always)]
    fn at<const N: usize>(&self, point: usize, leg: usize) -> [f64; 3] {
        let [means, changes, flows] = &self.0;
        if N == 1 {
            [1.0, 0.0, 1.0]
        } else {
            [means[point][leg], changes[point][leg], flows[point][leg]]
        }
    }

    #[inline(always)]
    fn vector<const W: usize>(&self, part: usize, leg: usize) -> [f64; W] {
        self.0[part].as_flattened().as_chunks().0[leg]
    }
}

#[repr(C, align(64))]
pub(super) struct CurrentScratch {
    paths: [AxisPaths; MOST_AXES],
    shapes: [AxisShapes; MOST_AXES],
    /// What flows along each axis.
    amounts: [ByLeg<f64>; MOST_AXES],
    places: [Row<usize>; 2],
}

impl Default for CurrentScratch {
    fn default() -> Self {
        let paths =
            AxisPaths { floors: [0.0; _], steps: [0.0; _], starts: [0.0; _], ends: [0.0; _] };
        let shapes = AxisShapes([[[0.0; _]; _]; _]);
        Self { paths: [paths; _], shapes: [shapes; _], amounts: [[0.0; _]; _], places: [[0; _]; _] }
    }
}

struct PathMap {
    map: AxisMap,
    cells: f64,
    rebounds: [f64; 2],
    /// The ends that are not beyond an open face.
    allowed: [f64; 2],
}

/// Sets the paths on one axis, as if each had one leg, and adds the lanes that change cells to `crossing`.
#[inline(always)]
fn trace<T: Real>(
    axis: &PathMap,
    ends: [&[u8]; 2],
    lanes: Range<usize>,
    paths: &mut AxisPaths,
    crossing: &mut LaneSet,
) {
    let (starts, ends): (&Row<T>, &Row<T>) =
        (bytemuck::from_bytes(ends[0]), bytemuck::from_bytes(ends[1]));
    let PathMap { map, cells, rebounds, allowed } = *axis;
    crossing.0 |= LaneSet::passing(
        lanes,
        #[inline(always)]
        |lane| {
            let (start, end) = (map.in_cells(starts[lane]), map.in_cells(ends[lane]));
            let is_fit = ((end - start).abs() <= LONGEST_PATH)
                & ((start >= map.plain[0]) & (start < map.plain[1]))
                & ((end >= allowed[0]) & (end < allowed[1]));
            let [floor, step, first, last] =
                path(start - map.half, path_end(end, cells, rebounds) - map.half);
            (paths.floors[lane], paths.steps[lane]) = (choose(is_fit, floor, f64::NAN), step);
            (paths.starts[lane], paths.ends[lane]) = (first, last);
            step != 0.0
        },
    )
    .0;
}

/// Sets the amounts to the charges times a `factor`, and times the `velocities` if there are any.
#[inline(always)]
fn scale<T: Real>(
    charges: &[u8],
    velocities: Option<&[u8]>,
    factor: f64,
    lanes: Range<usize>,
    amounts: &mut ByLeg<f64>,
) {
    let charges: &Row<T> = bytemuck::from_bytes(charges);
    let velocities: Option<&Row<T>> = velocities.map(bytemuck::from_bytes);
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let velocity = velocities.map_or(1.0, |velocities| f64::of(velocities[lane]));
        amounts[lane] = f64::of(charges[lane]) * factor * velocity;
    }
}

/// For `N` points, as rows if `W` is 1, and else as vectors of that width.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "each index serves several arrays")]
fn shape<const N: usize, const W: usize>(
    paths: &AxisPaths,
    amounts: &ByLeg<f64>,
    legs: Range<usize>,
    shapes: &mut AxisShapes,
) {
    for number in legs.start..legs.end.min(LEGS) {
        let shape = leg::<f64, N>(paths.starts[number], paths.ends[number], amounts[number]);
        for (kind, part) in shapes.0.iter_mut().enumerate() {
            for point in 0..if W == 1 { N } else { W } {
                let place = if W == 1 { point * LEGS + number } else { number * W + point };
                part.as_flattened_mut()[place] = if point < N { shape[kind][point] } else { 0.0 };
            }
        }
    }
}

/// Esirkepov's weights across a flow, from two rows and the shape at one of so many `points`.
#[inline(always)]
fn across<const W: usize, const AVX: bool>(
    [means, changes]: [Short<f64, W, AVX>; 2],
    [mean, change, _]: [f64; 3],
    points: usize,
) -> Short<f64, W, AVX> {
    if points > 1 { changes.mul_add(change, means.times(mean)) } else { means }
}

/// Gives `add` the axis, the place and the parts of each row of a leg that has `X` times `Y` of them.
#[inline(always)]
fn rows_of<const X: usize, const Y: usize, const W: usize, const AVX: bool>(
    CurrentScratch { shapes: [x, y, z], amounts, .. }: &CurrentScratch,
    leg: usize,
    add: impl Fn(usize, [usize; 2], Short<f64, W, AVX>),
) {
    let (of_z, flow_z) =
        ([Short(z.vector(0, leg)), Short(z.vector(1, leg))], Short(z.vector(2, leg)));
    // The flows of real axes have their amounts in them.
    let flow = |at: [f64; 3], points: usize, axis: usize| {
        if points > 1 { at[2] } else { amounts[axis][leg] }
    };
    for_points!(j in 0..Y => {
        let row = across(of_z, y.at::<Y>(j, leg), Y);
        for_points!(i in 0..flows(X) => { add(0, [i, j], whole(row, flow(x.at::<X>(i, leg), X, 0))) });
    });
    for_points!(i in 0..X => {
        let row = across(of_z, x.at::<X>(i, leg), X);
        for_points!(j in 0..flows(Y) => { add(1, [i, j], whole(row, flow(y.at::<Y>(j, leg), Y, 1))) });
    });
    for_points!(j in 0..Y => {
        let [mean, change, _] = y.at::<Y>(j, leg);
        let of_j = [if Y > 1 { flow_z.times(mean) } else { flow_z }, flow_z.times(change)];
        for_points!(i in 0..X => {
            let [mean, change, _] = x.at::<X>(i, leg);
            add(2, [i, j], if X > 1 { whole_sum(of_j, [mean, change]) } else { whole(of_j[0], 1.0) });
        });
    });
}

/// Those between so many `points`, or the one through a missing axis.
const fn flows(points: usize) -> usize {
    if points > 1 { points - 1 } else { 1 }
}

/// The component that flows along `axis`, where `X` and `Y` tell which axes are missing.
#[inline(always)]
const fn component_of<const X: usize, const Y: usize>(axis: usize) -> usize {
    (axis + 1 + (X > 1) as usize + (Y > 1) as usize) % MOST_AXES
}

/// Adds the first legs or the second ones, by `turn`, of some lanes to the window.
#[inline(always)]
fn spread<const X: usize, const Y: usize, const W: usize, const AVX: bool>(
    window: &OpenWindow,
    scratch: &CurrentScratch,
    turn: usize,
    lanes: LaneSet,
) {
    let turn = turn.min(1);
    for lane in lanes {
        let place = scratch.places[turn][lane];
        rows_of::<X, Y, W, AVX>(
            scratch,
            turn * BLOCK + lane,
            // SAFETY: the leg's points are all in the window.
            #[inline(always)]
            |axis, at, row| unsafe { window.add_row(component_of::<X, Y>(axis), place, at, row) },
        );
        // SAFETY: as above.
        unsafe { window.count(place) };
    }
}

/// Adds a leg whose `first` point is not in the window to the rank's sums.
///
/// # Safety
/// They must have all its points.
unsafe fn spread_stray<const X: usize, const Y: usize, const W: usize>(
    window: &OpenWindow,
    scratch: &CurrentScratch,
    leg: usize,
    first: Index<MOST_AXES>,
) {
    rows_of::<X, Y, W, false>(scratch, leg, |axis, [i, j], row| {
        for (k, part) in row
            .0
            .map(|part| part.to_bits() as i64)
            .into_iter()
            .enumerate()
            .filter(|&(_, part)| part != 0)
        {
            let point = first + Index([i, j, k].map(|offset| offset as i64));
            // SAFETY: only the leg's own points get anything.
            unsafe { window.sums[component_of::<X, Y>(axis)].add(point, part) };
        }
    });
}

multiversion! {
    fn tracer[T: Real](
        axis: &PathMap, ends: [&[u8]; 2], lanes: Range<usize>, paths: &mut AxisPaths, crossing: &mut LaneSet
    ) = trace[T];
}

multiversion! {
    fn scaler[T: Real](
        charges: &[u8], velocities: Option<&[u8]>, factor: f64, lanes: Range<usize>, amounts: &mut ByLeg<f64>
    ) = scale[T];
}

multiversion! {
    fn shaper[const N: usize, const W: usize](
        paths: &AxisPaths, amounts: &ByLeg<f64>, legs: Range<usize>, shapes: &mut AxisShapes
    ) = shape[N, W];
}

multiversion! {
    fn spreader[const X: usize, const Y: usize, const W: usize](
        window: &OpenWindow, scratch: &CurrentScratch, turn: usize, lanes: LaneSet
    ) = spread[X, Y, W] with HAS_AVX;
}

type Shaper = unsafe fn(&AxisPaths, &ByLeg<f64>, Range<usize>, &mut AxisShapes);
type Spreader = unsafe fn(&OpenWindow, &CurrentScratch, usize, LaneSet);
type StraySpreader = unsafe fn(&OpenWindow, &CurrentScratch, usize, Index<MOST_AXES>);

fn spreaders<const X: usize, const Y: usize, const W: usize>() -> (Spreader, StraySpreader) {
    (const { spreader::<X, Y, W>() }.best(), spread_stray::<X, Y, W>)
}

/// Deposits to all three stencils of a current.
pub(super) struct CurrentDepositor<'a> {
    work: &'a ParticleLoop<'a>,
    /// The first of those.
    number: usize,
    stencil: &'a Stencil,
    fixed_point: FixedPoint,
    axes: Vec<PathMap>,
    /// The window, and the rank's sums.
    near: PointGrid,
    all: PointGrid,
    /// For the last axis, and for the others.
    shapers: [Shaper; 2],
    spreaders: (Spreader, StraySpreader),
}

impl<'a> CurrentDepositor<'a> {
    pub(super) fn new(work: &'a ParticleLoop<'a>, number: usize, window: &OpenWindow) -> Self {
        let stencil = &work.stencils[number];
        let axes = work.axes.iter().enumerate().map(|(number, axis)| {
            let cells = axis.cells as f64;
            let limit = |side: usize, face: f64, none: f64| {
                if axis.faces[side] == OPEN { face } else { none }
            };
            let allowed = [limit(0, 0.0, f64::MIN), limit(1, cells, f64::MAX)];
            PathMap {
                map: AxisMap::new(work, stencil, number),
                cells,
                rebounds: axis.rebounds(),
                allowed,
            }
        });
        let (shapers, spreaders) = with_points!(stencil.degree + 1, N => {
            const W: usize = width_for(N);
            let spreaders = [spreaders::<1, 1, W>, spreaders::<1, N, W>, spreaders::<N, N, W>];
            ([shaper::<N, W>().best(), shaper::<N, 1>().best()], spreaders[work.axes.len() - 1]())
        }; 2 3 4 5);
        Self {
            work,
            number,
            stencil,
            fixed_point: stencil.fixed_point.expect("it is a deposit"),
            axes: axes.collect(),
            near: PointGrid::new(work, stencil, &window.geometry, 1),
            all: PointGrid::new(
                work,
                stencil,
                &Geometry::packed(work.shared_points(stencil.port)),
                1,
            ),
            shapers,
            spreaders,
        }
    }

    /// # Safety
    /// The `call` and the `window` must be those of this port.
    pub(super) unsafe fn run(
        &self,
        (call, window): (CallRows, &OpenWindow),
        block: &ParticleBlock,
        scratch: &mut CurrentScratch,
        report: LoopReport,
    ) {
        let missing = MOST_AXES - self.axes.len();
        let lanes = || block.lanes.clone();
        // SAFETY: passed on to the caller.
        let (fit, crossing) = unsafe { self.trace(call, lanes(), scratch) };
        let floors = from_fn(|axis| {
            if axis < missing { &AxisRows::MISSING.floors } else { &scratch.paths[axis].floors }
        });
        let near = LaneSet(fit.0 & self.near.place(floors, lanes(), &mut scratch.places[0]).0);
        let others = LaneSet::of(&block.lanes).without(near);
        let mut strays = LaneSet(0);
        if others.0 != 0 {
            strays.0 = others.0 & fit.0 & self.all.place(floors, lanes(), &mut scratch.places[1]).0;
        }

        let (near_seconds, far_seconds) =
            (LaneSet(crossing.0 & near.0), LaneSet(crossing.0 & strays.0));
        let mut seconds = 0;
        for lane in near_seconds.chain(far_seconds) {
            self.cut(scratch, lane, seconds);
            seconds += 1;
        }
        // Whole vectors of legs, since a remainder would take longer than those.
        let legs = match block.lanes.end {
            BLOCK => [block.lanes.start..BLOCK + seconds.next_multiple_of(8), 0..0],
            _ => [lanes(), BLOCK..BLOCK + seconds],
        };
        let (spread, spread_stray) = self.spreaders;
        let near_count = near_seconds.0.count_ones() as usize;
        // SAFETY: the processor has the stages' instructions, and each lane's points are where it was found.
        unsafe {
            for (axis, legs) in
                (missing..MOST_AXES).flat_map(|axis| legs.clone().map(|legs| (axis, legs)))
            {
                if !legs.is_empty() {
                    self.shapers[usize::from(axis != LAST)](
                        &scratch.paths[axis],
                        &scratch.amounts[axis],
                        legs,
                        &mut scratch.shapes[axis],
                    );
                }
            }
            spread(window, scratch, 0, near);
            spread(window, scratch, 1, LaneSet::of(&(0..near_count)));
            for lane in strays {
                spread_stray(window, scratch, lane, self.first_point(scratch, lane, 0.0));
            }
            for (leg, lane) in (BLOCK + near_count..).zip(far_seconds) {
                spread_stray(window, scratch, leg, self.first_point(scratch, lane, 1.0));
            }
            for lane in call.made(others.without(strays)) {
                report.fail(self.fault(call, lane), block.first + lane);
            }
        }
    }

    /// Sets the paths and the amounts. Gives the lanes whose amounts are within bounds, and those that change cells.
    ///
    /// # Safety
    /// The `call` must be of this port.
    unsafe fn trace(
        &self,
        call: CallRows,
        lanes: Range<usize>,
        scratch: &mut CurrentScratch,
    ) -> (LaneSet, LaneSet) {
        let (dimensions, missing) = (self.axes.len(), MOST_AXES - self.axes.len());
        let (trace, scale) = match self.work.real {
            ScalarType::F32 => (tracer::<f32>().best(), scaler::<f32>().best()),
            _ => (tracer::<f64>().best(), scaler::<f64>().best()),
        };
        let FixedPoint { bound, scale: factor, slowness, .. } = self.fixed_point;
        let (slowness, mut crossing) = (slowness.unwrap_or_default(), LaneSet(0));
        // SAFETY: a call has both ends, the charge and the missing axes' velocities. The processor has the stages' instructions.
        unsafe {
            let charges = call.row(2 * dimensions);
            let mut fit = call.within(2 * dimensions, bound, lanes.clone());
            for (axis, row) in (0..missing).zip(2 * dimensions + 1..) {
                fit.0 &= call.within(row, LONGEST_PATH / slowness.abs(), lanes.clone()).0;
                scale(
                    charges,
                    Some(call.row(row)),
                    factor * slowness,
                    lanes.clone(),
                    &mut scratch.amounts[axis],
                );
            }
            for (axis, map) in self.axes.iter().enumerate() {
                let ends = [call.row(axis), call.row(dimensions + axis)];
                trace(map, ends, lanes.clone(), &mut scratch.paths[missing + axis], &mut crossing);
                scale(charges, None, factor, lanes.clone(), &mut scratch.amounts[missing + axis]);
            }
            (fit, crossing)
        }
    }

    /// Ends a lane's first leg at its relay, and makes the rest of its path this `second` leg.
    fn cut(&self, scratch: &mut CurrentScratch, lane: usize, second: usize) {
        let (missing, leg) = (MOST_AXES - self.axes.len(), BLOCK + second);
        let mut place = scratch.places[0][lane];
        for (axis, (paths, amounts)) in
            scratch.paths.iter_mut().zip(&mut scratch.amounts).enumerate()
        {
            if axis < missing {
                // Each leg takes half the time.
                amounts[lane] *= 0.5;
            } else {
                let step = paths.steps[lane];
                let relay = relay(step, paths.starts[lane], paths.ends[lane]);
                (paths.starts[leg], paths.ends[leg]) = (relay - step, paths.ends[lane]);
                paths.ends[lane] = relay;
                place = place
                    .wrapping_add_signed(rounded(step) as isize * self.near.strides[axis] as isize);
            }
            amounts[leg] = amounts[lane];
        }
        scratch.places[1][second] = place;
    }

    /// That of a lane's first leg, or with one of its `steps` that of the second.
    fn first_point(&self, scratch: &CurrentScratch, lane: usize, steps: f64) -> Index<MOST_AXES> {
        let mut point = Index::splat(0);
        for (number, axis) in (MOST_AXES - self.axes.len()..MOST_AXES).enumerate() {
            let AxisPaths { floors, steps: own, .. } = &scratch.paths[axis];
            point[axis] =
                (floors[lane] + steps * own[lane]) as i64 - self.stencil.half_and_whole(number).1;
        }
        point
    }

    /// The status word for a lane that could not deposit.
    ///
    /// # Safety
    /// The `call` must be of this port.
    unsafe fn fault(&self, call: CallRows, lane: usize) -> usize {
        let dimensions = self.axes.len();
        let FixedPoint { bound, slowness, .. } = self.fixed_point;
        // SAFETY: a call has both ends, the charge and the missing axes' velocities.
        let number = |row| match (self.work.real, unsafe { call.row(row) }) {
            (ScalarType::F32, row) => f64::from(bytemuck::cast_slice::<u8, f32>(row)[lane]),
            (_, row) => bytemuck::cast_slice::<u8, f64>(row)[lane],
        };
        let length = |axis: usize| match self.axes.get(axis) {
            Some(own) => (number(dimensions + axis) - number(axis)) * own.map.scale,
            None => number(dimensions + 1 + axis) * slowness.unwrap_or_default(),
        };
        let is_short = (0..MOST_AXES).all(|axis| length(axis).abs() <= LONGEST_PATH);
        match (is_short, number(2 * dimensions).abs() <= bound) {
            (false, _) => status::too_long(self.number),
            (true, false) => status::above_bound(self.number),
            (true, true) => status::outside(self.number),
        }
    }
}

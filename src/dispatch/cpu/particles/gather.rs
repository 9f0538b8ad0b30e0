//! Interpolates a field to a block of particles.
//!
//! Each particle sums a vector: the components of a cell, or for a field of numbers a row of points along the last
//! axis. Then all lanes together take those vectors apart, or weigh them.

use std::array::from_fn;
use std::ops::Range;

use super::call::CallRows;
use super::locate::{
    AxisMap, AxisRows, LAST, LaneSet, LaneVectors, Locator, PointGrid, Row, for_points,
    locator_for, points_of, width_for,
};
use super::worker::{LoopReport, ParticleBlock};
use crate::dispatch::capture::port::{BLOCK, VECTOR_LANES};
use crate::dispatch::driver::host::isa::{ByIsa, multiversion};
use crate::dispatch::driver::host::short::Short;
use crate::dispatch::plan::particles::spline::{MOST_POINTS, with_points};
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop, status};
use crate::kernel::scalar::{Real, ScalarType};
use crate::layout::AXES;

/// What the gathers of a block share. E and B have but two kinds of point on an axis between them, and often the same places.
pub(super) struct GatherScratch {
    /// For each axis, between the nodes and at them.
    rows: [[AxisRows; 2]; MOST_AXES],
    places: Row<usize>,
    inside: LaneSet,
    /// What those two are for.
    known: Known,
    /// The call that had the positions.
    call: Option<usize>,
    sums: LaneVectors,
}

/// Numbers that [`Kinds`] has given.
#[derive(Clone, Copy, Default)]
struct Known {
    maps: [[Option<u8>; 2]; MOST_AXES],
    grid: Option<u8>,
}

/// Numbers the axes and the grids of a thread's gathers, so that equal ones are quickly found.
#[derive(Default)]
pub(super) struct Kinds {
    maps: Vec<AxisMap>,
    /// With the halves that decide the floors.
    grids: Vec<(PointGrid, Vec<f64>)>,
}

fn number_among<T: PartialEq>(known: &mut Vec<T>, item: T) -> Option<u8> {
    let number = known.iter().position(|known| *known == item).unwrap_or(known.len());
    known.extend((number == known.len()).then_some(item));
    Some(number as u8)
}

impl Default for GatherScratch {
    fn default() -> Self {
        let (rows, sums) = ([[AxisRows::MISSING; 2]; _], LaneVectors::ZEROS);
        Self { rows, places: [0; _], inside: LaneSet(0), known: Known::default(), call: None, sums }
    }
}

impl GatherScratch {
    /// After each run of the body.
    pub(super) fn forget(&mut self) {
        self.call = None;
    }

    /// Keeps what it knows if `call` has the same positions as the last, on so many `axes`.
    ///
    /// # Safety
    /// Both must be calls of gathers, from one run of the body.
    pub(super) unsafe fn begin(&mut self, call: CallRows, axes: usize) {
        let (first, bytes) = (call.pointer(0), call.pointer(axes).addr() - call.pointer(0).addr());
        // SAFETY: each call has a row for each axis, and all lie in one allocation.
        let positions =
            |address| unsafe { std::slice::from_raw_parts(first.with_addr(address), bytes) };
        if self
            .call
            .replace(first.addr())
            .is_none_or(|last| positions(last) != positions(first.addr()))
        {
            self.known = Known::default();
        }
    }
}

struct Source {
    cells: *const u8,
    strides: [usize; MOST_AXES],
}

/// Sums vectors of `W` numbers over `X`, `Y` and `Z` points. Numbers beyond those that count are read, and mean nothing.
#[inline(always)]
fn interpolate<
    T: Real,
    const X: usize,
    const Y: usize,
    const Z: usize,
    const W: usize,
    const AVX: bool,
>(
    source: &Source,
    rows: [&AxisRows; MOST_AXES],
    places: &Row<usize>,
    lanes: Range<usize>,
    sums: &mut LaneVectors,
) {
    let (cells, strides, sums) = (source.cells.cast::<T>(), source.strides, sums.get_mut::<T, W>());
    let (along_x, along_y, along_z) = (rows[0].weights(), rows[1].weights(), rows[2].weights());
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let first = cells.wrapping_add(places[lane]);
        sums[lane] = weighted_sum::<T, X, W, AVX>(
            along_x,
            lane,
            #[inline(always)]
            |i| {
                weighted_sum::<T, Y, W, AVX>(
                    along_y,
                    lane,
                    #[inline(always)]
                    |j| {
                        let row = first.wrapping_add(i * strides[0] + j * strides[1]);
                        weighted_sum::<T, Z, W, AVX>(
                            along_z,
                            lane,
                            // SAFETY: the points from any place on are in the field, whose memory is padded by a vector.
                            #[inline(always)]
                            |k| Short(unsafe { row.add(k * strides[2]).cast::<[T; W]>().read() }),
                        )
                    },
                )
            },
        )
        .0;
    }
}

#[inline(always)]
fn weighted_sum<T: Real, const N: usize, const W: usize, const AVX: bool>(
    weights: &[Row<T>; MOST_POINTS],
    lane: usize,
    term: impl Fn(usize) -> Short<T, W, AVX>,
) -> Short<T, W, AVX> {
    let mut sum = if N == 1 { term(0) } else { term(0).times(weights[0][lane]) };
    for_points!(point in 1..N => { sum = term(point).mul_add(weights[point][lane], sum) });
    sum
}

/// Weighs each lane's row of `N` points.
#[inline(always)]
fn weigh<T: Real, const N: usize, const W: usize>(
    sums: &LaneVectors,
    last: &AxisRows,
    lanes: Range<usize>,
    values: &mut [u8],
) {
    let (sums, weights) = (sums.get::<T, W>(), last.weights::<T>());
    let values: &mut Row<T> = bytemuck::from_bytes_mut(values);
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let mut value = weights[0][lane] * sums[lane][0];
        for point in 1..N {
            value = weights[point][lane].mul_add(sums[lane][point], value);
        }
        values[lane] = value;
    }
}

/// Gives each component of the lanes' vectors a row.
#[inline(always)]
fn take_apart<T: Real>(sums: &LaneVectors, _: &AxisRows, lanes: Range<usize>, values: &mut [u8]) {
    let sums = sums.get::<T, VECTOR_LANES>();
    let values: &mut [Row<T>; VECTOR_LANES] = bytemuck::from_bytes_mut(values);
    for lane in lanes.start..lanes.end.min(BLOCK) {
        for component in 0..VECTOR_LANES {
            values[component][lane] = sums[lane][component];
        }
    }
}

multiversion! {
    fn interpolator[T: Real, const X: usize, const Y: usize, const Z: usize, const W: usize](
        source: &Source, rows: [&AxisRows; MOST_AXES], places: &Row<usize>, lanes: Range<usize>, sums: &mut LaneVectors
    ) = interpolate[T, X, Y, Z, W] with HAS_AVX;
}

multiversion! {
    fn weigher[T: Real, const N: usize, const W: usize](
        sums: &LaneVectors, last: &AxisRows, lanes: Range<usize>, values: &mut [u8]
    ) = weigh[T, N, W];
}

multiversion! {
    fn separator[T: Real](sums: &LaneVectors, last: &AxisRows, lanes: Range<usize>, values: &mut [u8]) = take_apart[T];
}

type Interpolator =
    unsafe fn(&Source, [&AxisRows; MOST_AXES], &Row<usize>, Range<usize>, &mut LaneVectors);
type Finisher = unsafe fn(&LaneVectors, &AxisRows, Range<usize>, &mut [u8]);

/// The loop for rows of `W` numbers, if some spline has that shape: its real axes differ by a point at most.
const fn row_interpolator<T: Real, const X: usize, const Y: usize, const W: usize>()
-> Option<ByIsa<Interpolator>> {
    let [least, most] = if X == 1 {
        [Y, Y]
    } else if X < Y {
        [X, Y]
    } else {
        [Y, X]
    };
    let fits = most == 1 || (width_for(most - 1) <= W && W <= width_for(least + 1));
    if most - least <= 1 && fits { Some(interpolator::<T, X, Y, 1, W>()) } else { None }
}

fn stages<T: Real>(points: [usize; MOST_AXES], components: usize) -> (Interpolator, Finisher) {
    if components > 1 {
        let interpolate = with_points!(points[LAST], N => match points {
            [1, 1, _] => const { interpolator::<T, 1, 1, N, VECTOR_LANES>() },
            [1, ..] => const { interpolator::<T, 1, N, N, VECTOR_LANES>() },
            _ => const { interpolator::<T, N, N, N, VECTOR_LANES>() },
        });
        return (interpolate.best(), const { separator::<T>() }.best());
    }
    let interpolate = with_points!(points[0], X => with_points!(points[1], Y => {
        with_points!(width_for(points[LAST]), W => const { row_interpolator::<T, X, Y, W>() }; 2 4 8)
    }));
    let weigh = with_points!(points[LAST], N => const { weigher::<T, N, { width_for(N) }>() });
    (interpolate.expect("a spline has that shape").best(), weigh.best())
}

struct GatherAxis {
    map: AxisMap,
    number: Option<u8>,
    is_nodal: bool,
    locate: Locator,
}

/// Gathers from the field of one stencil.
pub(super) struct Gatherer {
    number: usize,
    axes: Vec<GatherAxis>,
    grid: PointGrid,
    grid_number: Option<u8>,
    lowest: *const u8,
    scalar_bytes: usize,
    /// Those of a call that get its components.
    rows: Range<usize>,
    interpolate: Interpolator,
    finish: Finisher,
}

impl Gatherer {
    pub(super) fn new(work: &ParticleLoop, number: usize, kinds: &mut Kinds) -> Self {
        let stencil = &work.stencils[number];
        let field = &work.launch.arrays()[stencil.array];
        let memory = field.host_pointer().expect("the loop is on the host");
        let is_f32 = work.real == ScalarType::F32;
        let locator_for = if is_f32 { locator_for::<f32, f32> } else { locator_for::<f64, f64> };
        let axes = Vec::from_iter((0..work.axes.len()).map(|axis| {
            let map = AxisMap::new(work, stencil, axis);
            let number = number_among(&mut kinds.maps, map);
            GatherAxis { map, number, is_nodal: stencil.nodal[axis], locate: locator_for(&map) }
        }));
        let points = points_of(work, stencil);
        let stored = &field.geometry.cells.shape()[AXES - MOST_AXES..];
        assert!(
            points.iter().zip(stored).all(|(own, all)| own <= all),
            "the field holds one particle's points"
        );
        let (interpolate, finish) =
            (if is_f32 { stages::<f32> } else { stages::<f64> })(points, stencil.components);

        // Where the degree is lowered, the last point of the others is taken to count too. All components then have one grid.
        let alike = Stencil {
            degrees: [stencil.degree; _],
            nodal: from_fn(|axis| stencil.nodal[axis] || stencil.degrees[axis] < stencil.degree),
            ..*stencil
        };
        let grid = PointGrid::new(work, &alike, &field.geometry, stencil.components);
        let first_row = axes.len() + stencil.first_component;
        Self {
            number,
            grid,
            grid_number: number_among(
                &mut kinds.grids,
                (grid, axes.iter().map(|axis| axis.map.half).collect()),
            ),
            axes,
            lowest: memory.wrapping_add(
                field.geometry.first as usize * stencil.components * work.real.bytes(),
            ),
            scalar_bytes: work.real.bytes(),
            rows: first_row..first_row + stencil.components,
            interpolate,
            finish,
        }
    }

    /// A particle that is outside gets zeros, and is reported if there is a `report`.
    ///
    /// # Safety
    /// The `call` must be of this stencil's port, and the last that the `scratch` has begun.
    pub(super) unsafe fn run(
        &self,
        call: CallRows,
        block: &ParticleBlock,
        scratch: &mut GatherScratch,
        report: Option<LoopReport>,
    ) {
        let (bytes, lanes) = (self.scalar_bytes, || block.lanes.clone());
        let mut rows = [&AxisRows::MISSING; MOST_AXES];
        for (axis, (own, kept)) in self.axes.iter().zip(&mut scratch.rows).enumerate() {
            let kind = usize::from(own.is_nodal);
            if std::mem::replace(&mut scratch.known.maps[axis][kind], own.number) != own.number {
                // SAFETY: a call has a row for each axis, and the processor has the stage's instructions.
                unsafe { (own.locate)(&own.map, call.row(axis), lanes(), &mut kept[kind]) };
            }
            rows[MOST_AXES - self.axes.len() + axis] = &kept[kind];
        }
        if std::mem::replace(&mut scratch.known.grid, self.grid_number) != self.grid_number {
            scratch.inside = self.grid.place(
                [0, 1, 2].map(|axis| &rows[axis].floors),
                lanes(),
                &mut scratch.places,
            );
        }
        let at_once = if self.rows.len() == 1 { 1 } else { VECTOR_LANES };
        let mut row = self.rows.start;
        while row < self.rows.end {
            let source = Source {
                cells: self.lowest.wrapping_add((row - self.rows.start) * bytes),
                strides: self.grid.strides,
            };
            // SAFETY: as above. The places are this grid's, and a vector's rows are padded to whole ones.
            unsafe {
                (self.interpolate)(&source, rows, &scratch.places, lanes(), &mut scratch.sums);
                let values =
                    std::slice::from_raw_parts_mut(call.pointer(row), at_once * BLOCK * bytes);
                (self.finish)(&scratch.sums, rows[LAST], lanes(), values);
            }
            row += at_once;
        }
        for lane in call.made(LaneSet::of(&block.lanes).without(scratch.inside)) {
            report.inspect(|report| report.fail(status::outside(self.number), block.first + lane));
            for row in self.rows.clone() {
                // SAFETY: these are the rows of this stencil's components.
                unsafe { call.pointer(row).add(lane * bytes).write_bytes(0, bytes) };
            }
        }
    }
}

//! Interpolates a field to a block of particles, with the components of each in one vector.

use std::ops::Range;

use super::locate::{Locator, PointGrid, StageScratch, locator_for, set_places, with_points};
use super::worker::{LoopReport, ParticleBlock};
use crate::dispatch::capture::port::{BLOCK, VECTOR_LANES, padded};
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{ParticleLoop, status};
use crate::kernel::scalar::{Real, ScalarType};

/// Where the interpolated values go, and which they are.
struct GatherTarget {
    values: *mut u8,
    /// The scalars from one lane's value to the next.
    pitch: usize,
    first_component: usize,
}

/// Interpolates `W` components with `N` points on each of `D` axes, and tells whether all particles
/// were inside. Components beyond the last are read and written, and mean nothing.
#[inline(always)]
fn interpolate<T: Real, const D: usize, const N: usize, const W: usize>(
    grid: &PointGrid,
    target: &GatherTarget,
    lanes: Range<usize>,
    scratch: &mut StageScratch,
    all_inside: &mut bool,
) {
    *all_inside = set_places(lanes.clone(), scratch);
    let weights = scratch.weights::<T, N>();
    let cells = grid.lowest.cast::<T>().wrapping_add(target.first_component);
    let values = target.values.cast::<T>();
    let strides = grid.strides;
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let first = cells.wrapping_add(scratch.places[lane]);
        let value = weighted_sum::<T, N, W>(
            &weights[0],
            lane,
            #[inline(always)]
            |i| {
                let first = first.wrapping_add(i * strides[0]);
                // SAFETY: the place is that of a particle whose points are all in the field, and its
                // memory is padded by a vector.
                let load = |cell: *mut T| unsafe { cell.cast::<[T; W]>().read() };
                if D == 1 {
                    return load(first);
                }
                weighted_sum::<T, N, W>(
                    &weights[1],
                    lane,
                    #[inline(always)]
                    |j| {
                        let first = first.wrapping_add(j * strides[1]);
                        if D == 2 {
                            return load(first);
                        }
                        weighted_sum::<T, N, W>(
                            &weights[2],
                            lane,
                            #[inline(always)]
                            |k| load(first.wrapping_add(k * strides[2])),
                        )
                    },
                )
            },
        );
        // SAFETY: each lane has room for a padded value.
        unsafe { values.add(lane * target.pitch).cast::<[T; W]>().write(value) };
    }
}

#[inline(always)]
fn weighted_sum<T: Real, const N: usize, const W: usize>(
    weights: &[[T; BLOCK]; N],
    lane: usize,
    term: impl Fn(usize) -> [T; W],
) -> [T; W] {
    let mut sum = [T::zero(); W];
    for (point, weights) in weights.iter().enumerate() {
        let term = term(point);
        for component in 0..W {
            let weighted = weights[lane] * term[component];
            sum[component] = if point == 0 { weighted } else { sum[component] + weighted };
        }
    }
    sum
}

multiversion! {
    fn interpolator[T: Real, const D: usize, const N: usize, const W: usize](
        grid: &PointGrid, target: &GatherTarget, lanes: Range<usize>, scratch: &mut StageScratch, all_inside: &mut bool
    ) = interpolate[T, D, N, W];
}

type Interpolator =
    unsafe fn(&PointGrid, &GatherTarget, Range<usize>, &mut StageScratch, &mut bool);

fn stages<T: Real>(dimensions: usize, stencil: &Stencil) -> (Locator, Interpolator) {
    let interpolate = with_points!(stencil.degree, N => match (dimensions, stencil.components) {
        (1, 1) => const { interpolator::<T, 1, N, 1>() }.best(),
        (2, 1) => const { interpolator::<T, 2, N, 1>() }.best(),
        (_, 1) => const { interpolator::<T, 3, N, 1>() }.best(),
        (1, _) => const { interpolator::<T, 1, N, VECTOR_LANES>() }.best(),
        (2, _) => const { interpolator::<T, 2, N, VECTOR_LANES>() }.best(),
        _ => const { interpolator::<T, 3, N, VECTOR_LANES>() }.best(),
    });
    (locator_for::<T, T>(stencil.degree), interpolate)
}

pub(super) struct Gatherer<'a> {
    work: &'a ParticleLoop<'a>,
    number: usize,
    grid: PointGrid,
    pitch: usize,
    locate: Locator,
    interpolate: Interpolator,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(work: &'a ParticleLoop<'a>, number: usize) -> Self {
        let stencil = &work.stencils[number];
        let launch = work.launch;
        let field = &launch.arrays()[stencil.array];
        let port = &launch.arguments.ports[stencil.port];
        let memory = field.host_pointer().expect("the loop is on the host");
        let grid =
            PointGrid::new(work, stencil, memory, &field.geometry, work.real.bits() as usize / 8);
        let stages = if work.real == ScalarType::F32 { stages::<f32> } else { stages::<f64> };
        let (locate, interpolate) = stages(work.axes.len(), stencil);
        Self { work, number, grid, pitch: padded(port.value.scalar_count()), locate, interpolate }
    }

    /// A particle that is outside gets zeros, and is reported.
    ///
    /// # Safety
    /// `rows` must be those of one call of this stencil's port.
    pub(super) unsafe fn run(
        &self,
        rows: *mut u8,
        block: &ParticleBlock,
        scratch: &mut StageScratch,
        report: LoopReport,
    ) {
        let stencil = &self.work.stencils[self.number];
        let bytes = self.work.real.bits() as usize / 8;
        let position_bytes = self.work.axes.len() * BLOCK * bytes;
        let mut all_inside = true;
        let values = rows.wrapping_add(position_bytes + stencil.first_component * bytes);
        // SAFETY: the rows start with the positions.
        let positions = unsafe { std::slice::from_raw_parts(rows, position_bytes) };
        // SAFETY: the processor has the stage's instructions.
        unsafe { (self.locate)(&self.grid, positions, block.lanes.clone(), scratch) };
        for first_component in (0..stencil.components).step_by(VECTOR_LANES) {
            let values = values.wrapping_add(first_component * bytes);
            let lanes = block.lanes.clone();
            let target = GatherTarget { values, pitch: self.pitch, first_component };
            // SAFETY: as above, and the target is these components of the rows' values.
            unsafe { (self.interpolate)(&self.grid, &target, lanes, scratch, &mut all_inside) };
        }
        if !all_inside {
            for lane in block.lanes.clone().filter(|&lane| scratch.offsets[lane].is_infinite()) {
                report.fail(status::outside(self.number), block.first + lane);
                // SAFETY: these are this stencil's components of the lane's value.
                unsafe {
                    values.add(lane * self.pitch * bytes).write_bytes(0, stencil.components * bytes)
                };
            }
        }
    }
}

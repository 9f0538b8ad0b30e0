//! The numerical part, written once for every precision, dimension and device.

use std::any::type_name;
use std::path::Path;

use halofield::Result;
use halofield::io::{PendingFile, write_pending_npy};
use halofield::prelude::*;
use indicatif::ProgressBar;

use super::plan::{Boundary, Plan};
use crate::phases::Phases;
use crate::{bad_input, blame_the_grid};

pub(super) const STEPS_PHASE: &str = "steps";

/// The blob's standard deviation, as a fraction of each axis.
const BLOB_WIDTH: f64 = 0.125;

/// About a second's work for one core.
const CELL_STEPS_PER_STRETCH: f64 = 1e9;

pub(super) fn simulate<T: Real, const D: usize>(
    context: &Context,
    plan: &Plan,
    phases: &mut Phases,
    progress: &ProgressBar,
) -> Result<PendingFile> {
    let (steps, rate) = (plan.arguments.steps, T::of(plan.rate));
    let (mut u, mut next) =
        phases.time(context, "load", || fields::<T, D>(context, plan).map_err(blame_the_grid))?;
    // Compiles the shaders and plans the halo. Its result is overwritten by the first real step.
    phases.time(context, "warm_up", || advance(&mut u, &mut next, rate, 1))?;
    std::mem::swap(&mut u, &mut next);
    progress.reset_eta();
    phases.time(context, STEPS_PHASE, || {
        let mut left = steps;
        while left > 0 {
            let stretch = left.div_ceil(left.div_ceil(longest_stretch(plan)));
            advance(&mut u, &mut next, rate, stretch)?;
            progress.inc(stretch as u64);
            left -= stretch;
        }
        Ok(())
    })?;
    phases.time(context, "write", || write_pending_npy(&plan.arguments.output, &u))
}

/// The steps between two moves of the progress bar.
fn longest_stretch(plan: &Plan) -> usize {
    ((CELL_STEPS_PER_STRETCH / plan.grid.cells()) as usize).clamp(64, 4096)
}

fn advance<T: Real, const D: usize>(
    u: &mut Field<T, D>,
    next: &mut Field<T, D>,
    rate: T,
    steps: usize,
) -> Result<()> {
    stencil_steps("diffuse", steps, u, next, |u, next| {
        kernel!(|i| {
            let mut around = -T::of(2 * D) * u[i];
            for axis in 0..D {
                around += u[i.up(axis)] + u[i.down(axis)];
            }
            next[i] = u[i] + rate * around;
        })
    })
}

/// The field at the start, and room for the next.
fn fields<T: Real, const D: usize>(
    context: &Context,
    plan: &Plan,
) -> Result<(Field<T, D>, Field<T, D>)> {
    let shape = std::array::from_fn(|axis| plan.grid.0[axis]);
    let periodic = plan.arguments.boundary == Boundary::Periodic;
    let layout = Layout::builder(shape).periodic([periodic; D]).build(context);
    let layout =
        layout.map_err(|error| error.context(format_args!("a grid of {} cells", plan.grid)))?;
    // First, so that a grid that does not fit is refused before it is read.
    let mut next = context.communicator().agree(Field::zeros(&layout))?;
    let mut u = match &plan.input {
        Some((path, file)) => file.read(&layout).and_then(|u| check_values(path, u))?,
        None => context.communicator().agree(blob(&layout))?,
    };
    u.set_walls(Wall::mirror())?;
    next.set_walls(Wall::mirror())?;
    Ok((u, next))
}

fn blob<T: Real, const D: usize>(layout: &Layout<D>) -> Result<Field<T, D>> {
    let shape = layout.domain().shape();
    Field::from_fn(layout, |i| {
        let offset = |axis: usize| ((i[axis] as f64 + 0.5) / shape[axis] as f64 - 0.5) / BLOB_WIDTH;
        T::of((-0.5 * (0..D).map(|axis| offset(axis) * offset(axis)).sum::<f64>()).exp())
    })
}

/// One value that is not finite, or that overflows in a step, would spread over the whole grid.
fn check_values<T: Real, const D: usize>(path: &Path, u: Field<T, D>) -> Result<Field<T, D>> {
    let largest = stencil_reduce("largest", MaxLocation, kernel!(|i| u[i].abs()))?;
    let (path, limit) = (path.display(), f64::of(T::max_value()) / (4 * D) as f64);
    match largest.map(|(size, cell)| (f64::of(size), cell)) {
        Some((size, cell)) if !size.is_finite() => Err(bad_input(format_args!(
            "cell {cell} of {path} is {}, and every cell must be finite; replace such values, as \
             with `numpy.nan_to_num(a, posinf=0, neginf=0)`",
            if size.is_nan() { "NaN" } else { "infinite" }
        ))),
        Some((size, cell)) if size > limit => Err(bad_input(format_args!(
            "cell {cell} of {path} has the size {size:.3e}, and above {limit:.3e} a step can \
             overflow {}; scale the array down",
            type_name::<T>()
        ))),
        _ => Ok(u),
    }
}

//! The numerical part, written once for every precision, dimension and device.

use std::path::Path;

use halofield::Result;
use halofield::io::{PendingFile, write_pending_npy};
use halofield::prelude::*;
use halofield::solver::{Poisson, Report};

use super::plan::Plan;
use crate::phases::Phases;
use crate::{bad_input, blame_the_grid};
use halofield_simulation::deck::Boundary;

pub(super) const SOLVE_PHASE: &str = "solve";

/// `STACKED` is `D + 1`, the dimension of the field's file.
pub(super) fn solve<T: Real, const D: usize, const STACKED: usize>(
    context: &Context,
    plan: &Plan,
    phases: &mut Phases,
) -> Result<(Report, Vec<PendingFile>)> {
    let (arguments, all) = (plan.arguments, context.communicator());
    let layout = Layout::builder(std::array::from_fn(|axis| plan.grid.0[axis]))
        .size(std::array::from_fn(|axis| plan.lengths[axis]))
        .periodic(std::array::from_fn(|axis| plan.boundaries[axis] == Boundary::Periodic))
        .ghost_width(0)
        .build(context)?;
    // First, so that a grid that does not fit is refused before it is read.
    let set_up = || {
        let solver = solver::<T, D>(plan, &layout)?;
        let field = arguments.field.as_ref().map(|_| Field::zeros(&layout)).transpose();
        Ok((solver, all.agree(Field::zeros(&layout))?, all.agree(field)?))
    };
    let (mut solver, mut phi, mut e) =
        phases.time(context, "set_up", set_up).map_err(blame_the_grid)?;
    let load = || check_values(&arguments.input, plan.input.read(&layout)?);
    let rho = phases.time(context, "load", load).map_err(blame_the_grid)?;
    let report = phases.time(context, SOLVE_PHASE, || match &mut e {
        Some(e) => solver.potential_and_field(&rho, &mut phi, e),
        None => solver.potential(&rho, &mut phi),
    })?;
    // This makes room for the stacked field.
    drop((solver, rho));
    let files = phases.time(context, "write", || {
        let mut files = vec![write_pending_npy(&arguments.potential, &phi)?];
        if let Some((path, e)) = arguments.field.as_ref().zip(e) {
            files.push(write_pending_npy(path, &stacked::<T, D, STACKED>(&e, phi)?)?);
        }
        Ok(files)
    })?;
    Ok((report, files))
}

fn solver<T: Real, const D: usize>(plan: &Plan, layout: &Layout<D>) -> Result<Poisson<T, D>> {
    let method = plan.method.in_library(plan.preconditioner);
    let solver = Poisson::builder(layout).method(method).tolerance(plan.tolerance);
    let mut solver = solver.gradient(plan.gradient.in_library());
    for (axis, boundary) in plan.boundaries.iter().enumerate() {
        let wall = match boundary {
            Boundary::Dirichlet => Wall::dirichlet(T::zero()),
            Boundary::Neumann => Wall::mirror(),
            _ => continue,
        };
        solver = solver.wall(axis, Side::Lower, wall.clone()).wall(axis, Side::Upper, wall);
    }
    solver.build()
}

/// The solver refuses such values too, but cannot say where in the file they are.
fn check_values<T: Real, const D: usize>(path: &Path, rho: Field<T, D>) -> Result<Field<T, D>> {
    match stencil_reduce("largest", MaxLocation, kernel!(|i| rho[i].abs()))? {
        Some((size, cell)) if !size.is_finite() => Err(bad_input(format_args!(
            "cell {cell} of {} is {}, and every cell must be finite; replace such values, as with \
             `numpy.nan_to_num(a, posinf=0, neginf=0)`",
            path.display(),
            if size.is_nan() { "NaN" } else { "infinite" }
        ))),
        _ => Ok(rho),
    }
}

/// The components of `e` along a new first axis. Each passes through `component`.
fn stacked<T: Real, const D: usize, const STACKED: usize>(
    e: &Field<Vector<T, D>, D>,
    mut component: Field<T, D>,
) -> Result<Field<T, STACKED>> {
    let (context, cells) = (e.layout().context(), e.layout().domain().shape());
    let shape = std::array::from_fn(|axis| if axis == 0 { D } else { cells[axis - 1] });
    let layout = Layout::builder(shape).ghost_width(0).build(context)?;
    let mut stacked = context.communicator().agree(Field::zeros(&layout))?;
    for axis in 0..D {
        stencil("component", kernel!(|i| component[i] = e[i][axis]))?;
        stacked.set_slice(0, axis as i64, &component)?;
    }
    Ok(stacked)
}

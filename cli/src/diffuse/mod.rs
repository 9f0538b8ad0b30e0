//! `halofield diffuse`: explicit steps of the heat equation.

mod plan;
mod simulation;

use halofield::io::PendingFile;
use halofield::{Context, Real, Result};
use serde_json::{Value, json};

pub(crate) use self::plan::Arguments;
use self::plan::Plan;
use self::simulation::{STEPS_PHASE, simulate};
use crate::options::Options;
use crate::phases::Phases;
use crate::summary::{self, Outcome};
use crate::traffic;
use crate::{bad_input, console};
use halofield_simulation::Precision;
use halofield_simulation::notation::{counted, name_of};

pub(crate) fn run(
    context: &Context,
    arguments: &Arguments,
    options: &Options,
    phases: &mut Phases,
) -> Result<Outcome> {
    let plan = Plan::new(context, arguments)?;
    let input = arguments.input.as_deref();
    summary::check_files(context, options, input.as_slice(), &[&arguments.output])?;
    let simulate = match options.precision {
        Precision::F64 => simulation_for::<f64>(&plan)?,
        Precision::F32 => simulation_for::<f32>(&plan)?,
    };
    let progress = console::progress_bar(context, options, arguments.steps);
    let output = simulate(context, &plan, phases, &progress)?;
    let seconds = phases.slowest(context, STEPS_PHASE)?;
    let sent = traffic::of_a_step(context, phases.traffic(STEPS_PHASE), arguments.steps as u64)?;
    Ok(Outcome { files: vec![output], ..outcome(context, &plan, options.precision, seconds, sent) })
}

type Simulation = fn(&Context, &Plan, &mut Phases, &indicatif::ProgressBar) -> Result<PendingFile>;

fn simulation_for<T: Real>(plan: &Plan) -> Result<Simulation> {
    Ok(match plan.grid.dimensions() {
        1 => simulate::<T, 1>,
        2 => simulate::<T, 2>,
        3 => simulate::<T, 3>,
        4 => simulate::<T, 4>,
        5 => simulate::<T, 5>,
        6 => simulate::<T, 6>,
        other => return Err(bad_input(format_args!("the grid has {other} axes; give 1 to 6"))),
    })
}

fn outcome(
    context: &Context,
    plan: &Plan,
    precision: Precision,
    seconds: f64,
    (traffic, sent): (Value, Option<String>),
) -> Outcome {
    let Plan { arguments: Arguments { input, steps, boundary, output, .. }, grid, rate, .. } = plan;
    let seconds_per_step = (*steps > 0).then(|| seconds / *steps as f64);
    let cells_per_second = seconds_per_step.map(|seconds| grid.cells() / seconds);
    // The least that a step can move: each cell is read once and written once.
    let gigabytes_per_second =
        cells_per_second.map(|cells| cells * 2.0 * precision.bytes() as f64 / 1e9);

    let (precision, boundary) = (name_of(precision), name_of(*boundary));
    let mut lines = vec![
        format!(
            "{grid} cells of {precision}, {boundary}, {} at rate {rate}",
            counted(*steps, "step")
        ),
        format!("{} on {}", counted(context.ranks(), "rank"), context.device()),
    ];
    if let Some((cells, gigabytes)) = cells_per_second.zip(gigabytes_per_second) {
        lines.push(format!("{seconds:.3} s: {cells:.3e} cells per second, {gigabytes:.2} GB/s"));
    }
    lines.extend(sent);
    lines.push(format!("wrote {}", output.display()));
    Outcome {
        command: "diffuse",
        own_summary: None,
        files: Vec::new(),
        settings: json!({
            "input": input.as_ref().map(|path| path.to_string_lossy()),
            "grid": grid.0,
            "steps": steps,
            "rate": rate,
            "boundary": boundary,
            "output": output.to_string_lossy(),
        }),
        results: json!({
            "seconds_per_step": seconds_per_step,
            "cells_per_second": cells_per_second,
            "gigabytes_per_second": gigabytes_per_second,
            "traffic_per_step": traffic,
        }),
        report: lines.join("\n"),
    }
}

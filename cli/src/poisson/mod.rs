//! `halofield poisson`: the potential and the field of an array.

mod plan;
mod solution;

use std::path::Path;

use halofield::io::PendingFile;
use halofield::solver::Report;
use halofield::{Context, Real, Result};
use serde_json::json;

pub(crate) use self::plan::Arguments;
use self::plan::Plan;
use self::solution::{SOLVE_PHASE, solve};
use crate::bad_input;
use crate::options::Options;
use crate::phases::Phases;
use crate::summary::{self, Outcome};
use halofield_simulation::Precision;
use halofield_simulation::notation::{counted, name_of};

pub(crate) fn run(
    context: &Context,
    arguments: &Arguments,
    options: &Options,
    phases: &mut Phases,
) -> Result<Outcome> {
    let plan = Plan::new(context, arguments)?;
    summary::check_files(context, options, &[&arguments.input], &outputs(arguments))?;
    check_distinct(context, arguments)?;
    let (solve, tolerance) = match options.precision {
        Precision::F64 => (solution_for::<f64>(&plan)?, plan.tolerance.relative_for::<f64>()),
        Precision::F32 => (solution_for::<f32>(&plan)?, plan.tolerance.relative_for::<f32>()),
    };
    let (report, files) = solve(context, &plan, phases)?;
    let seconds = phases.slowest(context, SOLVE_PHASE)?;
    let iterated = plan.method.iterates().then_some(&report);
    Ok(Outcome {
        command: "poisson",
        own_summary: None,
        files,
        settings: settings(&plan, tolerance),
        results: json!({
            "solve_seconds": seconds,
            "iterations": iterated.map(Report::iterations),
            "residual": iterated.map(Report::residual),
            "residuals": iterated.map(Report::residuals),
            "removed_mean": report.removed_mean(),
        }),
        report: text(context, &plan, options.precision, &report, seconds),
    })
}

fn outputs(arguments: &Arguments) -> Vec<&Path> {
    [&*arguments.potential].into_iter().chain(arguments.field.as_deref()).collect()
}

/// Collective.
fn check_distinct(context: &Context, arguments: &Arguments) -> Result<()> {
    let place = |path| PendingFile::create(context, path).map(|file| file.destination().to_owned());
    match &arguments.field {
        Some(field) if place(field)? == place(&arguments.potential)? => {
            Err(bad_input(format_args!(
                "--field {} would replace the potential; give it a name of its own",
                field.display()
            )))
        }
        _ => Ok(()),
    }
}

type Solution = fn(&Context, &Plan, &mut Phases) -> Result<(Report, Vec<PendingFile>)>;

fn solution_for<T: Real>(plan: &Plan) -> Result<Solution> {
    match plan.grid.dimensions() {
        1 => Ok(solve::<T, 1, 2>),
        2 => Ok(solve::<T, 2, 3>),
        3 => Ok(solve::<T, 3, 4>),
        other => Err(bad_input(format_args!("the input has {other} axes; give 1 to 3"))),
    }
}

fn boundary_names(plan: &Plan) -> Vec<String> {
    plan.boundaries.iter().copied().map(name_of).collect()
}

fn settings(plan: &Plan, tolerance: f64) -> serde_json::Value {
    let Arguments { input, max_iterations, potential, field, .. } = plan.arguments;
    json!({
        "input": input.to_string_lossy(),
        "grid": plan.grid.0,
        "length": plan.lengths,
        "boundary": boundary_names(plan),
        "method": name_of(plan.method),
        "gradient": name_of(plan.gradient),
        "preconditioner": plan.preconditioner.map(name_of),
        "tolerance": plan.method.iterates().then_some(tolerance),
        "max_iterations": plan.method.iterates().then_some(max_iterations),
        "potential": potential.to_string_lossy(),
        "field": field.as_ref().map(|path| path.to_string_lossy()),
    })
}

fn text(
    context: &Context,
    plan: &Plan,
    precision: Precision,
    report: &Report,
    seconds: f64,
) -> String {
    let (precision, boundaries) = (name_of(precision), boundary_names(plan).join(","));
    let iterations = counted(report.iterations(), "iteration");
    let outcome = match plan.method.iterates() {
        true => format!("{iterations} to a relative residual of {:.2e}", report.residual()),
        false => "solved directly".into(),
    };
    let mut lines = vec![
        format!("{} cells of {precision}, {boundaries}, by {}", plan.grid, name_of(plan.method)),
        format!("{} on {}", counted(context.ranks(), "rank"), context.device()),
        format!("{seconds:.3} s: {outcome}"),
    ];
    lines
        .extend(report.removed_mean().map(|mean| format!("removed a mean of {mean:.6e} from rho")));
    lines.extend(outputs(plan.arguments).iter().map(|path| format!("wrote {}", path.display())));
    lines.join("\n")
}

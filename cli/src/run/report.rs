//! What a run says when it is done, to a person and as JSON.

use halofield::{Context, Result};
use serde_json::{Map, Value, json};

use super::folder::{ENERGY, ENERGY_PLOT, FIELDS_PLOT, PHASE_SPACE_PLOT, SPECIES, SPECIES_PLOT};
use super::time_loop::{Course, PHASES};
use crate::options::Options;
use crate::phases::Phases;
use crate::summary::Outcome;
use crate::traffic;
use halofield_simulation::Scales;
use halofield_simulation::Survey;
use halofield_simulation::deck::{Deck, Method};
use halofield_simulation::notation::{counted, in_bytes, name_of};
use halofield_simulation::{Comparison, Findings};

pub(super) fn of_dry_run(
    context: &Context,
    deck: &Deck,
    options: &Options,
    survey: &Survey,
) -> Outcome {
    let Scales {
        plasma_frequency_dt,
        cyclotron_frequency_dt,
        cell_over_debye_length,
        memory_bytes,
        ..
    } = *survey.scales();
    let particles = survey.particles();
    let mut lines = heading(context, deck, options, particles);
    lines.push(format!("{} of {:?}", counted(deck.steps as usize, "step"), deck.dt));
    let gyration =
        (cyclotron_frequency_dt > 0.0).then(|| format!(", omega_c*dt {cyclotron_frequency_dt:.4}"));
    lines.push(format!(
        "cell size over Debye length {cell_over_debye_length:.4}, omega_p*dt {plasma_frequency_dt:.4}{}",
        gyration.unwrap_or_default()
    ));
    lines.push(format!("memory about {} over all ranks", in_bytes(memory_bytes)));
    let results = json!({
        "plasma_frequency_dt": plasma_frequency_dt,
        "cyclotron_frequency_dt": cyclotron_frequency_dt,
        "cell_over_debye_length": cell_over_debye_length,
        "estimated_memory_bytes": memory_bytes.round(),
    });
    Outcome::new("run", settings(deck, particles), results, lines.join("\n"))
}

/// Collective.
pub(super) fn of_run(
    context: &Context,
    deck: &Deck,
    options: &Options,
    particles: u64,
    (course, findings): (&Course, &Findings),
    phases: &Phases,
) -> Result<Outcome> {
    let Course { first_step, last_step, seconds, .. } = *course;
    let steps = (last_step > first_step).then_some((last_step - first_step) as f64);
    let by_particle =
        (course.work.particle_steps > 0.0).then(|| 1e9 * seconds / course.work.particle_steps);
    let iterations = steps
        .filter(|_| deck.solver.method.iterates())
        .map(|steps| course.work.iterations as f64 / steps);

    let mut lines = heading(context, deck, options, particles);
    if let Some(steps) = steps {
        let by_particle =
            by_particle.map(|time| format!(", {time:.3} ns a particle")).unwrap_or_default();
        let by_step = 1e3 * seconds / steps;
        lines.push(format!("steps {first_step} to {last_step} in {seconds:.2} s: {by_step:.3} ms a step{by_particle}"));
    }
    let mut times = Vec::new();
    for phase in ["read", "set_up"].into_iter().chain(PHASES).chain(["plots"]) {
        let seconds = phases.slowest(context, phase)?;
        times.extend(
            (seconds >= 0.005 || phase == PHASES[0])
                .then(|| format!("{} {seconds:.2}", phase.replace('_', "-"))),
        );
    }
    lines.push(format!("seconds: {}", times.join(", ")));
    lines.extend(iterations.map(|mean| format!("{mean:.1} iterations a solve")));
    if context.ranks() > 1 {
        let repartitions = counted(course.work.repartitions as usize, "repartition");
        lines.push(format!(
            "{repartitions}; the fullest rank is {:.1}% above the mean",
            100.0 * course.imbalance
        ));
    }
    let (traffic, sent) = traffic::of_a_step(context, course.traffic, last_step - first_step)?;
    lines.extend(sent);
    lines.extend(findings.comparisons.iter().map(comparison));
    if let Some([drift, field]) = findings.energy_drift.filter(|[_, field]| *field > 0.0) {
        lines.push(format!(
            "the total energy drifted by {:.2}% of the greatest field energy",
            100.0 * drift / field
        ));
    }
    if let Some(signal) = course.stopped_by {
        lines.push(format!(
            "stopped by {signal} with a checkpoint of step {last_step}; add --restart to go on"
        ));
    }
    let plots = [
        (ENERGY_PLOT, true),
        (SPECIES_PLOT, deck.output.moments_every > 0),
        (FIELDS_PLOT, deck.solver.method == Method::Yee),
    ];
    let plots = Vec::from_iter(
        plots.into_iter().filter_map(|(name, is_written)| is_written.then_some(name)),
    );
    lines.push(format!(
        "wrote {ENERGY}, {SPECIES}, {} and {PHASE_SPACE_PLOT} in {}",
        plots.join(", "),
        deck.output.folder.display()
    ));

    let compared = findings.comparisons.iter();
    let compared = compared
        .map(|own| (own.name.into(), json!({ "measured": own.measured, "theory": own.theory })));
    let results = json!({
        "first_step": first_step,
        "last_step": last_step,
        "stopped_by": course.stopped_by.map(|signal| signal.to_string()),
        "seconds_per_step": steps.map(|steps| seconds / steps),
        "nanoseconds_per_particle": by_particle,
        "iterations": iterations,
        "repartitions": course.work.repartitions,
        "imbalance": course.imbalance,
        "traffic_per_step": traffic,
        "theory": Map::from_iter(compared),
        "energy_drift": findings.energy_drift.map(|[drift, _]| drift),
    });
    Ok(Outcome::new("run", settings(deck, particles), results, lines.join("\n")))
}

fn heading(context: &Context, deck: &Deck, options: &Options, particles: u64) -> Vec<String> {
    let title = &deck.title;
    let grid = &deck.domain.grid;
    let particles = counted(particles as usize, "particle");
    let precision = name_of(options.precision);
    let method = name_of(deck.solver.method);
    vec![
        format!("{title}: {particles} on {grid} cells of {precision}, solved by {method}"),
        format!("{} on {}", counted(context.ranks(), "rank"), context.device()),
    ]
}

fn comparison(Comparison { name, theory, measured }: &Comparison) -> String {
    let name = name.replace('_', " ").replace("orbit", "a test particle's");
    let shown = |x: f64| {
        if (0.01..1e4).contains(&x.abs()) { format!("{x:.5}") } else { format!("{x:.4e}") }
    };
    match measured {
        Some(measured) if *theory == 0.0 => format!("{name} {}, theory 0", shown(*measured)),
        Some(measured) => {
            let miss = 100.0 * (measured / theory - 1.0);
            format!("{name} {}, theory {} ({miss:+.2}%)", shown(*measured), shown(*theory))
        }
        None => {
            format!("{name}: theory {}, but the run is too short to measure it", shown(*theory))
        }
    }
}

fn settings(deck: &Deck, particles: u64) -> Value {
    json!({
        "title": deck.title,
        "units": name_of(deck.units),
        "grid": deck.domain.grid.0,
        "length": deck.domain.lengths,
        "species": deck.species.iter().map(|species| &species.name).collect::<Vec<_>>(),
        "particles": particles,
        "steps": deck.steps,
        "dt": deck.dt,
        "seed": deck.handling.seed,
        "solver": name_of(deck.solver.method),
        "gradient": name_of(deck.solver.gradient),
        "sampling": name_of(deck.handling.sampling),
        "spline_order": deck.handling.spline.degree(),
        "rebalance": deck.handling.rebalance,
        "out": deck.output.folder.to_string_lossy(),
        "dump_every": deck.output.dump_every,
        "checkpoint_every": deck.output.checkpoint_every,
    })
}

//! `halofield run`: an electrostatic particle-in-cell simulation.

mod arguments;
mod balance;
mod cases;
mod deck;
mod driver;
mod dump;
mod energy;
mod expression;
mod findings;
mod fit;
mod folder;
mod particle_file;
mod pictures;
mod plot;
mod probe;
mod profile;
mod report;
mod restart;
mod scales;
mod simulation;
mod stock;
mod stored_species;
mod table;

use halofield::io::{Checkpoint, StopSignals};
use halofield::{Context, Result};

pub(crate) use self::arguments::Arguments;
use self::balance::Balancer;
pub(crate) use self::cases::{DeckArguments, print_deck};
use self::deck::Deck;
use self::driver::Driver;
use self::dump::Dumps;
use self::energy::EnergyFile;
use self::findings::Findings;
use self::folder::Folder;
use self::scales::Scales;
use self::simulation::{Simulation, Stride};
use self::stock::{Stock, Weights};
use crate::options::Options;
use crate::phases::Phases;
use crate::summary::{self, Outcome};
use crate::{bad_input, blame_the_grid, console};

/// What the first step is made from.
enum Start {
    Afresh(Vec<Stock>),
    Saved(Checkpoint, Vec<Weights>),
}

pub(crate) fn run(
    context: &Context,
    flags: &Arguments,
    options: &Options,
    phases: &mut Phases,
) -> Result<Outcome> {
    let (deck, all) = (Deck::open(context, flags)?, context.communicator());
    let deck =
        &if flags.restart { restart::with_earlier_intervals(context, deck, flags)? } else { deck };
    let folder = Folder::of(context, deck);
    if flags.dry_run {
        check_summary(context, &folder, deck, flags, options)?;
        let (stocks, scales) = survey(context, deck, options)?;
        return Ok(report::of_dry_run(context, deck, options, &stocks, &scales));
    }
    let (start, lock) =
        phases.time(context, "read", || find_start(context, &folder, deck, flags, options))?;

    let (weights, first_step) = match &start {
        Start::Afresh(stocks) => (stocks.iter().map(|stock| stock.weights).collect(), 0),
        Start::Saved(checkpoint, weights) => (weights.clone(), checkpoint.step()),
    };
    let mut balancer = Balancer::new(context, deck.handling.rebalance);
    let set_up = || {
        let mut simulation = simulation::new(context, deck, &weights, options.precision)?;
        prepare(context, &mut *simulation, &start, &mut balancer)?;
        Ok((simulation.measure()?, simulation))
    };
    let (field, mut simulation) = phases.time(context, "set_up", set_up).map_err(blame_the_grid)?;

    // Only now, when the input has proved good, is anything in the folder replaced.
    let is_saved = matches!(start, Start::Saved(..));
    drop(start);
    let mut energy = if flags.restart { lock } else { folder.lock()? };
    check_summary(context, &folder, deck, flags, options)?;
    // Until here a signal ends the process, and so spares the run that was to be replaced.
    let signals = StopSignals::install(context)?;
    take_over(context, &folder, deck, energy.as_mut(), is_saved.then_some(first_step))?;

    let driver = Driver {
        context,
        deck,
        precision: options.precision,
        weights: &weights,
        folder: &folder,
        energy: energy.as_mut(),
        simulation: &mut *simulation,
        balancer,
        signals,
        dumps: Dumps::new(context, &folder, deck, first_step)?,
    };
    let bar =
        console::progress_bar(context, options, deck.steps as usize).with_position(first_step);
    bar.reset_eta();
    let course = driver.run((first_step, is_saved), field, phases, &bar)?;
    drop(bar);

    let rows = all.agree(energy.as_ref().map(EnergyFile::rows).transpose())?.unwrap_or_default();
    let findings = Findings::of(deck, &rows);
    phases.time(context, "plots", || {
        let phase_spaces = simulation.phase_spaces(pictures::axis_of(deck))?;
        folder.write(folder::ENERGY_PLOT, &all.agree(pictures::energy(deck, &rows, &findings))?)?;
        let time = course.last_step as f64 * deck.dt;
        folder.write(
            folder::PHASE_SPACE_PLOT,
            &all.agree(pictures::phase_space(deck, time, phase_spaces))?,
        )
    })?;
    let particles = simulation.particles().0;
    let outcome = report::of_run(context, deck, options, particles, (&course, &findings), phases)?;
    Ok(Outcome { own_summary: Some(folder.file(folder::SUMMARY)), ..outcome })
}

/// Looks at the particles to come, and warns of what is unstable. Collective.
fn survey(context: &Context, deck: &Deck, options: &Options) -> Result<(Vec<Stock>, Scales)> {
    probe::check_finite(deck)?;
    let stocks = deck.species.iter().map(|species| Stock::of(context, deck, species));
    let stocks = stocks.collect::<Result<Vec<_>>>()?;
    let scales = Scales::of(deck, &stocks, options.precision);
    scales.warnings(deck).iter().for_each(|warning| console::warn(context, warning));
    Ok((stocks, scales))
}

/// For a restart it also locks the folder. Collective.
fn find_start(
    context: &Context,
    folder: &Folder,
    deck: &Deck,
    flags: &Arguments,
    options: &Options,
) -> Result<(Start, Option<EnergyFile>)> {
    let afresh = || survey(context, deck, options).map(|(stocks, _)| Start::Afresh(stocks));
    if !flags.restart {
        folder.check_free(deck, flags)?;
        return Ok((afresh()?, None));
    }
    if !folder.holds_a_run()? {
        return Err(bad_input(format_args!(
            "{} holds no run, and so no checkpoint; check --out, or leave out --restart",
            folder.path().display()
        )));
    }
    folder.check_spared(&flags.deck)?;
    let lock = folder.lock()?;
    let found = restart::find(context, folder, deck, options.precision)?;
    Ok((
        found.map_or_else(afresh, |(checkpoint, weights)| Ok(Start::Saved(checkpoint, weights)))?,
        lock,
    ))
}

/// Gives the simulation its particles and their field. Collective.
fn prepare(
    context: &Context,
    simulation: &mut dyn Simulation,
    start: &Start,
    balancer: &mut Balancer,
) -> Result<()> {
    match start {
        Start::Afresh(stocks) => {
            simulation.fill(stocks)?;
            balancer.tend(context, simulation)?;
            simulation.push(0.0, Stride { arrives: false, leaves: false })?;
            simulation.solve(0.0).map(drop)
        }
        Start::Saved(checkpoint, _) => {
            simulation.restore(checkpoint)?;
            balancer.tend(context, simulation)
        }
    }
}

fn check_summary(
    context: &Context,
    folder: &Folder,
    deck: &Deck,
    flags: &Arguments,
    options: &Options,
) -> Result<()> {
    let outputs = folder::FILES.iter().filter(|&&name| name != folder::SUMMARY);
    let outputs: Vec<_> = outputs.map(|name| folder.file(name)).collect();
    let files = deck.species.iter().filter_map(|species| species.file.as_deref());
    let mut inputs: Vec<_> = files.chain([&*flags.deck]).collect();
    if let Some(summary) = &options.summary
        && folder.encloses(summary)?
    {
        let summary = summary.display();
        return Err(bad_input(format_args!(
            "--summary {summary} is among the run's dumps or checkpoints; put it elsewhere"
        )));
    }
    if flags.dry_run {
        inputs.extend(outputs.iter().map(|path| &**path));
        return summary::check_files(context, options, &inputs, &[]);
    }
    summary::check_files(
        context,
        options,
        &inputs,
        &Vec::from_iter(outputs.iter().map(|path| &**path)),
    )
}

/// Brings the folder to the step of a restart, or else empties it. Collective.
fn take_over(
    context: &Context,
    folder: &Folder,
    deck: &Deck,
    energy: Option<&mut EnergyFile>,
    restart_step: Option<u64>,
) -> Result<()> {
    if restart_step.is_none() {
        folder.clear()?;
    }
    let cut = energy.map(|file| file.cut_before(restart_step.unwrap_or(0))).transpose();
    if context.communicator().agree(cut)? == Some(false) {
        let path = folder.file(folder::ENERGY);
        console::warn(
            context,
            &format!("{} lacks rows from before the checkpoint", path.display()),
        );
    }
    folder.sweep()?;
    folder.clear_results()?;
    folder.write(folder::DECK, &deck.record.to_string())
}

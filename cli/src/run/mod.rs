//! `halofield run`: an electrostatic particle-in-cell simulation.

mod arguments;
mod background;
mod balance;
mod cases;
mod crowding;
mod deck;
mod draws;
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
mod replacement;
mod report;
mod restart;
mod rounding;
mod scales;
mod simulation;
mod stock;
mod stored_species;
mod subdivision;
mod table;
mod watch;

use halofield::io::StopSignals;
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
use self::replacement::Replacement;
use self::restart::Saved;
use self::scales::Scales;
use self::simulation::{Scaling, Simulation, Stride};
use self::stock::Stock;
use self::watch::Watch;
use crate::options::{Options, Precision};
use crate::phases::Phases;
use crate::summary::{self, Outcome};
use crate::{bad_input, blame_the_grid, console};

/// What the first step is made from.
enum Start {
    Afresh(Vec<Stock>, Scales),
    Saved(Saved),
}

pub(crate) fn run(
    context: &Context,
    flags: &Arguments,
    options: &Options,
    phases: &mut Phases,
) -> Result<Outcome> {
    let (deck, all) = (Deck::open(context, flags)?, context.communicator());
    let deck =
        &if flags.restart { restart::with_earlier_choices(context, deck, flags)? } else { deck };
    let folder = Folder::of(context, deck);
    if flags.dry_run {
        check_summary(context, &folder, deck, flags, options)?;
        let (stocks, scales) = survey(context, deck, options)?;
        return Ok(report::of_dry_run(context, deck, options, &stocks, &scales));
    }
    let (start, lock) =
        phases.time(context, "read", || find_start(context, &folder, deck, flags, options))?;

    let (scaling, watch) = match &start {
        Start::Afresh(stocks, scales) => {
            let weights = stocks.iter().map(|stock| stock.weights).collect();
            let offset = simulation::offset_for(&deck.domain, options.precision);
            (Scaling { weights, offset }, scales.watch())
        }
        Start::Saved(saved) => (saved.scaling.clone(), Watch::new(false, false)),
    };
    let mut balancer = Balancer::new(context, deck.handling.rebalance);
    let set_up = || {
        let mut simulation = simulation::new(context, deck, &scaling, options.precision)?;
        prepare(context, &mut *simulation, &start, &mut balancer)?;
        Ok((simulation.measure()?, simulation))
    };
    let (field, mut simulation) = phases.time(context, "set_up", set_up).map_err(blame_the_grid)?;

    // Only now, when the input has proved good, is anything in the folder replaced.
    let resumed = match &start {
        Start::Afresh(..) => None,
        Start::Saved(saved) => Some((saved.checkpoint.step(), saved.checksum)),
    };
    let first_step = resumed.map_or(0, |(step, _)| step);
    drop(start);
    let mut energy = if flags.restart { lock } else { folder.lock()? };
    check_summary(context, &folder, deck, flags, options)?;
    // Until here a signal ends the process, and so spares the run that was to be replaced.
    let signals = StopSignals::install(context)?;
    let replacement = take_over(context, &folder, deck, energy.as_mut(), resumed)?;

    let driver = Driver {
        context,
        deck,
        precision: options.precision,
        folder: &folder,
        energy: energy.as_mut(),
        simulation: &mut *simulation,
        balancer,
        watch,
        replacement,
        signals,
        dumps: Dumps::new(context, &folder, deck, first_step)?,
    };
    let bar =
        console::progress_bar(context, options, deck.steps as usize).with_position(first_step);
    bar.reset_eta();
    let course = driver.run((first_step, resumed.is_some()), field, phases, &bar)?;
    drop(bar);

    let rows = all.agree(energy.as_mut().map(EnergyFile::rows).transpose())?.unwrap_or_default();
    let findings = Findings::of(deck, &rows);
    phases.time(context, "plots", || {
        let phase_spaces = simulation.phase_spaces(pictures::axis_of(deck))?;
        all.agree(energy.iter_mut().try_for_each(EnergyFile::check))?;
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
    if matches!(options.precision, Precision::F32) {
        rounding::check_kicks(deck, &stocks)?;
    }
    let scales = Scales::of(deck, &stocks, options.precision);
    scales.check_memory(context)?;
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
    let afresh =
        || survey(context, deck, options).map(|(stocks, scales)| Start::Afresh(stocks, scales));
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
    Ok((found.map_or_else(afresh, |saved| Ok(Start::Saved(saved)))?, lock))
}

/// Gives the simulation its particles and their field. Collective.
fn prepare(
    context: &Context,
    simulation: &mut dyn Simulation,
    start: &Start,
    balancer: &mut Balancer,
) -> Result<()> {
    match start {
        Start::Afresh(stocks, _) => {
            simulation.fill(stocks)?;
            balancer.tend(context, simulation)?;
            simulation.push(0, Stride::STILL)?;
            simulation.solve(0.0).map(drop)
        }
        Start::Saved(saved) => {
            simulation.restore(&saved.checkpoint)?;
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

/// Brings the folder to the step and the rows' checksum that are `resumed`, or else empties it.
/// Collective.
fn take_over<'a>(
    context: &Context,
    folder: &'a Folder,
    deck: &Deck,
    energy: Option<&mut EnergyFile>,
    resumed: Option<(u64, Option<u32>)>,
) -> Result<Option<Replacement<'a>>> {
    let replacement = resumed.is_none().then(|| Replacement::begin(folder)).transpose()?;
    let is_whole = energy.map(|file| match resumed {
        Some((step, checksum)) => file.resume(step, checksum),
        None => file.clear().map(|()| true),
    });
    if context.communicator().agree(is_whole.transpose())? == Some(false) {
        let path = folder.file(folder::ENERGY);
        console::warn(
            context,
            &format!("{} lacks rows from before the checkpoint", path.display()),
        );
    }
    folder.sweep()?;
    folder.clear_results()?;
    folder.write(folder::DECK, &deck.record.to_string())?;
    Ok(replacement)
}

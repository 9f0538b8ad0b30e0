//! `halofield run`: a particle-in-cell simulation.

mod arguments;
mod dump;
mod folder;
mod pictures;
mod plot;
mod print_deck;
mod replacement;
mod report;
mod restart;
mod table;
mod tables;
mod time_loop;

use halofield::io::StopSignals;
use halofield::{Context, Result};
use halofield_simulation::{Deck, Findings, Setup, Survey};

pub(crate) use self::arguments::Arguments;
use self::folder::Folder;
pub(crate) use self::print_deck::{DeckArguments, print_deck};
use self::replacement::Replacement;
use self::restart::Saved;
use self::tables::{Checksums, Tables};
use self::time_loop::TimeLoop;
use crate::options::Options;
use crate::phases::Phases;
use crate::summary::{self, Outcome};
use crate::{bad_input, blame_the_grid, console};

/// What the first step is made from.
enum Start<'a> {
    Afresh(Survey<'a>),
    Saved(Saved),
}

pub(crate) fn run(
    context: &Context,
    flags: &Arguments,
    options: &Options,
    phases: &mut Phases,
) -> Result<Outcome> {
    let all = context.communicator();
    let deck = flags.open_deck(context)?;
    let deck =
        &if flags.restart { restart::with_earlier_choices(context, deck, flags)? } else { deck };
    let folder = Folder::of(context, deck);
    let warn = |warning: &str| console::warn(context, warning);
    let setup = Setup { context, deck, precision: options.precision, warn: &warn };
    if flags.dry_run {
        check_summary(context, &folder, deck, flags, options)?;
        return Ok(report::of_dry_run(context, deck, options, &setup.survey()?));
    }
    let (start, lock) = phases.time(context, "read", || find_start(setup, &folder, flags))?;
    let resumed = match &start {
        Start::Afresh(_) => None,
        Start::Saved(saved) => Some((saved.checkpoint.step(), saved.checksums)),
    };
    let set_up = || match start {
        Start::Afresh(survey) => survey.start(),
        Start::Saved(saved) => setup.resume(&saved.checkpoint),
    };
    let mut simulation = phases.time(context, "set_up", set_up).map_err(blame_the_grid)?;
    let first_step = simulation.step_number();

    // Only now, when the input has proved good, is anything in the folder replaced.
    let mut tables = if flags.restart { lock } else { folder.lock()? };
    check_summary(context, &folder, deck, flags, options)?;
    // Until here a signal ends the process, and so spares the run that was to be replaced.
    let signals = StopSignals::install(context)?;
    let replacement = take_over(context, &folder, deck, tables.as_mut(), resumed)?;

    let time_loop = TimeLoop {
        context,
        deck,
        folder: &folder,
        tables: tables.as_mut(),
        simulation: &mut simulation,
        replacement,
        signals,
        dumps: dump::open(context, &folder, deck, first_step)?,
    };
    let bar =
        console::progress_bar(context, options, deck.steps as usize).with_position(first_step);
    bar.reset_eta();
    let course = time_loop.run(resumed.is_some(), phases, &bar)?;
    drop(bar);

    let (rows, species) =
        all.agree(tables.as_mut().map(Tables::rows).transpose())?.unwrap_or_default();
    let fields = phases.time(context, "plots", || simulation.pictures())?;
    let findings = Findings::of(deck, &rows, &species, &fields);
    phases.time(context, "plots", || {
        let phase_spaces = simulation.phase_spaces(pictures::axis_of(deck))?;
        all.agree(tables.iter_mut().try_for_each(Tables::check))?;
        folder.write(folder::ENERGY_PLOT, &all.agree(pictures::energy(deck, &rows, &findings))?)?;
        if deck.output.moments_every > 0 {
            folder.write(folder::SPECIES_PLOT, &all.agree(pictures::species(deck, &species))?)?;
        }
        let time = simulation.time();
        if !fields.is_empty() {
            folder.write(folder::FIELDS_PLOT, &all.agree(pictures::fields(deck, time, fields))?)?;
        }
        folder.write(
            folder::PHASE_SPACE_PLOT,
            &all.agree(pictures::phase_space(deck, time, phase_spaces))?,
        )
    })?;
    let particles = simulation.particle_count();
    let outcome = report::of_run(context, deck, options, particles, (&course, &findings), phases)?;
    Ok(Outcome { own_summary: Some(folder.file(folder::SUMMARY)), ..outcome })
}

/// For a restart it also locks the folder. Collective.
fn find_start<'a>(
    setup: Setup<'a>,
    folder: &Folder,
    flags: &Arguments,
) -> Result<(Start<'a>, Option<Tables>)> {
    let Setup { context, deck, precision, .. } = setup;
    let afresh = || setup.survey().map(Start::Afresh);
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
    let found = restart::find(context, folder, deck, precision)?;
    Ok((found.map_or_else(afresh, |saved| Ok(Start::Saved(saved)))?, lock))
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

/// Brings the folder to the step and the rows' checksums that are `resumed`, or else empties it.
/// Collective.
fn take_over<'a>(
    context: &Context,
    folder: &'a Folder,
    deck: &Deck,
    tables: Option<&mut Tables>,
    resumed: Option<(u64, Checksums<Option<u32>>)>,
) -> Result<Option<Replacement<'a>>> {
    let replacement = resumed.is_none().then(|| Replacement::begin(folder)).transpose()?;
    let lacking = tables.map(|tables| match resumed {
        Some((step, checksums)) => tables.resume(step, checksums),
        None => tables.clear().map(|()| Vec::new()),
    });
    for name in context.communicator().agree(lacking.transpose())?.unwrap_or_default() {
        let path = folder.file(name);
        console::warn(
            context,
            &format!("{} lacks rows from before the checkpoint", path.display()),
        );
    }
    folder.sweep()?;
    folder.clear_results()?;
    folder.write(folder::DECK, &deck.to_string())?;
    Ok(replacement)
}

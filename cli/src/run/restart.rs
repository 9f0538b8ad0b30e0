//! Whether a run may go on from its folder's newest checkpoint, and with which settings.

use std::path::Path;

use halofield::io::{Checkpoint, PendingCheckpoint};
use halofield::{Context, Result};

use super::Arguments;
use super::folder::{DECK, ENERGY, Folder};
use super::tables::Checksums;
use crate::{bad_input, console};
use halofield_simulation::Overrides;
use halofield_simulation::Precision;
use halofield_simulation::deck::Gradient;
use halofield_simulation::deck::{Deck, text_of};
use halofield_simulation::notation::name_of;

/// The state that a run goes on from.
pub(super) struct Saved {
    pub(super) checkpoint: Checkpoint,
    /// Of the tables' rows up to its step.
    pub(super) checksums: Checksums<Option<u32>>,
}

const CHECKSUMS: Checksums<&str> = ["rows", "species rows"];

/// Adds the checksums of the tables' rows up to its step.
pub(super) fn save_checksums(
    checkpoint: &mut PendingCheckpoint,
    checksums: Checksums,
) -> Result<()> {
    CHECKSUMS
        .into_iter()
        .zip(checksums)
        .try_for_each(|(name, own)| checkpoint.state(name, own.to_le_bytes()))
}

/// The deck, with the intervals and the gradient of the folder's run where it has none and no flag
/// gives any. Collective.
pub(super) fn with_earlier_choices(
    context: &Context,
    deck: Deck,
    flags: &Arguments,
) -> Result<Deck> {
    let text = text_of(context, &Folder::of(context, &deck).file(DECK));
    // What is wrong with the folder is said later.
    let Ok(earlier) =
        text.and_then(|text| Deck::parse(DECK, &text, Path::new(""), &Overrides::default()))
    else {
        return Ok(deck);
    };
    let kept = |flag: Option<usize>, now: u64, then: u64| {
        flag.or((now == 0 && then > 0).then_some(then as usize))
    };
    let now = &deck.output;
    let then = &earlier.output;
    let dump_every = kept(flags.dump_every, now.dump_every, then.dump_every);
    let checkpoint_every =
        kept(flags.checkpoint_every, now.checkpoint_every, then.checkpoint_every);
    let keeps_spectral =
        !deck.solver.is_gradient_given && gradient_of(&earlier) == Gradient::Spectral;
    if keeps_spectral && !earlier.solver.is_gradient_given {
        console::warn(
            context,
            "the run goes on with the spectral gradient that it began with, which rings around a \
             point charge; add --gradient differences to change over",
        );
    }
    let gradient = flags.gradient.or(keeps_spectral.then_some(Gradient::Spectral));
    if (dump_every, checkpoint_every, gradient)
        == (flags.dump_every, flags.checkpoint_every, flags.gradient)
    {
        return Ok(deck);
    }
    Arguments { dump_every, checkpoint_every, gradient, ..flags.clone() }.open_deck(context)
}

/// A deck as used names its gradient, unless it is from before there was a choice.
fn gradient_of(used: &Deck) -> Gradient {
    match used.solver.is_gradient_given || used.solver.method.iterates() {
        true => used.solver.gradient,
        false => Gradient::Spectral,
    }
}

/// There is none if the run was killed before its first checkpoint. Collective.
pub(super) fn find(
    context: &Context,
    folder: &Folder,
    deck: &Deck,
    precision: Precision,
) -> Result<Option<Saved>> {
    let newest = if folder.has_checkpoints()? { folder.checkpoints()?.newest()? } else { None };
    let Some(checkpoint) = newest else {
        return check_unsaved(context, folder, deck).map(|()| None);
    };
    for damage in checkpoint.passed_over() {
        console::warn(context, &format!("passing over a checkpoint: {damage}"));
    }
    let path = checkpoint.path().display().to_string();
    let step = checkpoint.step();
    let state = |name| context.communicator().agree(checkpoint.state(name));
    check_same(deck, &path, &String::from_utf8_lossy(&state("deck")?), folder)?;
    if state("precision")? != name_of(precision).as_bytes() {
        let saved = String::from_utf8_lossy(&state("precision")?).escape_debug().to_string();
        return Err(bad_input(format_args!(
            "{path} has another precision; give --precision {saved}"
        )));
    }
    if deck.steps < step {
        return Err(bad_input(format_args!(
            "the run is to end at step {}, but {path} is of step {step}; give --steps {step} or more",
            deck.steps
        )));
    }
    // The first release's checkpoints have none.
    let [energy, species] = CHECKSUMS.map(|wanted| {
        let bytes =
            checkpoint.names().any(|name| name == wanted).then(|| state(wanted)).transpose();
        bytes.map(|bytes| Some(u32::from_le_bytes(bytes?.try_into().ok()?)))
    });
    Ok(Some(Saved { checksums: [energy?, species?], checkpoint }))
}

fn check_same(deck: &Deck, name: &str, saved: &str, folder: &Folder) -> Result<()> {
    match deck.difference_from(name, saved)? {
        Some(difference) => Err(bad_input(format_args!(
            "the deck disagrees with {name}: {difference}; give the first run's deck and flags, or \
             run {} with --restart",
            folder.file(DECK).display()
        ))),
        None => Ok(()),
    }
}

/// The first checkpoint is of step 0, so starting over loses nothing only if no step was taken.
fn check_unsaved(context: &Context, folder: &Folder, deck: &Deck) -> Result<()> {
    let path = folder.file(DECK);
    if let Ok(saved) = text_of(context, &path) {
        check_same(deck, &path.to_string_lossy(), &saved, folder)?;
    }
    let rows = text_of(context, &folder.file(ENERGY));
    let may_start_over = rows.is_ok_and(|rows| (1..=2).contains(&rows.lines().count()));
    let folder = folder.path().display();
    if !may_start_over {
        return Err(bad_input(format_args!(
            "{folder} has no checkpoint to restart from; run with --overwrite and --checkpoint-every N"
        )));
    }
    console::warn(
        context,
        &format!("{folder} has no checkpoint yet, so the run starts from step 0"),
    );
    Ok(())
}

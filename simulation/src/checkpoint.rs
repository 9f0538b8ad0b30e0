//! What a checkpoint holds beside fields and particles.

use halofield::Result;
use halofield::io::{Checkpoint, PendingCheckpoint};

use crate::loading::Weights;
use crate::notation::name_of;
use crate::plasma::Scaling;
use crate::{Setup, bad_input};

pub(crate) fn write_settings(
    setup: Setup,
    Scaling { weights, offset }: &Scaling,
    checkpoint: &mut PendingCheckpoint,
) -> Result<()> {
    let numbers = weights.iter().flat_map(|own| [own.least, own.greatest, own.sum]);
    checkpoint.state("deck", setup.deck.to_string())?;
    checkpoint.state("precision", name_of(setup.precision))?;
    checkpoint.state("weights", numbers.flat_map(f64::to_le_bytes).collect::<Vec<_>>())?;
    checkpoint.state("offset", offset.map(f64::to_le_bytes).concat())
}

/// Collective.
pub(crate) fn read_settings(setup: Setup, checkpoint: &Checkpoint) -> Result<Scaling> {
    let Setup { context, deck, precision, .. } = setup;
    let path = checkpoint.path().display().to_string();
    let state = |name| context.communicator().agree(checkpoint.state(name));
    if let Some(difference) =
        deck.difference_from(&path, &String::from_utf8_lossy(&state("deck")?))?
    {
        return Err(bad_input(format_args!("the deck disagrees with {path}: {difference}")));
    }
    let saved = state("precision")?;
    if saved != name_of(precision).as_bytes() {
        let saved = String::from_utf8_lossy(&saved).escape_debug().to_string();
        return Err(bad_input(format_args!("{path} has another precision; give {saved}")));
    }
    let numbers = floats(&state("weights")?);
    let triples = numbers.as_chunks().0.iter();
    let weights = triples.map(|&[least, greatest, sum]| Weights { least, greatest, sum });
    if weights.len() != deck.species.len() {
        return Err(bad_input(format_args!("{path} lacks the weights of the deck's species")));
    }
    // The first release's checkpoints have none.
    let offset = checkpoint.names().any(|name| name == "offset").then(|| state("offset"));
    let offset = offset.transpose()?.and_then(|bytes| floats(&bytes).try_into().ok());
    Ok(Scaling { weights: weights.collect(), offset: offset.unwrap_or_default() })
}

pub(crate) fn floats(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

//! Whether the file's particles are of the kind that the deck says.

use halofield::io::openpmd::SpeciesInfo;

use super::Warnings;
use super::survey::Survey;
use crate::deck::Species;

/// Old constants and f32 differ by less than the first, and rounded ones by less than the second.
const SAME: f64 = 1e-6;
const NEARLY_SAME: f64 = 1e-2;

/// What the deck states holds, but a default must not turn protons into electrons.
pub(super) fn check(
    info: &SpeciesInfo,
    survey: &Survey,
    species: &Species,
    warnings: &mut Warnings,
) -> Result<(), String> {
    for (key, span, decks, is_stated) in [
        ("mass", survey.masses, species.mass, species.states_mass),
        ("charge", survey.charges, species.charge, species.states_charge),
    ] {
        let Some([least, greatest]) = span.0 else {
            if let Some(name) =
                info.species_type.as_ref().filter(|_| !is_stated && survey.weight > 0.0)
            {
                return Err(format!(
                    "its `speciesType` is {name:?}, which does not tell the {key}; give `{key}` in \
                     the deck's [[species]]"
                ));
            }
            continue;
        };
        let is_within = |share: f64| {
            [least, greatest].iter().all(|own| (own - decks).abs() <= share * decks.abs())
        };
        let (found, remedy) = match span.width() <= SAME * least.abs() {
            true => (format!("its {key} is {least:?}"), "check `units`, or give"),
            false => (
                format!("its {key} goes from {least:?} to {greatest:?}"),
                "save each kind as a species of its own, or give one",
            ),
        };
        if !is_stated && !is_within(NEARLY_SAME) {
            return Err(format!(
                "{found}, but the deck leaves that at {decks:?}; {remedy} `{key}` in the deck's \
                 [[species]]"
            ));
        }
        if !is_within(SAME) {
            warnings
                .push(format!("{found}, but the run takes the deck's, {decks:?}; check `units`"));
        }
    }
    Ok(())
}

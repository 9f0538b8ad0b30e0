//! The built-in decks.

use clap::ValueEnum;
use halofield::Result;

use crate::bad_input;
use crate::notation::Grid;

/// A built-in deck.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Case {
    /// A ripple in a warm plasma dies away
    Landau,
    /// Two beams wind into a vortex
    TwoStream,
    /// A weak beam drives a wave
    BumpOnTail,
    /// A cloud in a trap's electric and magnetic fields
    Penning,
    /// A plasma that is hotter across than along makes a magnetic field
    Weibel,
    /// A laser pulse leaves a wake in a plasma
    Wakefield,
    /// A bunch of fast electrons swells by its own charge
    Beam,
}

/// What changes in a deck that loses its last axis. The beams stay along the last that is left.
const TO_TWO_AXES: &[(&str, &str)] = &[
    ("32x32x32", "32x32"),
    (" * (1 + 0.05*cos(k*z))", ""),
    ("cos(k*z)", "cos(k*y)"),
    ("mode = [1, 0, 0]", "mode = [1, 0]"),
    ("mode = [0, 0, 1]", "mode = [0, 1]"),
    ("[0, 0, \"pi/2\"]", "[0, \"pi/2\", 0]"),
    ("[0, 0, \"-pi/2\"]", "[0, \"-pi/2\", 0]"),
    ("[0, 0, 4]", "[0, 4, 0]"),
];
const TO_ONE_AXIS: &[(&str, &str)] = &[
    ("32x32", "32"),
    (" * (1 + 0.05*cos(k*y))", ""),
    ("cos(k*y)", "cos(k*x)"),
    ("mode = [1, 0]", "mode = [1]"),
    ("mode = [0, 1]", "mode = [1]"),
    ("[0, \"pi/2\", 0]", "[\"pi/2\", 0, 0]"),
    ("[0, \"-pi/2\", 0]", "[\"-pi/2\", 0, 0]"),
    ("[0, 4, 0]", "[4, 0, 0]"),
];

impl Case {
    /// The deck for as many axes as `grid` has.
    pub fn text(self, grid: Option<&Grid>) -> Result<String> {
        let text = match self {
            Self::Landau => include_str!("../../decks/landau.toml"),
            Self::TwoStream => include_str!("../../decks/two-stream.toml"),
            Self::BumpOnTail => include_str!("../../decks/bump-on-tail.toml"),
            Self::Penning => include_str!("../../decks/penning.toml"),
            Self::Beam => include_str!("../../decks/beam.toml"),
            Self::Weibel => return Ok(across(include_str!("../../decks/weibel.toml"), grid)),
            Self::Wakefield => return Ok(across(include_str!("../../decks/wakefield.toml"), grid)),
        };
        let lost_axes = 3usize.saturating_sub(grid.map_or(3, Grid::dimensions));
        if [Self::Penning, Self::Beam].contains(&self) && lost_axes > 0 {
            let name = if self == Self::Beam { "the bunch" } else { "a Penning trap" };
            return Err(bad_input(format_args!(
                "{name} needs three axes; give a --grid like 32x32x32"
            )));
        }
        let changes = [TO_TWO_AXES, TO_ONE_AXIS][..lost_axes].concat();
        Ok(changes.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new)))
    }
}

/// For a deck in 2-D, whose grid and lists have an entry for each axis across its wave.
fn across(text: &str, grid: Option<&Grid>) -> String {
    let axes = grid.map_or(2, Grid::dimensions).clamp(1, 3);
    let entries = ["x32", "x48", ", 56e-6", ", -28e-6", ", \"periodic\"", ", 0.0]"];
    entries.iter().fold(text.to_owned(), |text, entry| {
        let entry_alone = entry.trim_end_matches(']');
        text.replace(entry, &entry.replace(entry_alone, &entry_alone.repeat(axes - 1)))
    })
}

//! `halofield deck`.

use clap::Args;
use halofield::{Context, Result};
use halofield_simulation::deck::Case;
use halofield_simulation::notation::{Grid, name_of};
use serde_json::json;

use crate::summary::Outcome;
use crate::{bad_input, console};

#[derive(Args)]
pub(crate) struct DeckArguments {
    #[arg(value_enum)]
    case: Case,

    /// The deck for this grid, which may have 1 to 3 axes
    #[arg(long, value_name = "G")]
    grid: Option<Grid>,
}

pub(crate) fn print_deck(context: &Context, arguments: &DeckArguments) -> Result<Outcome> {
    let mut text = arguments.case.text(arguments.grid.as_ref())?;
    if let Some(grid) = &arguments.grid {
        if grid.dimensions() > 3 {
            return Err(bad_input(format_args!("--grid {grid} has too many axes; give 1 to 3")));
        }
        let usual = Grid(vec![32; grid.dimensions()]);
        text = text.replace(&format!("grid = \"{usual}\""), &format!("grid = \"{grid}\""));
    }
    // Not as the report, which `--quiet` would take away.
    console::print(context, text.trim_end())?;
    Ok(Outcome::new("deck", json!({ "case": name_of(arguments.case) }), json!({}), String::new()))
}

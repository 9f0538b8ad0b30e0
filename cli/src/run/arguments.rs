//! The flags of `halofield run`. The deck's reader checks those that stand for one of its keys.

use std::path::PathBuf;

use clap::Args;

use super::deck::Sampling;
use crate::notation::{Grid, parse_count};
use crate::solving::{Gradient, Method};

#[derive(Args, Clone, Default)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Arguments {
    /// landau, two-stream, bump-on-tail, penning, or the file of a deck
    #[arg(value_name = "CASE|DECK.toml")]
    pub(super) deck: PathBuf,

    /// The cells along each of 1 to 3 axes
    #[arg(long, value_name = "G")]
    pub(super) grid: Option<Grid>,

    /// How many to sample; several species share them as they do in the deck
    #[arg(long, value_name = "N", value_parser = parse_count, conflicts_with = "load")]
    pub(super) particles: Option<usize>,

    /// The step at which the run ends
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub(super) steps: Option<usize>,

    /// The time step
    #[arg(long, value_name = "T")]
    pub(super) dt: Option<f64>,

    /// Of the sampling
    #[arg(long, value_name = "S", value_parser = parse_count)]
    pub(super) seed: Option<usize>,

    /// The method for Poisson's equation
    #[arg(long, value_name = "M", value_enum)]
    pub(super) solver: Option<Method>,

    /// How the field is taken from the potential [default: differences]
    #[arg(long, value_enum)]
    pub(super) gradient: Option<Gradient>,

    /// How particles are drawn
    #[arg(long, value_enum)]
    pub(super) sampling: Option<Sampling>,

    /// Particles from a text table or an openPMD file, in place of the sampled ones
    #[arg(long, value_name = "FILE")]
    pub(super) load: Option<PathBuf>,

    /// Repartition when the fullest rank exceeds the mean by this fraction
    #[arg(long, value_name = "T|off")]
    pub(super) rebalance: Option<String>,

    /// The folder for the results [default: out/CASE]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,

    /// Write fields and particles as openPMD and VTK at every Nth step, from step 0
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub(super) dump_every: Option<usize>,

    /// Write a checkpoint at every Nth step, and at the last
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub(super) checkpoint_every: Option<usize>,

    /// Go on from the newest whole checkpoint in the folder
    #[arg(long, conflicts_with = "overwrite")]
    pub(super) restart: bool,

    /// Replace the run that the folder holds
    #[arg(long)]
    pub(super) overwrite: bool,

    /// Only check the deck, and print the memory and the plasma's scales
    #[arg(long)]
    pub(super) dry_run: bool,
}

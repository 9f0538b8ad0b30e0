//! The flags of `halofield run`. The deck's reader checks those that stand for one of its keys.

use std::path::{Path, PathBuf};

use super::folder::{DECK, ENERGY};
use clap::Args;
use halofield::{Context, Result};
use halofield_simulation::deck::{FIRST_LINE, text_of};
use halofield_simulation::{Deck, Overrides};

use halofield_simulation::deck::Sampling;
use halofield_simulation::deck::{Gradient, Method};
use halofield_simulation::notation::{Grid, parse_count};

#[derive(Args, Clone)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Arguments {
    /// landau, two-stream, bump-on-tail, penning, weibel, wakefield, or the file of a deck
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

    /// The method for Poisson's equation, or yee for Maxwell's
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

impl Arguments {
    /// The case or the file that they name, as they change it. Collective.
    pub(super) fn open_deck(&self, context: &Context) -> Result<Deck> {
        let run = self.run_of_deck(context)?;
        let overrides = Overrides {
            grid: self.grid.clone(),
            particles: self.particles,
            steps: self.steps,
            dt: self.dt,
            seed: self.seed,
            solver: self.solver,
            gradient: self.gradient,
            sampling: self.sampling,
            load: self.load.clone(),
            rebalance: self.rebalance.clone(),
            out: self.out.clone().or(run),
            dump_every: self.dump_every,
            checkpoint_every: self.checkpoint_every,
        };
        Deck::open(context, &self.deck, &overrides)
    }

    /// The deck that a run has written stands for that run, even if its folder has been copied.
    /// Collective.
    fn run_of_deck(&self, context: &Context) -> Result<Option<PathBuf>> {
        let beside = self.deck.parent().filter(|folder| !folder.as_os_str().is_empty());
        let beside = beside.unwrap_or(Path::new("."));
        let is_in_a_run = context.rank() == 0
            && self.deck.ends_with(DECK)
            && self.deck.is_file()
            && beside.join(ENERGY).exists();
        let is_of_a_run = context.communicator().broadcast(0, vec![u8::from(is_in_a_run)])? == [1]
            && text_of(context, &self.deck).is_ok_and(|text| text.starts_with(FIRST_LINE));
        Ok(is_of_a_run.then(|| beside.to_owned()))
    }
}

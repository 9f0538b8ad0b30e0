//! Settings that take the place of a deck's own.

use std::path::PathBuf;

use super::{Gradient, Method, Sampling};
use crate::notation::Grid;

/// What the flags of `halofield run` of the same names set. Each takes the place of the deck's key,
/// is checked as that would be, and is called by its flag's name in a message.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The cells along each of 1 to 3 axes.
    pub grid: Option<Grid>,
    /// How many to sample; several species share them as they do in the deck.
    pub particles: Option<usize>,
    /// The step at which the run ends.
    pub steps: Option<usize>,
    /// The time step.
    pub dt: Option<f64>,
    /// Of the sampling.
    pub seed: Option<usize>,
    /// The method for Poisson's equation.
    pub solver: Option<Method>,
    /// How the field is taken from the potential.
    pub gradient: Option<Gradient>,
    /// How particles are drawn.
    pub sampling: Option<Sampling>,
    /// A table or an openPMD file, whose particles replace the sampled ones.
    pub load: Option<PathBuf>,
    /// The imbalance at which the box is cut anew, or `off`.
    pub rebalance: Option<String>,
    /// The folder for the results.
    pub out: Option<PathBuf>,
    /// The steps between two dumps.
    pub dump_every: Option<usize>,
    /// The steps between two checkpoints.
    pub checkpoint_every: Option<usize>,
}

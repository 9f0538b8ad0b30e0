//! What is measured in each step, and what the steps show together.

pub(crate) mod findings;
mod fit;

use halofield::Complex;

/// Measures of the self field. The axes that the box lacks have zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FieldMeasures {
    /// The integral of each component's square.
    pub squares: [f64; 3],
    /// Each component's greatest size.
    pub largest: [f64; 3],
    /// The integral of ε₀E²/2.
    pub energy: f64,
    /// The mean of E·k/|k| exp(−i k·x) for the deck's mode.
    pub mode: Complex<f64>,
}

/// The measures of one step, all at its time. They are a row of `energy.csv`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Diagnostics {
    /// The number of steps before it.
    pub step: u64,
    /// That number times the deck's `dt`.
    pub time: f64,
    /// The macroparticles of all species on all ranks.
    pub particles: u64,
    /// Of the self field.
    pub field: FieldMeasures,
    /// Of all species.
    pub kinetic_energy: f64,
}

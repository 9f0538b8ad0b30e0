//! What is measured in each step, and what the steps show together.

pub(crate) mod findings;
mod fit;

use halofield::Complex;

/// Measures of the self field. In an electrostatic run the axes that the box lacks have zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FieldMeasures {
    /// The integral of each component's square.
    pub squares: [f64; 3],
    /// Each component's greatest size.
    pub largest: [f64; 3],
    /// The integral of ε₀E²/2.
    pub energy: f64,
    /// The mean of E·k/|k| exp(−i k·x) for the deck's mode, or the same of its `mode_field`.
    pub mode: Complex<f64>,
    /// Present in an electromagnetic run.
    pub light: Option<LightMeasures>,
}

/// What an electromagnetic run measures besides.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LightMeasures {
    /// The integral of B²/2μ₀.
    pub magnetic_energy: f64,
    /// The greatest |∇·E − ρ/ε₀| over the greatest |ρ/ε₀| of one species, at the last step that is a multiple of 16.
    pub gauss_error: f64,
}

impl FieldMeasures {
    /// Electric and magnetic.
    pub fn total_energy(&self) -> f64 {
        self.energy + self.light.map_or(0.0, |light| light.magnetic_energy)
    }
}

/// A field or a density along the box, or in its first two axes at the middle of the third.
pub struct Picture {
    /// `Ex`, `Bz`, or the name of a species.
    pub name: String,
    /// That of its values in SI.
    pub unit: &'static str,
    /// The ends of the first two axes.
    pub ranges: [[f64; 2]; 2],
    /// The values along those.
    pub shape: [usize; 2],
    /// With a row for each place on the first axis. Only rank 0 has them.
    pub values: Vec<f64>,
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

/// Those of a species' real particles. The axes that the box lacks have no extent.
///
/// Momenta are γv/c, or velocities in a run without relativity. After step 0 they are half a step behind the positions.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    /// The number of real particles.
    pub total: f64,
    /// The mean position.
    pub mean: [f64; 3],
    /// The r.m.s. distance from that.
    pub rms: [f64; 3],
    /// The r.m.s. area in position and momentum, which is the normalised emittance.
    pub emittance: [f64; 3],
    /// The mean momentum.
    pub momentum: [f64; 3],
    /// The r.m.s. distance from that.
    pub momentum_spread: [f64; 3],
}

impl Moments {
    /// All are NaN, in a step in which they are not taken.
    pub const UNKNOWN: Self = {
        let none = [f64::NAN; 3];
        Self {
            total: f64::NAN,
            mean: none,
            rms: none,
            emittance: none,
            momentum: none,
            momentum_spread: none,
        }
    };
}

/// The measures of one species in one step. They are a row of `species.csv`.
#[derive(Clone, Debug)]
pub struct SpeciesMeasures {
    /// The number of steps before it.
    pub step: u64,
    /// That number times the deck's `dt`.
    pub time: f64,
    /// Its name in the deck.
    pub species: String,
    /// Its macroparticles on all ranks.
    pub particles: u64,
    /// At that time.
    pub kinetic_energy: f64,
    /// They are taken in the steps that the deck's `moments_every` names.
    pub moments: Moments,
}

//! Particle-in-cell simulations from decks, a step at a time. `halofield run` is built on this.
//!
//! A [`Deck`] says what to simulate, a [`Setup`] where and how, and a [`Simulation`] takes the steps.
//! Nothing here prints, handles a signal, or writes a file unless it is handed one.

mod background;
mod balance;
mod checkpoint;
mod checks;
pub mod deck;
mod diagnostics;
mod expression;
mod laser;
mod loading;
pub mod notation;
mod plasma;
mod precision;
mod setup;
mod simulation;
mod subdivision;

use halofield::{Error, ErrorKind};

pub use self::checks::scales::Scales;
pub use self::deck::{Deck, Overrides};
pub use self::diagnostics::findings::{Comparison, Findings, fitted};
pub use self::diagnostics::{
    Diagnostics, FieldMeasures, LightMeasures, Moments, Picture, SpeciesMeasures,
};
pub use self::plasma::{Dumps, Macroparticle, PhaseSpace};
pub use self::precision::Precision;
pub use self::setup::{Setup, Survey};
pub use self::simulation::{Simulation, Work};

#[cfg(doctest)]
#[doc = include_str!("../../docs/stepping.md")]
struct Manual;

fn bad_input(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

//! Particle-in-cell simulations from decks, a step at a time. `halofield run` is built on this.
//!
//! A [`Deck`] says what to simulate, a [`Setup`] where and how, and a [`Simulation`] takes the steps.
//! Nothing here prints, handles a signal, or writes a file unless it is handed one.
//!
//! ```
//! use halofield::prelude::*;
//! use halofield_simulation::{Deck, Overrides, Precision, Setup};
//!
//! Job::new().run(|context| {
//!     let small = Overrides { grid: "32".parse().ok(), particles: Some(20_000), ..Default::default() };
//!     let deck = Deck::open(context, "landau", &small)?;
//!     let warn = |warning: &str| eprintln!("warning: {warning}");
//!     let setup = Setup { context, deck: &deck, precision: Precision::F64, warn: &warn };
//!     let mut simulation = setup.start()?;
//!     while simulation.time() < 1.0 {
//!         let left = simulation.step()?;
//!         let potential = simulation.potential::<f64, 1>()?;
//!         println!("{} {} {}", left.time, left.kinetic_energy, potential.max()?);
//!     }
//!     Ok(())
//! });
//! ```

mod background;
mod balance;
mod checkpoint;
mod checks;
pub mod deck;
mod diagnostics;
mod expression;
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
pub use self::diagnostics::{Diagnostics, FieldMeasures};
pub use self::plasma::{Dumps, Macroparticle, PhaseSpace};
pub use self::precision::Precision;
pub use self::setup::{Setup, Survey};
pub use self::simulation::{Simulation, Work};

fn bad_input(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

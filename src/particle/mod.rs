//! Particles.

mod push;
mod sample;

pub use self::push::{boris, drift, kick};
pub use self::sample::{Density, DensityTable, normal_quantile, quantile};

//! Sampling by inverse transform: a quantile function takes a number in (0, 1) to a distribution.

mod density;
mod normal;
mod pieces;

pub use self::density::{Density, DensityTable, quantile};
pub use self::normal::normal_quantile;

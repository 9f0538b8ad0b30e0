//! The float type of a run.

use clap::ValueEnum;

/// The float type of fields and particles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[allow(missing_docs, reason = "they would be shown in the command's help")]
pub enum Precision {
    F64,
    F32,
}

impl Precision {
    /// The size of one number.
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => size_of::<f64>(),
            Self::F32 => size_of::<f32>(),
        }
    }
}

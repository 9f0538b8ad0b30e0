//! Files that all ranks read and write together.

#[cfg(feature = "checkpoint")]
mod checkpoint;
#[cfg(feature = "npy")]
mod npy;
mod pending;
mod positioned;
mod slab;

#[cfg(feature = "checkpoint")]
pub use self::checkpoint::{Checkpoint, Checkpoints, PendingCheckpoint, StopSignal, StopSignals};
#[cfg(feature = "npy")]
pub use self::npy::{NpyElement, NpyFile, write_npy};
pub use self::pending::PendingFile;

//! Files that all ranks read and write together.
//!
//! Each format has a feature of its name: `npy` for single fields, `openpmd` for fields and
//! particles with units, `vtk` for ParaView, and `checkpoint` for restarts. An output is whole or
//! absent, and no rank ever holds more than a few megabytes beyond its own part.

// Each format uses a part of what they share.
#![cfg_attr(not(all(feature = "npy", feature = "openpmd", feature = "vtk")), allow(dead_code))]

#[cfg(feature = "checkpoint")]
mod checkpoint;
mod destination;
mod gather;
mod input;
#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "openpmd")]
pub mod openpmd;
mod output;
mod pages;
mod pending;
mod positioned;
mod slab;
#[cfg(any(feature = "openpmd", feature = "vtk"))]
mod source;
#[cfg(feature = "vtk")]
pub mod vtk;

#[cfg(feature = "checkpoint")]
pub use self::checkpoint::{Checkpoint, Checkpoints, PendingCheckpoint, StopSignal, StopSignals};
#[cfg(feature = "npy")]
pub use self::npy::{NpyFile, write_npy, write_pending_npy};
pub use self::pending::PendingFile;

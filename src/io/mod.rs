//! Files that all ranks read and write together.

#[cfg(feature = "npy")]
mod npy;
mod pending;
mod positioned;
mod slab;

#[cfg(feature = "npy")]
pub use self::npy::{NpyElement, NpyFile, write_npy};
pub use self::pending::PendingFile;

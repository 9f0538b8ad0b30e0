//! Files that all ranks read and write together.

mod npy;
mod pending;
mod positioned;
mod slab;

pub use self::npy::{NpyElement, NpyFile, write_npy};
pub use self::pending::PendingFile;

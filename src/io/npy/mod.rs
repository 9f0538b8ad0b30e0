//! NumPy's `.npy` files.

mod element;
mod header;
mod read;
mod write;

pub use self::read::NpyFile;
pub use self::write::{write_npy, write_pending_npy};

//! Distributed N-dimensional fields with ghost cells.

mod error;
mod layout;

pub use error::{Error, ErrorKind, Result};
pub use layout::{Index, IndexBox, Partition, StridedBox};

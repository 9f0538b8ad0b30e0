//! Distributed N-dimensional fields with ghost cells.

mod comm;
mod error;
mod layout;

pub use comm::{Communicator, Request};
pub use error::{Error, ErrorKind, Result};
pub use layout::{Index, IndexBox, StridedBox};

#[doc(hidden)]
pub mod temporary {
    use crate::{Communicator, Result};

    pub fn launch<R: Send>(
        thread_ranks: Option<usize>,
        body: &(dyn Fn(Communicator) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        crate::comm::launch(thread_ranks, body)
    }

    pub fn launch_or_exit(
        thread_ranks: Option<usize>,
        body: &(dyn Fn(Communicator) -> Result<()> + Sync),
    ) {
        crate::comm::launch_or_exit(thread_ranks, body)
    }
}

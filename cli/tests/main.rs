//! The command, as a user builds and runs it.

mod diffuse;
mod interface;
#[cfg(all(unix, feature = "mpi", feature = "gpu"))]
mod manual;
mod poisson;
mod run;
mod support;
mod vector_rows;
#[cfg(not(feature = "mpi"))]
mod without_mpi;

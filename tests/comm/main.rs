//! Communication between ranks, which are threads or MPI processes.

#[path = "../support/mpirun.rs"]
mod mpirun;

mod calls;
#[cfg(feature = "mpi")]
mod mpi;
mod suite;
mod threads;

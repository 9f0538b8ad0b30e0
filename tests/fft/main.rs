//! Fourier, sine and cosine transforms, on every back end.

#![forbid(unsafe_code)]

// This binary uses a part of it.
#[allow(dead_code)]
#[macro_use]
#[path = "../conformance/harness.rs"]
mod harness;

#[cfg(feature = "mpi")]
#[path = "../support/mpirun.rs"]
mod mpirun;
#[path = "../support/samples.rs"]
mod samples;

mod definitions;
mod direct;
mod ranks;
mod refusals;

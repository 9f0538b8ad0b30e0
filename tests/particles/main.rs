//! Particles, against lists and plain loops on the host.

#![forbid(unsafe_code)]

#[macro_use]
#[path = "../support/harness.rs"]
mod harness;

#[path = "../support/devices.rs"]
mod devices;
#[cfg(feature = "mpi")]
#[path = "../support/mpirun.rs"]
mod mpirun;
#[path = "../support/samples.rs"]
mod samples;

mod container;
mod current;
mod deposit;
mod electromagnetic;
mod interpolation;
mod kernels;
mod mistakes;
mod motion;
#[cfg(feature = "mpi")]
mod mpi;
mod particle_suite;
mod push;
mod relativistic;
mod splines;

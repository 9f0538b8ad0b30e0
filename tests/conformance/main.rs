//! One suite for every back end. [`harness`] tells how to add a case.
//!
//! Results are compared with plain sequential Rust or with theory. The binary needs nothing from
//! the source tree, so it can be copied to a machine with a GPU.

// Which also shows that the macros can be used in such a crate.
#![forbid(unsafe_code)]

#[macro_use]
#[path = "../support/harness.rs"]
mod harness;

#[path = "../support/devices.rs"]
mod devices;
#[path = "../support/halo_suite.rs"]
mod halo_suite;
#[path = "../support/mpirun.rs"]
mod mpirun;
#[path = "../support/samples.rs"]
mod samples;
#[path = "../support/traffic_suite.rs"]
mod traffic_suite;

mod atomics;
mod checks;
mod closures;
#[cfg(feature = "gpu")]
mod cuda;
mod faults;
mod field;
mod graph;
mod halo;
mod language;
#[cfg(feature = "gpu")]
mod large_arrays;
mod large_outputs;
mod launch_control;
mod profile;
mod raking;
mod random;
mod range;
mod reach;
mod reduce;
mod repeats;
mod sampling;
mod scan;
mod sort;
mod streams;
mod tasks;
mod team;

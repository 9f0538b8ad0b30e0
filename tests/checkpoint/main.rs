//! Checkpoints, stop signals, and what faults leave behind.

#[path = "../support/allocations.rs"]
mod allocations;
mod damage;
#[cfg(target_os = "linux")]
mod faults;
mod fixture;
mod folder;
mod memory;
#[path = "../support/mpirun.rs"]
mod mpirun;
mod refusals;
mod round_trip;
#[cfg(unix)]
mod signals;
mod support;

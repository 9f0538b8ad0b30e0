//! Checkpoints, stop signals, and what faults leave behind.

mod damage;
#[cfg(target_os = "linux")]
mod faults;
mod fixture;
mod folder;
mod memory;
mod refusals;
mod round_trip;
#[cfg(unix)]
mod signals;
mod support;

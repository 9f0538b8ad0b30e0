//! Layouts, fields, transforms and solvers, on every back end.

#![forbid(unsafe_code)]

#[macro_use]
#[path = "../support/harness.rs"]
mod harness;

#[cfg(feature = "mpi")]
#[path = "../support/halo_suite.rs"]
mod halo_suite;
#[cfg(feature = "mpi")]
#[path = "../support/mpirun.rs"]
mod mpirun;
#[path = "../support/samples.rs"]
mod samples;
#[cfg(feature = "mpi")]
#[path = "../support/traffic_suite.rs"]
mod traffic_suite;

mod algebra;
mod components;
mod fft;
mod in_place;
mod index_box;
mod layout_suite;
mod layouts;
#[cfg(feature = "mpi")]
mod mpi_halos;
#[cfg(feature = "mpi")]
mod mpi_layouts;
mod narrow_cells;
mod partition;
mod solver;
mod steps_suite;
mod wall_suite;
mod walls;

//! The file formats, against other projects' readers and writers, and against damage.

#[path = "../support/npy.rs"]
mod npy_bytes;

#[path = "../support/mpirun.rs"]
mod mpirun;

mod allocations;
mod checkpoint;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod clusters;
mod faults;
mod foreign;
mod mutations;
mod narrow_cells;
mod npy;
mod openpmd;
mod particle_memory;
mod readers;
mod scene;
mod species;
mod support;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod system_calls;
mod vtk;

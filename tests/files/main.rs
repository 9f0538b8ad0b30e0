//! The file formats, against other projects' readers and writers, and against damage.

#[path = "../support/npy.rs"]
mod npy_bytes;

#[path = "../support/allocations.rs"]
mod allocations;
mod faults;
mod foreign;
mod mutations;
mod npy;
mod openpmd;
mod readers;
mod scene;
mod support;
mod vtk;

//! The file formats, against other projects' readers and writers, and against damage.

#[path = "../support/npy.rs"]
mod npy_bytes;

mod faults;
mod foreign;
mod mutations;
mod npy;
mod openpmd;
mod readers;
mod scene;
mod support;
mod vtk;

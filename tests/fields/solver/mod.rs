//! Poisson's equation by every method, and conjugate gradients, on every back end.
//!
//! Kernels are slow in this profile, so the grids are small; the command's tests have large ones.

mod accuracy;
mod direct;
mod errors;
mod four_potential;
mod gradient;
mod inputs;
mod moving;
mod multigrid;
mod open;
mod ranks;
mod spectral;
mod stencils;
mod support;
mod yee;

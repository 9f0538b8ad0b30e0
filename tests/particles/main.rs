//! Particles, against lists and plain loops on the host.

#![forbid(unsafe_code)]

#[macro_use]
#[allow(dead_code)]
#[path = "../conformance/harness.rs"]
mod harness;

#[path = "../support/particle_suite.rs"]
mod particle_suite;
#[path = "../support/samples.rs"]
mod samples;

mod container;
mod deposit;
mod interpolation;
mod kernels;
mod mistakes;
mod motion;
mod splines;

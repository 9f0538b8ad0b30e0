//! Expressions, their reductions and their derivatives, against plain loops and theory.

#![forbid(unsafe_code)]

#[macro_use]
#[allow(dead_code)]
#[path = "../conformance/harness.rs"]
mod harness;

#[path = "../support/samples.rs"]
mod samples;

mod centring;
mod derivatives;
mod mistakes;
mod pointwise;
mod reductions;
mod staggered;
mod support;

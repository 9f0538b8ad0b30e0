//! Copies between layouts, balancing, comparing and printing, on every back end.

#![forbid(unsafe_code)]

// This binary uses a part of it.
#[allow(dead_code)]
#[macro_use]
#[path = "../conformance/harness.rs"]
mod harness;

#[path = "../support/layout_suite.rs"]
mod layout_suite;
#[path = "../support/samples.rs"]
mod samples;

mod balance;
mod compare;
mod copies;
mod print;
mod refusals;

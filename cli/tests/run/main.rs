//! `halofield run`, as a user runs it.

mod dumps;
mod energy;
mod loading;
mod mistakes;
mod plasma;
mod restart;
mod same_bits;
mod setups;
#[path = "../support/mod.rs"]
mod support;

//! `halofield run`, as a user runs it.

mod beams;
mod dumps;
mod electromagnetic;
mod energy;
mod folder;
mod forces;
mod loading;
mod mistakes;
mod plasma;
mod relativity;
mod restart;
mod same_bits;
mod setups;
mod start;

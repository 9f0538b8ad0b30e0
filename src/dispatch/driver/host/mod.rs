//! The host: its threads, memory, caches and vector instructions.
//!
//! It is no [`Driver`](super::Driver), since rustc compiles its kernels and a call runs them.

pub(crate) mod caches;
pub(crate) mod isa;
pub(crate) mod memory;
pub(crate) mod non_temporal;
pub(crate) mod shared;
pub(crate) mod short;
pub(crate) mod threads;

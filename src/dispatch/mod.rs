//! Runs kernels: policies, `parallel_for` and `parallel_reduce`, device memory, and the back ends.

pub(crate) mod arguments;
pub(crate) mod array;
pub(crate) mod atomic;
pub(crate) mod buffer;
pub(crate) mod capture;
pub(crate) mod closure;
pub(crate) mod copy;
pub(crate) mod cpu;
pub(crate) mod cursor;
pub(crate) mod device;
mod edge;
pub(crate) mod frame;
pub(crate) mod geometry;
pub(crate) mod ghosts;
#[cfg_attr(not(feature = "gpu"), path = "gpu/absent.rs")]
pub(crate) mod gpu;
pub(crate) mod graph;
pub(crate) mod guard;
pub(crate) mod in_flight;
pub(crate) mod kernel;
pub(crate) mod launch;
pub(crate) mod lines;
pub(crate) mod parallel;
pub(crate) mod particles;
pub(crate) mod policy;
pub(crate) mod profile;
pub(crate) mod raking;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod scatter;
pub(crate) mod sort;
pub(crate) mod stream;
pub(crate) mod task;
pub(crate) mod team;
pub(crate) mod value;
pub(crate) mod window;

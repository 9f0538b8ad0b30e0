//! The back ends on the host: `serial`, and `cpu`, which is the same work shared among threads.

mod caches;
mod copy;
mod isa;
mod lines;
mod memory;
pub(crate) mod particles;
mod private;
mod rows;
mod scan;
mod sort;
mod streaming;
mod sweep;
mod threads;
mod tiling;
mod time;

pub(crate) use caches::Caches;
pub(crate) use copy::copy;
pub(crate) use lines::CpuLines;
pub(crate) use memory::HostMemory;
pub(crate) use rows::{Rows, for_each, reduce};
pub(crate) use scan::{compact, scan};
pub(crate) use sort::{Spares, sort};

pub(crate) use threads::{Shared, Threads, share};
pub(crate) use time::{TimeTiling, Workload};

//! Takes tiles through several steps of a stencil while they are in the cache.
//!
//! Steps alternate between two arrays, as they do one by one. A step of a cell needs the last step
//! of the cells within the kernel's reach, and overwrites only what those have read. So any order
//! that keeps these needs gives the same bits, with no copy and no cell computed twice.

mod block;
mod run;
pub(crate) mod tiling;

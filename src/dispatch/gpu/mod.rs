//! The algorithms for a GPU, whatever its driver.

mod bind;
mod boxes;
pub(super) mod copy;
pub(crate) mod fused;
mod grid;
pub(super) mod in_place;
pub(super) mod lines;
pub(super) mod particles;
mod pipeline;
pub(super) mod range;
pub(super) mod reduce;
pub(super) mod rows;
pub(super) mod scan;
pub(super) mod sort;
mod wgsl;
mod windows;

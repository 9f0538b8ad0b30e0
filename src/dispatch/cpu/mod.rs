//! The algorithms for the host: `serial`, and `cpu`, which is the same work shared among threads.

mod checks;
mod components;
mod helping;
pub(super) mod in_place;
pub(super) mod lines;
mod masks;
pub(super) mod particles;
mod private;
pub(super) mod range;
pub(super) mod rows;
pub(super) mod scan;
pub(super) mod sort;
mod streaming;
mod sweep;
mod tiling;
pub(super) mod time;
mod trials;
pub(crate) mod whole_cells;

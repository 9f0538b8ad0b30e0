//! Pure geometry: indices, boxes, partitions, and who sends which box to whom.

mod index;
mod index_box;

pub use index::Index;
pub use index_box::{IndexBox, StridedBox};

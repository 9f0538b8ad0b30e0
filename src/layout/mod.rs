//! Pure geometry: indices, boxes, partitions, and who sends which box to whom.

mod cut_tree;
mod even_split;
mod halo_plan;
mod index;
mod index_box;
mod layers;
mod mesh;
mod partition;
mod plane_sums;
mod side;
mod weighted_split;
mod wide;

pub(crate) use halo_plan::{HaloPlan, Transfer};
pub use index::Index;
pub use index_box::{IndexBox, StridedBox};
pub(crate) use layers::Layers;
pub(crate) use mesh::WideMesh;
pub use mesh::{Centring, Mesh};
pub use partition::Partition;
pub(crate) use partition::WidePartition;
pub(crate) use plane_sums::PlaneSums;
pub use side::Side;
pub(crate) use side::WallSupport;
pub(crate) use wide::{AXES, Cells, WideIndex, narrowed, real_axes, widened};

//! Writing a series, each rank its own cells and particles.

mod mesh;
mod series;
mod species;
mod step;

pub use self::mesh::MeshData;
pub use self::series::Series;
pub use self::species::Motion;
pub use self::step::Step;

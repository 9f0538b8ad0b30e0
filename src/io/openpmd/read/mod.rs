//! Reading one step, whichever code wrote it. Nothing in the file is trusted.

mod component;
mod contents;
mod file;
mod mesh;
mod species;

pub use self::file::File;
pub use self::mesh::{MeshElement, MeshInfo};
pub use self::species::{SpeciesInfo, StoredParticle};

//! Reading one step, whichever code wrote it. Nothing in the file is trusted.

mod component;
mod contents;
mod file;
mod mesh;
mod particle;
mod species;
mod species_type;
mod steps;

pub use self::contents::Unreadable;
pub use self::file::File;
pub use self::mesh::{MeshElement, MeshInfo};
pub use self::particle::StoredParticle;
pub use self::species::SpeciesInfo;

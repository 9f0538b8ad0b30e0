//! What a step holds.

use super::mesh::{Mesh, MeshInfo};
use super::species::{Dialect, Species, SpeciesInfo};
use super::steps::Steps;
use crate::error::{Error, Result, bail};
use crate::io::openpmd::hdf5::{Object, Parser, printable};

/// A mesh or a species that is in a file, and cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unreadable {
    /// Its name, or `*` if the group of all meshes or of all species cannot be read.
    pub name: String,
    /// Why not, with the remedy.
    pub reason: Error,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) steps: Vec<u64>,
    pub(super) step: u64,
    pub(super) time: f64,
    /// In the same order as `meshes`.
    pub(super) mesh_infos: Vec<MeshInfo>,
    pub(super) meshes: Vec<Mesh>,
    pub(super) unreadable_meshes: Vec<Unreadable>,
    /// In the same order as `species`.
    pub(super) species_infos: Vec<SpeciesInfo>,
    pub(super) species: Vec<Species>,
    pub(super) unreadable_species: Vec<Unreadable>,
}

impl Contents {
    /// Of the step that is `wanted`, or else of the last.
    pub(super) fn of(parser: &mut Parser, root: &Object, wanted: Option<u64>) -> Result<Self> {
        let version = root.text("openPMD")?;
        if !matches!(version.split('.').next(), Some("1" | "2")) {
            bail!(InvalidInput, "it follows openPMD {version:.20?}; save it as openPMD 1.1 or 2.0");
        }
        let steps = Steps::of(root)?;
        let (step, group) = steps.open(root, wanted)?;
        let time = match group.has("time") {
            true => group.number("time")? * group.number_or("timeUnitSI", 1.0)?,
            false => 0.0,
        };
        let steps = steps.paths.into_iter().map(|(step, _)| step).collect();
        let mut contents = Self { steps, step, time, ..Self::default() };

        // What the root's attribute names may be missing, as may the attribute.
        let within =
            |attribute| root.optional_text(attribute)?.map_or(Ok(None), |at| group.member(at));
        let all = |reason| Unreadable { name: "*".into(), reason };
        if let Some(meshes) = within("meshesPath").transpose() {
            let added = meshes.and_then(|meshes| contents.add_meshes(parser, &meshes));
            contents.unreadable_meshes.extend(added.err().map(all));
        }
        if let Some(particles) = within("particlesPath").transpose() {
            let added =
                particles.and_then(|own| contents.add_species(parser, own, Dialect::of(root)?));
            contents.unreadable_species.extend(added.err().map(all));
        }
        Ok(contents)
    }

    fn add_meshes(&mut self, parser: &mut Parser, meshes: &Object) -> Result<()> {
        for (name, record) in parser.members(meshes)? {
            match record.and_then(|record| Mesh::components_of(parser, &record)) {
                Ok(components) => components.into_iter().for_each(|(info, mesh)| {
                    self.mesh_infos.push(info);
                    self.meshes.push(mesh);
                }),
                Err(reason) => self.unreadable_meshes.push(Unreadable { name, reason }),
            }
        }
        Ok(())
    }

    fn add_species(
        &mut self,
        parser: &mut Parser,
        particles: Object,
        dialect: Dialect,
    ) -> Result<()> {
        // BeamPhysics at first had no group for each species.
        let mut groups = match particles.optional_text("speciesType")? {
            Some(name) if particles.names()?.iter().any(|name| name == "position") => {
                vec![(printable(name), Ok(particles))]
            }
            _ => parser.members(&particles)?,
        };
        groups.retain(|(_, group)| !group.as_ref().is_ok_and(Object::is_dataset));
        for (name, group) in groups {
            match group.and_then(|group| Species::of(parser, &name, &group, dialect)) {
                Ok((info, species)) => {
                    self.species_infos.push(info);
                    self.species.push(species);
                }
                Err(reason) => self.unreadable_species.push(Unreadable { name, reason }),
            }
        }
        Ok(())
    }
}

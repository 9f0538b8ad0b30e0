//! Finding a step in a file, and what it holds.

use super::mesh::{Mesh, MeshInfo};
use super::species::{Species, SpeciesInfo};
use crate::error::{Result, bail};
use crate::io::openpmd::hdf5::{Object, Parser};

#[derive(Default)]
pub(super) struct Contents {
    pub(super) steps: Vec<u64>,
    pub(super) step: u64,
    pub(super) time: f64,
    /// In the same order as `meshes`.
    pub(super) mesh_infos: Vec<MeshInfo>,
    pub(super) meshes: Vec<Mesh>,
    /// The names of the meshes that are not Cartesian.
    pub(super) other_meshes: Vec<String>,
    /// In the same order as `species`.
    pub(super) species_infos: Vec<SpeciesInfo>,
    pub(super) species: Vec<Species>,
}

impl Contents {
    /// Of the step that is `wanted`, or else of the last.
    pub(super) fn of(parser: &mut Parser, root: &Object, wanted: Option<u64>) -> Result<Self> {
        let version = root.text("openPMD")?;
        if !version.starts_with("1.") {
            bail!(InvalidInput, "it follows openPMD {version:.20?}; save it as openPMD 1.0 or 1.1");
        }
        let names = root.member("data")?.map_or(Ok(Vec::new()), |data| data.group_names())?;
        let mut steps =
            Vec::from_iter(names.iter().filter_map(|name| Some((name.parse::<u64>().ok()?, name))));
        steps.sort_unstable();
        let (Some(&(first, _)), Some(&(last, _))) = (steps.first(), steps.last()) else {
            bail!(InvalidInput, "it has no step under /data; give a file that has one");
        };
        let step = wanted.unwrap_or(last);
        let name =
            steps.iter().find(|(own, _)| *own == step).map(|(_, name)| format!("data/{name}"));
        let Some(group) = name.map_or(Ok(None), |name| root.member(&name))? else {
            let count = steps.len();
            bail!(
                InvalidInput,
                "it has no step {step}; give one of its {count}, from {first} to {last}"
            );
        };

        let mut contents = Self {
            steps: steps.into_iter().map(|(step, _)| step).collect(),
            step,
            time: group.number("time")? * group.number("timeUnitSI")?,
            ..Self::default()
        };
        for record in records(parser, root, &group, "meshesPath")? {
            if record.text("geometry")? != "cartesian" {
                contents.other_meshes.push(record.name().to_owned());
                continue;
            }
            for (info, mesh) in Mesh::components_of(parser, &record)? {
                contents.mesh_infos.push(info);
                contents.meshes.push(mesh);
            }
        }
        for group in records(parser, root, &group, "particlesPath")? {
            let (info, species) = Species::of(parser, &group)?;
            contents.species_infos.push(info);
            contents.species.push(species);
        }
        Ok(contents)
    }
}

/// What is in the group of a `step` that the root's `attribute` names. Both may be missing.
fn records(
    parser: &mut Parser,
    root: &Object,
    step: &Object,
    attribute: &str,
) -> Result<Vec<Object>> {
    let group = if root.has(attribute) { step.member(root.text(attribute)?)? } else { None };
    group.map_or(Ok(Vec::new()), |group| parser.members(&group, &[]))
}

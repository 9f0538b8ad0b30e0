//! The file of one step.

use super::mesh::{Mesh, MeshData};
use super::series::{Scales, Series, check_ascii};
use super::species::{Motion, Species};
use crate::error::{Result, bail, debug_by_name};
use crate::io::openpmd::Unit;
use crate::io::openpmd::hdf5::{Arrays, Node};
use crate::io::output::{Frame, check_name, first_rows, write_planned};
use crate::io::source::{AXES, check_shift, padded};
use crate::particle::{Particle, Particles};

/// Of meshes, and of species. Far below what one group's header can list.
const MOST_RECORDS: usize = 1000;

/// What goes into the file of one step, from [`Series::step`].
#[must_use = "nothing is written until `write`"]
pub struct Step<'a> {
    series: &'a Series,
    step: u64,
    time: f64,
    dt: f64,
    momentum_time_offset: f64,
    shift: [f64; AXES],
    meshes: Vec<Mesh<'a>>,
    species: Vec<Species<'a>>,
}

debug_by_name!([] Step<'_>);

/// Where the arrays start: those of each mesh, and those of each species.
type Offsets = [Vec<Vec<u64>>; 2];

impl<'a> Step<'a> {
    pub(super) fn new(series: &'a Series, step: u64, time: f64, dt: f64) -> Self {
        let (meshes, species) = (Vec::new(), Vec::new());
        Self {
            series,
            step,
            time,
            dt,
            momentum_time_offset: 0.0,
            shift: [0.0; AXES],
            meshes,
            species,
        }
    }

    /// Adds a field of 1 to 3 dimensions at any centring, whose numbers are in `unit`.
    ///
    /// openPMD allows only ASCII letters, digits and `_` in its `name`.
    pub fn mesh(mut self, name: &str, field: &'a impl MeshData, unit: Unit) -> Self {
        self.meshes.push(Mesh::new(name, field, unit));
        self
    }

    /// Adds a species, with the `mass` and `charge` of one real particle, even if it is empty.
    ///
    /// `motion` is plain Rust, and runs on the host. Positions, momenta and weightings are saved in
    /// f64 with the ids, in the order of the ranks. The `name` is printable ASCII without `/`.
    pub fn species<P: Particle<D>, const D: usize>(
        mut self,
        name: &str,
        particles: &'a Particles<P, D>,
        mass: f64,
        charge: f64,
        motion: impl Fn(&P) -> Motion + 'a,
    ) -> Self {
        self.species.push(Species::new(name, particles, [mass, charge], motion));
        self
    }

    /// Says that the momenta are those of `offset` after the step's time, as `-dt / 2` in a leapfrog.
    pub fn momentum_time_offset(self, offset: f64) -> Self {
        Self { momentum_time_offset: offset, ..self }
    }

    /// Moves all meshes and particles by `shift` in the file. In f32, a box far from 0 can so be
    /// simulated next to it.
    pub fn shifted<const D: usize>(self, shift: [f64; D]) -> Self {
        Self { shift: padded(&shift, 0.0), ..self }
    }

    /// Writes the file, which is whole or absent. Collective.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](crate::ErrorKind::InvalidInput) if a name is not
    /// allowed, above 200 bytes or repeated, a field has more than 3 dimensions or components, or
    /// components of several shapes, a time, shift, mass or charge is not finite, a unit is not above 0,
    /// there are over 1000 meshes or species, or the ranks differ in any of this; those of
    /// [`PendingFile`](crate::io::PendingFile); and a failure of the device.
    pub fn write(self) -> Result<()> {
        let (context, path) = (&self.series.context, self.series.path(self.step));
        write_planned(context, &path, self.plan(), |file, [meshes, species]| {
            let counts = Vec::from_iter(self.species.iter().map(|species| species.owned));
            let rows = first_rows(context, &counts)?;
            for (mesh, offsets) in self.meshes.iter().zip(meshes) {
                mesh.write(file, &offsets)?;
            }
            let mut all = self.species.iter().zip(species).zip(rows);
            all.try_for_each(|((species, offsets), row)| {
                let written = species.write(file, &offsets, row, self.shift);
                file.settle(written)
            })
        })
    }

    fn plan(&self) -> Result<(Frame, Offsets)> {
        self.check()?;
        let (Series { context, scales, .. }, mut arrays) = (self.series, Arrays::new());
        let (mut meshes, mut particles, mut offsets) =
            (Node::group(), Node::group(), Offsets::default());
        for mesh in &self.meshes {
            let (node, starts) = mesh.plan(context, scales, self.shift, &mut arrays)?;
            meshes = meshes.member(&mesh.name, node);
            offsets[0].push(starts);
        }
        for species in &self.species {
            let (node, starts) =
                species.plan(context, scales, self.momentum_time_offset, &mut arrays)?;
            particles = particles.member(&species.name, node);
            offsets[1].push(starts);
        }
        let step = Node::group()
            .number("time", self.time)
            .number("dt", self.dt)
            .number("timeUnitSI", scales.time)
            .member("meshes", meshes)
            .member("particles", particles);
        let root = Node::group()
            .text("openPMD", "1.1.0")
            .number("openPMDextension", 0u32)
            .text("basePath", "/data/%T/")
            .text("meshesPath", "meshes/")
            .text("particlesPath", "particles/")
            .text("iterationEncoding", "fileBased")
            .text("iterationFormat", &self.series.pattern())
            .text("software", "halofield")
            .text("softwareVersion", env!("CARGO_PKG_VERSION"))
            .member("data", Node::group().member(&self.step.to_string(), step));
        Ok((arrays.finish(root), offsets))
    }

    fn check(&self) -> Result<()> {
        let is_word = |name: &str| name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
        let meshes = Vec::from_iter(self.meshes.iter().map(|mesh| mesh.name.as_str()));
        check_names("a mesh", &meshes, is_word, "use only letters, digits and _")?;
        let is_link = |name: &str| !name.contains('/') && !matches!(name, "." | "..");
        let species = Vec::from_iter(self.species.iter().map(|species| species.name.as_str()));
        check_names("a species", &species, is_link, "give a plain name without /")?;

        let times = [self.time, self.dt, self.momentum_time_offset];
        if !times.iter().all(|time| time.is_finite()) {
            bail!(InvalidInput, "the time, dt and offset are {times:?}; give finite ones");
        }
        check_shift(self.shift)?;
        let Scales { length, time, mass, charge } = self.series.scales;
        let units = [("length", length), ("time", time), ("mass", mass), ("charge", charge)];
        let of_meshes = self.meshes.iter().map(|mesh| (mesh.name.as_str(), mesh.unit.to_si));
        for (what, unit) in units.into_iter().chain(of_meshes) {
            if !(unit.is_finite() && unit > 0.0) {
                bail!(
                    InvalidInput,
                    "the unit of {what} is {unit} in SI; give a finite one above 0"
                );
            }
        }
        Ok(())
    }
}

fn check_names(
    what: &str,
    names: &[&str],
    is_allowed: fn(&str) -> bool,
    remedy: &str,
) -> Result<()> {
    if names.len() > MOST_RECORDS {
        let count = names.len();
        bail!(InvalidInput, "{what} is added {count} times; a file takes {MOST_RECORDS}");
    }
    for (n, name) in names.iter().enumerate() {
        check_name(what, name).and_then(|()| check_ascii(name))?;
        if !is_allowed(name) {
            bail!(InvalidInput, "{what} cannot be named {name:?}; {remedy}");
        }
        if names[..n].contains(name) {
            bail!(InvalidInput, "{what} named {name:?} is added twice; rename one");
        }
    }
    Ok(())
}

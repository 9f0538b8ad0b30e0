//! An open file.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::contents::{Contents, Unreadable};
use super::mesh::{self, Mesh, MeshElement, MeshInfo};
use super::particle::StoredParticle;
use super::species::SpeciesInfo;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::field::{Field, Layout};
use crate::io::input::{cannot_read, open_regular, rank_0_first};
use crate::io::openpmd::AXIS_NAMES;
use crate::io::openpmd::hdf5::{self, Storage};
use crate::io::source::{Grid, unpadded};
use crate::kernel::scalar::Scalar;

/// One step of an openPMD 1.0, 1.1 or 2.0 file in HDF5, open on every rank. All that it gives is in SI.
///
/// Datasets may be contiguous, compact or chunked, with deflate, shuffle and Fletcher-32, and hold
/// floats or integers in either byte order. [The module](super::super) has an example.
pub struct File {
    path: PathBuf,
    storage: Storage,
    contents: Contents,
}

impl File {
    /// The most particles that [`read_particles`](Self::read_particles) gives at once.
    pub const MOST_PARTICLES: u64 = 1 << 20;

    /// Opens the last step of the file, which in a file-based series is its only one. Collective.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) on all ranks if one cannot open the file, or if it
    /// is not openPMD in HDF5, is truncated or damaged, or exceeds a limit of `docs/files.md`.
    pub fn open(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        Self::open_together(context, path.as_ref(), None)
    }

    /// Opens one of the [`steps`](Self::steps) of a file that has several. Collective.
    ///
    /// # Errors
    /// As for [`open`](Self::open), and if there is no such step.
    pub fn open_step(context: &Context, path: impl AsRef<Path>, step: u64) -> Result<Self> {
        Self::open_together(context, path.as_ref(), Some(step))
    }

    fn open_together(context: &Context, path: &Path, step: Option<u64>) -> Result<Self> {
        let open = || open_regular(path, "one .h5 file of the series");
        let opened = rank_0_first(context.communicator(), open).and_then(|file| {
            let contents = hdf5::parse(&file, |parser, root| Contents::of(parser, &root, step))?;
            Ok(Self { path: path.to_owned(), storage: Storage::new(file), contents })
        });
        let refuse = |cause| cannot_read(path, Error::new(ErrorKind::InvalidInput, cause));
        context.communicator().agree(opened.map_err(refuse))
    }

    /// All steps in the file, in ascending order.
    pub fn steps(&self) -> &[u64] {
        &self.contents.steps
    }

    /// The step that is open.
    pub fn step(&self) -> u64 {
        self.contents.step
    }

    /// Its time, or 0 if it has none.
    pub fn time(&self) -> f64 {
        self.contents.time
    }

    /// Its Cartesian meshes by name, with an entry for each component of a vector.
    pub fn meshes(&self) -> &[MeshInfo] {
        &self.contents.mesh_infos
    }

    /// Its species, by name.
    pub fn species(&self) -> &[SpeciesInfo] {
        &self.contents.species_infos
    }

    /// The meshes that [`meshes`](Self::meshes) leaves out, such as those on other grids.
    pub fn unreadable_meshes(&self) -> &[Unreadable] {
        &self.contents.unreadable_meshes
    }

    /// The species that [`species`](Self::species) leaves out, such as those along `r`.
    pub fn unreadable_species(&self) -> &[Unreadable] {
        &self.contents.unreadable_species
    }

    /// A new field with the values of a mesh, on any layout with as many points. Collective.
    ///
    /// A field of floats takes a scalar mesh or one component, as in `"E/x"`. A field of vectors of
    /// `N` takes the first `N` of x, y and z, as in `"E"`. The axes are those of [`MeshInfo::axes`].
    /// Nothing is interpolated, whatever the layout's spacing and centring. Each rank reads its
    /// own cells, a few megabytes at a time.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](ErrorKind::InvalidInput) if there is no such mesh,
    /// the layout has another shape, a value overflows `T`, or the dataset is damaged or stored in
    /// a way that is not read; [`Io`](ErrorKind::Io) if reading fails; and those of
    /// [`Field::zeros`].
    pub fn read_mesh<T: MeshElement, const D: usize>(
        &self,
        name: &str,
        layout: &Layout<D>,
    ) -> Result<Field<T, D>> {
        let field =
            self.read_mesh_here(name, layout).map_err(|error| cannot_read(&self.path, error));
        layout.context().communicator().agree(field)
    }

    fn read_mesh_here<T: MeshElement, const D: usize>(
        &self,
        name: &str,
        layout: &Layout<D>,
    ) -> Result<Field<T, D>> {
        let grid = Grid::of(layout)?;
        let components =
            self.components(name, T::IS_VECTOR.then(|| T::TYPE.scalar_count()), &grid)?;
        let (mut field, mut values) = (Field::zeros(layout)?, Vec::new());
        mesh::read(&self.storage, &components, grid.owned, &mut |cells, numbers| {
            values.clear();
            for &number in numbers {
                let value = T::Component::of(number);
                if number.is_finite() && !f64::of(value).is_finite() {
                    bail!(
                        InvalidInput,
                        "{name:?} holds {number:e}, which overflows f32; read it as f64"
                    );
                }
                values.push(value);
            }
            field.copy_from_slice(unpadded(cells), bytemuck::cast_slice(&values))
        })?;
        Ok(field)
    }

    /// The arrays for a field of scalars, or of vectors of a `length`.
    fn components(&self, name: &str, length: Option<usize>, grid: &Grid) -> Result<Vec<&Mesh>> {
        check_readable(name.split('/').next().unwrap_or_default(), self.unreadable_meshes())?;
        let names = match length {
            None => vec![name.to_owned()],
            Some(length @ 1..=3) => {
                AXIS_NAMES.map(|axis| format!("{name}/{axis}"))[..length].to_vec()
            }
            Some(length) => bail!(InvalidInput, "a mesh has 1 to 3 components, not {length}"),
        };
        let points = &grid.points[..grid.dimensions];
        let components = names.iter().map(|name| {
            let at = find("mesh", name, self.meshes().iter().map(|info| &info.name))?;
            let MeshInfo { shape, axes, .. } = &self.meshes()[at];
            if shape != points {
                bail!(
                    InvalidInput,
                    "{name:?} has {shape:?} points along {axes:?}, and the layout has {points:?}; \
                     build the layout from its shape"
                );
            }
            Ok(&self.contents.meshes[at])
        });
        components.collect()
    }

    /// Some `rows` of a species, out of its [`count`](SpeciesInfo::count). It does not communicate,
    /// so each rank may read its share in batches.
    ///
    /// # Errors
    /// On this rank alone: [`InvalidInput`](ErrorKind::InvalidInput) if there is no such species,
    /// the rows are not among its own or are more than [`MOST_PARTICLES`](Self::MOST_PARTICLES), or
    /// a dataset is damaged or stored in a way that is not read; [`Io`](ErrorKind::Io) if reading
    /// fails.
    pub fn read_particles(&self, species: &str, rows: Range<u64>) -> Result<Vec<StoredParticle>> {
        let read = || {
            check_readable(species, self.unreadable_species())?;
            let at = find("species", species, self.species().iter().map(|info| &info.name))?;
            let (count, most) = (self.species()[at].count, Self::MOST_PARTICLES);
            if rows.start > rows.end || rows.end > count {
                bail!(InvalidInput, "{species:?} has the rows 0..{count}, and not {rows:?}");
            }
            if rows.end - rows.start > most {
                bail!(InvalidInput, "the rows {rows:?} are more than {most}; read them in batches");
            }
            self.contents.species[at].read(&self.storage, rows.clone())
        };
        read().map_err(|error| cannot_read(&self.path, error))
    }
}

fn check_readable(name: &str, unreadable: &[Unreadable]) -> Result<()> {
    let found = unreadable.iter().find(|own| own.name == name || own.name == "*");
    found.map_or(Ok(()), |own| Err(own.reason.clone()))
}

fn find<'a>(
    what: &str,
    name: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<usize> {
    names.clone().position(|own| own == name).ok_or_else(|| {
        let some = Vec::from_iter(names.take(20));
        error!(InvalidInput, "it has no {what} {name:?}; it has {some:?}")
    })
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step {} of {}", self.step(), self.path.display())
    }
}

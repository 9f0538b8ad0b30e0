//! Reading a checkpoint.

use std::path::{Path, PathBuf};

use std::any::type_name;

use num_traits::AsPrimitive;

use super::cells::{self, Source};
use super::item::{Attribute, Axis, Content, Item, Numbers, check_same_axes};
use super::records::Record;
use super::verify::WholeFile;
use super::write::check_same_ranks;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::field::Field;
use crate::io::positioned::read_at;
use crate::kernel::value::CellValue;
use crate::layout::IndexBox;
use crate::particle::saved::Saved;
use crate::particle::{Particle, Particles};

/// The most names that an error lists.
const LISTED: usize = 20;

/// A checkpoint that is open on every rank, and has been found whole.
/// [`Checkpoints`](super::Checkpoints) finds the newest, and has an example.
#[derive(Debug)]
pub struct Checkpoint {
    context: Context,
    path: PathBuf,
    whole: WholeFile,
    passed_over: Vec<Error>,
}

impl Checkpoint {
    /// Opens one file, whatever its name, and checks every byte of it. Collective.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](ErrorKind::InvalidInput) if it is damaged,
    /// [`Unsupported`](ErrorKind::Unsupported) if it has a later format version, and
    /// [`Io`](ErrorKind::Io) if it is missing or the system refuses to read it.
    pub fn open(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let whole = WholeFile::open(context.communicator(), &path).map_err(|error| {
            let path = path.display();
            match error.kind() {
                ErrorKind::InvalidInput => error.context(format_args!("{path} is damaged")),
                _ => error.context(format_args!("cannot read {path}")),
            }
        })?;
        Ok(Self { context: context.clone(), path, whole, passed_over: Vec::new() })
    }

    pub(super) fn after_passing_over(self, passed_over: Vec<Error>) -> Self {
        Self { passed_over, ..self }
    }

    /// The step that it was created with.
    pub fn step(&self) -> u64 {
        self.whole.header.step
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For each newer checkpoint that was passed over, from the newest, an error that names the
    /// file and its damage.
    pub fn passed_over(&self) -> &[Error] {
        &self.passed_over
    }

    /// The names of its fields, species and states, in the order in which they were saved.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.whole.items.iter().map(|item| &*item.name)
    }

    /// The bytes that were saved as state. It does not communicate.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if it has no state of this name, and
    /// [`Io`](ErrorKind::Io), on this rank alone, if reading fails.
    pub fn state(&self, name: &str) -> Result<Vec<u8>> {
        let read = self.item(name).and_then(|item| {
            let Content::State { bytes } = item.content else { return Err(is_not(item, "state")) };
            let mut state = vec![0; bytes as usize];
            self.source(item)(0, &mut state).map(|()| state)
        });
        read.map_err(|error| self.cannot_load(name, error))
    }

    /// Sets the values of `field`, which may have any cuts, ghost width and device. Collective.
    /// It keeps its walls and its time, and its ghosts become stale.
    ///
    /// # Errors
    /// The same on all ranks. [`InvalidInput`](ErrorKind::InvalidInput), with nothing changed, if
    /// there is no field of this name, or it had another element, mesh, centring or periodic axes.
    /// Also if reading or the device fails, which may leave some of the values set.
    pub fn read_field<T: CellValue, const D: usize>(
        &self,
        name: &str,
        field: &mut Field<T, D>,
    ) -> Result<()> {
        let layout = field.layout().clone();
        let (axes, element) = (Axis::all_of(&layout), Numbers::of::<T>());
        let mut unpack = |cells: IndexBox<D>, from: &[u8]| {
            let mut numbers =
                bytemuck::cast_slice::<_, T::Bits>(from).iter().map(|bits| bits.as_());
            if let Some(number) = numbers.find(|&number| !T::TYPE.allows(number)) {
                bail!(InvalidInput, "it holds {number}, which {} cannot be", type_name::<T>());
            }
            // SAFETY: the field is borrowed exclusively.
            unsafe { field.storage.write_owned(cells.widen(), from) }
        };
        let read = self.field(name, layout.context(), &axes, element, &mut |source| {
            cells::read(&layout, size_of::<T>(), source, &mut unpack)
        });
        read.map_err(|error| self.cannot_load(name, error))
    }

    /// Replaces all of `particles`, their next id and their counts of absorbed ones. Collective.
    ///
    /// Each rank reads a share, a few megabytes at a time, and sends them to their owners. The
    /// conditions at the faces stay as they are, and are applied. Attributes are matched by name.
    ///
    /// # Errors
    /// The same on all ranks. [`InvalidInput`](ErrorKind::InvalidInput), with nothing changed, if
    /// there is no species of this name, or it had other attributes, or another mesh or periodic
    /// axes. Also if they do not fit in memory, or reading or the device fails, which may leave the
    /// species empty.
    pub fn read_particles<P: Particle<D>, const D: usize>(
        &self,
        name: &str,
        particles: &mut Particles<P, D>,
    ) -> Result<()> {
        let layout = particles.layout().clone();
        self.species(name, layout.context(), &Axis::all_of(&layout), particles.saved_mut())
            .map_err(|error| self.cannot_load(name, error))
    }

    fn field(
        &self,
        name: &str,
        owner: &Context,
        given_axes: &[Axis],
        given: Numbers,
        read: &mut dyn FnMut(Source) -> Result<()>,
    ) -> Result<()> {
        let checked = check_same_ranks(&self.context, owner).and(self.item(name)).and_then(|item| {
            let Content::Field { axes, element } = &item.content else {
                return Err(is_not(item, "a field"));
            };
            if *element != given {
                bail!(
                    InvalidInput,
                    "it was saved as {element}, but the field holds {given}; load it into a field \
                     of its own type"
                );
            }
            check_same_axes(axes, given_axes).map(|()| item)
        });
        let ranks = self.context.communicator();
        let item = ranks.agree_on(format_args!("loads the field {name:?}"), checked)?;
        ranks.agree(read(&self.source(item)))
    }

    fn species(
        &self,
        name: &str,
        owner: &Context,
        given_axes: &[Axis],
        species: &mut dyn Saved,
    ) -> Result<()> {
        let checked =
            check_same_ranks(&self.context, owner).and(self.item(name)).and_then(|item| {
                let Content::Particles { axes, counts, attributes } = &item.content else {
                    return Err(is_not(item, "a species of particles"));
                };
                check_same_axes(axes, given_axes)?;
                Ok((item, counts, Record::new(attributes, &Attribute::all_of(species))?))
            });
        let ranks = self.context.communicator();
        let (item, counts, record) =
            ranks.agree_on(format_args!("loads the particles {name:?}"), checked)?;
        record.read(species, counts, &self.source(item))
    }

    fn item(&self, name: &str) -> Result<&Item> {
        self.whole.items.iter().find(|item| item.name == name).ok_or_else(|| {
            let names = Vec::from_iter(self.names().take(LISTED));
            let more = if self.whole.items.len() > LISTED { " and more" } else { "" };
            error!(InvalidInput, "it has nothing of that name, only {names:?}{more}")
        })
    }

    fn source(&self, item: &Item) -> impl Fn(u64, &mut [u8]) -> Result<()> {
        |offset, bytes| Ok(read_at(&self.whole.file, item.offset + offset, bytes)?)
    }

    fn cannot_load(&self, name: &str, error: Error) -> Error {
        error.context(format_args!("cannot load {name:?} from {}", self.path.display()))
    }
}

fn is_not(item: &Item, wanted: &str) -> Error {
    error!(InvalidInput, "it is {}, not {wanted}", item.content.kind())
}

//! Writing a checkpoint.

use std::collections::HashSet;

use super::cells::{self, Sink};
use super::checksum::share_of;
use super::folder::{Folder, PARTIAL_PREFIX};
use super::header::{HEADER_BYTES, Header};
use super::item::{Attribute, Axis, Content, Numbers};
use super::records::Record;
use super::signals::survive_file_size_limit;
use super::store::on_rank_0;
use super::table;
use super::verify::WholeFile;
use crate::context::Context;
use crate::error::{Error, Result, bail, error};
use crate::field::Field;
use crate::io::pending::PendingFile;
use crate::kernel::value::CellValue;
use crate::layout::IndexBox;
use crate::particle::saved::Saved;
use crate::particle::{Particle, Particles};

/// A checkpoint that is being written. [`Checkpoints`](super::Checkpoints) starts one, and has an
/// example.
///
/// Each call writes its data at once, a few megabytes at a time, to a hidden file that dropping
/// removes. A name is any text of 1 to 255 bytes.
///
/// # Errors
/// Every call gives the same error on all ranks: [`InvalidInput`](crate::ErrorKind::InvalidInput)
/// if they gave different arguments, the name is taken, the data are on other ranks than the
/// folder's, or a limit of the format is passed; [`Io`](crate::ErrorKind::Io) if the system refuses,
/// as when the disk is full. After an error the checkpoint cannot be committed.
#[derive(Debug)]
#[must_use = "the checkpoint is removed unless it is committed"]
pub struct PendingCheckpoint {
    context: Context,
    folder: Folder,
    step: u64,
    file: PendingFile,
    names: HashSet<String>,
    table: Vec<u8>,
    /// Where the next item's data go.
    end: u64,
    failure: Option<Error>,
}

impl PendingCheckpoint {
    pub(super) fn create(context: &Context, folder: Folder, step: u64) -> Result<Self> {
        survive_file_size_limit();
        Ok(Self {
            file: PendingFile::with_prefix(context, &folder.path_of(step), PARTIAL_PREFIX)?,
            context: context.clone(),
            folder,
            step,
            names: HashSet::new(),
            table: Vec::new(),
            end: HEADER_BYTES as u64,
            failure: None,
        })
    }

    /// Saves a field's values, without its ghosts, walls and time. Collective.
    ///
    /// # Errors
    /// Those of [every call](Self#errors), and a failure of the device or of an earlier kernel.
    pub fn field<T: CellValue, const D: usize>(
        &mut self,
        name: &str,
        field: &Field<T, D>,
    ) -> Result<()> {
        let layout = field.layout();
        let content = Content::Field { axes: Axis::all_of(layout), element: Numbers::of::<T>() };
        self.add(name, layout.context(), &content, &|sink| {
            let pack = &mut |cells: IndexBox<D>, to: &mut [u8]| {
                field.storage.read_owned(cells.widen(), to)
            };
            cells::write(layout, size_of::<T>(), pack, sink)
        })
    }

    /// Saves a species with its ids, its next id and its counts of absorbed particles, but not the
    /// conditions at its faces. Collective.
    ///
    /// # Errors
    /// Those of [every call](Self#errors), a position that is not finite, and a failure of the
    /// device or of an earlier kernel.
    pub fn particles<P: Particle<D>, const D: usize>(
        &mut self,
        name: &str,
        particles: &Particles<P, D>,
    ) -> Result<()> {
        let layout = particles.layout();
        self.species(name, layout.context(), Axis::all_of(layout), particles.saved())
    }

    /// Saves the `bytes` of rank 0, up to 1 GiB. What the others pass is ignored. Collective.
    ///
    /// # Errors
    /// Those of [every call](Self#errors).
    pub fn state(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let (bytes, context) = (bytes.as_ref(), self.context.clone());
        let length = context.communicator().all_reduce(bytes.len() as u64, |first, _| first)?;
        self.add(name, &context, &Content::State { bytes: length }, &|sink| {
            if context.rank() == 0 { sink(0, bytes) } else { Ok(()) }
        })
    }

    /// Waits until all of it is on the disk, reads it back, gives it its name, and only then removes
    /// all but the last two checkpoints. Collective.
    ///
    /// # Errors
    /// On all ranks, if an earlier call has failed, the system refuses, or the file does not read
    /// back whole. The older checkpoints are kept then.
    pub fn commit(self) -> Result<()> {
        let Self { context, folder, step, mut file, names, table, end, failure } = self;
        if let Some(failure) = failure {
            return Err(failure.context("an incomplete checkpoint cannot be committed"));
        }
        on_rank_0(&context, || {
            file.write_at(end, &table)?;
            file.write_at(0, &Header::new(step, end, &table, names.len()).encode())
        })?;
        PendingFile::commit_if(vec![file], &|written| {
            WholeFile::open(context.communicator(), written).map(drop).map_err(|cause| {
                error!(
                    Io,
                    "cannot write {}: it does not read back whole, as {cause}; check the file \
                     system, or choose another folder",
                    folder.path_of(step).display()
                )
            })
        })?;
        on_rank_0(&context, || folder.prune())
    }

    fn species(
        &mut self,
        name: &str,
        owner: &Context,
        axes: Vec<Axis>,
        species: &dyn Saved,
    ) -> Result<()> {
        let owned = self.context.communicator().all_gather(&[species.owned() as u64])?.concat();
        let before = owned[..self.context.rank()].iter().sum();
        let (counts, attributes) = (species.counts(), Attribute::all_of(species));
        let record = Record::new(&attributes, &attributes);
        self.add(name, owner, &Content::Particles { axes, counts, attributes }, &|sink| {
            record.as_ref().map_err(Error::clone)?.write(species, before, sink)
        })
    }

    /// Adds an item, of which `write` gives this rank's part.
    fn add(
        &mut self,
        name: &str,
        owner: &Context,
        content: &Content,
        write: &dyn Fn(Sink) -> Result<()>,
    ) -> Result<()> {
        let ranks = self.context.communicator().clone();
        let mut attempt = || {
            let checked = self.check(name, owner, content);
            ranks.agree_on(format_args!("saves {name:?} as {content:?}"), checked)?;
            let (bytes, mut share) = (content.bytes().expect("it has been checked"), 0);
            let written = write(&mut |offset, piece| {
                share ^= share_of(piece, bytes - offset - piece.len() as u64);
                self.file.write_at(self.end + offset, piece)?;
                self.file.start_flushing(self.end + offset, piece.len());
                Ok(())
            });
            self.file.settle(written)?;
            let checksum = ranks.all_reduce(share, |left, right| left ^ right)?;
            self.table.extend(table::encode(name, content, checksum)?);
            self.names.insert(name.to_owned());
            self.end += bytes;
            Ok(())
        };
        attempt().map_err(|error: Error| {
            let error = error.context(format_args!("cannot save {name:?}"));
            self.failure.get_or_insert_with(|| error.clone());
            error
        })
    }

    fn check(&self, name: &str, owner: &Context, content: &Content) -> Result<()> {
        check_same_ranks(&self.context, owner)?;
        if self.names.contains(name) {
            bail!(InvalidInput, "the checkpoint has that name already; give each item its own");
        }
        let bytes = self.table.len() + table::encode(name, content, 0)?.len();
        table::check_size(bytes as u64, self.names.len() as u64 + 1)
    }
}

pub(super) fn check_same_ranks(own: &Context, other: &Context) -> Result<()> {
    if !own.communicator().is_same(other.communicator()) {
        bail!(
            InvalidInput,
            "it is on another communicator than the checkpoint; open that with the layout's context"
        );
    }
    Ok(())
}

//! A file of particles, which rank 0 reads a batch at a time.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use halofield::io::openpmd::is_hdf5;
use halofield::{Context, Error, Result};

use super::deck::{Deck, MOST_PARTICLES, Species};
use super::stored_species::StoredSpecies;
use super::table::{Row, Table};
use crate::{bad_input, console};

const BATCH: u64 = 1 << 17;

pub(super) struct ParticleFile {
    path: PathBuf,
    count: u64,
    has_weights: bool,
    reader: Reader,
}

enum Reader {
    /// On rank 0.
    Table(Option<Table>),
    OpenPmd(Box<StoredSpecies>),
}

impl ParticleFile {
    /// Collective.
    pub(super) fn open(
        context: &Context,
        path: &Path,
        deck: &Deck,
        species: &Species,
    ) -> Result<Self> {
        let (all, is_first) = (context.communicator(), context.rank() == 0);
        let is_shared = deck.species.iter().filter(|other| other.file == species.file).count() > 1;
        let (count, has_weights, reader) = if all
            .all_reduce(u8::from(is_first && is_hdf5(path)), u8::max)?
            == 1
        {
            let stored =
                StoredSpecies::open(context, path, species, deck.domain.axes(), is_shared)?;
            (stored.count(), true, Reader::OpenPmd(Box::new(stored)))
        } else {
            let table = is_first.then(|| Table::open(path, deck.domain.axes())).transpose();
            let table = all.agree(table.map_err(bad_input))?;
            if is_shared {
                return Err(bad_input(format_args!(
                    "{} would fill several species, but a table holds one; give each species a \
                     `file` of its own in the deck",
                    path.display()
                )));
            }
            table.iter().flat_map(Table::warnings).for_each(|text| console::warn(context, text));
            let facts = table.iter().flat_map(|table| [table.count(), table.has_weights().into()]);
            let facts = all.broadcast(0, facts.collect())?;
            (facts[0], facts[1] != 0, Reader::Table(table))
        };
        if count > MOST_PARTICLES as u64 {
            return Err(bad_input(format_args!(
                "{} has over {MOST_PARTICLES} particles",
                path.display()
            )));
        }
        Ok(Self { path: path.to_owned(), count, has_weights, reader })
    }

    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn has_weights(&self) -> bool {
        self.has_weights
    }

    /// All ranks call `take` equally often, and all but rank 0 with no rows. Collective.
    pub(super) fn read(
        &self,
        context: &Context,
        take: &mut dyn FnMut(&[Row]) -> Result<()>,
    ) -> Result<()> {
        let all = context.communicator();
        let mut lines = all.agree(match &self.reader {
            Reader::Table(Some(table)) => table.rows().map(Some).map_err(bad_input),
            _ => Ok(None),
        })?;
        for start in (0..self.count).step_by(BATCH as usize) {
            let batch = match &self.reader {
                Reader::OpenPmd(stored) if context.rank() == 0 => {
                    stored.rows(start..self.count.min(start + BATCH))
                }
                _ => lines
                    .iter_mut()
                    .flatten()
                    .take(BATCH as usize)
                    .collect::<Result<_, _>>()
                    .map_err(bad_input),
            };
            all.agree(take(&all.agree(batch)?))?;
        }
        Ok(())
    }

    pub(super) fn error(&self, row: &Row, message: impl Display) -> Error {
        let unit = if matches!(self.reader, Reader::Table(_)) { "line" } else { "particle" };
        bad_input(format_args!("{}, {unit} {}: {message}", self.path.display(), row.line))
    }
}

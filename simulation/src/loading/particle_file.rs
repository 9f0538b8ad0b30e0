//! A file of particles, which rank 0 reads a batch at a time.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use halofield::io::openpmd::is_hdf5;
use halofield::{Context, Error, Result};

use crate::deck::{MOST_PARTICLES, Species, proper_velocity};
use crate::loading::stored_species::StoredSpecies;
use crate::loading::table::{Row, Table};
use crate::{Setup, bad_input};

pub(crate) const BATCH: u64 = 1 << 17;

pub(crate) struct ParticleFile {
    path: PathBuf,
    count: u64,
    has_weights: bool,
    reader: Reader,
    slowness: f64,
    is_mobile: bool,
}

enum Reader {
    /// On rank 0.
    Table(Option<Table>),
    OpenPmd(Box<StoredSpecies>),
}

impl ParticleFile {
    /// Collective.
    pub(crate) fn open(setup: Setup, path: &Path, species: &Species) -> Result<Self> {
        let Setup { context, deck, .. } = setup;
        let all = context.communicator();
        let is_first = context.rank() == 0;
        let is_shared = deck.species.iter().filter(|other| other.file == species.file).count() > 1;
        let (count, has_weights, reader) =
            if all.all_reduce(u8::from(is_first && is_hdf5(path)), u8::max)? == 1 {
                let stored = StoredSpecies::open(setup, path, species, is_shared)?;
                (stored.count(), stored.has_weights(), Reader::OpenPmd(Box::new(stored)))
            } else {
                let open = || Table::open(path, deck.domain.axes());
                let table =
                    is_first.then(|| open().map_err(|fault| other_format(path).unwrap_or(fault)));
                let table = table.transpose();
                let table = all.agree(table.map_err(bad_input))?;
                if is_shared {
                    return Err(bad_input(format_args!(
                        "{} would fill several species, but a table holds one; give each species a \
                     `file` of its own in the deck",
                        path.display()
                    )));
                }
                table.iter().flat_map(Table::warnings).for_each(|text| setup.warn_once(text));
                let facts =
                    table.iter().flat_map(|table| [table.count(), table.has_weights().into()]);
                let facts = all.broadcast(0, facts.collect())?;
                (facts[0], facts[1] != 0, Reader::Table(table))
            };
        if count > MOST_PARTICLES as u64 {
            return Err(bad_input(format_args!(
                "{} has over {MOST_PARTICLES} particles",
                path.display()
            )));
        }
        Ok(Self {
            path: path.to_owned(),
            count,
            has_weights,
            reader,
            slowness: deck.slowness(),
            is_mobile: species.is_mobile,
        })
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn has_weights(&self) -> bool {
        self.has_weights
    }

    /// All ranks call `take` equally often, and all but rank 0 with no rows. Their velocities are γv. Collective.
    pub(crate) fn read(
        &self,
        context: &Context,
        take: &mut dyn FnMut(&[Row]) -> Result<()>,
    ) -> Result<()> {
        let all = context.communicator();
        let mut lines = all.agree(match &self.reader {
            Reader::Table(Some(table)) => table.rows().map(Some).map_err(bad_input),
            _ => Ok(None),
        })?;
        let in_file = match &self.reader {
            Reader::OpenPmd(stored) => stored.count_in_file(),
            Reader::Table(_) => self.count,
        };
        for start in (0..in_file).step_by(BATCH as usize) {
            let batch = match &self.reader {
                Reader::OpenPmd(stored) => stored.rows(start..in_file.min(start + BATCH)),
                Reader::Table(_) => lines
                    .iter_mut()
                    .flatten()
                    .take(BATCH as usize)
                    .collect::<Result<_, _>>()
                    .map_err(bad_input),
            };
            let batch = batch.and_then(|rows| {
                rows.into_iter().map(|row| self.moving(row)).collect::<Result<Vec<_>>>()
            });
            all.agree(take(&all.agree(batch)?))?;
        }
        Ok(())
    }

    /// A table has v, and openPMD the momentum.
    fn moving(&self, row: Row) -> Result<Row> {
        let velocity = match self.reader {
            _ if !self.is_mobile => [0.0; 3],
            Reader::OpenPmd(_) => row.velocity,
            Reader::Table(_) => proper_velocity(row.velocity, self.slowness)
                .map_err(|cause| self.error(&row, cause + "; a table holds v, and not γv"))?,
        };
        Ok(Row { velocity, ..row })
    }

    pub(crate) fn error(&self, row: &Row, message: impl Display) -> Error {
        let unit = if matches!(self.reader, Reader::Table(_)) { "line" } else { "particle" };
        bad_input(format_args!("{}, {unit} {}: {message}", self.path.display(), row.line))
    }
}

/// Advice for a file that is no table, and by its name was never meant as one.
fn other_format(path: &Path) -> Option<String> {
    let shown = path.display();
    let to_convert = |format: &str| {
        let converted = path.with_extension("h5");
        format!(
            "it is openPMD in {format}, which is not read; convert it with `openpmd-pipe --infile \
             {shown} --outfile {}`",
            converted.display()
        )
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_pattern = || path.file_name().is_some_and(|name| name.to_string_lossy().contains('%'));
    let cause = match (path.exists(), &*extension) {
        (false, _) if is_pattern() => "it stands for a series; give the file of one step".into(),
        (false, _) => return None,
        (_, "pmd") => "it stands for a series; give the file of one step".into(),
        (_, "bp" | "bp4" | "bp5" | "sst") => to_convert("ADIOS2"),
        _ if path.join("md.idx").exists() => to_convert("ADIOS2"),
        (_, "json") => to_convert("JSON"),
        (_, "toml") => to_convert("TOML"),
        (_, "h5" | "hdf5") => "it lacks HDF5's signature; copy or write it again".into(),
        (_, "vtp" | "vtu" | "vtk" | "pvd") => {
            "it is VTK, which is not read; give an openPMD dump, or save it as a table".into()
        }
        (_, "npy" | "npz") => {
            "it is NumPy's format, which is not read; save it with `numpy.savetxt`".into()
        }
        (_, "sdds") => "it is SDDS, which is not read; make it a table with `sdds2stream`".into(),
        (_, "gz" | "bz2" | "xz" | "zst" | "zip") => "it is compressed; unpack it first".into(),
        _ => return None,
    };
    Some(format!("{shown}: {cause}"))
}

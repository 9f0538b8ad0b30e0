//! A species of an openPMD file, as the rows of a table.

use std::ops::Range;
use std::path::Path;

use halofield::io::openpmd::{File, SpeciesInfo, StoredParticle};
use halofield::{Context, Result};

use super::deck::Species;
use super::table::Row;
use crate::notation::counted;
use crate::{bad_input, console};

pub(super) struct StoredSpecies {
    file: File,
    /// The file and the species, for messages.
    place: String,
    info: SpeciesInfo,
    /// For a file that has none.
    mass: f64,
    /// The file's axis and sign for each of ours.
    axes: [(usize, f64); 3],
}

impl StoredSpecies {
    /// Takes the species of the deck's name, or else the only one unless the file `is_shared` by
    /// several. Collective.
    pub(super) fn open(
        context: &Context,
        path: &Path,
        species: &Species,
        axes: usize,
        is_shared: bool,
    ) -> Result<Self> {
        let (file, path) = (File::open(context, path)?, path.display());
        let is_named =
            |info: &&SpeciesInfo| [&species.name, &species.name_in_files].contains(&&info.name);
        let only = file.species().first().filter(|_| file.species().len() == 1 && !is_shared);
        let Some(info) = file.species().iter().find(is_named).or(only).cloned() else {
            let names: Vec<_> = file.species().iter().take(20).map(|info| &info.name).collect();
            return Err(bad_input(format_args!(
                "{path} has no species `{}`, but {names:?}; give the deck's species one of those names",
                species.name
            )));
        };
        let place = format!("{path}, species {:?}", info.name);
        // Both turns keep the handedness, which a magnetic field depends on.
        let (axes, turn) = match (axes, info.axes) {
            (1, [false, false, true]) => ([(2, 1.0), (0, 1.0), (1, 1.0)], Some("z, x and y")),
            (2, [true, false, true]) => ([(0, 1.0), (2, 1.0), (1, -1.0)], Some("x, z and -y")),
            (_, has) if has[..axes] == [true; 3][..axes] => ([(0, 1.0), (1, 1.0), (2, 1.0)], None),
            _ => {
                let dimensions = counted(axes, "dimension");
                return Err(bad_input(format_args!(
                    "{place}: it lacks a coordinate of a run in {dimensions}"
                )));
            }
        };
        if let Some(turn) = turn {
            console::warn(context, &format!("{place}: its {turn} become x, y and z"));
        }
        let first =
            context.communicator().agree(file.read_particles(&info.name, 0..info.count.min(1)))?;
        for particle in first {
            for (name, own, decks) in
                [("mass", particle.mass, species.mass), ("charge", particle.charge, species.charge)]
            {
                if let Some(own) = own.filter(|own| (own - decks).abs() > 1e-6 * decks.abs()) {
                    console::warn(
                        context,
                        &format!(
                            "{place}: its {name} is {own:?}, but the run takes the deck's, {decks:?}; check `units`"
                        ),
                    );
                }
            }
        }
        Ok(Self { file, place, info, mass: species.mass, axes })
    }

    pub(super) fn count(&self) -> u64 {
        self.info.count
    }

    pub(super) fn rows(&self, numbers: Range<u64>) -> Result<Vec<Row>> {
        let particles = self.file.read_particles(&self.info.name, numbers.clone())?;
        particles.iter().zip(numbers).map(|(particle, number)| self.row(particle, number)).collect()
    }

    fn row(&self, particle: &StoredParticle, number: u64) -> Result<Row> {
        let (mass, weight) = (particle.mass.unwrap_or(self.mass), particle.weighting);
        let position = self.axes.map(|(axis, sign)| sign * particle.position[axis]);
        let velocity = self.axes.map(|(axis, sign)| sign * particle.momentum[axis] / mass);
        if weight < 0.0 || !position.iter().chain(&velocity).chain([&weight]).all(|x| x.is_finite())
        {
            return Err(bad_input(format_args!(
                "{}, particle {number}: it is at {position:?} with the velocity {velocity:?} and \
                 the weight {weight:?}; all must be finite, and the weight not negative",
                self.place
            )));
        }
        Ok(Row { line: number, position, velocity, weight })
    }
}

//! `energy.csv` and `species.csv`.

use std::fmt::Write as _;
use std::path::Path;

use halofield::{Complex, Result};
use halofield_simulation::{Diagnostics, FieldMeasures, LightMeasures, Moments, SpeciesMeasures};

use super::folder::{ENERGY, SPECIES};
use super::table::{Row, Table};

const ENERGY_COLUMNS: &str = "step,time,particles,ex_sq,ey_sq,ez_sq,ex_max,ey_max,ez_max,field_energy,\
                      kinetic_energy,mode_re,mode_im";

/// What an electromagnetic run adds to those.
const LIGHT_COLUMNS: &str = ",magnetic_energy,gauss_error";

const SPECIES_COLUMNS: &str = "step,time,species,particles,total,kinetic_energy";

/// What follows those, with a column for each axis.
const MOMENTS: [&str; 5] = ["mean", "rms", "emittance", "momentum", "momentum_spread"];

/// Those of the two files' rows, up to some step.
pub(super) type Checksums<C = u32> = [C; 2];

/// Only rank 0 has them.
pub(super) struct Tables {
    pub(super) energy: Table<Diagnostics>,
    pub(super) species: Table<SpeciesMeasures>,
}

impl Tables {
    /// Makes those that the `folder` lacks, and changes nothing in them.
    pub(super) fn open(folder: &Path, has_light: bool) -> Result<Self> {
        let of_energy = [ENERGY_COLUMNS, if has_light { LIGHT_COLUMNS } else { "" }].concat();
        let by_axis = MOMENTS.map(|name| format!(",{name}_x,{name}_y,{name}_z")).concat();
        Ok(Self {
            energy: Table::open(&folder.join(ENERGY), of_energy)?,
            species: Table::open(&folder.join(SPECIES), format!("{SPECIES_COLUMNS}{by_axis}"))?,
        })
    }

    pub(super) fn clear(&mut self) -> Result<()> {
        self.energy.clear().and_then(|()| self.species.clear())
    }

    /// Keeps the rows up to `step`, and names the files that lack some. Neither is cut unless both can be.
    pub(super) fn resume(
        &mut self,
        step: u64,
        [energy, species]: Checksums<Option<u32>>,
    ) -> Result<Vec<&'static str>> {
        let kept = (self.energy.survey(step, energy)?, self.species.survey(step, species)?);
        // Those of a run of the first release begin at its first restart.
        let has_species = species.is_none_or(|checksum| kept.1.has(checksum));
        let are_whole = [self.energy.resume(kept.0)?, self.species.resume(kept.1)? || has_species];
        Ok([ENERGY, SPECIES]
            .into_iter()
            .zip(are_whole)
            .filter(|own| !own.1)
            .map(|own| own.0)
            .collect())
    }

    pub(super) fn append(&mut self, row: Diagnostics, species: &[SpeciesMeasures]) -> Result<()> {
        self.energy.append(&[row]).and_then(|()| self.species.append(species))
    }

    pub(super) fn check(&mut self) -> Result<()> {
        self.energy.check().and_then(|()| self.species.check())
    }

    /// Waits until the rows are on the disk.
    pub(super) fn sync(&self) -> Result<Checksums> {
        Ok([self.energy.sync()?, self.species.sync()?])
    }

    pub(super) fn rows(&mut self) -> Result<(Vec<Diagnostics>, Vec<SpeciesMeasures>)> {
        Ok((self.energy.rows()?, self.species.rows()?))
    }
}

impl Row for Diagnostics {
    const IS_ALONE: bool = true;

    fn step(&self) -> u64 {
        self.step
    }

    fn line(&self) -> String {
        let FieldMeasures { squares, largest, energy, mode, light } = self.field;
        let rest = [energy, self.kinetic_energy, mode.re, mode.im];
        let mut line = String::with_capacity(256);
        let _ = write!(line, "{},{:?},{}", self.step, self.time, self.particles);
        squares.iter().chain(&largest).chain(&rest).for_each(|x| _ = write!(line, ",{x:?}"));
        light
            .iter()
            .for_each(|own| _ = write!(line, ",{:?},{:?}", own.magnetic_energy, own.gauss_error));
        line + "\n"
    }

    fn parse(line: &str) -> Option<Self> {
        let x = line.split(',').map(|x| x.parse().ok()).collect::<Option<Vec<f64>>>()?;
        let light = match *x.get(13..)? {
            [] => None,
            [magnetic_energy, gauss_error] => Some(LightMeasures { magnetic_energy, gauss_error }),
            _ => return None,
        };
        let field = FieldMeasures {
            squares: [x[3], x[4], x[5]],
            largest: [x[6], x[7], x[8]],
            energy: x[9],
            mode: Complex::new(x[11], x[12]),
            light,
        };
        Some(Self {
            step: x[0] as u64,
            time: x[1],
            particles: x[2] as u64,
            field,
            kinetic_energy: x[10],
        })
    }
}

impl Row for SpeciesMeasures {
    const IS_ALONE: bool = false;

    fn step(&self) -> u64 {
        self.step
    }

    fn line(&self) -> String {
        let Moments { total, mean, rms, emittance, momentum, momentum_spread } = self.moments;
        let mut name = self.species.replace(char::is_control, " ");
        if name.contains([',', '"']) {
            name = format!("\"{}\"", name.replace('"', "\"\""));
        }
        let mut line = format!(
            "{},{:?},{name},{},{total:?},{:?}",
            self.step, self.time, self.particles, self.kinetic_energy
        );
        [mean, rms, emittance, momentum, momentum_spread]
            .as_flattened()
            .iter()
            .for_each(|x| _ = write!(line, ",{x:?}"));
        line + "\n"
    }

    fn parse(line: &str) -> Option<Self> {
        // Only the name can have a comma in it.
        let [step, time, rest] = Vec::from_iter(line.splitn(3, ',')).try_into().ok()?;
        let mut cells = Vec::from_iter(rest.rsplitn(4 + 3 * MOMENTS.len(), ','));
        let name = cells.pop()?;
        let x = cells.iter().rev().map(|x| x.parse().ok()).collect::<Option<Vec<f64>>>()?;
        let [mean, rms, emittance, momentum, momentum_spread] =
            x.get(3..)?.as_chunks().0.try_into().ok()?;
        let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        Some(Self {
            step: step.parse::<f64>().ok()? as u64,
            time: time.parse().ok()?,
            species: quoted.map_or(name.to_owned(), |name| name.replace("\"\"", "\"")),
            particles: x[0] as u64,
            kinetic_energy: x[2],
            moments: Moments { total: x[1], mean, rms, emittance, momentum, momentum_spread },
        })
    }
}

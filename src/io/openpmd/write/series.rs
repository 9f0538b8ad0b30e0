//! The files of one run, and the units that they share.

use std::path::{Path, PathBuf};

use super::Step;
use crate::context::Context;
use crate::error::{Result, bail};
use crate::io::output::{start_series, step_file, write_text};

/// Files `NAME_000012.h5` in one folder, and `NAME.pmd`, by which ParaView opens them.
///
/// It keeps no list of its steps, so a run that restarts creates it again and goes on. Lengths,
/// times, masses and charges are in SI unless it is given other units. [The module](super::super)
/// has an example.
#[derive(Clone, Debug)]
pub struct Series {
    pub(super) context: Context,
    folder: PathBuf,
    name: String,
    pub(super) scales: Scales,
}

/// The run's units, in SI.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scales {
    pub(super) length: f64,
    pub(super) time: f64,
    pub(super) mass: f64,
    pub(super) charge: f64,
}

impl Series {
    /// Writes the `.pmd` file, and makes the folder if there is none. Collective.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](crate::ErrorKind::InvalidInput) unless `name` is 1 to
    /// 200 printable ASCII characters without `/ \ : %` or a leading dot, or if the folder cannot be
    /// made; and those of [`PendingFile`](crate::io::PendingFile).
    pub fn create(context: &Context, folder: impl AsRef<Path>, name: &str) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        context.communicator().agree(check_ascii(name))?;
        start_series(context, &folder, name)?;
        let scales = Scales { length: 1.0, time: 1.0, mass: 1.0, charge: 1.0 };
        let series = Self { context: context.clone(), folder, name: name.to_owned(), scales };
        let index = series.folder.join(format!("{name}.pmd"));
        write_text(context, &index, &format!("{}\n", series.pattern())).map(|()| series)
    }

    /// Sets the unit of the meshes' coordinates and the particles' positions.
    #[must_use]
    pub fn length_unit(mut self, metres: f64) -> Self {
        self.scales.length = metres;
        self
    }

    /// Sets the unit of time. With those of length and mass, it gives that of momentum.
    #[must_use]
    pub fn time_unit(mut self, seconds: f64) -> Self {
        self.scales.time = seconds;
        self
    }

    /// Sets the unit of the particles' masses.
    #[must_use]
    pub fn mass_unit(mut self, kilograms: f64) -> Self {
        self.scales.mass = kilograms;
        self
    }

    /// Sets the unit of the particles' charges.
    #[must_use]
    pub fn charge_unit(mut self, coulombs: f64) -> Self {
        self.scales.charge = coulombs;
        self
    }

    /// Starts the file of a step at `time`, which the step before was `dt` from.
    pub fn step(&self, step: u64, time: f64, dt: f64) -> Step<'_> {
        Step::new(self, step, time, dt)
    }

    /// Where the file of `step` is, once it is written.
    pub fn path(&self, step: u64) -> PathBuf {
        self.folder.join(step_file(&self.name, step, "h5"))
    }

    /// The names of the files, as openPMD's readers expand them.
    pub(super) fn pattern(&self) -> String {
        format!("{}_%06T.h5", self.name)
    }
}

pub(super) fn check_ascii(name: &str) -> Result<()> {
    if !name.is_ascii() {
        bail!(InvalidInput, "the name {name:?} is not ASCII, as openPMD's text is; choose another");
    }
    Ok(())
}

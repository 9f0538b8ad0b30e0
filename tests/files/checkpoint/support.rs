//! A small simulation's data, and jobs in processes of their own.

use std::env;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use halofield::io::{Checkpoint, Checkpoints, PendingCheckpoint};
use halofield::particle::*;
use halofield::prelude::*;
use halofield::{Error, ErrorKind, Result};

use crate::mpirun::{self, Finished};

/// Scalars of both widths, so that records are not aligned.
#[derive(Particle, Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ion {
    pub(crate) position: Vector<f64, 2>,
    pub(crate) velocity: Vector<f32, 3>,
    pub(crate) charge: i32,
    pub(crate) hits: u32,
    pub(crate) tag: u64,
}

pub(crate) fn ion(n: u64) -> Ion {
    Ion {
        position: Vector([0.25 * n as f64 - 1.5, 0.125 * (n % 4) as f64 + 2.0]),
        velocity: Vector([n as f32, -0.5, 0.1]),
        charge: -(n as i32),
        hits: 7 * n as u32,
        tag: u64::MAX - n,
    }
}

pub(crate) const FIRST_ID: u64 = 1 << 40;

/// Three cells across, so that a fourth rank has none.
pub(crate) fn layout(context: &Context) -> Result<Layout<2>> {
    let mesh = Layout::builder([3, 2]).origin([-1.0, 2.0]).spacing([0.5, 0.25]);
    mesh.periodic([false, true]).splittable([true, false]).build(context)
}

/// What the fixture holds.
pub(crate) struct World {
    pub(crate) phi: Field<f64, 2>,
    pub(crate) flux: Field<Vector<f32, 3>, 2>,
    pub(crate) ions: Particles<Ion, 2>,
}

impl World {
    pub(crate) fn empty(context: &Context) -> Result<Self> {
        let layout = layout(context)?;
        let mut ions = Particles::new(&layout)?;
        ions.set_boundaries(Boundary::Absorbing)?;
        let flux = Field::zeros(&layout.with_centring(Centring::NODE))?;
        Ok(Self { phi: Field::zeros(&layout)?, flux, ions })
    }

    /// Of eleven ions, the first two and the last three are absorbed.
    pub(crate) fn at(context: &Context, step: u64) -> Result<Self> {
        let Self { phi, flux, mut ions } = Self::empty(context)?;
        ions.set_next_id(FIRST_ID)?;
        ions.insert((0..11).filter(|_| context.rank() == 0).map(ion))?;
        Ok(Self {
            phi: Field::from_fn(phi.layout(), |i| step as f64 + i[0] as f64 + 0.25 * i[1] as f64)?,
            flux: Field::from_fn(flux.layout(), |i| Vector([i[0] as f32, i[1] as f32, -1.5]))?,
            ions,
        })
    }

    pub(crate) fn write(&self, store: &Checkpoints, step: u64) -> Result<PendingCheckpoint> {
        let mut new = store.create(step)?;
        new.state("deck", "dt = 0.1\n")?;
        new.field("φ", &self.phi)?;
        new.particles("ions", &self.ions)?;
        new.field("flux", &self.flux)?;
        Ok(new)
    }

    pub(crate) fn load(&mut self, found: &Checkpoint) -> Result<()> {
        found.read_field("φ", &mut self.phi)?;
        found.read_field("flux", &mut self.flux)?;
        found.read_particles("ions", &mut self.ions)
    }

    pub(crate) fn assert_is_at(&self, step: u64) -> Result<()> {
        let wanted = Self::at(self.phi.layout().context(), step)?;
        assert_eq!(self.phi.to_global()?, wanted.phi.to_global()?);
        assert_eq!(self.flux.to_global()?, wanted.flux.to_global()?);
        assert_eq!(self.ions.to_global()?, wanted.ions.to_global()?);
        let counts = |ions: &Particles<Ion, 2>| {
            let absorbed = [Side::Lower, Side::Upper].map(|side| ions.absorbed(0, side));
            (ions.total(), ions.owned(), ions.next_id(), absorbed)
        };
        assert_eq!(counts(&self.ions), counts(&wanted.ions));
        Ok(())
    }
}

pub(crate) fn save(context: &Context, store: &Checkpoints, step: u64) -> Result<()> {
    World::at(context, step)?.write(store, step)?.commit()
}

/// Loads the newest checkpoint, checks its values, and gives its step.
pub(crate) fn restart(context: &Context, folder: &Path) -> Result<u64> {
    let found = Checkpoints::open(context, folder)?.newest()?.expect("there is a checkpoint");
    let mut world = World::empty(context)?;
    world.load(&found)?;
    assert_eq!(found.state("deck")?, b"dt = 0.1\n");
    world.assert_is_at(found.step()).map(|()| found.step())
}

pub(crate) fn alone() -> Context {
    Context::new(Communicator::single(), Device::serial()).unwrap()
}

pub(crate) fn on_ranks(ranks: usize, body: impl Fn(&Context) -> Result<()> + Sync) {
    let body: &(dyn Fn(&Context) -> Result<()> + Sync) = &body;
    Job::new().device(DeviceKind::Serial).ranks(ranks).try_run(body).unwrap();
}

pub(crate) fn name_of(step: u64) -> String {
    format!("step-{step:010}.checkpoint")
}

pub(crate) fn files_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

pub(crate) fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug>(outcome: Result<T>, words: &str) -> Error {
    let error = outcome.unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidInput && error.to_string().contains(words),
        "{error}"
    );
    error
}

const FOLDER_VARIABLE: &str = "HALOFIELD_TEST_FOLDER";
const CASE_VARIABLE: &str = "HALOFIELD_TEST_CASE";

/// How a job in other processes gets its ranks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ranks {
    Threads,
    #[cfg(feature = "mpi")]
    Mpi,
}

impl Ranks {
    pub(crate) const ALL: &[Self] = &[
        Self::Threads,
        #[cfg(feature = "mpi")]
        Self::Mpi,
    ];

    /// Runs this test again on three ranks, which find their arguments by [`child`].
    pub(crate) fn run(self, folder: &Path, case: &str) -> Finished {
        let program = env::current_exe().unwrap();
        let (mut command, threads) = match self {
            Self::Threads => (Command::new(program), "3"),
            #[cfg(feature = "mpi")]
            Self::Mpi => (mpirun::launcher(3, &program), "1"),
        };
        command.env(FOLDER_VARIABLE, folder).env(CASE_VARIABLE, case);
        command.env("HALOFIELD_RANKS", threads).env("HALOFIELD_DEVICE", "serial");
        mpirun::finish_test(command)
    }
}

/// The folder and the case, in a process that [`Ranks::run`] has started.
pub(crate) fn child() -> Option<(PathBuf, String)> {
    Some((env::var_os(FOLDER_VARIABLE)?.into(), env::var(CASE_VARIABLE).ok()?))
}

#[cfg(unix)]
pub(crate) fn raise(signal: i32) {
    // SAFETY: it takes any number, and returns after the handler has run.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}

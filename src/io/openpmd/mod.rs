//! Meshes and particles with their units, as [openPMD](https://www.openpmd.org) 1.1 in HDF5. It
//! needs no system library.
//!
//! A [`Series`] writes a file for each step, and a [`File`] reads one, also from other codes.
//! Axes 0, 1 and 2 are x, y and z.
//!
//! ```
//! use halofield::io::openpmd::{File, Motion, Series, Unit};
//! use halofield::particle::*;
//! use halofield::prelude::*;
//!
//! #[derive(Particle)]
//! struct Ion {
//!     position: Vector<f64, 2>,
//!     velocity: Vector<f64, 3>,
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! Job::new().ranks(2).try_run(|context| {
//!     let layout = Layout::builder([8, 12]).build(context)?;
//!     let phi = Field::from_position(&layout, |x| x[0] * x[1])?;
//!     let mut ions = Particles::<Ion, 2>::new(&layout)?;
//!     ions.create(10, particle_kernel!(|p| p.velocity[2] = 3.0))?;
//!
//!     let (series, mass, charge) = (Series::create(context, folder, "run")?, 2.0, 1.0);
//!     series
//!         .step(40, 4.0, 0.1)
//!         .mesh("phi", &phi, Unit::VOLT.times(1e3))
//!         .species("ions", &ions, mass, charge, |p| Motion::from_velocity(p.velocity))
//!         .write()?;
//!
//!     let file = File::open(context, series.path(40))?;
//!     let volts: Field<f64, 2> = file.read_mesh("phi", &layout)?;
//!     assert_eq!(volts.max()?, 1e3 * phi.max()?);
//!     assert_eq!(file.species()[0].count, 10);
//!     assert_eq!(file.read_particles("ions", 0..4)?[3].momentum, Vector([0.0, 0.0, 6.0]));
//!     Ok(())
//! })?;
//! # Ok::<(), halofield::Error>(())
//! ```

mod hdf5;
mod read;
mod unit;
mod write;

pub use self::hdf5::is_hdf5;
pub use self::read::{File, MeshElement, MeshInfo, SpeciesInfo, StoredParticle, Unreadable};
pub use self::unit::Unit;
pub use self::write::{MeshData, Motion, Series, Step};

/// The names of axes and of components.
const AXIS_NAMES: [&str; 3] = ["x", "y", "z"];

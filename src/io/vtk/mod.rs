//! VTK's XML files, for ParaView and VisIt: fields as an [`Image`], particles as [`Points`], and a
//! [`Series`] of either in time.
//!
//! Axes 0, 1 and 2 are x, y and z. Each step is one file, of which every rank writes a part.
//!
//! ```
//! use halofield::io::vtk::{Image, Points, Series};
//! use halofield::particle::*;
//! use halofield::prelude::*;
//!
//! #[derive(Particle)]
//! struct Tracer {
//!     position: Vector<f64, 2>,
//!     age: f32,
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! Job::new().ranks(2).try_run(|context| {
//!     let layout = Layout::builder([8, 12]).build(context)?;
//!     let heat = Field::from_position(&layout, |x| x[0] * x[1])?;
//!     let wind = Field::from_position(&layout.with_centring(Centring::NODE), |x| x)?;
//!     let mut tracers = Particles::<Tracer, 2>::new(&layout)?;
//!     tracers.create(10, particle_kernel!(|p| p.position = Vector([4.0, p.id as f64])))?;
//!
//!     let mut fields = Series::create(context, folder, "fields")?;
//!     fields.write(0, 0.0, Image::new(&layout).field("heat", &heat).field("wind", &wind))?;
//!     Points::new(&tracers).attribute("age", |p| p.age).write(folder.join("tracers.vtp"))
//! })?;
//! assert!(folder.join("fields.pvd").is_file() && folder.join("fields_000000.vti").is_file());
//! # Ok::<(), halofield::Error>(())
//! ```

mod image;
mod index;
mod points;
mod series;
mod xml;

pub use self::image::Image;
pub use self::points::Points;
pub use self::series::{DataSet, Series};

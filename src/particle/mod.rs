//! Particles that move through the fields of a layout, and are never lost.
//!
//! One kernel gathers, pushes, deposits and reduces in a single pass. Afterwards the faces'
//! conditions are applied, and each particle is on the rank that owns its cell.
//!
//! ```
//! use halofield::particle::*;
//! use halofield::prelude::*;
//!
//! #[derive(Particle)]
//! struct Electron {
//!     position: Vector<f64, 2>,
//!     velocity: Vector<f64, 2>,
//! }
//!
//! halofield::run(|context| {
//!     let layout = Layout::builder([16, 12]).periodic([true; 2]).build(context)?;
//!     let field = Field::from_position(&layout, |x| Vector([x[1].sin(), 0.0]))?;
//!     let mut charge = Field::<f64, 2>::zeros(&layout)?;
//!     let mut electrons = Particles::<Electron, 2>::new(&layout)?;
//!     electrons.create(100, particle_kernel!(|p| p.position = Vector([3.5, 0.12 * p.id as f64])))?;
//!
//!     let e = Gather::new(&field, Spline::Linear);
//!     let (mut rho, dt) = (Deposit::new(&mut charge, Spline::Linear, 1.0), 0.1);
//!     let energy = electrons.reduce("push", ExactSum, particle_kernel!(|p| {
//!         p.velocity -= dt * e.at(p.position);
//!         p.position += dt * p.velocity;
//!         rho.deposit(p.position, -1.0);
//!         0.5 * p.velocity.norm_sqr()
//!     }))?;
//!     assert!(energy > 0.0 && (charge.sum()? + 100.0).abs() < 1e-12);
//!     Ok(())
//! });
//! ```

mod arrivals;
mod balance;
mod binding;
mod columns;
mod container;
mod create;
mod current;
mod departures;
mod exchange;
mod faults;
mod geometry;
mod host;
mod interpolation;
mod lookahead;
mod migrate;
mod push;
mod relativistic;
mod rows;
mod run;
mod sample;
#[cfg(feature = "checkpoint")]
pub(crate) mod saved;
pub(crate) mod schema;
mod tiles;

/// Makes a struct a [`Particle`](trait@Particle), with each field an attribute.
///
/// It needs a field `position: Vector<T, D>`, with `T` being `f32` or `f64` and `D` from 1 to 3.
/// A reflecting face turns round the field `velocity`, and any that is marked
/// `#[particle(velocity)]`. A struct that has none, as a random walker, can be reflected once it is
/// marked `#[particle(no_velocity)]`. Other fields may be of any [`Element`](crate::Element) type.
///
/// ```
/// use halofield::particle::Particle;
/// use halofield::{Real, Vector};
///
/// #[derive(Particle)]
/// struct Ion<T: Real, const D: usize> {
///     position: Vector<T, D>,
///     #[particle(velocity)]
///     momentum: Vector<T, 3>,
///     collisions: u32,
/// }
/// ```
pub use halofield_macros::Particle;
/// Makes a kernel for [`Particles`] from a closure of one particle `p`.
///
/// The body is in the language of [`kernel!`](crate::kernel). It reads and writes attributes as
/// `p.position`, reads `p.id`, and uses a [`Gather`], a [`Deposit`] or a [`Current`]. Other arrays it may read, or
/// change by atomics or as a [`Scatter`](crate::Scatter) target. Write it inside the call that runs it.
pub use halofield_macros::particle_kernel;

pub use self::balance::rebalance;
pub use self::container::{Boundary, Particles};
pub use self::current::{Current, CurrentPort};
pub use self::interpolation::{Deposit, DepositPort, Gather, GatherPort, Interpolated, Spline};
pub use self::push::{boris, drift, kick};
pub use self::relativistic::{higuera_cary, lorentz_factor, relativistic_boris, vay, velocity_of};
pub use self::sample::{Density, DensityTable, normal_quantile, quantile};
pub use self::schema::Particle;
pub use crate::dispatch::capture::attribute::Attribute;

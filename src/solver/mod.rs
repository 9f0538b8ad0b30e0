//! Poisson's and Maxwell's equations, and linear systems that a stencil defines.
//!
//! [`Poisson`] solves `-laplace(phi) = rho` by a [`Method`] of your choice. [`ConjugateGradient`]
//! solves for any symmetric stencil. Every iterate has the same bits on any number of ranks.
//! `docs/solvers.md` is the guide. [`Yee`] and [`FourPotential`] step Maxwell's equations, as `docs/electromagnetic.md` describes.
//!
//! ```
//! use halofield::prelude::*;
//! use halofield::solver::Poisson;
//!
//! halofield::run(|context| {
//!     let layout = Layout::builder([12, 9]).size([1.0, 1.0]).build(context)?;
//!     let rho = Field::from_position(&layout, |x| x[0] - x[1] * x[1])?;
//!     let mut phi = rho.zeros_like()?;
//!     let mut poisson = Poisson::builder(&layout).walls(Wall::dirichlet(0.0)).build()?;
//!     assert!(poisson.potential(&rho, &mut phi)?.residual() <= 1e-10);
//!     Ok(())
//! });
//! ```

mod conjugate_gradient;
mod convergence;
mod ends;
mod iteration;
mod laplacian;
mod maxwell;
mod multigrid;
mod poisson;
mod preconditioner;
mod start;
mod vectors;

pub use self::conjugate_gradient::ConjugateGradient;
pub use self::convergence::{Report, Tolerance};
pub use self::maxwell::{FourPotential, Scheme, Smoother, Yee, YeeBuilder};
pub use self::poisson::{
    DefaultMethod, Gradient, Method, NamedMethod, PendingReport, Poisson, PoissonBuilder,
    Preconditioning,
};
pub use self::preconditioner::Preconditioner;

//! The choices of solver, as flags and decks spell them.

use clap::ValueEnum;
use halofield::solver::{self, Preconditioning};

use crate::notation::name_of;

/// What the field does at the end of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Boundary {
    /// The axis wraps around
    Periodic,
    /// The potential is zero on the wall itself
    Dirichlet,
    /// No field crosses the wall
    Neumann,
    /// Empty space goes on for ever; for all axes or none
    Open,
    /// For Yee's method: a perfect conductor
    #[value(hide = true)]
    Conducting,
    /// For Yee's method: a layer in which waves die away
    #[value(hide = true)]
    Absorbing,
}

impl Boundary {
    /// Whether Yee's method alone has it.
    pub fn is_for_waves(self) -> bool {
        matches!(self, Self::Conducting | Self::Absorbing)
    }
}

/// A method for Poisson's equation, or for Maxwell's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// Fourier, sine or cosine transforms, by axis
    Fft,
    /// For open boundaries: the Green's function, integrated over each cell
    Hockney,
    /// For open boundaries in 3-D: a truncated Green's function, with spectral accuracy
    Vico,
    /// Conjugate gradients on the Laplacian of 2D+1 points
    Cg,
    /// V-cycles on the same
    Multigrid,
    /// For runs alone: Maxwell's equations on Yee's grid
    #[value(hide = true)]
    Yee,
}

impl Method {
    /// Whether it has a tolerance.
    pub fn iterates(self) -> bool {
        matches!(self, Self::Cg | Self::Multigrid)
    }

    /// Whether it takes open boundaries, and no others.
    pub fn is_for_open_space(self) -> bool {
        matches!(self, Self::Hockney | Self::Vico)
    }

    /// The library's method for Poisson's equation, which Yee's solves once at the start.
    pub fn in_library(self, preconditioner: Option<Preconditioner>) -> solver::Method {
        match self {
            Self::Fft => solver::Method::Spectral,
            Self::Hockney => solver::Method::Hockney,
            Self::Vico => solver::Method::Vico,
            Self::Cg => solver::Method::ConjugateGradient(match preconditioner {
                None | Some(Preconditioner::None) => Preconditioning::None,
                Some(Preconditioner::Jacobi) => Preconditioning::Jacobi,
                Some(Preconditioner::Chebyshev) => Preconditioning::Chebyshev,
                Some(Preconditioner::Multigrid) => Preconditioning::Multigrid,
            }),
            Self::Multigrid => solver::Method::Multigrid,
            Self::Yee => solver::Method::default(),
        }
    }
}

/// For conjugate gradients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Preconditioner {
    None,
    Jacobi,
    Chebyshev,
    Multigrid,
}

/// How the field is taken from the potential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Gradient {
    /// Centred differences of the potential, which are right for particles and rough charges
    Differences,
    /// From the modes of fft, hockney or vico: exact for a smooth charge, but it rings around a point
    Spectral,
}

impl Gradient {
    /// The library's gradient.
    pub fn in_library(self) -> solver::Gradient {
        match self {
            Self::Differences => solver::Gradient::Differences,
            Self::Spectral => solver::Gradient::Spectral,
        }
    }

    /// Says why `method` cannot have it.
    pub fn check(self, method: Method) -> Result<Self, String> {
        match self == Self::Spectral && (method.iterates() || method == Method::Yee) {
            true => Err(format!(
                "{} has no spectral gradient; give fft, or differences",
                name_of(method)
            )),
            false => Ok(self),
        }
    }
}

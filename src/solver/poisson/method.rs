//! The ways to solve Poisson's equation, and what each must provide.

use super::iterative::Iterative;
use super::open::{self, Equation};
use super::pending::PendingReport;
use super::problem::Problem;
use super::spectral;
use crate::error::Result;
use crate::field::Field;
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;

/// How a [`Poisson`](super::Poisson) solver works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Fourier, sine and cosine transforms, with the exact square of the wave number. It takes any
    /// mix of periodic axes and Dirichlet and Neumann walls. What the walls' values add, if they are
    /// not zero, is of second order. For particles, give it [`Gradient::Differences`].
    Spectral,
    /// Open boundaries in 2 or 3 dimensions, with no walls and no periodic axis. The Green's
    /// function is integrated over each cell, which is of second order for cells of any shape.
    Hockney,
    /// Open boundaries in 3 dimensions, with spectral accuracy for a smooth charge that vanishes
    /// towards the faces of the box.
    Vico,
    /// The same for `laplace(laplace(phi)) = rho`, whose Green's function is `-r / (8π)`.
    VicoBiharmonic,
    /// Conjugate gradients on the Laplacian of 2 D + 1 points, with a centred gradient. It is of
    /// second order, and takes any mix of periodic axes and Dirichlet, Neumann and Robin walls.
    ConjugateGradient(Preconditioning),
    /// Multigrid's V-cycles alone, on the same equations. It needs one sum over the ranks for each
    /// iteration where conjugate gradients need three, and as many iterations or a few more.
    Multigrid,
}

/// Conjugate gradients with multigrid.
impl Default for Method {
    fn default() -> Self {
        Self::ConjugateGradient(Preconditioning::Multigrid)
    }
}

/// The [`Preconditioner`](crate::solver::Preconditioner) of [`Method::ConjugateGradient`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preconditioning {
    /// None: the iterations grow with the number of cells along an axis.
    None,
    /// The diagonal, which differs from a constant only at walls.
    Jacobi,
    /// Four Jacobi steps with Chebyshev's weights.
    Chebyshev,
    /// A V-cycle: the iterations do not grow with the grid.
    Multigrid,
}

/// How a [`Poisson`](super::Poisson) solver takes derivatives of the potential.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gradient {
    /// Centred differences: of fourth order for the direct methods, and of second for those that
    /// iterate. This is the one for particles, and for any charge that jumps from cell to cell.
    Differences,
    /// From the modes of a direct method. It is exact for a smooth charge, but rings around a point
    /// charge so strongly that like charges can attract.
    Spectral,
}

impl Method {
    /// The methods whose names promise spectral accuracy keep it.
    pub(super) fn usual_gradient(self) -> Gradient {
        match self {
            Self::Spectral | Self::Vico | Self::VicoBiharmonic => Gradient::Spectral,
            Self::Hockney | Self::ConjugateGradient(_) | Self::Multigrid => Gradient::Differences,
        }
    }

    /// The function that prepares this method.
    ///
    /// A program that names its method has this inlined and the `match` folded before rustc collects
    /// the generic code, so that the other methods are not compiled.
    #[inline(always)]
    pub(super) fn preparer<T: Real, const D: usize>(self) -> Preparer<T, D> {
        match self {
            Self::Spectral => prepare_spectral,
            Self::Hockney => prepare_hockney,
            Self::Vico | Self::VicoBiharmonic => prepare_vico,
            Self::ConjugateGradient(_) | Self::Multigrid => prepare_iterative,
        }
    }
}

/// Refuses a problem that its method cannot solve, or makes all that the solves need. Every rank
/// calls it, and the caller agrees on the outcome.
pub(super) type Preparer<T, const D: usize> =
    fn(&Problem<T, D>, Method) -> Result<Box<dyn Algorithm<T, D>>>;

// rustc takes a generic function that is never inlined from a dependency that has compiled it.
#[inline(never)]
fn prepare_spectral<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    _: Method,
) -> Result<Box<dyn Algorithm<T, D>>> {
    spectral::prepare(problem)
}

#[inline(never)]
fn prepare_hockney<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    _: Method,
) -> Result<Box<dyn Algorithm<T, D>>> {
    open::hockney(problem)
}

#[inline(never)]
fn prepare_vico<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    method: Method,
) -> Result<Box<dyn Algorithm<T, D>>> {
    open::vico(
        problem,
        if method == Method::Vico { Equation::Poisson } else { Equation::Biharmonic },
    )
}

#[inline(never)]
pub(super) fn prepare_iterative<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    method: Method,
) -> Result<Box<dyn Algorithm<T, D>>> {
    Ok(Box::new(match method {
        Method::ConjugateGradient(preconditioning) => {
            Iterative::new(problem, preconditioning, false)?
        }
        _ => Iterative::new(problem, Preconditioning::Multigrid, true)?,
    }))
}

/// Where a solve puts what it is asked for. They are on the problem's points, with any ghost width.
pub(super) struct Outputs<'a, T, const D: usize> {
    pub(super) potential: Option<&'a mut Field<T, D>>,
    pub(super) field: Option<&'a mut Field<Vector<T, D>, D>>,
    /// Asked only of a method that has one.
    pub(super) hessian: Option<&'a mut Field<[Vector<T, D>; D], D>>,
    /// They may be written before the right-hand side is known to be good.
    pub(super) is_checked_later: bool,
}

impl<T, const D: usize> Outputs<'_, T, D> {
    pub(super) const NONE: Self =
        Self { potential: None, field: None, hessian: None, is_checked_later: false };
}

/// A method that is ready for one problem on one set of cuts. For other cuts a new one is prepared,
/// and is given this one's warm start.
pub(super) trait Algorithm<T, const D: usize>: Send {
    /// Solves with the walls' values at `time`. Collective; the ranks have agreed on the arguments.
    fn solve(
        &mut self,
        rho: &Field<T, D>,
        time: f64,
        outputs: Outputs<T, D>,
    ) -> Result<PendingReport>;

    fn has_hessian(&self) -> bool {
        false
    }

    /// All that one solve passes on to the next, if anything.
    fn warm_start(&self) -> Option<&Field<T, D>> {
        None
    }

    fn warm_start_mut(&mut self) -> Option<&mut Field<T, D>> {
        None
    }
}

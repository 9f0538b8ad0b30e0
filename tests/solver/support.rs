//! Problems that several tests solve.

use halofield::Result;
use halofield::prelude::*;
use halofield::random::uniform;
use halofield::solver::{Method, Poisson, PoissonBuilder, Preconditioning, Report};

pub(crate) const PLAIN: Method = Method::ConjugateGradient(Preconditioning::None);

pub(crate) const METHODS: [Method; 5] = [
    PLAIN,
    Method::ConjugateGradient(Preconditioning::Jacobi),
    Method::ConjugateGradient(Preconditioning::Chebyshev),
    Method::ConjugateGradient(Preconditioning::Multigrid),
    Method::Multigrid,
];

/// Values from 0 to 1, with something of every mode.
pub(crate) fn noise<T: Real, const D: usize>(layout: &Layout<D>, seed: u64) -> Result<Field<T, D>> {
    Field::from_fn(layout, |i| uniform(seed, i.0.iter().fold(0, |id, &n| id << 16 | n as u64), 0))
}

pub(crate) fn solve<T: Real, const D: usize>(
    solver: PoissonBuilder<T, D>,
    rho: &Field<T, D>,
) -> Result<(Field<T, D>, Report)> {
    let mut phi = Field::zeros(rho.layout())?;
    let report = solver.build()?.potential(rho, &mut phi)?;
    Ok((phi, report))
}

pub(crate) fn grounded<T: Real, const D: usize>(layout: &Layout<D>) -> PoissonBuilder<T, D> {
    Poisson::builder(layout).walls(Wall::dirichlet(T::zero()))
}

pub(crate) fn relative_error<T: Real, const D: usize>(
    u: &Field<T, D>,
    exact: &Field<T, D>,
) -> Result<f64> {
    let squares = kernel!(|i| ((u[i] - exact[i]) * (u[i] - exact[i]), exact[i] * exact[i]));
    let (error, size) = stencil_reduce("error", (ExactSum, ExactSum), squares)?;
    Ok(f64::of(error / size).sqrt())
}

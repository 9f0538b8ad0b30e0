//! Problems that several tests solve.

use halofield::prelude::*;
use halofield::random::uniform;
use halofield::solver::{Method, NamedMethod, Poisson, PoissonBuilder, Preconditioning, Report};
use halofield::{Element, Result};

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

/// A builder, with a method or without.
pub(crate) trait Settings<T: Real, const D: usize> {
    fn solver(self) -> Result<Poisson<T, D>>;
}

impl<T: Real, const D: usize> Settings<T, D> for PoissonBuilder<T, D> {
    fn solver(self) -> Result<Poisson<T, D>> {
        self.build()
    }
}

impl<T: Real, const D: usize> Settings<T, D> for PoissonBuilder<T, D, NamedMethod<T, D>> {
    fn solver(self) -> Result<Poisson<T, D>> {
        self.build()
    }
}

pub(crate) fn solve<T: Real, const D: usize>(
    solver: impl Settings<T, D>,
    rho: &Field<T, D>,
) -> Result<(Field<T, D>, Report)> {
    let mut phi = Field::zeros(rho.layout())?;
    let report = solver.solver()?.potential(rho, &mut phi)?;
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

pub(crate) struct Solution<T, const D: usize> {
    pub(crate) phi: Field<T, D>,
    pub(crate) e: Field<Vector<T, D>, D>,
    pub(crate) report: Report,
}

/// The outputs start full, so that a value that is not written shows.
pub(crate) fn solution<T: Real, const D: usize>(
    solver: &mut Poisson<T, D>,
    rho: &Field<T, D>,
) -> Result<Solution<T, D>> {
    let mut phi = Field::from_fn(rho.layout(), |_| T::of(7))?;
    let mut e = Field::from_fn(rho.layout(), |_| Vector::splat(T::of(7)))?;
    let report = solver.potential_and_field(rho, &mut phi, &mut e)?;
    Ok(Solution { phi, e, report })
}

/// The components of this rank's points, each with the one that `exact` gives for its position.
pub(crate) fn beside<V: Element, const D: usize>(
    field: &Field<V, D>,
    exact: impl Fn(Vector<f64, D>) -> V,
) -> Result<Vec<(f64, f64)>> {
    let exact: Vec<V> = field.owned().iter().map(|i| exact(field.layout().position(i))).collect();
    let mut found = exact.clone();
    field.copy_to_slice(field.owned(), &mut found)?;
    let [found, exact] = [&found[..], &exact].map(bytemuck::cast_slice::<V, V::Component>);
    Ok(found.iter().zip(exact).map(|(&a, &b)| (f64::of(a), f64::of(b))).collect())
}

/// On this rank. NaN counts as infinite.
pub(crate) fn largest_difference<V: Element, const D: usize>(
    field: &Field<V, D>,
    exact: impl Fn(Vector<f64, D>) -> V,
) -> Result<f64> {
    let differences = beside(field, exact)?.into_iter().map(|(a, b)| (a - b).abs());
    Ok(differences.map(|size| size.min(f64::INFINITY)).fold(0.0, f64::max))
}

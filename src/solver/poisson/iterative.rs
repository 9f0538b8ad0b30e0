//! The methods that iterate on the Laplacian of 2 D + 1 points.

use halofield_macros::kernel;

use super::method::{Algorithm, Gradient, Outputs, Preconditioning};
use super::pending::PendingReport;
use super::problem::Problem;
use crate::error::{Result, bail};
use crate::field::{Field, Wall, stencil};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::solver::ends::{End, Ends, faces};
use crate::solver::iteration::{Iteration, IterationSettings};
use crate::solver::laplacian::Laplacian;
use crate::solver::preconditioner::Preconditioner;
use crate::solver::vectors::copy;

const CHEBYSHEV_STEPS: usize = 4;

pub(super) struct Iterative<T, const D: usize> {
    settings: IterationSettings,
    laplacian: Laplacian<T, D>,
    preconditioning: Preconditioning,
    /// For the preconditioners that need it.
    diagonal: Option<Field<T, D>>,
    iteration: Iteration<T, D>,
    /// The last solution, which is the next start.
    potential: Field<T, D>,
    /// See [`extrapolating`].
    extrapolated: Option<Field<T, D>>,
}

impl<T: Real, const D: usize> Iterative<T, D> {
    pub(super) fn new(
        problem: &Problem<T, D>,
        preconditioning: Preconditioning,
        is_stationary: bool,
    ) -> Result<Self> {
        if problem.gradient == Gradient::Spectral {
            bail!(
                InvalidInput,
                "a method that iterates has no spectral gradient; leave `gradient` out, or use a \
                 direct method"
            );
        }
        let is_fixed = |wall: &Wall<T, D>| End::of(wall.condition()) == Some(End::Fixed);
        if let Some((axis, side, wall)) = problem.walls().find(|(.., wall)| is_fixed(wall)) {
            bail!(
                InvalidInput,
                "the wall at the {side} end of axis {axis} is {}; give the solver a Dirichlet, \
                 Neumann or Robin wall there, or make the axis periodic",
                wall.condition()
            );
        }
        let potential = problem.zero_potential()?;
        let (layout, ends) = (potential.layout(), Ends::of(&potential)?);
        let laplacian = Laplacian::new(layout, &ends, 0.0)?;
        let mut diagonal = None;
        if matches!(preconditioning, Preconditioning::Jacobi | Preconditioning::Chebyshev) {
            laplacian.write_diagonal(diagonal.insert(Field::zeros(layout)?))?;
        }
        let mut iteration = Iteration::new(layout, ends)?;
        iteration.prepare(&preconditioner(preconditioning, diagonal.as_ref()))?;
        let (tolerance, is_singular) = (problem.tolerance, ends.allow_constants());
        Ok(Self {
            settings: IterationSettings { tolerance, is_singular, is_stationary },
            laplacian,
            preconditioning,
            diagonal,
            iteration,
            extrapolated: extrapolating(&potential, &ends)?,
            potential,
        })
    }

    fn write_field(&mut self, field: &mut Field<Vector<T, D>, D>) -> Result<()> {
        if let Some(extrapolated) = &mut self.extrapolated {
            extrapolated.set_time(self.potential.time())?;
            copy(extrapolated, &self.potential)?;
        }
        let phi = self.extrapolated.as_ref().unwrap_or(&self.potential);
        let factors = phi.layout().mesh().spacing().map(|h| T::of(0.5 / h));
        let downhill = kernel!(|i| {
            let mut slope = Vector::<T, D>::splat(T::zero());
            for axis in 0..D {
                slope[axis] = factors[axis] * (phi[i.down(axis)] - phi[i.up(axis)]);
            }
            field[i] = slope;
        });
        stencil("solver gradient", downhill)
    }
}

fn preconditioner<T, const D: usize>(
    preconditioning: Preconditioning,
    diagonal: Option<&Field<T, D>>,
) -> Preconditioner<'_, T, D> {
    match (preconditioning, diagonal) {
        (Preconditioning::Jacobi, Some(diagonal)) => Preconditioner::Jacobi { diagonal },
        (Preconditioning::Chebyshev, Some(diagonal)) => {
            Preconditioner::Chebyshev { diagonal, steps: CHEBYSHEV_STEPS, bound: 2.0 }
        }
        (Preconditioning::Multigrid, _) => Preconditioner::Multigrid { shift: 0.0 },
        _ => Preconditioner::None,
    }
}

/// Where points lie on a Dirichlet wall, its reflection gives a gradient of first order there. For
/// such a potential, this is a field that continues a parabola beyond those walls.
pub(super) fn extrapolating<T: Real, const D: usize>(
    potential: &Field<T, D>,
    ends: &Ends<D>,
) -> Result<Option<Field<T, D>>> {
    let (nodal, cells) = (potential.layout().centring().nodal(), potential.layout().mesh().shape());
    let mut field = None;
    for (axis, side) in faces::<D>() {
        if nodal[axis] && ends.0[axis][side as usize] == End::Dirichlet {
            let field = match &mut field {
                Some(field) => field,
                none => none.insert(potential.zeros_like()?),
            };
            field.set_wall(axis, side, Wall::extrapolation(cells[axis].min(2)))?;
        }
    }
    Ok(field)
}

impl<T: Real, const D: usize> Algorithm<T, D> for Iterative<T, D> {
    fn solve(
        &mut self,
        rho: &Field<T, D>,
        time: f64,
        outputs: Outputs<T, D>,
    ) -> Result<PendingReport> {
        let Self { settings, laplacian, iteration, potential, .. } = self;
        potential.set_time(time)?;
        let preconditioner = preconditioner(self.preconditioning, self.diagonal.as_ref());
        let report = iteration.solve(*settings, laplacian, preconditioner, rho, potential)?;
        outputs.potential.map(|target| copy(target, potential)).transpose()?;
        outputs.field.map(|target| self.write_field(target)).transpose()?;
        Ok(PendingReport::known(report))
    }

    fn warm_start(&self) -> Option<&Field<T, D>> {
        Some(&self.potential)
    }

    fn warm_start_mut(&mut self) -> Option<&mut Field<T, D>> {
        Some(&mut self.potential)
    }
}

//! Geometric multigrid for the Laplacian.
//!
//! Each level is a uniform grid over the whole domain, chosen from the global grid alone. The cuts
//! decide only who computes a point, never how, so a cycle has the same bits on any ranks.

mod coarsening;
mod line;
mod resample;
mod transfer;

use std::f64::consts::PI;

use self::coarsening::Coarsening;
use self::transfer::GridTransfer;
use super::ends::{End, Ends};
use super::laplacian::Laplacian;
use crate::error::{Result, bail};
use crate::field::{CopyPlan, Field, Layout};
use crate::kernel::scalar::Real;

/// The Jacobi steps before a coarse correction, and again after it.
const SMOOTHING_STEPS: usize = 3;

/// A level, and all those below it.
pub(super) struct Multigrid<T, const D: usize> {
    laplacian: Laplacian<T, D>,
    shift: f64,
    is_singular: bool,
    /// Absent where at most one unknown is left.
    descent: Option<Box<Descent<T, D>>>,
}

/// What a level needs to smooth, and to have the next one correct it.
struct Descent<T, const D: usize> {
    weights: [f64; SMOOTHING_STEPS],
    spare: Field<T, D>,
    residual: Field<T, D>,
    gathered: Option<Gathered<T, D>>,
    transfer: GridTransfer<D>,
    coarse: Multigrid<T, D>,
    coarse_rhs: Field<T, D>,
    coarse_solution: Field<T, D>,
}

/// A level's points on the fewer ranks that have the next level.
struct Gathered<T, const D: usize> {
    field: Field<T, D>,
    gather_residual: CopyPlan,
    gather_solution: CopyPlan,
    scatter_solution: CopyPlan,
}

impl<T: Real, const D: usize> Multigrid<T, D> {
    /// The levels for `shift - laplace`. It does not communicate.
    pub(super) fn new(layout: &Layout<D>, ends: &Ends<D>, shift: f64) -> Result<Self> {
        if !(0.0..f64::INFINITY).contains(&shift) {
            bail!(InvalidInput, "multigrid's shift is {shift}; give a finite one from 0");
        }
        if ends.has(End::Fixed) {
            bail!(
                InvalidInput,
                "the solution has an untouched or prescribed wall, which multigrid cannot \
                 coarsen; give it Dirichlet, Neumann or Robin walls with `set_walls`"
            );
        }
        let laplacian = Laplacian::new(layout, ends, shift)?;
        let descent = Coarsening::of(layout, ends)
            .map(|coarsening| Descent::new(layout, ends, shift, &coarsening).map(Box::new));
        let is_singular = shift == 0.0 && ends.allow_constants();
        Ok(Self { laplacian, shift, is_singular, descent: descent.transpose()? })
    }

    pub(super) fn shift(&self) -> f64 {
        self.shift
    }

    /// Sets `x` to a V-cycle's answer to `rhs`, which is a symmetric linear function of it. `x`
    /// must have this level's layout and walls. Collective.
    pub(super) fn cycle(&mut self, rhs: &Field<T, D>, x: &mut Field<T, D>) -> Result<()> {
        let laplacian = &self.laplacian;
        let Some(descent) = &mut self.descent else {
            return laplacian.relax_from_zero(x, rhs, if self.is_singular { 0.0 } else { 1.0 });
        };
        let weights = descent.weights;
        let smooth = |x: &mut Field<T, D>, spare: &mut Field<T, D>, weights: &[f64]| {
            weights.iter().try_for_each(|&weight| {
                laplacian.relax(spare, x, rhs, weight).map(|()| std::mem::swap(x, spare))
            })
        };
        laplacian.relax_from_zero(x, rhs, weights[0])?;
        smooth(x, &mut descent.spare, &weights[1..])?;
        laplacian.residual(&mut descent.residual, x, rhs)?;
        descent.correct(x)?;
        smooth(x, &mut descent.spare, &weights)
    }
}

impl<T: Real, const D: usize> Descent<T, D> {
    fn new(
        layout: &Layout<D>,
        ends: &Ends<D>,
        shift: f64,
        coarsening: &Coarsening<D>,
    ) -> Result<Self> {
        let (gathered, coarse) = coarsening.layouts(layout)?;
        let restricted = |layout: &Layout<D>| {
            coarsening.adjoint_ends(ends).zeros(&layout.with_ghost_width(transfer::FINE_GHOSTS)?)
        };
        let residual = restricted(layout)?;
        let spare = ends.zeros(layout)?;
        let gather = |layout: &Layout<D>| -> Result<_> {
            let field = restricted(layout)?;
            let all = layout.domain();
            let plan = |target: &Field<T, D>, source: &Field<T, D>| {
                CopyPlan::new(&target.storage, all.widen(), &source.storage, all.widen())
            };
            Ok(Gathered {
                gather_residual: plan(&field, &residual),
                gather_solution: plan(&field, &spare),
                scatter_solution: plan(&spare, &field),
                field,
            })
        };
        Ok(Self {
            weights: chebyshev_weights(coarsening.lowest_rough_eigenvalue() * 100 as f64 / 100.0),
            transfer: GridTransfer::new::<T>(
                coarsening,
                gathered.as_ref().unwrap_or(layout),
                &coarse,
            )?,
            gathered: gathered.as_ref().map(gather).transpose()?,
            spare,
            residual,
            coarse: Multigrid::new(&coarse, ends, shift)?,
            coarse_rhs: ends.zeros(&coarse)?,
            coarse_solution: ends.zeros(&coarse)?,
        })
    }

    /// Adds to `x` the next level's answer to the residual.
    fn correct(&mut self, x: &mut Field<T, D>) -> Result<()> {
        let Self { residual, gathered, transfer, coarse, coarse_rhs, coarse_solution, .. } = self;
        let Some(gathered) = gathered else {
            transfer.restrict(coarse_rhs, residual)?;
            coarse.cycle(coarse_rhs, coarse_solution)?;
            return transfer.prolong(x, coarse_solution);
        };
        let field = &mut gathered.field;
        gathered.gather_residual.run(&mut field.storage, &residual.storage)?;
        transfer.restrict(coarse_rhs, field)?;
        coarse.cycle(coarse_rhs, coarse_solution)?;
        // Adding the correction after its way back would be another kernel, and round differently.
        gathered.gather_solution.run(&mut field.storage, &x.storage)?;
        transfer.prolong(field, coarse_solution)?;
        gathered.scatter_solution.run(&mut x.storage, &field.storage)
    }
}

/// The weights of the Jacobi steps that together best damp the eigenvalues from `lowest` to 2.
fn chebyshev_weights(lowest: f64) -> [f64; SMOOTHING_STEPS] {
    let middle = 1.0 + lowest / 2.0;
    let radius = 1.0 - lowest / 2.0;
    std::array::from_fn(|step| {
        // Not the system's cosine, which ranks on different nodes might round differently.
        (middle + radius * libm::cos(PI * (step as f64 + 0.5) / SMOOTHING_STEPS as f64)).recip()
    })
}

//! Geometric multigrid for the Laplacian.
//!
//! Each level is a uniform grid over the whole domain, chosen from the global grid alone. The cuts
//! decide only who computes a point, never how, so a cycle has the same bits on any ranks.

mod bottom;
mod coarsening;
mod line;
mod modes;
mod resample;
mod transfer;

use std::collections::HashMap;
use std::f64::consts::PI;

use self::bottom::{Bottom, is_bottom};
use self::coarsening::Coarsening;
use self::transfer::GridTransfer;
use super::ends::{End, Ends};
use super::laplacian::Laplacian;
use crate::dispatch::memory::device::Tape;
use crate::error::{Result, bail};
use crate::field::{CopyPlan, Field, Layout};
use crate::kernel::scalar::Real;

/// The Jacobi steps before a coarse correction, and again after it.
const SMOOTHING_STEPS: usize = 3;

/// They damp down to this fraction of the lowest eigenvalue that the next level cannot show, since that
/// corrects its own roughest modes only in part.
const SMOOTHED_BELOW: f64 = 0.6;

/// A cycle corrects each mode by between this fraction of its error and all of it.
const LEAST_CORRECTION: f64 = 0.85;

/// Cycles that are repeated with no conjugate gradients around them are taken so many times, in turn.
/// That needs no sums over the ranks, and converges nearly as fast.
pub(super) fn over_relaxation(cycle: usize) -> f64 {
    let factors: [f64; 4] = chebyshev_weights(LEAST_CORRECTION, 1.0);
    // The middle ones first, since they do most if they are the only ones.
    factors[[1, 2, 0, 3][cycle % 4]]
}

/// A solve takes turns with a few pairs of fields.
const KEPT_TAPES: usize = 4;

pub(super) struct Multigrid<T, const D: usize> {
    /// By the memory of the right-hand side and of the answer. First, so that they let go of their
    /// arrays while the levels still keep the device open.
    tapes: HashMap<[u64; 2], Option<Tape>>,
    finest: Level<T, D>,
}

impl<T: Real, const D: usize> Multigrid<T, D> {
    /// The levels for `shift - laplace`. It does not communicate.
    pub(super) fn new(layout: &Layout<D>, ends: &Ends<D>, shift: f64) -> Result<Self> {
        Ok(Self { finest: Level::new(layout, ends, shift)?, tapes: HashMap::new() })
    }

    pub(super) fn shift(&self) -> f64 {
        self.finest.shift
    }

    /// Sets `x` to a V-cycle's answer to `rhs`, which is a symmetric linear function of it. `x`
    /// must have the finest level's layout and walls. Collective.
    pub(super) fn cycle(&mut self, rhs: &Field<T, D>, x: &mut Field<T, D>) -> Result<()> {
        let context = rhs.layout().context();
        if context.ranks() > 1 {
            return self.finest.cycle(rhs, x);
        }
        // Most of a cycle's launches take a GPU less time than the host needs to prepare them.
        let arrays =
            [rhs.storage.whole_region(), x.storage.whole_region_mut()].map(|own| own.buffer.id);
        if self.tapes.len() == KEPT_TAPES && !self.tapes.contains_key(&arrays) {
            self.tapes.clear();
        }
        let tape = self.tapes.entry(arrays).or_default();
        // SAFETY: a cycle takes no decision, has one rank, and leaves each field its memory. The ghosts
        // of `x` have just been outdated, and the levels fill their own before each use.
        unsafe { context.device().repeat(tape, &mut || self.finest.cycle(rhs, x)) }
    }
}

/// A level, and all those below it.
struct Level<T, const D: usize> {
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
    coarse: Coarse<T, D>,
    coarse_rhs: Field<T, D>,
    coarse_solution: Field<T, D>,
}

enum Coarse<T, const D: usize> {
    Level(Level<T, D>),
    /// Absent on all ranks but one.
    Bottom(Option<Box<Bottom<T>>>),
}

impl<T: Real, const D: usize> Coarse<T, D> {
    fn cycle(&mut self, rhs: &Field<T, D>, x: &mut Field<T, D>) -> Result<()> {
        match self {
            Self::Level(level) => level.cycle(rhs, x),
            Self::Bottom(bottom) => bottom.iter_mut().try_for_each(|bottom| bottom.solve(rhs, x)),
        }
    }
}

/// A level's points on the fewer ranks that have the next level.
struct Gathered<T, const D: usize> {
    field: Field<T, D>,
    gather_residual: CopyPlan,
    gather_solution: CopyPlan,
    scatter_solution: CopyPlan,
}

impl<T: Real, const D: usize> Level<T, D> {
    fn new(layout: &Layout<D>, ends: &Ends<D>, shift: f64) -> Result<Self> {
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

    fn cycle(&mut self, rhs: &Field<T, D>, x: &mut Field<T, D>) -> Result<()> {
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
        // After an even number of swaps each field has its own memory again.
        laplacian.relax_from_zero(&mut descent.spare, rhs, weights[0])?;
        std::mem::swap(x, &mut descent.spare);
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
        let coarse_rhs = ends.zeros(&coarse)?;
        Ok(Self {
            weights: chebyshev_weights(SMOOTHED_BELOW * coarsening.lowest_rough_eigenvalue(), 2.0),
            transfer: GridTransfer::new::<T>(
                coarsening,
                gathered.as_ref().unwrap_or(layout),
                &coarse,
            )?,
            gathered: gathered.as_ref().map(gather).transpose()?,
            spare,
            residual,
            coarse: match is_bottom(&coarse.mesh().shape()) {
                true => Coarse::Bottom(Bottom::new(&coarse_rhs, ends, shift)?.map(Box::new)),
                false => Coarse::Level(Level::new(&coarse, ends, shift)?),
            },
            coarse_rhs,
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

/// The weights of the steps that together best damp the eigenvalues from `lowest` to `highest`.
fn chebyshev_weights<const STEPS: usize>(lowest: f64, highest: f64) -> [f64; STEPS] {
    let middle = (highest + lowest) / 2.0;
    let radius = (highest - lowest) / 2.0;
    std::array::from_fn(|step| {
        // Not the system's cosine, which ranks on different nodes might round differently.
        (middle + radius * libm::cos(PI * (step as f64 + 0.5) / STEPS as f64)).recip()
    })
}

#[cfg(feature = "gpu")]
#[cfg(test)]
mod tests {
    use super::{Ends, Multigrid};
    use crate::prelude::*;

    #[test]
    fn a_gpu_repeats_a_cycle_from_its_tape_with_the_same_bits() -> crate::Result<()> {
        let context = Context::new(Communicator::single(), Device::gpu(0)?)?;
        for wall in [Wall::dirichlet(0.0), Wall::robin(2.0, 1.0, 0.0)] {
            let layout = Layout::builder([70, 37]).periodic([true, false]).build(&context)?;
            let mut x = Field::<f64, 2>::zeros(&layout)?;
            x.set_walls(wall)?;
            let ends = Ends::of(&x)?;
            let mut rhs = ends.zeros(&layout)?;
            let mut levels = Multigrid::new(&layout, &ends, 0.0)?;
            for turn in 1..5 {
                stencil("rough", kernel!(|i| rhs[i] = ((i[0] * i[0] + i[1] * turn) % 7) as f64))?;
                levels.cycle(&rhs, &mut x)?;
                let mut expected = x.zeros_like()?;
                levels.finest.cycle(&rhs, &mut expected)?;
                assert_eq!(x.to_global()?, expected.to_global()?);
            }
            assert!(levels.tapes.values().all(Option::is_some));
        }
        Ok(())
    }
}

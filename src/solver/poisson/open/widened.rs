//! Open boundaries with derivatives by differences. Those need the potential beyond the faces, so
//! the solve is on a box with an empty margin.

use num_complex::Complex;

use crate::error::Result;
use crate::field::{Field, Layout, Wall};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::layout::{Index, IndexBox};
use crate::solver::poisson::convolution::{Convolution, copy, zeros};
use crate::solver::poisson::differences::{self, REACH};
use crate::solver::poisson::method::{Algorithm, Outputs};
use crate::solver::poisson::pending::PendingReport;

pub(super) struct Widened<T, const D: usize> {
    convolution: Convolution<T, Complex<T>, D>,
    /// The problem's points among those of the wider box.
    inner: IndexBox<D>,
    rho: Field<T, D>,
    potential: Field<T, D>,
    /// Made when it is first asked for.
    field: Option<Field<Vector<T, D>, D>>,
}

/// The points of `layout` and the margin. Collective.
pub(super) fn wider<const D: usize>(layout: &Layout<D>) -> Result<Layout<D>> {
    Layout::builder(layout.domain().shape().map(|points| points + 2 * REACH))
        .spacing(layout.mesh().spacing())
        // The transform starts along the last axis, which so needs no exchange.
        .splittable(std::array::from_fn(|axis| axis + 1 < D))
        .ghost_width(REACH)
        .build(layout.context())
}

/// Half the length of a transform in which no charge meets an image from any point of the margin.
pub(super) fn half_length(points: usize) -> usize {
    // Such lengths are the fast ones.
    let has_small_factors = |&length: &usize| {
        let without = |mut rest: usize, prime| {
            while rest.is_multiple_of(prime) {
                rest /= prime;
            }
            rest
        };
        [2, 3, 5].into_iter().fold(length, without) == 1
    };
    (points + REACH..).find(has_small_factors).expect("some power of two is larger")
}

impl<T: Real, const D: usize> Widened<T, D> {
    /// `convolution` is for the layout that [`wider`] gave. Collective.
    pub(super) fn new(
        wide: &Layout<D>,
        convolution: Convolution<T, Complex<T>, D>,
    ) -> Result<Self> {
        let mut potential = zeros(wide)?;
        // What the differences make of the margin is not kept.
        potential.set_walls(Wall::untouched())?;
        let margin = Index::splat(REACH as i64);
        let inner = IndexBox::between(margin, wide.domain().end() - margin);
        Ok(Self { convolution, inner, rho: zeros(wide)?, potential, field: None })
    }
}

impl<T: Real, const D: usize> Algorithm<T, D> for Widened<T, D> {
    fn solve(
        &mut self,
        rho: &Field<T, D>,
        _: f64,
        outputs: Outputs<T, D>,
    ) -> Result<PendingReport> {
        let points = rho.layout().domain();
        copy(&mut self.rho, self.inner, rho, points)?;
        let report = self.convolution.load_rhs(&self.rho, None, outputs.is_checked_later)?;
        self.convolution.write_potential(None, &mut self.potential)?;
        if let Some(potential) = outputs.potential {
            copy(potential, points, &self.potential, self.inner)?;
            potential.apply_walls()?;
        }
        if let Some(field) = outputs.field {
            let wide = match &mut self.field {
                Some(wide) => wide,
                none => none.insert(zeros(self.potential.layout())?),
            };
            differences::write_field(&self.potential, wide)?;
            copy(field, points, wide, self.inner)?;
            field.apply_walls()?;
        }
        if let Some(hessian) = outputs.hessian {
            let mut wide = zeros(self.potential.layout())?;
            differences::write_hessian(&self.potential, &mut wide)?;
            copy(hessian, points, &wide, self.inner)?;
        }
        Ok(report)
    }

    fn has_hessian(&self) -> bool {
        true
    }
}

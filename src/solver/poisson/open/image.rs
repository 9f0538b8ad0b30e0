//! The field of a charge's image in a conducting plane.
//!
//! The image and the box lie side by side in a box of twice the length, with one row between them. All that
//! counts of the Green's function is then on one side of its centre, so it can be moved by any gap and stay even.

use std::array::from_fn;

use halofield_macros::kernel;

use super::integrated::over_cell;
use crate::dispatch::capture::kernel::checked;
use crate::dispatch::launch::parallel::parallel_for;
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::layout::{Index, IndexBox, Side};
use crate::solver::poisson::convolution::{check_units, copy, zeros};
use crate::solver::poisson::method::{Algorithm, Outputs};
use crate::solver::poisson::pending::PendingReport;
use crate::solver::poisson::problem::Problem;

#[derive(Clone, Copy, Debug)]
pub(in crate::solver::poisson) struct Plane {
    pub(in crate::solver::poisson) axis: usize,
    pub(in crate::solver::poisson) side: Side,
    /// From that face of the mesh, in cells.
    pub(in crate::solver::poisson) distance: f64,
}

struct Image<T, const D: usize> {
    open: Box<dyn Algorithm<T, D>>,
    axis: usize,
    /// The problem's points among those of the longer box.
    own: IndexBox<D>,
    rho: Field<T, D>,
    image: Field<T, D>,
    field: Field<Vector<T, D>, D>,
}

/// Collective.
pub(in crate::solver::poisson) fn prepare<T: Real, const D: usize>(
    problem: &Problem<T, D>,
) -> Result<Box<dyn Algorithm<T, D>>> {
    let Plane { axis, side, distance } = problem.plane.expect("the builder has been given one");
    let layout = &problem.layout;
    super::check_is_open(problem)?;
    check_units::<T, D>(layout, 2)?;
    if problem.is_oblique() {
        bail!(
            InvalidInput,
            "a charge that has an image must move along one axis, not at {:?}",
            problem.beta
        );
    }
    let (mut shape, spacing) = (layout.domain().shape(), layout.mesh().spacing());
    let points = shape[axis];
    shape[axis] = 2 * points + 1;
    let longer = Layout::builder(shape)
        .spacing(spacing)
        .splittable(from_fn(|own| own != axis))
        .ghost_width(0)
        .build(layout.context())?;
    // Points on a face are half a cell nearer to it, and so are their images.
    let gap = 2.0 * distance - 1.0 - f64::from(layout.centring().nodal()[axis]);
    let weight = |i: Index<D>| {
        let offset: [f64; D] = from_fn(|own| i[own] as f64 + if own == axis { gap } else { 0.0 });
        over_cell(&offset, &spacing)
    };
    let open = super::prepare(&problem.on(&longer), &super::even(&weight));
    let first = if side == Side::Lower { points as i64 + 1 } else { 0 };
    Ok(Box::new(Image {
        open: layout.context().communicator().agree(open)?,
        axis,
        own: longer.domain().with_axis(axis, first, first + points as i64),
        rho: zeros(&longer)?,
        image: zeros(&longer)?,
        field: zeros(&longer)?,
    }))
}

impl<T: Real, const D: usize> Algorithm<T, D> for Image<T, D> {
    fn solve(
        &mut self,
        rho: &Field<T, D>,
        time: f64,
        outputs: Outputs<T, D>,
    ) -> Result<PendingReport> {
        let points = rho.layout().domain();
        let ranks = rho.layout().context().communicator();
        copy(&mut self.rho, self.own, rho, points)?;
        let Self { rho: charge, image, axis, .. } = self;
        let (charge, owned) = (&*charge, charge.layout().owned());
        let along = Index::<D>::splat(0).up(*axis);
        let last = charge.layout().domain().end()[*axis] - 1;
        let mirror = kernel!(|i| {
            let mut opposite = i;
            for axis in 0..D {
                opposite[axis] += along[axis] * (last - 2 * i[axis]);
            }
            image[i] = -charge[opposite];
        });
        ranks.agree(parallel_for("solver image", owned, checked(mirror)))?;
        let mut potential =
            outputs.potential.is_some().then(|| zeros(self.rho.layout())).transpose()?;
        let own = Outputs {
            potential: potential.as_mut(),
            field: outputs.field.is_some().then_some(&mut self.field),
            hessian: None,
            is_checked_later: outputs.is_checked_later,
        };
        let report = self.open.solve(&self.image, time, own)?;
        if let Some((target, potential)) = outputs.potential.zip(potential) {
            copy(target, points, &potential, self.own)?;
            target.apply_walls()?;
        }
        if let Some(target) = outputs.field {
            copy(target, points, &self.field, self.own)?;
            target.apply_walls()?;
        }
        Ok(report)
    }
}

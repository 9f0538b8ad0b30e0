//! The field of a charge that moves as a whole.
//!
//! Along one axis that is the plain problem on a mesh which is stretched by γ, and so suits every method. In any
//! other direction the method itself takes the velocity.

use std::array::from_fn;

use halofield_macros::kernel;

use super::convolution::{copy, zeros};
use super::method::{Algorithm, Outputs};
use super::pending::PendingReport;
use super::problem::Problem;
use crate::dispatch::capture::kernel::baseline;
use crate::error::{Result, bail};
use crate::field::{Field, Layout, Wall, stencil};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::layout::Mesh;
use crate::solver::ends::End;

struct Moving<T, const D: usize> {
    at_rest: Box<dyn Algorithm<T, D>>,
    /// The rows that turn its field into that of the lab.
    to_lab: [Vector<T, D>; D],
    /// These are on its mesh.
    rho: Field<T, D>,
    potential: Field<T, D>,
    field: Field<Vector<T, D>, D>,
}

type PrepareAtRest<'a, T, const D: usize> =
    dyn Fn(&Problem<T, D>) -> Result<Box<dyn Algorithm<T, D>>> + 'a;

/// Collective.
pub(super) fn prepare<T: Real, const D: usize>(
    problem: &Problem<T, D>,
    at_rest: &PrepareAtRest<T, D>,
) -> Result<Box<dyn Algorithm<T, D>>> {
    let (layout, beta) = (&problem.layout, problem.beta);
    let has_a_length = |wall: &Wall<T, D>| {
        let is_robin =
            matches!(End::of(wall.condition()), Some(End::Robin { leak }) if leak != 0.0);
        is_robin || !wall.is_homogeneous()
    };
    if let Some((axis, side, _)) = problem.walls().find(|(.., wall)| has_a_length(wall)) {
        bail!(
            InvalidInput,
            "a moving charge needs walls that mirror it, unlike that at the {side} end of axis {axis}; give \
             `Wall::dirichlet(0.0)` or `Wall::mirror()`, and add the walls' own field from another solver"
        );
    }
    let is_oblique = problem.is_oblique();
    let stretch = beta.map(|own| if is_oblique { 1.0 } else { (1.0 - own * own).sqrt().recip() });
    let mesh = layout.mesh();
    let spacing = from_fn(|axis| mesh.spacing()[axis] * stretch[axis]);
    let mesh = Mesh::new(mesh.shape(), mesh.origin(), spacing)?;
    let stretched = Layout(layout.0.with_mesh(mesh.0));
    let mut inner = problem.on(&stretched);
    inner.beta = if is_oblique { beta } else { [0.0; D] };
    let entry = |row: usize, column: usize| {
        T::of((f64::from(row == column) - beta[row] * beta[column]) * stretch[column])
    };
    Ok(Box::new(Moving {
        at_rest: layout.context().communicator().agree(at_rest(&inner))?,
        to_lab: from_fn(|row| Vector(from_fn(|column| entry(row, column)))),
        rho: zeros(&stretched)?,
        potential: zeros(&stretched)?,
        field: zeros(&stretched)?,
    }))
}

impl<T: Real, const D: usize> Algorithm<T, D> for Moving<T, D> {
    fn solve(
        &mut self,
        rho: &Field<T, D>,
        time: f64,
        outputs: Outputs<T, D>,
    ) -> Result<PendingReport> {
        let points = rho.layout().domain();
        copy(&mut self.rho, points, rho, points)?;
        let own = Outputs {
            potential: outputs.potential.is_some().then_some(&mut self.potential),
            field: outputs.field.is_some().then_some(&mut self.field),
            hessian: None,
            is_checked_later: outputs.is_checked_later,
        };
        let report = self.at_rest.solve(&self.rho, time, own)?;
        if let Some(potential) = outputs.potential {
            copy(potential, points, &self.potential, points)?;
            potential.apply_walls()?;
        }
        if let Some(target) = outputs.field {
            let (field, to_lab) = (&mut self.field, self.to_lab);
            let transform = kernel!(|i| {
                let at_rest = field[i];
                let mut in_lab = at_rest;
                for axis in 0..D {
                    in_lab[axis] = to_lab[axis].dot(at_rest);
                }
                field[i] = in_lab;
            });
            stencil("solver boost", baseline(transform))?;
            copy(target, points, &self.field, points)?;
            target.apply_walls()?;
        }
        Ok(report)
    }

    fn warm_start(&self) -> Option<&Field<T, D>> {
        self.at_rest.warm_start()
    }

    fn warm_start_mut(&mut self) -> Option<&mut Field<T, D>> {
        self.at_rest.warm_start_mut()
    }
}

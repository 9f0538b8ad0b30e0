//! The current of moving charges.

use super::interpolation::{Spline, arrays};
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::port::{Flowing, OpenPort, PortHandle, PortKind};
use crate::error::debug_by_name;
use crate::field::algebra::Staggered;
use crate::kernel::program::Access;
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::vector::Vector;

/// A field on [edges](Staggered::edges), to which a particle kernel adds by `j.deposit(start, end, velocity, charge)`.
///
/// It conserves charge: at each node that is not on a wall, `dt` times its divergence is what a
/// [`Deposit`](super::Deposit::with_images) of the same spline loses when the charge moves from `start` to `end`. Like
/// that, it has the same bits on any ranks, is added to what the field holds, and is not divided by the cell's volume.
///
/// The path starts where the particle is, and covers at most a cell on each axis. It ends on an absorbing face, and is
/// mirrored by a reflecting one. `velocity` gives the components for which the grid has no axis.
///
/// ```
/// use halofield::algebra::Staggered;
/// use halofield::particle::*;
/// use halofield::prelude::*;
///
/// #[derive(Particle)]
/// struct Ion {
///     position: Vector<f64, 1>,
/// }
///
/// halofield::run(|context| {
///     let layout = Layout::builder([4]).periodic([true]).build(context)?;
///     let (mut ions, mut flow) = (Particles::<Ion, 1>::new(&layout)?, Staggered::edges(&layout)?);
///     ions.create(1, particle_kernel!(|p| p.position = Vector([1.75])))?;
///
///     let (velocity, dt) = (Vector([1.0, 0.0, 0.0]), 0.5);
///     let mut j = Current::new(&mut flow, Spline::Linear, 3.0, dt);
///     ions.for_each("drift", particle_kernel!(|p| {
///         let start = p.position;
///         p.position = drift(start, velocity, dt);
///         j.deposit(start, p.position, velocity, 3.0);
///     }))?;
///     assert_eq!(flow[0].to_global()?.to_vec(), [0.0, 1.5, 1.5, 0.0]);
///     Ok(())
/// });
/// ```
pub struct Current<'a, T, const D: usize> {
    field: &'a mut Staggered<T, D, 3>,
    spline: Spline,
    kind: PortKind,
}

debug_by_name!([T, const D: usize] Current<'_, T, D>);

/// A [`Current`] as a `#[kernel_fn]` takes it: pass `&mut j` for `j: &mut CurrentPort<T, D>`.
pub type CurrentPort<'a, T, const D: usize> = OpenPort<'a, Vector<T, 3>, Flowing, D>;

impl<'a, T: Real, const D: usize> Current<'a, T, D> {
    /// For paths that take the time `dt`, and a `spline` from `Linear` on. No charge may be above `bound` in size.
    pub fn new(field: &'a mut Staggered<T, D, 3>, spline: Spline, bound: T, dt: T) -> Self {
        Self { field, spline, kind: PortKind::Current { bound: f64::of(bound), dt: f64::of(dt) } }
    }

    #[doc(hidden)]
    pub fn __updated_in_kernel<'k>(
        &'k mut self,
        name: &'static str,
        arguments: &mut Arguments<'k>,
    ) -> PortHandle<Vector<T, 3>, Flowing, D> {
        arguments.port(arrays(self.field, name, Access::Atomic), self.spline.degree(), self.kind)
    }
}

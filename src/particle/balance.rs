//! Moves particles to other cuts of their mesh.

use halofield_macros::particle_kernel;

use super::container::{LoopWorkspace, Particles, Species};
use super::geometry::axes_of;
use super::interpolation::{Deposit, Spline, with};
use super::schema::Particle;
use super::tiles::Tiles;
use crate::dispatch::capture::attribute::Attribute;
use crate::error::{Result, bail};
use crate::field::moving::Commit;
use crate::field::moving::sealed::PrepareMove;
use crate::field::wide_layout::WideLayout;
use crate::field::{Field, Layout, Movable, repartition};
use crate::kernel::scalar::Scalar;
use crate::kernel::vector::Vector;
use crate::layout::Centring;

/// Cuts the mesh anew so that all ranks have about as many of the particles among `data`, moves
/// all of `data` there, and returns the new layout. Collective.
///
/// For another measure of work, [`deposit`](Particles::deposit) it to a field, and give
/// [`Layout::balanced`] of that to [`repartition`].
///
/// ```
/// use halofield::particle::*;
/// use halofield::prelude::*;
///
/// #[derive(Particle)]
/// struct Grain {
///     position: Vector<f32, 1>,
/// }
///
/// Job::new().ranks(2).try_run(|context| {
///     let layout = Layout::builder([16]).build(context)?;
///     let (mut grains, mut wind) = (Particles::<Grain, 1>::new(&layout)?, Field::<f32, 1>::zeros(&layout)?);
///     grains.create(40, particle_kernel!(|p| p.position[0] = 0.1 * p.id as f32))?;
///     assert_eq!(grains.imbalance()?, 1.0);
///     rebalance(&mut [&mut grains, &mut wind])?;
///     assert_eq!((grains.owned(), wind.owned().len()), (20, [2, 14][context.rank()]));
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If `data` has no species of particles, or several on different layouts, or as for [`repartition`].
pub fn rebalance<const D: usize>(data: &mut [&mut dyn Movable<D>]) -> Result<Layout<D>> {
    let mut total: Option<Field<f32, D>> = None;
    for item in data.iter_mut() {
        match (item.load()?, &mut total) {
            (Some(load), Some(total)) => total.update(|so_far| so_far + &load)?,
            (load @ Some(_), None) => total = load,
            (None, _) => {}
        }
    }
    let Some(total) = total else {
        bail!(
            InvalidInput,
            "there are no particles to balance; for fields alone, use `Layout::balanced` and `repartition`"
        );
    };
    let layout = total.layout().balanced(&total)?;
    drop(total);
    repartition(&layout, data).map(|()| layout)
}

/// The position alone, so that the library's own kernel need not know the struct.
struct Located<T, const D: usize> {
    position: Attribute<Vector<T, D>>,
}

impl<P: Particle<D>, const D: usize> Particles<P, D> {
    /// By what fraction the fullest rank's particles exceed the mean. The last loop has found that, so it
    /// does not communicate.
    ///
    /// # Errors
    /// None.
    pub fn imbalance(&self) -> Result<f64> {
        let most = self.species.fullest * self.layout().context().ranks();
        Ok(if most == 0 { 0.0 } else { most as f64 / self.total() as f64 - 1.0 })
    }

    /// Moves the particles to their owners under the cuts of `layout`. Collective.
    ///
    /// It may have another mesh, as where a box grows with a bunch. The faces then act on the particles beyond them.
    ///
    /// # Errors
    /// If `layout` has other periodic axes, another communicator or another device;
    /// or if a position is not finite. Nothing changes then. Also if a rank has no room for those that arrive, or has failed.
    pub fn move_to(&mut self, layout: &Layout<D>) -> Result<()> {
        repartition(layout, &mut [self])
    }
}

impl<P: Particle<D>, const D: usize> Movable<D> for Particles<P, D> {}

impl<P: Particle<D>, const D: usize> PrepareMove<D> for Particles<P, D> {
    fn prepare_move(&mut self, layout: &Layout<D>) -> Result<Commit<'_>> {
        self.species.prepare_move(&layout.0)
    }

    fn load(&mut self) -> Result<Option<Field<f32, D>>> {
        let mut counts = Field::<P::Real, D>::zeros(self.layout())?;
        let located = Located { position: self.position() };
        let one = P::Real::of(1);
        let mut tally = Deposit::new(&mut counts, Spline::Nearest, one);
        // Beyond an open face, a particle counts for the nearest cell.
        let [low, last] = [0, 2].map(|end| {
            std::array::from_fn::<_, D, _>(|axis| P::Real::of(self.species.axes[axis].ends[end]))
        });
        self.for_each("count particles", |_| {
            with(
                located,
                particle_kernel!(|p| {
                    let mut position = p.position;
                    for axis in 0..D {
                        position[axis] = position[axis].clamp(low[axis], last[axis]);
                    }
                    tally.deposit(position, one);
                }),
            )
        })?;
        counts.cast::<f32>().to_field().map(Some)
    }
}

impl Species {
    fn prepare_move(&mut self, layout: &WideLayout) -> Result<Commit<'_>> {
        self.check_positions("move particles")?;
        let layout = layout.with_centring(Centring::CELL);
        let prepared = self.check_move(&layout).and_then(|()| {
            Ok((
                axes_of(&layout, self.schema.real(), &self.boundaries)?,
                LoopWorkspace::new(&layout)?,
            ))
        });
        let (axes, workspace) = layout
            .agree_on(format_args!("moves particles to {}", layout.description()), prepared)?;
        Ok(Box::new(move || {
            (self.layout, self.axes, self.workspace, self.tiles) =
                (layout, axes, workspace, Tiles::default());
            self.settle("move particles")
        }))
    }

    fn check_move(&self, layout: &WideLayout) -> Result<()> {
        let old = &self.layout;
        old.check_same_ranks(layout)?;
        let wraps_alike = old.partition().periodic() == layout.partition().periodic();
        if !(wraps_alike && self.columns.device.shares_memory_with(layout.context().device())) {
            bail!(
                InvalidInput,
                "particles on {old:?} cannot move to {layout:?}: the periodic axes and the device must be the same"
            );
        }
        Ok(())
    }
}

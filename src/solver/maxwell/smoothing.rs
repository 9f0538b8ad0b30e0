//! The binomial filter.

use halofield_macros::kernel;

use crate::dispatch::capture::kernel::proved;
use crate::error::{Result, debug_by_name};
use crate::field::{Field, stencil};
use crate::kernel::scalar::Real;
use crate::layout::Index;

/// Smooths fields by the weights ¼, ½ and ¼ along every axis, and keeps the work fields for that.
///
/// A pass multiplies a wave by cos²(kh/2) for each axis, so the shortest vanish. It commutes with the
/// divergence, so a current and its charge that are smoothed alike still agree.
///
/// ```
/// use halofield::prelude::*;
/// use halofield::solver::Smoother;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([6]).periodic([true]).build(context)?;
///     let mut u = Field::from_fn(&layout, |i| if i[0] == 2 { 16.0 } else { 0.0 })?;
///     Smoother::new(2).smooth(&mut u)?;
///     assert_eq!(u.to_global()?.to_vec(), [1.0, 4.0, 6.0, 4.0, 1.0, 0.0]);
///     Ok(())
/// });
/// ```
pub struct Smoother<T, const D: usize> {
    passes: usize,
    /// One for each centring that it has met.
    spares: Vec<Field<T, D>>,
}

debug_by_name!([T, const D: usize] Smoother<T, D>);

impl<T: Real, const D: usize> Smoother<T, D> {
    const POINTS: i64 = 3i64.pow(D as u32);

    /// With so many `passes`, which may be 0.
    pub fn new(passes: usize) -> Self {
        Self { passes, spares: Vec::new() }
    }

    /// Collective. Beyond the domain it reads what the field's walls give.
    ///
    /// # Errors
    /// As for [`stencil`].
    pub fn smooth(&mut self, field: &mut Field<T, D>) -> Result<()> {
        (0..self.passes).try_for_each(|_| {
            self.replace(field, |old, new| {
                stencil(
                    "smooth",
                    kernel!(|i| {
                        let mut sum = T::zero();
                        for point in 0..Self::POINTS {
                            let (mut offset, mut rest, mut weight) =
                                (Index::<D>::splat(0), point, T::one());
                            for axis in 0..D {
                                offset[axis] = rest % 3 - 1;
                                weight *= T::of(if rest % 3 == 1 { 0.5 } else { 0.25 });
                                rest /= 3;
                            }
                            sum += weight * old[i + offset];
                        }
                        new[i] = sum;
                    }),
                )
            })
        })
    }

    /// Puts in the place of `field` what `write` makes of it.
    pub(super) fn replace(
        &mut self,
        field: &mut Field<T, D>,
        write: impl FnOnce(&Field<T, D>, &mut Field<T, D>) -> Result<()>,
    ) -> Result<()> {
        let layout = field.layout().with_ghost_width(0)?;
        self.spares.retain(|spare| spare.layout().0.matches(&layout.0));
        let fits = |spare: &Field<T, D>| spare.layout().centring() == layout.centring();
        let number = self.spares.iter().position(fits).unwrap_or(self.spares.len());
        if number == self.spares.len() {
            self.spares.push(layout.context().communicator().agree(Field::zeros(&layout))?);
        }
        let spare = &mut self.spares[number];
        write(field, spare)?;
        // A copy, so that the field keeps its walls and its plans.
        stencil("copy", proved(kernel!(|i| field[i] = spare[i])))
    }
}

//! The walls of a problem without their values, which is what corrections to a solution meet.

use crate::error::{Result, bail};
use crate::field::wall::{Condition, Kind};
use crate::field::{Field, Layout, Wall};
use crate::kernel::scalar::Real;
use crate::layout::Side;

/// One end of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum End {
    Periodic,
    /// The ghosts do not depend on the field.
    Fixed,
    Dirichlet,
    /// `du/dn = -leak u`, which is a Neumann wall if `leak` is 0.
    Robin {
        leak: f64,
    },
}

impl End {
    pub(super) const NEUMANN: Self = Self::Robin { leak: 0.0 };

    /// The end that a wall makes, if that keeps a symmetric stencil symmetric and positive.
    pub(super) fn of(condition: Condition) -> Option<Self> {
        match condition.kind {
            _ if condition.exact_degree.is_some() => None,
            Kind::Untouched | Kind::Prescribed => Some(Self::Fixed),
            Kind::Mirror => Some(Self::NEUMANN),
            Kind::Robin { b: 0.0, .. } => Some(Self::Dirichlet),
            Kind::Robin { a, b } => (a / b >= 0.0).then_some(Self::Robin { leak: a / b }),
            Kind::Extrapolation { .. } => None,
        }
    }

    fn wall<T: Real, const D: usize>(self) -> Option<Wall<T, D>> {
        match self {
            Self::Periodic => None,
            Self::Fixed => Some(Wall::untouched()),
            Self::Dirichlet => Some(Wall::dirichlet(T::zero())),
            Self::Robin { leak: 0.0 } => Some(Wall::mirror()),
            Self::Robin { leak } => Some(Wall::robin(leak, 1.0, T::zero())),
        }
    }
}

/// The lower and the upper end of each axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ends<const D: usize>(pub(super) [[End; 2]; D]);

impl<const D: usize> Ends<D> {
    pub(super) fn of<T: Real>(field: &Field<T, D>) -> Result<Self> {
        let periodic = field.layout().partition().periodic();
        let mut ends = [[End::Periodic; 2]; D];
        for (axis, side) in faces::<D>().filter(|&(axis, _)| !periodic[axis]) {
            let condition = field.wall_condition(axis, side);
            let Some(end) = End::of(condition) else {
                bail!(
                    InvalidInput,
                    "the wall at the {side} end of axis {axis} is {condition}, with which the \
                     operator is not symmetric and positive; use a Dirichlet or Neumann wall, or \
                     a Robin wall whose a and b have one sign, without `exact_to_degree`"
                );
            };
            ends[axis][side as usize] = end;
        }
        Ok(Self(ends))
    }

    pub(super) fn has(&self, end: End) -> bool {
        self.0.as_flattened().contains(&end)
    }

    /// Whether a constant meets all of them, which makes the Laplacian singular.
    pub(super) fn allow_constants(&self) -> bool {
        self.0.as_flattened().iter().all(|end| [End::Periodic, End::NEUMANN].contains(end))
    }

    /// Whether `field` has the layout and the walls that [`zeros`](Self::zeros) would give it.
    pub(super) fn suit<T: Real>(&self, field: &Field<T, D>, layout: &Layout<D>) -> bool {
        let own = field.layout();
        own.0.matches(&layout.0)
            && (own.centring(), own.ghost_width()) == (layout.centring(), layout.ghost_width())
            && Self::of(field).is_ok_and(|ends| ends == *self)
            && field.storage.walls.are_homogeneous()
    }

    /// A field of zeros with these walls.
    pub(super) fn zeros<T: Real>(&self, layout: &Layout<D>) -> Result<Field<T, D>> {
        let mut field = Field::zeros(layout)?;
        for (axis, side) in faces::<D>() {
            if let Some(wall) = self.0[axis][side as usize].wall() {
                field.set_wall(axis, side, wall)?;
            }
        }
        Ok(field)
    }
}

/// Lets a user's closure set a work field, whose layout and walls the solver relies on.
pub(super) fn write_work_field<T: Real, const D: usize>(
    closure: &str,
    target: &mut Field<T, D>,
    write: impl FnOnce(&mut Field<T, D>) -> Result<()>,
) -> Result<()> {
    let layout = target.layout().clone();
    let ends = Ends::of(target)?;
    write(target)?;
    if !ends.suit(target, &layout) {
        bail!(
            InvalidInput,
            "the {closure} changed the layout or the walls of the field that it is to set; write \
             into that field, with `assign` or a kernel"
        );
    }
    // Points on a Dirichlet wall are no unknowns, however the closure wrote them.
    target.apply_walls()
}

pub(super) fn faces<const D: usize>() -> impl Iterator<Item = (usize, Side)> {
    (0..D).flat_map(|axis| Side::BOTH.map(|side| (axis, side)))
}

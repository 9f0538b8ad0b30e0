//! Vector fields whose components sit at different points.

use std::{fmt, ops};

use super::assign::assign_components;
use super::evaluator::Parameter;
use super::node::{Node, Old, Read};
use super::{Expression, Formula};
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::array::{IndexedInKernel, ReadHandle, SeveralWrittenInKernel};
use crate::dispatch::capture::written::WriteHandle;
use crate::error::{Result, debug_by_name};
use crate::field::moving::Commit;
use crate::field::moving::sealed::PrepareMove;
use crate::field::{Field, Layout, Movable, Wall};
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::vector::Vector;
use crate::layout::{Centring, Side};

/// A vector field with a [`Field`] for each axis, as on the faces or the edges of a Yee grid.
///
/// Index it by the axis to get at a component.
///
/// ```
/// use halofield::algebra::*;
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([4, 6, 8]).build(context)?;
///     let e = Staggered::from_position(&layout, Centring::edge, |x| Vector([-x[1], x[0], 0.0]))?;
///     let mut b = Staggered::zeros(&layout, Centring::face)?;
///     b -= 0.25 * curl(&e);
///     assert_eq!(b[2].layout().domain().shape(), [4, 6, 9]);
///     assert_eq!((b[2].min()?, b[2].max()?), (-0.5, -0.5));
///     Ok(())
/// });
/// ```
pub struct Staggered<T, const D: usize>([Field<T, D>; D]);

impl<T: Scalar, const D: usize> Staggered<T, D> {
    /// Zeros, with each axis's component at `centring(axis)`. It does not communicate.
    ///
    /// # Errors
    /// As for [`Field::zeros`].
    #[track_caller]
    pub fn zeros(layout: &Layout<D>, centring: fn(usize) -> Centring<D>) -> Result<Self> {
        Self::try_from_fn(|axis| Field::zeros(&layout.with_centring(centring(axis))))
    }

    /// Takes each component from `value` at that component's own points.
    ///
    /// # Errors
    /// As for [`Field::from_position`].
    #[track_caller]
    pub fn from_position(
        layout: &Layout<D>,
        centring: fn(usize) -> Centring<D>,
        value: impl Fn(Vector<f64, D>) -> Vector<T, D> + Sync,
    ) -> Result<Self> {
        Self::try_from_fn(|axis| {
            Field::from_position(&layout.with_centring(centring(axis)), |x| value(x)[axis])
        })
    }

    /// Zeros with the layouts and the walls of this one.
    ///
    /// # Errors
    /// As for [`Field::zeros`].
    #[track_caller]
    pub fn zeros_like(&self) -> Result<Self> {
        Self::try_from_fn(|axis| self[axis].zeros_like())
    }

    /// A second one with the same values and walls.
    ///
    /// # Errors
    /// As for [`Field::zeros`].
    #[track_caller]
    pub fn try_clone(&self) -> Result<Self> {
        Self::try_from_fn(|axis| self[axis].try_clone())
    }

    #[track_caller]
    fn try_from_fn(component: impl Fn(usize) -> Result<Field<T, D>>) -> Result<Self> {
        let mut components = Vec::with_capacity(D);
        for axis in 0..D {
            components.push(component(axis)?.made_by_caller());
        }
        Ok(Self(
            components.try_into().unwrap_or_else(|_| unreachable!("there is one for each axis")),
        ))
    }

    /// The components, as in `let [ex, ey, ez] = e.components()` before a kernel.
    pub fn components(&self) -> &[Field<T, D>; D] {
        &self.0
    }

    /// The components, for writing.
    pub fn components_mut(&mut self) -> &mut [Field<T, D>; D] {
        &mut self.0
    }

    /// Sets all components in one pass with one halo exchange, as [`Field::assign`] does. Collective.
    ///
    /// # Errors
    /// As for [`Field::assign`].
    pub fn assign(&mut self, expression: impl IntoStaggered<D, Value = T>) -> Result<()> {
        assign_components(&mut self.0, expression.into_staggered().0)
    }

    /// Assigns an expression of its own old value, as [`Field::update`] does. Collective.
    ///
    /// # Errors
    /// As for [`Field::assign`].
    pub fn update<R: IntoStaggered<D, Value = T>>(
        &mut self,
        expression: impl FnOnce(StaggeredExpression<Old<T>, D>) -> R,
    ) -> Result<()> {
        self.assign(expression(StaggeredExpression(self.0.each_ref().map(Old::of))))
    }
}

impl<T: Real, const D: usize> Staggered<T, D> {
    /// Sets one condition for each component on the walls that it is `normal` to, and another on
    /// those that it is `tangential` to. An electric field in a conductor has `(mirror, dirichlet(0))`.
    ///
    /// # Errors
    /// As for [`Field::set_wall`]; some faces may have been set by then.
    pub fn set_walls(&mut self, normal: Wall<T, D>, tangential: Wall<T, D>) -> Result<()> {
        self.0.iter_mut().enumerate().try_for_each(|(axis, component)| {
            component.set_walls(tangential.clone())?;
            let has_walls = !component.layout().partition().periodic()[axis];
            Side::BOTH
                .into_iter()
                .filter(|_| has_walls)
                .try_for_each(|side| component.set_wall(axis, side, normal.clone()))
        })
    }
}

impl<T: Scalar, const D: usize> Movable<D> for Staggered<T, D> {}

impl<T: Scalar, const D: usize> PrepareMove<D> for Staggered<T, D> {
    fn prepare_move(&mut self, layout: &Layout<D>) -> Result<Commit<'_>> {
        let ranks = layout.context().communicator();
        let prepared =
            self.0.iter_mut().map(|component| ranks.agree(component.prepare_move(layout)));
        let commits = prepared.collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || commits.into_iter().try_for_each(|commit| commit())))
    }
}

impl<T, const D: usize> From<[Field<T, D>; D]> for Staggered<T, D> {
    fn from(components: [Field<T, D>; D]) -> Self {
        Self(components)
    }
}

impl<T: Scalar, const D: usize> IndexedInKernel<()> for Staggered<T, D> {
    type Handle = [ReadHandle<T, D>; D];

    fn __indexed_in_kernel<'a>(
        &'a self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        self.0.__indexed_in_kernel(name, false, arguments)
    }
}

impl<T: Scalar, const D: usize> SeveralWrittenInKernel<D> for Staggered<T, D> {
    type Handle = [WriteHandle<T, D>; D];

    fn __written_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        self.0.__written_in_kernel(name, arguments)
    }
}

impl<T, const D: usize> ops::Index<usize> for Staggered<T, D> {
    type Output = Field<T, D>;

    fn index(&self, axis: usize) -> &Field<T, D> {
        &self.0[axis]
    }
}

impl<T, const D: usize> ops::IndexMut<usize> for Staggered<T, D> {
    fn index_mut(&mut self, axis: usize) -> &mut Field<T, D> {
        &mut self.0[axis]
    }
}

impl<T: Scalar, const D: usize> fmt::Debug for Staggered<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..D).try_for_each(|axis| {
            write!(f, "{}component {axis}: ", if axis > 0 { "\n" } else { "" })?;
            self[axis].fmt(f)
        })
    }
}

/// An expression for each component of a [`Staggered`] field. Arithmetic acts by component.
#[derive(Clone, Copy)]
#[must_use = "nothing is computed before it is assigned"]
pub struct StaggeredExpression<N, const D: usize>(pub(super) [N; D]);

debug_by_name!([N, const D: usize] StaggeredExpression<N, D>);

impl<N: Formula<D>, const D: usize> StaggeredExpression<N, D> {
    /// The expression for each component.
    pub fn components(self) -> [Expression<N, D>; D] {
        self.0.map(Expression)
    }
}

impl<N, const D: usize> From<[Expression<N, D>; D]> for StaggeredExpression<N, D> {
    fn from(components: [Expression<N, D>; D]) -> Self {
        Self(components.map(|component| component.0))
    }
}

/// What can stand in a [`StaggeredExpression`]: one, a borrowed [`Staggered`] field, a constant
/// vector, or a number for all components.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand beside a staggered field",
    note = "borrow a staggered field as `&e`, and bring a field of numbers to its points with `stagger`"
)]
pub trait IntoStaggered<const D: usize> {
    /// The type of a component.
    type Value: Scalar;

    /// The formula of a component.
    type Formula: Formula<D, Value = Self::Value>;

    /// Converts it.
    fn into_staggered(self) -> StaggeredExpression<Self::Formula, D>;
}

macro_rules! into_staggered {
    ($([$($generics:tt)*] $Operand:ty: $Formula:ty, |$operand:ident| $components:expr;)*) => {$(
        impl<$($generics)*, const D: usize> IntoStaggered<D> for $Operand {
            type Formula = $Formula;
            type Value = T;

            fn into_staggered(self) -> StaggeredExpression<$Formula, D> {
                let $operand = self;
                StaggeredExpression($components)
            }
        }
    )*};
}

into_staggered! {
    [T: Scalar, N: Node<D, Value = T>] StaggeredExpression<N, D>: N, |expression| expression.0;
    ['f, T: Scalar] &'f Staggered<T, D>: Read<'f, T, D>, |field| field.0.each_ref().map(Read::new);
    [T: Scalar] Vector<T, D>: Parameter<T>, |vector| vector.0.map(Parameter::new);
    [T: Scalar] T: Parameter<T>, |number| [Parameter::new(number); D];
}

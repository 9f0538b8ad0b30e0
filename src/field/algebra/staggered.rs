//! Vector fields whose components sit at different points.

use std::array::from_fn;
use std::{fmt, ops};

use halofield_macros::kernel;

use super::assign::assign_components;
use super::evaluator::Parameter;
use super::node::{Node, Old, Read};
use super::{Expression, Formula};
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::array::{IndexedInKernel, ReadHandle, SeveralWrittenInKernel};
use crate::dispatch::capture::kernel::checked;
use crate::dispatch::capture::written::WriteHandle;
use crate::error::{Result, debug_by_name};
use crate::field::moving::sealed::PrepareMove;
use crate::field::moving::{Commit, prepare_moves};
use crate::field::{Field, Layout, Movable, Wall, stencil};
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::vector::Vector;
use crate::layout::{Centring, Side};

/// A vector field with a [`Field`] for each axis, as on the faces or the edges of a Yee grid.
///
/// Index it by the axis to get at a component. The fields of [`edges`](Self::edges) and [`faces`](Self::faces) have three
/// components in fewer dimensions too; formulas take only those with one for each axis.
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
pub struct Staggered<T, const D: usize, const C: usize = D>([Field<T, D>; C]);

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

impl<T: Scalar, const D: usize> Staggered<T, D, 3> {
    /// Zeros where Yee's grid has E and J: each component is between the nodes on its own axis alone.
    ///
    /// # Errors
    /// As for [`Field::zeros`].
    #[track_caller]
    pub fn edges(layout: &Layout<D>) -> Result<Self> {
        let centring = |component| Centring::nodal_on(from_fn(|axis| axis != component));
        Self::try_from_fn(|component| Field::zeros(&layout.with_centring(centring(component))))
    }

    /// Zeros where Yee's grid has B: each component is at the nodes on its own axis alone.
    ///
    /// # Errors
    /// As for [`Field::zeros`].
    #[track_caller]
    pub fn faces(layout: &Layout<D>) -> Result<Self> {
        let centring = |component| Centring::nodal_on(from_fn(|axis| axis == component));
        Self::try_from_fn(|component| Field::zeros(&layout.with_centring(centring(component))))
    }
}

impl<T: Scalar, const D: usize, const C: usize> Staggered<T, D, C> {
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
        let mut components = Vec::with_capacity(C);
        for axis in 0..C {
            components.push(component(axis)?.made_by_caller());
        }
        Ok(Self(
            components.try_into().unwrap_or_else(|_| unreachable!("there is one for each axis")),
        ))
    }

    /// The components, as in `let [ex, ey, ez] = e.components()` before a kernel.
    pub fn components(&self) -> &[Field<T, D>; C] {
        &self.0
    }

    /// The components, for writing.
    pub fn components_mut(&mut self) -> &mut [Field<T, D>; C] {
        &mut self.0
    }

    /// Sets every point of every component.
    ///
    /// # Errors
    /// As for [`Field::fill`].
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.0.iter_mut().try_for_each(|component| component.fill(value))
    }

    /// Adds to each component what `value` has at that component's own points. Collective.
    ///
    /// # Errors
    /// As for [`Field::from_position`] and [`stencil`].
    pub fn add_from_position(
        &mut self,
        value: impl Fn(Vector<f64, D>) -> Vector<T, C> + Sync,
    ) -> Result<()> {
        self.0.iter_mut().enumerate().try_for_each(|(axis, component)| {
            let more = Field::from_position(component.layout(), |x| value(x)[axis]);
            let more = component.layout().context().communicator().agree(more)?;
            stencil("add", checked(kernel!(|i| component[i] += more[i])))
        })
    }
}

impl<T: Real, const D: usize, const C: usize> Staggered<T, D, C> {
    /// Sets one condition for each component on the walls that it is `normal` to, and another on
    /// those that it is `tangential` to. An electric field in a conductor has `(mirror, dirichlet(0))`.
    ///
    /// # Errors
    /// As for [`Field::set_wall`]; some faces may have been set by then.
    pub fn set_walls(&mut self, normal: Wall<T, D>, tangential: Wall<T, D>) -> Result<()> {
        self.0.iter_mut().enumerate().try_for_each(|(axis, component)| {
            component.set_walls(tangential.clone())?;
            let has_walls = axis < D && !component.layout().partition().periodic()[axis];
            Side::BOTH
                .into_iter()
                .filter(|_| has_walls)
                .try_for_each(|side| component.set_wall(axis, side, normal.clone()))
        })
    }
}

impl<T: Scalar, const D: usize, const C: usize> Movable<D> for Staggered<T, D, C> {}

impl<T: Scalar, const D: usize, const C: usize> PrepareMove<D> for Staggered<T, D, C> {
    fn prepare_move(&mut self, layout: &Layout<D>) -> Result<Commit<'_>> {
        prepare_moves(layout, self.0.iter_mut().map(|component| component as _))
    }
}

impl<T, const D: usize, const C: usize> From<[Field<T, D>; C]> for Staggered<T, D, C> {
    fn from(components: [Field<T, D>; C]) -> Self {
        Self(components)
    }
}

impl<T: Scalar, const D: usize, const C: usize> IndexedInKernel<()> for Staggered<T, D, C> {
    type Handle = [ReadHandle<T, D>; C];

    fn __indexed_in_kernel<'a>(
        &'a self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        self.0.__indexed_in_kernel(name, false, arguments)
    }
}

impl<T: Scalar, const D: usize, const C: usize> SeveralWrittenInKernel<D> for Staggered<T, D, C> {
    type Handle = [WriteHandle<T, D>; C];

    fn __written_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        self.0.__written_in_kernel(name, arguments)
    }
}

impl<T, const D: usize, const C: usize> ops::Index<usize> for Staggered<T, D, C> {
    type Output = Field<T, D>;

    fn index(&self, axis: usize) -> &Field<T, D> {
        &self.0[axis]
    }
}

impl<T, const D: usize, const C: usize> ops::IndexMut<usize> for Staggered<T, D, C> {
    fn index_mut(&mut self, axis: usize) -> &mut Field<T, D> {
        &mut self.0[axis]
    }
}

impl<T: Scalar, const D: usize, const C: usize> fmt::Debug for Staggered<T, D, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..C).try_for_each(|axis| {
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

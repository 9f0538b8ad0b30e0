//! The derivatives as users write them.

use halofield_macros::kernel_fn;

use super::collocated::{Curl, Differential, Divergence, Gradient, Hessian, Laplacian, Operator};
use super::difference::{Along, Between, First, Mean, Second};
use super::evaluator::{Function, Parameter};
use super::function::{Minus, Times, define, described, functions};
use super::node::{Apply, Node, Read};
use super::staggered::{IntoStaggered, Staggered, StaggeredExpression};
use super::{Expression, Formula, IntoExpression, Linear};
use crate::kernel::probe::Description;
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;

functions! {
    Total { [T: Real, const N: usize] terms: [T; N] => T { Vector(terms).sum() } }
}

/// What the operator `O` can be applied to, which decides whether it is collocated or staggered.
#[diagnostic::on_unimplemented(
    message = "`{O}` is not defined for `{Self}`",
    note = "`div` takes a vector with a component for each axis; `curl` takes one in 2-D or 3-D"
)]
pub trait Differentiable<O, const P: usize, const D: usize> {
    /// The expression that it gives.
    type Output;

    /// Applies it.
    fn differentiated(self) -> Self::Output;
}

impl<O: Operator<A::Value, D>, A: IntoExpression<D, Value: Linear>, const P: usize, const D: usize>
    Differentiable<O, P, D> for A
{
    type Output = Expression<Differential<O, A::Formula, P, D>, D>;

    fn differentiated(self) -> Self::Output {
        Expression(Differential::new(self.into_expression().0))
    }
}

impl<'f, O, T: Real, const P: usize, const D: usize> Differentiable<O, P, D> for &'f Staggered<T, D>
where
    StaggeredExpression<Read<'f, T, D>, D>: Differentiable<O, P, D>,
{
    type Output = <StaggeredExpression<Read<'f, T, D>, D> as Differentiable<O, P, D>>::Output;

    fn differentiated(self) -> Self::Output {
        self.into_staggered().differentiated()
    }
}

impl<N: Node<D, Value: Real>, const P: usize, const D: usize> Differentiable<Divergence, P, D>
    for StaggeredExpression<N, D>
{
    type Output = Expression<Apply<Total, [Along<Between, N, P, D>; D]>, D>;

    fn differentiated(self) -> Self::Output {
        Expression(Apply(Total, std::array::from_fn(|axis| Along::new(self.0[axis], axis))))
    }
}

type Rotation<N, const P: usize, const D: usize> =
    Apply<Minus, (Along<Between, N, P, D>, Along<Between, N, P, D>)>;

/// The curl's component that is normal to both axes.
fn rotation<N: Node<D, Value: Real>, const P: usize, const D: usize>(
    components: [N; D],
    from: usize,
    to: usize,
) -> Rotation<N, P, D> {
    Apply(Minus, (Along::new(components[to], from), Along::new(components[from], to)))
}

impl<N: Node<3, Value: Real>, const P: usize> Differentiable<Curl, P, 3>
    for StaggeredExpression<N, 3>
{
    type Output = StaggeredExpression<Rotation<N, P, 3>, 3>;

    fn differentiated(self) -> Self::Output {
        StaggeredExpression([(1, 2), (2, 0), (0, 1)].map(|(from, to)| rotation(self.0, from, to)))
    }
}

impl<N: Node<2, Value: Real>, const P: usize> Differentiable<Curl, P, 2>
    for StaggeredExpression<N, 2>
{
    type Output = Expression<Rotation<N, P, 2>, 2>;

    fn differentiated(self) -> Self::Output {
        Expression(rotation(self.0, 0, 1))
    }
}

/// The derivatives of order `P`, which is 2 or 4: `Order::<4>::laplace(&u)`.
///
/// They read `P / 2` layers of ghosts. The free functions of the same names are of order 2.
#[derive(Debug)]
#[non_exhaustive]
pub struct Order<const P: usize>;

macro_rules! derivatives {
    ($(
        $(#[$doc:meta])*
        fn $name:ident[$($generics:tt)*]($($argument:ident: $Argument:ty),*) -> $Output:ty $body:block
    )*) => {
        impl<const P: usize> Order<P> {$(
            $(#[$doc])*
            pub fn $name<$($generics)*>($($argument: $Argument),*) -> $Output $body
        )*}

        $(
            $(#[$doc])*
            pub fn $name<$($generics)*>($($argument: $Argument),*) -> $Output {
                Order::<2>::$name($($argument),*)
            }
        )*
    };
}

derivatives! {
    /// The gradient, at the points of `u`.
    fn grad[T: Real, const D: usize](u: impl IntoExpression<D, Value = T>)
        -> Expression<impl Formula<D, Value = Vector<T, D>>, D>
    {
        Differentiable::<Gradient, P, D>::differentiated(u)
    }

    /// The Laplacian of a number or of each component, at the points of `u`.
    fn laplace[V: Linear, const D: usize](u: impl IntoExpression<D, Value = V>)
        -> Expression<impl Formula<D, Value = V>, D>
    {
        Differentiable::<Laplacian, P, D>::differentiated(u)
    }

    /// The matrix of second derivatives, by rows, at the points of `u`.
    fn hessian[T: Real, const D: usize](u: impl IntoExpression<D, Value = T>)
        -> Expression<impl Formula<D, Value = [Vector<T, D>; D]>, D>
    {
        Differentiable::<Hessian, P, D>::differentiated(u)
    }

    /// The derivative along `axis`, at the points of `u`.
    fn derivative[V: Linear, const D: usize](u: impl IntoExpression<D, Value = V>, axis: usize)
        -> Expression<impl Formula<D, Value = V>, D>
    {
        Expression(Along::<First, _, P, D>::new(u.into_expression().0, axis))
    }

    /// The second derivative along `axis`, at the points of `u`.
    fn second_derivative[V: Linear, const D: usize](u: impl IntoExpression<D, Value = V>, axis: usize)
        -> Expression<impl Formula<D, Value = V>, D>
    {
        Expression(Along::<Second, _, P, D>::new(u.into_expression().0, axis))
    }

    /// The derivative along `axis`, half a cell from the points of `u` along it.
    fn staggered_derivative[V: Linear, const D: usize](u: impl IntoExpression<D, Value = V>, axis: usize)
        -> Expression<impl Formula<D, Value = V>, D>
    {
        Expression(Along::<Between, _, P, D>::new(u.into_expression().0, axis))
    }

    /// The value half a cell from the points of `u` along `axis`.
    fn interpolate[V: Linear, const D: usize](u: impl IntoExpression<D, Value = V>, axis: usize)
        -> Expression<impl Formula<D, Value = V>, D>
    {
        Expression(Along::<Mean, _, P, D>::new(u.into_expression().0, axis))
    }

    /// The gradient from cell centres to faces, or from nodes to edges.
    fn staggered_grad[T: Real, const D: usize](u: impl IntoExpression<D, Value = T>)
        -> StaggeredExpression<impl Formula<D, Value = T>, D>
    {
        let u = u.into_expression().0;
        StaggeredExpression(std::array::from_fn(|axis| Along::<Between, _, P, D>::new(u, axis)))
    }

    /// `u` where each component of [`staggered_grad`] sits, as a coefficient of that.
    fn stagger[T: Real, const D: usize](u: impl IntoExpression<D, Value = T>)
        -> StaggeredExpression<impl Formula<D, Value = T>, D>
    {
        let u = u.into_expression().0;
        StaggeredExpression(std::array::from_fn(|axis| Along::<Mean, _, P, D>::new(u, axis)))
    }

    /// The curl (∂u/∂y, −∂u/∂x) of a component normal to the plane: from cell centres to edges, or
    /// from nodes to faces.
    fn staggered_curl[T: Real](u: impl IntoExpression<2, Value = T>)
        -> StaggeredExpression<impl Formula<2, Value = T>, 2>
    {
        let u = u.into_expression().0;
        StaggeredExpression([(1, 1), (0, -1)].map(|(axis, sign)| {
            Apply(Times, (Along::<Between, _, P, 2>::new(u, axis), Parameter::new(T::of(sign))))
        }))
    }
}

macro_rules! collocated_or_staggered {
    ($($(#[$doc:meta])* $name:ident $Operator:ident)*) => {$(
        impl<const P: usize> Order<P> {
            $(#[$doc])*
            pub fn $name<A: Differentiable<$Operator, P, D>, const D: usize>(v: A) -> A::Output {
                v.differentiated()
            }
        }

        $(#[$doc])*
        pub fn $name<A: Differentiable<$Operator, 2, D>, const D: usize>(v: A) -> A::Output {
            v.differentiated()
        }
    )*};
}

collocated_or_staggered! {
    /// The divergence. That of a field of vectors is at its points. That of a [`Staggered`] field
    /// goes from faces to cell centres, or from edges to nodes.
    div Divergence
    /// The curl, in 2-D or 3-D. That of a field of vectors is at its points; that of a
    /// [`Staggered`] field goes from edges to faces, or from faces to edges.
    ///
    /// In 2-D the curl of a vector is a number, and that of a number is (∂u/∂y, −∂u/∂x).
    curl Curl
}

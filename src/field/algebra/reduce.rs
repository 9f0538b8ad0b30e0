//! Combines the values of all points on all ranks.

use super::binder::Binder;
use super::evaluator::{Function, Parameter};
use super::node::{Apply, Node, Read};
use super::product::{Factorise, product_of};
use super::trapezoid::{TrapezoidRule, cells_covered};
use super::{Expression, Formula, IntoExpression, Linear, function as of, powf};
use crate::dispatch::capture::reduce::Reducer;
use crate::dispatch::capture::reduce::combiner::{All, Any, Max, Min, Sum};
use crate::dispatch::capture::reduce::erased::Reducing;
use crate::dispatch::capture::reduce::exact::ExactSum;
use crate::error::{Result, bail, debug_by_name};
use crate::field::halo_fill::HaloFill;
use crate::field::sweep::{Sweep, SweepPoints};
use crate::field::{Field, Layout};
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::kernel::value::{Element, Value};
use crate::layout::IndexBox;

/// An expression on a box of its points, to be reduced there. [`Expression::within`] makes one.
#[derive(Clone, Copy)]
#[must_use = "nothing is computed before it is reduced"]
pub struct Within<N, const D: usize> {
    formula: N,
    cells: Option<IndexBox<D>>,
    /// A number in the formula that all ranks must share.
    argument: u64,
}

debug_by_name!([N, const D: usize] Within<N, D>);

impl<N: Node<D>, const D: usize> Within<N, D> {
    fn whole(&self) -> Self {
        *self
    }

    fn with<M>(self, change: impl FnOnce(N) -> M) -> Within<M, D> {
        Within { formula: change(self.formula), cells: self.cells, argument: self.argument }
    }

    /// Also gives the layout of the points.
    fn launch<R: Reducer<N::Value, D>>(
        mut self,
        label: &str,
        reducer: R,
    ) -> Result<(R::Output, Layout<D>)> {
        let mut binder = Binder::default();
        let place = self.formula.bind(&mut binder)?;
        let layout = binder.layout_at(place, "to reduce over")?;
        // SAFETY: it has just been bound.
        let kernel = unsafe { binder.into_kernel(self.formula) };
        let points = SweepPoints::of(&layout.0).chosen(self.cells.map(|cells| cells.widen()))?;
        let state = reduce_over(label, Reducing::of(&kernel, &reducer), points, self.argument)?;
        Ok((reducer.finish(&state), layout))
    }

    fn run<R: Reducer<N::Value, D>>(self, label: &str, reducer: R) -> Result<R::Output> {
        self.launch(label, reducer).map(|(result, _)| result)
    }

    fn euclidean_norm<T: Real>(self) -> Result<T>
    where
        N::Value: Linear<Component = T>,
        of::AbsSquared: Function<N::Value, Output = T>,
    {
        let squares = |scale: T| {
            let scaled = |formula| Apply(of::Times, (formula, Parameter::new(scale)));
            self.with(|formula| Apply(of::AbsSquared, scaled(formula))).run("norm_l2", ExactSum)
        };
        // Squares that overflow or underflow are taken again, scaled by a power of two.
        let large = T::of(2).powi((T::max_value().log2() * T::of(0.6)).to_i32().unwrap_or(0));
        let scale = match squares(T::one())? {
            sum if sum == T::infinity() => large.recip(),
            sum if sum < T::min_positive_value() / T::epsilon().powi(2) => large,
            sum => return Ok(sum.sqrt()),
        };
        Ok(squares(scale)?.sqrt() / scale)
    }

    fn largest_size<T: Real>(self) -> Result<T>
    where
        of::Abs: Function<N::Value, Output = T>,
    {
        let largest = self.with(|formula| Apply(of::Abs, formula)).run("norm_max", Max)?;
        // An empty box gives the identity of `Max`.
        Ok(if largest < T::zero() { T::zero() } else { largest })
    }

    fn general_norm<T: Real>(self, p: f64) -> Result<T>
    where
        of::Abs: Function<N::Value, Output = T>,
    {
        if p.is_nan() || p < 1.0 {
            bail!(InvalidInput, "there is no norm with p = {p}; give a number from 1 to infinity");
        }
        let largest = self.largest_size()?;
        if p.is_infinite() || !largest.is_finite() || largest.is_zero() {
            return Ok(largest);
        }
        let powers = self.with(|x| powf(Expression(Apply(of::Abs, x)) / largest, T::of(p)).0);
        Ok(largest
            * Within { argument: p.to_bits(), ..powers }
                .run("norm_lp", ExactSum)?
                .powf(T::of(p.recip())))
    }

    /// The sum by the trapezoidal rule, the cells' worth of points in it, and a cell's volume.
    fn quadrature(self) -> Result<(N::Value, f64, f64)>
    where
        N::Value: Linear,
    {
        let (sum, layout) = self.with(TrapezoidRule::new).launch("integral", ExactSum)?;
        let cells = cells_covered(&layout, self.cells.unwrap_or(layout.domain()));
        Ok((sum, cells, layout.mesh().cell_volume()))
    }
}

impl<N: Node<D>, const D: usize> Expression<N, D> {
    fn whole(&self) -> Within<N, D> {
        Within { formula: self.0, cells: None, argument: 0 }
    }

    /// The expression on a box of its points, as in `(&u * &u).within(cells).sum()`.
    pub fn within(self, cells: IndexBox<D>) -> Within<N, D> {
        Within { formula: self.0, cells: Some(cells), argument: 0 }
    }
}

impl<T: Element, const D: usize> Field<T, D> {
    fn whole(&self) -> Within<Read<'_, T, D>, D> {
        self.into_expression().whole()
    }

    /// The field on a box of its points, as in `u.within(cells).max()`.
    pub fn within(&self, cells: IndexBox<D>) -> Within<impl Formula<D, Value = T>, D> {
        self.into_expression().within(cells)
    }
}

macro_rules! reductions {
    ($([$($generics:tt)*] $Reduced:ty;)*) => {$(
        /// Reductions. Each is collective, is one pass unless it says otherwise, and gives every
        /// rank the same bits on any number of ranks.
        ///
        /// # Errors
        /// All fail where [`Field::assign`] would, and on an expression of constants alone.
        impl<$($generics)*, const D: usize> $Reduced {
            /// Combines the values by any reducer. The last bits of a plain `Sum` or `Product`
            /// depend on the partition.
            pub fn reduce<R: Reducer<V, D>>(&self, reducer: R) -> Result<R::Output> {
                self.whole().run("reduce", reducer)
            }

            /// The sum, exact and rounded once.
            pub fn sum(&self) -> Result<V> where V: Element {
                self.whole().run("sum", ExactSum)
            }

            /// The product. For floats it is more exact than a plain loop's, and overflows only if
            /// the result does. For integers it wraps.
            pub fn product(&self) -> Result<V> where V: Scalar {
                if const { matches!(V::SCALAR_TYPE, ScalarType::F32 | ScalarType::F64) } {
                    let tally = self.whole().with(|x| Apply(Factorise, x)).run("product", Sum)?;
                    return Ok(V::of(product_of(tally)));
                }
                let wrapping = halofield_macros::reducer!(1i64, |a, b| a.wrapping_mul(b));
                let factors = self.whole().with(|x| Expression(x).cast::<i64>().0);
                factors.run("product", wrapping).map(V::of)
            }

            /// The least value, by component; NaN if there is one.
            pub fn min(&self) -> Result<V> where V: Element {
                self.whole().run("min", Min)
            }

            /// The greatest value, by component; NaN if there is one.
            pub fn max(&self) -> Result<V> where V: Element {
                self.whole().run("max", Max)
            }

            /// The sum of the values' [`abs`](super::abs).
            pub fn norm_l1<T: Real>(&self) -> Result<T> where of::Abs: Function<V, Output = T> {
                self.whole().with(|x| Apply(of::Abs, x)).run("norm_l1", ExactSum)
            }

            /// The root of the sum of squares. Squares out of the type's range cost a second pass.
            pub fn norm_l2<T: Real>(&self) -> Result<T>
            where
                V: Linear<Component = T>,
                of::AbsSquared: Function<V, Output = T>,
            {
                self.whole().euclidean_norm()
            }

            /// The greatest [`abs`](super::abs) of a value; NaN if there is one.
            pub fn norm_max<T: Real>(&self) -> Result<T> where of::Abs: Function<V, Output = T> {
                self.whole().largest_size()
            }

            /// The `p`-th root of the sum of `p`-th powers, for `p` from 1 to infinity, in two passes.
            pub fn norm_lp<T: Real>(&self, p: f64) -> Result<T> where of::Abs: Function<V, Output = T> {
                self.whole().general_norm(p)
            }

            /// The sum of [`dot`](super::dot) with `other`.
            pub fn inner<R: IntoExpression<D, Value = V>, P: Element>(&self, other: R) -> Result<P>
            where
                of::Dot: Function<(V, V), Output = P>,
            {
                let products = self.whole().with(|x| Apply(of::Dot, (x, other.into_expression().0)));
                products.run("inner", ExactSum)
            }

            /// The sum times a cell's volume. A point on a wall counts half, as in the trapezoidal rule.
            pub fn integral(&self) -> Result<V> where V: Linear {
                self.whole().quadrature().map(|(sum, _, volume)| sum * Scalar::of(volume))
            }

            /// The [`integral`](Self::integral) divided by the volume.
            pub fn average(&self) -> Result<V> where V: Linear {
                self.whole().quadrature().map(|(sum, cells, _)| sum / Scalar::of(cells))
            }
        }
    )*};
}

reductions! {
    [V: Element] Field<V, D>;
    [V: Value, N: Node<D, Value = V>] Expression<N, D>;
    [V: Value, N: Node<D, Value = V>] Within<N, D>;
}

macro_rules! logical_reductions {
    ($($Reduced:ident)*) => {$(
        /// Reductions of conditions. They are collective, and fail as the others do.
        impl<N: Node<D, Value = bool>, const D: usize> $Reduced<N, D> {
            /// Whether it holds at every point.
            pub fn all(&self) -> Result<bool> {
                self.whole().run("all", All)
            }

            /// Whether it holds at some point.
            pub fn any(&self) -> Result<bool> {
                self.whole().run("any", Any)
            }

            /// The number of points at which it holds.
            pub fn count(&self) -> Result<u64> {
                self.whole().with(|x| Apply(of::Count, x)).run("count", Sum)
            }
        }
    )*};
}

logical_reductions!(Expression Within);

/// The state of a reduction over the `points` of all ranks, which must give the same `argument`.
fn reduce_over(
    label: &str,
    work: Reducing,
    points: SweepPoints,
    argument: u64,
) -> Result<Vec<u64>> {
    let mut halo = HaloFill::empty();
    let sweep = Sweep::new(label, work.kernel(), points, &mut halo)?;
    let _call = sweep.begin("", &|call| work.reducer().sign(call.include(argument)));
    sweep.reduce_during(halo, work)
}

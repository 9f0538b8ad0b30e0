//! Finite differences along one axis, of which all derivatives are made.

use std::marker::PhantomData;

use super::Linear;
use super::binder::{Binder, Place, check_axis};
use super::evaluator::{Evaluator, Held, Parameter, Values};
use super::function::{Minus, Plus, Times};
use super::node::Node;
use crate::error::Result;
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::Element;
use crate::layout::Index;

/// The factors of the nearer and the further pair of points. Second order uses only the first.
pub(super) type Weights<V> = [<V as Element>::Component; 2];

/// A symmetric rule: a weighted sum over pairs of points on both sides.
pub trait Rule: Copy + Sync {
    /// Those of second order and of fourth order, for a spacing of 1.
    const WEIGHTS: [[f64; 2]; 2];

    /// The power of the spacing that it divides by.
    const DERIVATIVE: i32;

    /// Whether its result lies between the points.
    const IS_STAGGERED: bool;
}

macro_rules! rules {
    ($($(#[$doc:meta])* $Rule:ident: $derivative:literal, $is_staggered:literal, $weights:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[allow(unreachable_pub)]
        pub struct $Rule;

        impl Rule for $Rule {
            const WEIGHTS: [[f64; 2]; 2] = $weights;
            const DERIVATIVE: i32 = $derivative;
            const IS_STAGGERED: bool = $is_staggered;
        }
    )*};
}

rules! {
    /// The first derivative at the points.
    First: 1, false, [[0.5, 0.0], [2.0 / 3.0, -1.0 / 12.0]];
    /// The second derivative at the points.
    Second: 2, false, [[1.0, 0.0], [4.0 / 3.0, -1.0 / 12.0]];
    /// The first derivative between the points.
    Between: 1, true, [[1.0, 0.0], [9.0 / 8.0, -1.0 / 24.0]];
    /// The value between the points.
    Mean: 0, true, [[0.5, 0.0], [9.0 / 16.0, -1.0 / 16.0]];
}

pub(super) fn weights<R: Rule, T: Real, const P: usize>(spacing: f64) -> [T; 2] {
    const { assert!(P == 2 || P == 4, "derivatives are of order 2 or 4") };
    R::WEIGHTS[P / 2 - 1].map(|weight| T::of(weight / spacing.powi(R::DERIVATIVE)))
}

/// Stops the build if a formula reads the field that is being written at another point.
pub(super) fn forbid_races<N: Node<D>, const D: usize>() {
    const {
        assert!(
            !N::READS_TARGET,
            "a derivative of the field that is being updated would race with the writes; assign \
             to a second field, and swap the two"
        )
    };
}

/// Applies `R` to the pairs that `sample` gives: -1 and 1 are the nearest, -2 and 2 the next.
/// Only a second derivative asks for 0. Constants cancel exactly.
#[inline(always)]
pub(super) fn apply_rule<R: Rule, const P: usize, E: Values, V: Linear>(
    on: &E,
    weights: Held<E, Weights<V>>,
    sample: impl Fn(i64) -> Held<E, V>,
) -> Held<E, V> {
    let near = weighted_pair::<R, E, V>(on, on.part(weights, 0), 1, &sample);
    if const { P == 2 } {
        return near;
    }
    on.join(near, Plus, weighted_pair::<R, E, V>(on, on.part(weights, 1), 2, &sample))
}

#[inline(always)]
fn weighted_pair<R: Rule, E: Values, V: Linear>(
    on: &E,
    weight: Held<E, V::Component>,
    distance: i64,
    sample: &impl Fn(i64) -> Held<E, V>,
) -> Held<E, V> {
    let (above, below) = (sample(distance), sample(-distance));
    let pair = if const { R::DERIVATIVE == 1 } {
        on.join(above, Minus, below)
    } else if const { R::DERIVATIVE == 0 } {
        on.join(above, Plus, below)
    } else {
        let centre = sample(0);
        on.join(on.join(above, Plus, below), Minus, on.join(centre, Plus, centre))
    };
    on.join(pair, Times, weight)
}

/// A rule of order `P` along an axis that is chosen at run time.
#[derive(Clone, Copy)]
pub struct Along<R, N: Node<D, Value: Linear>, const P: usize, const D: usize> {
    formula: N,
    axis: usize,
    /// One step along the axis.
    unit: Index<D>,
    /// What the samples below and above are moved by. A staggered rule has one at offset 0.
    shifts: [Index<D>; 2],
    weights: Parameter<Weights<N::Value>>,
    rule: PhantomData<R>,
}

impl<R, N: Node<D, Value: Linear>, const P: usize, const D: usize> Along<R, N, P, D> {
    pub(super) fn new(formula: N, axis: usize) -> Self {
        forbid_races::<N, D>();
        let (zero, weights) = (Index::splat(0), Parameter::new([Scalar::of(0); 2]));
        Self { formula, axis, unit: zero, shifts: [zero; 2], weights, rule: PhantomData }
    }
}

impl<R: Rule, N: Node<D, Value: Linear>, const P: usize, const D: usize> Node<D>
    for Along<R, N, P, D>
{
    type Value = N::Value;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        check_axis::<D>(self.axis)?;
        let (place, zero) = (self.formula.bind(binder)?, Index::splat(0));
        self.unit = zero.up(self.axis);
        // Node i is the lower end of cell i.
        self.shifts = match place.filter(|_| R::IS_STAGGERED) {
            Some(place) if place.nodal()[self.axis] => [self.unit, zero],
            Some(_) => [zero, -self.unit],
            None => [zero; 2],
        };
        binder.build_in((self.unit, self.shifts));
        self.weights.value = weights::<R, _, P>(binder.mesh()?.spacing()[self.axis]);
        binder.parameter(&mut self.weights);
        Ok(place.map(|place| if R::IS_STAGGERED { place.flipped(self.axis) } else { place }))
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, N::Value> {
        apply_rule::<R, P, _, _>(
            on,
            on.parameter(&self.weights),
            #[inline(always)]
            |distance| {
                let shift = self.shifts[usize::from(distance > 0)];
                self.formula.evaluate(on, offset + self.unit * distance + shift)
            },
        )
    }
}

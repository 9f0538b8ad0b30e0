//! The weights of a volume integral: a point on a wall stands for half a cell.

use halofield_macros::kernel_fn;

use super::Linear;
use super::binder::{Binder, Place};
use super::evaluator::{Evaluator, Function, Held, Parameter};
use super::function::{define, described, functions};
use super::node::Node;
use crate::error::Result;
use crate::field::Layout;
use crate::kernel::probe::Description;
use crate::kernel::scalar::Real;
use crate::layout::{Index, IndexBox};

/// For each axis, the indices of the points that lie on its walls, or -1.
type WallPoints<const D: usize> = [[i64; 2]; D];

fn walls<const D: usize>(layout: &Layout<D>) -> WallPoints<D> {
    let (cells, points) = (layout.mesh().shape(), layout.domain().shape());
    std::array::from_fn(
        |axis| if points[axis] > cells[axis] { [0, cells[axis] as i64] } else { [-1; 2] },
    )
}

/// The sum of the weights of `points`.
pub(super) fn cells_covered<const D: usize>(layout: &Layout<D>, points: IndexBox<D>) -> f64 {
    let lengths = walls(layout).into_iter().enumerate().map(|(axis, walls)| {
        let range = points.begin()[axis]..points.end()[axis];
        points.shape()[axis] as f64
            - 0.5 * walls.iter().filter(|wall| range.contains(wall)).count() as f64
    });
    lengths.product()
}

#[kernel_fn]
fn weight<T: Real, const D: usize>(index: Index<D>, walls: WallPoints<D>) -> T {
    let mut weight = T::of(1);
    for axis in 0..D {
        let [low, high] = walls[axis];
        weight *= if (index[axis] == low) | (index[axis] == high) { T::of(0.5) } else { T::of(1) };
    }
    weight
}

functions! {
    Weigh {
        [V: Linear, const D: usize] (x, (index, walls)): (V, (Index<D>, WallPoints<D>)) => V {
            x * weight::<V::Component, D>(index, walls)
        }
    }
}

/// Another formula's value times its weight.
#[derive(Clone, Copy)]
pub(super) struct TrapezoidRule<N, const D: usize> {
    formula: N,
    walls: Parameter<WallPoints<D>>,
}

impl<N, const D: usize> TrapezoidRule<N, D> {
    pub(super) fn new(formula: N) -> Self {
        Self { formula, walls: Parameter::new([[-1; 2]; D]) }
    }
}

impl<N: Node<D, Value: Linear>, const D: usize> Node<D> for TrapezoidRule<N, D> {
    type Value = N::Value;

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        let place = self.formula.bind(binder)?;
        self.walls.value = walls(&binder.layout_at(place, "to integrate over")?);
        binder.parameter(&mut self.walls);
        Ok(place)
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, N::Value> {
        let place = on.pair(on.index(offset), on.parameter(&self.walls));
        on.join(self.formula.evaluate(on, offset), Weigh, place)
    }
}

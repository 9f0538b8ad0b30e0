//! The external fields, as six numbers: E and then B.
//!
//! A component that is affine in the position is worked out at each particle. Any other is
//! tabulated on the cells and interpolated, since a kernel cannot evaluate a deck's expression fast.

use std::array::from_fn;

use halofield::prelude::*;
use halofield::{Error, Result};

use super::fields::zeros;
use crate::bad_input;
use crate::deck::Deck;
use crate::expression::Expression;

#[derive(Clone, Copy, Value)]
pub(super) struct Affine<T: Real, const D: usize> {
    pub(super) centre: Vector<T, D>,
    pub(super) value: Vector<T, 6>,
    pub(super) slopes: [Vector<T, 6>; D],
}

#[kernel_fn]
impl<T: Real, const D: usize> Affine<T, D> {
    pub(super) fn at_place(self, position: Vector<T, D>) -> Vector<T, 6> {
        let mut sum = self.value;
        for axis in 0..D {
            sum += self.slopes[axis] * (position[axis] - self.centre[axis]);
        }
        sum
    }
}

/// E and B.
#[kernel_fn]
pub(super) fn split<T: Real>(six: Vector<T, 6>) -> [Vector<T, 3>; 2] {
    [Vector([six[0], six[1], six[2]]), Vector([six[3], six[4], six[5]])]
}

pub(super) struct External<'a, T: Real, const D: usize> {
    deck: &'a Deck,
    /// Of the mesh's coordinates from the deck's at the start, and how far the box has moved since.
    offset: [f64; 3],
    way: [f64; 3],
    time: f64,
    pub(super) affine: Affine<T, D>,
    pub(super) table: Option<Field<Vector<T, 6>, D>>,
}

impl<'a, T: Real, const D: usize> External<'a, T, D> {
    /// Collective.
    pub(super) fn new(layout: &Layout<D>, deck: &'a Deck, offset: [f64; 3]) -> Result<Self> {
        let (time, way) = (0.0, [0.0; 3]);
        let is_affine = components(deck).into_iter().all(Expression::is_affine);
        let table = (!is_affine).then(|| table(layout, deck, offset, time)).transpose()?;
        Ok(Self { deck, offset, way, time, affine: affine(deck, offset, way, time)?, table })
    }

    /// For a box that has grown. The next [`set`](Self::set) fills the table. Collective.
    pub(super) fn move_to(&mut self, layout: &Layout<D>) -> Result<()> {
        self.way = [f64::NAN; 3];
        self.table
            .iter_mut()
            .try_for_each(|table| zeros(layout).and_then(with_walls).map(|new| *table = new))
    }

    pub(super) fn is_absent(&self) -> bool {
        components(self.deck).into_iter().all(Expression::is_zero)
    }

    /// For a box that has moved this `way` since the start. Collective.
    pub(super) fn set(&mut self, time: f64, way: [f64; 3]) -> Result<()> {
        let is_later = std::mem::replace(&mut self.time, time) != time;
        let has_moved = std::mem::replace(&mut self.way, way) != way;
        let changed = || {
            components(self.deck)
                .into_iter()
                .filter(|own| has_moved || is_later && own.varies_in_time())
        };
        if changed().any(Expression::is_affine) {
            self.affine = affine(self.deck, self.offset, way, time)?;
        }
        if let Some(old) = self.table.as_mut().filter(|_| changed().any(|own| !own.is_affine())) {
            let offset = from_fn(|axis| self.offset[axis] + way[axis]);
            // A copy keeps the halo's plan, which a new field would have to make again.
            old.copy_from(&table(old.layout(), self.deck, offset, time)?)?;
        }
        Ok(())
    }
}

fn components(deck: &Deck) -> [&Expression; 6] {
    from_fn(|number| if number < 3 { &deck.e.value[number] } else { &deck.b.value[number - 3] })
}

fn affine<T: Real, const D: usize>(
    deck: &Deck,
    offset: [f64; 3],
    way: [f64; 3],
    time: f64,
) -> Result<Affine<T, D>> {
    let all = components(deck).map(|own| Some(own).filter(|own| own.is_affine()));
    let at = |position: [f64; D]| {
        let position: [f64; D] = from_fn(|axis| position[axis] + way[axis]);
        all.map(|own| own.map_or(0.0, |own| own.at(&position, time)))
    };
    let halves: [f64; D] = from_fn(|axis| deck.domain.lengths[axis] / 2.0);
    let centre: [f64; D] = from_fn(|axis| deck.domain.origin[axis] + halves[axis]);
    let value = at(centre);
    let rounded = |six: [f64; 6]| Vector(six.map(T::of));
    let slopes: [Vector<T, 6>; D] = from_fn(|axis| {
        let at_face = at(from_fn(|own| centre[own] + if own == axis { halves[own] } else { 0.0 }));
        rounded(from_fn(|number| (at_face[number] - value[number]) / halves[axis]))
    });
    slopes.into_iter().chain([rounded(value)]).try_for_each(|six| check_finite(deck, six, time))?;
    Ok(Affine {
        centre: Vector(from_fn(|axis| T::of(centre[axis] - offset[axis]))),
        value: rounded(value),
        slopes,
    })
}

fn table<T: Real, const D: usize>(
    layout: &Layout<D>,
    deck: &Deck,
    offset: [f64; 3],
    time: f64,
) -> Result<Field<Vector<T, 6>, D>> {
    let all = components(deck).map(|own| Some(own).filter(|own| !own.is_affine()));
    let at = |x: Vector<f64, D>| {
        let x: [f64; D] = from_fn(|axis| x[axis] + offset[axis]);
        Vector(all.map(|own| T::of(own.map_or(0.0, |own| own.at(&x, time)))))
    };
    let table = layout.context().communicator().agree(Field::from_position(layout, at))?;
    check_finite(deck, table.max()? - table.min()?, time)?;
    with_walls(table)
}

/// So a particle in the last half cell gets a field of second order.
fn with_walls<T: Real, const D: usize>(
    mut table: Field<Vector<T, 6>, D>,
) -> Result<Field<Vector<T, 6>, D>> {
    let layout = table.layout();
    let shape = layout.mesh().shape();
    let periodic = layout.partition().periodic();
    for axis in (0..D).filter(|&axis| !periodic[axis]) {
        for side in [Side::Lower, Side::Upper] {
            table.set_wall(axis, side, Wall::extrapolation(usize::from(shape[axis] > 1)))?;
        }
    }
    Ok(table)
}

fn check_finite<T: Real>(deck: &Deck, six: Vector<T, 6>, time: f64) -> Result<(), Error> {
    match six.0.iter().position(|component| !component.is_finite()) {
        Some(number) => Err(bad_input(format_args!(
            "{}: its {} component is not finite all over the box at t = {time:?}",
            if number < 3 { &deck.e.origin } else { &deck.b.origin },
            ["x", "y", "z"][number % 3]
        ))),
        None => Ok(()),
    }
}

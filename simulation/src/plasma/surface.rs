//! The charge that insulating walls have absorbed.
//!
//! No field crosses a Neumann wall, so no charge can leave through it: what it absorbs stays there.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::coordinates::Coordinates;
use super::species::Population;
use crate::deck::Deck;

/// The lower and the upper coordinates at which particles stick.
pub(super) type Stops<T, const D: usize> = [[T; D]; 2];

pub(super) fn no_stops<T: Real, const D: usize>() -> Stops<T, D> {
    [[T::min_value(); D], [T::max_value(); D]]
}

/// Where a particle ends that would move from `start` by `step`, and 1 if it is free there or else 0.
#[kernel_fn]
pub(super) fn stop<T: Real, const D: usize>(
    start: Vector<T, D>,
    step: Vector<T, D>,
    stops: [[T; D]; 2],
) -> (Vector<T, D>, T) {
    let mut end = start + step;
    let mut shares = [T::one(); D];
    let mut least = T::one();
    let mut free = T::one();
    for axis in 0..D {
        let is_below = end[axis] <= stops[0][axis];
        let is_above = end[axis] >= stops[1][axis];
        end[axis] = if is_below { stops[0][axis] } else { end[axis] };
        end[axis] = if is_above { stops[1][axis] } else { end[axis] };
        let way = (end[axis] - start[axis]).abs();
        let is_cut = (is_below | is_above) & (way < step[axis].abs());
        shares[axis] = if is_cut { way / step[axis].abs() } else { T::one() };
        least = if shares[axis] < least { shares[axis] } else { least };
        free = if is_below | is_above { T::zero() } else { free };
    }
    // The axis of the first wall that it meets keeps that wall's exact place.
    for axis in 0..D {
        end[axis] = if shares[axis] > least { start[axis] + least * step[axis] } else { end[axis] };
    }
    (end, free)
}

pub(super) struct Surface<T, const D: usize> {
    pub(super) stops: Stops<T, D>,
    /// As a density over ε₀ in the cells along the walls. Each axis's walls have a component.
    pub(super) charge: Field<Vector<T, D>, D>,
}

impl<T: Real, const D: usize> Surface<T, D> {
    /// None if no wall keeps charge. Collective.
    pub(super) fn new(
        layout: &Layout<D>,
        deck: &Deck,
        coordinates: &Coordinates<T, D>,
    ) -> Result<Option<Self>> {
        let walls = &deck.domain.walls;
        if !deck.domain.keeps_charge() {
            return Ok(None);
        }
        let stops = from_fn(|side| {
            from_fn(|axis| match &walls[axis] {
                Some(both) if both[side].keeps_charge() => coordinates.ends[side][axis],
                _ => no_stops::<T, D>()[side][axis],
            })
        });
        let charge = layout.context().communicator().agree(Field::zeros(layout))?;
        Ok(Some(Self { stops, charge }))
    }

    /// Takes the particles that the last push has left at the stops. Collective.
    pub(super) fn absorb(&mut self, deck: &Deck, species: &mut Population<T, D>) -> Result<()> {
        let amount = species.greatest_amount(deck);
        let scale = species.weight_scale();
        // A wider spline would reach the second cell.
        let spline = deck.handling.spline.min(Spline::Quadratic);
        let mut charge = Deposit::new(&mut self.charge, spline, amount.abs() * T::of(1.001));
        let stops = self.stops;
        let removed = species.particles.remove_if(particle_kernel!(|p| {
            let mut amounts = Vector::<T, D>::splat(T::zero());
            let mut is_stuck = false;
            for axis in 0..D {
                let x = p.position[axis];
                let is_here = ((x <= stops[0][axis]) | (x >= stops[1][axis])) & !is_stuck;
                amounts[axis] = if is_here { amount * (scale * p.weight) } else { T::zero() };
                is_stuck |= is_here;
            }
            if is_stuck {
                charge.deposit(p.position, amounts);
            }
            is_stuck
        }));
        removed.map(drop)
    }

    pub(super) fn add_to(&self, source: &mut Field<T, D>) -> Result<()> {
        let charge = &self.charge;
        stencil("surface charge", kernel!(|i| source[i] += charge[i].sum()))
    }

    /// The solver takes the charge to fill its cell, whose centre then has only half of it behind.
    pub(super) fn complete(&self, e: &mut Field<Vector<T, D>, D>) -> Result<()> {
        let charge = &self.charge;
        let mesh = self.charge.layout().mesh();
        let halves = mesh.spacing().map(|h| T::of(0.5 * h));
        let lasts = mesh.shape().map(|cells| cells as i64 - 1);
        let missing = kernel!(|i| {
            let mut field = e[i];
            for axis in 0..D {
                let inwards = (lasts[axis] - 2 * i[axis]).signum();
                field[axis] += T::of(inwards as i32) * halves[axis] * charge[i][axis];
            }
            e[i] = field;
        });
        stencil("surface field", missing)
    }
}

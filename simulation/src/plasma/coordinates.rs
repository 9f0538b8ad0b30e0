//! The mesh's coordinates, and how they keep small moves in f32.

use std::array::from_fn;

use halofield::prelude::*;

use crate::deck::Domain;
use crate::precision::Precision;

/// The golden ratio's fraction, in units of 2^-32. No other step fills a circle so evenly.
const GOLDEN: u32 = 0x9e37_79b9;

/// Where the mesh's coordinates are 0. A box that is far from the deck's 0 would leave f32 too few
/// digits within it.
pub(crate) fn offset_for(domain: &Domain, precision: Precision) -> [f64; 3] {
    let [lower, upper] = domain.corners();
    from_fn(|axis| {
        let is_far = lower[axis].max(-upper[axis]) > upper[axis] - lower[axis];
        if is_far && matches!(precision, Precision::F32) { lower[axis] } else { 0.0 }
    })
}

#[derive(Clone, Copy)]
pub(super) struct Coordinates<T, const D: usize> {
    pub(super) offset: [f64; 3],
    /// The least coordinates in the box, and the greatest that rounding cannot put outside.
    pub(super) ends: [[T; D]; 2],
    has_walls: [bool; D],
}

impl<T: Real, const D: usize> Coordinates<T, D> {
    pub(super) fn new(domain: &Domain, offset: [f64; 3]) -> Self {
        let [first, end]: [[T; D]; 2] =
            domain.corners().map(|corner| from_fn(|axis| T::of(corner[axis] - offset[axis])));
        let last = from_fn(|axis| {
            end[axis] - T::of(2) * T::epsilon() * first[axis].abs().max(end[axis].abs())
        });
        Self {
            offset,
            ends: [first, last],
            has_walls: from_fn(|axis| domain.walls[axis].is_some()),
        }
    }

    pub(super) fn to_deck(self, place: [f64; D]) -> [f64; D] {
        from_fn(|axis| place[axis] + self.offset[axis])
    }

    /// Rounding must not put a particle on an upper wall, which would absorb it.
    pub(super) fn to_mesh(self, place: [f64; 3]) -> Vector<T, D> {
        Vector(from_fn(|axis| {
            let x = T::of(place[axis] - self.offset[axis]);
            if self.has_walls[axis] { x.min(self.ends[1][axis]) } else { x }
        }))
    }

    /// What to add to every move in this `step`. In f32 a slow particle's move is below the rounding
    /// of its position, and would be lost each time. With a dither that sweeps evenly over the
    /// coarsest spacing of the numbers, the roundings cancel over the steps.
    pub(super) fn dither(&self, step: u64) -> Vector<T, D> {
        let phase = f64::from((step as u32).wrapping_mul(GOLDEN) as i32) / 2f64.powi(32);
        Vector(from_fn(|axis| {
            let farthest = f32::of(self.ends[0][axis].abs().max(self.ends[1][axis].abs()));
            let spacing = if size_of::<T>() == 4 { farthest.next_up() - farthest } else { 0.0 };
            T::of(phase * f64::from(spacing))
        }))
    }
}

/// The move in `dt` at this `velocity`, with a [`dither`](Frame::dither) that f64 need not pay for.
#[kernel_fn]
pub(super) fn flight<T: Real, const D: usize>(
    velocity: Vector<T, 3>,
    dt: T,
    dither: Vector<T, D>,
) -> Vector<T, D> {
    let mut step = dither;
    for axis in 0..D {
        let plain = velocity[axis] * dt;
        step[axis] = if T::epsilon() < T::of(1e-10f32) { plain } else { plain + dither[axis] };
    }
    step
}

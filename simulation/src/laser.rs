//! The fields of a laser's pulse on Yee's grid.
//!
//! They come from a vector potential by the grid's own differences, so B has no divergence and the pulse runs one way only.

use std::array::from_fn;

use halofield::{Complex, Vector};

use crate::deck::{Deck, Laser};

pub(crate) struct Pulse<'a> {
    laser: &'a Laser,
    deck: &'a Deck,
    c: f64,
    /// What the grid gives the laser's wave.
    frequency: f64,
}

impl<'a> Pulse<'a> {
    pub(crate) fn new(laser: &'a Laser, deck: &'a Deck) -> Self {
        let c = deck.slowness().recip();
        let on_grid =
            |(h, along): (f64, f64)| ((0.5 * laser.wavenumber * along * h).sin() / h).powi(2);
        let squares: f64 = deck.domain.spacings().zip(laser.direction.0).map(on_grid).sum();
        Self { laser, deck, c, frequency: 2.0 / deck.dt * (c * deck.dt * squares.sqrt()).asin() }
    }

    /// The vector potential over that at the peak, for a paraxial Gaussian beam.
    fn size(&self, place: Vector<f64, 3>, time: f64) -> f64 {
        let Laser { wavenumber, length, centre, direction, waist, focus, .. } = *self.laser;
        let domain = &self.deck.domain;
        let mut offset = place - centre;
        for axis in (0..domain.axes()).filter(|&axis| domain.walls[axis].is_none()) {
            offset[axis] -= domain.lengths[axis] * (offset[axis] / domain.lengths[axis]).round();
        }
        let along = offset.dot(direction);
        let mut exponent = Complex::new(
            -((along - self.c * time) / length).powi(2),
            wavenumber * along - self.frequency * time,
        );
        if let Some(waist) = waist {
            let spread = Complex::new(1.0, 2.0 * (along - focus) / (wavenumber * waist * waist));
            let across = (offset - direction * along).norm_sqr();
            exponent -=
                across / (waist * waist) / spread + 0.5 * (domain.axes() - 1) as f64 * spread.ln();
        }
        exponent.exp().re
    }

    /// At the start.
    pub(crate) fn electric(&self, place: Vector<f64, 3>) -> Vector<f64, 3> {
        let dt = self.deck.dt;
        self.laser.potential * ((self.size(place, -0.5 * dt) - self.size(place, 0.5 * dt)) / dt)
    }

    /// Likewise, as the mean of that half a step before and after.
    pub(crate) fn magnetic(&self, place: Vector<f64, 3>) -> Vector<f64, 3> {
        let mean = |place| {
            0.5 * (self.size(place, -0.5 * self.deck.dt) + self.size(place, 0.5 * self.deck.dt))
        };
        let mut gradient = Vector([0.0; 3]);
        for (axis, h) in self.deck.domain.spacings().enumerate() {
            let half = Vector(from_fn(|own| if own == axis { 0.5 * h } else { 0.0 }));
            gradient[axis] = (mean(place + half) - mean(place - half)) / h;
        }
        gradient.cross(self.laser.potential)
    }
}

//! What f32 would round away.

use halofield::Result;

use crate::bad_input;
use crate::checks::probe::greatest;
use crate::deck::Boundary;
use crate::deck::{Deck, Wall};
use crate::expression::{Expression, VARIABLES};
use crate::loading::Loading;

const ROUNDING: f64 = f32::EPSILON as f64;

/// A kick below the first of these roundings of a velocity is far off, and that shows if all kicks
/// add up to the second.
const LEAST_KICK: f64 = 8.0;
const LEAST_CHANGE: f64 = 100.0;

/// Refuses a run in f32 whose given fields would not change the velocities as they should.
pub(crate) fn check_kicks(deck: &Deck, loadings: &[Loading]) -> Result<()> {
    let size = |own: &Expression| greatest(deck, |point, time| own.at(point, time).abs());
    let [mut e, b] = [&deck.e, &deck.b].map(|given| given.value.each_ref().map(size));
    for (axis, walls) in deck.domain.walls.iter().enumerate() {
        if let Some(walls) = walls.as_ref().filter(|both| both.iter().all(is_conducting)) {
            let [lower, upper] = walls.each_ref().map(|wall| &wall.potential.value);
            let voltage = greatest(deck, |x, time| (upper.at(x, time) - lower.at(x, time)).abs());
            e[axis] += voltage / deck.domain.lengths[axis];
        }
    }
    for (species, loading) in
        deck.species.iter().zip(loadings).filter(|(_, loading)| loading.count > 0)
    {
        let speeds = loading.velocity[1].map(f64::sqrt);
        for (axis, speed) in speeds.into_iter().enumerate() {
            let [j, k] = [(axis + 1) % 3, (axis + 2) % 3];
            let force = e[axis] + speeds[j] * b[k] + speeds[k] * b[j];
            let kick = (species.charge / species.mass).abs() * force * deck.dt;
            let roundings = kick / (ROUNDING * speed);
            if roundings < LEAST_KICK && roundings * deck.steps as f64 > LEAST_CHANGE {
                return Err(bad_input(format_args!(
                    "a step changes v{} of `{}` by {kick:.1e}, which f32 cannot add to {speed:.1e}; \
                     give --precision f64, or a larger dt",
                    VARIABLES[axis], species.name
                )));
            }
        }
    }
    Ok(())
}

/// The potential from which f32 counts: that of the conducting wall which is nearest to 0. A common
/// bias would otherwise take the digits of the differences.
pub(crate) fn bias(deck: &Deck) -> f64 {
    let corner = deck.domain.corners()[0];
    let walls = deck.domain.walls.iter().flatten().flatten().filter(|wall| is_conducting(wall));
    let potentials = walls.map(|wall| wall.potential.value.at(&corner, 0.0));
    potentials
        .filter(|own| own.is_finite())
        .min_by(|a, b| a.abs().total_cmp(&b.abs()))
        .unwrap_or(0.0)
}

fn is_conducting(wall: &Wall) -> bool {
    wall.boundary == Boundary::Dirichlet
}

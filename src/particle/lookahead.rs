//! How far ahead a sort looks.
//!
//! It puts a particle in the tile to which its velocity will have taken it halfway to the next sort.
//! The particles then first gather and later scatter, so a sort lasts twice as long.

use crate::dispatch::plan::particles::MOST_AXES;

/// A particle that is more tiles than this from its own has jumped, as across a periodic face.
const FARTHEST_FLIGHT: f64 = 2.5;

/// The most tiles that a sort looks ahead for a particle of the r.m.s. speed.
const FARTHEST_LOOKAHEAD: f64 = 0.875;

/// For each axis, how far a particle is from the middle of its tile, and its velocity, both in tiles.
pub(super) type Flight = [[f32; 2]; MOST_AXES];

/// Half of the time for which the last sort has lasted, which looked `last` ahead.
///
/// The library knows no time step. But a particle's distance from its tile is its velocity times the
/// time since it was there, so a least-squares fit to a sample gives that time.
pub(super) fn next_lookahead(last: f64, flights: &[Flight]) -> f64 {
    let [mut products, mut squares, mut all_squares] = [0.0; 3];
    for [distance, speed] in flights.as_flattened().iter().map(|both| both.map(f64::from)) {
        if distance.abs() < FARTHEST_FLIGHT {
            products += speed * distance;
            squares += speed * speed;
        }
        all_squares += speed * speed;
    }
    let time = (last + products / squares) / 2.0;
    let most = FARTHEST_LOOKAHEAD / (all_squares / flights.len() as f64).sqrt();
    if time.is_finite() && most.is_finite() { time.clamp(-most, most) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::{Flight, next_lookahead};

    /// Particles that were anywhere in their tiles so much `time` ago. Each tenth has jumped.
    fn flights(time: f32, speed: f32) -> Vec<Flight> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut flight = |jump: f32| {
            let velocity = speed * (2.0 * random.f32() - 1.0);
            [random.f32() - 0.5 + time * velocity + jump, velocity]
        };
        (0..1000)
            .map(|n| [flight(0.0), flight(if n % 10 == 0 { 15.0 } else { 0.0 }), [0.0; 2]])
            .collect()
    }

    #[test]
    fn it_is_half_of_the_time_between_two_sorts() {
        assert!((next_lookahead(0.0, &flights(3e-9, 2e8)) / 1.5e-9 - 1.0).abs() < 0.05);
        assert!((next_lookahead(-5.0, &flights(-7.0, 0.1)) / -6.0 - 1.0).abs() < 0.05);
    }

    #[test]
    fn it_is_modest_for_particles_that_stand_or_have_become_fast() {
        assert_eq!(next_lookahead(1.0, &flights(1.0, 0.0)), 0.0);
        assert_eq!(next_lookahead(1.0, &flights(1.0, f32::NAN)), 0.0);
        assert!(next_lookahead(1.0, &flights(1e-3, 1e3)) < 2e-3);
    }
}

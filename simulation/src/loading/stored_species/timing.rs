//! Particles with times of their own, as a cathode emits them or a screen records them. A run needs
//! them all at one time.

use halofield::io::openpmd::StoredParticle;

use super::Warnings;
use super::axes::Axes;
use super::survey::Survey;
use crate::deck::Domain;
use crate::expression::SPEED_OF_LIGHT;

/// A drift that makes a bunch so many times shorter has only undone one that was made before.
const MOST_SHRINKING: f64 = 4.0;

/// Where `particle` is at `time`, if it flies freely from its own.
pub(super) fn position_at(time: Option<f64>, particle: &StoredParticle, mass: f64) -> [f64; 3] {
    let Some(delay) = time.zip(particle.time).map(|(time, own)| time - own) else {
        return particle.position.0;
    };
    let moving_mass = mass.hypot(particle.momentum.norm() / SPEED_OF_LIGHT);
    [0, 1, 2].map(|axis| particle.position[axis] + particle.momentum[axis] / moving_mass * delay)
}

/// The time to bring them to, if they need that.
pub(super) fn common_time(
    survey: &Survey,
    axes: Axes,
    domain: &Domain,
    warnings: &mut Warnings,
) -> Option<f64> {
    let [first, last] = survey.times.0.filter(|[first, last]| first < last)?;
    let found = format!("its particles have times of their own, which span {:.3e} s", last - first);
    // Files from ASTRA may have each one's clock beside positions that are of one moment.
    let shrinks = |axis: usize| {
        survey.positions[axis].width() > MOST_SHRINKING * survey.simultaneous[axis].width()
    };
    if (0..3).any(shrinks) {
        warnings.push(format!(
            "{found}; these are ignored, as the positions are already spread by that flight"
        ));
        return None;
    }
    // Going back in time would take half of them behind a cathode.
    let is_on_a_wall = (0..domain.axes()).any(|axis| {
        let ends = domain.interval(axis);
        let span = survey.positions[axes.0[axis].0].0;
        domain.walls[axis].is_some()
            && [ends.start, ends.end].iter().any(|&end| span == Some([end; 2]))
    });
    let (name, time) = if is_on_a_wall { ("last", last) } else { ("mean", survey.mean_time()?) };
    warnings.push(format!(
        "{found}; each drifts freely to the {name} of them, {time:.6e} s, at which the run starts"
    ));
    Some(time)
}

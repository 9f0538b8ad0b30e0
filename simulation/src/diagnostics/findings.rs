//! What a run has measured, beside what its deck's theory says.

use std::array::from_fn;
use std::f64::consts::TAU;

use halofield::particle::{boris, drift};
use halofield::{Complex, Vector};

use crate::deck::{Deck, Theory};
use crate::diagnostics::fit::{self, Wave};
use crate::diagnostics::{Diagnostics, Picture, SpeciesMeasures};

/// A mode of a plasma with two beams has four waves.
const TERMS: usize = 4;

const MOST_ORBIT_STEPS: f64 = 1e6;

/// A number that the deck's theory gives.
pub struct Comparison {
    /// Its key in the deck, or `orbit_frequency_1` and so on.
    pub name: &'static str,
    /// The deck's value.
    pub theory: f64,
    /// Absent if the run is too short.
    pub measured: Option<f64>,
}

/// What the steps of a run show together.
pub struct Findings {
    /// One for each number of the theory.
    pub comparisons: Vec<Comparison>,
    /// The greatest change of field and kinetic energy together, and the greatest field energy.
    /// Absent where walls or external fields exchange energy with the plasma.
    pub energy_drift: Option<[f64; 2]>,
}

impl Findings {
    /// From the `rows` of a run of this `deck`, and those of its `species`, in order, and the `pictures` of its last step.
    pub fn of(
        deck: &Deck,
        rows: &[Diagnostics],
        species: &[SpeciesMeasures],
        pictures: &[Picture],
    ) -> Self {
        let mut comparisons = Vec::from_iter(deck.theory.wake.map(|theory| Comparison {
            name: "wake",
            theory,
            measured: wake(deck, pictures),
        }));
        // The theory is of the sampled particles.
        if deck.species.iter().all(|species| species.file.is_none()) {
            let wave = strongest_wave(deck, rows);
            let theory = &deck.theory;
            let compare = |name, theory: Option<f64>, measured| {
                Some(Comparison { name, theory: theory?, measured })
            };
            comparisons.extend(compare(
                "doubling_distance",
                theory.doubling_distance,
                doubling_distance(deck, species),
            ));
            comparisons.extend(compare(
                "growth_rate",
                theory.growth_rate,
                wave.map(|wave| wave.growth_rate),
            ));
            comparisons.extend(compare(
                "frequency",
                theory.frequency,
                wave.map(|wave| wave.frequency.abs()),
            ));
        }
        if !rows.is_empty() {
            comparisons.extend(orbit(deck));
        }
        let is_isolated = deck.e.value.iter().all(|component| component.is_zero())
            && deck.domain.walls.iter().all(Option::is_none);
        Self { comparisons, energy_drift: energy_drift(rows).filter(|_| is_isolated) }
    }
}

/// The greatest field along the window in its rear half, once there is plasma all through that. A mean over a 64th of
/// the window takes the noise out.
fn wake(deck: &Deck, pictures: &[Picture]) -> Option<f64> {
    let axis = deck.window()?.axis;
    let Picture { ranges, shape, values, .. } =
        pictures.iter().find(|own| own.name == ["Ex", "Ey", "Ez"][axis])?;
    let moved = ranges.get(axis)?[0] - deck.domain.origin[axis];
    let (stride, width) = ([shape[1], 1][axis], shape[axis].div_ceil(64));
    let rear =
        (0..values.len()).filter(|first| 2 * (first / stride % shape[axis] + width) <= shape[axis]);
    let means = rear.map(|first| {
        values[first..].iter().step_by(stride).take(width).sum::<f64>() / width as f64
    });
    means.map(f64::abs).reduce(f64::max).filter(|_| moved > 0.75 * deck.domain.lengths[axis])
}

/// The way of the first species' centre until the geometric mean of its sizes has doubled.
fn doubling_distance(deck: &Deck, rows: &[SpeciesMeasures]) -> Option<f64> {
    let axes = deck.domain.axes();
    let name = &rows.first().filter(|row| row.step == 0)?.species;
    let taken = rows.iter().filter(|row| row.species == *name && row.moments.total > 0.0);
    let mut all = taken.map(|row| {
        (
            Vector(row.moments.mean),
            row.moments.rms[..axes].iter().product::<f64>().powf(1.0 / axes as f64),
        )
    });
    let mut last = all.next()?;
    let (goal, mut way) = (2.0 * last.1, 0.0);
    for (centre, size) in all {
        let step = (centre - last.0).norm();
        if size >= goal && size > last.1 {
            return Some(way + step * (goal - last.1) / (size - last.1));
        }
        (last, way) = ((centre, size), way + step);
    }
    None
}

fn energy_drift(rows: &[Diagnostics]) -> Option<[f64; 2]> {
    let total = |row: &Diagnostics| row.field.total_energy() + row.kinetic_energy;
    let first = total(rows.first()?);
    let drift = rows.iter().map(|row| (total(row) - first).abs()).fold(0.0, f64::max);
    Some([drift, rows.iter().map(|row| row.field.total_energy()).fold(0.0, f64::max)])
}

/// The rows of the theory's interval, if the run has covered half of it or more.
pub fn fitted<'a>(theory: &Theory, rows: &'a [Diagnostics]) -> Option<&'a [Diagnostics]> {
    let [start, end] = theory.fit.unwrap_or([0.0, rows.last()?.time]);
    let within = &rows[rows.partition_point(|row| row.time < start)..];
    let within = &within[..within.partition_point(|row| row.time <= end)];
    let first = within.first()?;
    let last = within.last()?;
    let is_unbroken = last.step - first.step + 1 == within.len() as u64;
    (is_unbroken && last.time - first.time >= 0.5 * (end - start)).then_some(within)
}

/// Of the deck's mode, at the end of the fit.
fn strongest_wave(deck: &Deck, rows: &[Diagnostics]) -> Option<Wave> {
    let samples: Vec<_> = fitted(&deck.theory, rows)?.iter().map(|row| row.field.mode).collect();
    // Theory only sets the spacing, so that the oscillation is not mistaken for a slower one.
    let radian = deck
        .theory
        .frequency
        .map_or(usize::MAX, |frequency| (1.0 / (frequency * deck.dt)) as usize);
    let lag = (samples.len() / (3 * TERMS)).min(radian).max(1);
    fit::waves(&samples, deck.dt, lag, TERMS)?.into_iter().max_by(|a, b| a.size.total_cmp(&b.size))
}

/// Follows one particle of the first species through the external fields alone, with the run's step.
fn orbit(deck: &Deck) -> Vec<Comparison> {
    let mut theory = deck.theory.orbit_frequencies.clone();
    theory.sort_by(f64::total_cmp);
    let Some((slowest, fastest)) = theory.first().zip(theory.last()) else { return Vec::new() };
    let domain = &deck.domain;
    let species = &deck.species[0];
    let dt = deck.dt;
    // Off the centre by another amount on each axis, so that every motion is there.
    let start =
        |axis: usize| domain.origin[axis] + domain.lengths[axis] * (0.51 + 0.01 * axis as f64);
    let mut position =
        Vector::<f64, 3>(from_fn(|axis| if axis < domain.axes() { start(axis) } else { 0.0 }));
    let mut velocity = Vector([0.0; 3]);
    let steps = (2.0 * TAU / (slowest * dt)).min(MOST_ORBIT_STEPS) as usize;
    let samples = Vec::from_iter((0..steps).map(|step| {
        let [e, b] = [&deck.e, &deck.b].map(|given| {
            Vector(from_fn(|axis| given.value[axis].at(&position.0, step as f64 * dt)))
        });
        velocity = boris(velocity, e, b, species.charge / species.mass, dt);
        position = drift(position, velocity, dt);
        Complex::from(velocity.sum())
    }));
    let lag = ((2.0 / (fastest * dt)) as usize).max(1);
    let waves = fit::waves(&samples, dt, lag, 2 * theory.len()).unwrap_or_default();
    let mut found: Vec<_> =
        waves.iter().map(|wave| wave.frequency).filter(|&own| own > 0.0).collect();
    found.sort_by(f64::total_cmp);
    let names = ["orbit_frequency_1", "orbit_frequency_2", "orbit_frequency_3"];
    let compare = |(number, theory)| Comparison {
        name: names[number],
        theory,
        measured: found.get(number).copied(),
    };
    theory.iter().copied().enumerate().map(compare).collect()
}

//! A first look at every particle, since a record's values tell more than its presence.

use halofield::Result;
use halofield::io::openpmd::StoredParticle;

use super::{Source, timing};
use crate::bad_input;
use crate::loading::particle_file::BATCH;

/// Of the particles with one status, on the file's axes.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) status: i64,
    pub(super) count: u64,
    pub(super) positions: [Span; 3],
    /// Where they are at the time of the first.
    pub(super) simultaneous: [Span; 3],
    pub(super) times: Span,
    pub(super) masses: Span,
    pub(super) charges: Span,
    pub(super) weight: f64,
    first_time: Option<f64>,
    /// The sum of the weights times the times after the first's.
    weighted_delay: f64,
}

/// The least and the greatest of some numbers, if there are any.
#[derive(Clone, Copy, Default)]
pub(super) struct Span(pub(super) Option<[f64; 2]>);

impl Span {
    fn include(&mut self, number: Option<f64>) {
        if let Some(number) = number {
            let [least, greatest] = self.0.unwrap_or([number; 2]);
            self.0 = Some([least.min(number), greatest.max(number)]);
        }
    }

    pub(super) fn width(self) -> f64 {
        self.0.map_or(0.0, |[least, greatest]| greatest - least)
    }
}

impl Survey {
    /// It refuses numbers that no run can take.
    pub(super) fn of(source: &Source, status: i64) -> Result<Self> {
        let mut survey = Self { status, ..Self::default() };
        let count = source.info.count;
        for start in (0..count).step_by(BATCH as usize) {
            let batch = source.read(start..count.min(start + BATCH))?;
            for (particle, number) in batch.iter().zip(start..).filter(|(p, _)| p.status == status)
            {
                let mass = source.mass_of(particle);
                let weight = source.weight_of(particle);
                check(particle, mass, weight).map_err(|cause| {
                    bad_input(format_args!("{}, particle {number}: {cause}", source.place))
                })?;
                survey.include(particle, mass, weight);
            }
        }
        Ok(survey)
    }

    fn include(&mut self, particle: &StoredParticle, mass: f64, weight: f64) {
        self.count += 1;
        self.first_time = self.first_time.or(particle.time);
        let simultaneous = timing::position_at(self.first_time, particle, mass);
        for (axis, simultaneous) in simultaneous.into_iter().enumerate() {
            self.positions[axis].include(Some(particle.position[axis]));
            self.simultaneous[axis].include(Some(simultaneous));
        }
        self.times.include(particle.time);
        // The file's may be a macroparticle's, which says nothing if that stands for none.
        if weight > 0.0 {
            self.masses.include(particle.mass);
            self.charges.include(particle.charge);
        }
        let delay = particle.time.zip(self.first_time).map_or(0.0, |(own, first)| own - first);
        self.weight += weight;
        self.weighted_delay += weight * delay;
    }

    /// By weight.
    pub(super) fn mean_time(&self) -> Option<f64> {
        Some(self.first_time? + self.weighted_delay / self.weight.max(f64::MIN_POSITIVE))
    }
}

fn check(particle: &StoredParticle, mass: f64, weight: f64) -> Result<(), String> {
    let position = particle.position.0;
    let velocity = particle.momentum.0.map(|own| own / mass);
    if let Some(time) = particle.time.filter(|time| !time.is_finite()) {
        return Err(format!("its time is {time}; give a finite one"));
    }
    if mass <= 0.0 {
        return Err(format!("its mass is {mass:?}, and a run needs one above 0"));
    }
    if weight < 0.0 || !position.iter().chain(&velocity).chain([&weight]).all(|x| x.is_finite()) {
        return Err(format!(
            "it is at {position:?} with the velocity {velocity:?} and the weight {weight:?}; all \
             must be finite, and the weight not negative"
        ));
    }
    Ok(())
}

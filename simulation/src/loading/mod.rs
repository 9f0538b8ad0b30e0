//! Where each species' particles come from, and what is known of them before they are made.

pub(crate) mod crowding;
pub(crate) mod draws;
mod particle_file;
pub(crate) mod profile;
mod stored_species;
mod table;

use halofield::Result;

use crate::Setup;
use crate::checks::probe::points;
use crate::deck::{Domain, Species};
use crate::expression::VARIABLES;
use crate::loading::crowding::Crowding;
use crate::loading::particle_file::ParticleFile;
use crate::loading::profile::Profile;

pub(crate) struct Loading {
    pub(crate) count: u64,
    pub(crate) weights: Weights,
    /// Real particles in a unit of volume: the most.
    pub(crate) density: f64,
    /// The mean and the mean square of each component of γv.
    pub(crate) velocity: [[f64; 3]; 2],
    pub(crate) supply: Supply,
}

pub(crate) enum Supply {
    Sampled(Profile),
    File(ParticleFile),
}

/// A weight is the number of real particles that one of ours stands for.
#[derive(Clone, Copy)]
pub(crate) struct Weights {
    pub(crate) least: f64,
    pub(crate) greatest: f64,
    pub(crate) sum: f64,
}

impl Weights {
    fn equal(sum: f64, count: u64) -> Self {
        let each = sum / count.max(1) as f64;
        Self { least: each, greatest: each, sum: if count == 0 { 0.0 } else { sum } }
    }
}

impl Loading {
    /// Collective.
    pub(crate) fn of(setup: Setup, species: &Species) -> Result<Self> {
        match &species.file {
            None => Self::sampled(species, &setup.deck.domain),
            Some(path) => {
                let file = ParticleFile::open(setup, path, species)?;
                Self::in_file(setup, file, species)
            }
        }
    }

    fn sampled(species: &Species, domain: &Domain) -> Result<Self> {
        let profile = Profile::new(species, domain)?;
        let total = species.total.unwrap_or(profile.integral);
        // Over the cells that have plasma, or if the probes miss it, over all.
        let mut places = points(domain);
        if places.iter().any(|place| species.density.density_at(place) > 0.0) {
            places.retain(|place| species.density.density_at(place) > 0.0);
        }
        let mut velocity = [[0.0; 3]; 2];
        for part in &species.components {
            let places = &places[..if part.is_uniform() { 1 } else { places.len() }];
            // Sampling refuses a bad value where a particle meets it.
            for [mean, spread] in places.iter().filter_map(|place| part.at(place).ok()) {
                let share = part.fraction / places.len() as f64;
                for axis in 0..3 {
                    velocity[0][axis] += share * mean[axis];
                    velocity[1][axis] +=
                        share * (mean[axis] * mean[axis] + spread[axis] * spread[axis]);
                }
            }
        }
        Ok(Self {
            count: species.count,
            weights: Weights::equal(total, species.count),
            density: if species.count == 0 { 0.0 } else { profile.peak / profile.integral * total },
            velocity,
            supply: Supply::Sampled(profile),
        })
    }

    fn in_file(setup: Setup, file: ParticleFile, species: &Species) -> Result<Self> {
        let Setup { context, deck, .. } = setup;
        let domain = &deck.domain;
        let mut weights = [f64::INFINITY, 0.0, 0.0];
        let mut sums = [[0.0; 3]; 2];
        let mut crowding = Crowding::new(domain);
        file.read(context, &mut |batch| {
            for row in batch {
                check_inside(&row.position, domain).map_err(|cause| file.error(row, cause))?;
                crowding.add(&row.position, row.weight);
                let [least, greatest, sum] = weights;
                weights = [least.min(row.weight), greatest.max(row.weight), sum + row.weight];
                for (axis, speed) in row.velocity.into_iter().enumerate() {
                    sums[0][axis] += row.weight * speed;
                    sums[1][axis] += row.weight * speed * speed;
                }
            }
            Ok(())
        })?;
        // Rank 0 alone has seen the rows.
        let found = context
            .communicator()
            .broadcast(0, vec![weights, sums[0], sums[1], [crowding.peak(); 3]])?;
        let [least, greatest, sum] = found[0];
        let count = file.count();
        if file.has_weights() && species.total.is_some() {
            let name = &species.name;
            setup.warn_once(&format!("the file of `{name}` has weights, so `total` is ignored"));
        }
        let weights = match species.total {
            _ if count == 0 => Weights::equal(0.0, 0),
            _ if file.has_weights() => Weights { least, greatest, sum },
            Some(total) => Weights::equal(total, count),
            None => Weights::equal(Profile::new(species, domain)?.integral, count),
        };
        Ok(Self {
            count,
            weights,
            density: weights.sum * (found[3][0] / sum).max(domain.volume().recip()),
            velocity: [1, 2].map(|power| found[power].map(|x| x / sum.max(f64::MIN_POSITIVE))),
            supply: Supply::File(file),
        })
    }
}

/// A periodic axis wraps any coordinate. An upper wall would absorb a particle that is on it.
fn check_inside(position: &[f64; 3], domain: &Domain) -> Result<(), String> {
    let mut walled = (0..domain.axes()).filter(|&axis| domain.walls[axis].is_some());
    match walled.find(|&axis| !domain.interval(axis).contains(&position[axis])) {
        Some(axis) => Err(format!(
            "{} is {:?}, outside the box, which spans {:?} without its upper end",
            VARIABLES[axis],
            position[axis],
            domain.interval(axis)
        )),
        None => Ok(()),
    }
}

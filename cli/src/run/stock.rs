//! Where each species' particles come from, and what is known of them before they are made.

use std::array::from_fn;

use halofield::{Context, Result};

use super::crowding::Crowding;
use super::deck::{Deck, Domain, Species};
use super::expression::VARIABLES;
use super::particle_file::ParticleFile;
use super::profile::Profile;
use crate::console;

pub(super) struct Stock {
    pub(super) count: u64,
    pub(super) weights: Weights,
    /// Real particles in a unit of volume: the most.
    pub(super) density: f64,
    /// The mean and the mean square of each component.
    pub(super) velocity: [[f64; 3]; 2],
    pub(super) supply: Supply,
}

pub(super) enum Supply {
    Sampled(Profile),
    File(ParticleFile),
}

/// A weight is the number of real particles that one of ours stands for.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub(super) least: f64,
    pub(super) greatest: f64,
    pub(super) sum: f64,
}

impl Weights {
    fn equal(sum: f64, count: u64) -> Self {
        let each = sum / count.max(1) as f64;
        Self { least: each, greatest: each, sum: if count == 0 { 0.0 } else { sum } }
    }
}

impl Stock {
    /// Collective.
    pub(super) fn of(context: &Context, deck: &Deck, species: &Species) -> Result<Self> {
        match &species.file {
            None => Self::sampled(species, &deck.domain),
            Some(path) => {
                let file = ParticleFile::open(context, path, deck, species)?;
                Self::in_file(context, file, species, &deck.domain)
            }
        }
    }

    fn sampled(species: &Species, domain: &Domain) -> Result<Self> {
        let profile = Profile::new(species, domain)?;
        let total = species.total.unwrap_or(profile.integral);
        let mean = |of: &dyn Fn(f64, f64) -> f64, axis: usize| {
            let parts = species.components.iter();
            parts.map(|part| part.fraction * of(part.drift[axis], part.thermal_speed[axis])).sum()
        };
        Ok(Self {
            count: species.count,
            weights: Weights::equal(total, species.count),
            density: if species.count == 0 { 0.0 } else { profile.peak / profile.integral * total },
            velocity: [
                from_fn(|axis| mean(&|drift, _| drift, axis)),
                from_fn(|axis| mean(&|drift, spread| drift * drift + spread * spread, axis)),
            ],
            supply: Supply::Sampled(profile),
        })
    }

    fn in_file(
        context: &Context,
        file: ParticleFile,
        species: &Species,
        domain: &Domain,
    ) -> Result<Self> {
        let (mut weights, mut sums) = ([f64::INFINITY, 0.0, 0.0], [[0.0; 3]; 2]);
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
        let ([least, greatest, sum], count) = (found[0], file.count());
        if file.has_weights() && species.total.is_some() {
            let name = &species.name;
            console::warn(
                context,
                &format!("the file of `{name}` has weights, so `total` is ignored"),
            );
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

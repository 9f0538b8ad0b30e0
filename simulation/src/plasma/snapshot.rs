//! What the dumps of all methods share.

use halofield::Result;
use halofield::io::openpmd::{Motion, Step};
use halofield::io::vtk::Points;
use halofield::io::{openpmd, vtk};
use halofield::particle::velocity_of;
use halofield::prelude::*;

use super::species::Population;
use crate::deck::Deck;

/// The series that a [`Simulation`](crate::Simulation) dumps to. It skips a format that is absent.
pub struct Dumps {
    /// For fields and particles together.
    pub openpmd: Option<openpmd::Series>,
    /// That of the fields, and then one for each species.
    pub vtk: Option<(vtk::Series, Vec<vtk::Series>)>,
}

pub(super) fn with_species<'a, T: Real, const D: usize>(
    file: Step<'a>,
    species: &'a [Population<T, D>],
) -> Step<'a> {
    species.iter().fold(file, |file, Population { kind, particles, .. }| {
        file.species(&kind.name_in_files, particles, kind.mass, kind.charge, |p| {
            Motion::from_velocity(p.velocity).weighting(f64::of(p.weight))
        })
    })
}

/// Collective.
pub(super) fn write_points<T: Real, const D: usize>(
    series: &mut [vtk::Series],
    deck: &Deck,
    species: &[Population<T, D>],
    shift: [f64; D],
    step: u64,
) -> Result<()> {
    let c = T::of(deck.speed_of_light.unwrap_or(f64::INFINITY));
    series.iter_mut().zip(species).try_for_each(|(series, own)| {
        let points = Points::new(&own.particles)
            .shifted(shift)
            .attribute("velocity", move |p| velocity_of(p.velocity, c));
        series.write(step, step as f64 * deck.dt, points.attribute("weight", |p| p.weight))
    })
}

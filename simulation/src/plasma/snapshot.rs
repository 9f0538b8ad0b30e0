//! Writes a dump, and changes nothing that a later step reads.

use halofield::Result;
use halofield::io::openpmd::{Motion, Step, Unit};
use halofield::io::vtk::{Image, Points};
use halofield::io::{openpmd, vtk};
use halofield::particle::velocity_of;
use halofield::prelude::*;

use super::Plasma;
use super::species::Population;
use crate::deck::Deck;

/// The series that a [`Simulation`](crate::Simulation) dumps to. It skips a format that is absent.
pub struct Dumps {
    /// For fields and particles together.
    pub openpmd: Option<openpmd::Series>,
    /// That of the fields, and then one for each species.
    pub vtk: Option<(vtk::Series, Vec<vtk::Series>)>,
}

impl<T: Real, const D: usize> Plasma<'_, T, D> {
    fn new_field(&self) -> Result<Field<T, D>> {
        let source = &self.fields.source;
        source.layout().context().communicator().agree(source.zeros_like())
    }

    /// The source must be that of the particles as they are now.
    pub(super) fn rho(&self) -> Result<Field<T, D>> {
        let permittivity = T::of(self.deck.units.permittivity());
        let source = &self.fields.source;
        let mut rho = self.new_field()?;
        stencil("charge density", kernel!(|i| rho[i] = permittivity * source[i]))?;
        Ok(rho)
    }

    /// It needs such a source too, and uses it up.
    pub(super) fn phi(&mut self, step: u64) -> Result<Field<T, D>> {
        let mut phi = self.new_field()?;
        let fields = &mut self.fields;
        if let Some(solution) = fields.solver.warm_start() {
            phi.copy_from(solution)?;
        } else {
            fields.add_fixed_charges()?;
            fields.solver.set_time(step as f64 * self.deck.dt);
            fields.solver.potential(&fields.source, &mut phi)?;
        }
        let bias = T::of(fields.bias);
        stencil("bias", kernel!(|i| phi[i] += bias))?;
        Ok(phi)
    }

    /// As [`phi`](Self::phi).
    pub(super) fn write_dump(&mut self, dumps: &mut Dumps, step: u64) -> Result<()> {
        let time = step as f64 * self.deck.dt;
        let rho = self.rho()?;
        let phi = self.phi(step)?;
        let fields = &self.fields;
        let shift = self.coordinates.to_deck([0.0; D]);
        if let Some(series) = &dumps.openpmd {
            let file = series
                .step(step, time, self.deck.dt)
                .shifted(shift)
                .mesh("rho", &rho, Unit::COULOMB_PER_CUBIC_METRE)
                .mesh("phi", &phi, Unit::VOLT)
                .mesh("E", &fields.e, Unit::VOLT_PER_METRE);
            with_species(file, &self.species).write()?;
        }
        if let Some((of_fields, of_species)) = &mut dumps.vtk {
            let image =
                Image::new(rho.layout()).shifted(shift).field("rho", &rho).field("phi", &phi);
            of_fields.write(step, time, image.field("E", &fields.e))?;
            write_points(of_species, self.deck, &self.species, shift, step)?;
        }
        Ok(())
    }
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

//! Writes a dump, and changes nothing that a later step reads.

use halofield::Result;
use halofield::io::openpmd::{Motion, Unit};
use halofield::io::vtk::{Image, Points};
use halofield::io::{openpmd, vtk};
use halofield::prelude::*;

use super::Plasma;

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
            let mut file = series
                .step(step, time, self.deck.dt)
                .shifted(shift)
                .mesh("rho", &rho, Unit::COULOMB_PER_CUBIC_METRE)
                .mesh("phi", &phi, Unit::VOLT)
                .mesh("E", &fields.e, Unit::VOLT_PER_METRE);
            for own in &self.species {
                let name = &own.kind.name_in_files;
                let mass = own.kind.mass;
                let charge = own.kind.charge;
                file = file.species(name, &own.particles, mass, charge, |p| {
                    Motion::from_velocity(p.velocity).weighting(f64::of(p.weight))
                });
            }
            file.write()?;
        }
        if let Some((of_fields, of_species)) = &mut dumps.vtk {
            let image =
                Image::new(rho.layout()).shifted(shift).field("rho", &rho).field("phi", &phi);
            of_fields.write(step, time, image.field("E", &fields.e))?;
            for (series, own) in of_species.iter_mut().zip(&self.species) {
                let points = Points::new(&own.particles)
                    .shifted(shift)
                    .attribute("velocity", |p| p.velocity);
                series.write(step, time, points.attribute("weight", |p| p.weight))?;
            }
        }
        Ok(())
    }
}

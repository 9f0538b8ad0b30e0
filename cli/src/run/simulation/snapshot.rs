//! Writes a dump, and changes nothing that a later step reads.

use halofield::Result;
use halofield::io::openpmd::{Motion, Unit};
use halofield::io::vtk::{Image, Points};
use halofield::prelude::*;

use super::Plasma;
use crate::run::dump::Dumps;

impl<T: Real, const D: usize> Plasma<'_, T, D> {
    /// The source must be that of the particles as they are now, and is used up.
    pub(super) fn write_dump(&mut self, dumps: &mut Dumps, step: u64) -> Result<()> {
        let (time, permittivity) =
            (step as f64 * self.deck.dt, T::of(self.deck.units.permittivity()));
        let (fields, context) = (&mut self.fields, self.species[0].particles.layout().context());
        let new_field = || context.communicator().agree(fields.source.zeros_like());
        let (mut rho, mut phi, source) = (new_field()?, new_field()?, &fields.source);
        stencil("charge density", kernel!(|i| rho[i] = permittivity * source[i]))?;
        if let Some(solution) = fields.solver.warm_start() {
            phi.copy_from(solution)?;
        } else {
            fields.add_fixed_charges()?;
            fields.solver.set_time(time);
            fields.solver.potential(&fields.source, &mut phi)?;
        }
        let bias = T::of(fields.bias);
        stencil("bias", kernel!(|i| phi[i] += bias))?;

        let shift = self.frame.to_deck([0.0; D]);
        if let Some(series) = &dumps.openpmd {
            let mut file = series
                .step(step, time, self.deck.dt)
                .shifted(shift)
                .mesh("rho", &rho, Unit::COULOMB_PER_CUBIC_METRE)
                .mesh("phi", &phi, Unit::VOLT)
                .mesh("E", &fields.e, Unit::VOLT_PER_METRE);
            for own in &self.species {
                let (name, mass, charge) =
                    (&own.kind.name_in_files, own.kind.mass, own.kind.charge);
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

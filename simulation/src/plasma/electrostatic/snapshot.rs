//! Writes a dump, and changes nothing that a later step reads.

use std::array::from_fn;

use halofield::Result;
use halofield::io::openpmd::Unit;
use halofield::io::vtk::Image;
use halofield::prelude::*;

use super::Electrostatic;
use crate::plasma::fields::{add, zeros};
use crate::plasma::snapshot::{with_species, write_points};
use crate::plasma::{AnyPlasma, Dumps};

impl<T: Real, const D: usize> Electrostatic<'_, T, D> {
    /// The sources must be those of the particles as they are now.
    pub(super) fn rho(&self) -> Result<Field<T, D>> {
        let mut rho = zeros(self.fields.source.layout())?;
        for source in self.beams.sources.iter().flatten().chain([&self.fields.source]) {
            add(&mut rho, self.deck.units.permittivity(), source, T::zero())?;
        }
        Ok(rho)
    }

    /// It needs such sources too, and uses them up.
    pub(super) fn phi(&mut self, step: u64) -> Result<Field<T, D>> {
        let mut phi = zeros(self.fields.source.layout())?;
        let at_rest = self.has_a_field_at_rest();
        let fields = &mut self.fields;
        match fields.solver.warm_start() {
            _ if !at_rest => {}
            Some(solution) => phi.copy_from(solution)?,
            None => {
                fields.add_fixed_charges()?;
                fields.solver.set_time(step as f64 * self.deck.dt);
                fields.solver.potential(&fields.source, &mut phi)?;
            }
        }
        add(&mut phi, 0.0, &fields.source, T::of(fields.bias))?;
        self.add_beam_potentials(&mut phi).map(|()| phi)
    }

    /// As [`phi`](Self::phi).
    pub(super) fn write_dump(&mut self, dumps: &mut Dumps, step: u64) -> Result<()> {
        let time = step as f64 * self.deck.dt;
        let rho = self.rho()?;
        let phi = self.phi(step)?;
        let fields = &self.fields;
        let shift = from_fn(|axis| self.offset()[axis]);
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

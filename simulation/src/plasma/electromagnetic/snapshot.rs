//! Dumps and pictures, with all fields brought to the cell centres. They change nothing that a later step reads.

use std::array::from_fn;

use halofield::Result;
use halofield::algebra::Staggered;
use halofield::io::openpmd::Unit;
use halofield::io::vtk::Image;
use halofield::prelude::*;

use super::{Electromagnetic, add};
use crate::diagnostics::Picture;
use crate::expression::VARIABLES;
use crate::plasma::snapshot::{with_species, write_points};
use crate::plasma::{AnyPlasma, Dumps};

/// Along each axis of a picture. Beyond that it takes every second cell, and so on.
const MOST_PIXELS: usize = 2048;

/// `factor` times the mean of the points around each cell's centre. Collective.
fn centred<T: Real, const D: usize>(field: &Field<T, D>, factor: f64) -> Result<Field<T, D>> {
    let (layout, steps) = (field.layout(), field.layout().centring().nodal().map(i64::from));
    let mut means = layout
        .context()
        .communicator()
        .agree(Field::zeros(&layout.with_centring(Centring::CELL)))?;
    let (corners, factor) = (1i64 << D, T::of(factor / f64::from(1 << D)));
    let average = kernel!(|i| {
        let mut sum = T::zero();
        for corner in 0..corners {
            let mut point = i;
            for axis in 0..D {
                point[axis] += steps[axis] & (corner >> axis) & 1;
            }
            sum += field[point];
        }
        means[i] = factor * sum;
    });
    stencil("centre", average).map(|()| means)
}

fn centred_vector<T: Real, const D: usize>(
    field: &Staggered<T, D, 3>,
    factor: f64,
) -> Result<Field<Vector<T, 3>, D>> {
    let [x, y, z] = field.components().each_ref().map(|component| centred(component, factor));
    let (x, y, z) = (x?, y?, z?);
    let mut whole = x.layout().context().communicator().agree(Field::zeros(x.layout()))?;
    stencil("centre", kernel!(|i| whole[i] = Vector([x[i], y[i], z[i]]))).map(|()| whole)
}

impl<T: Real, const D: usize> Electromagnetic<'_, T, D> {
    /// The charge density of all species, at the cell centres.
    pub(super) fn rho(&mut self) -> Result<Field<T, D>> {
        let mut sum = self.charge(0)?;
        (1..self.species.len())
            .try_for_each(|number| add(&mut sum, 1.0, &self.charge(number)?, T::zero()))?;
        centred(&sum, self.deck.units.permittivity())
    }

    pub(super) fn write_dump(&mut self, dumps: &mut Dumps, step: u64) -> Result<()> {
        let (deck, rho) = (self.deck, self.rho()?);
        let (e, b) = (centred_vector(&self.yee.e, 1.0)?, centred_vector(&self.yee.b, 1.0)?);
        let j = centred_vector(&self.yee.j, deck.units.permittivity())?;
        let (time, shift) = (step as f64 * deck.dt, from_fn::<_, D, _>(|axis| self.offset()[axis]));
        if let Some(series) = &dumps.openpmd {
            let file = series
                .step(step, time, deck.dt)
                .shifted(shift)
                .mesh("rho", &rho, Unit::COULOMB_PER_CUBIC_METRE)
                .mesh("E", &e, Unit::VOLT_PER_METRE)
                .mesh("B", &b, Unit::TESLA)
                .mesh("J", &j, Unit::AMPERE_PER_SQUARE_METRE);
            with_species(file, &self.species).write()?;
        }
        if let Some((of_fields, of_species)) = &mut dumps.vtk {
            let image = Image::new(rho.layout()).shifted(shift).field("rho", &rho);
            of_fields.write(step, time, image.field("E", &e).field("B", &b).field("J", &j))?;
            write_points(of_species, deck, &self.species, shift, step)?;
        }
        Ok(())
    }

    /// Of each component, and of each charged species' density. Collective.
    pub(super) fn draw(&mut self) -> Result<Vec<Picture>> {
        let (deck, mut pictures) = (self.deck, Vec::new());
        for (field, letter, unit) in [(&self.yee.e, 'E', "V/m"), (&self.yee.b, 'B', "T")] {
            for (component, axis) in field.components().iter().zip(VARIABLES) {
                pictures.push(self.picture(
                    format!("{letter}{axis}"),
                    unit,
                    &centred(component, 1.0)?,
                )?);
            }
        }
        for (number, kind) in deck.species.iter().enumerate().filter(|(_, kind)| kind.charge != 0.0)
        {
            let density = centred(&self.charge(number)?, deck.units.permittivity() / kind.charge)?;
            pictures.push(self.picture(format!("density of {}", kind.name), "1/m³", &density)?);
        }
        Ok(pictures)
    }

    fn picture(&self, name: String, unit: &'static str, field: &Field<T, D>) -> Result<Picture> {
        let (domain, offset) = (&self.deck.domain, self.offset());
        let cells = [0, 1].map(|axis| domain.grid.0.get(axis).copied().unwrap_or(1));
        let skips = cells.map(|count| count.div_ceil(MOST_PIXELS));
        let shape = [0, 1].map(|axis| cells[axis].div_ceil(skips[axis]));
        let (mut begin, mut end) = (field.owned().begin(), field.owned().end());
        for axis in 2..D {
            begin[axis] = domain.grid.0[axis] as i64 / 2;
            end[axis] = begin[axis] + 1;
        }
        let own = IndexBox::new(begin, end)?.intersection(&field.owned());
        let mut values = vec![T::zero(); own.len()];
        let all = field.layout().context().communicator();
        all.agree(field.copy_to_slice(own, &mut values))?;
        let pixel = |(i, value): (Index<D>, T)| {
            let [x, y] = [0, 1].map(|axis| i.0.get(axis).map_or(0, |&along| along as usize));
            (x % skips[0] == 0 && y % skips[1] == 0)
                .then(|| [(x / skips[0] * shape[1] + y / skips[1]) as f64, f64::of(value)])
        };
        let gathered = all.gather(0, &Vec::from_iter(own.iter().zip(values).filter_map(pixel)))?;
        let mut values = vec![0.0; gathered.as_ref().map_or(0, |_| shape[0] * shape[1])];
        gathered
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|[place, value]| values[place as usize] = value);
        let [lower, upper] = domain.corners();
        let ranges = [0, 1].map(|axis| {
            [lower, upper].map(|corner| corner[axis] + offset[axis] - self.coordinates.offset[axis])
        });
        Ok(Picture { name, unit, ranges, shape, values })
    }
}

//! Making particles of the arrays of a species.

use std::ops::Range;

use super::component::Component;
use super::species_type::ELEMENTARY_CHARGE;
use crate::error::Result;
use crate::io::openpmd::hdf5::Storage;
use crate::io::source::AXES;
use crate::kernel::vector::Vector;
use crate::layout::{Index, IndexBox};

/// A particle in a file, in SI. Its numbers are as they were saved, and may not be finite.
///
/// The momentum, the mass and the charge are those of one real particle, also where the file has
/// those of the macroparticle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StoredParticle {
    /// Along x, y and z, with the offset added, and 0 on the axes that the file lacks.
    pub position: Vector<f64, 3>,
    /// Along x, y and z, with the offset added, and 0 where the file has none.
    pub momentum: Vector<f64, 3>,
    /// The mass, if the file has one or its `speciesType` tells it.
    pub mass: Option<f64>,
    /// The charge, likewise.
    pub charge: Option<f64>,
    /// The number of real particles that it stands for, which is 1 if the file does not say. That
    /// is so too if it has only a `total_charge`, and no `charge` to divide that by.
    pub weighting: f64,
    /// The size of the macroparticle's charge, if the file has that in place of a weighting, as the
    /// BeamPhysics extension does.
    pub total_charge: Option<f64>,
    /// The time at which it is at its position, with the offset added, if it has one of its own.
    pub time: Option<f64>,
    /// Its `particleStatus`, or 1 if it has none. Any other than 1 means that it is not alive.
    pub status: i64,
    /// The id, if the file has a dataset of integers for it.
    pub id: Option<u64>,
}

/// What a column adds to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    Weighting,
    TotalCharge,
    Position(usize),
    Momentum(usize),
    Mass,
    Charge,
    /// In elementary charges, though some give it the unit of one.
    ChargeState,
    Time,
    Status,
    Id,
}

pub(super) struct Column {
    pub(super) quantity: Quantity,
    pub(super) component: Component,
    /// The power of the weighting that its numbers include.
    pub(super) weighted: f64,
}

impl StoredParticle {
    pub(super) fn blank(mass_and_charge: Option<(f64, f64)>) -> Self {
        let (mass, charge) = mass_and_charge.unzip();
        Self {
            position: Vector([0.0; AXES]),
            momentum: Vector([0.0; AXES]),
            mass,
            charge,
            weighting: 1.0,
            total_charge: None,
            time: None,
            status: 1,
            id: None,
        }
    }

    fn take(&mut self, quantity: Quantity, number: f64) {
        match quantity {
            Quantity::Weighting => self.weighting = number,
            Quantity::TotalCharge => self.total_charge = Some(number.abs()),
            Quantity::Position(axis) => self.position[axis] += number,
            Quantity::Momentum(axis) => self.momentum[axis] += number,
            Quantity::Mass => self.mass = Some(number),
            Quantity::ChargeState if number.abs() > 0.5 => {
                self.charge = Some(number * ELEMENTARY_CHARGE);
            }
            Quantity::Charge | Quantity::ChargeState => self.charge = Some(number),
            Quantity::Time => *self.time.get_or_insert(0.0) += number,
            Quantity::Status => self.status = number as i64,
            Quantity::Id => {}
        }
        if let (Some(total), Some(charge)) = (self.total_charge, self.charge.filter(|&q| q != 0.0))
        {
            self.weighting = total / charge.abs();
        }
    }
}

/// The `columns` that the weighting comes from are the first, since the others may need it.
pub(super) fn read(
    storage: &Storage,
    columns: &[Column],
    blank: StoredParticle,
    rows: Range<u64>,
) -> Result<Vec<StoredParticle>> {
    let cells = IndexBox::between(Index([rows.start as i64, 0, 0]), Index([rows.end as i64, 1, 1]));
    let mut particles = vec![blank; cells.len()];
    for &Column { quantity, ref component, weighted } in columns.iter().filter(|_| !rows.is_empty())
    {
        if quantity == Quantity::Id {
            let ids = component.read_integers(storage, cells)?.unwrap_or_default();
            particles.iter_mut().zip(ids).for_each(|(p, id)| p.id = Some(id));
            continue;
        }
        for (p, mut number) in particles.iter_mut().zip(component.read(storage, cells)?) {
            // A particle of no weight keeps its numbers.
            if weighted != 0.0 && p.weighting != 0.0 {
                number /= p.weighting.powf(weighted);
            }
            p.take(quantity, number);
        }
    }
    Ok(particles)
}

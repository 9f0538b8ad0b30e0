//! The records of a species.

use std::ops::Range;

use super::component::Component;
use crate::error::{Result, bail};
use crate::io::openpmd::AXIS_NAMES;
use crate::io::openpmd::hdf5::{Object, Parser, Storage};
use crate::io::source::AXES;
use crate::kernel::vector::Vector;
use crate::layout::{Index, IndexBox};

/// Those that [`components_of`] gives a meaning.
const RECORDS: [&str; 7] =
    ["weighting", "mass", "charge", "id", "position", "positionOffset", "momentum"];

/// A species in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpeciesInfo {
    /// Its name.
    pub name: String,
    /// The number of its particles.
    pub count: u64,
    /// Which of x, y and z its positions have. Many 2-D codes use x and z.
    pub axes: [bool; 3],
}

/// A particle in a file, in SI. Its numbers are as they were saved, and may not be finite.
///
/// The momentum, the mass and the charge are those of one real particle, also where the file has
/// those of the macroparticle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StoredParticle {
    /// Along x, y and z, with the offset added, and 0 on the axes that the file lacks.
    pub position: Vector<f64, 3>,
    /// Along x, y and z, and 0 where the file has none.
    pub momentum: Vector<f64, 3>,
    /// The mass, if the file has one.
    pub mass: Option<f64>,
    /// The charge, if the file has one.
    pub charge: Option<f64>,
    /// The number of real particles that it stands for, which is 1 if the file does not say.
    pub weighting: f64,
    /// The id, if the file has a dataset of integers for it.
    pub id: Option<u64>,
}

/// What a column adds to.
#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Weighting,
    Position(usize),
    Momentum(usize),
    Mass,
    Charge,
    Id,
}

struct Column {
    quantity: Quantity,
    component: Component,
    /// The power of the weighting that its numbers include.
    weighted: f64,
}

pub(super) struct Species {
    /// The weighting comes first, since the others may need it.
    columns: Vec<Column>,
}

impl Species {
    pub(super) fn of(parser: &mut Parser, group: &Object) -> Result<(SpeciesInfo, Self)> {
        let (mut columns, mut axes) = (Vec::new(), [false; AXES]);
        for record in parser.members(group, &RECORDS)? {
            for (quantity, component) in components_of(parser, &record)? {
                if let (Quantity::Position(axis), "position") = (quantity, record.name()) {
                    axes[axis] = true;
                }
                let weighted = match record.number_or("macroWeighted", 0.0)? {
                    0.0 => 0.0,
                    _ => record.number_or("weightingPower", 0.0)?,
                };
                columns.push(Column { quantity, component, weighted });
            }
        }
        columns.sort_by_key(|column| column.quantity != Quantity::Weighting);
        // Some codes leave an empty species without records.
        if !columns.is_empty() && !axes.contains(&true) {
            bail!(InvalidInput, "{} has no position along x, y or z; write it again", group.path);
        }
        let first = columns.first().map(|column| &column.component);
        let count = first.and_then(|first| first.shape.first().copied()).unwrap_or(0);
        for Component { path, shape, .. } in columns.iter().map(|column| &column.component) {
            if shape[..] != [count] {
                let shape = format!("{shape:?}");
                bail!(
                    InvalidInput,
                    "{path} has the shape {shape:.100}, where its species has {count} particles; \
                     write it again"
                );
            }
        }
        Ok((SpeciesInfo { name: group.name().to_owned(), count, axes }, Self { columns }))
    }

    /// `rows` are among its own.
    pub(super) fn read(&self, storage: &Storage, rows: Range<u64>) -> Result<Vec<StoredParticle>> {
        let cells =
            IndexBox::between(Index([rows.start as i64, 0, 0]), Index([rows.end as i64, 1, 1]));
        let (position, momentum) = (Vector([0.0; AXES]), Vector([0.0; AXES]));
        let blank = StoredParticle {
            position,
            momentum,
            mass: None,
            charge: None,
            weighting: 1.0,
            id: None,
        };
        let mut particles = vec![blank; cells.len()];
        for &Column { quantity, ref component, weighted } in
            self.columns.iter().filter(|_| !rows.is_empty())
        {
            if quantity == Quantity::Id {
                let ids = component.read_integers(storage, cells)?.unwrap_or_default();
                particles.iter_mut().zip(ids).for_each(|(p, id)| p.id = Some(id));
                continue;
            }
            for (p, mut number) in particles.iter_mut().zip(component.read(storage, cells)?) {
                // The weighting itself is still 1 here. A particle of no weight keeps its numbers.
                if weighted != 0.0 && p.weighting != 0.0 {
                    number /= p.weighting.powf(weighted);
                }
                match quantity {
                    Quantity::Weighting => p.weighting = number,
                    Quantity::Position(axis) => p.position[axis] += number,
                    Quantity::Momentum(axis) => p.momentum[axis] = number,
                    Quantity::Mass => p.mass = Some(number),
                    Quantity::Charge => p.charge = Some(number),
                    Quantity::Id => {}
                }
            }
        }
        Ok(particles)
    }
}

/// The arrays of a record. One that has no meaning here is not looked into.
fn components_of(parser: &mut Parser, record: &Object) -> Result<Vec<(Quantity, Component)>> {
    let mut scalar = |quantity| Ok(vec![(quantity, Component::of(parser, record)?)]);
    let along = match record.name() {
        "weighting" => return scalar(Quantity::Weighting),
        "mass" => return scalar(Quantity::Mass),
        "charge" => return scalar(Quantity::Charge),
        "id" => return scalar(Quantity::Id),
        "position" | "positionOffset" => Quantity::Position,
        "momentum" => Quantity::Momentum,
        _ => return Ok(Vec::new()),
    };
    if Component::is_one(record) {
        bail!(InvalidInput, "{} has no components; save it along x, y or z", record.path);
    }
    let components = parser.members(record, &AXIS_NAMES)?.into_iter().map(|member| {
        let Some(axis) = AXIS_NAMES.iter().position(|name| *name == member.name()) else {
            bail!(InvalidInput, "{} is not along x, y or z; convert it to those", member.path);
        };
        Ok((along(axis), Component::of(parser, &member)?))
    });
    components.collect()
}

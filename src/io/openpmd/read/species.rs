//! What the records of a species mean.

use std::ops::Range;

use super::component::Component;
use super::particle::{self, Column, Quantity, StoredParticle};
use super::species_type::mass_and_charge;
use crate::error::{Result, bail};
use crate::io::openpmd::hdf5::{Object, Parser, Storage, printable};
use crate::io::openpmd::{AXIS_NAMES, Unit};

/// A species in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpeciesInfo {
    /// Its name.
    pub name: String,
    /// The number of its particles, alive or not.
    pub count: u64,
    /// Which of x, y and z its positions have. Many 2-D codes use x and z, and some add a y of 0.
    pub axes: [bool; 3],
    /// Which of them its momenta have.
    pub momentum_axes: [bool; 3],
    /// The records that are not read, but by their name or their unit tell how the particles move,
    /// such as `velocity` or `ux`.
    pub other_motion: Vec<String>,
    /// Whether it has weightings, or the charges of its macroparticles.
    pub has_weights: bool,
    /// Its `speciesType`, such as `electron` or `#12C`.
    pub species_type: Option<String>,
}

/// Whose conventions a file follows, where they differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Standard,
    /// `weight` is a charge, and `charge` a charge state.
    BeamPhysics,
    /// `weight` has the unit of a density, and includes a volume in the unit of the positions.
    Smilei,
}

impl Dialect {
    pub(super) fn of(root: &Object) -> Result<Self> {
        // Before openPMD 2.0 the extensions are a number.
        let extensions = root.texts("openPMDextension").unwrap_or_default();
        Ok(match root.optional_text("software")? {
            _ if extensions.iter().any(|names| names.contains("BeamPhysics")) => Self::BeamPhysics,
            Some("Smilei") => Self::Smilei,
            _ => Self::Standard,
        })
    }
}

pub(super) struct Species {
    columns: Vec<Column>,
    blank: StoredParticle,
}

impl Species {
    pub(super) fn of(
        parser: &mut Parser,
        name: &str,
        group: &Object,
        dialect: Dialect,
    ) -> Result<(SpeciesInfo, Self)> {
        let mut records = parser.members(group)?;
        if records.iter().any(|(name, _)| name == "weighting") {
            records.retain(|(name, _)| name != "weight");
        }
        let (mut columns, mut axes, mut other_motion) = (Vec::new(), [false; 3], Vec::new());
        let mut unit_volume = 1.0;
        for (name, record) in records {
            let Some(meaning) = Meaning::of(&name, record.as_ref().ok(), dialect)? else {
                other_motion.extend(tells_motion(&name, record.as_ref().ok()).then_some(name));
                continue;
            };
            for column in columns_of(parser, &record?, meaning)? {
                if let (Quantity::Position(axis), "position") = (column.quantity, &*name) {
                    axes[axis] = true;
                    unit_volume *= column.component.to_si;
                }
                columns.push(column);
            }
        }
        // Some codes leave an empty species without records.
        if !columns.is_empty() && !axes.contains(&true) {
            bail!(InvalidInput, "{} has no position along x, y or z; write it again", group.path);
        }
        for column in columns.iter_mut().filter(|column| column.quantity == Quantity::Weighting) {
            column.component.to_si *= if dialect == Dialect::Smilei { unit_volume } else { 1.0 };
        }
        columns.sort_by_key(|column| column.weighted != 0.0);

        let has = |quantity| columns.iter().any(|column| column.quantity == quantity);
        let info = SpeciesInfo {
            name: name.to_owned(),
            count: count_of(&columns)?,
            axes,
            momentum_axes: [0, 1, 2].map(|axis| has(Quantity::Momentum(axis))),
            other_motion,
            has_weights: has(Quantity::Weighting) || has(Quantity::TotalCharge),
            species_type: group.optional_text("speciesType")?.map(printable),
        };
        let blank = StoredParticle::blank(info.species_type.as_deref().and_then(mass_and_charge));
        Ok((info, Self { columns, blank }))
    }

    /// `rows` are among its own.
    pub(super) fn read(&self, storage: &Storage, rows: Range<u64>) -> Result<Vec<StoredParticle>> {
        particle::read(storage, &self.columns, self.blank, rows)
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    Scalar(Quantity),
    Vector(fn(usize) -> Quantity),
}

impl Meaning {
    /// A record that has none is not looked into.
    fn of(name: &str, record: Option<&Object>, dialect: Dialect) -> Result<Option<Self>> {
        Ok(Some(Self::Scalar(match name {
            "position" | "positionOffset" => return Ok(Some(Self::Vector(Quantity::Position))),
            "momentum" | "momentumOffset" => return Ok(Some(Self::Vector(Quantity::Momentum))),
            "weighting" => Quantity::Weighting,
            "weight" => {
                record.map_or(Ok(Quantity::Weighting), |own| meaning_of_weight(own, dialect))?
            }
            "mass" => Quantity::Mass,
            "charge" if dialect != Dialect::BeamPhysics => Quantity::Charge,
            "charge" | "chargeState" => Quantity::ChargeState,
            "time" | "timeOffset" => Quantity::Time,
            "particleStatus" => Quantity::Status,
            "id" => Quantity::Id,
            _ => return Ok(None),
        })))
    }
}

fn meaning_of_weight(record: &Object, dialect: Dialect) -> Result<Quantity> {
    let powers = record.has("unitDimension").then(|| record.numbers("unitDimension", 7));
    Ok(match (dialect, powers.transpose()?) {
        (Dialect::BeamPhysics, _) => Quantity::TotalCharge,
        (_, Some(powers)) if powers == Unit::COULOMB.powers => Quantity::TotalCharge,
        (Dialect::Standard, Some(powers)) if powers != Unit::ONE.powers => bail!(
            InvalidInput,
            "{} is neither a number nor a charge; save the real particles of each as `weighting`",
            record.path
        ),
        _ => Quantity::Weighting,
    })
}

fn tells_motion(name: &str, record: Option<&Object>) -> bool {
    const VELOCITY: Unit = Unit::new([1, 0, -1, 0, 0, 0, 0]);
    let name = name.to_ascii_lowercase();
    let stem = name.trim_end_matches(['x', 'y', 'z', '_']);
    let powers = record.and_then(|record| record.numbers("unitDimension", 7).ok());
    ["u", "v", "p", "mom"].contains(&stem)
        || ["vel", "momentum", "speed", "beta", "gamma"].iter().any(|word| name.contains(word))
            && !name.contains("level")
        || powers.is_some_and(|own| own == VELOCITY.powers || own == Unit::NEWTON_SECOND.powers)
}

fn columns_of(parser: &mut Parser, record: &Object, meaning: Meaning) -> Result<Vec<Column>> {
    let along = match meaning {
        Meaning::Scalar(quantity) => return Ok(vec![column(parser, record, record, quantity)?]),
        Meaning::Vector(_) if Component::is_one(record) => {
            bail!(InvalidInput, "{} has no components; save it along x, y or z", record.path)
        }
        Meaning::Vector(along) => along,
    };
    let columns = parser.members(record)?.into_iter().map(|(name, member)| {
        let Some(axis) = AXIS_NAMES.iter().position(|axis| *axis == name) else {
            let path = &record.path;
            bail!(InvalidInput, "{path}/{name} is not along x, y or z; convert it to those");
        };
        column(parser, record, &member?, along(axis))
    });
    columns.collect()
}

fn column(
    parser: &mut Parser,
    record: &Object,
    array: &Object,
    quantity: Quantity,
) -> Result<Column> {
    use Quantity::{Charge, ChargeState, Id, Mass, Momentum, Status, TotalCharge, Weighting};
    let to_si = match quantity {
        Weighting | ChargeState | Status | Id => array.number_or("unitSI", 1.0)?,
        _ => array.number("unitSI")?,
    };
    let is_additive = matches!(quantity, Momentum(_) | Mass | Charge);
    let weighted = match record.number_or("macroWeighted", 0.0)? {
        flag if flag == 0.0 || matches!(quantity, Weighting | TotalCharge) => 0.0,
        _ => record.number_or("weightingPower", f64::from(is_additive))?,
    };
    Ok(Column { quantity, component: Component::of(parser, array, to_si)?, weighted })
}

/// A constant may give its shape as 1, as FBPIC's do, or leave it out.
fn count_of(columns: &[Column]) -> Result<u64> {
    let components = || columns.iter().map(|column| &column.component);
    let fits_any = |own: &&Component| own.is_constant() && matches!(own.shape[..], [] | [1]);
    let first =
        components().find(|own| !fits_any(own)).or(components().find(|own| own.shape == [1]));
    let count = first.and_then(|first| first.shape.first().copied()).unwrap_or(0);
    if let Some(own) = components().find(|own| !fits_any(own) && own.shape != [count]) {
        let shape = format!("{:?}", own.shape);
        bail!(
            InvalidInput,
            "{} has the shape {shape:.100}, where its species has {count} particles; write it again",
            own.path
        );
    }
    Ok(count)
}

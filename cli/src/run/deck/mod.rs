//! A deck: all that a run is, checked and with its defaults filled in.

mod domain;
mod file;
mod keys;
pub(super) mod names;
mod output;
mod record;
mod section;
mod species;
#[cfg(test)]
mod tests;
mod value;

use std::path::Path;

use clap::ValueEnum;
use halofield::Result;

pub(super) use self::domain::{Domain, Fate, Solver, Wall};
pub(super) use self::file::text_of;
pub(super) use self::output::{Format, Output, Theory};
pub(super) use self::record::{FIRST_LINE, Record};
use self::section::{Section, Source};
pub(crate) use self::species::Sampling;
pub(super) use self::species::{Component, Handling, MOST_PARTICLES, Species, shares};
use super::Arguments;
use super::expression::{ELEMENTARY_CHARGE, Expression, Scope, VACUUM_PERMITTIVITY};
use crate::bad_input;

const MOST_CONSTANTS: usize = 1000;

/// The names that mean something else in an expression.
const RESERVED: &[&str] = &["x", "y", "z", "t", "h", "dt", "Lx", "Ly", "Lz"];

pub(super) struct Deck {
    pub(super) title: String,
    pub(super) units: Units,
    pub(super) domain: Domain,
    pub(super) solver: Solver,
    pub(super) dt: f64,
    pub(super) steps: u64,
    pub(super) e: Given<[Expression; 3]>,
    pub(super) b: Given<[Expression; 3]>,
    pub(super) background: Given<Background>,
    pub(super) handling: Handling,
    pub(super) species: Vec<Species>,
    pub(super) output: Output,
    pub(super) theory: Theory,
    pub(super) record: Record,
}

/// A setting whose faults show only when it is evaluated, and where it was given.
pub(super) struct Given<T> {
    pub(super) value: T,
    pub(super) origin: String,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Units {
    #[value(alias = "normalized")]
    Normalised,
    Si,
}

impl Units {
    pub(super) fn permittivity(self) -> f64 {
        if self == Self::Si { VACUUM_PERMITTIVITY } else { 1.0 }
    }

    /// The energy of a temperature of 1, which in SI is an electronvolt.
    fn of_temperature(self) -> f64 {
        if self == Self::Si { ELEMENTARY_CHARGE } else { 1.0 }
    }

    /// A quantity's name, with its unit if there is one.
    pub(super) fn label(self, name: &str, si_unit: &str) -> String {
        if self == Self::Si { format!("{name} ({si_unit})") } else { name.to_owned() }
    }
}

/// A charge density that does not move.
#[derive(Debug)]
pub(super) enum Background {
    /// Uniform, and the opposite of the particles' charge at the start.
    Neutralising,
    Density(Expression),
}

impl Deck {
    /// `name` is for messages, and the deck's paths start from `folder`.
    pub(super) fn parse(name: &str, text: &str, folder: &Path, flags: &Arguments) -> Result<Self> {
        let source = Source::parse(name, text)?;
        let top = source.top(keys::TOP)?;
        let title = top.read("title", "\"Particle-in-cell run\"", value::text)?;
        let units = top.read("units", "\"normalised\"", value::choice)?;
        let mut scope = constants(&top)?;
        let (domain, solver) = domain::read(&top, flags, &mut scope)?;

        let time = top.table("time", "time")?.with_keys(keys::TIME)?;
        let time = time.flag("dt", "--dt", flags.dt);
        let time = time.flag("steps", "--steps", flags.steps.map(|steps| steps as i64));
        let dt = time.read("dt", "0.05", |value| scope.positive(value))?;
        scope.define("dt", dt);
        let steps = time.read("steps", "100", |value| scope.count(value))? as u64;

        let (fields, axes) =
            (top.table("fields", "fields")?.with_keys(keys::FIELDS)?, domain.axes());
        let in_space = scope.with_position(axes);
        let (e, b) = (external(&fields, "e", &in_space)?, external(&fields, "b", &in_space)?);
        let background = background(&fields, &domain, &in_space)?;

        let handling = species::handling(&top, flags, &scope)?;
        let species = species::Reader { flags, scope: &scope, units, axes, folder }.read(&top)?;
        let output = output::output(&top, flags, &scope, axes)?;
        let theory = output::theory(&top, &scope)?;
        let record = Record(source.into_used());
        // A restart must be able to read it.
        if record.to_string().len() as u64 > file::MOST_BYTES {
            return Err(bad_input(format_args!(
                "{name}: with its defaults filled in, a deck has at most {} bytes",
                file::MOST_BYTES
            )));
        }
        Ok(Self {
            title,
            units,
            domain,
            solver,
            dt,
            steps,
            e,
            b,
            background,
            handling,
            species,
            output,
            theory,
            record,
        })
    }
}

/// Each may use those above it.
fn constants(top: &Section) -> Result<Scope> {
    let (section, mut scope) = (top.table("constants", "constants")?, Scope::new());
    for (number, name) in section.keys().enumerate() {
        let is_a_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let value = section.read(name, "", |value| match () {
            _ if number == MOST_CONSTANTS => Err(format!("give at most {MOST_CONSTANTS}")),
            _ if RESERVED.contains(&name) => Err("that name is taken; choose another".into()),
            _ if !is_a_name => Err("a name has letters, digits and `_`, and no digit first".into()),
            _ => scope.number(value),
        })?;
        scope.define(name, value);
    }
    Ok(scope)
}

fn external(section: &Section, key: &str, scope: &Scope) -> Result<Given<[Expression; 3]>> {
    let scope = scope.with_time();
    let components =
        section.read(key, "[0, 0, 0]", |v| value::exactly(3, v, |v| scope.expression(v)))?;
    Ok(Given { value: value::three(components), origin: section.origin(key) })
}

fn background(section: &Section, domain: &Domain, scope: &Scope) -> Result<Given<Background>> {
    let usual = if domain.is_closed() { "\"neutralising\"" } else { "\"none\"" };
    let value = section.read("background", usual, |value| match value {
        _ if value::is_among(value, &["neutralising", "neutralizing"]) => {
            Ok(Background::Neutralising)
        }
        _ if value::is_among(value, &["none"]) => Ok(Background::Density(Expression::Number(0.0))),
        _ => scope.expression(value).map(Background::Density).map_err(|cause| {
            format!("it is not `neutralising` or `none`, and as a charge density: {cause}")
        }),
    })?;
    Ok(Given { value, origin: section.origin("background") })
}

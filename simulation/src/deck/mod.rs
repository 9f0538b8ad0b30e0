//! A deck: all that a run is, checked and with its defaults filled in.

mod cases;
mod domain;
mod file;
mod keys;
pub(crate) mod names;
mod output;
mod overrides;
mod record;
mod section;
mod solving;
mod species;
#[cfg(test)]
mod tests;
mod value;

use std::fmt;
use std::ops::Deref;
use std::path::Path;

use clap::ValueEnum;
use halofield::Result;

pub use self::cases::Case;
pub use self::domain::{Domain, Solver};
pub(crate) use self::domain::{Fate, Wall};
pub use self::file::text_of;
pub use self::output::{Format, Output, Theory};
pub use self::overrides::Overrides;
pub use self::record::FIRST_LINE;
use self::record::Record;
use self::section::{Section, Source};
pub use self::solving::{Boundary, Gradient, Method, Preconditioner};
pub(crate) use self::species::{Component, MOST_PARTICLES, shares};
pub use self::species::{Handling, Sampling, Species};
use crate::bad_input;
use crate::expression::{ELEMENTARY_CHARGE, Expression, Scope, VACUUM_PERMITTIVITY};

const MOST_CONSTANTS: usize = 1000;

/// The names that mean something else in an expression.
const RESERVED: &[&str] = &["x", "y", "z", "t", "h", "dt", "Lx", "Ly", "Lz"];

/// A checked deck, whose [`Settings`] can be read but not changed.
///
/// It displays as TOML with every key, with its defaults and overrides filled in.
pub struct Deck(Settings);

impl Deref for Deck {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.0
    }
}

impl fmt::Display for Deck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.record.fmt(f)
    }
}

/// What a [`Deck`] says.
pub struct Settings {
    /// Of its report and its plots.
    pub title: String,
    /// Those of all its numbers.
    pub units: Units,
    /// The box.
    pub domain: Domain,
    /// For Poisson's equation.
    pub solver: Solver,
    /// The time step.
    pub dt: f64,
    /// The step at which `halofield run` ends.
    pub steps: u64,
    pub(crate) e: Given<[Expression; 3]>,
    pub(crate) b: Given<[Expression; 3]>,
    pub(crate) background: Given<Background>,
    /// What holds for all species.
    pub handling: Handling,
    /// At least one.
    pub species: Vec<Species>,
    /// What `halofield run` writes.
    pub output: Output,
    /// What it is compared with.
    pub theory: Theory,
    record: Record,
}

/// A setting whose faults show only when it is evaluated, and where it was given.
pub(crate) struct Given<T> {
    pub(crate) value: T,
    pub(crate) origin: String,
}

/// A system of units. ε₀ is 1 in normalised ones.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Units {
    #[value(alias = "normalized")]
    Normalised,
    Si,
}

impl Units {
    /// ε₀.
    pub fn permittivity(self) -> f64 {
        if self == Self::Si { VACUUM_PERMITTIVITY } else { 1.0 }
    }

    /// The energy of a temperature of 1, which in SI is an electronvolt.
    fn of_temperature(self) -> f64 {
        if self == Self::Si { ELEMENTARY_CHARGE } else { 1.0 }
    }

    /// A quantity's name, with its unit if there is one.
    pub fn label(self, name: &str, si_unit: &str) -> String {
        if self == Self::Si { format!("{name} ({si_unit})") } else { name.to_owned() }
    }
}

/// A charge density that does not move.
#[derive(Debug)]
pub(crate) enum Background {
    /// Uniform, and the opposite of the particles' charge at the start.
    Neutralising,
    Density(Expression),
}

impl Deck {
    /// Reads a deck's `text`. Its `name` is for messages, and its paths start from `folder`.
    pub fn parse(name: &str, text: &str, folder: &Path, overrides: &Overrides) -> Result<Self> {
        let source = Source::parse(name, text)?;
        let top = source.top(keys::TOP)?;
        let title = top.read("title", "\"Particle-in-cell run\"", value::text)?;
        let units = top.read("units", "\"normalised\"", value::choice)?;
        let mut scope = constants(&top)?;
        let (domain, solver) = domain::read(&top, overrides, &mut scope)?;

        let time = top.table("time", "time")?.with_keys(keys::TIME)?;
        let time = time.flag("dt", "--dt", overrides.dt);
        let time = time.flag("steps", "--steps", overrides.steps.map(|steps| steps as i64));
        let dt = time.read("dt", "0.05", |value| scope.positive(value))?;
        scope.define("dt", dt);
        let steps = time.read("steps", "100", |value| scope.count(value))? as u64;

        let fields = top.table("fields", "fields")?.with_keys(keys::FIELDS)?;
        let axes = domain.axes();
        let in_space = scope.with_position(axes);
        let e = external(&fields, "e", &in_space)?;
        let b = external(&fields, "b", &in_space)?;
        let background = background(&fields, &domain, &in_space)?;

        let handling = species::handling(&top, overrides, &scope)?;
        let species =
            species::Reader { overrides, scope: &scope, units, axes, folder }.read(&top)?;
        let output = output::output(&top, name, overrides, &scope, axes)?;
        let theory = output::theory(&top, &scope)?;
        let record = Record(source.into_used());
        // A restart must be able to read it.
        if record.to_string().len() as u64 > file::MOST_BYTES {
            return Err(bad_input(format_args!(
                "{name}: with its defaults filled in, a deck has at most {} bytes",
                file::MOST_BYTES
            )));
        }
        Ok(Self(Settings {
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
        }))
    }

    /// The first key by which this is another simulation than the deck as used that has this `name`
    /// and `text`, in words. Keys that change no step's result do not count.
    pub fn difference_from(&self, name: &str, text: &str) -> Result<Option<String>> {
        let saved = Self::parse(name, text, Path::new(""), &Overrides::default())?;
        let free = (!saved.solver.is_gradient_given).then_some("solver.gradient");
        Ok(self.record.difference_from(&saved.record, free))
    }
}

/// Each may use those above it.
fn constants(top: &Section) -> Result<Scope> {
    let section = top.table("constants", "constants")?;
    let mut scope = Scope::new();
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

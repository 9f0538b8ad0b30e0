//! A deck: all that a run is, checked and with its defaults filled in.

mod cases;
mod component;
mod domain;
mod file;
mod follow;
mod keys;
mod light;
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
pub(crate) use self::component::{Component, proper_velocity};
pub use self::domain::{Domain, Solver};
pub(crate) use self::domain::{Fate, Wall};
pub use self::file::text_of;
pub(crate) use self::follow::Follow;
pub(crate) use self::light::{Laser, Light, Window};
pub use self::output::{Format, ModeField, Output, Theory};
pub use self::overrides::Overrides;
pub use self::record::FIRST_LINE;
use self::record::Record;
use self::section::{Section, Source};
pub use self::solving::{Boundary, Gradient, Method, Preconditioner};
pub use self::species::{Handling, Sampling, Species};
pub(crate) use self::species::{MOST_PARTICLES, Pusher, shares};
use crate::bad_input;
use crate::expression::{
    ELEMENTARY_CHARGE, Expression, SPEED_OF_LIGHT, Scope, VACUUM_PERMITTIVITY,
};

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
    pub(crate) follow: Follow,
    /// For the field.
    pub solver: Solver,
    /// Absent in a run without relativity.
    pub speed_of_light: Option<f64>,
    /// Present for Yee's method.
    pub(crate) light: Option<Light>,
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

impl Settings {
    /// One over the speed of light, or 0 without relativity.
    pub(crate) fn slowness(&self) -> f64 {
        self.speed_of_light.map_or(0.0, f64::recip)
    }

    pub(crate) fn window(&self) -> Option<Window> {
        self.light.as_ref()?.window
    }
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
        let in_deck = || value::choice(top.peek("solver", "method")?).ok();
        let is_yee = overrides.solver.or_else(in_deck) == Some(Method::Yee);
        let speed_of_light =
            if units == Units::Si { Some(SPEED_OF_LIGHT) } else { is_yee.then_some(1.0) };
        let mut scope = constants(&top, speed_of_light)?;
        let space = top.table("box", "box")?.with_keys(keys::BOX)?;
        let space = space.flag("grid", "--grid", overrides.grid.as_ref().map(ToString::to_string));
        let (domain, solver) = domain::read(&top, &space, overrides, &mut scope)?;

        let time = top.table("time", "time")?.with_keys(keys::TIME)?;
        let time = time.flag("dt", "--dt", overrides.dt);
        let time = time.flag("steps", "--steps", overrides.steps.map(|steps| steps as i64));
        let dt = match speed_of_light.filter(|_| is_yee) {
            Some(c) => stable_step(&time, domain.courant_limit(c), &mut scope)?,
            None => time.read("dt", "0.05", |value| scope.positive(value))?,
        };
        scope.define("dt", dt);
        let steps = time.read("steps", "100", |value| scope.count(value))? as u64;

        let fields = top.table("fields", "fields")?.with_keys(keys::FIELDS)?;
        let axes = domain.axes();
        let in_space = scope.with_position(axes);
        let e = external(&fields, "e", &in_space, is_yee)?;
        let b = external(&fields, "b", &in_space, is_yee)?;
        let background = background(&fields, &domain, &in_space, is_yee && top.has("window"))?;
        let light = match speed_of_light.filter(|_| is_yee) {
            Some(c) => Some(
                light::Reader { scope: &scope, domain: &domain, units, c }.read(&top, &fields)?,
            ),
            None => {
                fields.refuse_without_yee(&["initial_e", "initial_b"])?;
                top.refuse_without_yee(&["laser", "window"]).map(|()| None)?
            }
        };

        let species =
            species::Reader { overrides, scope: &scope, units, c: speed_of_light, axes, folder }
                .read(&top)?;
        let has_beam =
            speed_of_light.is_some_and(|c| species.iter().any(|own| own.may_be_fast(&domain, c)));
        let handling = species::handling(&top, overrides, &scope, is_yee, has_beam)?;
        let follow = follow::read(&space, &domain, &background.value, &species)?;
        let particles = species.iter().filter(|own| own.file.is_none()).map(|own| own.count).sum();
        let output = output::output(&top, name, overrides, &scope, (&domain, particles), is_yee)?;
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
            follow,
            solver,
            speed_of_light,
            light,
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
fn constants(top: &Section, speed_of_light: Option<f64>) -> Result<Scope> {
    let section = top.table("constants", "constants")?;
    let mut scope = Scope::new();
    speed_of_light.iter().for_each(|&c| scope.define("c", c));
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

/// Also defines `courant` as the `limit`.
fn stable_step(time: &Section, limit: f64, scope: &mut Scope) -> Result<f64> {
    scope.define("courant", limit);
    time.read("dt", "\"0.95*courant\"", |value| match scope.positive(value)? {
        dt if dt <= limit * (1.0 + 1e-9) => Ok(dt),
        dt => Err(format!(
            "it is {dt:?}, above the Courant limit of {limit:?}, at which yee blows up; give less"
        )),
    })
}

fn external(
    section: &Section,
    key: &str,
    scope: &Scope,
    is_yee: bool,
) -> Result<Given<[Expression; 3]>> {
    let scope = scope.with_time();
    let component = |value: &_| match scope.expression(value)? {
        own if is_yee && !own.is_affine() => Err(format!(
            "with yee it can only be a constant plus multiples of x, y and z; give others as `initial_{key}`"
        )),
        own => Ok(own),
    };
    let components = section.read(key, "[0, 0, 0]", |v| value::exactly(3, v, component))?;
    Ok(Given { value: value::three(components), origin: section.origin(key) })
}

fn background(
    section: &Section,
    domain: &Domain,
    scope: &Scope,
    has_window: bool,
) -> Result<Given<Background>> {
    let usual = if domain.is_closed() || has_window { "\"neutralising\"" } else { "\"none\"" };
    let value = section.read("background", usual, |value| match value {
        _ if value::is_among(value, &["neutralising", "neutralizing"]) => {
            Ok(Background::Neutralising)
        }
        _ if value::is_among(value, &["none"]) => Ok(Background::Density(Expression::Number(0.0))),
        _ if has_window => {
            Err("with a window, give `neutralising`, or `none` and a species that is not `mobile`"
                .into())
        }
        _ => scope.expression(value).map(Background::Density).map_err(|cause| {
            format!("it is not `neutralising` or `none`, and as a charge density: {cause}")
        }),
    })?;
    Ok(Given { value, origin: section.origin("background") })
}

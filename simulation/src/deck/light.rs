//! What only an electromagnetic run has: its first fields, its lasers and its window.

use std::array::from_fn;
use std::f64::consts::TAU;

use halofield::{Result, Vector};

use super::section::Section;
use super::{Domain, Fate, Given, Units, keys, value};
use crate::expression::{ELECTRON_MASS, ELEMENTARY_CHARGE, Expression, Scope, VARIABLES};

/// With fewer cells a wave along a diagonal hardly moves.
const LEAST_CELLS_IN_A_WAVE: f64 = 4.0;

/// At this many lengths from its centre a pulse has a fiftieth of its field.
const PULSE_LENGTHS: f64 = 2.0;

pub(crate) struct Light {
    pub(crate) initial_e: Given<[Expression; 3]>,
    pub(crate) initial_b: Given<[Expression; 3]>,
    pub(crate) lasers: Vec<Laser>,
    pub(crate) window: Option<Window>,
}

/// A Gaussian pulse as it is at the start. Its vectors are 0 on the axes that the box lacks, but for the polarisation.
pub(crate) struct Laser {
    /// The vector potential at its peak in the focus.
    pub(crate) potential: Vector<f64, 3>,
    pub(crate) wavenumber: f64,
    /// At this distance from the centre the envelope has fallen to 1/e.
    pub(crate) length: f64,
    pub(crate) centre: Vector<f64, 3>,
    pub(crate) direction: Vector<f64, 3>,
    /// A plane wave has none.
    pub(crate) waist: Option<f64>,
    /// How far ahead of the centre it is.
    pub(crate) focus: f64,
}

/// A box that moves towards the upper end of an axis.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) axis: usize,
    pub(crate) speed: f64,
    pub(crate) start: f64,
}

impl Light {
    pub(crate) fn starts_with_a_wave(&self) -> bool {
        !(self.lasers.is_empty() && self.initial_e.value.iter().all(Expression::is_zero))
    }
}

pub(super) struct Reader<'a> {
    pub(super) scope: &'a Scope,
    pub(super) domain: &'a Domain,
    pub(super) units: Units,
    pub(super) c: f64,
}

impl Reader<'_> {
    pub(super) fn read(&self, top: &Section, fields: &Section) -> Result<Light> {
        let in_space = self.scope.with_position(self.domain.axes());
        let initial = |key| {
            let value =
                fields.read(key, "[0, 0, 0]", |v| value::exactly(3, v, |v| in_space.expression(v)));
            value.map(|value| Given { value: value::three(value), origin: fields.origin(key) })
        };
        let lasers =
            || top.each("laser", "laser", |section| self.laser(&section.with_keys(keys::LASER)?));
        let window = || self.window(&top.table("window", "window")?.with_keys(keys::WINDOW)?);
        Ok(Light {
            initial_e: initial("initial_e")?,
            initial_b: initial("initial_b")?,
            lasers: top.has("laser").then(lasers).transpose()?.unwrap_or_default(),
            window: top.has("window").then(window).transpose()?,
        })
    }

    fn laser(&self, section: &Section) -> Result<Laser> {
        let Self { scope, domain, units, c } = *self;
        let axes = domain.axes();
        let vector = |count: usize, value: &_| {
            let numbers = value::exactly(count, value, |v| scope.number(v))?;
            Ok::<_, String>(Vector(from_fn(|axis| numbers.get(axis).copied().unwrap_or(0.0))))
        };
        let unit = |vector: Vector<f64, 3>| match vector.norm().is_normal() {
            true => Ok(vector / vector.norm()),
            false => Err("it has no length; give a direction".to_owned()),
        };
        let a0 = section.required("a0", |value| scope.positive(value))?;
        let direction =
            section.read("direction", ["[1]", "[1, 0]", "[1, 0, 0]"][axes - 1], |v| {
                unit(vector(axes, v)?)
            })?;
        let polarisation =
            section.read("polarisation", "[0, 0, 1]", |v| match unit(vector(3, v)?)? {
                own if own.dot(direction).abs() < 1e-3 => Ok(own),
                _ => Err("it is not at right angles to the `direction`".into()),
            })?;
        let wavelength = section.required("wavelength", |value| {
            let wavelength = scope.positive(value)?;
            let step = domain
                .spacings()
                .zip(direction.0)
                .map(|(h, along)| h * along.abs())
                .fold(0.0, f64::max);
            match wavelength / step {
                cells if cells < LEAST_CELLS_IN_A_WAVE => Err(format!(
                    "it spans {cells:.2} cells; give more cells, at least 4 and better 20"
                )),
                _ => Ok(wavelength),
            }
        })?;
        let length = c * section.required("duration", |value| scope.positive(value))?;
        let centre = section.required("centre", |value| {
            let centre = vector(axes, value)?;
            let reach = direction * (PULSE_LENGTHS * length);
            let is_cut = |&axis: &usize| {
                domain.walls[axis].is_some()
                    && [centre - reach, centre + reach].iter().any(|end| !domain.interval(axis).contains(&end[axis]))
            };
            match (0..axes).find(is_cut) {
                Some(axis) => Err(format!(
                    "a wall along {} would cut the pulse, which starts whole; put it {:.3e} or more inside",
                    VARIABLES[axis],
                    reach[axis].abs()
                )),
                None => Ok(centre),
            }
        })?;
        let of_a0 = if units == Units::Si { ELECTRON_MASS * c / ELEMENTARY_CHARGE } else { 1.0 };
        Ok(Laser {
            potential: polarisation * (a0 * of_a0),
            wavenumber: TAU / wavelength,
            length,
            centre,
            direction,
            waist: section.optional("waist", |value| scope.positive(value))?,
            focus: section.read("focus", "0", |value| scope.number(value))?,
        })
    }

    fn window(&self, section: &Section) -> Result<Window> {
        let axis = section.read("axis", "\"x\"", |value| {
            let axis = (0..self.domain.axes()).find(|&axis| value::is_among(value, &[VARIABLES[axis]]));
            let drops = |&axis: &usize| self.domain.walls[axis].as_ref().is_some_and(|[rear, _]| rear.fate == Fate::Absorbing);
            axis.filter(drops).ok_or_else(|| "give the name of an axis that is not periodic, and whose lower wall absorbs particles".to_owned())
        })?;
        let speed =
            section.read("speed", "\"c\"", |value| match self.scope.positive(value)? {
                speed if speed <= self.c => Ok(speed),
                speed => Err(format!("it is {speed:?}; give at most that of light")),
            })?;
        Ok(Window {
            axis,
            speed,
            start: section.read("start", "0", |value| self.scope.not_negative(value))?,
        })
    }
}

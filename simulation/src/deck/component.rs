//! The velocities of a species.

use halofield::{Result, Vector};

use super::section::Section;
use super::value;
use crate::bad_input;
use crate::expression::{Expression, Scope};

/// A drifting Maxwellian, which may vary in space.
pub(crate) struct Component {
    /// Those of a species add up to 1.
    pub(crate) fraction: f64,
    drift: [Expression; 3],
    kind: DriftKind,
    spread: [Expression; 3],
    /// If the spread is a temperature, the square of a speed that 1 gives.
    of_temperature: Option<f64>,
    /// Where it was given.
    pub(crate) origin: String,
}

#[derive(Clone, Copy)]
enum DriftKind {
    /// With one over the speed of light, or 0 without relativity.
    Velocity(f64),
    /// In units of this speed of light.
    Momentum(f64),
}

/// γv for the velocity `v`, unless light is no faster.
pub(crate) fn proper_velocity(v: [f64; 3], slowness: f64) -> Result<[f64; 3], String> {
    match (Vector(v) * slowness).norm() {
        beta if beta < 1.0 => Ok(v.map(|own| own / (1.0 - beta * beta).sqrt())),
        beta => Err(format!("the speed is {beta:.4} times that of light")),
    }
}

impl Component {
    /// `of_temperature` is the square of the speed at a temperature of 1. The `scope` has the position.
    pub(super) fn read(
        section: &Section,
        scope: &Scope,
        of_temperature: f64,
        c: Option<f64>,
    ) -> Result<Self> {
        let fraction =
            section.read("fraction", "1", |value| scope.with_position(0).positive(value))?;
        let vector = |v: &_| value::exactly(3, v, |v| scope.expression(v)).map(value::three);
        let (drift, kind) = match (section.optional("momentum", vector)?, c) {
            (Some(_), _) if section.has("drift") => {
                return Err(section.error("momentum", "give it or `drift`, not both"));
            }
            (Some(_), None) => {
                return Err(section.error(
                    "momentum",
                    "only runs in SI or with yee have a speed of light; give `drift`",
                ));
            }
            (Some(momentum), Some(c)) => (momentum, DriftKind::Momentum(c)),
            (None, _) => (
                section.read("drift", "[0, 0, 0]", vector)?,
                DriftKind::Velocity(c.map_or(0.0, f64::recip)),
            ),
        };
        let size = |v: &_| match scope.expression(v)? {
            Expression::Number(_) => scope.not_negative(v).map(Expression::Number),
            varying => Ok(varying),
        };
        let sizes = |value: &_| value::by_axis(3, value, size).map(value::three);
        let (spread, of_temperature) = match section.optional("temperature", sizes)? {
            Some(_) if section.has("thermal_speed") => {
                return Err(section.error("temperature", "give it or `thermal_speed`, not both"));
            }
            Some(temperature) => (temperature, Some(of_temperature)),
            None => (section.read("thermal_speed", "0", sizes)?, None),
        };
        let varies = |all: &[Expression; 3]| all.iter().any(|own| own.as_number().is_none());
        let suspects = if varies(&spread) && !varies(&drift) {
            ["temperature", "thermal_speed"]
        } else {
            ["momentum", "drift"]
        };
        let origin = section.origin(suspects[usize::from(!section.has(suspects[0]))]);
        let component = Self { fraction, drift, kind, spread, of_temperature, origin };
        match component.is_uniform() {
            true => component.at(&[]).map(|_| component),
            false => Ok(component),
        }
    }

    pub(crate) fn is_uniform(&self) -> bool {
        self.drift.iter().chain(&self.spread).all(|own| own.as_number().is_some())
    }

    pub(crate) fn drifts(&self) -> bool {
        !self.drift.iter().all(Expression::is_zero)
    }

    pub(crate) fn is_still(&self) -> bool {
        self.drift.iter().chain(&self.spread).all(Expression::is_zero)
    }

    /// The mean and the standard deviation of γv at a `place`.
    pub(crate) fn at(&self, place: &[f64]) -> Result<[[f64; 3]; 2]> {
        let [drift, spread] =
            [&self.drift, &self.spread].map(|all| all.each_ref().map(|own| own.at(place, 0.0)));
        let is_finite = drift.iter().chain(&spread).all(|own| own.is_finite());
        let mean = match self.kind {
            _ if !is_finite || spread.iter().any(|&own| own < 0.0) => {
                Err("a drift or a spread is not finite, or the spread is negative".into())
            }
            DriftKind::Velocity(slowness) => proper_velocity(drift, slowness)
                .map_err(|cause| cause + "; give less, or `momentum` for γv/c"),
            DriftKind::Momentum(c) => Ok(drift.map(|own| own * c)),
        };
        let mean = mean.map_err(|cause| match place {
            [] => bad_input(format_args!("{}: {cause}", self.origin)),
            _ => bad_input(format_args!("{}: at {place:?}, {cause}", self.origin)),
        })?;
        Ok([
            mean,
            spread.map(|own| self.of_temperature.map_or(own, |factor| (own * factor).sqrt())),
        ])
    }
}

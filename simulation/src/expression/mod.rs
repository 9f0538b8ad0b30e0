//! The formulas of a deck.
//!
//! The parser is our own because the tree must be open to us, to find a density's factors and a
//! field's slopes, and because common crates read `-x^2` as `(-x)^2`.

mod bounds;
mod linear;
mod parse;
mod shape;
#[cfg(test)]
mod tests;

use std::f64::consts::{FRAC_PI_2, PI};

use halofield::Real;

pub(crate) use self::bounds::Bounds;

pub(crate) const VARIABLES: [&str; 4] = ["x", "y", "z", "t"];
const TIME: usize = 3;

/// From CODATA 2022, in SI units.
pub(crate) const ELEMENTARY_CHARGE: f64 = 1.602_176_634e-19;
pub(crate) const VACUUM_PERMITTIVITY: f64 = 8.854_187_818_8e-12;
pub(crate) const SPEED_OF_LIGHT: f64 = 299_792_458.0;
pub(crate) const ELECTRON_MASS: f64 = 9.109_383_713_9e-31;
const CONSTANTS: [(&str, f64); 8] = [
    ("pi", PI),
    ("q_e", ELEMENTARY_CHARGE),
    ("m_e", ELECTRON_MASS),
    ("m_p", 1.672_621_925_95e-27),
    ("m_u", 1.660_539_068_92e-27),
    ("epsilon_0", VACUUM_PERMITTIVITY),
    ("k_B", 1.380_649e-23),
    ("c", SPEED_OF_LIGHT),
];

/// How a function runs, which tells where its extremes on an interval are.
#[derive(Clone, Copy)]
enum Course {
    /// On this domain, outside of which it is NaN.
    Monotone([f64; 2]),
    Even,
    Wave {
        crest: f64,
    },
    Tangent,
}

const EVERYWHERE: Course = Course::Monotone([f64::NEG_INFINITY, f64::INFINITY]);
const FROM_ZERO: Course = Course::Monotone([0.0, f64::INFINITY]);
const WITHIN_ONE: Course = Course::Monotone([-1.0, 1.0]);

type Function = (&'static str, fn(f64) -> f64, Course);
const FUNCTIONS: [Function; 19] = [
    ("sin", f64::sin, Course::Wave { crest: FRAC_PI_2 }),
    ("cos", f64::cos, Course::Wave { crest: 0.0 }),
    ("tan", f64::tan, Course::Tangent),
    ("asin", f64::asin, WITHIN_ONE),
    ("acos", f64::acos, WITHIN_ONE),
    ("atan", f64::atan, EVERYWHERE),
    ("sinh", f64::sinh, EVERYWHERE),
    ("cosh", f64::cosh, Course::Even),
    ("tanh", f64::tanh, EVERYWHERE),
    ("exp", f64::exp, EVERYWHERE),
    ("ln", f64::ln, FROM_ZERO),
    ("log", f64::ln, FROM_ZERO),
    ("log10", f64::log10, FROM_ZERO),
    ("sqrt", f64::sqrt, FROM_ZERO),
    ("abs", f64::abs, Course::Even),
    ("erf", Real::erf, EVERYWHERE),
    ("floor", f64::floor, EVERYWHERE),
    ("ceil", f64::ceil, EVERYWHERE),
    ("round", f64::round, EVERYWHERE),
];
const FUNCTIONS_OF_TWO: [(&str, Operator); 4] = [
    ("min", Operator::Min),
    ("max", Operator::Max),
    ("atan2", Operator::Angle),
    ("pow", Operator::Power),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Min,
    Max,
    Angle,
}

impl Operator {
    fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Power if b == 2.0 => a * a,
            Self::Power => a.powf(b),
            Self::Less => f64::from(a < b),
            Self::LessOrEqual => f64::from(a <= b),
            Self::Greater => f64::from(a > b),
            Self::GreaterOrEqual => f64::from(a >= b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Angle => a.atan2(b),
        }
    }
}

/// A tree whose constant parts have been worked out.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    Number(f64),
    /// By its place in [`VARIABLES`].
    Variable(usize),
    /// By its place in [`FUNCTIONS`].
    Call(usize, Box<Self>),
    Pair(Operator, Box<[Self; 2]>),
}

impl Expression {
    fn call(function: usize, argument: Self) -> Self {
        match argument {
            Self::Number(x) => Self::Number(FUNCTIONS[function].1(x)),
            argument => Self::Call(function, Box::new(argument)),
        }
    }

    fn pair(operator: Operator, a: Self, b: Self) -> Self {
        match [a, b] {
            [Self::Number(a), Self::Number(b)] => Self::Number(operator.apply(a, b)),
            both => Self::Pair(operator, Box::new(both)),
        }
    }

    pub(crate) fn as_number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub(crate) fn is_zero(&self) -> bool {
        *self == Self::Number(0.0)
    }

    /// `position` needs only the coordinates that the expression has.
    pub(crate) fn at(&self, position: &[f64], time: f64) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Variable(TIME) => time,
            Self::Variable(axis) => position[*axis],
            Self::Call(function, argument) => FUNCTIONS[*function].1(argument.at(position, time)),
            Self::Pair(operator, both) => {
                operator.apply(both[0].at(position, time), both[1].at(position, time))
            }
        }
    }

    /// At the time 0, or next to `place` if it is 0/0 just there, as `sin(x)/x` is at 0.
    pub(crate) fn density_at(&self, place: &[f64]) -> f64 {
        let value = self.at(place, 0.0);
        if !value.is_nan() {
            return value;
        }
        let nudged = place.iter().zip([1.0, 2.0, 3.0]).map(|(x, by)| x + by * (1e-14 * x + 1e-100));
        self.at(&Vec::from_iter(nudged), 0.0)
    }
}

/// The names that an expression may use.
#[derive(Clone)]
pub(crate) struct Scope {
    /// A later one hides an earlier one of its name.
    constants: Vec<(String, f64)>,
    axes: usize,
    has_time: bool,
}

impl Scope {
    pub(crate) fn new() -> Self {
        let constants = CONSTANTS.map(|(name, value)| (name.to_owned(), value)).into();
        Self { constants, axes: 0, has_time: false }
    }

    pub(crate) fn define(&mut self, name: &str, value: f64) {
        self.constants.push((name.to_owned(), value));
    }

    pub(crate) fn with_position(&self, axes: usize) -> Self {
        Self { axes, ..self.clone() }
    }

    pub(crate) fn with_time(&self) -> Self {
        Self { has_time: true, ..self.clone() }
    }
}

//! First-order forms, which know that both `x` in `x*x - 2*x*y` are one number.
//!
//! Intervals alone would take a narrow, tilted Gaussian to be huge all along its ridge.

use std::array::from_fn;

use super::{Bounds, Operator};

/// Within a box, the value is `centre`, plus each slope times a coordinate that runs from -1 to 1,
/// give or take `slack`.
#[derive(Clone, Copy)]
pub(super) struct Linear {
    centre: f64,
    slopes: [f64; 3],
    slack: f64,
}

impl Linear {
    pub(super) fn within(bounds: Bounds) -> Self {
        let slack = if bounds.may_be_nan { f64::NAN } else { 0.5 * (bounds.high - bounds.low) };
        Self { centre: bounds.low.midpoint(bounds.high), slopes: [0.0; 3], slack }
    }

    pub(super) fn coordinate(axis: usize, bounds: Bounds) -> Self {
        let Self { centre, slack, .. } = Self::within(bounds);
        Self { centre, slopes: from_fn(|own| if own == axis { slack } else { 0.0 }), slack: 0.0 }
    }

    /// None unless the result is a polynomial of the two.
    pub(super) fn apply(operator: Operator, a: Self, b: Self) -> Option<Self> {
        let number = (b.radius() == 0.0).then_some(b.centre);
        let constant = |number: f64| Self::within(Bounds::between(number, number));
        let result = match operator {
            Operator::Add => a.plus(b),
            Operator::Subtract => a.plus(b.times(constant(-1.0))),
            Operator::Multiply => a.times(b),
            Operator::Divide => a.times(constant(number?.recip())),
            Operator::Power if number == Some(2.0) => a.times(a),
            _ => return None,
        };
        (result.centre + result.radius()).is_finite().then_some(result)
    }

    pub(super) fn narrow(self, bounds: Bounds) -> Bounds {
        let [low, high] = [-1.0, 1.0]
            .map(|side| (self.centre + side * self.radius()).max(bounds.low).min(bounds.high));
        Bounds { low, high, ..bounds }
    }

    fn radius(self) -> f64 {
        self.slopes.iter().map(|slope| slope.abs()).sum::<f64>() + self.slack
    }

    fn plus(self, other: Self) -> Self {
        let rounding = f64::EPSILON * (self.centre.abs() + other.centre.abs());
        Self {
            centre: self.centre + other.centre,
            slopes: from_fn(|axis| self.slopes[axis] + other.slopes[axis]),
            slack: self.slack + other.slack + rounding,
        }
    }

    fn times(self, other: Self) -> Self {
        let [a, b] = [self.centre, other.centre];
        Self {
            centre: a * b,
            slopes: from_fn(|axis| a * other.slopes[axis] + b * self.slopes[axis]),
            slack: a.abs() * other.slack + b.abs() * self.slack + self.radius() * other.radius(),
        }
    }
}

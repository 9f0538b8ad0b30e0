//! Interval arithmetic: bounds on an expression in a whole box, however narrow its features are.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::linear::Linear;
use super::{Course, Expression, FUNCTIONS, Operator};

/// They hold every value but NaN and those right on a pole, up to rounding, and may be far wider.
/// With `low` above `high` every value is NaN.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// That matters since a comparison, `min` and `max` can make a number of NaN.
    pub(crate) may_be_nan: bool,
}

impl Bounds {
    const ALL: Self = Self::between(f64::NEG_INFINITY, f64::INFINITY);
    const NAN: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, may_be_nan: true };

    pub(crate) const fn between(low: f64, high: f64) -> Self {
        Self { low, high, may_be_nan: false }
    }

    /// An infinite bound is only a limit, so a NaN among the `values` says nothing.
    fn around(values: &[f64]) -> Self {
        match values.iter().any(|value| value.is_nan()) {
            true => Self::ALL,
            false => values.iter().fold(Self::between(values[0], values[0]), |so_far, &value| {
                so_far.union(Self::between(value, value))
            }),
        }
    }

    fn is_nan(self) -> bool {
        self.low > self.high
    }

    fn union(self, other: Self) -> Self {
        Self::between(self.low.min(other.low), self.high.max(other.high))
    }

    fn or_nan(self, may_be_nan: bool) -> Self {
        Self { may_be_nan: self.may_be_nan || may_be_nan, ..self }
    }

    /// As the argument of a function that is NaN outside of `domain`.
    fn within(self, [start, end]: [f64; 2]) -> Self {
        let inside = Self { low: self.low.max(start), high: self.high.min(end), ..self };
        inside.or_nan(self.low < start || self.high > end)
    }

    fn magnitude(self) -> Self {
        let low = self.low.max(-self.high).max(0.0);
        Self { low, high: self.high.max(-self.low), ..self }
    }

    fn reciprocal(self) -> Self {
        match () {
            _ if self.low >= 0.0 => {
                Self::around(&[self.high.abs().recip(), self.low.abs().recip()])
            }
            _ if self.high <= 0.0 => Self::around(&[self.low.recip(), -self.high.abs().recip()]),
            _ => Self::ALL,
        }
    }

    fn has_a_multiple(self, period: f64, phase: f64) -> bool {
        ((self.low - phase) / period).ceil() <= (self.high - phase) / period
    }

    fn through(self, function: impl Fn(f64) -> f64, course: Course) -> Self {
        let argument = match course {
            Course::Monotone(domain) => self.within(domain),
            Course::Even if !self.is_nan() => self.magnitude(),
            _ => self,
        };
        if argument.is_nan() {
            return Self::NAN;
        }
        let ends = Self::around(&[function(argument.low), function(argument.high)]);
        let image = match course {
            Course::Wave { crest } => Self::between(
                if self.has_a_multiple(TAU, crest + PI) { -1.0 } else { ends.low },
                if self.has_a_multiple(TAU, crest) { 1.0 } else { ends.high },
            ),
            Course::Tangent if self.has_a_multiple(PI, FRAC_PI_2) => Self::ALL,
            _ => ends,
        };
        image.or_nan(argument.may_be_nan)
    }

    /// For a function that is monotone in each argument.
    fn at_corners(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let corners =
            [self.low, self.high].map(|a| [other.low, other.high].map(|b| function(a, b)));
        Self::around(corners.as_flattened())
    }

    fn times(self, other: Self) -> Self {
        self.at_corners(other, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
    }

    fn power(self, exponent: Self) -> Self {
        let n = exponent.low.abs();
        if exponent.low == exponent.high && n.fract() == 0.0 {
            let base = if n % 2.0 == 0.0 { self.magnitude() } else { self };
            let power = Self::around(&[base.low, base.high].map(|x| Operator::Power.apply(x, n)));
            return if exponent.low < 0.0 { power.reciprocal() } else { power };
        }
        match self.within([0.0, f64::INFINITY]) {
            base if base.may_be_nan && exponent.low < exponent.high => Self::ALL.or_nan(true),
            base if base.is_nan() => Self::NAN,
            base => base.at_corners(exponent, f64::powf).or_nan(base.may_be_nan),
        }
    }
}

impl Operator {
    fn bound(self, a: Bounds, b: Bounds) -> Bounds {
        let at_corners = || a.at_corners(b, |a, b| self.apply(a, b));
        let numbers = match self {
            _ if a.is_nan() || b.is_nan() => Bounds::NAN,
            Self::Multiply => a.times(b),
            Self::Divide => a.times(b.reciprocal()),
            Self::Power => a.power(b),
            Self::Angle if a.low <= 0.0 && a.high >= 0.0 && b.low <= 0.0 => {
                Bounds::between(-PI, PI)
            }
            _ => at_corners(),
        };
        let also =
            |bounds: Bounds, is_so: bool, other| if is_so { bounds.union(other) } else { bounds };
        match self {
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => {
                also(numbers, a.may_be_nan || b.may_be_nan, Bounds::between(0.0, 0.0))
            }
            Self::Min | Self::Max => {
                let either = also(also(numbers, a.may_be_nan, b), b.may_be_nan, a);
                either.or_nan(a.may_be_nan && b.may_be_nan)
            }
            // NaN to the power of 0 is 1, and so is 1 to the power of NaN.
            Self::Power if a.may_be_nan || b.may_be_nan => {
                numbers.union(Bounds::between(1.0, 1.0)).or_nan(true)
            }
            _ => numbers.or_nan(a.may_be_nan || b.may_be_nan),
        }
    }
}

impl Expression {
    /// In the box between two corners, at the time 0.
    pub(crate) fn bounds(&self, corners: &[[f64; 3]; 2]) -> Bounds {
        self.enclose(corners).0
    }

    fn enclose(&self, corners: &[[f64; 3]; 2]) -> (Bounds, Linear) {
        let bounds = match self {
            Self::Number(number) if number.is_nan() => Bounds::NAN,
            Self::Number(number) => Bounds::between(*number, *number),
            &Self::Variable(axis @ 0..3) => {
                let bounds = Bounds::between(corners[0][axis], corners[1][axis]);
                return (bounds, Linear::coordinate(axis, bounds));
            }
            Self::Variable(_) => Bounds::between(0.0, 0.0),
            Self::Call(function, argument) => {
                let (_, function, course) = FUNCTIONS[*function];
                argument.bounds(corners).through(function, course)
            }
            Self::Pair(operator, both) => {
                let [a, b] = both.each_ref().map(|own| own.enclose(corners));
                let bounds = operator.bound(a.0, b.0);
                match Linear::apply(*operator, a.1, b.1) {
                    Some(linear) => return (linear.narrow(bounds), linear),
                    None => bounds,
                }
            }
        };
        (bounds, Linear::within(bounds))
    }
}

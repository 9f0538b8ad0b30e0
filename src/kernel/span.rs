//! Interval arithmetic on integers that may be offsets from the kernel's index.

use super::program::Operation;
use super::scalar::ScalarType;
use super::syntax::Operator;

/// Offsets beyond this count as unknown, so that adding one to an index cannot overflow.
const FARTHEST_OFFSET: i128 = 1 << 40;

/// The values `low..=high`, added to the index's component on `axis` if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub(crate) axis: Option<usize>,
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Span {
    pub(super) fn any(ty: ScalarType) -> Self {
        let (low, high) = ty.limits();
        Self { axis: None, low, high }
    }

    pub(super) fn exactly(value: i128) -> Self {
        Self { axis: None, low: value, high: value }
    }

    pub(super) fn union(self, other: Self, ty: ScalarType) -> Self {
        if self.axis != other.axis {
            return Self::any(ty);
        }
        Self { axis: self.axis, low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// This span if it cannot wrap in `ty`. Offsets from the index are taken modulo 2^64.
    fn within(self, ty: ScalarType) -> Option<Self> {
        let (least, greatest) = match self.axis {
            None => ty.limits(),
            Some(_) if ty.bits() == 64 => (-FARTHEST_OFFSET, FARTHEST_OFFSET),
            Some(_) => return None,
        };
        (least <= self.low && self.high <= greatest).then_some(self)
    }

    /// The result of an operation of type `ty` on integer operands with their types.
    pub(super) fn of(
        operation: Operation,
        ty: ScalarType,
        operands: &[(Self, ScalarType)],
    ) -> Self {
        // Where the index cannot be followed, its value is anything that the type holds.
        let absolute = |(span, ty): (Self, ScalarType)| match span.axis {
            Some(_) => Self::any(ty),
            None => span,
        };
        let span = match (operation, operands) {
            (Operation::Coordinate(axis), _) => Some(Self { axis: Some(axis), low: 0, high: 0 }),
            (Operation::Copy | Operation::Cast, &[(a, _)]) => Some(a),
            (Operation::Select, &[_, (a, _), (b, _)]) => Some(a.union(b, ty)),
            (Operation::Negate, &[(a, _)]) => Self::exactly(0).minus(a),
            (Operation::Binary(Operator::Add), &[(a, _), (b, _)]) => a.plus(b),
            (Operation::Binary(Operator::Sub), &[(a, _), (b, _)]) => a.minus(b),
            (_, &[a, b]) => absolute(a).combine(operation, absolute(b), ty),
            _ => None,
        };
        span.and_then(|span| span.within(ty)).unwrap_or(Self::any(ty))
    }

    fn plus(self, other: Self) -> Option<Self> {
        let axis = self.axis.or(other.axis);
        let sum = Self { axis, low: self.low + other.low, high: self.high + other.high };
        self.axis.and(other.axis).is_none().then_some(sum)
    }

    fn minus(self, other: Self) -> Option<Self> {
        let axis = match other.axis {
            None => self.axis,
            Some(_) if other.axis == self.axis => None,
            Some(_) => return None,
        };
        Some(Self { axis, low: self.low - other.high, high: self.high - other.low })
    }

    fn combine(self, operation: Operation, other: Self, ty: ScalarType) -> Option<Self> {
        let between = |low, high| Some(Self { axis: None, low, high });
        // For operations that are monotonic in each operand.
        let corners = |apply: fn(i128, i128) -> Option<i128>| {
            let ends = |a| Some([apply(a, other.low)?, apply(a, other.high)?]);
            let values = [ends(self.low)?, ends(self.high)?].concat();
            between(*values.iter().min()?, *values.iter().max()?)
        };
        let is_shift = other.low >= 0 && other.high < ty.bits().into();
        match operation {
            Operation::Min => corners(|a, b| Some(a.min(b))),
            Operation::Max => corners(|a, b| Some(a.max(b))),
            Operation::Binary(Operator::Mul) => corners(i128::checked_mul),
            Operation::Binary(Operator::Div) if other.low > 0 => corners(i128::checked_div),
            Operation::Binary(Operator::Rem) if other.low > 0 => {
                between(self.low.clamp(1 - other.high, 0), self.high.clamp(0, other.high - 1))
            }
            Operation::Binary(Operator::BitAnd) if other.low >= 0 => between(0, other.high),
            Operation::Binary(Operator::BitAnd) if self.low >= 0 => between(0, self.high),
            Operation::Binary(Operator::Shr) if is_shift => corners(|a, b| Some(a >> b)),
            Operation::Binary(Operator::Shl) if is_shift => corners(|a, b| a.checked_mul(1 << b)),
            _ => None,
        }
    }
}

//! Lowers operators on scalars, vectors, indices and complex numbers.

use super::Lowering;
use super::term::{Lowered, Stop, Term, unsupported};
use crate::error::error;
use crate::kernel::program::Operand;
use crate::kernel::syntax::Operator::{self, Add, BitAnd, BitOr, Div, Eq, Mul, Ne, Sub};
use crate::kernel::value::Shape;

pub(super) fn has_arithmetic(shape: Shape) -> bool {
    matches!(shape, Shape::Struct(shape) if shape.has_arithmetic)
}

pub(super) fn own_operator<T>() -> Lowered<T> {
    Err(Stop::Error(error!(
        Unsupported,
        "it uses an operator that no derive has made; enums have `==` and `!=`, and structs that derive \
         `Element` have `+`, `-` and scaling; write any other as a method in a `#[kernel_fn] impl`"
    )))
}

/// Whether a derive has made this operator, if either side holds a user's type.
fn is_derived(operator: Operator, left: &Term, right: &Term) -> bool {
    let is_number_of = |number: &Term, whole: &Term| {
        let first = |term: &Term| Some(term.scalars().ok()?.first()?.ty());
        number.shape().is_none()
            && whole.shape().is_some_and(has_arithmetic)
            && first(number) == first(whole)
    };
    let are_alike = left.shape() == right.shape();
    match operator {
        _ if !left.holds(Shape::is_users) && !right.holds(Shape::is_users) => true,
        Eq | Ne => are_alike && matches!(left.shape(), Some(Shape::Enum(_))),
        Add | Sub => are_alike && left.shape().is_some_and(has_arithmetic),
        Mul => is_number_of(left, right) || is_number_of(right, left),
        Div => is_number_of(right, left),
        _ => false,
    }
}

impl Lowering {
    pub(super) fn operate(&mut self, operator: Operator, left: &Term, right: &Term) -> Lowered {
        if !is_derived(operator, left, right) {
            return own_operator();
        }
        let (a, b) = (left.scalars()?, right.scalars()?);
        let Some(shape) = left.shape().or(right.shape()) else {
            return Ok(Term::Scalar(self.builder.binary(operator, a[0], b[0])));
        };
        if matches!(operator, Eq | Ne) {
            let join = if operator == Eq { BitAnd } else { BitOr };
            let verdict =
                a.iter().zip(&b).fold(Operand::bool(operator == Eq), |so_far, (&a, &b)| {
                    let part = self.builder.binary(operator, a, b);
                    self.builder.binary(join, so_far, part)
                });
            return Ok(Term::Scalar(verdict));
        }
        if operator.compares() {
            // The first pair that differs decides.
            let if_equal = Operand::bool(matches!(operator, Operator::Le | Operator::Ge));
            let verdict = a.iter().zip(&b).rev().fold(if_equal, |later, (&a, &b)| {
                let (equal, own) =
                    (self.builder.binary(Eq, a, b), self.builder.binary(operator, a, b));
                self.builder.select(equal, later, own)
            });
            return Ok(Term::Scalar(verdict));
        }
        if shape == Shape::Complex {
            return Ok(Term::group(shape, self.complex(operator, &a, &b)?));
        }
        // A scalar on either side meets every component.
        let whole = if left.shape().is_some() { left } else { right };
        let (mut a, mut b) = (a.into_iter().cycle(), b.into_iter().cycle());
        let result = whole.map(&mut |own| {
            self.builder.binary(operator, a.next().unwrap_or(own), b.next().unwrap_or(own))
        });
        // `usize` and `u64` are one type here, and a user could scale by the other.
        Ok(if shape.is_users() { self.opaque(&result) } else { result })
    }

    /// `a * b` joined with `c * d`.
    pub(super) fn products(
        &mut self,
        [a, b]: [Operand; 2],
        join: Operator,
        [c, d]: [Operand; 2],
    ) -> Operand {
        let (first, second) = (self.builder.binary(Mul, a, b), self.builder.binary(Mul, c, d));
        self.builder.binary(join, first, second)
    }

    /// The formulas of num-complex, so that the back ends agree to rounding.
    pub(super) fn complex(
        &mut self,
        operator: Operator,
        left: &[Operand],
        right: &[Operand],
    ) -> Lowered<[Operand; 2]> {
        let mut apply = |a, b| self.builder.binary(operator, a, b);
        Ok(match (left, operator, right) {
            (&[a, b], Add | Sub, &[c, d]) => [apply(a, c), apply(b, d)],
            (&[a, b], Add | Sub, &[c]) => [apply(a, c), b],
            (&[a], Add | Sub, &[c, d]) => [apply(a, c), apply(Operand::number(a.ty(), 0.0), d)],
            (&[a, b], Mul | Div, &[c]) | (&[c], Mul, &[a, b]) => [apply(a, c), apply(b, c)],
            (&[a, b], Mul, &[c, d]) => {
                [self.products([a, c], Sub, [b, d]), self.products([a, d], Add, [b, c])]
            }
            (&[a, ref imaginary @ ..], Div, &[c, d]) => {
                let b = imaginary.first().copied().unwrap_or(Operand::number(a.ty(), 0.0));
                let scale = self.products([c, c], Add, [d, d]);
                [self.products([a, c], Add, [b, d]), self.products([b, c], Sub, [a, d])]
                    .map(|part| self.builder.binary(Div, part, scale))
            }
            _ => return unsupported("this operator on complex numbers"),
        })
    }
}

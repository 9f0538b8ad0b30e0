//! Appends statements to a program, working out what is constant on the way.

use crate::kernel::program::{
    Failure, Operand, Operation, Program, Statement, Variable, VariableInfo,
};
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Operator;

#[derive(Default)]
pub(super) struct Builder {
    /// Its `body` is the block that is being written.
    pub(super) program: Program,
}

impl Builder {
    pub(super) fn push(&mut self, statement: Statement) {
        self.program.body.push(statement);
    }

    pub(super) fn variable(&mut self, ty: ScalarType, mutable: bool) -> Variable {
        self.program.variables.push(VariableInfo { ty, mutable });
        self.program.variables.len() - 1
    }

    pub(super) fn define(
        &mut self,
        ty: ScalarType,
        operation: Operation,
        operands: &[Operand],
    ) -> Operand {
        let variable = self.variable(ty, false);
        self.push(Statement::Define(variable, operation, operands.to_vec()));
        Operand::Variable(ty, variable)
    }

    /// An operation whose result has the type of its first operand.
    pub(super) fn apply(&mut self, operation: Operation, operands: &[Operand]) -> Operand {
        let ty = operands[0].ty();
        match (operation, operands[0].known().zip(operands.get(1).and_then(|other| other.known())))
        {
            (Operation::Min, Some((a, b))) => Operand::integer(ty, a.min(b)),
            (Operation::Max, Some((a, b))) => Operand::integer(ty, a.max(b)),
            _ => self.define(ty, operation, operands),
        }
    }

    /// The present value, safe from later assignments.
    pub(super) fn snapshot(&mut self, operand: Operand) -> Operand {
        match operand.variable() {
            Some(variable) if self.program.variables[variable].mutable => {
                self.apply(Operation::Copy, &[operand])
            }
            _ => operand,
        }
    }

    pub(super) fn require(&mut self, condition: Operand, failure: Failure) {
        if condition.known() != Some(1) {
            self.push(Statement::Require(condition, failure));
        }
    }

    pub(super) fn negate(&mut self, operand: Operand) -> Operand {
        match operand.known() {
            Some(value) => Operand::integer(operand.ty(), -value),
            None => self.apply(Operation::Negate, &[operand]),
        }
    }

    pub(super) fn not(&mut self, operand: Operand) -> Operand {
        match operand.known() {
            Some(value) if operand.ty() == ScalarType::Bool => Operand::bool(value == 0),
            Some(value) => Operand::integer(operand.ty(), !value),
            None => self.apply(Operation::Not, &[operand]),
        }
    }

    pub(super) fn cast(&mut self, operand: Operand, ty: ScalarType) -> Operand {
        match operand {
            _ if operand.ty() == ty => operand,
            // So that `f32::of(0.1)` leaves no f64 in a shader for a device without it.
            Operand::Constant(ScalarType::F64, word) if ty.is_float() => {
                Operand::number(ty, f64::from_bits(word))
            }
            _ => match operand.known() {
                Some(value) if ty.is_integer() => Operand::integer(ty, value),
                // Such a number is exact in an f64, so it is rounded once.
                Some(value) if ty.is_float() && value.abs() < 1 << 53 => {
                    Operand::number(ty, value as f64)
                }
                _ => self.define(ty, Operation::Cast, &[operand]),
            },
        }
    }

    pub(super) fn reinterpret(&mut self, operand: Operand, ty: ScalarType) -> Operand {
        self.define(ty, Operation::Reinterpret, &[operand])
    }

    pub(super) fn select(&mut self, condition: Operand, then: Operand, other: Operand) -> Operand {
        match condition.known() {
            Some(0) => other,
            Some(_) => then,
            None if then == other => then,
            None => self.define(then.ty(), Operation::Select, &[condition, then, other]),
        }
    }

    /// `left` combined with a small constant of its own type.
    pub(super) fn with(&mut self, operator: Operator, left: Operand, right: f64) -> Operand {
        self.binary(operator, left, Operand::number(left.ty(), right))
    }

    pub(super) fn binary(&mut self, operator: Operator, left: Operand, right: Operand) -> Operand {
        let ty = left.ty();
        if ty.is_integer() && matches!(operator, Operator::Div | Operator::Rem) {
            self.check_division(left, right);
        }
        if ty.is_float() && operator == Operator::Rem {
            return self.apply(Operation::Elementary("rem"), &[left, right]);
        }
        let result_type = if operator.compares() { ScalarType::Bool } else { ty };
        let folded = match (left.known(), operator, right.known()) {
            (Some(a), _, Some(b)) => {
                fold(operator, ty, a, b).map(|c| Operand::integer(result_type, c))
            }
            (None, Operator::Div, None) => quotient(left, right),
            (_, Operator::Add | Operator::Sub | Operator::BitOr, Some(0)) => Some(left),
            (Some(0), Operator::Add | Operator::BitOr, _) => Some(right),
            (_, Operator::BitAnd, Some(0)) => Some(right),
            (_, Operator::Mul | Operator::Div, Some(1)) => Some(left),
            _ => None,
        };
        folded.unwrap_or_else(|| {
            self.define(result_type, Operation::Binary(operator), &[left, right])
        })
    }

    fn check_division(&mut self, dividend: Operand, divisor: Operand) {
        let ty = divisor.ty();
        let nonzero = self.with(Operator::Ne, divisor, 0.0);
        self.require(nonzero, Failure::Division);
        if ty.is_signed_integer() && divisor.known().is_none_or(|divisor| divisor == -1) {
            let not_least =
                self.binary(Operator::Ne, dividend, Operand::integer(ty, ty.limits().0));
            let not_minus_one = self.with(Operator::Ne, divisor, -1.0);
            let fits = self.binary(Operator::BitOr, not_least, not_minus_one);
            self.require(fits, Failure::Division);
        }
    }
}

/// That of two constant floats, which a GPU's compiler would leave to be worked out by each thread.
fn quotient(left: Operand, right: Operand) -> Option<Operand> {
    let (Operand::Constant(ty, a), Operand::Constant(_, b)) = (left, right) else { return None };
    let value = match ty {
        ScalarType::F32 => (f32::from_bits(a as u32) / f32::from_bits(b as u32)).into(),
        _ => f64::from_bits(a) / f64::from_bits(b),
    };
    value.is_normal().then(|| Operand::number(ty, value))
}

pub(crate) fn fold(operator: Operator, ty: ScalarType, a: i128, b: i128) -> Option<i128> {
    let shift = b as u32 & (ty.bits() - 1);
    Some(match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div => a.checked_div(b)?,
        Operator::Rem => a.checked_rem(b)?,
        Operator::BitAnd => a & b,
        Operator::BitOr => a | b,
        Operator::BitXor => a ^ b,
        Operator::Shl => a << shift,
        Operator::Shr => a >> shift,
        Operator::Eq => (a == b).into(),
        Operator::Ne => (a != b).into(),
        Operator::Lt => (a < b).into(),
        Operator::Le => (a <= b).into(),
        Operator::Gt => (a > b).into(),
        Operator::Ge => (a >= b).into(),
    })
}

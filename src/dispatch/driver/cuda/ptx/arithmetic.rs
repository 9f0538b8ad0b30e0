//! The instructions for operations on scalars.

use naga::{BinaryOperator, MathFunction, UnaryOperator};

use super::code::{Code, Term, bit_suffix, suffix};
use super::unsupported;
use crate::error::Result;
use crate::kernel::scalar::ScalarType::{self, Bool, F64, U32};

impl Code {
    /// For an instruction whose result has the type of its first operand.
    fn typed(&mut self, stem: &str, operands: &[Term]) -> Term {
        let ty = operands[0].ty;
        self.apply(&format!("{stem}.{}", suffix(ty)), ty, operands)
    }

    fn bitwise(&mut self, stem: &str, operands: &[Term]) -> Term {
        let ty = operands[0].ty;
        self.apply(&format!("{stem}.{}", bit_suffix(ty)), ty, operands)
    }

    pub(super) fn compare(&mut self, relation: &str, a: Term, b: Term) -> Term {
        self.apply(&format!("setp.{relation}.{}", suffix(a.ty)), Bool, &[a, b])
    }

    pub(super) fn unary(&mut self, operator: UnaryOperator, a: Term) -> Term {
        match operator {
            UnaryOperator::Negate if a.ty.is_float() => self.typed("neg", &[a]),
            UnaryOperator::Negate => self.subtract(Term::constant(a.ty, 0), a),
            UnaryOperator::LogicalNot | UnaryOperator::BitwiseNot => self.bitwise("not", &[a]),
        }
    }

    pub(super) fn binary(&mut self, operator: BinaryOperator, a: Term, b: Term) -> Result<Term> {
        use BinaryOperator::*;
        let is_float = a.ty.is_float();
        Ok(match operator {
            Add if is_float => self.typed("add.rn", &[a, b]),
            Subtract if is_float => self.typed("sub.rn", &[a, b]),
            Multiply if is_float => self.typed("mul.rn", &[a, b]),
            Divide if is_float => self.typed("div.rn", &[a, b]),
            Modulo if is_float => return unsupported(&operator),
            Add => self.add(a, b),
            Subtract => self.subtract(a, b),
            Multiply => self.multiply(a, b),
            Divide | Modulo if b.register.is_none() && b.signed_constant() > 0 => {
                let quotient = self.divide(a, b.bits);
                if operator == Divide {
                    return Ok(quotient);
                }
                let multiple = self.multiply(quotient, b);
                self.subtract(a, multiple)
            }
            Divide => self.typed("div", &[a, b]),
            Modulo => self.typed("rem", &[a, b]),
            NotEqual if a.ty == Bool => self.bitwise("xor", &[a, b]),
            Equal if a.ty == Bool => {
                let differ = self.bitwise("xor", &[a, b]);
                self.bitwise("not", &[differ])
            }
            Equal => self.compare("eq", a, b),
            NotEqual => self.compare("ne", a, b),
            Less => self.compare("lt", a, b),
            LessEqual => self.compare("le", a, b),
            Greater => self.compare("gt", a, b),
            GreaterEqual => self.compare("ge", a, b),
            And | LogicalAnd => self.bitwise("and", &[a, b]),
            InclusiveOr | LogicalOr => self.bitwise("or", &[a, b]),
            ExclusiveOr => self.bitwise("xor", &[a, b]),
            ShiftLeft | ShiftRight => {
                // WGSL takes the count modulo the width, where PTX would clamp it.
                let mask = u64::from(a.ty.bits() - 1);
                let count = match b.register {
                    None => Term::constant(U32, b.bits & mask),
                    Some(_) => self.bitwise("and", &[b, Term::constant(U32, mask)]),
                };
                match operator {
                    ShiftLeft => self.bitwise("shl", &[a, count]),
                    _ => self.typed("shr", &[a, count]),
                }
            }
        })
    }

    pub(super) fn add(&mut self, a: Term, b: Term) -> Term {
        match (a.register, b.register) {
            (_, None) => a.plus(b.bits),
            (None, _) => b.plus(a.bits),
            _ => {
                let sum = self.typed("add", &[a, b].map(Term::without_constant));
                sum.plus(a.bits).plus(b.bits)
            }
        }
    }

    fn subtract(&mut self, a: Term, b: Term) -> Term {
        let difference = match b.register {
            None => a,
            Some(_) => self.typed("sub", &[a, b].map(Term::without_constant)).plus(a.bits),
        };
        difference.plus(b.bits.wrapping_neg())
    }

    pub(super) fn multiply(&mut self, a: Term, b: Term) -> Term {
        let constant = a.bits.wrapping_mul(b.bits);
        match (a.register, b.register, b.bits) {
            (_, None, 1) => a,
            (None, None, _) | (_, None, 0) => Term::constant(a.ty, constant),
            (_, None, _) => self.typed("mul.lo", &[a.without_constant(), b]).plus(constant),
            (None, ..) => self.multiply(b, a),
            _ => self.typed("mul.lo", &[a, b]),
        }
    }

    /// By Granlund and Montgomery's multiplication. The driver would divide, even by a power of two.
    fn divide(&mut self, a: Term, divisor: u64) -> Term {
        let ty = a.ty;
        if a.register.is_none() {
            return Term::constant(ty, (ty.integer(a.bits) / i128::from(divisor)) as u64);
        }
        if ty.is_signed_integer() {
            let size = Term { ty: ty.unsigned(), ..self.typed("abs", &[a]) };
            let quotient = Term { ty, ..self.divide(size, divisor) };
            let zero = Term::constant(ty, 0);
            let (is_negative, negated) =
                (self.compare("lt", a, zero), self.subtract(zero, quotient));
            return self.select(is_negative, negated, quotient);
        }
        let log = divisor.next_power_of_two().ilog2();
        let count = |bits: u32| Term::constant(U32, bits.into());
        if divisor.is_power_of_two() {
            return self.typed("shr", &[a, count(log)]);
        }
        let factor =
            (((1u128 << log) - u128::from(divisor)) << ty.bits()) / u128::from(divisor) + 1;
        let high = self.typed("mul.hi", &[a, Term::constant(ty, factor as u64)]);
        let rest = self.subtract(a, high);
        let half = self.typed("shr", &[rest, count(1)]);
        let sum = self.add(half, high);
        self.typed("shr", &[sum, count(log - 1)])
    }

    pub(super) fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if then.ty != Bool {
            return self.typed("selp", &[then, otherwise, condition]);
        }
        let opposite = self.bitwise("not", &[condition]);
        let cases =
            [[condition, then], [opposite, otherwise]].map(|both| self.bitwise("and", &both));
        self.bitwise("or", &cases)
    }

    pub(super) fn math(&mut self, function: MathFunction, operands: &[Term]) -> Result<Term> {
        use MathFunction::*;
        let a = operands[0];
        let whole = |rounding| format!("cvt.{rounding}.{}", suffix(a.ty));
        Ok(match function {
            Abs if a.ty == a.ty.unsigned() => a,
            Abs => self.typed("abs", operands),
            Min => self.typed("min", operands),
            Max => self.typed("max", operands),
            Clamp => {
                let raised = self.typed("max", &operands[..2]);
                self.typed("min", &[raised, operands[2]])
            }
            Floor => self.typed(&whole("rmi"), operands),
            Ceil => self.typed(&whole("rpi"), operands),
            Round => self.typed(&whole("rni"), operands),
            Trunc => self.typed(&whole("rzi"), operands),
            Fma => self.typed("fma.rn", operands),
            Sqrt => self.typed("sqrt.rn", operands),
            _ if a.ty.bits() != 32 => return unsupported(&function),
            // Only as first guesses, which the library's functions refine.
            Log2 => self.typed("lg2.approx", operands),
            Exp2 => self.typed("ex2.approx", operands),
            CountOneBits => self.bitwise("popc", operands),
            CountLeadingZeros => self.bitwise("clz", operands),
            CountTrailingZeros | FirstTrailingBit => {
                let reversed = self.bitwise("brev", operands);
                // They differ for a zero.
                let count =
                    if function == FirstTrailingBit { "bfind.shiftamt.u32" } else { "clz.b32" };
                self.apply(count, a.ty, &[reversed])
            }
            _ => return unsupported(&function),
        })
    }

    pub(super) fn convert(&mut self, a: Term, to: ScalarType) -> Term {
        let from = a.ty;
        let opcode = |rounding: &str| format!("cvt{rounding}.{}.{}", suffix(to), suffix(from));
        match (from.is_float(), to.is_float()) {
            _ if from == to => a,
            _ if to == Bool => self.compare("ne", a, Term::constant(from, 0)),
            _ if from == Bool => {
                let one = if to.is_float() { to.float(1.0) } else { 1 };
                self.select(a, Term::constant(to, one), Term::constant(to, 0))
            }
            (true, true) if to == F64 => self.apply(&opcode(""), to, &[a]),
            (_, true) => self.apply(&opcode(".rn"), to, &[a]),
            (true, false) => self.apply(&opcode(".rzi"), to, &[a]),
            _ if a.register.is_none() => Term::constant(to, from.integer(a.bits) as u64),
            _ if from.bits() == to.bits() => self.reinterpret(a, to),
            _ if to.bits() == 32 => {
                self.apply(&opcode(""), to, &[a.without_constant()]).plus(a.bits)
            }
            _ => self.apply(&opcode(""), to, &[a]),
        }
    }

    /// Registers have no type, so this takes no instruction of its own.
    pub(super) fn reinterpret(&mut self, a: Term, ty: ScalarType) -> Term {
        Term { ty, ..if ty.is_float() { self.summed(a) } else { a } }
    }
}

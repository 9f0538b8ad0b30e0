//! Lowers expressions, each by its kind.

use super::Lowering;
use super::term::{Lowered, Term, unsupported};
use crate::kernel::program::Operand;
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Expr;
use crate::kernel::value::Type;

impl Lowering {
    /// The value of `expr`, which may be a reference.
    pub(super) fn term(&mut self, expr: &Expr) -> Lowered {
        match *expr {
            Expr::Bool(value) => Ok(Term::Scalar(Operand::bool(value))),
            Expr::Number { digits, probe } => number(digits, self.probed_scalar(probe)?),
            Expr::Local(_)
            | Expr::Capture(_)
            | Expr::Dereference(_)
            | Expr::Index(..)
            | Expr::Member(..) => {
                let place = self.place(expr)?;
                self.read(&place)
            }
            Expr::BorrowMut(target) => self.place(target)?.borrowed(),
            Expr::Negate(value) => Ok(self.value(value)?.map(&mut |x| self.builder.negate(x))),
            Expr::Not(value) => Ok(self.value(value)?.map(&mut |x| self.builder.not(x))),
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.operate(operator, &left, &right)
            }
            Expr::And(left, right) => self.choose(left, right, &Expr::Bool(false)),
            Expr::Or(left, right) => self.choose(left, &Expr::Bool(true), right),
            Expr::Cast { value, probe } => {
                let (value, ty) = (self.scalar(value)?, self.probed_scalar(probe)?);
                Ok(Term::Scalar(self.builder.cast(value, ty)))
            }
            Expr::Group(shape, parts) => Ok(Term::Group(shape, self.terms(parts)?)),
            Expr::Wrap(shape, array) => Ok(Term::Group(shape, self.value(array)?.into_parts()?)),
            Expr::Splat { value, probe } => match self.probed_type(probe) {
                Type::Repeated(shape, _, count) => {
                    Ok(Term::Group(shape, vec![self.value(value)?; count]))
                }
                _ => unsupported("repeating a value into this type"),
            },
            Expr::Method(name, operands) => {
                let operands = operands.iter().map(|operand| self.value(operand));
                let operands = operands.collect::<Lowered<Vec<_>>>()?;
                match operands[0] {
                    Term::Array(array) => self.update(array, name, &operands[1..]),
                    Term::DeviceValue(array, ty) => Ok(self.device_value(array, &ty)),
                    Term::Port(port, ty) => self.use_port(port, &ty, name, &operands[1..]),
                    _ => self.method(name, &operands),
                }
            }
            Expr::Typed { method, value, probe } => match self.term(value)? {
                value if value.has_type(&self.probed_type(probe)) => Ok(value),
                _ => unsupported(format_args!("another trait's method `{method}`")),
            },
            Expr::Call { probe, arguments } => {
                let arguments = self.terms(arguments)?;
                self.call(probe, arguments)
            }
            Expr::Let(ref pattern, value) => {
                let value = self.term(value)?;
                self.bind(pattern, value).map(|()| Term::unit())
            }
            Expr::Assign { place, operator, value } => {
                let mut value = self.term(value)?;
                if operator.is_none()
                    && let Some(cell) = self.whole_stored_cell(place)?
                {
                    return self.store(cell, &value);
                }
                let place = self.place(place)?;
                if let Some(operator) = operator {
                    let (old, change) = (self.read(&place)?, self.settled(value));
                    value = self.operate(operator, &old, &change)?;
                }
                self.write(&place, &value).map(|()| Term::unit())
            }
            Expr::Block(statements) => {
                statements.iter().try_fold(Term::unit(), |_, statement| self.term(statement))
            }
            Expr::Labelled(label, body) => self.labelled(label, |this| this.term(body)),
            Expr::If(condition, then, otherwise) => self.choose(condition, then, otherwise),
            Expr::Loop { label, body } => self.endless_loop(label, body),
            Expr::For { label, ref pattern, ref items, body } => {
                self.for_loop(label, pattern, items, body)
            }
            Expr::Ask(question) => self.ask(question),
            Expr::Nested { level, bounds, combiner, stages } => {
                self.nested_range(level, bounds, combiner, stages)
            }
            Expr::Once { rank, body } => self.section(rank, body),
            Expr::Break(label, value) => {
                let value = self.term(value)?;
                self.exit(label, &value)
            }
        }
    }

    fn terms(&mut self, exprs: &[Expr]) -> Lowered<Vec<Term>> {
        exprs.iter().map(|expr| self.term(expr)).collect()
    }

    /// The value of `expr`, read through references as operators and methods do.
    pub(super) fn value(&mut self, expr: &Expr) -> Lowered {
        let term = self.term(expr)?;
        Ok(self.settled(term))
    }

    fn settled(&mut self, term: Term) -> Term {
        term.dereferenced().map(&mut |operand| self.builder.snapshot(operand))
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Lowered<Operand> {
        self.value(expr)?.scalar()
    }

    fn probed_scalar(&self, probe: usize) -> Lowered<ScalarType> {
        match self.probed_type(probe) {
            Type::Scalar(ty) => Ok(ty),
            _ => unsupported("a cast to a type that is not a number"),
        }
    }
}

fn number(digits: &str, ty: ScalarType) -> Lowered {
    let word = match ty {
        ScalarType::F32 => digits.parse::<f32>().ok().map(|value| value.to_bits().into()),
        ScalarType::F64 => digits.parse::<f64>().ok().map(f64::to_bits),
        _ => digits.parse::<i128>().ok().map(|value| ty.wrap(value)),
    };
    match word {
        Some(word) => Ok(Term::Scalar(Operand::Constant(ty, word))),
        None => unsupported(format_args!("the literal {digits}")),
    }
}

//! Prints expressions.

use naga::{Arena, Expression, Handle, Literal, TypeInner};

use super::code::{Label, Term};
use super::value::{Value, scalar_type};
use super::{Printer, unsupported};
use crate::error::Result;
use crate::kernel::scalar::ScalarType::{Bool, F32, F64, I32, I64, U32, U64};

/// One inlined call of a function.
pub(super) struct Frame<'a> {
    pub(super) expressions: &'a Arena<Expression>,
    /// Those of the expressions that a statement has evaluated.
    pub(super) values: Vec<Option<Value<'a>>>,
    pub(super) arguments: Vec<Value<'a>>,
    /// A pointer to each local variable.
    pub(super) locals: Vec<Value<'a>>,
    /// Where `break` and `continue` go.
    pub(super) targets: [Option<Label>; 2],
    /// Where `return` goes, and the registers for its value. Absent until one needs them.
    pub(super) exit: Option<(Label, Option<Value<'a>>)>,
}

impl<'a> Frame<'a> {
    pub(super) fn new(expressions: &'a Arena<Expression>, arguments: Vec<Value<'a>>) -> Self {
        let values = vec![None; expressions.len()];
        Self { expressions, values, arguments, locals: Vec::new(), targets: [None; 2], exit: None }
    }

    pub(super) fn of_constants(module: &'a naga::Module) -> Self {
        Self::new(&module.global_expressions, Vec::new())
    }
}

impl<'a> Printer<'a> {
    pub(super) fn scalar(&mut self, frame: &Frame<'a>, of: Handle<Expression>) -> Result<Term> {
        self.value(frame, of).map(|value| value.scalar())
    }

    pub(super) fn value(&mut self, frame: &Frame<'a>, of: Handle<Expression>) -> Result<Value<'a>> {
        if let Some(known) = &frame.values[of.index()] {
            return Ok(known.clone());
        }
        Ok(match frame.expressions[of] {
            Expression::Literal(literal) => Value::Scalar(constant(literal)?),
            Expression::Constant(constant) => {
                self.value(&Frame::of_constants(self.module), self.module.constants[constant].init)?
            }
            Expression::ZeroValue(ty) => self.zero(ty)?,
            Expression::FunctionArgument(number) => frame.arguments[number as usize].clone(),
            Expression::GlobalVariable(variable) => self.globals[variable.index()].clone(),
            Expression::LocalVariable(variable) => frame.locals[variable.index()].clone(),
            Expression::Compose { ty, ref components } => {
                let parts = self.values(frame, components)?;
                Value::Parts(match self.module.types[ty].inner {
                    // It may be made of shorter ones.
                    TypeInner::Vector { .. } => {
                        parts.iter().flat_map(Value::scalars).map(Value::Scalar).collect()
                    }
                    _ => parts,
                })
            }
            Expression::Splat { size, value } => {
                Value::Parts(vec![self.value(frame, value)?; size as usize])
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(frame, vector)?;
                let chosen = pattern[..size as usize].iter().map(|&n| vector.part(n as usize));
                Value::Parts(chosen.cloned().collect())
            }
            Expression::Access { base, index } => {
                let (base, index) = (self.value(frame, base)?, self.scalar(frame, index)?);
                self.access(base, index)?
            }
            Expression::AccessIndex { base, index } => {
                let base = self.value(frame, base)?;
                self.access(base, Term::constant(U32, index.into()))?
            }
            Expression::Load { pointer } => {
                let pointer = self.value(frame, pointer)?;
                self.load(&pointer)?
            }
            ref operation => self.scalar_by_scalar(frame, operation)?,
        })
    }

    pub(super) fn values(
        &mut self,
        frame: &Frame<'a>,
        of: &[Handle<Expression>],
    ) -> Result<Vec<Value<'a>>> {
        of.iter().map(|&expression| self.value(frame, expression)).collect()
    }

    fn scalar_by_scalar(&mut self, frame: &Frame<'a>, operation: &Expression) -> Result<Value<'a>> {
        let operands = match *operation {
            Expression::Unary { expr, .. }
            | Expression::As { expr, .. }
            | Expression::Bitcast { expr, .. } => vec![expr],
            Expression::Binary { left, right, .. } => vec![left, right],
            Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
            Expression::Math { arg, arg1, arg2, .. } => {
                [Some(arg), arg1, arg2].into_iter().flatten().collect()
            }
            _ => return unsupported(operation),
        };
        let operands = self.values(frame, &operands)?;
        let Self { code, module, .. } = self;
        Value::zip(&Vec::from_iter(&operands), &mut |x| match *operation {
            Expression::Unary { op, .. } => Ok(code.unary(op, x[0])),
            Expression::Binary { op, .. } => code.binary(op, x[0], x[1]),
            Expression::Math { fun, .. } => code.math(fun, x),
            Expression::As { target, .. } => Ok(code.convert(x[0], scalar_type(target)?)),
            Expression::Bitcast { ty, .. } => {
                match module.types[ty].inner.scalar().map(scalar_type).transpose()? {
                    Some(ty) if ty.bits() == x[0].ty.bits() => Ok(code.reinterpret(x[0], ty)),
                    _ => unsupported(operation),
                }
            }
            _ => Ok(code.select(x[0], x[1], x[2])),
        })
    }
}

fn constant(literal: Literal) -> Result<Term> {
    let (ty, bits) = match literal {
        Literal::Bool(x) => (Bool, x.into()),
        Literal::I32(x) => (I32, x as u64),
        Literal::U32(x) => (U32, x.into()),
        Literal::I64(x) => (I64, x as u64),
        Literal::U64(x) => (U64, x),
        Literal::F32(x) => (F32, x.to_bits().into()),
        Literal::F64(x) => (F64, x.to_bits()),
        other => return unsupported(&other),
    };
    Ok(Term::constant(ty, bits))
}

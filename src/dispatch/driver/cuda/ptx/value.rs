//! What an expression stands for while it is printed.

use naga::{ArraySize, Handle, ScalarKind, Type, TypeInner};

use super::code::{Code, Term};
use super::{Printer, unsupported};
use crate::error::Result;
use crate::kernel::scalar::ScalarType;

#[derive(Clone)]
pub(super) enum Value<'a> {
    Scalar(Term),
    /// A vector, an array or a struct.
    Parts(Vec<Self>),
    /// A pointer to these registers. A load copies them, so no other value ever changes.
    Variable(Box<Self>),
    Memory(Address<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Address<'a> {
    pub(super) space: Space,
    pub(super) at: Term,
    pub(super) pointee: &'a TypeInner,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    Parameters,
    Global,
    /// Global memory that no thread writes, so its loads may overtake any store.
    ReadOnly,
    Shared,
    Local,
}

impl Value<'_> {
    pub(super) fn scalar(&self) -> Term {
        match self {
            Self::Scalar(term) => *term,
            _ => unreachable!("naga has checked that it is a scalar"),
        }
    }

    /// A scalar has itself as every part.
    pub(super) fn part(&self, number: usize) -> &Self {
        if let Self::Parts(parts) = self { &parts[number] } else { self }
    }

    pub(super) fn scalars(&self) -> Vec<Term> {
        match self {
            Self::Parts(parts) => parts.iter().flat_map(Self::scalars).collect(),
            other => vec![other.scalar()],
        }
    }

    /// Applies `operation` to the corresponding scalars of the `operands`.
    pub(super) fn zip(
        operands: &[&Self],
        operation: &mut dyn FnMut(&[Term]) -> Result<Term>,
    ) -> Result<Self> {
        let Some(Self::Parts(parts)) = operands.iter().find(|x| matches!(x, Self::Parts(_))) else {
            return operation(&Vec::from_iter(operands.iter().map(|x| x.scalar())))
                .map(Self::Scalar);
        };
        let part = |n| Self::zip(&Vec::from_iter(operands.iter().map(|x| x.part(n))), operation);
        (0..parts.len()).map(part).collect::<Result<_>>().map(Self::Parts)
    }
}

impl Code {
    /// New registers that hold `value`.
    pub(super) fn copy_of<'a>(&mut self, value: &Value<'a>) -> Value<'a> {
        if let Value::Parts(parts) = value {
            return Value::Parts(parts.iter().map(|part| self.copy_of(part)).collect());
        }
        let copy = self.new_register(value.scalar().ty);
        self.assign(copy, value.scalar());
        Value::Scalar(copy)
    }

    pub(super) fn assign_all(&mut self, registers: &Value, value: &Value) {
        for (register, scalar) in registers.scalars().into_iter().zip(value.scalars()) {
            self.assign(register, scalar);
        }
    }
}

pub(super) fn scalar_type(scalar: naga::Scalar) -> Result<ScalarType> {
    Ok(match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => ScalarType::Bool,
        (ScalarKind::Sint, 4) => ScalarType::I32,
        (ScalarKind::Uint, 4) => ScalarType::U32,
        (ScalarKind::Sint, 8) => ScalarType::I64,
        (ScalarKind::Uint, 8) => ScalarType::U64,
        (ScalarKind::Float, 4) => ScalarType::F32,
        (ScalarKind::Float, 8) => ScalarType::F64,
        _ => return unsupported(&scalar),
    })
}

impl<'a> Printer<'a> {
    pub(super) fn zero(&self, ty: Handle<Type>) -> Result<Value<'a>> {
        let zero = |scalar| scalar_type(scalar).map(|ty| Value::Scalar(Term::constant(ty, 0)));
        Ok(Value::Parts(match &self.module.types[ty].inner {
            &TypeInner::Scalar(scalar) => return zero(scalar),
            &TypeInner::Vector { size, scalar } => vec![zero(scalar)?; size as usize],
            &TypeInner::Array { base, size: ArraySize::Constant(length), .. } => {
                vec![self.zero(base)?; length.get() as usize]
            }
            TypeInner::Struct { members, .. } => {
                members.iter().map(|member| self.zero(member.ty)).collect::<Result<_>>()?
            }
            other => return unsupported(other),
        }))
    }
}

//! What an expression stands for while it is lowered: a tree of scalar operands.

use std::collections::HashMap;
use std::rc::Rc;

use crate::error::{Error, error};
use crate::kernel::leaf::Leaf;
use crate::kernel::program::Operand;
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Closure;
use crate::kernel::value::{Shape, Type};

/// Why an expression has no value.
pub(super) enum Stop {
    /// Control never comes back, as after `break`.
    Diverged,
    Error(Error),
}

pub(super) type Lowered<T = Term> = Result<T, Stop>;

/// For the few things that pass both the macro and rustc, yet have no typed form.
pub(super) fn unsupported<T>(what: impl std::fmt::Display) -> Lowered<T> {
    Err(Stop::Error(error!(Unsupported, "{what} is not part of the kernel language")))
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    Scalar(Operand),
    Group(Shape, Vec<Term>),
    /// `&mut` of these variables.
    Reference(Box<Term>),
    /// A captured array, by its number.
    Array(usize),
    /// A captured array of words that holds one value of this type.
    DeviceValue(usize, Type),
    /// The variables that hold an attribute of the kernel's own particle.
    Attribute(Box<Term>),
    /// A gather or a deposit, by its number, with the type of its values.
    Port(usize, Type),
    /// The reducer of a nested range.
    Combiner(Vec<Leaf>),
    /// With the depth of the call that made it, and the variables as they were then.
    Closure(&'static Closure, usize, Rc<HashMap<usize, Term>>),
    /// A variable before its first assignment, which gives it its type.
    Unset,
}

impl Term {
    pub(super) fn unit() -> Self {
        Self::Group(Shape::Tuple, Vec::new())
    }

    pub(super) fn group(shape: Shape, parts: impl IntoIterator<Item = Operand>) -> Self {
        Self::Group(shape, parts.into_iter().map(Self::Scalar).collect())
    }

    /// A term of type `ty` whose scalars come from `next`, in order.
    pub(super) fn of_type(ty: &Type, next: &mut dyn FnMut(ScalarType) -> Operand) -> Self {
        match *ty {
            Type::Scalar(scalar) => Self::Scalar(next(scalar)),
            Type::Repeated(shape, part, count) => {
                Self::Group(shape, (0..count).map(|_| Self::of_type(part, next)).collect())
            }
            Type::Members(shape, parts) => {
                Self::Group(shape, parts.iter().map(|ty| Self::of_type(ty, next)).collect())
            }
        }
    }

    pub(super) fn constant(ty: &Type, words: &[u64]) -> Self {
        let mut words = words.iter().copied();
        Self::of_type(ty, &mut |ty| Operand::Constant(ty, words.next().unwrap_or_default()))
    }

    /// Replaces each scalar. References and arrays stay as they are.
    pub(super) fn map(&self, replace: &mut dyn FnMut(Operand) -> Operand) -> Self {
        match self {
            Self::Scalar(operand) => Self::Scalar(replace(*operand)),
            Self::Group(shape, parts) => {
                Self::Group(*shape, parts.iter().map(|part| part.map(replace)).collect())
            }
            _ => self.clone(),
        }
    }

    /// The scalars in order, of a term that is plain data.
    pub(super) fn scalars(&self) -> Lowered<Vec<Operand>> {
        match self {
            Self::Scalar(operand) => Ok(vec![*operand]),
            Self::Group(_, parts) => {
                Ok(parts.iter().map(Self::scalars).collect::<Lowered<Vec<_>>>()?.concat())
            }
            _ => unsupported("choosing a reference, an array or a closure while the kernel runs"),
        }
    }

    pub(super) fn scalar(&self) -> Lowered<Operand> {
        match self {
            Self::Scalar(operand) => Ok(*operand),
            _ => unsupported("this use of a value that is not a number"),
        }
    }

    pub(super) fn has_type(&self, ty: &Type) -> bool {
        let model = Self::constant(ty, &[]);
        let types = |term: &Self| Some(Vec::from_iter(term.scalars().ok()?.iter().map(|x| x.ty())));
        self.shape() == model.shape() && types(self) == types(&model)
    }

    pub(super) fn shape(&self) -> Option<Shape> {
        match self {
            Self::Group(shape, _) => Some(*shape),
            _ => None,
        }
    }

    pub(super) fn into_parts(self) -> Lowered<Vec<Self>> {
        match self.dereferenced() {
            Self::Group(shape, parts) if !shape.is_users() => Ok(parts),
            _ => unsupported("taking this value apart"),
        }
    }

    pub(super) fn into_member(self, name: &str) -> Lowered {
        if let Self::Group(shape, mut parts) = self.dereferenced()
            && let Some(position) = shape.member(name)
        {
            return Ok(parts.swap_remove(position));
        }
        unsupported(format_args!("the member `{name}` of this value"))
    }

    /// Whether it or any of its parts has such a shape.
    pub(super) fn holds(&self, test: fn(Shape) -> bool) -> bool {
        matches!(self, Self::Group(shape, parts) if test(*shape) || parts.iter().any(|part| part.holds(test)))
    }

    /// What is behind any references.
    pub(super) fn dereferenced(self) -> Self {
        match self {
            Self::Reference(target) => target.dereferenced(),
            other => other,
        }
    }
}

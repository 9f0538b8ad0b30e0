//! Makes a typed form from calls at run time, for kernels that no macro has seen whole.

use super::term::{Lowered, Term};
use super::{Capture, Lowering};
use crate::error::Result;
use crate::kernel::probe::Description;
use crate::kernel::program::{Operand, Program};
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Operator;
use crate::kernel::value::Shape;

/// A value of the kernel that is being traced.
#[derive(Clone, Copy)]
pub(crate) struct Traced(usize);

/// Collects a kernel without branches. After a failure it ignores all calls.
pub(crate) struct Tracer {
    lowering: Lowering,
    /// The captures, and then every value that has been made.
    terms: Lowered<Vec<Term>>,
}

impl Tracer {
    pub(crate) fn new(dimensions: usize, captures: &[Capture]) -> Self {
        let mut lowering = Lowering::default();
        let terms = Ok(lowering.begin_kernel(dimensions, captures));
        Self { lowering, terms }
    }

    fn add(&mut self, make: impl FnOnce(&mut Lowering, &[Term]) -> Lowered) -> Traced {
        let Ok(terms) = &mut self.terms else { return Traced(0) };
        let next = Traced(terms.len());
        match make(&mut self.lowering, terms) {
            Ok(term) => terms.push(term),
            Err(stop) => self.terms = Err(stop),
        }
        next
    }

    pub(crate) fn capture(&self, capture: usize) -> Traced {
        Traced(capture)
    }

    /// The kernel's index, moved by `offset`.
    pub(crate) fn index(&mut self, offset: &[i64]) -> Traced {
        self.add(|Lowering { builder, coordinates, .. }, _| {
            let moved = coordinates.iter().zip(offset).map(|(&coordinate, &offset)| {
                let offset = Operand::integer(ScalarType::I64, offset.into());
                builder.binary(Operator::Add, coordinate, offset)
            });
            Ok(Term::group(Shape::Index, moved))
        })
    }

    /// A cell of `array`, which must be the kernel's own if the array is written.
    pub(crate) fn read(&mut self, array: usize, index: Traced) -> Traced {
        self.add(|lowering, terms| {
            let cell = lowering.indexed(array, &terms[index.0])?;
            lowering.read(&cell)
        })
    }

    /// Sets the kernel's own cell of `array`.
    pub(crate) fn write(&mut self, array: usize, value: Traced) {
        self.add(|lowering, terms| {
            let cell = lowering.own_cells[array].clone().expect("the array is a written one");
            lowering.assign(&cell, &terms[value.0]).map(|()| Term::unit())
        });
    }

    pub(crate) fn group(&mut self, shape: Shape, parts: &[Traced]) -> Traced {
        self.add(|_, terms| {
            Ok(Term::Group(shape, parts.iter().map(|part| terms[part.0].clone()).collect()))
        })
    }

    pub(crate) fn part(&mut self, whole: Traced, position: usize) -> Traced {
        self.add(|_, terms| Ok(terms[whole.0].clone().into_parts()?.swap_remove(position)))
    }

    /// Inlines a helper function of one argument.
    pub(crate) fn call(&mut self, helper: Description, argument: Traced) -> Traced {
        self.add(|lowering, terms| {
            let constants = lowering.constants(&helper);
            lowering.inline(helper, constants, vec![terms[argument.0].clone()])
        })
    }

    pub(crate) fn finish(self, result: Traced) -> Result<Program> {
        self.lowering.into_program(self.terms.map(|mut terms| terms.swap_remove(result.0)))
    }
}

//! Turns the description of a kernel into its typed form.

mod array;
mod builder;
mod closure;
mod control;
mod expression;
mod method;
mod operator;
mod output;
mod pattern;
mod place;
mod team;
mod term;
mod trace;

use std::collections::HashMap;

use self::builder::Builder;
#[cfg(test)]
pub(crate) use self::builder::fold;
use self::control::Target;
use self::team::Actor;
pub(crate) use self::team::{LONGEST_NESTED_RANGE, TeamShape};
use self::term::{Lowered, Stop, Term, unsupported};
pub(crate) use self::trace::{Traced, Tracer};
use super::leaf::Leaf;
use super::probe::{Description, Finding};
use super::program::{Access, ArrayType, Operand, Operation, Program};
use super::scalar::ScalarType;
use super::syntax::Expr;
use super::value::{Shape, Type};
use crate::error::Result;

/// Helpers are inlined, so only recursion gets this deep.
const DEEPEST_CALL: usize = 32;

/// What a kernel takes from its surroundings, as far as its typed form depends on it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Capture {
    /// A value that may change with every launch.
    Parameter(Type),
    /// A value that is built in, so that loops over it unroll.
    Constant(Type, Vec<u64>),
    Array(ArrayType),
    /// An array of fields.
    Arrays(Vec<ArrayType>),
    /// An array of words that holds one value of this type.
    DeviceValue(ArrayType, Type),
    Combiner(Vec<Leaf>),
    /// An attribute of particles, with an array for each of its scalars.
    Attribute(Type),
    /// A gather or a deposit of values of this type, with the fields that hold their components.
    Port(Vec<ArrayType>, Type),
}

/// The typed form of a kernel over `dimensions` axes.
pub(crate) fn lower_kernel(
    description: Description,
    dimensions: usize,
    team: Option<TeamShape>,
    captures: &[Capture],
) -> Result<Program> {
    let actor = if team.is_some() { Actor::Team } else { Actor::One };
    let mut lowering = Lowering { actor, team, ..Lowering::default() };
    let captures = lowering.begin_kernel(dimensions, captures);
    let index = Term::group(Shape::Index, lowering.coordinates.clone());
    lowering.finish(description, captures, vec![index])
}

/// The typed form of a helper function on its own. Its arguments are the program's parameters.
pub(crate) fn lower_function(description: Description, arguments: &[Type]) -> Result<Program> {
    let mut lowering = Lowering::default();
    let arguments = arguments.iter().map(|ty| lowering.parameter(ty)).collect();
    let constants = lowering.constants(&description);
    let program = lowering.finish(description, constants, arguments)?;
    if program.prints() {
        crate::error::bail!(Unsupported, "the join of a `reducer!` cannot print on a GPU");
    }
    Ok(program)
}

/// The names of the function that is being lowered.
#[derive(Default)]
struct CallFrame {
    findings: Vec<Finding>,
    captures: Vec<Term>,
    locals: HashMap<usize, Term>,
    targets: Vec<Target>,
    depth: usize,
}

#[derive(Default)]
struct Lowering {
    builder: Builder,
    frame: CallFrame,
    /// For each array that is written, the variables of the kernel's own cell.
    own_cells: Vec<Option<Term>>,
    parameters: usize,
    ports: usize,
    labels: usize,
    coordinates: Vec<Operand>,
    team: Option<TeamShape>,
    actor: Actor,
    team_rank: Option<Operand>,
}

impl Lowering {
    /// Defines the kernel's index, and gives a term for each capture.
    fn begin_kernel(&mut self, dimensions: usize, captures: &[Capture]) -> Vec<Term> {
        let captures = captures.iter().map(|capture| self.capture(capture)).collect();
        let coordinates = (0..dimensions)
            .map(|axis| self.builder.define(ScalarType::I64, Operation::Coordinate(axis), &[]));
        self.coordinates = coordinates.collect();
        captures
    }

    fn finish(
        mut self,
        description: Description,
        captures: Vec<Term>,
        arguments: Vec<Term>,
    ) -> Result<Program> {
        let result = self.inline(description, captures, arguments);
        self.into_program(result)
    }

    fn into_program(mut self, result: Lowered) -> Result<Program> {
        self.builder.program.results = match result.and_then(|term| term.scalars()) {
            Ok(results) => results,
            Err(Stop::Diverged) => {
                crate::error::bail!(
                    InvalidInput,
                    "its body never ends: it always fails, or a loop has no way out"
                )
            }
            Err(Stop::Error(error)) => return Err(error),
        };
        let mut program = self.builder.program;
        program.outputs = output::outputs(&program, &self.own_cells);
        Ok(program)
    }

    fn parameter(&mut self, ty: &Type) -> Term {
        Term::of_type(ty, &mut |ty| {
            self.parameters += 1;
            self.builder.define(ty, Operation::Parameter(self.parameters - 1), &[])
        })
    }

    fn constants(&mut self, description: &Description) -> Vec<Term> {
        let terms = description.constants.iter().map(|constant| {
            let term = Term::constant(&constant.ty, &constant.words);
            if constant.proved { term } else { self.opaque(&term) }
        });
        terms.collect()
    }

    /// Hides a term's integers from the reach analysis and from constant folding.
    fn opaque(&mut self, term: &Term) -> Term {
        term.map(&mut |x| match x.ty().is_float() {
            true => x,
            false => self.builder.apply(Operation::Opaque, &[x]),
        })
    }

    fn capture(&mut self, capture: &Capture) -> Term {
        match capture {
            Capture::Parameter(ty) => self.parameter(ty),
            Capture::Constant(ty, words) => Term::constant(ty, words),
            Capture::Combiner(leaves) => Term::Combiner(leaves.clone()),
            Capture::DeviceValue(array, ty) => {
                self.capture(&Capture::Array(*array));
                Term::DeviceValue(self.own_cells.len() - 1, *ty)
            }
            Capture::Attribute(ty) => {
                let cell = Term::of_type(ty, &mut |ty| {
                    let element = Type::Scalar(ty);
                    self.builder.program.arrays.push(ArrayType {
                        element,
                        dimensions: 1,
                        access: Access::Own,
                    });
                    let variable = Operand::Variable(ty, self.builder.variable(ty, true));
                    self.own_cells.push(Some(Term::Scalar(variable)));
                    variable
                });
                Term::Attribute(cell.into())
            }
            Capture::Port(arrays, ty) => {
                arrays.iter().for_each(|array| _ = self.capture(&Capture::Array(*array)));
                self.ports += 1;
                Term::Port(self.ports - 1, *ty)
            }
            Capture::Arrays(arrays) => {
                let each = arrays.iter().map(|array| self.capture(&Capture::Array(*array)));
                Term::Group(Shape::Array, each.collect())
            }
            Capture::Array(array) => {
                let mut variable = |ty| Operand::Variable(ty, self.builder.variable(ty, true));
                let own_cell = (array.access == Access::Own)
                    .then(|| Term::of_type(&array.element, &mut variable));
                self.own_cells.push(own_cell);
                self.builder.program.arrays.push(*array);
                Term::Array(self.own_cells.len() - 1)
            }
        }
    }

    fn call(&mut self, probe: usize, arguments: &[Expr]) -> Lowered {
        let Finding::Helper(describe) = self.frame.findings[probe] else {
            unreachable!("the macro puts a helper's probe at every call")
        };
        let description = describe();
        if self.frame.depth == DEEPEST_CALL {
            return unsupported(format_args!("recursion, as in `{}`,", description.function.name));
        }
        let argument = |(position, argument)| match position {
            0 if description.function.changes_receiver => self.place(argument)?.borrowed(),
            _ => self.term(argument),
        };
        let arguments = arguments.iter().enumerate().map(argument).collect::<Lowered<_>>()?;
        let constants = self.constants(&description);
        self.inline(description, constants, arguments)
    }

    fn inline(
        &mut self,
        description: Description,
        captures: Vec<Term>,
        arguments: Vec<Term>,
    ) -> Lowered {
        let Description { function, findings, .. } = description;
        let frame =
            CallFrame { findings, captures, depth: self.frame.depth + 1, ..CallFrame::default() };
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = self.labelled(0, |this| {
            for (pattern, argument) in function.parameters.iter().zip(arguments) {
                this.bind(pattern, argument)?;
            }
            this.term(&function.body)
        });
        self.frame = caller;
        result
    }

    fn probed_type(&self, probe: usize) -> Type {
        match self.frame.findings[probe] {
            Finding::Type(ty) => ty,
            Finding::Helper(_) => unreachable!("the macro puts a helper's probe only at a call"),
        }
    }
}

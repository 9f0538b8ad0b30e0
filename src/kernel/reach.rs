//! Works out which cells a kernel may read, relative to its index.
//!
//! Reads that this proves to be in range run unchecked, so every rule here must hold for all data.

use super::flow::{Analysis, follow};
use super::liveness::live_variables;
use super::program::{Operand, Operation, Program, Statement, Variable};
use super::span::Span;
use crate::layout::{AXES, Cells, Index};

/// One way in which an array is read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Read {
    /// The possible values of each component of the array's index.
    pub(crate) spans: Vec<Span>,
    /// Every run of the body reads exactly this cell, so it is an error if that is out of range.
    pub(crate) certain: bool,
    /// A bit for each component of the cell whose value may matter.
    pub(crate) components: u64,
}

impl Read {
    /// The box of its offsets from the kernel's index, if each axis follows its own.
    pub(crate) fn offsets(&self) -> Option<Cells> {
        let mut offsets = Cells::between(Index::splat(0), Index::splat(1));
        for (axis, span) in self.spans.iter().enumerate() {
            let [low, high] =
                [span.low, span.high].map(|end| i8::try_from(end).map(i64::from).ok());
            let wide = (span.axis == Some(axis)).then_some(AXES - self.spans.len() + axis)?;
            offsets = offsets.with_axis(wide, low?, high? + 1);
        }
        Some(offsets)
    }
}

/// The components of a cell that is needed whole, or that has too many to tell apart.
pub(crate) const ALL_COMPONENTS: u64 = u64::MAX;

/// The reads of each captured array.
#[derive(Debug)]
pub(crate) struct Reach(pub(crate) Vec<Vec<Read>>);

impl Reach {
    /// The reach of `program` with these captured words.
    pub(super) fn of(program: &Program, parameters: &[u64]) -> Self {
        Self(Offsets::of(program, parameters).reads)
    }
}

/// What each load that can be reached reads, with its array and the variable of its first component.
pub(crate) fn loads_of(program: &Program, parameters: &[u64]) -> Vec<(usize, Variable, Read)> {
    Offsets::of(program, parameters).loads
}

struct Offsets<'a> {
    program: &'a Program,
    parameters: &'a [u64],
    is_live: Vec<bool>,
    reads: Vec<Vec<Read>>,
    loads: Vec<(usize, Variable, Read)>,
}

fn span(spans: &[Span], operand: Operand) -> Span {
    match operand {
        Operand::Variable(_, variable) => spans[variable],
        Operand::Constant(ty, _) => operand.known().map_or(Span::any(ty), Span::exactly),
    }
}

impl Analysis<'_> for Offsets<'_> {
    type State = Vec<Span>;

    fn learn(&mut self, spans: &mut Vec<Span>, statement: &Statement, is_certain: bool) {
        // A gather or a deposit checks its points itself.
        if let Some((array, index)) = statement.cell() {
            let components = match statement {
                Statement::Load { components, .. } => self.live_among(components),
                _ => ALL_COMPONENTS,
            };
            let spans: Vec<_> = index.iter().map(|&component| span(spans, component)).collect();
            let certain = is_certain && spans.iter().all(|span| span.low == span.high);
            let read = Read { spans, certain, components };
            if let Statement::Load { components, .. } = statement {
                self.loads.extend(components.first().map(|&first| (array, first, read.clone())));
            }
            self.record(array, read);
        }
        match statement {
            Statement::Define(variable, operation, operands) => {
                spans[*variable] = self.result(spans, *variable, *operation, operands);
            }
            Statement::Assign(variable, value) => spans[*variable] = span(spans, *value),
            Statement::Nested(nested) => {
                let high = (span(spans, nested.count).high - 1).max(0);
                spans[nested.position] = Span { axis: None, low: 0, high };
            }
            Statement::For { counter, first, last, .. } => {
                let all = span(spans, *first).union(span(spans, *last), first.ty());
                // An unsigned offset from the index may have wrapped, and then it bounds nothing.
                let may_wrap = all.axis.is_some() && !first.ty().is_signed_integer();
                spans[*counter] = if may_wrap { Span::any(first.ty()) } else { all };
            }
            _ => {}
        }
    }

    /// The halos follow from the reach, so a condition that differs between ranks must not change it.
    fn assume(&self, _: &mut Vec<Span>, _: Operand, _: bool) -> bool {
        true
    }

    fn forget(&self, spans: &mut Vec<Span>, variable: Variable) {
        spans[variable] = Span::any(self.program.variables[variable].ty);
    }

    fn merge(&self, spans: &mut Vec<Span>, other: &Vec<Span>) {
        for ((span, other), info) in spans.iter_mut().zip(other).zip(&self.program.variables) {
            if info.mutable {
                *span = span.union(*other, info.ty);
            }
        }
    }
}

impl<'a> Offsets<'a> {
    fn of(program: &'a Program, parameters: &'a [u64]) -> Self {
        let (reads, is_live) = (vec![Vec::new(); program.arrays.len()], live_variables(program));
        let mut offsets = Self { program, parameters, is_live, reads, loads: Vec::new() };
        let spans = program.variables.iter().map(|variable| Span::any(variable.ty)).collect();
        follow(&mut offsets, program, spans);
        offsets
    }

    fn result(
        &self,
        spans: &[Span],
        variable: Variable,
        operation: Operation,
        operands: &[Operand],
    ) -> Span {
        let ty = self.program.variables[variable].ty;
        if ty.is_float() || operands.iter().any(|operand| operand.ty().is_float()) {
            return Span::any(ty);
        }
        if let Operation::Parameter(parameter) = operation {
            return Span::exactly(ty.integer(self.parameters[parameter]));
        }
        let operands: Vec<_> = operands.iter().map(|&x| (span(spans, x), x.ty())).collect();
        Span::of(operation, ty, &operands)
    }

    fn live_among(&self, components: &[Variable]) -> u64 {
        let live = components.iter().map(|&variable| self.is_live[variable]);
        match components.len() > u64::BITS as usize || live.clone().all(|is_live| is_live) {
            true => ALL_COMPONENTS,
            false => live.rfold(0, |bits, is_live| bits << 1 | u64::from(is_live)),
        }
    }

    fn record(&mut self, array: usize, new: Read) {
        match self.reads[array].iter_mut().find(|read| read.spans == new.spans) {
            Some(read) => {
                read.certain |= new.certain;
                read.components |= new.components;
            }
            None => self.reads[array].push(new),
        }
    }
}

//! Works out which cells a kernel may read, relative to its index.
//!
//! Reads that this proves to be in range run unchecked, so every rule here must hold for all data.

use std::collections::HashMap;

use super::liveness::live_variables;
use super::program::{Label, Operand, Operation, Program, Statement, Variable, walk};
use super::span::Span;
use super::text::Sink;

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

/// The components of a cell that is needed whole, or that has too many to tell apart.
pub(crate) const ALL_COMPONENTS: u64 = u64::MAX;

/// The reads of each captured array.
#[derive(Debug)]
pub(crate) struct Reach(pub(crate) Vec<Vec<Read>>);

impl Reach {
    /// The reach of `program` with these captured words.
    pub(super) fn of(program: &Program, parameters: &[u64]) -> Self {
        let mut analysis = Analysis {
            program,
            parameters,
            is_live: live_variables(program),
            spans: program.variables.iter().map(|variable| Span::any(variable.ty)).collect(),
            reads: vec![Vec::new(); program.arrays.len()],
            exits: HashMap::new(),
            branches: 0,
        };
        analysis.run(&program.body);
        Self(analysis.reads)
    }
}

/// The parameters that an index depends on. A change of any other leaves the reach as it is.
pub(super) fn parameters_in_indices(program: &Program) -> Vec<usize> {
    let (mut pending, mut sources) = (Vec::new(), HashMap::<Variable, Vec<&Statement>>::new());
    walk(&program.body, &mut |statement| match statement {
        Statement::Nested(nested) => sources.entry(nested.position).or_default().push(statement),
        Statement::Define(variable, ..)
        | Statement::Assign(variable, _)
        | Statement::For { counter: variable, .. } => {
            sources.entry(*variable).or_default().push(statement);
        }
        _ => pending.extend(statement.cell().into_iter().flat_map(|(_, index)| index)),
    });
    let mut parameters = Vec::new();
    while let Some(operand) = pending.pop() {
        let operand: Operand = operand;
        let variable = operand.variable().filter(|_| !operand.ty().is_float());
        for statement in variable.and_then(|variable| sources.remove(&variable)).unwrap_or_default()
        {
            if let Statement::Define(_, Operation::Parameter(parameter), _) = statement {
                parameters.push(*parameter);
            }
            pending.extend(statement.operands());
        }
    }
    parameters
}

struct Analysis<'a> {
    program: &'a Program,
    parameters: &'a [u64],
    is_live: Vec<bool>,
    spans: Vec<Span>,
    reads: Vec<Vec<Read>>,
    /// For each open block that may have been left, the variables at those points.
    exits: HashMap<Label, Vec<Span>>,
    /// How many branches and loops enclose the present statement.
    branches: usize,
}

impl Analysis<'_> {
    fn span(&self, operand: Operand) -> Span {
        match operand {
            Operand::Variable(_, variable) => self.spans[variable],
            Operand::Constant(ty, _) => operand.known().map_or(Span::any(ty), Span::exactly),
        }
    }

    /// Widens the variables to allow for another path, on which they were `other`.
    fn merge(&mut self, other: &[Span]) {
        for ((span, other), info) in self.spans.iter_mut().zip(other).zip(&self.program.variables) {
            if info.mutable {
                *span = span.union(*other, info.ty);
            }
        }
    }

    /// Returns whether control can reach the end of `statements`.
    fn run(&mut self, statements: &[Statement]) -> bool {
        statements.iter().all(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> bool {
        match statement {
            Statement::Define(variable, operation, operands) => {
                self.spans[*variable] = self.result(*variable, *operation, operands);
            }
            Statement::Assign(variable, value) => self.spans[*variable] = self.span(*value),
            Statement::Load { array, index, components } => {
                self.record(*array, index, self.live_among(components))
            }
            Statement::Store { array, index, .. } | Statement::Update { array, index, .. } => {
                self.record(*array, index, ALL_COMPONENTS)
            }
            // These assign nothing from outside but their results, which stay unknown.
            Statement::Once { body, .. } => self.aside(body),
            Statement::Nested(nested) => {
                let count = self.span(nested.count);
                self.spans[nested.position] =
                    Span { axis: None, low: 0, high: (count.high - 1).max(0) };
                self.aside(&nested.body);
                self.aside(nested.fold.as_ref().map_or(&[], |fold| &fold.with_prefix));
            }
            // Those two check their points themselves.
            Statement::Require(..) | Statement::Gather { .. } | Statement::Deposit { .. } => {}
            Statement::Say(text, _) => return self.program.texts[*text].text.sink != Sink::Failure,
            Statement::If(_, then, otherwise) => {
                let before = self.spans.clone();
                self.branches += 1;
                let then_ends = self.run(then);
                let after_then = std::mem::replace(&mut self.spans, before);
                let otherwise_ends = self.run(otherwise);
                self.branches -= 1;
                return self.join(otherwise_ends, then_ends.then_some(after_then));
            }
            Statement::Block(label, body) => {
                let ends = self.run(body);
                let exits = self.exits.remove(label);
                return self.join(ends, exits);
            }
            Statement::Loop(label, body) => self.repeat(*label, body),
            Statement::For { label, counter, first, last, body, .. } => {
                self.spans[*counter] = self.span(*first).union(self.span(*last), first.ty());
                // An unsigned offset from the index may have wrapped, and then it bounds nothing.
                if self.spans[*counter].axis.is_some() && !first.ty().is_signed_integer() {
                    self.spans[*counter] = Span::any(first.ty());
                }
                self.repeat(*label, body);
            }
            Statement::Exit(label) => {
                if let Some(earlier) = self.exits.remove(label) {
                    self.merge(&earlier);
                }
                self.exits.insert(*label, self.spans.clone());
                return false;
            }
        }
        true
    }

    fn aside(&mut self, body: &[Statement]) {
        let before = self.spans.clone();
        self.branches += 1;
        self.run(body);
        self.branches -= 1;
        self.spans = before;
    }

    /// Goes on from the present path, if that is `alive`, and from the `other`.
    fn join(&mut self, alive: bool, other: Option<Vec<Span>>) -> bool {
        match other {
            Some(other) if alive => self.merge(&other),
            Some(other) => self.spans = other,
            None => return alive,
        }
        true
    }

    /// A variable that a loop assigns may hold anything, inside the loop and after it.
    fn repeat(&mut self, label: Label, body: &[Statement]) {
        walk(body, &mut |statement| {
            if let Statement::Assign(variable, value) = statement {
                self.spans[*variable] = Span::any(value.ty());
            }
        });
        let at_head = self.spans.clone();
        // An exit of an enclosing block from a later turn is covered, as it starts from `at_head`.
        self.branches += 1;
        self.run(body);
        self.branches -= 1;
        self.exits.remove(&label);
        self.spans = at_head;
    }

    fn result(&self, variable: Variable, operation: Operation, operands: &[Operand]) -> Span {
        let ty = self.program.variables[variable].ty;
        if ty.is_float() || operands.iter().any(|operand| operand.ty().is_float()) {
            return Span::any(ty);
        }
        if let Operation::Parameter(parameter) = operation {
            return Span::exactly(ty.integer(self.parameters[parameter]));
        }
        let operands: Vec<_> = operands.iter().map(|&x| (self.span(x), x.ty())).collect();
        Span::of(operation, ty, &operands)
    }

    fn live_among(&self, components: &[Variable]) -> u64 {
        let live = components.iter().map(|&variable| self.is_live[variable]);
        match components.len() > u64::BITS as usize || live.clone().all(|is_live| is_live) {
            true => ALL_COMPONENTS,
            false => live.rfold(0, |bits, is_live| bits << 1 | u64::from(is_live)),
        }
    }

    fn record(&mut self, array: usize, index: &[Operand], components: u64) {
        let spans: Vec<_> = index.iter().map(|&component| self.span(component)).collect();
        let unconditional = self.branches == 0 && self.exits.is_empty();
        let certain = unconditional && spans.iter().all(|span| span.low == span.high);
        match self.reads[array].iter_mut().find(|read| read.spans == spans) {
            Some(read) => {
                read.certain |= certain;
                read.components |= components;
            }
            None => self.reads[array].push(Read { spans, certain, components }),
        }
    }
}

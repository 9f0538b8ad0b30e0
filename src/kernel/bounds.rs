//! Bounds the indices of a kernel's reads over one range, with what its branches say.
//!
//! This proves more than the reach does, such as `table[i[0] / 2]` or a read under `if i[0] < last`. But
//! it differs between ranks, so it only spares checks and never decides a halo.

use std::collections::BTreeMap;

use super::flow::{Analysis, follow};
use super::program::{Operand, Operation, Program, Statement, Variable};
use super::scalar::ScalarType;
use super::span::Span;
use super::syntax::Operator;

/// How many operations back a value is worked out anew, under what a branch has added since.
const LOOK_BACK: usize = 3;

/// The least and the greatest value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval(pub(crate) i128, pub(crate) i128);

impl Interval {
    fn of(ty: ScalarType) -> Self {
        Self(ty.limits().0, ty.limits().1)
    }

    fn hull(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn meet(self, other: Self) -> Option<Self> {
        Some(Self(self.0.max(other.0), self.1.min(other.1))).filter(|both| both.0 <= both.1)
    }

    /// Where the two exclude each other no run gets, so either will do.
    fn narrowed(self, other: Option<Self>) -> Self {
        other.and_then(|other| self.meet(other)).unwrap_or(self)
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    fn minus(self, other: Self) -> Self {
        Self(self.0 - other.1, self.1 - other.0)
    }

    /// The values for which `self operator other` can hold.
    fn satisfying(self, operator: Operator, other: Self) -> Option<Self> {
        let is_excluded = |end| i128::from(other == Self(end, end));
        self.meet(match operator {
            Operator::Lt => Self(i128::MIN, other.1 - 1),
            Operator::Le => Self(i128::MIN, other.1),
            Operator::Gt => Self(other.0 + 1, i128::MAX),
            Operator::Ge => Self(other.0, i128::MAX),
            Operator::Eq => other,
            _ => Self(self.0 + is_excluded(self.0), self.1 - is_excluded(self.1)),
        })
    }
}

/// One component of the index of a read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bound {
    pub(crate) index: Interval,
    /// From the same component of the kernel's index.
    pub(crate) offset: Interval,
}

/// The reads of each captured array.
#[derive(Debug)]
pub(crate) struct Bounds(pub(crate) Vec<Vec<Vec<Bound>>>);

impl Bounds {
    /// Those of `program` with these captured words, whose index stays in `range`.
    pub(super) fn of(program: &Program, parameters: &[u64], range: &[Interval]) -> Self {
        let mut intervals = Intervals {
            program,
            parameters,
            range,
            fixed: vec![None; program.variables.len()],
            definitions: vec![None; program.variables.len()],
            reads: vec![Vec::new(); program.arrays.len()],
        };
        follow(&mut intervals, program, State::default());
        Self(intervals.reads)
    }
}

/// What cannot change while it is in scope.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Axis(usize),
    Variable(Variable),
}

/// Narrower intervals that hold on some paths.
#[derive(Clone, Default)]
struct Facts(BTreeMap<Subject, Interval>);

impl Facts {
    fn add(&mut self, subject: Subject, interval: Interval) {
        self.0.insert(subject, interval.narrowed(self.get(subject)));
    }

    fn get(&self, subject: Subject) -> Option<Interval> {
        self.0.get(&subject).copied()
    }

    fn and(&self, other: &Self) -> Self {
        let mut all = self.clone();
        other.0.iter().for_each(|(&subject, &interval)| all.add(subject, interval));
        all
    }

    fn or(&self, other: &Self) -> Self {
        let shared =
            |(&subject, own): (_, &Interval)| Some((subject, own.hull(other.get(subject)?)));
        Self(self.0.iter().filter_map(shared).collect())
    }
}

#[derive(Clone)]
struct Known {
    interval: Interval,
    /// Its difference from one component of the kernel's index, with nothing wrapped.
    offset: Option<(usize, Interval)>,
    /// For a bool: what holds if it is false, and if it is true.
    implies: [Facts; 2],
}

impl Known {
    fn within(interval: Interval) -> Self {
        Self { interval, offset: None, implies: Default::default() }
    }

    /// A bool, from what each of its values would imply if it is possible.
    fn condition(cases: [Option<Facts>; 2]) -> Self {
        let interval = Interval(0, 1).narrowed(match &cases {
            [None, _] => Some(Interval(1, 1)),
            [_, None] => Some(Interval(0, 0)),
            _ => None,
        });
        Self { interval, offset: None, implies: cases.map(Option::unwrap_or_default) }
    }

    fn given(&self, holds: bool) -> Option<&Facts> {
        let value = i128::from(holds);
        self.interval.meet(Interval(value, value)).map(|_| &self.implies[usize::from(holds)])
    }

    fn or(&self, other: &Self) -> Self {
        let offset = self.offset.zip(other.offset).filter(|(one, other)| one.0 == other.0);
        Self {
            interval: self.interval.hull(other.interval),
            offset: offset.map(|((axis, one), (_, other))| (axis, one.hull(other))),
            implies: [false, true]
                .map(|holds| either(self.given(holds), other.given(holds)).unwrap_or_default()),
        }
    }
}

/// What holds in both of two cases, each of which may be impossible.
fn either(one: Option<&Facts>, other: Option<&Facts>) -> Option<Facts> {
    one.zip(other).map(|(one, other)| one.or(other)).or_else(|| one.or(other).cloned())
}

#[derive(Clone, Default)]
struct State {
    mutable: BTreeMap<Variable, Known>,
    facts: Facts,
}

struct Intervals<'a> {
    program: &'a Program,
    parameters: &'a [u64],
    range: &'a [Interval],
    /// The variables that are defined once, as they were then.
    fixed: Vec<Option<Known>>,
    /// Of those whose operands are such too.
    definitions: Vec<Option<(Operation, &'a [Operand])>>,
    reads: Vec<Vec<Vec<Bound>>>,
}

impl<'a> Analysis<'a> for Intervals<'a> {
    type State = State;

    fn learn(&mut self, state: &mut State, statement: &'a Statement, _: bool) {
        if let Some((array, index)) = statement.cell() {
            let bound = |(axis, &component): (usize, _)| {
                let known = self.known(state, component, LOOK_BACK);
                let offset = self.offset(state, &known, axis.min(self.range.len() - 1));
                Bound { index: known.interval, offset }
            };
            let read = index.iter().enumerate().map(bound).collect();
            if !self.reads[array].contains(&read) {
                self.reads[array].push(read);
            }
        }
        match statement {
            Statement::Define(variable, operation, operands) => {
                let ty = self.program.variables[*variable].ty;
                self.fixed[*variable] = self.result(state, ty, *operation, operands, 0);
                let is_lasting = operands.iter().all(|&operand| !self.is_mutable(operand));
                self.definitions[*variable] =
                    (is_lasting && ty.is_integer()).then_some((*operation, operands));
            }
            Statement::Assign(variable, value) if !value.ty().is_float() => {
                let mut known = self.known(state, *value, LOOK_BACK);
                if value.ty() == ScalarType::Bool {
                    known.implies = known.implies.map(|facts| facts.and(&state.facts));
                }
                state.mutable.insert(*variable, known);
            }
            Statement::For { counter, first, last, .. } => {
                let [first, last] = [first, last].map(|&end| self.known(state, end, LOOK_BACK));
                self.fixed[*counter] = Some(self.one_of(state, first, last));
            }
            _ => {}
        }
    }

    fn assume(&self, state: &mut State, condition: Operand, holds: bool) -> bool {
        let condition = self.known(state, condition, 0);
        condition.given(holds).map(|facts| state.facts = state.facts.and(facts)).is_some()
    }

    fn forget(&self, state: &mut State, variable: Variable) {
        state.mutable.remove(&variable);
    }

    fn merge(&self, state: &mut State, other: &State) {
        let on_both = |(&variable, own): (_, &Known)| {
            let (mut own, mut theirs) = (own.clone(), other.mutable.get(&variable)?.clone());
            if let Some((axis, _)) = own.offset.or(theirs.offset) {
                own.offset = Some((axis, self.offset(state, &own, axis)));
                theirs.offset = Some((axis, self.offset(other, &theirs, axis)));
            }
            Some((variable, own.or(&theirs)))
        };
        state.mutable = state.mutable.iter().filter_map(on_both).collect();
        state.facts = state.facts.or(&other.facts);
    }
}

impl Intervals<'_> {
    fn is_mutable(&self, operand: Operand) -> bool {
        operand.variable().is_some_and(|variable| self.program.variables[variable].mutable)
    }

    /// Whether it is not itself a choice, so that looking back through choices ends.
    fn is_plain(&self, operand: Operand) -> bool {
        let definition = operand.variable().and_then(|variable| self.definitions[variable]);
        !matches!(definition, Some((Operation::Select, _)))
    }

    fn coordinate(&self, state: &State, axis: usize) -> Interval {
        self.range[axis].narrowed(state.facts.get(Subject::Axis(axis)))
    }

    fn offset(&self, state: &State, known: &Known, axis: usize) -> Interval {
        let own = known.offset.filter(|(own, _)| *own == axis).map(|(_, offset)| offset);
        known.interval.minus(self.coordinate(state, axis)).narrowed(own)
    }

    /// What is known of an integer or a bool in `state`, from `depth` operations back.
    fn known(&self, state: &State, operand: Operand, depth: usize) -> Known {
        let Operand::Variable(ty, variable) = operand else {
            let exactly = operand.known().map(|value| Interval(value, value));
            return Known::within(exactly.unwrap_or(Interval::of(operand.ty())));
        };
        let earlier = match self.is_mutable(operand) {
            true => state.mutable.get(&variable),
            false => self.fixed[variable].as_ref(),
        };
        let mut known = earlier.cloned().unwrap_or(Known::within(Interval::of(ty)));
        if let Some((operation, operands)) = self.definitions[variable].filter(|_| depth > 0)
            && let Some(anew) = self.result(state, ty, operation, operands, depth - 1)
        {
            known.interval = known.interval.narrowed(Some(anew.interval));
            known.offset = anew.offset.or(known.offset);
        }
        let by_index = known.offset.map(|(axis, offset)| self.coordinate(state, axis).plus(offset));
        let by_branch = state.facts.get(Subject::Variable(variable));
        Known { interval: known.interval.narrowed(by_index).narrowed(by_branch), ..known }
    }

    /// Gives both an offset from the same axis, if either has one.
    fn align(&self, state: &State, both: [&mut Known; 2]) {
        if let Some((axis, _)) = both[0].offset.or(both[1].offset) {
            for known in both {
                known.offset = Some((axis, self.offset(state, known, axis)));
            }
        }
    }

    /// A value that is either of these, or between them.
    fn one_of(&self, state: &State, mut one: Known, mut other: Known) -> Known {
        self.align(state, [&mut one, &mut other]);
        one.or(&other)
    }

    fn result(
        &self,
        state: &State,
        ty: ScalarType,
        operation: Operation,
        operands: &[Operand],
        depth: usize,
    ) -> Option<Known> {
        if ty.is_float() || operands.iter().any(|operand| operand.ty().is_float()) {
            return None;
        }
        let mut inputs = Vec::from_iter(operands.iter().map(|&x| self.known(state, x, depth)));
        let cases = |known: &Known| [false, true].map(|holds| known.given(holds).cloned());
        Some(match (operation, &mut inputs[..]) {
            (Operation::Parameter(parameter), _) => {
                let value = ty.integer(self.parameters[parameter]);
                Known::within(Interval(value, value))
            }
            (Operation::Coordinate(axis), _) => {
                Known { offset: Some((axis, Interval(0, 0))), ..Known::within(self.range[axis]) }
            }
            (Operation::Copy, [value]) => value.clone(),
            (Operation::Select, [condition, ..]) => {
                let arm = |holds, operand| {
                    let facts = state.facts.and(condition.given(holds)?);
                    // Its arms were worked out before the condition was known.
                    let depth = depth.max(usize::from(self.is_plain(operand)));
                    Some(self.known(&State { facts, ..State::default() }, operand, depth))
                };
                match (arm(true, operands[1]), arm(false, operands[2])) {
                    (Some(then), Some(otherwise)) => self.one_of(state, then, otherwise),
                    (then, otherwise) => then.or(otherwise)?,
                }
            }
            (Operation::Binary(operator), [left, right]) if operator.compares() => {
                let sides = [(operands[0], &*left), (operands[1], &*right)];
                Known::condition([negated(operator), operator].map(|is| self.compare(is, sides)))
            }
            (Operation::Not, [value]) if ty == ScalarType::Bool => {
                let [if_false, if_true] = cases(value);
                Known::condition([if_true, if_false])
            }
            (Operation::Binary(operator @ (Operator::BitAnd | Operator::BitOr)), [left, right])
                if ty == ScalarType::Bool =>
            {
                Known::condition([false, true].map(|holds| {
                    let (left, right) = (left.given(holds), right.given(holds));
                    match holds == (operator == Operator::BitAnd) {
                        true => Some(left?.and(right?)),
                        false => either(left, right),
                    }
                }))
            }
            (_, inputs) => self.arithmetic(state, ty, operation, operands, inputs)?,
        })
    }

    fn arithmetic(
        &self,
        state: &State,
        ty: ScalarType,
        operation: Operation,
        operands: &[Operand],
        inputs: &mut [Known],
    ) -> Option<Known> {
        let spans = Vec::from_iter(inputs.iter().zip(operands).map(|(known, operand)| {
            (Span { axis: None, low: known.interval.0, high: known.interval.1 }, operand.ty())
        }));
        // One that fills its type may have wrapped.
        let span = Some(Span::of(operation, ty, &spans)).filter(|span| *span != Span::any(ty))?;
        let mut interval = Interval(span.low, span.high);
        let moved = |known: &Known, by| known.offset.map(|(axis, own)| (axis, own.plus(by)));
        let offset = match (operation, inputs) {
            (Operation::Cast, [value]) => value.offset,
            (Operation::Binary(Operator::Add), [left, right]) => {
                moved(left, right.interval).or(moved(right, left.interval))
            }
            (Operation::Binary(Operator::Sub), [left, right]) => {
                let offsets = left.offset.zip(right.offset).filter(|(one, other)| one.0 == other.0);
                interval = interval.narrowed(offsets.map(|(one, other)| one.1.minus(other.1)));
                moved(left, Interval(0, 0).minus(right.interval))
            }
            (Operation::Min | Operation::Max, [left, right]) => {
                self.align(state, [left, right]);
                let pick = if operation == Operation::Min { i128::min } else { i128::max };
                left.offset.zip(right.offset).map(|((axis, one), (_, other))| {
                    (axis, Interval(pick(one.0, other.0), pick(one.1, other.1)))
                })
            }
            _ => None,
        };
        Some(Known { offset, ..Known::within(interval) })
    }

    /// What follows from `left operator right`, if that can hold.
    fn compare(&self, operator: Operator, [left, right]: [(Operand, &Known); 2]) -> Option<Facts> {
        let mut facts = Facts::default();
        for ((operand, known), operator, (_, other)) in
            [(left, operator, right), (right, mirrored(operator), left)]
        {
            let interval = known.interval.satisfying(operator, other.interval)?;
            if let Some(variable) = operand.variable().filter(|_| !self.is_mutable(operand)) {
                facts.add(Subject::Variable(variable), interval);
            }
            if let Some((axis, offset)) = known.offset {
                facts.add(Subject::Axis(axis), interval.minus(offset));
            }
        }
        Some(facts)
    }
}

fn negated(comparison: Operator) -> Operator {
    match comparison {
        Operator::Lt => Operator::Ge,
        Operator::Le => Operator::Gt,
        Operator::Gt => Operator::Le,
        Operator::Ge => Operator::Lt,
        Operator::Eq => Operator::Ne,
        _ => Operator::Eq,
    }
}

/// The comparison with its sides exchanged.
fn mirrored(comparison: Operator) -> Operator {
    match comparison {
        Operator::Lt => Operator::Gt,
        Operator::Le => Operator::Ge,
        Operator::Gt => Operator::Lt,
        Operator::Ge => Operator::Le,
        same => same,
    }
}

#[cfg(test)]
mod tests;

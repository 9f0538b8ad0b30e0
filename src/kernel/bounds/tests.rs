//! Seeded random programs are interpreted, and must read within their bounds and their reach.

use fastrand::Rng;

use super::{Bounds, Interval};
use crate::kernel::program::{
    Access, ArrayType, Label, Operand, Operation, Program, Statement, VariableInfo,
};
use crate::kernel::reach::Reach;
use crate::kernel::scalar::ScalarType::{self, Bool, I32, I64, U32, U64};
use crate::kernel::syntax::Operator::{self, *};
use crate::kernel::value::Value;

const INTEGERS: [ScalarType; 7] = [I64, I64, I64, I64, U64, I32, U32];
const AXES: usize = 2;

struct Writer {
    rng: Rng,
    program: Program,
    /// The variables in scope.
    visible: Vec<Operand>,
    labels: Vec<Label>,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn variable(&mut self, ty: ScalarType, mutable: bool) -> usize {
        self.program.variables.push(VariableInfo { ty, mutable });
        self.visible.push(Operand::Variable(ty, self.program.variables.len() - 1));
        self.program.variables.len() - 1
    }

    /// Mostly a recent one.
    fn operand(&mut self, ty: ScalarType) -> Operand {
        let mut recent =
            Vec::from_iter(self.visible.iter().rev().copied().filter(|x| x.ty() == ty));
        recent.truncate(self.pick(&[1, 2, 4, 99]));
        match self.rng.u8(..20) {
            0 => Operand::integer(ty, self.pick(&[ty.limits().0, ty.limits().1])),
            draw if draw < 4 || recent.is_empty() => self.small(ty, -3),
            _ => self.pick(&recent),
        }
    }

    fn small(&mut self, ty: ScalarType, least: i128) -> Operand {
        Operand::integer(ty, if ty == Bool { self.rng.i128(0..2) } else { self.rng.i128(least..7) })
    }

    fn definition(&mut self) -> Statement {
        let (ty, other) = (self.pick(&INTEGERS), self.pick(&INTEGERS));
        let ([a, b], [p, q]) =
            ([ty; 2].map(|ty| self.operand(ty)), [Bool; 2].map(|ty| self.operand(ty)));
        let mut binary = |choices: &[Operator]| Operation::Binary(self.pick(choices));
        let (ty, operation, operands) = match fastrand::u8(..16) {
            0..4 => (Bool, binary(&[Lt, Le, Gt, Ge, Eq, Ne]), vec![a, b]),
            4 => (Bool, binary(&[BitAnd, BitOr, BitXor, Eq]), vec![p, q]),
            5 => (Bool, Operation::Not, vec![p]),
            6..9 => (ty, binary(&[Add, Sub]), vec![a, b]),
            9 => (ty, binary(&[Mul, BitAnd, Shl, Shr]), vec![a, b]),
            10 => (ty, binary(&[Div, Rem]), vec![a, self.small(ty, 1)]),
            11 => (ty, self.pick(&[Operation::Min, Operation::Max]), vec![a, b]),
            12 => (ty, Operation::Select, vec![p, a, b]),
            13 => (other, Operation::Cast, vec![self.pick(&[a, a, p])]),
            _ => (ty, self.pick(&[Operation::Copy, Operation::Negate]), vec![a]),
        };
        Statement::Define(self.variable(ty, false), operation, operands)
    }

    fn block(&mut self, depth: usize) -> Vec<Statement> {
        let visible = self.visible.len();
        let body = (0..self.rng.usize(2..4 + 4 * depth)).map(|_| self.statement(depth)).collect();
        self.visible.truncate(visible);
        body
    }

    fn labelled(&mut self, depth: usize) -> (Label, Vec<Statement>) {
        self.labels.push(self.rng.usize(..));
        let body = self.block(depth);
        (self.labels.pop().unwrap(), body)
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let ty = self.pick(&INTEGERS);
        match self.rng.u8(..24) {
            0..4 => {
                let index = Vec::from_iter((0..AXES).map(|_| self.operand(I64)));
                self.program.arrays.push(ArrayType {
                    element: i64::TYPE,
                    dimensions: AXES,
                    access: Access::Read,
                });
                let array = self.program.arrays.len() - 1;
                Statement::Load { array, index, components: vec![self.variable(ty, false)] }
            }
            4..7 => {
                let is_mutable =
                    |x: &&Operand| self.program.variables[x.variable().unwrap()].mutable;
                let mutable = Vec::from_iter(self.visible.iter().filter(is_mutable).copied());
                let target = self.pick(&mutable);
                let assign =
                    Statement::Assign(target.variable().unwrap(), self.operand(target.ty()));
                self.visible.push(target);
                assign
            }
            7..11 if depth > 0 => {
                Statement::If(self.operand(Bool), self.block(depth - 1), self.block(depth - 1))
            }
            11 if depth > 0 => {
                let (label, body) = self.labelled(depth - 1);
                Statement::Block(label, body)
            }
            12 if depth > 0 => {
                let ([first, last], descending) =
                    ([ty; 2].map(|ty| self.operand(ty)), self.rng.bool());
                let (runs, counter) = (self.variable(Bool, false), self.variable(ty, false));
                let (label, body) = self.labelled(depth - 1);
                self.visible.truncate(self.visible.len() - 2);
                let step = Operand::integer(ty.unsigned(), 1);
                let repeat = Statement::For { label, counter, first, last, step, descending, body };
                let order = Operation::Binary(if descending { Ge } else { Le });
                let test = Statement::Define(runs, order, vec![first, last]);
                let guarded =
                    Statement::If(Operand::Variable(Bool, runs), vec![repeat], Vec::new());
                Statement::Block(self.rng.usize(..), vec![test, guarded])
            }
            13 if !self.labels.is_empty() => {
                let exit = Statement::Exit(self.pick(&self.labels.clone()));
                Statement::If(self.operand(Bool), vec![exit], Vec::new())
            }
            _ => self.definition(),
        }
    }
}

fn random_program(seed: u64) -> Program {
    fastrand::seed(seed);
    let (rng, program) = (Rng::with_seed(!seed), Program::default());
    let mut writer = Writer { rng, program, visible: Vec::new(), labels: Vec::new() };
    let mut body = Vec::new();
    for ty in [I64, Bool, I64, U64] {
        body.push(Statement::Assign(writer.variable(ty, true), writer.small(ty, 0)));
    }
    for operation in [Operation::Parameter(0), Operation::Coordinate(1), Operation::Coordinate(0)] {
        body.push(Statement::Define(writer.variable(I64, false), operation, Vec::new()));
    }
    body.extend(writer.block(3));
    Program { body, ..writer.program }
}

struct Run<'a> {
    program: &'a Program,
    index: [i128; AXES],
    parameter: i128,
    values: Vec<i128>,
    reads: Vec<(usize, Vec<i128>)>,
}

impl Run<'_> {
    fn value(&self, operand: Operand) -> i128 {
        operand.known().unwrap_or_else(|| self.values[operand.variable().unwrap()])
    }

    fn set(&mut self, variable: usize, value: i128) {
        let ty = self.program.variables[variable].ty;
        self.values[variable] = ty.integer(ty.wrap(value));
    }

    fn result(&self, operation: Operation, operands: &[Operand]) -> i128 {
        match (operation, &Vec::from_iter(operands.iter().map(|&x| self.value(x)))[..]) {
            (Operation::Parameter(_), _) => self.parameter,
            (Operation::Coordinate(axis), _) => self.index[axis],
            (Operation::Not, [a]) => 1 - a,
            (Operation::Negate, [a]) => -a,
            (Operation::Min, &[a, b]) => a.min(b),
            (Operation::Max, &[a, b]) => a.max(b),
            (Operation::Select, &[condition, a, b]) => [b, a][condition as usize],
            (Operation::Binary(operator), &[a, b]) => {
                crate::kernel::lower::fold(operator, operands[0].ty(), a, b).unwrap()
            }
            (_, values) => values[0],
        }
    }

    /// The error is the label that is being left, or none for a loop that takes too long.
    fn block(&mut self, body: &[Statement]) -> Result<(), Option<Label>> {
        let caught = |outcome, label| if outcome == Err(Some(label)) { Ok(()) } else { outcome };
        for statement in body {
            match *statement {
                Statement::Define(variable, operation, ref operands) => {
                    self.set(variable, self.result(operation, operands))
                }
                Statement::Assign(variable, value) => self.set(variable, self.value(value)),
                Statement::Load { array, ref index, ref components } => {
                    self.reads.push((array, index.iter().map(|&x| self.value(x)).collect()));
                    self.set(components[0], fastrand::i128(-4..8));
                }
                Statement::If(condition, ref then, ref otherwise) => {
                    self.block(if self.value(condition) == 1 { then } else { otherwise })?
                }
                Statement::Block(label, ref body) => caught(self.block(body), label)?,
                Statement::For { label, counter, first, last, descending, ref body, .. } => {
                    let (first, last) = (self.value(first), self.value(last));
                    let outcome = (0..=(last - first).abs()).try_for_each(|turn| {
                        self.set(counter, if descending { first - turn } else { first + turn });
                        if turn < 12 { self.block(body) } else { Err(None) }
                    });
                    caught(outcome, label)?
                }
                Statement::Exit(label) => return Err(Some(label)),
                _ => unreachable!("it is not written"),
            }
        }
        Ok(())
    }
}

#[test]
fn random_programs_read_within_their_bounds_and_their_reach() {
    let (mut reads, mut narrow) = (0, 0);
    for seed in 0..4000 {
        let program = random_program(seed);
        let range = [0; AXES].map(|_| fastrand::i128(-2..2)).map(|low| Interval(low, low + 4));
        let parameter = fastrand::i128(-2..6);
        let words = [I64.wrap(parameter)];
        let (bounds, reach) = (Bounds::of(&program, &words, &range), Reach::of(&program, &words));
        for cell in 0..25 {
            let index = [range[0].0 + cell / 5, range[1].0 + cell % 5];
            let values = vec![0; program.variables.len()];
            let mut run = Run { program: &program, index, parameter, values, reads: Vec::new() };
            let _ = run.block(&program.body);
            for (array, at) in run.reads {
                for (axis, bound) in bounds.0[array][0].iter().enumerate() {
                    let holds = |Interval(low, high), value| (low..=high).contains(&value);
                    assert!(holds(bound.index, at[axis]), "seed {seed}: {at:?} in {bound:?}");
                    assert!(holds(bound.offset, at[axis] - index[axis]), "seed {seed}: {bound:?}");
                    let span = reach.0[array][0].spans[axis];
                    let offset = at[axis] - span.axis.map_or(0, |axis| index[axis]);
                    assert!(holds(Interval(span.low, span.high), offset), "seed {seed}: {span:?}");
                    (reads, narrow) =
                        (reads + 1, narrow + i32::from(bound.index.1 - bound.index.0 < 99));
                }
            }
        }
    }
    assert!(2 * narrow > reads && reads > 100_000, "{narrow} of {reads}");
}

//! Lowers branches, loops and the ways out of them.

use super::Lowering;
use super::term::{Lowered, Stop, Term};
use crate::kernel::program::{Failure, Label, Operand, Operation, Statement};
use crate::kernel::syntax::{Expr, Items, Operator};

/// Loops of constant length up to this are unrolled, which makes `i.up(axis)` a constant offset.
const LONGEST_UNROLLED: i128 = 32;

/// Once a program has this many variables, no further loop is unrolled.
const UNROLLING_BUDGET: usize = 20_000;

/// Lowers one branch.
type Branch<'a> = &'a mut dyn FnMut(&mut Lowering) -> Lowered;

/// Lowers one turn of a loop, for an item.
type Turn<'a> = &'a mut dyn FnMut(&mut Lowering, Term) -> Lowered;

/// A block or loop that `break`, `continue` or `return` may leave.
pub(super) struct Target {
    source_label: usize,
    label: Label,
    /// Receives the value; present once something has left.
    result: Option<Term>,
}

impl Lowering {
    /// Runs `lower` with its statements going to a new list. The term is absent if it diverges.
    pub(super) fn nested(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered<(Vec<Statement>, Option<Term>)> {
        let outer = std::mem::take(&mut self.builder.program.body);
        let term = lower(self);
        let statements = std::mem::replace(&mut self.builder.program.body, outer);
        match term {
            Ok(term) => Ok((statements, Some(term))),
            Err(Stop::Diverged) => Ok((statements, None)),
            Err(error) => Err(error),
        }
    }

    /// Assigns `value` to `result`, whose variables are made by the first path that gets here.
    fn deliver(&mut self, result: &mut Option<Term>, value: &Term) -> Lowered {
        let variables = result.get_or_insert_with(|| self.variables_like(value));
        self.assign(variables, value).map(|()| Term::unit())
    }

    fn delivered(&mut self, result: Option<Term>) -> Lowered {
        Ok(result.ok_or(Stop::Diverged)?.map(&mut |operand| self.builder.snapshot(operand)))
    }

    fn enter(&mut self, source_label: usize) -> Label {
        self.labels += 1;
        self.frame.targets.push(Target { source_label, label: self.labels, result: None });
        self.labels
    }

    fn leave(&mut self) -> Option<Term> {
        self.frame.targets.pop().and_then(|target| target.result)
    }

    pub(super) fn exit(&mut self, source_label: usize, value: &Term) -> Lowered {
        let position = self.frame.targets.iter().rposition(|t| t.source_label == source_label);
        let position = position.expect("the macro resolves every label");
        let mut result = self.frame.targets[position].result.take();
        self.deliver(&mut result, value)?;
        self.frame.targets[position].result = result;
        self.builder.push(Statement::Exit(self.frame.targets[position].label));
        Err(Stop::Diverged)
    }

    /// Lowers a block that may be left early. If nothing leaves it, it leaves no trace.
    pub(super) fn labelled(
        &mut self,
        source_label: usize,
        lower: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let label = self.enter(source_label);
        let (mut body, tail) = self.nested(lower)?;
        let mut result = self.leave();
        if result.is_none() {
            self.builder.program.body.append(&mut body);
            return tail.ok_or(Stop::Diverged);
        }
        if let Some(tail) = tail {
            body.append(&mut self.nested(|this| this.deliver(&mut result, &tail))?.0);
        }
        self.builder.push(Statement::Block(label, body));
        self.delivered(result)
    }

    pub(super) fn choose(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Lowered {
        let condition = self.scalar(condition)?;
        self.branch(condition, &mut |this| this.term(then), &mut |this| this.term(otherwise))
    }

    pub(super) fn branch(
        &mut self,
        condition: Operand,
        then: Branch,
        otherwise: Branch,
    ) -> Lowered {
        if let Some(known) = condition.known() {
            return if known == 0 { otherwise(self) } else { then(self) };
        }
        let mut result = None;
        let mut branch = |lower: Branch| {
            self.nested(|this| lower(this).and_then(|value| this.deliver(&mut result, &value)))
        };
        let (then, otherwise) = (branch(then)?.0, branch(otherwise)?.0);
        self.builder.push(Statement::If(condition, then, otherwise));
        self.delivered(result)
    }

    pub(super) fn endless_loop(&mut self, source_label: usize, body: &Expr) -> Lowered {
        let label = self.enter(source_label);
        let (body, _) = self.nested(|this| this.term(body))?;
        self.builder.push(Statement::Loop(label, body));
        let result = self.leave();
        self.delivered(result)
    }

    pub(super) fn for_loop(&mut self, label: usize, items: &Items, turn: Turn) -> Lowered {
        let (begin, end, inclusive, descending, step) = match *items {
            Items::Range { begin, end, inclusive, reversed, step } => {
                (self.scalar(begin)?, self.scalar(end)?, inclusive, reversed, step)
            }
            Items::Array(array) => {
                let array = self.term(array)?;
                let by_reference = matches!(array, Term::Reference(_));
                let item =
                    |part: Term| if by_reference { Term::Reference(part.into()) } else { part };
                let items = array.into_parts()?.into_iter().map(item).collect();
                return self.unrolled(label, items, turn);
            }
        };
        let (step, is_too_long) = self.step(step, begin)?;
        let runs =
            self.builder.binary(if inclusive { Operator::Le } else { Operator::Lt }, begin, end);
        if runs.known() == Some(0) {
            return Ok(Term::unit());
        }
        let top = if inclusive { end } else { self.builder.with(Operator::Sub, end, 1.0) };
        let (first, last) = if descending { (top, begin) } else { (begin, top) };
        let last = self.builder.select(is_too_long, first, last);

        if let (Some(from), Some(to), Some(step @ 1..)) =
            (first.known(), last.known(), step.known())
            && (to - from).abs() / step < LONGEST_UNROLLED
            && self.builder.program.variables.len() < UNROLLING_BUDGET
        {
            let signed_step = if descending { -step } else { step };
            let counters = (0..=(to - from).abs() / step).map(|turn| from + turn * signed_step);
            let items = counters.map(|counter| Term::Scalar(Operand::integer(first.ty(), counter)));
            return self.unrolled(label, items.collect(), turn);
        }

        let counter = self.builder.variable(first.ty(), false);
        let label = self.enter(label);
        let (body, _) =
            self.nested(|this| turn(this, Term::Scalar(Operand::Variable(first.ty(), counter))))?;
        self.leave();
        let repeat = Statement::For { label, counter, first, last, step, descending, body };
        self.builder.push(Statement::If(runs, vec![repeat], Vec::new()));
        Ok(Term::unit())
    }

    /// The step of a loop, in the unsigned type of its counter's width, and whether it exceeds that.
    fn step(&mut self, step: Option<&Expr>, counter: Operand) -> Lowered<(Operand, Operand)> {
        let ty = counter.ty().unsigned();
        let mut is_too_long = Operand::bool(false);
        let Some(step) = step else { return Ok((Operand::integer(ty, 1), is_too_long)) };
        let mut step = self.scalar(step)?;
        let moves = self.builder.with(Operator::Ne, step, 0.0);
        self.builder.require(moves, Failure::ZeroStep);
        if step.known().is_none_or(|step| step > ty.limits().1) {
            let widest = Operand::integer(step.ty(), ty.limits().1);
            is_too_long = self.builder.binary(Operator::Gt, step, widest);
            step = self.builder.apply(Operation::Min, &[step, widest]);
        }
        Ok((self.builder.cast(step, ty), is_too_long))
    }

    fn unrolled(&mut self, label: usize, items: Vec<Term>, turn: Turn) -> Lowered {
        self.labelled(label, |this| {
            items.into_iter().try_for_each(|item| turn(this, item).map(drop))?;
            Ok(Term::unit())
        })
    }
}

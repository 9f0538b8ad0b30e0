//! Lowers patterns, and `match`.

use super::Lowering;
use super::expression::number;
use super::term::{Lowered, Stop, Term, unsupported};
use crate::kernel::program::{Operand, Statement, walk};
use crate::kernel::syntax::Operator::{self, BitAnd, BitOr, Eq, Ge, Le, Lt};
use crate::kernel::syntax::{Arm, Literal, Pattern};

impl Lowering {
    pub(super) fn bind(&mut self, pattern: &Pattern, term: Term) -> Lowered<()> {
        // Taking a reference apart gives references to the parts.
        let by_reference = matches!(term, Term::Reference(_));
        let held = |part: Term| if by_reference { Term::Reference(part.into()) } else { part };
        match *pattern {
            Pattern::Bind { local, mutable } => {
                let is_variable = mutable && !matches!(term, Term::Closure(..));
                let term = if is_variable { self.variables_holding(&term)? } else { term };
                self.frame.locals.insert(local, term);
            }
            Pattern::Parts(patterns) => {
                for (pattern, part) in patterns.iter().zip(term.into_parts()?) {
                    self.bind(pattern, held(part))?;
                }
            }
            Pattern::Members(patterns) => {
                for (name, pattern) in patterns {
                    self.bind(pattern, held(term.clone().into_member(name)?))?;
                }
            }
            Pattern::Target(pattern) => {
                let target = self.settled(term);
                self.bind(pattern, target)?;
            }
            Pattern::Both(both) => both.iter().try_for_each(|one| self.bind(one, term.clone()))?,
            Pattern::Ignore | Pattern::Equal(_) | Pattern::Between { .. } | Pattern::AnyOf(_) => {}
        }
        Ok(())
    }

    pub(super) fn first_arm(&mut self, value: &Term, arms: &[Arm]) -> Lowered {
        let (Arm { pattern, guard, body }, later) = arms.split_first().ok_or(Stop::Diverged)?;
        self.bind(pattern, value.clone())?;
        // rustc has made sure that some arm matches.
        if later.is_empty() {
            return self.term(body);
        }
        let settled = self.settled(value.clone());
        let matches = self.matches(pattern, settled)?;
        let never = &mut |_: &mut Self| Ok(Term::Scalar(Operand::bool(false)));
        let start = (self.builder.program.variables.len(), self.builder.program.body.len());
        let is_taken = match guard {
            crate::kernel::syntax::Expr::Bool(true) => matches,
            _ => self.branch(matches, &mut |this| this.value(guard), never)?.scalar()?,
        };
        // Rust runs a guard once for each alternative that matches, and lets it change what is matched.
        let mut has_effects = false;
        walk(&self.builder.program.body[start.1..], &mut |statement| {
            has_effects |= match statement {
                Statement::Assign(variable, _) => *variable < start.0,
                Statement::Store { .. } | Statement::Update { .. } | Statement::Deposit { .. } => {
                    true
                }
                _ => false,
            }
        });
        if has_effects {
            return unsupported("a `match` guard that changes something");
        }
        self.branch(is_taken, &mut |this| this.term(body), &mut |this| this.first_arm(value, later))
    }

    fn matches(&mut self, pattern: &Pattern, value: Term) -> Lowered<Operand> {
        let mut each = |pattern, value| self.matches(pattern, value);
        let (join, tests): (_, Lowered<Vec<_>>) = match pattern {
            Pattern::Ignore | Pattern::Bind { .. } => return Ok(Operand::bool(true)),
            Pattern::Target(pattern) => return each(pattern, value),
            Pattern::Parts(patterns) => {
                let pairs = patterns.iter().zip(value.into_parts()?);
                (BitAnd, pairs.map(|(pattern, part)| each(pattern, part)).collect())
            }
            Pattern::Members(patterns) => {
                let pairs =
                    patterns.iter().map(|(name, one)| (one, value.clone().into_member(name)));
                (BitAnd, pairs.map(|(pattern, part)| each(pattern, part?)).collect())
            }
            Pattern::Both(all) => {
                (BitAnd, all.iter().map(|one| each(one, value.clone())).collect())
            }
            Pattern::AnyOf(all) => {
                (BitOr, all.iter().map(|one| each(one, value.clone())).collect())
            }
            Pattern::Equal(literal) => return self.compared(&value, Eq, literal),
            Pattern::Between { begin, end, inclusive } => {
                let ends = [(Ge, begin), (if *inclusive { Le } else { Lt }, end)].into_iter();
                let ends = ends.filter_map(|(operator, end)| Some((operator, end.as_ref()?)));
                (BitAnd, ends.map(|(operator, end)| self.compared(&value, operator, end)).collect())
            }
        };
        Ok(self.joined(join, tests?))
    }

    fn compared(&mut self, value: &Term, operator: Operator, with: &Literal) -> Lowered<Operand> {
        let other = match with {
            Literal::Digits(digits) => number(digits, value.scalar()?.ty())?,
            Literal::Value(constant) => self.value(constant)?,
        };
        let pairs = value.scalars()?.into_iter().zip(other.scalars()?);
        let tests = pairs.map(|(own, other)| self.builder.binary(operator, own, other)).collect();
        Ok(self.joined(BitAnd, tests))
    }

    fn joined(&mut self, join: Operator, tests: Vec<Operand>) -> Operand {
        let all = tests.into_iter().reduce(|so_far, test| self.builder.binary(join, so_far, test));
        all.unwrap_or(Operand::bool(join == BitAnd))
    }
}

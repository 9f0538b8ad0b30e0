//! How a particle kernel uses its gathers and deposits.
//!
//! The CPU is fastest when it runs a block of particles in stages: the body, to learn where it
//! gathers; the gathers; the body again; and the deposits. A gather that depends on another takes one more
//! round of the first two. Until its round a gather gives any number, and nothing is stored. That must not make
//! the body fail.

use std::collections::HashMap;

use super::program::{Operation, Program, Statement, Variable, walk};
use super::syntax::Operator;

/// The most times that one particle uses `port`, unless a loop leaves that open.
pub(crate) fn most_calls(program: &Program, port: usize) -> Option<usize> {
    let count = |statements: &[Statement]| {
        let mut calls = 0;
        walk(statements, &mut |statement| calls += usize::from(statement.port() == Some(port)));
        calls
    };
    let mut is_in_loop = false;
    walk(&program.body, &mut |statement| {
        if let Statement::Loop(_, body) | Statement::For { body, .. } = statement {
            is_in_loop |= count(body) > 0;
        }
    });
    (!is_in_loop).then(|| count(&program.body))
}

/// When the calls of a kernel's ports can be served.
#[derive(Default)]
pub(crate) struct Staging {
    /// The runs of the body that only find where it gathers.
    pub(crate) rounds: usize,
    ports: HashMap<usize, PortCalls>,
    /// The round from which on each variable is right.
    right_from: HashMap<Variable, usize>,
    /// The same for whether the body has left a block early.
    exits_from: usize,
}

#[derive(Clone, Default)]
pub(crate) struct PortCalls {
    /// For each call, the first round in which it is right.
    pub(crate) rounds: Vec<usize>,
    /// Some particles skip a call, and their later ones then take its place.
    pub(crate) is_conditional: bool,
}

impl Staging {
    pub(super) fn of(program: &Program) -> Option<Self> {
        let mut gathers = false;
        walk(&program.body, &mut |statement| {
            gathers |= matches!(statement, Statement::Gather { .. })
        });
        let mut staging = Self::default();
        let is_harmless = staging.follow(&program.body, None) && !program.prints();
        (is_harmless || !gathers).then_some(staging)
    }

    pub(crate) fn calls(&self, port: usize) -> PortCalls {
        self.ports.get(&port).cloned().unwrap_or_default()
    }

    /// Tells whether the early runs of `statements` are harmless. They are in a `branch` that is right from that round on.
    fn follow(&mut self, statements: &[Statement], branch: Option<usize>) -> bool {
        let mut is_harmless = true;
        for statement in statements {
            let operands = statement.operands();
            let known = operands.iter().filter_map(|x| self.right_from.get(&x.variable()?));
            let round = known.copied().chain(branch).fold(self.exits_from, usize::max);
            let round = statement.port().map_or(round, |port| self.call(port, round, branch));
            is_harmless &= match statement {
                Statement::Gather { components, .. } => {
                    self.right_from.extend(components.iter().map(|&value| (value, round + 1)));
                    self.rounds = self.rounds.max(round + 1);
                    true
                }
                Statement::Define(variable, operation, _) => {
                    self.right_from.insert(*variable, round);
                    round == 0 || !(may_overflow(*operation) && operands[0].ty().is_integer())
                }
                Statement::Assign(variable, _) => {
                    let known = self.right_from.entry(*variable).or_default();
                    *known = round.max(*known);
                    true
                }
                Statement::If(_, then, otherwise) => {
                    self.follow(then, Some(round)) & self.follow(otherwise, Some(round))
                }
                Statement::Block(_, body) => self.follow(body, Some(round)),
                Statement::Exit(_) => {
                    self.exits_from = round;
                    true
                }
                Statement::Deposit { .. } => true,
                Statement::Load { .. } | Statement::Require(..) | Statement::Say(..) => round == 0,
                _ => false,
            };
        }
        is_harmless
    }

    /// Notes a call whose operands are right from this `round` on, and gives the round in which all of it is.
    fn call(&mut self, port: usize, round: usize, branch: Option<usize>) -> usize {
        let calls = self.ports.entry(port).or_default();
        let earlier = calls.rounds.iter().filter(|_| calls.is_conditional);
        let round = earlier.copied().fold(round, usize::max);
        calls.is_conditional |= branch.is_some();
        calls.rounds.push(round);
        round
    }
}

/// In a debug build, that panics.
fn may_overflow(operation: Operation) -> bool {
    use Operator::{Add, Mul, Shl, Shr, Sub};
    matches!(operation, Operation::Negate | Operation::Binary(Add | Sub | Mul | Shl | Shr))
}

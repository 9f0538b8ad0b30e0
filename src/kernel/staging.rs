//! How a particle kernel uses its gathers and deposits.
//!
//! The CPU is fastest when it runs a block of particles in stages: the body, to learn where it
//! gathers; the gathers; the body again; and the deposits. In the first run every gather gives 0,
//! and nothing is stored. That must neither change where the body gathers nor make it fail.

use std::collections::HashSet;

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

pub(super) fn can_run_in_stages(program: &Program) -> bool {
    let (mut calls, mut gathers) = (0, false);
    walk(&program.body, &mut |statement| {
        calls += usize::from(statement.port().is_some());
        gathers |= matches!(statement, Statement::Gather { .. });
    });
    let unconditional = program.body.iter().filter(|statement| statement.port().is_some());
    calls == unconditional.count()
        && (!gathers || !program.prints() && is_harmless(&program.body, false, &mut HashSet::new()))
}

/// Follows the variables that hold something `wrong` in the first run. In a `wrong_branch`, all do.
fn is_harmless(
    statements: &[Statement],
    wrong_branch: bool,
    wrong: &mut HashSet<Variable>,
) -> bool {
    statements.iter().all(|statement| {
        let operands = statement.operands();
        let is_wrong = wrong_branch
            || operands.iter().any(|x| x.variable().is_some_and(|x| wrong.contains(&x)));
        match statement {
            Statement::Gather { components, .. } => {
                wrong.extend(components);
                !is_wrong
            }
            Statement::Define(variable, operation, _) if is_wrong => {
                wrong.insert(*variable);
                !(may_overflow(*operation) && operands[0].ty().is_integer())
            }
            Statement::Assign(variable, _) if is_wrong => {
                wrong.insert(*variable);
                true
            }
            Statement::If(_, then, otherwise) => {
                is_harmless(then, is_wrong, wrong) && is_harmless(otherwise, is_wrong, wrong)
            }
            Statement::Block(_, body) => is_harmless(body, is_wrong, wrong),
            Statement::Define(..) | Statement::Assign(..) | Statement::Deposit { .. } => true,
            Statement::Load { .. }
            | Statement::Require(..)
            | Statement::Say(..)
            | Statement::Exit(_) => !is_wrong,
            _ => false,
        }
    })
}

/// In a debug build, that panics.
fn may_overflow(operation: Operation) -> bool {
    use Operator::{Add, Mul, Shl, Shr, Sub};
    matches!(operation, Operation::Negate | Operation::Binary(Add | Sub | Mul | Shl | Shr))
}

//! Finds what the indices of a program's reads depend on.

use std::collections::{HashMap, HashSet};

use super::program::{Operand, Operation, Program, Statement, Variable, walk};

/// The variables that lead to an index, or if it is `through_conditions` to any branch, by operands that it `follows`.
fn sources(
    program: &Program,
    through_conditions: bool,
    follows: fn(&Operand) -> bool,
) -> HashSet<Variable> {
    let (mut pending, mut inputs) = (Vec::new(), HashMap::<Variable, Vec<Operand>>::new());
    walk(&program.body, &mut |statement| match statement {
        Statement::Nested(nested) => inputs.entry(nested.position).or_default().push(nested.count),
        Statement::Define(variable, ..)
        | Statement::Assign(variable, _)
        | Statement::For { counter: variable, .. } => {
            inputs.entry(*variable).or_default().extend(statement.operands());
        }
        Statement::If(condition, ..) if through_conditions => pending.push(*condition),
        _ => pending.extend(statement.cell().into_iter().flat_map(|(_, index)| index)),
    });
    let mut found = HashSet::new();
    while let Some(operand) = pending.pop() {
        if let Some(variable) = operand.variable().filter(|_| follows(&operand)) {
            found.insert(variable);
            pending.extend(inputs.remove(&variable).unwrap_or_default());
        }
    }
    found
}

/// A change of any other parameter leaves the reach as it is, or `through_conditions` the bounds.
pub(super) fn parameters_in_indices(program: &Program, through_conditions: bool) -> Vec<usize> {
    let sources = sources(program, through_conditions, |operand| !operand.ty().is_float());
    let mut parameters = Vec::new();
    walk(&program.body, &mut |statement| match statement {
        Statement::Define(variable, Operation::Parameter(number), _)
            if sources.contains(variable) =>
        {
            parameters.push(*number)
        }
        _ => {}
    });
    parameters
}

/// Whether it can go on from a stray read as if that gave zero, and a second run then meets the same read.
pub(super) fn may_be_masked(program: &Program) -> bool {
    use Statement::{Assign, Block, Define, Exit, If, Load};
    let mut is_straight = true;
    walk(&program.body, &mut |statement| {
        is_straight &= matches!(
            statement,
            Define(..) | Assign(..) | Load { .. } | If(..) | Block(..) | Exit(_)
        );
    });
    let sources = sources(program, true, |_| true);
    let mut outputs = program.outputs.iter().flat_map(|output| &output.components);
    is_straight && !outputs.any(|own| own.loaded && sources.contains(&own.variable))
}

//! Finds the variables on which a kernel's effects depend.

use super::program::{Operand, Program, Statement, Variable, walk};

/// For each variable, whether its value may matter.
pub(crate) fn live_variables(program: &Program) -> Vec<bool> {
    let mut definitions = vec![&[][..]; program.variables.len()];
    let mut pending = program.results.clone();
    let mut is_live = Vec::from_iter(program.variables.iter().map(|variable| variable.mutable));
    let mut keep = |variable: Variable| {
        pending.push(Operand::Variable(program.variables[variable].ty, variable))
    };
    program.outputs.iter().flat_map(|output| &output.components).for_each(|own| keep(own.variable));
    walk(&program.body, &mut |statement| {
        if let Statement::Once { results, .. } = statement {
            results.iter().copied().for_each(&mut keep);
        }
    });
    walk(&program.body, &mut |statement| match statement {
        Statement::Define(variable, _, operands) if !is_live[*variable] => {
            definitions[*variable] = operands
        }
        _ => pending.extend(statement.operands()),
    });
    while let Some(operand) = pending.pop() {
        if let Some(variable) = operand.variable() {
            is_live[variable] = true;
            pending.extend(std::mem::take(&mut definitions[variable]));
        }
    }
    is_live
}

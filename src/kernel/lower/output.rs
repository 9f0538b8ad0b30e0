//! Finds which components of a written cell must be loaded first, and which stored.

use std::collections::HashSet;

use super::term::Term;
use crate::kernel::program::{
    Operand, Output, OutputComponent, Program, Statement, Variable, walk,
};

pub(super) fn outputs(program: &Program, own_cells: &[Option<Term>]) -> Vec<Output> {
    let mut stored = HashSet::new();
    walk(&program.body, &mut |statement| {
        if let Statement::Assign(variable, _) = statement {
            stored.insert(*variable);
        }
    });
    let (mut always_set, mut read_unset) = (HashSet::new(), HashSet::new());
    follow(&program.body, &mut always_set, &mut read_unset);

    let component = |variable: Variable| {
        let stored = stored.contains(&variable);
        let loaded = read_unset.contains(&variable) || (stored && !always_set.contains(&variable));
        OutputComponent { variable, loaded, stored }
    };
    let output = |(array, cell): (usize, &Option<Term>)| {
        let variables = cell.as_ref()?.scalars().ok()?.into_iter().filter_map(Operand::variable);
        Some(Output { array, components: variables.map(component).collect() })
    };
    own_cells.iter().enumerate().filter_map(output).collect()
}

/// Adds to `set` what every path assigns, and to `read_unset` what may be read before that.
fn follow(
    statements: &[Statement],
    set: &mut HashSet<Variable>,
    read_unset: &mut HashSet<Variable>,
) {
    for statement in statements {
        let read = statement.operands().into_iter().filter_map(Operand::variable);
        read_unset.extend(read.filter(|variable| !set.contains(variable)));
        match statement {
            Statement::Assign(variable, _) => {
                set.insert(*variable);
            }
            Statement::If(_, then, otherwise) => {
                let mut set_otherwise = set.clone();
                follow(then, set, read_unset);
                follow(otherwise, &mut set_otherwise, read_unset);
                set.retain(|variable| set_otherwise.contains(variable));
            }
            // These may be left at any point.
            Statement::Block(_, body) | Statement::Loop(_, body) | Statement::For { body, .. } => {
                follow(body, &mut set.clone(), read_unset);
            }
            _ => {}
        }
    }
}

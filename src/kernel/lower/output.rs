//! Finds which components of a written cell must be loaded first, and which stored.

use std::collections::{HashMap, HashSet};

use super::term::Term;
use crate::kernel::program::{
    Operand, Output, OutputComponent, Program, Statement, Variable, walk,
};

pub(super) fn outputs(program: &Program, own_cells: &[Option<Term>]) -> Vec<Output> {
    let mut assigned = HashMap::new();
    note_assignments(&program.body, &mut assigned, &mut 0);
    let (mut always_set, mut read_unset) = (HashSet::new(), HashSet::new());
    follow(&program.body, &mut always_set, &mut read_unset);

    let output = |(array, cell): (usize, &Option<Term>)| {
        let scalars = cell.as_ref()?.scalars().ok()?;
        let variables = Vec::from_iter(scalars.into_iter().filter_map(Operand::variable));
        let component = |&variable: &Variable| {
            let stored = assigned.contains_key(&variable);
            let is_read = read_unset.contains(&variable);
            let loaded = is_read || (stored && !always_set.contains(&variable));
            let is_alike = |other: &&Variable| {
                assigned.get(other) == assigned.get(&variable)
                    && read_unset.contains(other) == is_read
            };
            let leader = *variables.iter().find(is_alike).unwrap_or(&variable);
            OutputComponent { variable, loaded, is_read, stored, leader }
        };
        Some(Output { array, components: variables.iter().map(component).collect() })
    };
    own_cells.iter().enumerate().filter_map(output).collect()
}

/// Lists for each variable the basic blocks that assign it. `blocks` counts those so far.
fn note_assignments(
    statements: &[Statement],
    assigned: &mut HashMap<Variable, Vec<usize>>,
    blocks: &mut usize,
) {
    *blocks += 1;
    let mut block = *blocks;
    for statement in statements {
        if let Statement::Assign(variable, _) = statement {
            assigned.entry(*variable).or_default().push(block);
        }
        statement.bodies().for_each(|body| note_assignments(body, assigned, blocks));
        if may_leave(statement) {
            *blocks += 1;
            block = *blocks;
        }
    }
}

/// Whether it may jump over the statements that follow it.
fn may_leave(statement: &Statement) -> bool {
    let (mut labels, mut leaves) = (Vec::new(), false);
    walk(std::slice::from_ref(statement), &mut |inner| match inner {
        Statement::Block(label, _) | Statement::Loop(label, _) | Statement::For { label, .. } => {
            labels.push(*label)
        }
        Statement::Exit(label) => leaves |= !labels.contains(label),
        _ => {}
    });
    leaves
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

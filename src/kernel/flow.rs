//! Follows what an analysis knows of a program's variables along all paths.

use std::collections::HashMap;

use super::program::{Label, Operand, Program, Statement, Variable, walk};
use super::text::Sink;

pub(super) trait Analysis<'a> {
    /// What is known at one point.
    type State: Clone;

    /// Takes in what `statement` itself defines, assigns or reads. Every run of the body comes here
    /// if it `is_certain`.
    fn learn(&mut self, state: &mut Self::State, statement: &'a Statement, is_certain: bool);

    /// Enters the branch in which `condition` is `holds`, and tells whether any run can.
    fn assume(&self, state: &mut Self::State, condition: Operand, holds: bool) -> bool;

    /// Lets a mutable variable hold anything.
    fn forget(&self, state: &mut Self::State, variable: Variable);

    /// Allows for another path to this point.
    fn merge(&self, state: &mut Self::State, other: &Self::State);
}

/// Visits each statement that can be reached, once.
pub(super) fn follow<'a, A: Analysis<'a>>(analysis: &mut A, program: &'a Program, state: A::State) {
    Flow { analysis, program, state, exits: HashMap::new(), branches: 0 }.run(&program.body);
}

struct Flow<'a, 'b, A: Analysis<'a>> {
    analysis: &'b mut A,
    program: &'a Program,
    state: A::State,
    /// For each open block that may have been left, the state at those points.
    exits: HashMap<Label, A::State>,
    /// How many branches and loops enclose the present statement.
    branches: usize,
}

impl<'a, A: Analysis<'a>> Flow<'a, '_, A> {
    /// Returns whether control can reach the end of `statements`.
    fn run(&mut self, statements: &'a [Statement]) -> bool {
        statements.iter().all(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &'a Statement) -> bool {
        let is_certain = self.branches == 0 && self.exits.is_empty();
        self.analysis.learn(&mut self.state, statement, is_certain);
        match statement {
            // These assign nothing from outside but their results, which stay unknown.
            Statement::Once { body, .. } => self.aside(body),
            Statement::Nested(nested) => {
                self.aside(&nested.body);
                self.aside(nested.fold.as_ref().map_or(&[], |fold| &fold.with_prefix));
            }
            Statement::Say(text, _) => return self.program.texts[*text].text.sink != Sink::Failure,
            Statement::If(condition, then, otherwise) => {
                let before = self.state.clone();
                let then_ends = self.branch(*condition, true, then);
                let after_then = std::mem::replace(&mut self.state, before);
                let otherwise_ends = self.branch(*condition, false, otherwise);
                return self.join(otherwise_ends, then_ends.then_some(after_then));
            }
            Statement::Block(label, body) => {
                let ends = self.run(body);
                let exits = self.exits.remove(label);
                return self.join(ends, exits);
            }
            Statement::Loop(label, body) | Statement::For { label, body, .. } => {
                self.repeat(*label, body)
            }
            Statement::Exit(label) => {
                if let Some(earlier) = self.exits.remove(label) {
                    self.analysis.merge(&mut self.state, &earlier);
                }
                self.exits.insert(*label, self.state.clone());
                return false;
            }
            _ => {}
        }
        true
    }

    fn branch(&mut self, condition: Operand, holds: bool, body: &'a [Statement]) -> bool {
        self.branches += 1;
        let ends = self.analysis.assume(&mut self.state, condition, holds) && self.run(body);
        self.branches -= 1;
        ends
    }

    fn aside(&mut self, body: &'a [Statement]) {
        let before = self.state.clone();
        self.branches += 1;
        self.run(body);
        self.branches -= 1;
        self.state = before;
    }

    /// Goes on from the present path, if that is `alive`, and from the `other`.
    fn join(&mut self, alive: bool, other: Option<A::State>) -> bool {
        match other {
            Some(other) if alive => self.analysis.merge(&mut self.state, &other),
            Some(other) => self.state = other,
            None => return alive,
        }
        true
    }

    /// A variable that a loop assigns may hold anything, inside the loop and after it.
    fn repeat(&mut self, label: Label, body: &'a [Statement]) {
        walk(body, &mut |statement| {
            if let Statement::Assign(variable, _) = statement {
                self.analysis.forget(&mut self.state, *variable);
            }
        });
        // An exit of an enclosing block from a later turn is covered, as that starts from this state too.
        self.aside(body);
        self.exits.remove(&label);
    }
}

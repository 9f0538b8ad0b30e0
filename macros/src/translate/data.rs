//! Finds the arrays whose index may depend on data, or may not move in even steps. Only speed rests on this.

use proc_macro2::TokenStream;
use syn::{BinOp, Expr, Result};

use super::Translator;
use super::call::INDEX_METHODS;

/// A use of something that may differ from cell to cell in ways that no proof can follow.
#[derive(Clone, Copy)]
pub(super) enum DataUse {
    Variable,
    Indexed(usize),
    Borrowed(usize),
}

/// How many uses of data, and how many uneven operations, had been translated at some point.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize, usize);

impl Translator {
    pub(super) fn mark(&self) -> Mark {
        Mark(self.data_uses.len(), self.uneven_operations)
    }

    /// Notes that the variables from number `first` on get their value from what was translated since `mark`.
    pub(super) fn note_definition(&mut self, first: usize, mark: Mark) {
        if self.data_uses.len() == mark.0 {
            self.steady.extend(first..self.scope.locals_made);
        }
        if self.uneven_operations > mark.1 {
            self.uneven.extend(first..self.scope.locals_made);
        }
    }

    pub(super) fn note_variable(&mut self, local: usize) {
        let is_steady = self.steady.contains(&local) && !self.scope.is_mutable(local);
        if !is_steady && Some(local) != self.scope.own_index {
            self.data_uses.push(DataUse::Variable);
        }
        self.uneven_operations += usize::from(self.uneven.contains(&local));
    }

    pub(super) fn note_operation(&mut self, expr: &Expr) {
        self.uneven_operations += usize::from(match expr {
            Expr::Binary(binary) => {
                !matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_))
            }
            Expr::MethodCall(call) => !INDEX_METHODS.iter().any(|name| call.method == name),
            _ => matches!(expr, Expr::If(_) | Expr::Match(_)),
        });
    }

    /// Notes an index, which was translated from `mark` on, into what was translated from `whole` on.
    pub(super) fn note_index(&mut self, whole: Mark, mark: Mark) {
        if let Some(&DataUse::Indexed(array)) = self.data_uses[..mark.0].get(whole.0) {
            self.captures[array].may_stray |= self.data_uses.len() > mark.0;
            self.captures[array].is_uneven |= self.uneven_operations > mark.1;
        }
    }

    /// A function may index an array that it is lent by any data among its other arguments.
    pub(super) fn as_arguments(
        &mut self,
        translate: impl FnOnce(&mut Self) -> Result<Vec<TokenStream>>,
    ) -> Result<Vec<TokenStream>> {
        let mark = self.data_uses.len();
        let arguments = translate(self)?;
        for used in &self.data_uses[mark..] {
            if let DataUse::Borrowed(array) = used {
                self.captures[*array].may_stray |= self.data_uses.len() > mark + 1;
            }
        }
        Ok(arguments)
    }
}

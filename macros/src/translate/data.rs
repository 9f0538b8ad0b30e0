//! Finds the arrays whose index may depend on data. Only speed rests on this.

use proc_macro2::TokenStream;
use syn::Result;

use super::Translator;

/// A use of something that may differ from cell to cell in ways that no proof can follow.
#[derive(Clone, Copy)]
pub(super) enum DataUse {
    Variable,
    Indexed(usize),
    Borrowed(usize),
}

impl Translator {
    /// Takes the variables from number `first` on to be free of data, if none was used since `mark`.
    pub(super) fn note_steady(&mut self, first: usize, mark: usize) {
        if self.data_uses.len() == mark {
            self.steady.extend(first..self.scope.locals_made);
        }
    }

    pub(super) fn note_variable(&mut self, local: usize) {
        let is_steady = self.steady.contains(&local) && !self.scope.is_mutable(local);
        if !is_steady && Some(local) != self.scope.own_index {
            self.data_uses.push(DataUse::Variable);
        }
    }

    /// Notes an index, which was translated from `mark` on, into what was translated from `whole` on.
    pub(super) fn note_index(&mut self, whole: usize, mark: usize) {
        if let Some(&DataUse::Indexed(array)) = self.data_uses[..mark].get(whole) {
            self.captures[array].may_stray |= self.data_uses.len() > mark;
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

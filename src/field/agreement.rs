//! The checks with which collective calls on several layouts begin.

use std::fmt;

use super::{Field, Layout};
use crate::error::{Result, bail};

impl<const D: usize> Layout<D> {
    /// [`Communicator::agree_on`](crate::Communicator::agree_on), among this layout's ranks.
    pub(crate) fn agree_on<T>(&self, call: fmt::Arguments, checked: Result<T>) -> Result<T> {
        self.context().communicator().agree_on(call, checked)
    }

    /// Checks that messages can pass between this layout's ranks and those of `other`.
    pub(crate) fn check_same_ranks<const E: usize>(&self, other: &Layout<E>) -> Result<()> {
        if !self.context().communicator().is_same(other.context().communicator()) {
            bail!(
                InvalidInput,
                "two layouts have different communicators: {self:?}, and {other:?}; make both \
                 contexts from one communicator"
            );
        }
        Ok(())
    }
}

impl<T, const D: usize> Field<T, D> {
    /// What is the same on all ranks, in words.
    pub(super) fn description(&self) -> impl fmt::Display {
        let (element, layout) = (std::any::type_name::<T>(), self.storage.layout.description());
        fmt::from_fn(move |f| write!(f, "a field of {element} on {layout}"))
    }
}

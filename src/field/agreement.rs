//! The signatures and the checks with which collective calls begin.

use std::any::type_name;
use std::fmt;

use super::{Field, Layout};
use crate::comm::{Collective, Signature};
use crate::error::{Result, bail};

impl<const D: usize> Layout<D> {
    /// [`Communicator::agree_on`](crate::Communicator::agree_on), among this layout's ranks.
    pub(crate) fn agree_on<T>(&self, call: fmt::Arguments, checked: Result<T>) -> Result<T> {
        self.context().communicator().agree_on(call, checked)
    }

    /// [`Communicator::begin`](crate::Communicator::begin), among this layout's ranks.
    pub(crate) fn begin(&self, describe: &dyn Fn(&mut Signature)) -> Collective {
        self.context().communicator().begin(describe)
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
    /// A new field, which other ranks and errors then know by the caller's line.
    #[track_caller]
    pub(crate) fn made_by_caller(mut self) -> Self {
        let layout = &self.storage.layout;
        let ranks = layout.context().communicator();
        self.storage.identity = ranks.identify(type_name::<T>(), &layout.domain().shape());
        self
    }

    /// Begins the collective call `what` on this field alone.
    pub(crate) fn begin(&self, what: &str) -> Collective {
        self.storage.layout.begin(&|call| self.sign(" of a field", call.say(what)))
    }

    /// Adds it to the signature of a collective call, after these `words`.
    pub(crate) fn sign(&self, words: &str, call: &mut Signature) {
        self.storage.sign(words, call);
    }

    /// What is the same on all ranks, in words.
    pub(super) fn description(&self) -> impl fmt::Display {
        let (element, layout) = (type_name::<T>(), self.storage.layout.description());
        fmt::from_fn(move |f| write!(f, "a field of {element} on {layout}"))
    }
}

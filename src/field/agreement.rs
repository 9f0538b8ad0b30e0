//! The signatures and the checks with which collective calls begin.

use std::any::type_name;
use std::fmt;

use super::Field;
use super::storage::Storage;
use super::wide_layout::WideLayout;
use crate::comm::{Collective, Identity, Signature};
use crate::error::{Result, bail};

impl WideLayout {
    /// [`Communicator::agree_on`](crate::Communicator::agree_on), among this layout's ranks.
    pub(crate) fn agree_on<T>(&self, call: fmt::Arguments, checked: Result<T>) -> Result<T> {
        self.context().communicator().agree_on(call, checked)
    }

    /// [`Communicator::begin`](crate::Communicator::begin), among this layout's ranks.
    pub(crate) fn begin(&self, describe: &dyn Fn(&mut Signature)) -> Collective {
        self.context().communicator().begin(describe)
    }

    /// Checks that messages can pass between this layout's ranks and those of `other`.
    pub(crate) fn check_same_ranks(&self, other: &Self) -> Result<()> {
        if !self.context().communicator().is_same(other.context().communicator()) {
            bail!(
                InvalidInput,
                "two layouts have different communicators: {self:?}, and {other:?}; make both \
                 contexts from one communicator"
            );
        }
        Ok(())
    }

    /// The identity of new data on it, whose elements have the type of this name.
    #[track_caller]
    pub(crate) fn identify(&self, element: &'static str) -> Identity {
        self.context().communicator().identify(element, &self.domain().shape()[self.axes()])
    }
}

impl Storage {
    /// Adds it to the signature of a collective call, which has this `name` for it.
    pub(crate) fn sign(&self, name: &str, call: &mut Signature) {
        call.remark(name).data(&self.identity).include(self.walls.hash).time(self.walls.time);
    }

    /// Begins the collective call `what` on this field alone.
    pub(crate) fn begin(&self, what: &str) -> Collective {
        self.layout.begin(&|call| self.sign(" of a field", call.say(what)))
    }

    /// What is the same on all ranks, in words.
    pub(super) fn description(&self) -> String {
        format!("a field of {} on {}", self.element, self.layout.description())
    }
}

impl<T, const D: usize> Field<T, D> {
    /// A new field, which other ranks and errors then know by the caller's line.
    #[track_caller]
    pub(crate) fn made_by_caller(mut self) -> Self {
        self.storage.identity = self.storage.layout.identify(type_name::<T>());
        self
    }
}

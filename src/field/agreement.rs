//! The checks with which collective calls on several layouts begin.

use std::fmt;

use super::{Field, Layout};
use crate::error::{Result, bail};

impl<const D: usize> Layout<D> {
    /// Gives `checked` if all ranks describe the same `call` and none has an error, and else the
    /// same error on all of them. Collective.
    pub(crate) fn agree_on<T>(&self, call: fmt::Arguments, checked: Result<T>) -> Result<T> {
        let (ranks, own) = (self.context().communicator(), call.to_string());
        let first = ranks.broadcast(0, own.clone().into_bytes())?;
        ranks.agree(check_same_call(&own, &first, ranks.rank()).and(checked))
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

fn check_same_call(own: &str, first: &[u8], rank: usize) -> Result<()> {
    if own.as_bytes() != first {
        let first = String::from_utf8_lossy(first);
        bail!(
            InvalidInput,
            "all ranks must give the same arguments, but rank 0 {first}, while rank {rank} {own}"
        );
    }
    Ok(())
}

impl<T, const D: usize> Field<T, D> {
    /// What is the same on all ranks, in words.
    pub(super) fn description(&self) -> impl fmt::Display {
        let (element, layout) = (std::any::type_name::<T>(), self.storage.layout.description());
        fmt::from_fn(move |f| write!(f, "a field of {element} on {layout}"))
    }
}

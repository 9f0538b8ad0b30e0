//! A reduction whose result is read later, so that the host need not wait for it.

use super::stencil::prepare;
use crate::comm::Communicator;
use crate::dispatch::capture::kernel::Kernel;
use crate::dispatch::capture::reduce::Reducer;
use crate::dispatch::capture::reduce::erased::{ErasedReducer, OwnedReducer, Reducing, owned};
use crate::dispatch::launch::backend::reduction::UnreadState;
use crate::error::{Result, debug_by_name};
use crate::kernel::value::Value;

/// Like [`stencil_reduce`](crate::stencil_reduce), but it does not wait for a GPU or for the other
/// ranks' results. Collective.
///
/// The result comes to the host with whatever is next read from the device. So a step that measures
/// several things, or needs a measure only in the next step, waits once.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(2).try_run(|context| {
///     let mut u = Field::from_fn(&Layout::builder([5]).build(context)?, |i| i[0])?;
///     let before = stencil_reduce_later("total", Sum, kernel!(|i| u[i]))?;
///     stencil("square", kernel!(|i| u[i] *= u[i]))?;
///     assert_eq!((u.sum()?, before.finish()?), (30, 10));
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// As for [`stencil`](crate::stencil).
pub fn stencil_reduce_later<T: Value, R: Reducer<T, D> + Send + 'static, const D: usize>(
    label: &str,
    reducer: R,
    kernel: impl Kernel<D, Output = T>,
) -> Result<PendingReduction<R::Output>> {
    let launched = Launched::new(label, D, Reducing::of(&kernel, &reducer))?;
    Ok(PendingReduction { launched, reducer: owned(reducer) })
}

/// What [`stencil_reduce_later`] has launched. It borrows nothing.
#[must_use = "`finish` gives the result"]
pub struct PendingReduction<Output> {
    launched: Launched,
    reducer: Box<dyn OwnedReducer<Output>>,
}

debug_by_name!([Output] PendingReduction<Output>);

impl<Output> PendingReduction<Output> {
    /// The result over all ranks. Collective. It waits for a GPU only if nothing has been read from
    /// that since the launch.
    ///
    /// # Errors
    /// If a kernel has failed before the result came to the host, or if the device or another rank has.
    pub fn finish(self) -> Result<Output> {
        Ok(self.reducer.finish(&self.launched.state_of_all(&*self.reducer)?))
    }
}

struct Launched {
    label: String,
    /// It tells this from others with the same label.
    history: u64,
    state: UnreadState,
    ranks: Communicator,
}

impl Launched {
    fn new(label: &str, dimensions: usize, work: Reducing) -> Result<Self> {
        let (sweep, halo) = prepare(label, dimensions, work.kernel())?;
        let _call = sweep.begin("stencil_reduce_later ", &|call| work.reducer().sign(call));
        let state = sweep.run_reducing(halo, work)?.for_later();
        let ranks = sweep.layout.context().communicator().clone();
        Ok(Self { label: label.into(), history: ranks.history(), state, ranks })
    }

    fn state_of_all(self, reducer: &dyn ErasedReducer) -> Result<Vec<u64>> {
        let Self { label, history, state, ranks } = self;
        let _call = ranks.begin(&|call| {
            reducer.sign(call.say("the end of the reduction ").label(&label).include(history))
        });
        state.of_all(reducer, &ranks)
    }
}

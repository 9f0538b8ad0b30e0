//! A reduction whose result is read later, so that the host need not wait for it.

use std::sync::{Arc, Mutex};

use super::stencil::prepare;
use crate::comm::{Communicator, Contribution, Deferred};
use crate::dispatch::capture::kernel::Kernel;
use crate::dispatch::capture::reduce::Reducer;
use crate::dispatch::capture::reduce::erased::{ErasedReducer, OwnedReducer, Reducing, owned};
use crate::dispatch::launch::backend::reduction::{UnreadState, joined_states};
use crate::error::{Result, debug_by_name, lock};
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
    let (state, ranks) = launch(label, D, Reducing::of(&kernel, &reducer))?;
    let reducer = owned(reducer);
    Ok(PendingReduction { launched: Launched::new(label, state, &ranks, reducer.clone()), reducer })
}

/// What [`stencil_reduce_later`] has launched. It borrows nothing.
#[must_use = "`finish` gives the result"]
pub struct PendingReduction<Output> {
    launched: Launched,
    reducer: Arc<dyn OwnedReducer<Output>>,
}

debug_by_name!([Output] PendingReduction<Output>);

impl<Output> PendingReduction<Output> {
    /// The result over all ranks. Collective. It waits for a GPU only if nothing has been read from
    /// that since the launch, and for the other ranks only if no loop over particles has run since.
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
    deferred: Deferred,
}

fn launch(label: &str, dimensions: usize, work: Reducing) -> Result<(UnreadState, Communicator)> {
    let (sweep, halo) = prepare(label, dimensions, work.kernel())?;
    let _call = sweep.begin("stencil_reduce_later ", &|call| work.reducer().sign(call));
    let state = sweep.run_reducing(halo, work)?.for_later();
    Ok((state, sweep.layout.context().communicator().clone()))
}

impl Launched {
    fn new(
        label: &str,
        state: UnreadState,
        ranks: &Communicator,
        reducer: Arc<dyn ErasedReducer + Send>,
    ) -> Self {
        let deferred = ranks.defer(Box::new(OwnState { state: Mutex::new(Some(state)), reducer }));
        Self { label: label.into(), history: ranks.history(), deferred }
    }

    fn state_of_all(self, reducer: &dyn ErasedReducer) -> Result<Vec<u64>> {
        let Self { label, history, deferred } = self;
        let _call = deferred.ranks().begin(&|call| {
            reducer.sign(call.say("the end of the reduction ").label(&label).include(history))
        });
        Ok(bytemuck::pod_collect_to_vec(&deferred.finish()?))
    }
}

struct OwnState {
    state: Mutex<Option<UnreadState>>,
    reducer: Arc<dyn ErasedReducer + Send>,
}

impl Contribution for OwnState {
    fn value(&self) -> Result<Vec<u8>> {
        let state = lock(&self.state).take().expect("it is asked for once");
        Ok(bytemuck::pod_collect_to_vec(&state.read()?))
    }

    fn join(&self, left: &[u8], right: &[u8]) -> Vec<u8> {
        joined_states(&*self.reducer, left, right)
    }
}

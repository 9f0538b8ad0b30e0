//! A reduction in progress.

use std::sync::Arc;

use super::Backend;
use crate::comm::Communicator;
use crate::dispatch::capture::reduce::erased::{ErasedReducer, Reducing};
use crate::dispatch::cpu;
use crate::dispatch::gpu::reduce::GpuReduction;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::error::Result;

/// A reduction over one or more ranges. On a GPU its state stays there until it is asked for.
pub(crate) struct Reduction<'a> {
    pub(super) work: Reducing<'a>,
    pub(super) state: Vec<u64>,
    on_gpu: Option<GpuReduction>,
}

impl<'a> Reduction<'a> {
    pub(crate) fn new(work: Reducing<'a>) -> Self {
        Self { work, state: work.reducer().empty_state(), on_gpu: None }
    }

    pub(crate) fn reducer(&self) -> &'a dyn ErasedReducer {
        self.work.reducer()
    }

    pub(super) fn is_for(&self, launch: &Launch) -> bool {
        launch.code.is(&self.work.kernel().code)
    }

    /// Runs a launch of its kernel over a part of the admitted range.
    pub(crate) fn add(&mut self, launch: &Launch, range: &Range) -> Result<()> {
        assert!(self.is_for(launch));
        if range.len() == 0 {
            return Ok(());
        }
        launch.report_cells(range.len());
        launch.issue(&mut || match Backend::of(&launch.device) {
            // SAFETY: the reducer takes this kernel's values.
            Backend::Cpu => cpu::whole_cells::for_sweep(launch, range, &mut |launch| unsafe {
                cpu::range::reduce(launch, range, self.work.reducer(), &mut self.state)
            }),
            Backend::Gpu(gpu) => self.on(gpu)?.add(launch, range),
        })
    }

    pub(super) fn on(&mut self, gpu: &Arc<Gpu>) -> Result<&mut GpuReduction> {
        if self.on_gpu.is_none() {
            let mut leaves = Vec::new();
            self.work.reducer().describe(&mut leaves);
            self.on_gpu = Some(GpuReduction::new(gpu, leaves, self.state.len())?);
        }
        Ok(self.on_gpu.as_mut().expect("it has just been made"))
    }

    /// Writes the result to the launch's output, as the words that `finish` makes of a state.
    pub(crate) fn deliver(
        mut self,
        launch: &Launch,
        finish: &dyn Fn(&[u64]) -> Vec<u64>,
    ) -> Result<()> {
        if let Backend::Gpu(gpu) = Backend::of(&launch.device) {
            return launch.issue(&mut || self.on(gpu)?.deliver(launch));
        }
        let words = finish(&self.state);
        let output = launch.output();
        assert_eq!(output.geometry.length(), words.len());
        let target = output.host_pointer().unwrap_or_default().cast::<u64>();
        // SAFETY: the output has so many words, and is borrowed exclusively.
        unsafe { target.copy_from_nonoverlapping(words.as_ptr(), words.len()) };
        Ok(())
    }

    pub(crate) fn into_state(self) -> Result<Vec<u64>> {
        self.unread().read()
    }

    /// The state over all ranks, which each of them gets. Collective.
    pub(crate) fn into_state_of_all(self, ranks: &Communicator) -> Result<Vec<u64>> {
        let reducer = self.work.reducer();
        let state = bytemuck::pod_collect_to_vec(&self.into_state()?);
        let total = ranks.all_reduce_bytes(state, |a, b| joined_states(reducer, a, b))?;
        Ok(bytemuck::pod_collect_to_vec(&total))
    }

    /// Lets a GPU's state come to the host with the next read of anything.
    pub(crate) fn for_later(mut self) -> UnreadState {
        self.on_gpu.iter_mut().for_each(GpuReduction::expect_a_read);
        self.unread()
    }

    fn unread(self) -> UnreadState {
        UnreadState { on_host: self.state, on_gpu: self.on_gpu }
    }
}

/// This rank's state of a reduction that has been launched.
pub(crate) struct UnreadState {
    on_host: Vec<u64>,
    on_gpu: Option<GpuReduction>,
}

impl UnreadState {
    pub(crate) fn read(self) -> Result<Vec<u64>> {
        self.on_gpu.map_or(Ok(self.on_host), GpuReduction::read)
    }
}

/// Joins the states of lower and of higher ranks, as messages have them.
pub(crate) fn joined_states(reducer: &dyn ErasedReducer, left: &[u8], right: &[u8]) -> Vec<u8> {
    let [mut state, other] = [left, right].map(bytemuck::pod_collect_to_vec::<u8, u64>);
    reducer.merge(&mut state, &other);
    bytemuck::pod_collect_to_vec(&state)
}

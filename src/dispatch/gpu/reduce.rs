//! `parallel_reduce` on a GPU: each group reduces its share, then one group joins the shares.

use std::sync::Arc;

use super::bind::{Extras, GpuLaunch, dispatch_plain};
use super::pipeline::{Variant, pipeline_for};
use super::wgsl::{self, DIGIT_WORDS, ITEMS_PER_THREAD, REDUCING_GROUPS};
use crate::dispatch::capture::arguments::Place;
use crate::dispatch::capture::reduce::superaccumulator;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::memory::gpu::queue::GpuWorkspace;
use crate::dispatch::memory::gpu::read::DeferredRead;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::error::{Result, lock};
use crate::kernel::leaf::Leaf;

/// A kernel cheaper than this runs for several indices at once, to keep enough loads in flight.
const UNROLLED_BELOW_COST: usize = 100;
const UNROLLED: usize = 4;

/// A group's end costs as much as many turns of such a kernel. So a thread takes at least so many
/// indices, once there are groups enough to keep a large GPU's memory busy.
const LEAST_TURNS: usize = 16;
const ENOUGH_GROUPS: usize = 256;

pub(crate) struct GpuReduction {
    gpu: Arc<Gpu>,
    leaves: Vec<Leaf>,
    words: usize,
    state: GpuMemory,
    has_begun: bool,
    deferred: Option<Arc<DeferredRead>>,
}

impl GpuReduction {
    pub(crate) fn new(gpu: &Arc<Gpu>, leaves: Vec<Leaf>, words: usize) -> Result<Self> {
        let state = lock(&gpu.queue).take_state(8 * words as u64)?;
        Ok(Self { gpu: Arc::clone(gpu), leaves, words, state, has_begun: false, deferred: None })
    }

    pub(crate) fn add(&mut self, launch: &Launch, range: &Range) -> Result<()> {
        let gpu = Arc::clone(&self.gpu);
        let leaves = &self.leaves;
        let placed = GpuLaunch::new(&gpu, launch, range, None)?;

        let is_cheap = placed.typed.cost < UNROLLED_BELOW_COST && launch.frame.team.is_none();
        let unrolled = if is_cheap { UNROLLED } else { 1 };
        let results = &placed.typed.program.results;
        let shares = placed.pipeline("reduce", leaves, |shader| {
            wgsl::write_shares(shader, results, leaves, unrolled)
        })?;
        let running = REDUCING_GROUPS.min(placed.most_running);
        for grid in placed.cover(range, running * ITEMS_PER_THREAD, None) {
            let worthwhile = match is_cheap {
                false => usize::MAX,
                true => (grid.groups / LEAST_TURNS).max(ENOUGH_GROUPS),
            };
            let groups = grid.groups.div_ceil(unrolled).min(running).min(worthwhile);
            self.add_shares(launch.label, groups, |extras| {
                placed.dispatch(&shares, &grid, groups, &extras)
            })?;
        }
        placed.finish()
    }

    pub(super) fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// Joins the shares of so many `groups`, which `first_stage` dispatches with these extras.
    pub(super) fn add_shares(
        &mut self,
        label: &str,
        groups: usize,
        first_stage: impl FnOnce(Extras) -> Result<()>,
    ) -> Result<()> {
        let gpu = &self.gpu;
        let leaves = &self.leaves;
        let join = (!gpu.limits().has_device_fence).then(|| {
            let variant = Variant { purpose: "join", leaves: leaves.into(), ..Variant::default() };
            pipeline_for(gpu, label, None, variant, |shader| wgsl::write_join(shader, leaves))
        });
        let join = join.transpose()?;

        // The workspaces are shared, so no other thread may come between the two dispatches.
        let _turn = lock(&gpu.workspace_turn);
        let mut queue = lock(&gpu.queue);
        let bytes = 8 * groups.max(REDUCING_GROUPS) * wgsl::joined_words(leaves);
        let partials = queue.workspace(GpuWorkspace::Partials, bytes)?;
        let digits = queue.workspace(GpuWorkspace::Digits, 4 * DIGIT_WORDS * leaves.len())?;
        let arrivals = queue.workspace(GpuWorkspace::Arrivals, 4)?;
        drop(queue);
        let buffers = &[&partials, &digits, &self.state, &arrivals];
        let extras = Extras { buffers, words: &[groups as u64], has_begun: self.has_begun };
        first_stage(extras)?;
        join.iter().try_for_each(|join| dispatch_plain(gpu, join, 1, 0, &extras))?;
        self.has_begun = true;
        self.deferred = None;
        Ok(())
    }

    /// Lets the state come along with the next read of anything, which saves a wait.
    pub(crate) fn expect_a_read(&mut self) {
        self.deferred = Some(lock(&self.gpu.queue).defer_read(&self.state, self.words));
    }

    pub(crate) fn read(self) -> Result<Vec<u64>> {
        match self.deferred.as_ref().and_then(|deferred| deferred.arrived.get()) {
            Some(words) => words.clone(),
            None => lock(&self.gpu.queue).read_words(&self.state, self.words),
        }
    }

    /// Writes the result to the launch's output, without the host waiting.
    pub(crate) fn deliver(&mut self, launch: &Launch) -> Result<()> {
        let Place::Device(result) = launch.output().place else {
            unreachable!("the launch has checked that its arrays are on its device")
        };
        let gpu = &self.gpu;
        let leaves = &self.leaves;
        if !self.has_begun {
            let identity = |leaf: &Leaf| match leaf {
                Leaf::Joined { identity, .. } => identity.clone(),
                Leaf::Exact(_) => vec![0; superaccumulator::WORDS],
            };
            let state: Vec<_> = leaves.iter().flat_map(identity).collect();
            lock(&gpu.queue).write(&self.state, &[bytemuck::cast_slice(&state)])?;
        }
        let variant = Variant { purpose: "deliver", leaves: leaves.into(), ..Variant::default() };
        let deliver = pipeline_for(gpu, launch.label, None, variant, |shader| {
            wgsl::write_deliver(shader, leaves);
            Ok(())
        })?;
        dispatch_plain(
            gpu,
            &deliver,
            1,
            0,
            &Extras::of(&[&self.state, &result.on_gpu().memory], &[]),
        )
    }
}

impl Drop for GpuReduction {
    fn drop(&mut self) {
        lock(&self.gpu.queue).keep_state(self.state.clone());
    }
}

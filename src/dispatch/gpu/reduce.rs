//! `parallel_reduce` on a GPU: each group reduces its share, then one group joins the shares.

use std::sync::Arc;

use wgpu::Buffer;

use super::bind::{Extras, Resident};
use super::grid::Grid;
use super::pipeline::Variant;
use super::queue::{STORAGE, Workspace, new_buffer};
use super::wgsl::{self, DIGIT_WORDS, ITEMS_PER_THREAD, REDUCING_GROUPS};
use super::{Gpu, Shared};
use crate::dispatch::launch::{Launch, Range};
use crate::dispatch::reduce::Leaf;
use crate::error::{Result, lock};

/// A kernel cheaper than this runs for several indices at once, to keep enough loads in flight.
const UNROLLED_BELOW_COST: usize = 100;

pub(crate) struct GpuReduction {
    gpu: Shared,
    leaves: Vec<Leaf>,
    words: usize,
    state: Buffer,
    has_begun: bool,
}

impl GpuReduction {
    pub(crate) fn new(gpu: &Arc<Gpu>, leaves: Vec<Leaf>, words: usize) -> Result<Self> {
        let spare =
            lock(&gpu.queue).spare_states.pop().filter(|spare| spare.size() >= 8 * words as u64);
        let state =
            spare.unwrap_or_else(|| new_buffer(&gpu.device, (8 * words).max(4096), STORAGE));
        Ok(Self { gpu: Arc::clone(gpu), leaves, words, state, has_begun: false })
    }

    pub(crate) fn add(&mut self, launch: &Launch, range: &Range) -> Result<()> {
        let (gpu, leaves) = (&self.gpu, &self.leaves);
        let resident = Resident::new(gpu, launch)?;
        let tune = crate::dispatch::cpu::tune;
        let unrolled = if resident.typed.cost < UNROLLED_BELOW_COST { tune("HF_K", 4) } else { 1 };
        let results = &resident.typed.program.results;
        let shares = resident.pipeline("reduce", range, leaves, |shader| {
            wgsl::write_shares(shader, results, leaves, unrolled)
        })?;
        let variant = Variant { purpose: "join", leaves: leaves.clone(), ..Variant::default() };
        let join =
            gpu.pipeline(launch.label, None, variant, |shader| wgsl::write_join(shader, leaves))?;

        // The workspaces are shared, so no other thread may come between the two dispatches.
        let _turn = lock(&gpu.workspace_turn);
        let (partials, digits) = {
            let mut queue = lock(&gpu.queue);
            let partials = queue
                .workspace(Workspace::Partials, 8 * REDUCING_GROUPS * wgsl::joined_words(leaves));
            (partials, queue.workspace(Workspace::Digits, 4 * DIGIT_WORDS * leaves.len()))
        };
        let buffers = [&partials, &digits, &self.state];
        for grid in Grid::cover(range, tune("HF_G", REDUCING_GROUPS) * ITEMS_PER_THREAD) {
            let groups = grid.groups().div_ceil(unrolled).min(tune("HF_G", REDUCING_GROUPS));
            let words = [grid.groups() as u64, groups as u64, self.has_begun.into()];
            let extras = Extras { buffers: &buffers, words: &words };
            resident.dispatch(&shares, &grid, groups, &extras)?;
            gpu.dispatch_plain(&join, 1, 0, &extras);
            self.has_begun = true;
        }
        resident.finish()
    }

    pub(crate) fn read(self) -> Result<Vec<u64>> {
        let mut state = Vec::new();
        lock(&self.gpu.queue).read(&self.state, 8 * self.words, |bytes| {
            state = bytemuck::pod_collect_to_vec(bytes)
        })?;
        Ok(state)
    }
}

impl Drop for GpuReduction {
    fn drop(&mut self) {
        lock(&self.gpu.queue).spare_states.push(self.state.clone());
    }
}

//! Scans on a GPU: each group's total, a scan of the totals, then each group from its own start.
//!
//! A single pass would have groups wait for each other, which not every GPU lets them do.

use std::sync::{Arc, MutexGuard};

use super::bind::{Extras, GpuLaunch, dispatch_plain};
use super::grid::{GroupGrid, MOST_GROUPS, Mapping};
use super::pipeline::{Pipeline, Variant, pipeline_for};
use super::wgsl::{self, Binding, ScanSink};
use crate::dispatch::capture::reduce::combiner::{Combine, Sum};
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::memory::gpu::queue::{GpuWorkspace, Queue};
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::scan::Scan;
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::error::{Result, bail, lock};
use crate::kernel::leaf::Leaf;

/// Few enough for one group to scan their totals quickly.
const MOST_GROUPS_RUNNING: usize = 8192;

/// A scan whose groups know where they start.
struct Started<'a> {
    placed: GpuLaunch<'a>,
    leaves: &'a [Leaf],
    grid: GroupGrid,
    groups: usize,
    tiles_per_group: usize,
    /// The total, and after it the start of each group.
    partials: GpuMemory,
    turn: MutexGuard<'a, ()>,
}

impl<'a> Started<'a> {
    fn new(
        gpu: &'a Arc<Gpu>,
        launch: &'a Launch,
        leaves: &'a [Leaf],
        counts: bool,
    ) -> Result<Self> {
        let range = &launch.frame.range;
        let mapping = Mapping::Items(GROUP_THREADS);
        if range.len() > u32::MAX as usize {
            bail!(
                Unsupported,
                "kernel `{}` scans {} indices, but a GPU scans fewer than 2^32",
                launch.label,
                range.len()
            );
        }
        let placed = GpuLaunch::new(gpu, launch, range, Some(mapping))?;
        let grid = GroupGrid::cover(range, mapping, MOST_GROUPS, None).swap_remove(0);
        let tiles = grid.groups.div_ceil(wgsl::items_per_thread(leaves));
        let tiles_per_group = tiles.div_ceil(MOST_GROUPS_RUNNING);
        let groups = tiles.div_ceil(tiles_per_group);
        let turn = lock(&gpu.workspace_turn);
        let partials = lock(&gpu.queue)
            .workspace(GpuWorkspace::Partials, 8 * wgsl::joined_words(leaves) * (groups + 1))?;
        let started = Self { placed, leaves, grid, groups, tiles_per_group, partials, turn };
        started
            .pass(if counts { ScanSink::Counts } else { ScanSink::Totals }, &started.partials)?;
        let variant =
            Variant { purpose: "scan of totals", leaves: leaves.into(), ..Variant::default() };
        let middle = pipeline_for(gpu, launch.label, None, variant, |shader| {
            wgsl::write_scan_of_totals(shader, leaves, gpu.limits().largest_group)
        })?;
        dispatch_plain(gpu, &middle, 1, 0, &Extras::of(&[&started.partials], &[groups as u64]))?;
        Ok(started)
    }

    fn pipeline(&self, sink: ScanSink) -> Result<Arc<Pipeline>> {
        let GpuLaunch { launch, typed, .. } = self.placed;
        let output = launch.arrays().last().map(|output| (launch.arrays().len() - 1, output.ty));
        let write = |shader: &mut _| {
            wgsl::write_scan(shader, &typed.program.results, self.leaves, sink, output)
        };
        self.placed.pipeline(sink.name(), self.leaves, write)
    }

    fn pass(&self, sink: ScanSink, kept: &GpuMemory) -> Result<()> {
        let pipeline = self.pipeline(sink)?;
        self.record(&mut lock(&self.placed.gpu.queue), &pipeline, kept)
    }

    fn record(&self, queue: &mut Queue, pipeline: &Pipeline, kept: &GpuMemory) -> Result<()> {
        let (buffers, words) = ([&self.partials, kept], [self.tiles_per_group as u64]);
        let extras = Extras::of(&buffers, &words);
        self.placed.record(queue, pipeline, &self.grid, self.groups, &extras)
    }

    fn total(&self) -> Result<Vec<u64>> {
        lock(&self.placed.gpu.queue).read_words(&self.partials, wgsl::joined_words(self.leaves))
    }
}

/// Writes the prefixes to the launch's output, and returns the words of the total if it `wants_total`.
pub(crate) fn scan(
    gpu: &Arc<Gpu>,
    launch: &Launch,
    leaves: &[Leaf],
    kind: Scan,
    wants_total: bool,
) -> Result<Option<Vec<u64>>> {
    let started = Started::new(gpu, launch, leaves, false)?;
    let prefixes = started.pipeline(ScanSink::Prefixes(kind))?;
    let mut total = None;
    let last_pass = |queue: &mut Queue| started.record(queue, &prefixes, &started.partials);
    if !wants_total || prefixes.bindings.contains(&Binding::Fault) {
        last_pass(&mut lock(&gpu.queue))?;
        total = wants_total.then(|| started.total()).transpose()?;
    } else {
        // The total is known already, so the host need not wait for the last pass.
        let bytes = 8 * wgsl::joined_words(leaves);
        lock(&gpu.queue).read_before(&last_pass, &started.partials, bytes, &mut |words| {
            total = Some(bytemuck::pod_collect_to_vec(words))
        })?;
    }
    // Copying back needs the host's threads, one of which may be waiting for its turn.
    drop(started.turn);
    started.placed.finish().map(|()| total)
}

/// The values to keep, each of so many `bytes`, and their number.
pub(crate) fn compact(gpu: &Arc<Gpu>, launch: &Launch, bytes: usize) -> Result<(Buffer, usize)> {
    let count = Combine::<u32>::described(&Sum);
    let started = Started::new(gpu, launch, &count, true)?;
    let length = started.total()?[0] as usize;
    let kept = Buffer::zeroed(&launch.device, length.saturating_mul(bytes))?;
    started.pass(ScanSink::Kept, &kept.on_gpu().memory)?;
    Ok((kept, length))
}

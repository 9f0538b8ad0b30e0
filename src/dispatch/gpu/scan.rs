//! Scans on a GPU: each group's total, a scan of the totals, then each group from its own start.
//!
//! A single pass would have groups wait for each other, which not every GPU lets them do.

use std::sync::{Arc, MutexGuard};

use super::Gpu;
use super::bind::{Extras, Placed};
use super::grid::{Grid, MOST_GROUPS, Mapping};
use super::pipeline::{Pipeline, Variant};
use super::queue::{Queue, Workspace};
use super::stretch::Stretch;
use super::wgsl::{self, Binding, Sink};
use crate::dispatch::buffer::{self, Memory};
use crate::dispatch::frame::GROUP_THREADS;
use crate::dispatch::launch::Launch;
use crate::dispatch::reduce::Leaf;
use crate::dispatch::scan::Scan;
use crate::error::{Result, bail, lock};

/// Few enough for one group to scan their totals quickly.
const MOST_GROUPS_RUNNING: usize = 8192;

/// A scan whose groups know where they start.
struct Started<'a> {
    placed: Placed<'a>,
    leaves: &'a [Leaf],
    grid: Grid,
    groups: usize,
    tiles_per_group: usize,
    /// The total, and after it the start of each group.
    partials: Stretch,
    turn: MutexGuard<'a, ()>,
}

impl<'a> Started<'a> {
    fn new(
        gpu: &'a Arc<Gpu>,
        launch: &'a Launch,
        leaves: &'a [Leaf],
        counts: bool,
    ) -> Result<Self> {
        let (range, mapping) = (&launch.frame.range, Mapping::Items(GROUP_THREADS));
        if range.len() > u32::MAX as usize {
            bail!(
                Unsupported,
                "kernel `{}` scans {} indices, but a GPU scans fewer than 2^32",
                launch.label,
                range.len()
            );
        }
        let placed = Placed::new(gpu, launch, range, Some(mapping))?;
        let grid = Grid::cover(range, mapping, MOST_GROUPS, None).swap_remove(0);
        let tiles = grid.groups.div_ceil(wgsl::items_per_thread(leaves));
        let tiles_per_group = tiles.div_ceil(MOST_GROUPS_RUNNING);
        let (groups, turn) = (tiles.div_ceil(tiles_per_group), lock(&gpu.workspace_turn));
        let partials = lock(&gpu.queue)
            .workspace(Workspace::Partials, 8 * wgsl::joined_words(leaves) * (groups + 1))?;
        let started = Self { placed, leaves, grid, groups, tiles_per_group, partials, turn };
        started.pass(if counts { Sink::Counts } else { Sink::Totals }, &started.partials)?;
        let variant =
            Variant { purpose: "scan of totals", leaves: leaves.to_vec(), ..Variant::default() };
        let middle = gpu.pipeline(launch.label, None, variant, |shader| {
            wgsl::write_scan_of_totals(shader, leaves, gpu.largest_group())
        })?;
        gpu.dispatch_plain(
            &middle,
            1,
            0,
            &Extras { buffers: &[&started.partials], words: &[groups as u64] },
        )?;
        Ok(started)
    }

    fn pipeline(&self, sink: Sink) -> Result<Arc<Pipeline>> {
        let Placed { launch, typed, .. } = self.placed;
        let output = launch.arrays().last().map(|output| (launch.arrays().len() - 1, output.ty));
        let write = |shader: &mut _| {
            wgsl::write_scan(shader, &typed.program.results, self.leaves, sink, output)
        };
        self.placed.pipeline(sink.name(), self.leaves, write)
    }

    fn pass(&self, sink: Sink, kept: &Stretch) -> Result<()> {
        let pipeline = self.pipeline(sink)?;
        self.record(&mut lock(&self.placed.gpu.queue), &pipeline, kept)
    }

    fn record(&self, queue: &mut Queue, pipeline: &Pipeline, kept: &Stretch) -> Result<()> {
        let extras =
            Extras { buffers: &[&self.partials, kept], words: &[self.tiles_per_group as u64] };
        self.placed.record(queue, pipeline, &self.grid, self.groups, &extras)
    }

    fn total(&self) -> Result<Vec<u64>> {
        lock(&self.placed.gpu.queue).read_words(&self.partials, wgsl::joined_words(self.leaves))
    }
}

impl Gpu {
    /// Writes the prefixes to the launch's output, and returns the words of the total.
    pub(crate) fn scan(
        self: &Arc<Self>,
        launch: &Launch,
        leaves: &[Leaf],
        kind: Scan,
    ) -> Result<Vec<u64>> {
        let started = Started::new(self, launch, leaves, false)?;
        let (prefixes, mut total) = (started.pipeline(Sink::Prefixes(kind))?, Vec::new());
        let last_pass = |queue: &mut Queue| started.record(queue, &prefixes, &started.partials);
        if prefixes.bindings.contains(&Binding::Fault) {
            last_pass(&mut lock(&self.queue))?;
            total = started.total()?;
        } else {
            // The total is known already, so the host need not wait for the last pass.
            let bytes = 8 * wgsl::joined_words(leaves);
            lock(&self.queue).read_before(last_pass, &started.partials, bytes, |words| {
                total = bytemuck::pod_collect_to_vec(words)
            })?;
        }
        // Copying back needs the host's threads, one of which may be waiting for its turn.
        drop(started.turn);
        started.placed.finish().map(|()| total)
    }

    /// Counts the values to keep with `leaves`, and puts them in the buffer for that many.
    pub(crate) fn compact<'b>(
        self: &Arc<Self>,
        launch: &Launch,
        leaves: &[Leaf],
        allocate: impl FnOnce(usize) -> Result<&'b buffer::Buffer>,
    ) -> Result<()> {
        let started = Started::new(self, launch, leaves, true)?;
        match &allocate(started.total()?[0] as usize)?.memory {
            Memory::Gpu(kept) => started.pass(Sink::Kept, &kept.stretch),
            Memory::Host(_) => unreachable!("the array is on the launch's device"),
        }
    }
}

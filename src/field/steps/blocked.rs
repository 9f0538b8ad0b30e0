//! Steps in passes: the core of a rank's cells goes through all steps of a pass, tile by tile.
//!
//! The core shrinks by the kernel's reach in each step, so it needs no ghosts after the first. The
//! shell that it leaves then takes those steps one by one, with the usual messages and walls. What
//! the shell reads of the core is still there, as the step that would overwrite it stops short.

use std::sync::Arc;

use super::Steps;
use crate::dispatch::launch::backend::{TimeTiling, Workload, for_each};
use crate::error::Result;
use crate::field::halo::HaloCopies;
use crate::field::halo_fill::HaloFill;
use crate::field::sweep::Sweep;
use crate::field::wall::RowEnds;
use crate::field::wanted::Wanted;
use crate::layout::{AXES, Cells, Index, WideIndex};

pub(super) struct Blocked<'a> {
    steps: &'a Steps<'a>,
    wanted: Wanted,
    tiling: TimeTiling,
}

impl<'a> Blocked<'a> {
    /// The steps of a pass that suit this rank, if passes pay on it.
    pub(super) fn best_depth(steps: &Steps, first: &(Sweep, HaloFill)) -> Option<usize> {
        let forced = first.0.launch.device.caches.forced.map(|(depth, _)| depth);
        forced.or_else(|| workload(steps, first).best_depth())
    }

    /// For passes of at most `depth` steps, and `count` in all.
    pub(super) fn new(
        steps: &'a Steps<'a>,
        first: &(Sweep, HaloFill),
        depth: usize,
        count: usize,
    ) -> Self {
        let tiling = TimeTiling::new(workload(steps, first), count.div_ceil(count.div_ceil(depth)));
        Self { steps, wanted: first.1.part_of(steps.fields[0]), tiling }
    }

    pub(super) fn run(&self, first: (Sweep<'a>, HaloFill<'a>), count: usize) -> Result<()> {
        let Self { steps, wanted, tiling } = self;
        let (sweep, halo) = first;
        let has_row_ends = tiling.work.has_whole_rows;
        let row_ends = steps.fields.iter().filter(|_| has_row_ends);
        let row_ends =
            row_ends.map(|field| RowEnds::new(field, wanted.layers)).collect::<Result<Vec<_>>>()?;
        let innermost = self.core(tiling.depth - 1);
        let filled =
            if has_row_ends { innermost.grown_by_axis(self.along_rows()) } else { innermost };
        let copies =
            steps.fields.map(|field| Arc::new(HaloCopies::outside(field, *wanted, filled)));
        let halo_at =
            |step: usize| HaloFill::by(steps.fields[step % 2], Arc::clone(&copies[step % 2]));

        // Only the first halo holds the other fields, which do not change.
        let mut first_halo = Some(halo);
        let mut sweeps = vec![sweep];
        for start in (0..count).step_by(tiling.depth) {
            for step in start + sweeps.len()..count.min(start + tiling.depth) {
                sweeps.push(steps.prepare(step)?.0);
            }
            first_halo.take().unwrap_or_else(|| halo_at(start)).fill()?;
            sweeps.iter().for_each(Sweep::note_writes);
            let written = |step: usize, rows: Cells| {
                if let Some(ends) = row_ends.get((start + step + 1) % 2) {
                    // SAFETY: this thread has just written these rows, and their ghosts are read
                    // only where they are.
                    unsafe { ends.fill(rows) };
                }
            };
            let launches: Vec<_> = sweeps.iter().map(|sweep| &sweep.launch).collect();
            // SAFETY: the plan has checked the kernel, and taken the reach from its halo. Both
            // fields are borrowed exclusively.
            unsafe { tiling.run(&launches, &written)? };
            for (step, sweep) in sweeps.drain(..).enumerate() {
                let halo = if step == 0 { HaloFill::empty() } else { halo_at(start + step) };
                sweep.run_rest_during(self.core(step), halo, &mut for_each)?;
                sweep.finish()?;
            }
        }
        Ok(())
    }

    fn core(&self, step: usize) -> Cells {
        self.tiling.work.cells_at(step)
    }

    fn along_rows(&self) -> WideIndex {
        Index::splat(0).shifted(AXES - 1, self.wanted.layers.depth[AXES - 1])
    }
}

fn workload(steps: &Steps, (Sweep { launch, .. }, halo): &(Sweep, HaloFill)) -> Workload {
    let owned = steps.fields[0].layout.owned();
    let fields = launch.arrays().iter().filter(|array| array.field.is_some());
    let mut work = Workload {
        cells: steps.clear_cells(),
        dimensions: launch.dimensions,
        reach: halo.part_of(steps.fields[0]).layers.depth,
        has_whole_rows: false,
        bytes_per_cell: fields.map(|array| array.ty.element.bytes()).sum(),
        threads: launch.device.threads(),
        cache_bytes: launch.device.caches.near_bytes(),
    };
    if work.has_room_for_whole_rows() && steps.fields.into_iter().all(RowEnds::are_possible) {
        let last = AXES - 1;
        work.cells = work.cells.with_axis(last, owned.begin()[last], owned.end()[last]);
        (work.has_whole_rows, work.reach[last]) = (true, 0);
    }
    work
}

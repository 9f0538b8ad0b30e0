//! Steps in passes: the core of a rank's cells goes through all steps of a pass, tile by tile.
//!
//! The core shrinks by the kernel's reach in each step, so it needs no ghosts after the first. The
//! shell that it leaves then takes those steps one by one, with the usual messages and walls. What
//! the shell reads of the core is still there, as the step that would overwrite it stops short.

use std::sync::Arc;

use super::{Steps, may_reorder};
use crate::dispatch::launch::backend::{TimeTiling, Workload, for_each};
use crate::dispatch::plan::launch::Launch;
use crate::error::Result;
use crate::field::halo::HaloCopies;
use crate::field::halo_fill::HaloFill;
use crate::field::sweep::Sweep;
use crate::field::wall::RowEnds;
use crate::field::wanted::Wanted;
use crate::layout::{AXES, Cells, Index, Layers, WideIndex};

pub(super) struct Blocked<'a> {
    steps: &'a Steps<'a>,
    wanted: Wanted,
    tiling: TimeTiling,
}

impl<'a> Blocked<'a> {
    /// Collective, so that no rank runs its core while its neighbours wait in their shells.
    pub(super) fn plan(
        steps: &'a Steps<'a>,
        (sweep, halo): &(Sweep, HaloFill),
        count: usize,
    ) -> Result<Option<Self>> {
        let [u, next] = steps.fields;
        let launch = &sweep.launch;
        if count < 2 || u.layout.ghost_width() != next.layout.ghost_width() {
            return Ok(None);
        }
        let wanted = halo.part_of(u);
        let work = workload(steps, launch, wanted.layers);
        let forced = launch.device.caches.forced.map(|(depth, _)| depth);
        let wish = if may_reorder(launch, steps.fields) {
            forced.or_else(|| work.best_depth())
        } else {
            Some(1)
        };
        let ranks = u.layout.context().communicator();
        let depth = ranks.all_reduce(wish.unwrap_or(usize::MAX), usize::min)?;
        let passes = (2..usize::MAX).contains(&depth).then(|| count.div_ceil(depth));
        Ok(passes.map(|n| Self { steps, wanted, tiling: TimeTiling::new(work, count.div_ceil(n)) }))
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

fn workload(steps: &Steps, launch: &Launch, shape: Layers) -> Workload {
    let owned = steps.fields[0].layout.owned();
    let clear = steps.fields.map(|field| field.walls.clear_points(&field.layout));
    let fields = launch.arrays().iter().filter(|array| array.field.is_some());
    let mut work = Workload {
        cells: owned.intersection(&clear[0]).intersection(&clear[1]),
        dimensions: launch.dimensions,
        reach: shape.depth,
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

//! Runs one pass on the threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use super::block::Trapezoid;
use super::tiling::TimeTiling;
use crate::dispatch::capture::loops::Rows;
use crate::dispatch::cpu::range::NO_VALUES;
use crate::dispatch::cpu::sweep::slots;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::sheet::{Sheet, Walk};
use crate::error::Result;
use crate::layout::Cells;

impl TimeTiling {
    /// Runs the cells that need no ghosts but those of the first of the `steps`, of which there may
    /// be at most `depth`. It calls `written(step, cells)` before anything reads those.
    ///
    /// # Safety
    /// All steps must be of one kernel, whose reads are proved and within the workload's
    /// reach. They must alternate between two arrays, and write nothing else.
    pub(crate) unsafe fn run(
        &self,
        steps: &[&Launch],
        written: &(dyn Fn(usize, Cells) + Sync),
    ) -> Result<()> {
        assert!((1..=self.depth).contains(&steps.len()));
        let first = steps[0];
        let failure = OnceLock::new();
        let rows = &first.code.rows(false, first.device.audits_reads);
        first.issue(&mut || {
            for blocks in Trapezoid::phases(self.work.cells, self.work.reach, self.pieces) {
                first.device.host_threads().on_each_if(blocks.len() > 1, &|thread, threads| {
                    let run = || {
                        for block in blocks.iter().skip(thread).step_by(threads) {
                            // SAFETY: the blocks of a phase need only those of earlier phases.
                            unsafe { self.run_block(block, steps, rows, written) };
                        }
                    };
                    if let Err(payload) = catch_unwind(AssertUnwindSafe(run)) {
                        failure.get_or_init(|| first.explain_panic(&*payload));
                    }
                });
                failure.get().cloned().map_or(Ok(()), Err)?;
            }
            Ok(())
        })
    }

    /// # Safety
    /// As for [`Self::run`], and all that the block needs from outside must have been computed.
    unsafe fn run_block(
        &self,
        block: &Trapezoid,
        steps: &[&Launch],
        rows: &Rows,
        written: &dyn Fn(usize, Cells),
    ) {
        let reach = self.work.reach;
        let marching = self.work.marching();
        let slots: Vec<_> = steps.iter().take(2).map(|launch| slots(launch)).collect();
        let bounds: Vec<_> = (0..steps.len()).map(|step| block.at(step)).collect();
        let mut done = 0;
        for tile in block.tiles(steps.len(), reach, self.widths, marching) {
            for (step, launch) in steps.iter().enumerate() {
                let cells = tile.shifted(reach * -(step as i64)).intersection(&bounds[step]);
                if cells.is_empty() {
                    continue;
                }
                let [.., count, length] = cells.shape();
                for start in cells.sheet_corners() {
                    let sheet = Sheet {
                        start,
                        length,
                        rows: count,
                        step: 1,
                        row_step: 1,
                        masks_are_clear: false,
                        walk: Walk::Rows,
                    };
                    // SAFETY: the sheet is in the launch's range, and the tiles before it are done.
                    unsafe { rows.run(&launch.frame, &slots[step % 2], &sheet, NO_VALUES) };
                }
                written(step, cells);
                done += cells.len();
            }
        }
        steps[0].report_cells(done);
    }
}

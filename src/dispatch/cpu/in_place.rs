//! Runs one pass of a kernel that works in place.

use super::range::NO_VALUES;
use super::sweep::CpuSweep;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::order::Pass;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::sheet::{Sheet, Walk};
use crate::error::Result;
use crate::layout::{AXES, Cells, WideIndex};

const LAST: usize = AXES - 1;
const ROWS: usize = AXES - 2;

/// Along the last axis, so many lines take turns, and each hides the latency of the others. The rows of
/// more might not fit one set of the cache.
const LINES_AT_ONCE: usize = 8;

pub(crate) fn run(launch: &Launch, cells: Cells, pass: Pass) -> Result<()> {
    let range = Range::from(cells);
    let sweep = match pass {
        Pass::Lines { axis, .. } => CpuSweep::for_lines(launch, &range, axis),
        _ => CpuSweep::for_threads(launch, &range),
    };
    let rows = sweep.rows();
    sweep.run(&|part| {
        let slots = part.slots();
        // SAFETY: the loop suits the launch. The order has proved that a cell reads nothing that the pass
        // writes, but for its own line, which is in one tile and comes in order.
        let run = |sheet: Sheet| unsafe { rows.run(&launch.frame, &slots, &sheet, NO_VALUES) };
        part.tiles().for_each(|tile| sheets(tile.hull(), pass, &run));
    })
}

fn sheets(tile: Cells, pass: Pass, run: &dyn Fn(Sheet)) {
    let [.., rows, length] = tile.shape();
    let (step, row_step, walk) = (1, 1, Walk::Rows);
    let whole =
        Sheet { start: tile.begin(), length, rows, step, row_step, masks_are_clear: false, walk };
    match pass {
        Pass::Diagonals { period, colour } => tile.sheet_corners().for_each(|start| {
            let sum: i64 = start.0.iter().map(|along| along % period).sum();
            let walk = Walk::Diagonals { first: (colour - sum).rem_euclid(period) };
            run(Sheet { start, step: period, walk, ..whole });
        }),
        Pass::Blocks { period, .. } => {
            let cells = pass.starts(tile);
            let [.., rows, length] = cells.shape();
            let mut jumps = [period as usize; AXES];
            jumps[ROWS..].fill(tile.len());
            let corners = cells.hull().strided(jumps).expect("a tile has cells");
            let sheet =
                |start| Sheet { start, rows, length, step: period, row_step: period, ..whole };
            corners.iter().map(sheet).for_each(run);
        }
        Pass::Lines { axis, step } => {
            let corners = pass.starts(tile).hull().sheet_corners();
            let run_lines = |start: WideIndex| match axis {
                LAST => (0..rows).step_by(LINES_AT_ONCE).for_each(|row| {
                    let (start, rows) =
                        (start.shifted(ROWS, row as i64), LINES_AT_ONCE.min(rows - row));
                    run(Sheet { start, rows, step, walk: Walk::Columns, ..whole })
                }),
                ROWS => run(Sheet { start, row_step: step, walk: Walk::RowsInTurn, ..whole }),
                _ => (0..tile.shape()[axis] as i64).for_each(|along| {
                    run(Sheet { start: start.shifted(axis, step * along), ..whole })
                }),
            };
            corners.for_each(run_lines);
        }
    }
}

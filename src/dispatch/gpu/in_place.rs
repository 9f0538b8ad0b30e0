//! One pass of a kernel that works in place, on a GPU.

use std::sync::Arc;

use super::bind::{Extras, GpuLaunch};
use super::grid::{MOST_GROUPS, Mapping};
use super::wgsl;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::order::Pass;
use crate::error::Result;
use crate::layout::{AXES, Cells};

pub(crate) fn run(gpu: &Arc<Gpu>, launch: &Launch, cells: Cells, pass: Pass) -> Result<()> {
    let starts = pass.starts(cells);
    if starts.len() == 0 {
        return Ok(());
    }
    let mut placed = GpuLaunch::new(gpu, launch, &starts, Some(Mapping::Boxes))?;
    let own = placed.stretch;
    let (purpose, setting, stretch) = match pass {
        Pass::Diagonals { period, .. } => {
            ("diagonals", period as usize, own.with_axis(AXES - 1, 0, period))
        }
        Pass::Blocks { .. } => ("blocks", 0, own),
        Pass::Lines { axis, .. } => {
            let [begin, end] = [cells.begin(), cells.end()].map(|end| (end - starts.first())[axis]);
            ("lines", axis, own.with_axis(axis, begin, end))
        }
    };
    (placed.settings, placed.stretch) = (vec![setting], stretch);
    // Whatever this rank's cells are, so that all have one shader.
    placed.strided = !matches!(pass, Pass::Lines { .. });
    let pipeline = placed.pipeline(purpose, &[], |shader| {
        wgsl::write_pass(shader, pass);
        Ok(())
    })?;
    let has_turns = launch.dimensions > 1 && !matches!(pass, Pass::Lines { .. });
    for grid in placed.cover(&starts, MOST_GROUPS, has_turns.then_some(AXES - launch.dimensions)) {
        let words = match pass {
            Pass::Diagonals { period, colour } => {
                let sum: i64 = grid.range.first().0.iter().map(|along| along % period).sum();
                [(sum - colour).rem_euclid(period), cells.end()[AXES - 1], 0]
            }
            Pass::Blocks { .. } => [0; 3],
            Pass::Lines { axis, step } => [cells.shape()[axis] as i64, step, -1],
        };
        let words = words.map(i64::cast_unsigned);
        placed.dispatch(&pipeline, &grid, grid.groups, &Extras::of(&[], &words))?;
    }
    placed.finish()
}

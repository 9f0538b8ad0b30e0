//! `parallel_for` on a GPU.

use std::sync::Arc;

use super::bind::{Extras, GpuLaunch};
use super::grid::MOST_GROUPS;
use super::wgsl;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::error::Result;
use crate::layout::AXES;

pub(crate) fn for_each(gpu: &Arc<Gpu>, launch: &Launch, range: &Range) -> Result<()> {
    let placed = GpuLaunch::new(gpu, launch, range, None)?;
    let pipeline = placed.pipeline("for", &[], |shader| {
        wgsl::write_for(shader);
        Ok(())
    })?;
    // The next cell would find nothing of a field that is stored by component in the cache.
    let marching =
        (launch.dimensions > 1 && !launch.has_split_arrays()).then_some(AXES - launch.dimensions);
    for grid in placed.cover(range, MOST_GROUPS, marching) {
        placed.dispatch(
            &pipeline,
            &grid,
            grid.groups.min(placed.most_running),
            &Extras::default(),
        )?;
    }
    placed.finish()
}

//! `parallel_for` on a GPU.

use std::sync::Arc;

use super::Gpu;
use super::bind::{Extras, Placed};
use super::grid::MOST_GROUPS;
use super::wgsl;
use crate::dispatch::launch::{Launch, Range};
use crate::error::Result;
use crate::layout::AXES;

impl Gpu {
    pub(crate) fn for_each(self: &Arc<Self>, launch: &Launch, range: &Range) -> Result<()> {
        let placed = Placed::new(self, launch, range, None)?;
        let pipeline = placed.pipeline("for", &[], |shader| {
            wgsl::write_for(shader);
            Ok(())
        })?;
        let marching = (launch.dimensions > 1).then_some(AXES - launch.dimensions);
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
}

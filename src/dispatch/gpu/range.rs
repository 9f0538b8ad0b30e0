//! `parallel_for` on a GPU.

use std::sync::Arc;

use super::Gpu;
use super::bind::{Extras, Resident};
use super::grid::{Grid, MOST_GROUPS};
use super::wgsl;
use crate::dispatch::launch::{Launch, Range};
use crate::error::Result;

impl Gpu {
    pub(crate) fn for_each(self: &Arc<Self>, launch: &Launch, range: &Range) -> Result<()> {
        let resident = Resident::new(self, launch)?;
        let pipeline = resident.pipeline("for", range, &[], |shader| {
            wgsl::write_for(shader);
            Ok(())
        })?;
        for grid in Grid::cover(range, MOST_GROUPS) {
            resident.dispatch(&pipeline, &grid, grid.groups(), &Extras::default())?;
        }
        resident.finish()
    }
}

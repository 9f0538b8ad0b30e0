//! The raking grid of a group's threads.

use std::collections::BTreeSet;

use halofield::{ErrorKind, RakingLayout, Result};

use crate::harness::assert_error;

#[test]
fn known_layouts_have_their_known_figures() -> Result<()> {
    for (threads, figures) in [(128, (4, 32, 4, 1, 160, false)), (70, (3, 24, 1, 0, 72, true))] {
        let grid = RakingLayout::new(threads, 32, 32)?;
        let (segment, raking) = (grid.segment_length(), grid.raking_threads());
        let (degree, padding) = (grid.conflict_degree(), grid.padding());
        let found = (segment, raking, degree, padding, grid.grid_cells(), grid.needs_guards());
        assert_eq!(found, figures);
    }
    assert_error(RakingLayout::new(0, 32, 32), ErrorKind::InvalidInput, &["0 threads"]);
    Ok(())
}

#[test]
fn raking_meets_every_thread_once_and_in_order() -> Result<()> {
    for (threads, width) in (1..=300).flat_map(|threads| [4, 32, 64].map(|width| (threads, width)))
    {
        let grid = RakingLayout::new(threads, width, 32)?;
        let segment = |raker| grid.raking_offset(raker)..;
        let raked = (0..grid.raking_threads()).flat_map(|r| segment(r).take(grid.segment_length()));
        let raked: BTreeSet<_> = raked.collect();
        assert!(raked.iter().copied().take(threads).eq((0..threads).map(|t| grid.placement(t))));
        assert!(raked.last().is_some_and(|&cell| cell < grid.grid_cells()));
        assert!(grid.needs_guards() || raked.len() == threads, "{grid:?}");
    }
    Ok(())
}

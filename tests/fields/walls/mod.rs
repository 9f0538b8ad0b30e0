//! Boundary conditions, halo accumulation and several steps at once, on every back end.

mod accumulate;
mod errors;
mod ghosts;
mod state;
mod steps;

use halofield::prelude::*;

use crate::harness::Backend;

const RANK_COUNTS: [usize; 5] = [1, 2, 3, 7, 12];

/// Every message to or from a GPU waits for it.
fn rounds(backend: &Backend) -> usize {
    if backend.kind() == DeviceKind::Gpu { 2 } else { 20 }
}

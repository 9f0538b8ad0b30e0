//! Boundary conditions, halo accumulation and several steps at once, on every back end.

#![forbid(unsafe_code)]

#[macro_use]
#[allow(dead_code)]
#[path = "../conformance/harness.rs"]
mod harness;

#[path = "../support/samples.rs"]
mod samples;
#[path = "../support/steps_suite.rs"]
mod steps_suite;
#[path = "../support/wall_suite.rs"]
mod wall_suite;

mod accumulate;
mod errors;
mod ghosts;
mod state;
mod steps;

use halofield::prelude::*;
use harness::Backend;

const RANK_COUNTS: [usize; 5] = [1, 2, 3, 7, 12];

/// Every message to or from a GPU waits for it.
fn rounds(backend: &Backend) -> usize {
    if backend.kind() == DeviceKind::Gpu { 2 } else { 20 }
}

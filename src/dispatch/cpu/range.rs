//! Runs a kernel over a range, and reduces its values.

use std::sync::Mutex;

use super::sweep::{CpuSweep, SweepPart};
use super::trials::with_best_streaming;
use crate::dispatch::capture::reduce::erased::ErasedReducer;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::sheet::Sheet;
use crate::error::{Result, lock};

/// A kernel's values pass through a buffer of this size, which stays in the first-level cache.
const BUFFER_BYTES: usize = 4096;

/// Where the values of a kernel that gives none go.
pub(super) const NO_VALUES: *mut u64 = std::ptr::dangling_mut();

pub(crate) fn for_each(launch: &Launch, range: &Range) -> Result<()> {
    assert_eq!(launch.code.value_bytes(), 0);
    let mut sweep = CpuSweep::for_threads(launch, range);
    let rows = sweep.rows();
    with_best_streaming(launch, range, |streaming| {
        sweep.streaming = streaming;
        sweep.run(&|part| {
            // SAFETY: the loop suits the launch, and each sheet is in one part alone.
            part.sheets(usize::MAX, &mut |slots, sheet| unsafe {
                rows.run(&launch.frame, slots, sheet, NO_VALUES)
            });
        })
    })
}

/// Calls `take` with the kernel's values for each sheet of a part.
pub(super) fn with_values(part: &SweepPart, take: &mut dyn FnMut(*const u64, &Sheet)) {
    let launch = part.sweep.launch;
    let rows = part.sweep.rows();
    let value_bytes = launch.code.value_bytes();
    let capacity = (BUFFER_BYTES / value_bytes.max(1)).max(1).min(part.most_cells());
    let mut buffer = Box::<[u64]>::new_uninit_slice((capacity * value_bytes).div_ceil(8));
    let values = buffer.as_mut_ptr().cast();
    part.sheets(capacity, &mut |slots, sheet| {
        // SAFETY: as in `for_each`, and the buffer has room for the sheet.
        unsafe { rows.run(&launch.frame, slots, sheet, values) };
        take(values, sheet);
    });
}

/// Adds the kernel's values over `range` to `state`.
///
/// # Safety
/// The reducer must take values of their type.
pub(crate) unsafe fn reduce(
    launch: &Launch,
    range: &Range,
    reducer: &dyn ErasedReducer,
    state: &mut [u64],
) -> Result<()> {
    let sweep = CpuSweep::in_fixed_parts(launch, range);
    let states = Mutex::new(vec![Vec::new(); sweep.parts()]);
    sweep.run(&|part| {
        let mut state = reducer.empty_state();
        // SAFETY: the caller vouches for the type.
        with_values(part, &mut |values, sheet| unsafe { reducer.fold(&mut state, values, sheet) });
        lock(&states)[part.number] = state;
    })?;
    lock(&states).iter().for_each(|part| reducer.merge(state, part));
    Ok(())
}

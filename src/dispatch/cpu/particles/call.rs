//! The rows of one call of a port, for a block of particles.

use std::ops::Range;

use super::locate::LaneSet;
use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::driver::host::isa::multiversion;
use crate::kernel::scalar::{Real, Scalar};

/// The first coordinate of a call that a particle has not made. It is a NaN in both float types, with a payload that no
/// arithmetic gives.
const NOT_MADE: u32 = 0x7ffd_a5c3;

#[derive(Clone, Copy)]
pub(super) struct CallRows {
    first: *mut u8,
    row_bytes: usize,
}

impl CallRows {
    /// # Safety
    /// While it is used, `first` must begin the aligned rows of a call, which only this thread has.
    pub(super) unsafe fn new(first: *mut u8, scalar_bytes: usize) -> Self {
        Self { first, row_bytes: BLOCK * scalar_bytes }
    }

    pub(super) fn pointer(self, row: usize) -> *mut u8 {
        self.first.wrapping_add(row * self.row_bytes)
    }

    /// # Safety
    /// The call must have this `row`, and it must not be written meanwhile.
    pub(super) unsafe fn row(&self, row: usize) -> &[u8] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.pointer(row), self.row_bytes) }
    }

    /// Before a run of the body, in which some particles may skip the call.
    pub(super) fn mark_as_not_made(self) {
        // SAFETY: every call has a first row.
        unsafe { std::slice::from_raw_parts_mut(self.first.cast(), self.row_bytes / 4) }
            .fill(NOT_MADE);
    }

    /// Those of `lanes` that have made it.
    pub(super) fn made(self, lanes: LaneSet) -> impl Iterator<Item = usize> {
        // SAFETY: every call has a first row.
        lanes.filter(move |lane| unsafe {
            *self.first.add(lane * (self.row_bytes / BLOCK)).cast::<u32>() != NOT_MADE
        })
    }

    /// The `lanes` whose number in this `row` is at most `bound` in size.
    ///
    /// # Safety
    /// The call must have that row.
    pub(super) unsafe fn within(self, row: usize, bound: f64, lanes: Range<usize>) -> LaneSet {
        let copies = if self.row_bytes == 4 * BLOCK { checker::<f32>() } else { checker::<f64>() };
        let mut passed = LaneSet(0);
        // SAFETY: the processor has the instructions of its best copy.
        unsafe { copies.best()(self.row(row), bound, lanes, &mut passed) };
        passed
    }
}

#[inline(always)]
fn check<T: Real>(row: &[u8], bound: f64, lanes: Range<usize>, passed: &mut LaneSet) {
    let row: &[T; BLOCK] = bytemuck::from_bytes(row);
    *passed = LaneSet::passing(
        lanes,
        #[inline(always)]
        |lane| f64::of(row[lane]).abs() <= bound,
    );
}

multiversion! {
    fn checker[T: Real](row: &[u8], bound: f64, lanes: Range<usize>, passed: &mut LaneSet) = check[T];
}

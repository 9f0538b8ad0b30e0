//! Scans on the host, in two passes: each part's total, then each part from its own start.
//!
//! One thread makes both passes too, so that the bits do not depend on the number of threads.

use std::sync::Mutex;

use super::range::with_values;
use super::sweep::{CpuSweep, SweepPart};
use crate::dispatch::capture::reduce::combiner::{Combine, Sum};
use crate::dispatch::driver::host::threads::Shared;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::scan::Scan;
use crate::dispatch::shape::sheet::Sheet;
use crate::error::{Result, lock};
use crate::kernel::value::{Element, Value};
use crate::layout::AXES;

/// Calls `take` with the kernel's values for each sheet of a part.
///
/// # Safety
/// They must be of type `T`.
unsafe fn with_typed<T>(part: &SweepPart, mut take: impl FnMut(&[T], &Sheet)) {
    with_values(part, &mut |values, sheet| {
        // SAFETY: there is one for each index of the sheet.
        take(unsafe { std::slice::from_raw_parts(values.cast(), sheet.rows * sheet.length) }, sheet)
    });
}

/// The join of `term` of all values before each part, and last of all values.
///
/// # Safety
/// The kernel must give values of type `T`.
unsafe fn starts<T: Value, S: Value>(
    sweep: &CpuSweep,
    combiner: &impl Combine<S>,
    term: impl Fn(&T) -> S + Sync,
) -> Result<Vec<S>> {
    let totals = Mutex::new(vec![combiner.identity(); sweep.parts() + 1]);
    sweep.run(&|part| {
        let mut total = combiner.identity();
        let add = |values: &[T], _: &Sheet| {
            total = values.iter().fold(total, |total, value| combiner.join(total, term(value)));
        };
        // SAFETY: passed on to the caller.
        unsafe { with_typed(part, add) };
        lock(&totals)[part.number + 1] = total;
    })?;
    let mut starts = std::mem::take(&mut *lock(&totals));
    (1..starts.len()).for_each(|part| starts[part] = combiner.join(starts[part - 1], starts[part]));
    Ok(starts)
}

/// Writes the prefixes to the launch's last array, and returns the total.
///
/// # Safety
/// That array and the kernel's values must be of type `T`.
pub(crate) unsafe fn scan<T: Element>(
    launch: &Launch,
    combiner: &impl Combine<T>,
    kind: Scan,
) -> Result<T> {
    let sweep = CpuSweep::in_order(launch, &launch.frame.range);
    let output = launch.output();
    // SAFETY: passed on to the caller.
    let starts = unsafe { starts(&sweep, combiner, |value| *value)? };
    let cells = Shared(output.host_pointer().unwrap_or_default().cast::<T>());
    sweep.run(&|part| {
        let mut so_far = starts[part.number];
        let write = |values: &[T], sheet: &Sheet| {
            let stride = output.geometry.strides[AXES - 1].wrapping_mul(sheet.step as isize);
            let mut prefix = so_far;
            for (row, values) in values.chunks(sheet.length).enumerate() {
                let start = sheet.start.shifted(AXES - 2, row as i64 * sheet.row_step);
                let first = output.geometry.offset(start);
                for (column, &value) in values.iter().enumerate() {
                    let next = combiner.join(prefix, value);
                    let written = if kind == Scan::Inclusive { next } else { prefix };
                    // SAFETY: the range is in the output, and each index is in one part alone.
                    unsafe { cells.get().offset(first + column as isize * stride).write(written) };
                    prefix = next;
                }
            }
            so_far = prefix;
        };
        // SAFETY: passed on to the caller.
        unsafe { with_typed(part, write) };
    })?;
    Ok(starts[sweep.parts()])
}

/// The values to keep, and their number.
///
/// # Safety
/// The kernel must give values of type `(bool, T)`.
pub(crate) unsafe fn compact<T: Element>(launch: &Launch) -> Result<(Buffer, usize)> {
    let sweep = CpuSweep::in_order(launch, &launch.frame.range);
    // SAFETY: passed on to the caller.
    let starts = unsafe { starts(&sweep, &Sum, |(keep, _): &(bool, T)| usize::from(*keep))? };
    let length = starts[sweep.parts()];
    let kept = Buffer::zeroed(&launch.device, length.saturating_mul(size_of::<T>()))?;
    let cells = Shared(kept.host_pointer().unwrap_or_default().cast::<T>());
    sweep.run(&|part| {
        // A closure may answer differently the second time; it then loses values, but no more.
        let mut room = starts[part.number]..starts[part.number + 1];
        let write = |values: &[(bool, T)], _: &Sheet| {
            for ((_, value), position) in values.iter().filter(|(keep, _)| *keep).zip(&mut room) {
                // SAFETY: the position is in this part's own share of the new array.
                unsafe { cells.get().add(position).write(*value) };
            }
        };
        // SAFETY: passed on to the caller.
        unsafe { with_typed(part, write) };
    })?;
    Ok((kept, length))
}

//! Scans on the host, in two passes: each part's total, then each part from its own start.
//!
//! One thread makes both passes too, so that the bits do not depend on the number of threads.

use std::sync::Mutex;

use super::rows::{runner, with_values};
use super::sweep::{Sheet, Sweep};
use super::threads::Shared;
use crate::dispatch::array::DeviceArray;
use crate::dispatch::kernel::Launchable;
use crate::dispatch::launch::{Launch, Range};
use crate::dispatch::reduce::combiner::{Combine, Sum};
use crate::dispatch::scan::Scan;
use crate::error::{Result, lock};
use crate::kernel::value::{Element, Value};
use crate::layout::AXES;

/// The join of `term` of all values before each part, and last of all values.
fn starts<K: Launchable<D, Output = T>, T: Value, S: Value, const D: usize>(
    sweep: &Sweep,
    kernel: &K,
    combiner: &impl Combine<S>,
    term: impl Fn(&T) -> S + Sync,
) -> Result<Vec<S>> {
    let (run, totals) =
        (runner::<K, D>(sweep), Mutex::new(vec![combiner.identity(); sweep.parts() + 1]));
    sweep.run(&|part| {
        let mut total = combiner.identity();
        with_values(part, kernel, run, |values, _| {
            total = values.iter().fold(total, |total, value| combiner.join(total, term(value)));
        });
        lock(&totals)[part.number + 1] = total;
    })?;
    let mut starts = std::mem::take(&mut *lock(&totals));
    (1..starts.len()).for_each(|part| starts[part] = combiner.join(starts[part - 1], starts[part]));
    Ok(starts)
}

/// Writes the prefixes to the launch's last array, and returns the total.
pub(crate) fn scan<K: Launchable<D, Output = T>, T: Element, const D: usize>(
    launch: &Launch,
    kernel: &K,
    range: &Range,
    combiner: &impl Combine<T>,
    kind: Scan,
) -> Result<T> {
    let (sweep, output) = (Sweep::in_order(launch, range), launch.output());
    let (starts, run) = (starts(&sweep, kernel, combiner, |value| *value)?, runner::<K, D>(&sweep));
    let cells = Shared(output.host_pointer().unwrap_or_default().cast::<T>());
    sweep.run(&|part| {
        let mut so_far = starts[part.number];
        with_values(part, kernel, run, |values, sheet: &Sheet| {
            let (stride, mut prefix) =
                (output.geometry.strides[AXES - 1].wrapping_mul(sheet.step as isize), so_far);
            for (row, values) in values.chunks(sheet.length).enumerate() {
                let first = output
                    .geometry
                    .offset(sheet.start.shifted(AXES - 2, row as i64 * sheet.row_step));
                for (column, &value) in values.iter().enumerate() {
                    let next = combiner.join(prefix, value);
                    let written = if kind == Scan::Inclusive { next } else { prefix };
                    // SAFETY: the range is in the output, and each index is in one part alone.
                    unsafe { cells.get().offset(first + column as isize * stride).write(written) };
                    prefix = next;
                }
            }
            so_far = prefix;
        });
    })?;
    Ok(starts[sweep.parts()])
}

pub(crate) fn compact<K: Launchable<D, Output = (bool, T)>, T: Element, const D: usize>(
    launch: &Launch,
    kernel: &K,
    range: &Range,
) -> Result<DeviceArray<T>> {
    let sweep = Sweep::in_order(launch, range);
    let (starts, run) =
        (starts(&sweep, kernel, &Sum, |(keep, _)| usize::from(*keep))?, runner::<K, D>(&sweep));
    let kept = DeviceArray::zeros(&launch.device, [starts[sweep.parts()]])?;
    let cells = Shared(kept.buffer.host_pointer().unwrap_or_default().cast::<T>());
    sweep.run(&|part| {
        // A closure may answer differently the second time; it then loses values, but no more.
        let mut room = starts[part.number]..starts[part.number + 1];
        with_values(part, kernel, run, |values, _| {
            for ((_, value), position) in values.iter().filter(|(keep, _)| *keep).zip(&mut room) {
                // SAFETY: the position is in this part's own stretch of the new array.
                unsafe { cells.get().add(position).write(*value) };
            }
        });
    })?;
    Ok(kept)
}

//! Scans, and compaction on top of them.

use halofield_macros::kernel;

use super::array::DeviceArray;
use super::backend;
use crate::dispatch::capture::array::Array;
use crate::dispatch::capture::kernel::{Kernel, Parts, baseline};
use crate::dispatch::capture::reduce::combiner::{Combiner, Sum};
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::policy::{Policy, extent_of};
use crate::dispatch::plan::scan::Scan;
use crate::error::{Result, bail};
use crate::kernel::program::Access;
use crate::kernel::value::Element;

/// Writes to each index of `output` the join of what `kernel` gives up to there, in row-major
/// order, and returns the join of it all. Local to the rank.
///
/// The join must be associative, but need not be commutative. The kernel runs twice for each
/// index, so it may not write. The result does not depend on the number of threads.
///
/// ```
/// use halofield::prelude::*;
///
/// let (counts, mut starts) = (vec![3, 0, 2, 4], vec![0; 4]);
/// let total = parallel_scan("starts", 4, Sum, Scan::Exclusive, &mut starts, kernel!(|i| counts[i]))?;
/// assert_eq!((starts, total), (vec![0, 3, 3, 5], 9));
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If the range is not within `output`, the kernel writes, or it fails as in
/// [`parallel_for`](crate::parallel_for).
pub fn parallel_scan<T: Element, const D: usize>(
    label: &str,
    policy: impl Policy<D>,
    combiner: impl Combiner<T>,
    kind: Scan,
    output: &mut (impl Array<D, Element = T> + ?Sized),
    kernel: impl Kernel<D, Output = T>,
) -> Result<T> {
    scan(label, policy, combiner, kind, output, kernel, true)
}

/// Sets each of the first `length` of `sums` to that of the `counts` before it. It does not wait for a GPU.
pub(crate) fn prefix_sums(
    label: &str,
    counts: &DeviceArray<u32>,
    sums: &mut DeviceArray<u32>,
    length: usize,
) -> Result<()> {
    scan(label, length, Sum, Scan::Exclusive, sums, baseline(kernel!(|n| counts[n])), false)
        .map(drop)
}

fn scan<T: Element, const D: usize>(
    label: &str,
    policy: impl Policy<D>,
    combiner: impl Combiner<T>,
    kind: Scan,
    output: &mut (impl Array<D, Element = T> + ?Sized),
    kernel: impl Kernel<D, Output = T>,
    wants_total: bool,
) -> Result<T> {
    refuse_writes(label, kernel.parts())?;
    let mut arguments = kernel.parts().arguments.clone();
    output.lend_mut("output", Access::Own, &mut arguments);
    arguments.captures.pop();
    let launch =
        Launch::local(label, Parts { arguments: &arguments, ..kernel.parts() }, extent_of(policy))?;
    // SAFETY: the output and the kernel have this type.
    unsafe { backend::scan(&launch, &combiner, kind, wants_total) }
}

/// Collects, in row-major order, the values for which `kernel` gives `(true, value)`. Local to the
/// rank. The kernel runs twice for each index, so it may not write.
///
/// ```
/// use halofield::prelude::*;
///
/// let squares = compact("odd squares", 8, kernel!(|i| (i[0] % 2 == 1, i[0] * i[0])))?;
/// assert_eq!(squares.to_vec()?, [1, 9, 25, 49]);
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If the result does not fit, the kernel writes, or it fails as in
/// [`parallel_for`](crate::parallel_for).
pub fn compact<T: Element, const D: usize>(
    label: &str,
    policy: impl Policy<D>,
    kernel: impl Kernel<D, Output = (bool, T)>,
) -> Result<DeviceArray<T>> {
    refuse_writes(label, kernel.parts())?;
    let launch = Launch::local(label, kernel.parts(), extent_of(policy))?;
    // SAFETY: the kernel has this type.
    let (kept, length) = unsafe { backend::compact::<T>(&launch)? };
    DeviceArray::in_buffer(kept, [length])
}

fn refuse_writes(label: &str, kernel: Parts) -> Result<()> {
    if let Some(array) = kernel.arguments.arrays.iter().find(|array| array.ty.is_written()) {
        bail!(
            InvalidInput,
            "kernel `{label}` writes `{}`, but a scan runs its kernel twice; write it in a launch of its own",
            array.name
        );
    }
    Ok(())
}

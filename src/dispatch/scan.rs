//! Scans, and compaction on top of them.

use super::array::DeviceArray;
use super::capture::Array;
use super::cpu;
use super::kernel::{Kernel, Parts};
use super::launch::Launch;
use super::parallel::range_of;
use super::policy::Policy;
use super::reduce::combiner::{Combine, Combiner, Sum};
use crate::error::{Result, bail};
use crate::kernel::program::Access;
use crate::kernel::value::{Element, from_words};

/// Whether a prefix includes the value at its own index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// The values up to and with its own.
    Inclusive,
    /// The values before its own; the first prefix is the identity.
    Exclusive,
}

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
    refuse_writes(label, kernel.parts())?;
    let mut arguments = kernel.parts().arguments.clone();
    output.lend_mut("output", Access::Own, &mut arguments);
    arguments.captures.pop();
    let (range, settings) = range_of(label, policy)?;
    let launch = Launch::local(
        label,
        D,
        Parts { arguments: &arguments, ..kernel.parts() },
        range,
        settings,
    )?;
    if range.len() == 0 {
        return Ok(combiner.identity());
    }
    let _ghosts = launch.hold_ghosts()?;
    launch.issue(|| match launch.device.as_gpu() {
        Some(gpu) => Ok(from_words(&gpu.scan(&launch, &combiner.described(), kind)?)),
        None => cpu::scan(&launch, &kernel, &range, &combiner, kind),
    })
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
    let (range, settings) = range_of(label, policy)?;
    let launch = Launch::local(label, D, kernel.parts(), range, settings)?;
    if range.len() == 0 {
        return DeviceArray::zeros(&launch.device, [0]);
    }
    let _ghosts = launch.hold_ghosts()?;
    let Some(gpu) = launch.device.as_gpu() else {
        return launch.issue(|| cpu::compact(&launch, &kernel, &range));
    };
    let mut kept = None;
    launch.issue(|| {
        gpu.compact(&launch, &Combine::<u32>::described(&Sum), |length| {
            Ok(&kept.insert(DeviceArray::zeros(&launch.device, [length])?).buffer)
        })
    })?;
    Ok(kept.expect("a compaction that succeeds has asked for its array"))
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

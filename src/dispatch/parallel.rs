//! The launches that are local to a rank.

use super::kernel::Kernel;
use super::launch::Launch;
use super::policy::{IntoRangePolicy, RangePolicy};
use super::reduce::{Reducer, Reduction};
use crate::error::Result;
use crate::kernel::value::Value;

/// Runs `kernel` once for each index of `policy`, on this rank alone.
///
/// It never communicates; [`stencil`](crate::stencil) is its sibling that does. On a GPU it returns
/// at once, and a fault inside the kernel surfaces at the next read on the host.
///
/// ```
/// use halofield::prelude::*;
///
/// let mut table = halofield::ndarray::Array2::<i64>::zeros((2, 3));
/// parallel_for("products", [2, 3], kernel!(|i| table[i] = (i[0] + 1) * (i[1] + 1)))?;
/// assert_eq!(table, halofield::ndarray::array![[1, 2, 3], [2, 4, 6]]);
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If the kernel reads or writes outside an array, reads stale ghosts, panics, or cannot run on the
/// device. The error names `label`.
pub fn parallel_for<const D: usize>(
    label: &str,
    policy: impl IntoRangePolicy<D>,
    kernel: impl Kernel<D, Output = ()>,
) -> Result<()> {
    let RangePolicy { range, device, tuning } = policy_of(label, policy)?;
    let range = range.widen();
    Launch::local(label, D, kernel.parts(), &range, device, tuning)?.run(&kernel, &range)
}

/// Combines what `kernel` gives for each index of `policy`, on this rank alone.
///
/// A tuple of reducers takes a tuple of values, in one pass. An empty range gives the reducer's
/// identity. The result does not depend on the number of threads.
///
/// ```
/// use halofield::prelude::*;
///
/// let x = vec![3.0, -4.0, 1.0];
/// let (squares, largest) = parallel_reduce("norms", 3, (Sum, Max), kernel!(|i| {
///     (x[i] * x[i], x[i].abs())
/// }))?;
/// assert_eq!((squares, largest), (26.0, 4.0));
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// As for [`parallel_for`].
pub fn parallel_reduce<T: Value, R: Reducer<T, D>, const D: usize>(
    label: &str,
    policy: impl IntoRangePolicy<D>,
    reducer: R,
    kernel: impl Kernel<D, Output = T>,
) -> Result<R::Output> {
    let RangePolicy { range, device, tuning } = policy_of(label, policy)?;
    let range = range.widen();
    let launch = Launch::local(label, D, kernel.parts(), &range, device, tuning)?;
    let mut reduction = Reduction::new(&reducer);
    reduction.add(&launch, &kernel, &range)?;
    Ok(reducer.finish(&reduction.into_state()?))
}

fn policy_of<const D: usize>(
    label: &str,
    policy: impl IntoRangePolicy<D>,
) -> Result<RangePolicy<D>> {
    policy.into_range_policy().map_err(|error| error.context(format_args!("kernel `{label}`")))
}

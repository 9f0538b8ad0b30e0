//! The launches that are local to a rank.

use super::arguments::Arguments;
use super::kernel::{Kernel, Launchable, Parts};
use super::launch::{Launch, Range};
use super::policy::{Policy, Settings};
use super::reduce::{Reducer, Reduction, sign_reduction};
use super::value::DeviceValue;
use crate::comm::{Collective, Communicator, Signature};
use crate::error::Result;
use crate::kernel::program::Access;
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
pub fn parallel_for<Kind, const D: usize>(
    label: &str,
    policy: impl Policy<D, Kind>,
    kernel: impl Kernel<D, Kind, Output = ()>,
) -> Result<()> {
    let (range, settings) = range_of(label, policy)?;
    launch_for(label, &kernel, kernel.parts(), range, settings)
}

/// Like [`parallel_for`] over `indices`, for reads and updates that follow from data.
///
/// # Safety
/// The kernel must stay within its arrays: nothing is checked, so its rows vectorise.
pub(crate) unsafe fn unchecked_for(
    label: &str,
    indices: std::ops::Range<usize>,
    kernel: impl Kernel<1, Output = ()>,
) -> Result<()> {
    let (range, settings) = range_of(label, indices)?;
    Launch::new(label, 1, kernel.parts(), range, settings)?.run(&kernel, &range)
}

pub(super) fn launch_for<const D: usize>(
    label: &str,
    kernel: &impl Launchable<D, Output = ()>,
    parts: Parts,
    range: Range,
    settings: Settings,
) -> Result<()> {
    let launch = Launch::local(label, D, parts, range, settings)?;
    launch.in_parts(&range, &mut |launch, part| launch.run(kernel, part))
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
pub fn parallel_reduce<T: Value, R: Reducer<T, D>, Kind, const D: usize>(
    label: &str,
    policy: impl Policy<D, Kind>,
    reducer: R,
    kernel: impl Kernel<D, Kind, Output = T>,
) -> Result<R::Output> {
    Ok(reducer.finish(&reduced(label, policy, &reducer, kernel)?.into_state()?))
}

/// Like [`parallel_reduce`], over the ranges of all `ranks`. Collective; each gets the same result.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(3).try_run(|context| {
///     let own = 10 * context.rank()..10 * (context.rank() + 1);
///     let total = parallel_reduce_all("gauss", context.communicator(), own, Sum, kernel!(|i| i[0]))?;
///     assert_eq!(total, 435);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// As for [`parallel_for`], or if another rank has failed.
pub fn parallel_reduce_all<T: Value, R: Reducer<T, D>, Kind, const D: usize>(
    label: &str,
    ranks: &Communicator,
    policy: impl Policy<D, Kind>,
    reducer: R,
    kernel: impl Kernel<D, Kind, Output = T>,
) -> Result<R::Output> {
    let sign = &|call: &mut Signature| sign_reduction(&reducer, call);
    let _call = begin_reduce_all(label, ranks, sign);
    reduced(label, policy, &reducer, kernel)?.finish_on_all(ranks)
}

/// The kernel is no part of the signature, since each rank may reduce something of its own.
/// The kernel is the rank's own affair, and so are its fields.
fn begin_reduce_all(
    label: &str,
    ranks: &Communicator,
    sign_reduction: &dyn Fn(&mut Signature),
) -> Collective {
    ranks.begin(&|call| sign_reduction(call.say("parallel_reduce_all ").label(label)))
}

fn reduced<'r, T: Value, R: Reducer<T, D>, Kind, const D: usize>(
    label: &str,
    policy: impl Policy<D, Kind>,
    reducer: &'r R,
    kernel: impl Kernel<D, Kind, Output = T>,
) -> Result<Reduction<'r, R, T, D>> {
    let (range, settings) = range_of(label, policy)?;
    let mut reduction = Reduction::new(reducer);
    let launch = Launch::local(label, D, kernel.parts(), range, settings)?;
    launch.in_parts(&range, &mut |launch, part| reduction.add(launch, &kernel, part))?;
    Ok(reduction)
}

/// Like [`parallel_reduce`], but the result stays on the device, so the host does not wait.
/// [`DeviceValue`] has an example.
///
/// # Errors
/// As for [`parallel_for`].
pub fn parallel_reduce_into<T: Value, R: Reducer<T, D, Output: Value>, Kind, const D: usize>(
    label: &str,
    policy: impl Policy<D, Kind>,
    reducer: R,
    result: &mut DeviceValue<R::Output>,
    kernel: impl Kernel<D, Kind, Output = T>,
) -> Result<()> {
    let ((range, settings), parts) = (range_of(label, policy)?, kernel.parts());
    let arguments = &with_result(parts.arguments, result);
    launch_reduce_into(label, &kernel, Parts { arguments, ..parts }, range, settings, &reducer)
}

pub(super) fn with_result<'a, V>(
    arguments: &Arguments<'a>,
    result: &'a mut DeviceValue<V>,
) -> Arguments<'a> {
    let mut arguments = arguments.clone();
    arguments.arrays.push(result.words.argument("result", Access::Atomic));
    arguments
}

pub(super) fn launch_reduce_into<T: Value, const D: usize>(
    label: &str,
    kernel: &impl Launchable<D, Output = T>,
    parts: Parts,
    range: Range,
    settings: Settings,
    reducer: &impl Reducer<T, D, Output: Value>,
) -> Result<()> {
    let (launch, mut reduction) =
        (Launch::local(label, D, parts, range, settings)?, Reduction::new(reducer));
    launch.in_parts(&range, &mut |launch, part| reduction.add(launch, kernel, part))?;
    reduction.deliver(&launch)
}

pub(super) fn range_of<Kind, const D: usize>(
    label: &str,
    policy: impl Policy<D, Kind>,
) -> Result<(Range, Settings)> {
    let policy = policy
        .into_range(super::policy::Sealed)
        .map_err(|error| error.context(format_args!("kernel `{label}`")))?;
    Ok((policy.range.widen(), policy.settings))
}

//! The launches that are local to a rank.

use super::backend;
use super::backend::reduction::Reduction;
use super::value::DeviceValue;
use crate::comm::Communicator;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::kernel::{Kernel, Parts};
use crate::dispatch::capture::reduce::Reducer;
use crate::dispatch::capture::reduce::erased::Reducing;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::policy::{Extent, Policy, extent_of};
use crate::error::Result;
use crate::kernel::program::Access;
use crate::kernel::value::{Value, words_of};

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
    launch_for(label, kernel.parts(), extent_of(policy))
}

/// Like [`parallel_for`], for reads and updates that the library cannot prove by itself.
///
/// # Safety
/// The kernel must stay within its arrays: nothing is checked.
pub(crate) unsafe fn unchecked_for<Kind, const D: usize>(
    label: &str,
    policy: impl Policy<D, Kind>,
    kernel: impl Kernel<D, Kind, Output = ()>,
) -> Result<()> {
    let Extent { range, settings, .. } = extent_of(policy)?;
    backend::for_each(&Launch::new(label, D, kernel.parts(), range, settings)?, &range)
}

pub(crate) fn launch_for(label: &str, kernel: Parts, extent: Result<Extent>) -> Result<()> {
    let launch = Launch::local(label, kernel, extent)?;
    launch.in_parts(&launch.frame.range, &mut backend::for_each)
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
    Ok(reducer.finish(&reduce_here(label, Reducing::of(&kernel, &reducer), extent_of(policy))?))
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
    let work = Reducing::of(&kernel, &reducer);
    Ok(reducer.finish(&reduce_on_all(label, ranks, work, extent_of(policy))?))
}

fn reduce_here(label: &str, work: Reducing, extent: Result<Extent>) -> Result<Vec<u64>> {
    reduced(&Launch::local(label, work.kernel(), extent)?, work)?.into_state()
}

fn reduce_on_all(
    label: &str,
    ranks: &Communicator,
    work: Reducing,
    extent: Result<Extent>,
) -> Result<Vec<u64>> {
    // The kernel is no part of the signature, since each rank may reduce something of its own.
    let _call =
        ranks.begin(&|call| work.reducer().sign(call.say("parallel_reduce_all ").label(label)));
    let reduction = reduced(&Launch::local(label, work.kernel(), extent)?, work)?;
    reduction.into_state_of_all(ranks)
}

fn reduced<'a>(launch: &Launch, work: Reducing<'a>) -> Result<Reduction<'a>> {
    let mut reduction = Reduction::new(work);
    launch.in_parts(&launch.frame.range, &mut |launch, part| reduction.add(launch, part))?;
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
    let work = Reducing::of(&kernel, &reducer);
    let arguments = &with_result(work.kernel().arguments, result);
    let finish = &|state: &[u64]| words_of(&reducer.finish(state));
    launch_reduce_into(label, work.with_arguments(arguments), extent_of(policy), finish)
}

pub(super) fn with_result<'a, V>(
    arguments: &Arguments<'a>,
    result: &'a mut DeviceValue<V>,
) -> Arguments<'a> {
    let mut arguments = arguments.clone();
    arguments.arrays.push(result.words.argument("result", Access::Atomic));
    arguments
}

pub(super) fn launch_reduce_into(
    label: &str,
    work: Reducing,
    extent: Result<Extent>,
    finish: &dyn Fn(&[u64]) -> Vec<u64>,
) -> Result<()> {
    let launch = Launch::local(label, work.kernel(), extent)?;
    reduced(&launch, work)?.deliver(&launch, finish)
}

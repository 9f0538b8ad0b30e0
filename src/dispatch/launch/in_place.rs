//! The launch in an order that is local to a rank.

use super::backend::run_pass;
use crate::dispatch::capture::kernel::{InPlace, Kernel, Parts};
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::order::SweepOrder;
use crate::dispatch::plan::policy::{Extent, Policy, extent_of};
use crate::error::{Result, bail};

/// Runs an [`in_place_kernel!`](crate::in_place_kernel) for each index of `policy` in an `order`, on
/// this rank alone.
///
/// It never communicates, so ghosts keep the values that they had before it.
///
/// ```
/// use halofield::prelude::*;
///
/// let mut x = halofield::ndarray::array![[1, 2, 3], [4, 5, 6]];
/// let all_but_the_first = RangePolicy::new([0, 1], [2, 3])?;
/// let running_sum = in_place_kernel!(|i| x[i] += x[i.down(1)]);
/// parallel_for_in_place("sums", all_but_the_first, SweepOrder::along(1), running_sum)?;
/// assert_eq!(x, halofield::ndarray::array![[1, 3, 6], [4, 9, 15]]);
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If the kernel could race in that order, if the policy has a stride, and as for
/// [`parallel_for`](crate::parallel_for).
pub fn parallel_for_in_place<const D: usize>(
    label: &str,
    policy: impl Policy<D>,
    order: SweepOrder,
    kernel: impl Kernel<D, InPlace, Output = ()>,
) -> Result<()> {
    launch_in_place(label, kernel.parts(), order, extent_of(policy))
}

fn launch_in_place(
    label: &str,
    kernel: Parts,
    order: SweepOrder,
    extent: Result<Extent>,
) -> Result<()> {
    let launch = Launch::local(label, kernel, extent)?;
    let written = launch.arrays().iter().filter(|array| array.ty.is_written());
    // Ghosts that it writes do not come out as their owners' cells do.
    written.filter_map(|array| array.field).for_each(|field| field.ghosts.outdate());
    let cells = launch.frame.range.hull();
    if launch.frame.range.len() != cells.len() {
        bail!(InvalidInput, "kernel `{label}` has an order, so its range can have no stride");
    }
    order.passes(&launch, cells)?.into_iter().try_for_each(|pass| run_pass(&launch, cells, pass))
}

//! The collective launches, which exchange the halos that their kernel reads.

use super::halo_fill::HaloFill;
use super::sweep::{Sweep, SweepPoints, fields_of};
use super::wide_layout::WideLayout;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::kernel::{Kernel, Launchable, Parts, Recordable};
use crate::dispatch::capture::reduce::Reducer;
use crate::dispatch::capture::reduce::erased::Reducing;
use crate::dispatch::launch::backend::for_each;
use crate::dispatch::launch::graph::Graph;
use crate::dispatch::plan::launch::choose_device;
use crate::error::{Result, bail};
use crate::kernel::value::Value;

/// Runs `kernel` for every cell of its fields, on all ranks. Collective.
///
/// Each field that the kernel reads at an offset has that much of its halo exchanged, in one
/// message to each neighbour, while the cells that need none of it are computed.
///
/// Among fields of several centrings, it runs for the points of those that it writes, or if it
/// writes none, for the indices that all of them have.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(3).try_run(|context| {
///     let layout = Layout::builder([9]).periodic([true]).build(context)?;
///     let u = Field::from_fn(&layout, |i| i[0])?;
///     let mut around = u.zeros_like()?;
///     stencil("around", kernel!(|i| around[i] = u[i - 1] + u[i + 1]))?;
///     assert_eq!(around.to_global()?.to_vec(), [9, 2, 4, 6, 8, 10, 12, 14, 7]);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If the kernel uses no field or fields of different layouts, writes fields of different extents,
/// reads further than the ghost width or beyond a face that has no [`Wall`](crate::Wall), or fails as
/// in [`parallel_for`](crate::parallel_for); or if another rank has failed.
pub fn stencil<const D: usize>(label: &str, kernel: impl Kernel<D, Output = ()>) -> Result<()> {
    sweep(label, D, kernel.parts())
}

/// Like [`stencil`], and combines what `kernel` gives for the cells of all ranks. Collective; every
/// rank gets the same result.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(2).try_run(|context| {
///     let layout = Layout::builder([5, 3]).periodic([true; 2]).build(context)?;
///     let u = Field::from_fn(&layout, |i| (i[0] * i[1]) as f64)?;
///     let steepest = stencil_reduce("jump", MaxLocation, kernel!(|i| (u[i.up(0)] - u[i]).abs()))?;
///     assert_eq!(steepest, Some((8.0, Index([4, 2]))));
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// As for [`stencil`].
pub fn stencil_reduce<T: Value, R: Reducer<T, D>, const D: usize>(
    label: &str,
    reducer: R,
    kernel: impl Kernel<D, Output = T>,
) -> Result<R::Output> {
    Ok(reducer.finish(&reduce(label, D, Reducing::of(&kernel, &reducer))?))
}

impl Graph {
    /// Records a [`stencil`], and returns its number. A replay is then collective.
    ///
    /// # Errors
    /// If the kernel uses a slice or an ndarray.
    pub fn stencil<const D: usize>(
        &mut self,
        label: &str,
        kernel: impl Kernel<D, Output = ()> + Recordable<D>,
    ) -> Result<usize> {
        // SAFETY: each replay gives the body the kernel's arguments, with the same arrays.
        let body = unsafe { kernel.detached() };
        let run = move |label: &str, arguments: &Arguments| {
            sweep(label, D, Parts { arguments, ..body.parts() })
        };
        self.record(label, kernel.captures().arguments, true, Box::new(run))
    }
}

fn sweep(label: &str, dimensions: usize, kernel: Parts) -> Result<()> {
    let (sweep, halo) = prepare(label, dimensions, kernel)?;
    let _call = sweep.begin("stencil ", &|_| ());
    sweep.run_during(halo, &mut for_each)?;
    sweep.finish()
}

/// Like [`stencil`], for fields of any centrings, at the points that they all have.
pub(crate) fn stencil_where_shared(label: &str, dimensions: usize, kernel: Parts) -> Result<()> {
    let mut halo = HaloFill::empty();
    let sweep =
        Sweep::new(label, kernel, common_points(label, dimensions, kernel, true)?, &mut halo)?;
    let _call = sweep.begin("stencil ", &|_| ());
    sweep.run_during(halo, &mut for_each)?;
    sweep.finish()
}

/// Gives the state of the reduction over all ranks.
fn reduce(label: &str, dimensions: usize, work: Reducing) -> Result<Vec<u64>> {
    let (sweep, halo) = prepare(label, dimensions, work.kernel())?;
    let _call = sweep.begin("stencil_reduce ", &|call| work.reducer().sign(call));
    sweep.reduce_during(halo, work)
}

/// Checks a kernel, and finds its points and the halos that it needs.
pub(super) fn prepare<'a>(
    label: &'a str,
    dimensions: usize,
    parts: Parts<'a>,
) -> Result<(Sweep<'a>, HaloFill<'a>)> {
    choose_device(label, parts.arguments, None)?;
    let points = common_points(label, dimensions, parts, false)?;
    let mut halo = HaloFill::empty();
    Ok((Sweep::new(label, parts, points, &mut halo)?, halo))
}

/// Those of the fields that are written, or if there are none or `only_shared`, those that all have.
fn common_points<'a>(
    label: &str,
    dimensions: usize,
    parts: Parts<'a>,
    only_shared: bool,
) -> Result<SweepPoints<'a>> {
    let fields: Vec<_> = fields_of(parts.arguments, dimensions)
        .map(|(_, array, storage)| (array, &storage.layout))
        .collect();
    let Some(&(first, layout)) = fields.first() else {
        bail!(
            InvalidInput,
            "kernel `{label}` has no field of {dimensions} dimensions to take its range from; launch it \
             with `parallel_for` and a policy"
        );
    };
    if let Some((second, other)) = fields.iter().find(|(_, other)| !other.matches(layout)) {
        bail!(
            InvalidInput,
            "kernel `{label}` mixes layouts: `{}` is on {layout:?}, and `{}` is on {other:?}; make \
             both from one layout, or move one with `move_to`",
            first.name,
            second.name
        );
    }
    let mut written = fields.iter().filter(|(array, _)| array.ty.is_written());
    let Some(&(first, target)) = written.next().filter(|_| !only_shared) else {
        let shared =
            |points: SweepPoints<'a>, (_, other): &(_, &WideLayout)| points.within(other.domain());
        return Ok(fields.iter().fold(SweepPoints::of(layout), shared));
    };
    match written.find(|(_, other)| other.domain() != target.domain()) {
        Some((second, other)) => bail!(
            InvalidInput,
            "kernel `{label}` writes `{}` at {} and `{}` at {}, which between walls differ in \
             number; give each a kernel of its own",
            first.name,
            target.shown_centring(),
            second.name,
            other.shown_centring()
        ),
        None => Ok(SweepPoints::of(target)),
    }
}

//! The collective launches, which exchange the halos that their kernel reads.

use super::exchange::Halo;
use super::layout::Layout;
use super::sweep::{Points, Sweep, fields_of};
use crate::dispatch::graph::Graph;
use crate::dispatch::kernel::{Kernel, Launchable, Parts, Recordable};
use crate::dispatch::launch::{Launch, Range, choose_device};

use crate::dispatch::reduce::{Reducer, Reduction, sign_reduction};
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
    sweep::<D>(label, kernel.parts(), &mut |launch, range| launch.run(&kernel, range))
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
    let mut reduction = Reduction::new(&reducer);
    let (sweep, halo) = prepare::<D>(label, kernel.parts())?;
    let _call = sweep.begin("stencil_reduce ", &|call| sign_reduction(&reducer, call));
    sweep.run_during(halo, &mut |launch, range| reduction.add(launch, &kernel, range))?;
    sweep.finish()?;
    reduction.finish_on_all(sweep.layout.context().communicator())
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
        self.record(label, kernel.parts().arguments, true, move |label, arguments| {
            let parts = Parts { arguments, ..body.parts() };
            sweep::<D>(label, parts, &mut |launch, range| launch.run(&body, range))
        })
    }
}

/// Calls `run` for the interior, and for the shell once the halos have arrived.
fn sweep<'a, const D: usize>(
    label: &'a str,
    parts: Parts<'a>,
    run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
) -> Result<()> {
    let (sweep, halo) = prepare::<D>(label, parts)?;
    let _call = sweep.begin("stencil ", &|_| ());
    sweep.run_during(halo, run)?;
    sweep.finish()
}

/// Checks a kernel, and finds its points and the halos that it needs.
pub(super) fn prepare<'a, const D: usize>(
    label: &'a str,
    parts: Parts<'a>,
) -> Result<(Sweep<'a, D>, Halo<'a, D>)> {
    choose_device(label, parts.arguments, None)?;
    let points = common_points(label, parts)?;
    let mut halo = Halo::empty();
    Ok((Sweep::new(label, parts, points, &mut halo)?, halo))
}

fn common_points<'a, const D: usize>(label: &str, parts: Parts<'a>) -> Result<Points<'a, D>> {
    let fields: Vec<_> = fields_of::<D>(parts.arguments)
        .map(|(_, array, storage)| (array, &storage.layout))
        .collect();
    let Some(&(first, layout)) = fields.first() else {
        bail!(
            InvalidInput,
            "kernel `{label}` has no field of {D} dimensions to take its range from; launch it \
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
    let Some(&(first, target)) = written.next() else {
        let shared =
            |points: Points<'a, D>, (_, other): &(_, &Layout<D>)| points.within(other.domain());
        return Ok(fields.iter().fold(Points::of(layout), shared));
    };
    match written.find(|(_, other)| other.domain() != target.domain()) {
        Some((second, other)) => bail!(
            InvalidInput,
            "kernel `{label}` writes `{}` at {} and `{}` at {}, which between walls differ in \
             number; give each a kernel of its own",
            first.name,
            target.centring(),
            second.name,
            other.centring()
        ),
        None => Ok(Points::of(target)),
    }
}

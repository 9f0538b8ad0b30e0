//! The collective launches, which exchange the halos that their kernel reads.

use super::exchange::Halo;
use super::layout::Layout;
use super::storage::Storage;
use crate::dispatch::ghosts::Layers;
use crate::dispatch::graph::Graph;
use crate::dispatch::kernel::{Kernel, Launchable, Parts, Recordable};
use crate::dispatch::launch::{Launch, Range, choose_device};
use crate::dispatch::policy::Settings;
use crate::dispatch::reduce::{Reducer, Reduction};
use crate::error::{Result, bail};
use crate::kernel::program::Access;
use crate::kernel::reach::Read;
use crate::kernel::value::Value;
use crate::layout::{HaloShape, Index, IndexBox};

/// Runs `kernel` for every cell of its fields, on all ranks. Collective.
///
/// Each field that the kernel reads at an offset has that much of its halo exchanged, in one
/// message to each neighbour, while the cells that need none of it are computed.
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
/// If the kernel uses no field or fields of different partitions, reads further than the ghost
/// width, or fails as in [`parallel_for`](crate::parallel_for); or if another rank has failed.
pub fn stencil<const D: usize>(label: &str, kernel: impl Kernel<D, Output = ()>) -> Result<()> {
    sweep::<D>(label, kernel.parts(), &mut |launch, range| launch.run(&kernel, range)).map(drop)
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
    let layout = sweep::<D>(label, kernel.parts(), &mut |launch, range| {
        reduction.add(launch, &kernel, range)
    })?;
    reduction.finish_on_all(layout.context().communicator())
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
            sweep::<D>(label, parts, &mut |launch, range| launch.run(&body, range)).map(drop)
        })
    }
}

/// Calls `run` for the interior, and for the shell once the halos have arrived.
fn sweep<'a, const D: usize>(
    label: &'a str,
    parts: Parts<'a>,
    run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
) -> Result<&'a Layout<D>> {
    let fields: Vec<Option<&Storage<D>>> =
        parts.arguments.arrays.iter().map(|array| array.field?.storage.downcast_ref()).collect();
    choose_device(label, parts.arguments, None)?;
    let layout = common_layout(label, parts, &fields)?;
    let range = |cells: IndexBox<D>| Range::from(cells.widen());
    let (owned, mut halo) = (layout.owned(), Halo::empty());
    let mut launch = Launch::new(label, D, parts, range(owned), Settings::default())?;
    for (array, field) in fields.into_iter().enumerate() {
        let argument = launch.arrays()[array];
        if field.is_some() && matches!(argument.ty.access, Access::Atomic | Access::Scatter(_)) {
            bail!(
                InvalidInput,
                "kernel `{label}` updates the field `{}` at any index, and what lands in its ghosts \
                 would never reach their owners; use `parallel_for`, which is local to the rank",
                argument.name
            );
        }
        match field.filter(|_| !launch.arrays()[array].ty.is_written()) {
            Some(storage) => {
                let shape = admit_with_halo(&mut launch, array, storage)?;
                if shape.depth != [0; D] {
                    halo.add(storage, shape);
                }
            }
            None => launch.admit(array)?,
        }
    }
    launch.note_writes();
    let pending = halo.start()?;
    // A kernel that counts its items needs them in one launch.
    let in_one_piece = launch.typed.as_ref().is_some_and(|typed| typed.asks_for_settings);
    let interior = if in_one_piece { owned.with_axis(0, 0, 0) } else { pending.interior(owned) };
    run(&launch, &range(interior))?;
    pending.finish()?;
    owned.without(&interior).into_iter().try_for_each(|shell| run(&launch, &range(shell)))?;
    Ok(layout)
}

fn common_layout<'a, const D: usize>(
    label: &str,
    parts: Parts,
    fields: &[Option<&'a Storage<D>>],
) -> Result<&'a Layout<D>> {
    let named = parts.arguments.arrays.iter().zip(fields);
    let mut named = named.filter_map(|(array, field)| Some((array.name, &(*field)?.layout)));
    let Some((first, layout)) = named.next() else {
        bail!(
            InvalidInput,
            "kernel `{label}` has no field of {D} dimensions to take its range from; launch it \
             with `parallel_for` and a policy"
        );
    };
    match named.find(|(_, other)| !other.matches(layout)) {
        Some((second, other)) => bail!(
            InvalidInput,
            "kernel `{label}` mixes layouts: `{first}` is on {layout:?}, and `{second}` is on \
             {other:?}; make both from one layout"
        ),
        None => Ok(layout),
    }
}

/// Finds the halo that the kernel reads of a field, and guards the field accordingly. Nothing here
/// depends on the rank, so all ranks agree on what to exchange and on any error.
fn admit_with_halo<const D: usize>(
    launch: &mut Launch,
    array: usize,
    storage: &Storage<D>,
) -> Result<HaloShape<D>> {
    let width = storage.layout.ghost_width();
    let (mut shape, mut checked) = (HaloShape { depth: [0; D], corners: false }, false);
    let Some(reads) = launch.reads(array) else {
        return Ok(guard(
            launch,
            array,
            storage,
            HaloShape { depth: [width; D], corners: true },
            false,
        ));
    };
    for read in reads {
        let distances = distances::<D>(read);
        let beyond =
            distances.iter().position(|distance| distance.is_none_or(|distance| distance > width));
        if let Some(axis) = beyond.filter(|_| read.certain && !distances.contains(&None)) {
            let (label, name, distance) =
                (launch.label, launch.arrays()[array].name, distances[axis].unwrap_or(0));
            bail!(
                InvalidInput,
                "kernel `{label}` reads `{name}` {distance} cells away on axis {axis}, but its \
                 ghost width is {width}; build its layout with `.ghost_width({distance})`"
            );
        }
        let depths = distances.map(|distance| distance.unwrap_or(width).min(width));
        checked |= beyond.is_some();
        shape.corners |= depths.iter().filter(|&&depth| depth > 0).count() > 1;
        shape.depth = std::array::from_fn(|axis| shape.depth[axis].max(depths[axis]));
    }
    Ok(guard(launch, array, storage, shape, checked))
}

/// How far a read may be from the kernel's index on each axis, where that is known.
fn distances<const D: usize>(read: &Read) -> [Option<usize>; D] {
    std::array::from_fn(|axis| {
        let span = read.spans[axis];
        (span.axis == Some(axis)).then(|| span.low.abs().max(span.high.abs()) as usize)
    })
}

fn guard<const D: usize>(
    launch: &mut Launch,
    array: usize,
    storage: &Storage<D>,
    shape: HaloShape<D>,
    checked: bool,
) -> HaloShape<D> {
    let (guard, depth) = (&mut launch.guards[array], Index(shape.depth.map(|depth| depth as i64)));
    guard.restrict(storage.ghosts.owned, Layers { depth: depth.widen(), corners: shape.corners });
    // Measured from the index, not from the rank's edge, so that a fault is one on any partition.
    (guard.radius, guard.checked) = (depth.widen(), checked);
    shape
}

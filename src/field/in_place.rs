//! The collective launch in an order.

use super::halo_fill::HaloFill;
use super::stencil::prepare;
use super::sweep::{Sweep, written};
use crate::dispatch::capture::kernel::{InPlace, Kernel, Parts};
use crate::dispatch::launch::backend::run_pass;
use crate::dispatch::plan::order::{Pass, SweepOrder};
use crate::error::Result;
use crate::layout::AXES;

/// Runs an [`in_place_kernel!`](crate::in_place_kernel) for every cell of its fields in an `order`, on
/// all ranks. Collective.
///
/// Halos and walls are filled before each colour. In a recurrence, each cell finds the ghosts that
/// follow from the cells before it; ranks that cut its axis take turns.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(2).try_run(|context| {
///     let layout = Layout::builder([4]).periodic([true]).build(context)?;
///     let mut u = Field::from_fn(&layout, |i| i[0])?;
///     stencil_in_place("around", SweepOrder::red_black(), in_place_kernel!(|i| u[i] = u[i - 1] + u[i + 1]))?;
///     assert_eq!(u.to_global()?.to_vec(), [4, 8, 4, 8]);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If the kernel could race in that order, and as for [`stencil`](crate::stencil).
pub fn stencil_in_place<const D: usize>(
    label: &str,
    order: SweepOrder,
    kernel: impl Kernel<D, InPlace, Output = ()>,
) -> Result<()> {
    sweep_in_place(label, D, order, kernel.parts())
}

fn sweep_in_place(label: &str, dimensions: usize, order: SweepOrder, kernel: Parts) -> Result<()> {
    let (sweep, halo) = prepare(label, dimensions, kernel)?;
    let passes = order.passes(&sweep.launch, sweep.points)?;
    let _call =
        sweep.begin("stencil_in_place ", &|call| _ = call.say(&format!(" in the order {order}")));
    let changing = written(&sweep.launch).map(|field| (field, halo.part_of(field)));
    let changing = Vec::from_iter(changing.filter(|(_, wanted)| wanted.layers.axes() > 0));
    let cuts = |pass, axis| stage_ends(&sweep, &halo, pass, axis);
    let stages = passes.into_iter().flat_map(|pass| {
        let segments = pass.segments(sweep.points, |axis| cuts(pass, axis));
        segments.into_iter().map(move |cells| (pass, cells))
    });
    let stages = Vec::from_iter(stages);
    // Only the first halo holds the other fields.
    let mut first_halo = Some(halo);
    for (pass, cells) in stages {
        let halo = first_halo.take().unwrap_or_else(|| {
            let mut halo = HaloFill::empty();
            changing.iter().for_each(|&(field, wanted)| halo.add(field, wanted));
            halo
        });
        // Nothing runs meanwhile, as it would change the cells from which ghosts are still to come.
        halo.start_in_call()?.finish()?;
        sweep.note_writes();
        run_pass(&sweep.launch, cells.intersection(&sweep.launch.frame.range.hull()), pass)?;
        // Where ranks cut the lines is not to show, so the walls beside them wait for the end.
        let axes = match pass {
            Pass::Lines { axis, .. } => axis..axis + 1,
            _ => 0..AXES,
        };
        // SAFETY: a kernel borrows what it writes exclusively, and this one has run.
        written(&sweep.launch).try_for_each(|field| unsafe { field.pin_walls_of(axes.clone()) })?;
    }
    sweep.finish()
}

/// The places along the lines of a recurrence after which ghosts must be filled again.
fn stage_ends(sweep: &Sweep, halo: &HaloFill, pass: Pass, axis: usize) -> Vec<i64> {
    let mut ends = Vec::new();
    let Pass::Lines { step, .. } = pass else { return ends };
    for field in written(&sweep.launch) {
        let (layout, wanted) = (&field.layout, halo.part_of(field));
        let (depth, length) = (wanted.layers.depth[axis], layout.domain().end()[axis]);
        if depth == 0 {
            continue;
        }
        let partition = layout.partition();
        ends.extend((0..partition.ranks()).map(|rank| partition.owned(rank).begin()[axis]));
        // A point on a wall gets its value when its stage ends.
        let behind = 1..depth + i64::from(layout.centring().nodal()[axis]);
        let looks_ahead = wanted.sides[axis][usize::from(step > 0)] != 0;
        let ahead = (length - depth..length).filter(|_| looks_ahead);
        ends.extend(behind.chain(ahead).map(|done| if step > 0 { done } else { length - done }));
    }
    ends
}

//! Steps in passes, of which one launch takes the core from one field to the other.
//!
//! The shell around the core takes its steps one by one, with the usual messages and walls. It starts
//! wider, and so overwrites the core's rim, which is kept aside meanwhile. A pass has an odd number of
//! steps, so that both end in the same field.

use std::sync::Arc;

use super::Steps;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::launch::backend::{for_each, run_fused};
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::plan::fusion::{Beyond, Fusion};
use crate::error::Result;
use crate::field::halo::HaloCopies;
use crate::field::halo_fill::HaloFill;
use crate::field::storage::Storage;
use crate::field::sweep::{Sweep, fields_of};
use crate::layout::{AXES, Index};

/// What the steps of the first sweep would be as one launch.
pub(super) fn fusion(steps: &Steps, (sweep, halo): &(Sweep, HaloFill)) -> Fusion {
    let [u, _] = steps.fields;
    let (layout, owned) = (&u.layout, u.layout.owned());
    let beyond = std::array::from_fn(|axis| {
        let is_mirrored =
            |field: &Storage| axis == AXES - 1 && field.walls.are_mirrors(&field.layout, axis);
        match owned.shape()[axis] == layout.domain().shape()[axis] {
            true if layout.partition().periodic()[axis] => Beyond::Images,
            true if steps.fields.into_iter().all(is_mirrored) => Beyond::Mirrors,
            _ => Beyond::Unknown,
        }
    });
    let fields = fields_of(sweep.launch.arguments, layout.dimensions());
    let stepped = fields.filter(|(.., field)| std::ptr::eq(*field, u)).map(|(array, ..)| array);
    let cells = steps.clear_cells();
    Fusion { stepped: stepped.collect(), cells, reach: halo.part_of(u).layers.depth, beyond }
}

/// Takes `count` steps, the last of them singly, so that the one before is stored too.
pub(super) fn run<'a>(
    steps: &Steps<'a>,
    first: (Sweep<'a>, HaloFill<'a>),
    (fusion, depth): (&Fusion, usize),
    count: usize,
) -> Result<()> {
    let (even, halo) = first;
    let sweeps = [even, steps.prepare(1)?.0];
    let (core, owned) = (fusion.core(depth), steps.fields[0].layout.owned());
    let wanted = halo.part_of(steps.fields[0]);
    // No cell of the shell reads the ghosts beside the innermost cells.
    let is_known = |axis| i64::from(fusion.beyond[axis] != Beyond::Unknown);
    let ghosts = Index::from_fn(|axis| is_known(axis) * fusion.reach[axis]);
    let innermost = fusion.core(2 * depth);
    let unread = if innermost.is_empty() { innermost } else { innermost.grown_by_axis(ghosts) };
    let shell_copies =
        steps.fields.map(|field| Arc::new(HaloCopies::outside(field, wanted, unread)));
    let rim = core.without(&fusion.core(2 * depth - 1));
    let keep =
        steps.fields.map(|field| CopyList::packing(field.element_bytes, &field.stored, &rim));
    let restore =
        steps.fields.map(|field| CopyList::unpacking(field.element_bytes, &field.stored, &rim));
    let kept = Buffer::zeroed(&sweeps[0].launch.device, keep[0].bytes())?;

    // Only this halo holds the other fields, which do not change.
    halo.fill()?;
    let in_passes = (count - 1) / depth * depth;
    let mut is_fused = false;
    for step in 0..count {
        let (read, written) = (step % 2, 1 - step % 2);
        let (sweep, output) = (&sweeps[read], &steps.fields[written].buffer);
        if step % depth == 0 {
            is_fused = step < in_passes && run_fused(&sweep.launch, fusion, depth)?;
            if is_fused {
                // SAFETY: the rim is owned, and the fields are borrowed exclusively.
                unsafe { kept.copy_from(output, &keep[written])? };
            }
        }
        let halo = match (step, is_fused) {
            (0, _) => HaloFill::empty(),
            (_, true) => HaloFill::by(steps.fields[read], Arc::clone(&shell_copies[read])),
            (_, false) => HaloFill::by(steps.fields[read], steps.fields[read].halo(wanted)),
        };
        let steps_left = depth - 1 - step % depth;
        let done =
            if is_fused { fusion.core(depth + steps_left) } else { owned.with_axis(0, 0, 0) };
        sweep.run_rest_during(done, halo, &mut for_each)?;
        sweep.finish()?;
        if is_fused && steps_left == 0 {
            // SAFETY: as above.
            unsafe { output.copy_from(&kept, &restore[written])? };
        }
    }
    Ok(())
}

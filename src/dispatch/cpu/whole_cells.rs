//! Gives copies with whole cells to the loops that cannot use a field that is stored by component.

use crate::dispatch::capture::arguments::{ArrayArgument, Place};
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::geometry::{Geometry, MOST_COMPONENTS_ON_CPU, may_split};
use crate::error::Result;
use crate::kernel::program::Access;
use crate::layout::{Cells, Index};

/// Calls `run` with a launch that a sweep over `range` can run.
pub(crate) fn for_sweep(
    launch: &Launch,
    range: &Range,
    run: &mut dyn FnMut(&Launch) -> Result<()>,
) -> Result<()> {
    let suits = |array: &ArrayArgument| {
        let is_large = may_split(array.ty.element.scalar_count(), MOST_COMPONENTS_ON_CPU);
        let is_plain = matches!(array.ty.access, Access::Read | Access::Own);
        array.geometry.is_split() == (is_large && array.ty.dimensions == launch.dimensions)
            && (is_plain || !is_large)
    };
    match launch.code.by_component().is_some() && launch.arrays().iter().all(suits) {
        true => run(launch),
        false => with_whole_cells(launch, Some(range), run),
    }
}

/// Calls `run` with a launch that has no such field. With a `range`, it copies only what that can use.
pub(crate) fn with_whole_cells(
    launch: &Launch,
    range: Option<&Range>,
    run: &mut dyn FnMut(&Launch) -> Result<()>,
) -> Result<()> {
    if !launch.has_split_arrays() {
        return run(launch);
    }
    let mut copies = Vec::new();
    for (number, array) in launch.arrays().iter().enumerate() {
        if array.geometry.is_split() && launch.arguments.reread_by(number).is_none() {
            let range = range.filter(|_| launch.arguments.rereads.is_empty());
            let cells = range.map_or(array.geometry.cells, |range| used(launch, number, range));
            let copy = Buffer::zeroed(&launch.device, cells.len() * array.ty.element.bytes())?;
            copies.push((number, copy, cells));
        }
    }
    let copy_all = |is_back: bool| {
        for (number, copy, cells) in &copies {
            let array = &launch.arrays()[*number];
            let list = if is_back { CopyList::unpacking } else { CopyList::packing };
            if !cells.is_empty() && (!is_back || array.ty.is_written()) {
                let list = list(array.ty.element.bytes(), &array.geometry, &[*cells]);
                let mut ends =
                    [array.host_pointer(), copy.host_pointer()].map(Option::unwrap_or_default);
                ends.rotate_left(is_back.into());
                // SAFETY: both have these cells, and the launch has borrowed the array for this use.
                unsafe { list.run_on_host(launch.device.host_threads(), ends[0], ends[1]) };
            }
        }
    };
    let mut arguments = launch.arguments.clone();
    for (number, copy, cells) in &copies {
        let array = &mut arguments.arrays[*number];
        (array.geometry, array.place) = (Geometry::packed(*cells), Place::Device(copy));
    }
    for &(reader, written) in &launch.arguments.rereads {
        let ty = arguments.arrays[reader].ty;
        arguments.arrays[reader] = ArrayArgument { ty, ..arguments.arrays[written] };
    }
    copy_all(false);
    let mut whole = launch.twin();
    whole.arguments = &arguments;
    let outcome = run(&whole);
    copy_all(true);
    outcome
}

/// A box that holds all cells of `array` that the launch's guard lets it use over `range`.
fn used(launch: &Launch, array: usize, range: &Range) -> Cells {
    let ArrayArgument { ty, geometry, .. } = launch.arrays()[array];
    let radius = launch.guards[array].radius;
    match ty.access {
        Access::Own => range.hull(),
        Access::Read if radius != Index::splat(i64::MAX) => {
            range.hull().grown_by_axis(radius).intersection(&geometry.cells)
        }
        _ => geometry.cells,
    }
}

//! A thread's own sums for the cells around its tiles.

use std::ops::Range;

use super::worker::ThreadMemory;
use crate::dispatch::driver::host::memory::HostMemory;
use crate::dispatch::driver::host::threads::Threads;
use crate::dispatch::memory::buffer::with_room_to_grow;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{ParticleLoop, Tuning};
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::parts::share;
use crate::error::Result;
use crate::layout::{AXES, Cells};

/// Below this, waking the other threads costs more than they save.
const SHARED_FROM_CELLS: usize = 1 << 14;

#[derive(Default)]
pub(super) struct DepositWindow {
    /// With its length. It is zero between loops.
    memory: Option<(HostMemory, usize)>,
    /// Present from the start of a loop until its sums are merged.
    geometry: Option<Geometry>,
}

impl DepositWindow {
    /// The memory to which one of so many `threads` deposits the particles in its `own` slots.
    pub(super) fn open(
        &mut self,
        work: &ParticleLoop,
        stencil: &Stencil,
        own: &Range<usize>,
        threads: usize,
    ) -> Result<(*mut u8, Geometry)> {
        let sums = &work.launch.arrays()[stencil.array];
        if threads == 1 {
            return Ok((sums.host_pointer().expect("the loop is on the host"), sums.geometry));
        }
        // With many particles for each cell, it is cheaper to have no strays at all.
        let is_small = sums.geometry.cells.len() * stencil.components <= own.len();
        let cells = if is_small {
            sums.geometry.cells
        } else {
            around_tiles(work, stencil, own).intersection(&sums.geometry.cells)
        };
        let length = cells.len() * stencil.components;
        let (memory, _) = match self.memory.take().filter(|(_, room)| *room >= length) {
            Some(roomy) => self.memory.insert(roomy),
            None => {
                let room = with_room_to_grow(length);
                self.memory
                    .insert((HostMemory::zeroed(&Threads::Caller, room * size_of::<i64>())?, room))
            }
        };
        Ok((memory.pointer(), *self.geometry.insert(Geometry::packed(cells))))
    }
}

/// The points of all particles that are near the tiles of the `own` slots.
fn around_tiles(work: &ParticleLoop, stencil: &Stencil, own: &Range<usize>) -> Cells {
    let all = work.launch.arrays()[stencil.array].geometry.cells;
    let Some(last_tile) = work.tile_starts.len().checked_sub(2) else { return all };
    let tile_of = |slot: usize| {
        (work.tile_starts.partition_point(|&start| start as usize <= slot) - 1).min(last_tile)
    };
    let [low, high] = [own.start, own.end.max(1) - 1].map(|slot| work.corner_of(tile_of(slot)));
    // A stray is far dearer here than one more cell.
    let around =
        2 * Tuning::of(&work.launch.device, work.axes.len()).margin + stencil.reach() as i64;
    let mut cells = all;
    for (number, axis) in work.axes.iter().enumerate() {
        let begin = axis.first_cell + low[number];
        let end = axis.first_cell + high[number] + axis.tile;
        cells = cells.with_axis(AXES - work.axes.len() + number, begin - around, end + around);
        // Tiles are in row-major order, so the later axes are run through whole.
        if low[number] != high[number] {
            break;
        }
    }
    cells
}

/// Adds all threads' windows to the rank's sums, and clears them.
pub(super) fn merge(work: &ParticleLoop, memories: &mut [ThreadMemory]) {
    for (number, stencil) in work.stencils.iter().enumerate() {
        let windows = memories.iter_mut().map(|memory| &mut memory.windows[number]);
        let windows = Vec::from_iter(
            windows
                .filter_map(|window| Some((window.geometry.take()?, &window.memory.as_ref()?.0))),
        );
        let sums = &work.launch.arrays()[stencil.array];
        let axis = AXES - work.axes.len();
        let all = sums.geometry.cells;
        let is_large = sums.geometry.cells.len() * windows.len() >= SHARED_FROM_CELLS;
        work.launch.device.host_threads().on_each_if(is_large, &|thread, threads| {
            let planes = share(all.shape()[axis], thread, threads);
            let own = all.with_axis(
                axis,
                all.begin()[axis] + planes.start as i64,
                all.begin()[axis] + planes.end as i64,
            );
            for (geometry, memory) in &windows {
                let cells = own.intersection(&geometry.cells);
                let length = cells.shape()[AXES - 1] * stencil.components;
                let start = cells.begin()[AXES - 1];
                let sides = [
                    (&sums.geometry, sums.host_pointer().unwrap_or_default()),
                    (geometry, memory.pointer()),
                ];
                for row in
                    cells.with_axis(AXES - 1, start, start + i64::from(!cells.is_empty())).iter()
                {
                    // SAFETY: the row is in both arrays, and in this thread's planes.
                    let [sums, window] = sides.map(|(geometry, memory)| unsafe {
                        let first = memory
                            .cast::<i64>()
                            .add(geometry.offset(row) as usize * stencil.components);
                        std::slice::from_raw_parts_mut(first, length)
                    });
                    sums.iter_mut()
                        .zip(window)
                        .for_each(|(sum, own)| *sum = sum.wrapping_add(std::mem::take(own)));
                }
            }
        });
    }
}

//! A thread's own sums for the cells around its tiles, with a plane for each component of a port.
//!
//! They have 64 bits. Each point counts the deposits that start there, and now and then passes the sums near it on to the
//! rank's, if they have grown large.

use std::ops::Range;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use super::locate::WIDEST;
use super::worker::ThreadMemory;
use crate::dispatch::driver::host::memory::HostMemory;
use crate::dispatch::driver::host::short::Short;
use crate::dispatch::driver::host::threads::Threads;
use crate::dispatch::memory::buffer::with_room_to_grow;
use crate::dispatch::plan::particles::stencil::{Stencil, limbs};
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop, Tuning};
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::parts::share;
use crate::error::Result;
use crate::layout::{AXES, Cells, Index, IndexBox};

/// Below this, waking the other threads costs more than they save.
const SHARED_FROM_CELLS: usize = 1 << 14;

/// Between two looks a sum gets 256 amounts of 48 bits from each point near it, with weights that total 8 at most.
const LARGE: u64 = 1 << 61;

/// One component of the rank's sums.
pub(super) struct RankSums<'a> {
    first: *mut [i64; 2],
    geometry: &'a Geometry,
    components: usize,
}

impl<'a> RankSums<'a> {
    pub(super) fn new(work: &ParticleLoop<'a>, stencil: &Stencil, component: usize) -> Self {
        let array = &work.launch.arrays()[stencil.array];
        let memory = array.host_pointer().unwrap_or_default().cast::<[i64; 2]>();
        Self {
            first: memory.wrapping_add(component),
            geometry: &array.geometry,
            components: stencil.components,
        }
    }

    /// For each plane of a window.
    fn of_port(work: &ParticleLoop<'a>, port: usize) -> Vec<Self> {
        let stencils = work.stencils_of(port).1.iter();
        stencils.flat_map(|own| (0..own.components).map(|n| Self::new(work, own, n))).collect()
    }

    fn at(&self, point: Index<AXES>) -> *mut [i64; 2] {
        self.first.wrapping_add(self.geometry.offset(point) as usize * self.components)
    }

    /// # Safety
    /// They must have this `point`, and all threads must use them atomically.
    pub(super) unsafe fn add(&self, point: Index<MOST_AXES>, amount: i64) {
        let sum = self.at(point.widen()).cast::<i64>();
        for (limb, part) in limbs(amount).into_iter().enumerate() {
            // SAFETY: as the caller promises.
            unsafe { AtomicI64::from_ptr(sum.add(limb)) }.fetch_add(part, Relaxed);
        }
    }
}

#[derive(Default)]
pub(super) struct DepositWindow {
    /// With its length. It is zero between loops.
    memory: Option<(HostMemory, usize)>,
    counts: Vec<u8>,
    /// Present from the start of a loop until its sums are merged.
    geometry: Option<Geometry>,
}

/// The numbers from one plane to the next. A row's vector may reach beyond the last point, where it adds zeros.
fn plane_length(cells: &Cells) -> usize {
    (cells.len() + WIDEST).next_multiple_of(512) + 168
}

impl DepositWindow {
    /// The memory to which a thread deposits the particles in its `own` slots through this `port`.
    pub(super) fn open<'a>(
        &'a mut self,
        work: &ParticleLoop<'a>,
        port: usize,
        own: &Range<usize>,
    ) -> Result<OpenWindow<'a>> {
        let (stencil, all) = (&work.stencils_of(port).1[0], work.shared_points(port));
        let sums = RankSums::of_port(work, port);
        // With many particles for each cell, it is cheaper to have no strays at all.
        let is_whole = all.len() <= own.len() || *own == work.slots;
        let cells =
            if is_whole { all } else { around_tiles(work, stencil, own).intersection(&all) };
        let length = plane_length(&cells) * sums.len();
        let (memory, _) = match self.memory.take().filter(|(_, room)| *room >= length) {
            Some(roomy) => self.memory.insert(roomy),
            None => {
                let room = with_room_to_grow(length);
                self.memory
                    .insert((HostMemory::zeroed(&Threads::Caller, room * size_of::<i64>())?, room))
            }
        };
        self.counts.resize(self.counts.len().max(cells.len()), 0);
        let geometry = *self.geometry.insert(Geometry::packed(cells));
        let is_real = |axis: usize| axis + work.axes.len() >= MOST_AXES;
        Ok(OpenWindow {
            planes: memory.pointer().cast(),
            plane_length: plane_length(&cells),
            strides: [AXES - 3, AXES - 2].map(|axis| geometry.strides[axis] as usize),
            counts: self.counts.as_mut_ptr(),
            points: Index::from_fn(
                |axis| if is_real(axis) { stencil.degree as i64 + 1 } else { 1 },
            ),
            is_whole: cells == all,
            geometry,
            sums,
        })
    }
}

/// A window during a loop. Places count from the lowest point of a plane.
pub(super) struct OpenWindow<'a> {
    planes: *mut i64,
    plane_length: usize,
    strides: [usize; 2],
    counts: *mut u8,
    /// Those of one deposit.
    points: Index<MOST_AXES>,
    pub(super) is_whole: bool,
    pub(super) geometry: Geometry,
    /// By plane.
    pub(super) sums: Vec<RankSums<'a>>,
}

impl OpenWindow<'_> {
    /// Adds the [`whole`](super::locate::whole) `parts` to the row that is `offset` from `place`.
    ///
    /// # Safety
    /// That row must start in the plane, and parts beyond its end must be zero.
    #[inline(always)]
    pub(super) unsafe fn add_row<const W: usize, const AVX: bool>(
        &self,
        plane: usize,
        place: usize,
        offset: [usize; 2],
        parts: Short<f64, W, AVX>,
    ) {
        let place = plane * self.plane_length
            + place
            + offset[0] * self.strides[0]
            + offset[1] * self.strides[1];
        // SAFETY: a plane is padded by a vector, and the window is this thread's alone.
        let row = unsafe { &mut *self.planes.add(place).cast::<[f64; W]>() };
        *row = parts.add_bits(Short(*row)).0;
    }

    /// Follows each deposit.
    ///
    /// # Safety
    /// All its points, from `place` on, must be in the window.
    #[inline(always)]
    pub(super) unsafe fn count(&self, place: usize) {
        // SAFETY: there is a count for each point.
        unsafe {
            let count = &mut *self.counts.add(place);
            *count = count.wrapping_add(1);
            if *count == 0 {
                self.pass_on(place);
            }
        }
    }

    /// # Safety
    /// As for [`Self::count`].
    #[cold]
    #[inline(never)]
    unsafe fn pass_on(&self, place: usize) {
        let [planes, rows] = self.strides;
        for (plane, sums) in self.sums.iter().enumerate() {
            for offset in IndexBox::between(Index::splat(0), self.points).iter() {
                let place = place
                    + offset[0] as usize * planes
                    + offset[1] as usize * rows
                    + offset[2] as usize;
                // SAFETY: the point is in the window, and so in the rank's sums.
                unsafe {
                    let sum = &mut *self.planes.add(plane * self.plane_length + place);
                    if sum.unsigned_abs() >= LARGE {
                        let within =
                            [place / planes, place % planes / rows, place % rows].map(|n| n as i64);
                        sums.add(
                            self.geometry.cells.begin().narrow() + Index(within),
                            std::mem::take(sum),
                        );
                    }
                }
            }
        }
    }
}

/// The points of all particles that are near the tiles of the `own` slots.
fn around_tiles(work: &ParticleLoop, stencil: &Stencil, own: &Range<usize>) -> Cells {
    let all = work.shared_points(stencil.port);
    let Some(last_tile) = work.tile_starts.len().checked_sub(2) else { return all };
    let tile_of = |slot: usize| {
        (work.tile_starts.partition_point(|&start| start as usize <= slot) - 1).min(last_tile)
    };
    let [low, high] = [own.start, own.end.max(1) - 1].map(|slot| work.corner_of(tile_of(slot)));
    // A stray is far dearer here than one more cell.
    let around =
        2 * Tuning::of(&work.launch.device, work.axes.len()).margin + stencil.degree as i64 / 2 + 2;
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
    for port in 0..work.launch.arguments.ports.len() {
        let windows = memories.iter_mut().map(|memory| &mut memory.windows[port]);
        let windows = Vec::from_iter(
            windows
                .filter_map(|window| Some((window.geometry.take()?, &window.memory.as_ref()?.0))),
        );
        if windows.is_empty() {
            continue;
        }
        let (axis, all) = (AXES - work.axes.len(), work.shared_points(port));
        let is_large = all.len() * windows.len() >= SHARED_FROM_CELLS;
        work.launch.device.host_threads().on_each_if(is_large, &|thread, threads| {
            let slab = share(all.shape()[axis], thread, threads);
            let [begin, end] = [slab.start, slab.end].map(|n| all.begin()[axis] + n as i64);
            for (plane, sums) in RankSums::of_port(work, port).iter().enumerate() {
                for (geometry, memory) in &windows {
                    let first = memory
                        .pointer()
                        .cast::<i64>()
                        .wrapping_add(plane * plane_length(&geometry.cells));
                    let cells = all.with_axis(axis, begin, end).intersection(&geometry.cells);
                    // SAFETY: the cells are in both arrays, and in this thread's slab.
                    unsafe { move_cells(cells, (first, geometry), sums) };
                }
            }
        });
    }
}

/// # Safety
/// Both the plane and the `sums` must have the `cells`, and nothing else may use those.
unsafe fn move_cells(cells: Cells, (plane, geometry): (*mut i64, &Geometry), sums: &RankSums) {
    let (start, length) = (cells.begin()[AXES - 1], cells.shape()[AXES - 1]);
    for row in cells.with_axis(AXES - 1, start, start + i64::from(!cells.is_empty())).iter() {
        // SAFETY: as the caller promises.
        unsafe {
            let (own, first) = (plane.offset(geometry.offset(row)), sums.at(row));
            for (point, own) in std::slice::from_raw_parts_mut(own, length).iter_mut().enumerate() {
                let (sum, [low, high]) =
                    (&mut *first.add(point * sums.components), limbs(std::mem::take(own)));
                *sum = [sum[0] + low, sum[1] + high];
            }
        }
    }
}

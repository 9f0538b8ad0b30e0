//! Shares a launch among the threads, and walks each share row by row.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::checks::Checks;
use super::components::StagedOutputs;
use super::helping::SharedPart;
use super::private::PrivateMemory;
use super::streaming::{Streaming, Streams};
use super::tiling::Tiling;
use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::capture::check::Limits;
use crate::dispatch::capture::cursor::Slot;
use crate::dispatch::capture::loops::Rows;
use crate::dispatch::capture::split::Ahead;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::policy::{Schedule, Settings};
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::parts::share;
use crate::dispatch::shape::sheet::{Sheet, Walk};
use crate::error::{Result, lock};
use crate::kernel::program::Access;
use crate::layout::{AXES, Index};

/// The operations that make it worth handing a part to another thread.
const WORTH_A_PART: usize = 1 << 16;

/// A closure could do anything, so each of its indices counts as this many operations.
const CLOSURE_COST: usize = 1 << 12;

/// The most parts of a reduction. It does not depend on the threads, so neither does the result.
const FIXED_PARTS: usize = 256;

const DYNAMIC_PARTS_PER_THREAD: usize = 16;

/// Some tens of microseconds of work, against a fraction of one for a look at the messages.
const CELLS_BETWEEN_POLLS: usize = 1 << 15;

/// A part that is shared or runs backwards does so in pieces of so many cells, each of which runs forwards.
const CELLS_BETWEEN_LEAPS: usize = CELLS_BETWEEN_POLLS;

const FEW_CELLS: usize = 1 << 12;

const LAST: usize = AXES - 1;
const ROWS: usize = AXES - 2;

pub(super) struct CpuSweep<'a> {
    pub(super) launch: &'a Launch<'a>,
    range: &'a Range,
    checks: Checks<'a>,
    tiling: Tiling,
    parts: usize,
    /// The order of the cells shows in no result.
    may_turn: bool,
    /// One for each part, if threads may then help each other.
    shared: Vec<SharedPart>,
    pub(super) streaming: Streaming,
}

thread_local! {
    /// Whether this thread's last large part ended at its top, which the cache then still holds.
    static IS_AT_THE_TOP: Cell<bool> = const { Cell::new(false) };
}

impl<'a> CpuSweep<'a> {
    pub(super) fn for_threads(launch: &'a Launch, range: &'a Range) -> Self {
        let threads = launch.device.threads();
        let worth = worthwhile_parts(launch, range);
        let parts = match &launch.settings {
            _ if worth == 1 => 1,
            settings if settings.schedule == Schedule::Static => threads.min(worth),
            settings if settings.tile.is_some() => usize::MAX,
            _ => worth.min(threads * DYNAMIC_PARTS_PER_THREAD),
        };
        let Settings { schedule, tile, .. } = &launch.settings;
        let is_plain =
            |array: &ArrayArgument| matches!(array.ty.access, Access::Read | Access::Own);
        let may_turn = (*schedule, tile) == (Schedule::Static, &None)
            && launch.typed.as_ref().is_some_and(|typed| !typed.shows_its_order)
            && launch.arrays().iter().all(is_plain);
        let sweep = Self { may_turn, ..Self::new(launch, range, parts, true) };
        let may_help =
            may_turn && sweep.parts > 1 && sweep.has_large_parts() && !sweep.rows().is_checked;
        let shared = (0..sweep.parts).filter(|_| may_help).map(|_| SharedPart::default());
        Self { shared: shared.collect(), ..sweep }
    }

    pub(super) fn in_fixed_parts(launch: &'a Launch, range: &'a Range) -> Self {
        Self::new(launch, range, worthwhile_parts(launch, range).min(FIXED_PARTS), false)
    }

    /// Parts that follow each other in row-major order, and do not depend on the threads.
    pub(super) fn in_order(launch: &'a Launch, range: &'a Range) -> Self {
        let parts = worthwhile_parts(launch, range).min(FIXED_PARTS);
        let tiling = Tiling::in_order(range.shape(), parts);
        Self::tiled(launch, range, parts, tiling)
    }

    /// Its tiles have whole lines along `axis`, and few enough that the cache keeps a layer of them.
    pub(super) fn for_lines(launch: &'a Launch, range: &'a Range, axis: usize) -> Self {
        let parts = worthwhile_parts(launch, range).min(launch.device.threads());
        let lines = range.len() / range.shape()[axis];
        let tiles = lines.div_ceil(FEW_CELLS).next_multiple_of(parts);
        Self::tiled(launch, range, parts, Tiling::of_lines(range.shape(), axis, tiles))
    }

    fn new(launch: &'a Launch, range: &'a Range, parts: usize, slabs: bool) -> Self {
        let tiling = match launch.settings.tile {
            Some(tile) => Tiling::explicit(range.shape(), tile),
            // So few cells fit any cache, and their launch costs more than they do.
            None if parts == 1 && range.len() <= FEW_CELLS => Tiling::in_order(range.shape(), 1),
            None => Tiling::automatic(range.shape(), parts, slabs, reused_bytes(launch)),
        };
        Self::tiled(launch, range, parts, tiling)
    }

    fn tiled(launch: &'a Launch, range: &'a Range, parts: usize, tiling: Tiling) -> Self {
        let (checks, parts) = (Checks::of(launch, range), parts.min(tiling.tiles()));
        Self {
            launch,
            range,
            checks,
            parts,
            tiling,
            may_turn: false,
            shared: Vec::new(),
            streaming: Streaming::ToSecond,
        }
    }

    pub(super) fn parts(&self) -> usize {
        self.parts
    }

    /// Whether the nearest caches cannot hold one.
    fn has_large_parts(&self) -> bool {
        let per_cell = self.launch.arrays().iter().map(|array| array.ty.element.bytes()).sum();
        (self.range.len() / self.parts).saturating_mul(per_cell)
            > self.launch.device.caches.near_bytes()
    }

    /// The kernel's loop that suits it.
    pub(super) fn rows(&self) -> Rows<'a> {
        self.checks.rows
    }

    /// Calls `work` for each part. If several fail, the first part's failure is the one reported.
    pub(super) fn run(&self, work: &(dyn Fn(&SweepPart) + Sync)) -> Result<()> {
        let next = AtomicUsize::new(0);
        let failure = Mutex::new(None);
        let attempt = |number: usize| {
            let outcome =
                catch_unwind(AssertUnwindSafe(|| work(&SweepPart { sweep: self, number })));
            outcome.map_err(|payload| {
                let mut failure = lock(&failure);
                if failure.as_ref().is_none_or(|(earlier, _)| number < *earlier) {
                    *failure = Some((number, self.checks.explain(self.launch, &*payload)));
                }
            })
        };
        self.launch.device.host_threads().on_each_if(self.parts > 1, &|thread, threads| {
            let _ = match self.launch.settings.schedule {
                Schedule::Static => share(self.parts, thread, threads).try_for_each(attempt),
                Schedule::Dynamic => {
                    std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                        .take_while(|&number| number < self.parts)
                        .try_for_each(attempt)
                }
            };
        });
        lock(&failure).take().map_or(Ok(()), |(_, error)| Err(error))
    }
}

/// A run of tiles for one thread.
pub(super) struct SweepPart<'a> {
    pub(super) sweep: &'a CpuSweep<'a>,
    pub(super) number: usize,
}

impl SweepPart<'_> {
    pub(super) fn most_cells(&self) -> usize {
        self.sweep.range.len()
    }

    pub(super) fn slots(&self) -> Vec<Slot> {
        let mut slots = slots(self.sweep.launch);
        self.sweep.checks.spare(self.sweep.launch, &mut slots);
        slots
    }

    pub(super) fn tiles(&self) -> impl DoubleEndedIterator<Item = Range> {
        let CpuSweep { range, tiling, parts, .. } = self.sweep;
        share(tiling.tiles(), self.number, *parts).map(|tile| range.part(&tiling.tile(tile)))
    }

    /// Calls `visit` with sheets of at most `most_cells` that together are this part.
    pub(super) fn sheets(&self, most_cells: usize, visit: &mut dyn FnMut(&[Slot], &Sheet)) {
        let CpuSweep { launch, range, checks, parts, may_turn, streaming, .. } = self.sweep;
        let mut slots = self.slots();
        let private = PrivateMemory::new(launch, &mut slots, *parts, range.len());
        let has_plain_rows = !self.sweep.rows().is_checked && launch.frame.team.is_none();
        let is_split = launch.has_split_arrays();
        let mut staged =
            is_split.then(|| StagedOutputs::new(launch, range, checks.rows, &mut slots));
        let mut streams = (has_plain_rows && !is_split)
            .then(|| Streams::new(launch, range, *streaming))
            .flatten();
        let poll = launch.in_flight.duty();
        let mut since_poll = 0;
        let most_cells =
            if poll.is_some() { most_cells.min(CELLS_BETWEEN_POLLS) } else { most_cells };
        let backwards =
            self.choose_direction(*may_turn && has_plain_rows && !is_split && streams.is_none());
        let mut run = |part: &Self, backwards: bool| {
            let shared = self.sweep.shared.get(part.number);
            let mut claims = shared.map(SharedPart::claims);
            // All threads must cut a shared part alike.
            let is_cut = backwards || shared.is_some();
            let most_cells = if is_cut { most_cells.min(CELLS_BETWEEN_LEAPS) } else { most_cells };
            let mut tiles = part.tiles();
            while let Some(tile) = if backwards { tiles.next_back() } else { tiles.next() } {
                sheets_of(&tile, most_cells, backwards, &mut |sheet| {
                    if claims.as_mut().is_some_and(|claims| !claims(sheet.rows * sheet.length)) {
                        return;
                    }
                    match (&mut streams, &mut staged) {
                        (Some(streams), _) => streams.run(&mut slots, sheet, visit),
                        (_, Some(staged)) => staged.run(&mut slots, sheet, visit),
                        _ => visit(&slots, sheet),
                    }
                    since_poll += sheet.rows * sheet.length;
                    if let Some(poll) = poll.as_ref().filter(|_| since_poll >= CELLS_BETWEEN_POLLS)
                    {
                        since_poll = 0;
                        poll();
                    }
                });
            }
            shared.inspect(|shared| shared.close());
        };
        let shared = &self.sweep.shared;
        shared.get(self.number).inspect(|own| _ = own.backwards.set(backwards));
        run(self, backwards);
        for number in (1..shared.len()).map(|step| (self.number + step) % shared.len()) {
            if let Some(&backwards) =
                shared[number].backwards.get().filter(|_| shared[number].has_work())
            {
                run(&Self { number, ..*self }, backwards);
            }
        }
        private.publish();
    }

    /// Whether to run backwards. A part that the nearest caches cannot hold starts where the last
    /// one ended if it `may`, since launches that follow each other mostly share their arrays.
    fn choose_direction(&self, may: bool) -> bool {
        if !self.sweep.has_large_parts() {
            return false;
        }
        let backwards = may && IS_AT_THE_TOP.get();
        IS_AT_THE_TOP.set(!backwards);
        backwards
    }
}

/// Scratch has no memory yet.
pub(super) fn slots(launch: &Launch) -> Vec<Slot> {
    let slots = launch.arrays().iter().zip(&launch.guards).map(|(array, guard)| Slot {
        base: array.host_pointer().unwrap_or_default(),
        origin: array.geometry.offset(Index::splat(0)),
        strides: array.geometry.strides,
        component_stride: array.geometry.split.stride,
        limits: Limits::of(guard),
        zero: 0,
        ahead: Ahead::NONE,
        stage_bytes: None,
        sources: std::ptr::null(),
        output_bytes: (array.ty.access == Access::Own).then(|| array.ty.element.bytes()),
        is_private: false,
        scratch_bytes: 0,
    });
    slots.collect()
}

/// Visits `tile` in sheets of at most `most_cells`, which come in row-major order or `backwards`.
fn sheets_of(tile: &Range, most_cells: usize, backwards: bool, visit: &mut dyn FnMut(&Sheet)) {
    let shape = tile.shape();
    let step = tile.step();
    let hull = tile.hull();
    let length = shape[LAST].min(most_cells);
    let rows = (most_cells / shape[LAST]).clamp(1, shape[ROWS]);
    let mut jumps = step.0.map(|step| step as usize);
    (jumps[ROWS], jumps[LAST]) =
        (jumps[ROWS].saturating_mul(rows), jumps[LAST].saturating_mul(length));
    let starts = hull.strided(jumps).expect("jumps are at least 1");
    let both_ends = starts.hull().begin() + starts.hull().end() - Index::splat(1);
    for start in starts.iter().map(|start| if backwards { both_ends - start } else { start }) {
        let left = |axis: usize| match (hull.end()[axis] - start[axis]) as usize {
            cells if step[axis] == 1 => cells,
            cells => cells.div_ceil(step[axis] as usize),
        };
        let length = length.min(left(LAST));
        let rows = rows.min(left(ROWS));
        let (step, row_step) = (step[LAST], step[ROWS]);
        visit(&Sheet {
            start,
            length,
            rows,
            step,
            row_step,
            masks_are_clear: false,
            walk: Walk::Rows,
        });
    }
}

fn worthwhile_parts(launch: &Launch, range: &Range) -> usize {
    let cost = launch.typed.as_ref().map_or(CLOSURE_COST, |typed| typed.cost);
    (range.len().saturating_mul(cost) / WORTH_A_PART).clamp(1, range.len())
}

/// For each axis along which the kernel reads neighbours, the bytes that it has in use for one
/// cell of a layer across that axis.
fn reused_bytes(launch: &Launch) -> [usize; AXES] {
    std::array::from_fn(|wide_axis| {
        let Some(axis) = (wide_axis + launch.dimensions).checked_sub(AXES) else { return 0 };
        let mut bytes = 0;
        let mut reused = false;
        for (number, array) in launch.arrays().iter().enumerate() {
            let spans =
                launch.reads(number).unwrap_or_default().iter().flat_map(|read| &read.spans);
            let along = spans.filter(|span| span.axis == Some(axis));
            let (low, high) =
                along.fold((0, 0), |(low, high), span| (span.low.min(low), span.high.max(high)));
            reused |= low != high;
            bytes += array.ty.element.bytes() * (high - low + 1).min(16) as usize;
        }
        if reused { bytes } else { 0 }
    })
}

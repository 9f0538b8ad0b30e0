//! Runs a kernel over fields that are stored by component, a stretch of a row at a time.
//!
//! The kernel writes to a stage in the cache. From there the cells that it has written go to their
//! rows, by non-temporal stores if the arrays are larger than the cache.

use std::ops;

use super::masks::{Masks, are_all};
use super::streaming::{is_beyond_the_cache, leading_offset};
use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::capture::cursor::Slot;
use crate::dispatch::capture::loops::Rows;
use crate::dispatch::capture::split::{Ahead, Stage, forget_kept_cells};
use crate::dispatch::driver::host::caches::CACHE_LINE;
use crate::dispatch::driver::host::non_temporal::NonTemporal;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::sheet::Sheet;
use crate::kernel::program::OutputComponent;
use crate::kernel::reach::ALL_COMPONENTS;
use crate::layout::{AXES, WideIndex};

const LAST: usize = AXES - 1;

/// In cells. It is more than a stretch, whose masks are looked at before it runs.
const PREFETCH_DISTANCE: i64 = 160;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code)] [u8; CACHE_LINE]);

struct StagedOutput<'a> {
    number: usize,
    array: &'a ArrayArgument<'a>,
    components: Vec<OutputComponent>,
    shape: Stage,
    /// It owns what `stage` points to, and one more row, of zeros.
    _memory: Vec<Line>,
    stage: *mut u8,
    sources: Vec<*const u8>,
}

pub(super) struct StagedOutputs<'a> {
    outputs: Vec<StagedOutput<'a>>,
    arrays: &'a [ArrayArgument<'a>],
    /// For each array, the rows of its [`Ahead`].
    leads: Vec<Vec<isize>>,
    stores: Option<NonTemporal>,
    masks: Option<Masks<'a>>,
}

/// The first byte of a cell whose parts have so many.
fn address(array: &ArrayArgument, index: WideIndex, part_bytes: usize) -> *mut u8 {
    let offset = array.geometry.offset(index).wrapping_mul(part_bytes as isize);
    array.host_pointer().unwrap_or_default().wrapping_offset(offset)
}

impl<'a> StagedOutputs<'a> {
    /// Puts the stages in the `slots`.
    pub(super) fn new(launch: &Launch<'a>, range: &Range, rows: Rows, slots: &mut [Slot]) -> Self {
        let mut outputs = Vec::new();
        for output in launch.typed.iter().flat_map(|typed| &typed.program.outputs) {
            let (number, array) = (output.array, &launch.arrays()[output.array]);
            let count = array.geometry.split.count;
            if count > 1 {
                let shape = Stage::of(count, array.ty.element.bytes() / count);
                let lines = (shape.bytes() + shape.row(1)).div_ceil(CACHE_LINE);
                let mut memory = vec![Line([0; _]); lines];
                let stage = memory.as_mut_ptr().cast();
                (slots[number].base, slots[number].stage_bytes) = (stage, Some(shape.bytes()));
                let components = output.components.clone();
                outputs.push(StagedOutput {
                    number,
                    array,
                    components,
                    shape,
                    _memory: memory,
                    stage,
                    sources: vec![std::ptr::null(); count],
                });
            }
        }
        let stores = is_beyond_the_cache(launch, range).then(NonTemporal::new);
        let prefetched = if stores.is_some() { slots.len() } else { 0 };
        let leads = Vec::from_iter((0..prefetched).map(|array| leads(launch, array)));
        for ((slot, array), rows) in slots.iter_mut().zip(launch.arrays()).zip(&leads) {
            let number_bytes = array.ty.element.bytes() / array.geometry.split.count;
            slot.ahead = Ahead { rows: &rows[..], number_bytes, ..Ahead::NONE };
        }
        let masks = rows.has_clear_masks().then(|| Masks::of(launch)).flatten();
        Self { outputs, arrays: launch.arrays(), leads, stores, masks }
    }

    pub(super) fn run(
        &mut self,
        slots: &mut [Slot],
        sheet: &Sheet,
        visit: &mut dyn FnMut(&[Slot], &Sheet),
    ) {
        let room = self.outputs.iter().map(|output| output.shape.cells).min().unwrap_or(256);
        let most = room.div_ceil(sheet.step as usize);
        for row in 0..sheet.rows {
            for column in (0..sheet.length).step_by(most) {
                let start = sheet.start.shifted(LAST - 1, row as i64 * sheet.row_step);
                let start = start.shifted(LAST, column as i64 * sheet.step);
                let length = most.min(sheet.length - column);
                let cells = (length - 1) * sheet.step as usize + 1;
                for output in &mut self.outputs {
                    slots[output.number].origin = -start[LAST] as isize;
                    output.prepare(start, if cells > length { cells } else { 0 });
                    slots[output.number].sources = output.sources.as_ptr();
                }
                for (Slot { ahead, .. }, array) in
                    slots.iter_mut().zip(&self.arrays[..self.leads.len()])
                {
                    ahead.own = address(array, start, ahead.number_bytes);
                }
                let masks_are_clear =
                    self.masks.as_mut().is_some_and(|masks| masks.are_clear(start, cells));
                visit(slots, &Sheet { start, length, rows: 1, masks_are_clear, ..*sheet });
                // SAFETY: the body has ended, and these cells are this thread's.
                unsafe {
                    forget_kept_cells();
                    self.outputs
                        .iter()
                        .for_each(|output| output.deliver(start, cells, self.stores.as_ref()));
                }
            }
        }
    }
}

impl StagedOutput<'_> {
    /// The kernel may skip some among so many cells.
    fn prepare(&mut self, start: WideIndex, skipped: usize) {
        let (shape, stage) = (self.shape, self.stage);
        let (first, stride) = self.rows(start);
        if skipped > 0 {
            // SAFETY: the stage has this part, and is this thread's.
            unsafe { stage.add(shape.flags()).write_bytes(0, skipped * shape.number_bytes) };
        }
        for (number, (source, component)) in
            self.sources.iter_mut().zip(&self.components).enumerate()
        {
            // The body loads whatever it might keep, though only some components are delivered.
            *source = match component.loaded {
                true => first.wrapping_add(number * stride),
                false => stage.wrapping_add(shape.bytes()),
            };
        }
    }

    /// The first component of the cell at `start`, and the bytes to each next one.
    fn rows(&self, start: WideIndex) -> (*mut u8, usize) {
        let stride = self.array.geometry.split.stride as usize * self.shape.number_bytes;
        (address(self.array, start, self.shape.number_bytes), stride)
    }

    /// # Safety
    /// So many `cells` from `start` on must be in the array, and those that were written this thread's.
    unsafe fn deliver(&self, start: WideIndex, cells: usize, stores: Option<&NonTemporal>) {
        let (shape, stage) = (self.shape, self.stage);
        let (first, stride) = self.rows(start);
        // SAFETY: the stage has these parts, and the caller vouches for the array.
        unsafe {
            let flags =
                std::slice::from_raw_parts(stage.add(shape.flags()), cells * shape.number_bytes);
            for run in written_runs(flags) {
                let (skipped, bytes) = (run.start, run.len());
                for (number, component) in self.components.iter().enumerate() {
                    let from = stage.add(shape.row(number) + skipped);
                    let to = first.add(number * stride + skipped);
                    match stores.filter(|_| !component.is_read) {
                        _ if !component.stored => {}
                        Some(stores) => stores.copy(from, to, bytes),
                        None => to.copy_from_nonoverlapping(from, bytes),
                    }
                }
            }
        }
    }
}

fn written_runs(flags: &[u8]) -> impl Iterator<Item = ops::Range<usize>> {
    let is_whole = are_all(flags, u8::MAX);
    let mut end = if is_whole { flags.len() } else { 0 };
    let others = std::iter::from_fn(move || {
        let start = end + flags[end..].iter().position(|&flag| flag != 0)?;
        end = start + flags[start..].iter().take_while(|&&flag| flag != 0).count();
        Some(start..end)
    });
    is_whole.then_some(0..flags.len()).into_iter().chain(others)
}

/// For each component of an array that is read: the bytes from the kernel's own cell to one that it
/// will soon meet for the first time.
fn leads(launch: &Launch, array: usize) -> Vec<isize> {
    let ArrayArgument { geometry, ty, .. } = launch.arrays()[array];
    let lead = |part: usize| {
        let components = if geometry.is_split() { 1 << part } else { ALL_COMPONENTS };
        let offset = leading_offset(launch, array, components).filter(|_| !ty.is_written())?;
        let ahead = geometry.distance(offset.shifted(LAST, PREFETCH_DISTANCE));
        let ahead = ahead.wrapping_add(part as isize * geometry.split.stride);
        Some(ahead.wrapping_mul((ty.element.bytes() / geometry.split.count) as isize))
    };
    (0..geometry.split.count).filter_map(lead).collect()
}

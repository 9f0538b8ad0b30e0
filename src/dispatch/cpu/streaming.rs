//! Moves arrays that are too large for the cache at the speed of the memory.
//!
//! Before each stretch of a row, the lines that will soon be read are asked for. And since a plain
//! store first reads its line from memory, which is a third of a sweep's traffic, an output that
//! is replaced whole goes to a small buffer, and from there by stores that read nothing.

use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::capture::cursor::Slot;
use crate::dispatch::driver::host::caches::prefetch;
use crate::dispatch::driver::host::memory::HostMemory;
use crate::dispatch::driver::host::non_temporal::NonTemporal;
use crate::dispatch::driver::host::threads::Threads;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::sheet::Sheet;
use crate::kernel::program::Access;
use crate::kernel::reach::ALL_COMPONENTS;
use crate::layout::{AXES, Index, WideIndex};

/// In a shorter row, too many cache lines are only partly written.
const SHORTEST_ROW_BYTES: usize = 512;

/// Loads and stores overlap only if they take turns often.
const STRETCH_BYTES: usize = 1024;

const PREFETCH_DISTANCE_BYTES: isize = 4096;
const LAST: usize = AXES - 1;

/// How a launch that may stream moves its arrays.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Streaming {
    /// By plain loads and stores.
    Off,
    /// These write past the cache, and prefetch to its first level, to its second, or not at all.
    ToFirst,
    ToSecond,
    StoresAlone,
}

impl Streaming {
    pub(super) const ALL: [Self; 4] = [Self::ToSecond, Self::ToFirst, Self::StoresAlone, Self::Off];
}

/// One array, walked at a fixed offset from the kernel's index.
struct ArrayStream<'a> {
    number: usize,
    array: &'a ArrayArgument<'a>,
    element_bytes: usize,
    offset: WideIndex,
    /// The next byte. It may be outside the array when it is only prefetched.
    next: *mut u8,
    /// What moves `next` from the end of a row to the start of the following one.
    row_gap: isize,
    /// Present for an output.
    buffer: Option<HostMemory>,
}

pub(super) struct Streams<'a> {
    inputs: Vec<ArrayStream<'a>>,
    outputs: Vec<ArrayStream<'a>>,
    stretch: usize,
    stores: NonTemporal,
    way: Streaming,
}

impl<'a> Streams<'a> {
    /// The streams of a launch whose rows have no gaps, if it has any.
    pub(super) fn new(launch: &Launch<'a>, range: &Range, way: Streaming) -> Option<Self> {
        if way == Streaming::Off || !may_stream(launch, range) {
            return None;
        }
        let mut streams = Vec::new();
        for (number, array) in launch.arrays().iter().enumerate() {
            let Some(offset) = leading_offset(launch, number, ALL_COMPONENTS) else { continue };
            let is_replaced = launch.overwrites(number) == Some(true);
            let buffer =
                is_replaced.then(|| HostMemory::zeroed(&Threads::Caller, STRETCH_BYTES).ok());
            let element_bytes = array.ty.element.bytes();
            let next = std::ptr::null_mut();
            streams.push(ArrayStream {
                number,
                array,
                element_bytes,
                offset,
                next,
                row_gap: 0,
                buffer: buffer.flatten(),
            });
        }
        let (outputs, inputs): (_, Vec<_>) =
            streams.into_iter().partition(|stream| stream.buffer.is_some());
        // A power of two, so that each stretch of a long row ends on a cache line.
        let stretch = 1 << (STRETCH_BYTES / widest_cell(launch)).ilog2();
        Some(Self { inputs, outputs, stretch, stores: NonTemporal::new(), way })
    }

    /// Visits `sheet` stretch by stretch, with the outputs' slots pointing at their buffers.
    pub(super) fn run(
        &mut self,
        slots: &mut [Slot],
        sheet: &Sheet,
        visit: &mut dyn FnMut(&[Slot], &Sheet),
    ) {
        self.inputs.iter_mut().chain(&mut self.outputs).for_each(|stream| stream.start(sheet));
        for ArrayStream { number, buffer, .. } in &self.outputs {
            slots[*number].base = buffer.as_ref().map_or(slots[*number].base, HostMemory::pointer);
            slots[*number].strides = std::array::from_fn(|axis| (axis == LAST).into());
        }
        let mut stretch = Sheet { rows: 1, ..*sheet };
        for _ in 0..sheet.rows {
            for column in (0..sheet.length).step_by(self.stretch) {
                stretch.start[LAST] = sheet.start[LAST] + column as i64;
                stretch.length = self.stretch.min(sheet.length - column);
                for input in &mut self.inputs {
                    let (from, bytes) = input.advance(stretch.length);
                    let ahead = from.wrapping_offset(PREFETCH_DISTANCE_BYTES);
                    match self.way {
                        Streaming::ToFirst => prefetch::<1>(ahead, bytes),
                        Streaming::ToSecond => prefetch::<2>(ahead, bytes),
                        Streaming::StoresAlone | Streaming::Off => {}
                    }
                }
                for output in &self.outputs {
                    slots[output.number].origin = -stretch.start[LAST] as isize;
                }
                visit(slots, &stretch);
                for output in &mut self.outputs {
                    let (to, bytes) = output.advance(stretch.length);
                    // SAFETY: the stretch is in the array, is this thread's, and fits the buffer.
                    unsafe { self.stores.copy(slots[output.number].base, to, bytes) };
                }
            }
            stretch.start[LAST - 1] += sheet.row_step;
            for stream in self.inputs.iter_mut().chain(&mut self.outputs) {
                stream.next = stream.next.wrapping_offset(stream.row_gap);
            }
        }
    }
}

/// Whether streaming might gain. Reading alone, the hardware prefetches better by itself.
pub(super) fn may_stream(launch: &Launch, range: &Range) -> bool {
    let widest = widest_cell(launch);
    is_beyond_the_cache(launch, range)
        && widest <= STRETCH_BYTES
        && range.shape()[LAST].saturating_mul(widest) >= SHORTEST_ROW_BYTES
        && (0..launch.arrays().len()).any(|array| launch.overwrites(array) == Some(true))
}

fn widest_cell(launch: &Launch) -> usize {
    launch.arrays().iter().map(|array| array.ty.element.bytes()).max().unwrap_or(0)
}

/// What fits in the cache should stay there for the next kernel.
pub(super) fn is_beyond_the_cache(launch: &Launch, range: &Range) -> bool {
    let per_cell = launch.arrays().iter().map(|array| array.ty.element.bytes()).sum();
    NonTemporal::EXISTS
        && range.len().saturating_mul(per_cell)
            > launch.device.caches.last_level_bytes(launch.device.threads())
}

impl ArrayStream<'_> {
    fn start(&mut self, sheet: &Sheet) {
        let geometry = &self.array.geometry;
        let bytes = self.element_bytes as isize;
        let first = geometry.offset(sheet.start + self.offset).wrapping_mul(bytes);
        self.next = self.array.host_pointer().unwrap_or_default().wrapping_offset(first);
        let row = geometry.strides[LAST - 1].wrapping_mul(sheet.row_step as isize);
        self.row_gap = row.wrapping_sub(sheet.length as isize).wrapping_mul(bytes);
    }

    /// The next `cells`, as their first byte and their size.
    fn advance(&mut self, cells: usize) -> (*mut u8, usize) {
        let first = self.next;
        let bytes = cells * self.element_bytes;
        self.next = first.wrapping_add(bytes);
        (first, bytes)
    }
}

/// The offset at which the kernel first meets these `components` of each cell of `array`, if it walks
/// the array in step.
pub(super) fn leading_offset(launch: &Launch, array: usize, components: u64) -> Option<WideIndex> {
    let ty = launch.arrays()[array].ty;
    if ty.dimensions != launch.dimensions {
        return None;
    }
    let own = (ty.access == Access::Own).then_some(Index::splat(0));
    let reads = launch.reads(array).unwrap_or_default().iter();
    let offsets = reads.filter(|read| read.components & components != 0).filter_map(|read| {
        let mut offset = Index::splat(0);
        for (axis, span) in read.spans.iter().enumerate() {
            offset[AXES - ty.dimensions + axis] =
                (span.axis == Some(axis)).then_some(span.high as i64)?;
        }
        Some(offset)
    });
    offsets.max().or(own)
}

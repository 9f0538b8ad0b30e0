//! The loop over particles on a GPU.

pub(super) mod numbers;
pub(super) mod windows;

use std::ops::Range;
use std::sync::Arc;

use self::numbers::LoopNumbers;
use self::windows::GroupWindows;
use super::bind::{Extras, GpuLaunch, dispatch_plain};
use super::grid::{GroupGrid, Mapping};
use super::pipeline::{Variant, pipeline_for};
use super::reduce::GpuReduction;
use super::wgsl;
use crate::dispatch::capture::arguments::Place;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop, Strays, status};
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::error::{Result, lock};
use crate::kernel::staging::most_calls;
use crate::layout::AXES;

/// Enough to fill a large GPU a few times. The size of an item follows from it, between two limits.
const WANTED_ITEMS: usize = 512;
const LEAST_ITEM: usize = 1024;
const LARGEST_ITEM: usize = 16384;

/// Any particle might need a record. With other ranks, a loop therefore runs in so many pieces,
/// unless they would be smaller than the least, and has room for the records of one.
const PIECES: usize = 4;
const LEAST_PIECE: usize = 1 << 20;

/// The host waits between two pieces, so records may always have one part in so many of the GPU's memory.
const MEMORY_FOR_RECORDS: u64 = 32;
const MOST_RECORD_BYTES: u64 = 1 << 32;

fn on_gpu(buffer: &Buffer) -> &GpuMemory {
    &buffer.on_gpu().memory
}

/// The first slot of a group, the slot after its last, and the corner of its tile.
type WorkItem = [u32; 2 + MOST_AXES];

/// What loops keep between launches, so that a steady one allocates no arrays.
#[derive(Default)]
pub(crate) struct GpuLoopMemory {
    items: Vec<WorkItem>,
    items_on_device: Option<Buffer>,
    /// The `tile_starts` that gave the items.
    listed_starts: Vec<u32>,
    records_on_device: Option<Buffer>,
    /// For the last loop that had windows.
    pub(crate) strays: Option<Strays>,
}

/// The items of a loop: those of the table, and then runs of the slots that were not sorted.
struct LoopItems<'a> {
    listed: &'a [WorkItem],
    unlisted: Range<usize>,
    size: usize,
}

impl LoopItems<'_> {
    fn len(&self) -> usize {
        self.listed.len() + self.unlisted.len().div_ceil(self.size)
    }

    fn first_slot(&self, item: usize) -> usize {
        match self.listed.get(item) {
            Some(listed) => listed[0] as usize,
            None => self.unlisted.start + (item - self.listed.len()) * self.size,
        }
    }

    /// The items from `first` on that have at most so many `slots`, and at least one.
    fn piece(&self, first: usize, slots: usize) -> Range<usize> {
        let fits = |end: &usize| {
            self.first_slot(*end).min(self.unlisted.end) - self.first_slot(first) <= slots
        };
        first..(first + 1..=self.len()).take_while(fits).last().unwrap_or(first + 1)
    }
}

fn item_size(slots: usize) -> usize {
    (slots / WANTED_ITEMS).clamp(LEAST_ITEM, LARGEST_ITEM)
}

/// Cuts each tile into equal items, unless that has been done since the last sort.
fn list_items(work: &ParticleLoop, memory: &mut GpuLoopMemory) -> Result<()> {
    if memory.items_on_device.is_some() && memory.listed_starts == work.tile_starts {
        return Ok(());
    }
    // Tiles of about the wanted size stay whole.
    let size = item_size(work.tile_starts.last().map_or(0, |&end| end as usize)) * 9 / 8;
    memory.items.clear();
    for (tile, ends) in work.tile_starts.windows(2).enumerate() {
        let [x, y, z] = work.corner_of(tile).map(|cell| cell as u32);
        let count = u64::from(ends[1] - ends[0]);
        let items = count.div_ceil(size as u64);
        let edge = |item| ends[0] + (count * item / items) as u32;
        memory.items.extend((0..items).map(|item| [edge(item), edge(item + 1), x, y, z]));
    }
    Buffer::at_least(
        &mut memory.items_on_device,
        &work.launch.device,
        memory.items.len(),
        size_of::<WorkItem>(),
    )?
    .write_front(bytemuck::cast_slice(&memory.items))?;
    work.tile_starts.clone_into(&mut memory.listed_starts);
    Ok(())
}

/// Runs the loop, and adds the deposits that belong to other ranks to `fetched`. Those of its last piece
/// stay for [`GpuLoopMemory::fetch_last_records`].
pub(crate) fn for_each(
    gpu: &Arc<Gpu>,
    work: &ParticleLoop,
    memory: &mut GpuLoopMemory,
    fetched: &mut Vec<u64>,
    mut reduction: Option<&mut GpuReduction>,
) -> Result<()> {
    let launch = work.launch;
    let leaves = reduction.as_ref().map(|reduction| reduction.leaves());
    let place = |windows: &GroupWindows| {
        let threads = windows.groups()[0].min(gpu.limits().largest_group);
        GpuLaunch::new(gpu, launch, &launch.frame.range, Some(Mapping::Items(threads)))
    };
    let mut placed = place(&GroupWindows::default())?;
    let windows = GroupWindows::new(gpu.limits(), work, placed.bytes_in_group(), leaves);
    if windows.groups() != GroupWindows::default().groups() {
        placed = place(&windows)?;
    }
    memory.strays = windows.strays(work).or(memory.strays);
    // Any particle may gather or deposit anywhere.
    placed.windowed.retain(|&array| work.stencils.iter().all(|stencil| stencil.array != array));
    let mut numbers = LoopNumbers::new(work, &windows);
    placed.settings = built_in(work, windows.deposit_words);
    placed.settings.extend(&windows.copies);
    placed.kept.extend(work.motion.iter().flat_map(|motion| &motion.positions));
    let pipeline = placed.pipeline("particles", leaves.unwrap_or_default(), |shader| {
        wgsl::write_loop(shader, work, &numbers, &windows, &placed.typed.program.results, leaves)
    })?;

    list_items(work, memory)?;
    let end = work.slots.end;
    let sorted = work.tile_starts.last().map_or(0, |&sorted| sorted as usize);
    let listed = &memory.items[..memory.items.partition_point(|item| (item[0] as usize) < end)];
    let items = LoopItems {
        listed,
        unlisted: sorted.max(work.slots.start).min(end)..end,
        size: item_size(work.slots.len()),
    };
    let counts = [
        ("listed", listed.len()),
        ("unlisted", items.unlisted.start),
        ("item_size", items.size),
        ("count", end),
    ];
    counts.into_iter().for_each(|(name, count)| numbers.set(name, count));

    let record_words = most_record_words(work, &placed);
    let most_words = gpu.limits().binding_bytes.min(MOST_RECORD_BYTES) as usize / 10;
    let spare_words = (gpu.info.memory.unwrap_or(0) / MEMORY_FOR_RECORDS / 8) as usize;
    let piece = match record_words {
        0 => usize::MAX,
        _ => (work.slots.len() / PIECES)
            .max(LEAST_PIECE)
            .max(spare_words / record_words)
            .min(most_words / record_words)
            .min(work.slots.len()),
    };
    let longest_item =
        listed.iter().map(|item| (item[1] - item[0]) as usize).fold(items.size, usize::max);
    let room = if record_words == 0 { 0 } else { record_words * piece.max(longest_item) };
    let records =
        &*Buffer::at_least(&mut memory.records_on_device, &launch.device, room, size_of::<u64>())?;
    let table = memory.items_on_device.as_ref().expect("they have been listed");
    let own = [work.status, work.marks, table, records].map(on_gpu);

    let mut next = 0;
    while next < items.len() {
        let piece = items.piece(next, piece.min(placed.longest_run()));
        numbers.set("first_item", piece.start);
        numbers.set("groups", piece.len());
        let range = &launch.frame.range;
        let slots = [piece.start, piece.end].map(|item| items.first_slot(item).min(end) as i64);
        let grid = GroupGrid::within(range, range.hull().with_axis(AXES - 1, slots[0], slots[1]));
        let dispatch = |of_reduction: Extras| {
            let buffers = &[of_reduction.buffers, &own].concat();
            let extras = Extras { buffers, words: &numbers.words, ..of_reduction };
            placed.dispatch(&pipeline, &grid, piece.len(), &extras)
        };
        match &mut reduction {
            Some(reduction) => reduction.add_shares(launch.label, piece.len(), dispatch)?,
            None => dispatch(Extras::of(&[own[0]; wgsl::REDUCTION_BINDINGS], &[]))?,
        }
        if record_words > 0 && piece.end < items.len() {
            fetch_records(gpu, work, records, fetched)?;
        }
        next = piece.end;
    }
    placed.finish()
}

/// Moves the records of the last dispatch to the host.
fn fetch_records(
    gpu: &Gpu,
    work: &ParticleLoop,
    records: &Buffer,
    fetched: &mut Vec<u64>,
) -> Result<()> {
    let count = 4 * status::RECORDED;
    let mut words = 0;
    lock(&gpu.queue).read(on_gpu(work.status), count + 4, &mut |status| {
        words = bytemuck::pod_read_unaligned::<u32>(&status[count..]) as usize;
    })?;
    if words > 0 {
        append(records, words, fetched)?;
        lock(&gpu.queue).driver.clear(on_gpu(work.status), count as u64..count as u64 + 4);
    }
    Ok(())
}

fn append(records: &Buffer, words: usize, fetched: &mut Vec<u64>) -> Result<()> {
    let start = fetched.len();
    fetched.resize(start + words, 0);
    // SAFETY: the loop that wrote them has ended.
    unsafe { records.read_front(bytemuck::cast_slice_mut(&mut fetched[start..])) }
}

impl GpuLoopMemory {
    /// So many `words`, as the loop's status has it.
    pub(crate) fn fetch_last_records(&self, words: usize, fetched: &mut Vec<u64>) -> Result<()> {
        let records = self.records_on_device.as_ref().filter(|_| words > 0);
        records.map_or(Ok(()), |records| append(records, words, fetched))
    }
}

pub(crate) fn replay(
    gpu: &Arc<Gpu>,
    work: &ParticleLoop,
    memory: &mut GpuLoopMemory,
    stencil: usize,
    records: &[u64],
) -> Result<()> {
    let mut numbers = LoopNumbers::new(work, &GroupWindows::default());
    let words = work.stencils[stencil].record_words(work.axes.len());
    let settings = built_in(work, stencil);
    let variant = Variant { purpose: "replay of deposits", settings, ..Variant::default() };
    let pipeline = pipeline_for(gpu, work.launch.label, None, variant, |shader| {
        wgsl::write_replay(shader, work, &numbers, stencil)
    })?;
    let Place::Device(sums) = work.launch.arrays()[work.stencils[stencil].array].place else {
        unreachable!("sums are on a device")
    };
    for piece in records.chunks(words * LEAST_PIECE / PIECES) {
        let uploaded = Buffer::at_least(
            &mut memory.records_on_device,
            &work.launch.device,
            piece.len(),
            size_of::<u64>(),
        )?;
        uploaded.write_front(bytemuck::cast_slice(piece))?;
        let count = piece.len() / words;
        numbers.set("count", count);
        let buffers = [on_gpu(sums), on_gpu(uploaded)];
        let extras = Extras::of(&buffers, &numbers.words);
        dispatch_plain(gpu, &pipeline, count.div_ceil(GROUP_THREADS), count, &extras)?;
    }
    Ok(())
}

/// What a loop's shaders depend on besides the kernel, with one more number.
fn built_in(work: &ParticleLoop, more: usize) -> Vec<usize> {
    let mut settings = vec![
        more,
        work.axes.len(),
        work.real.bits() as usize,
        work.marks_results.into(),
        work.stencils.len(),
    ];
    for stencil in work.stencils {
        settings.extend([stencil.degree, stencil.components, stencil.is_current().into()]);
        settings.extend(stencil.degrees.into_iter().chain(stencil.nodal.map(usize::from)));
    }
    if let Some(motion) = &work.motion {
        let width = |array: usize| work.launch.arrays()[array].ty.element.bytes();
        settings.extend(&motion.positions);
        settings.extend(
            motion.velocities.iter().flat_map(|&(axis, array)| [axis, array, width(array)]),
        );
    }
    settings
}

/// The most that one particle records.
fn most_record_words(work: &ParticleLoop, placed: &GpuLaunch) -> usize {
    let deposits = work.stencils.iter().filter(|stencil| {
        stencil.fixed_point.is_some() && !stencil.is_current() && work.has_other_ranks
    });
    let calls = |port| {
        most_calls(&placed.typed.program, port).expect("a deposit in a loop has been refused")
    };
    deposits.map(|stencil| calls(stencil.port) * stencil.record_words(work.axes.len())).sum()
}

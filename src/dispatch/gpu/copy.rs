//! Strided copies on a GPU, and between it and the host.

use std::sync::Arc;

use super::pipeline::{Pipeline, Variant, pipeline_for};
use super::wgsl;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::memory::copy_list::{BoxCopy, CopyList, Effect};
use crate::dispatch::memory::gpu::queue::{GpuWorkspace, Queue};
use crate::dispatch::memory::gpu::{Gpu, GpuBuffer};
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::dispatch::shape::parts::WORD_BYTES;
use crate::error::{Result, lock};

/// Runs each packing list into its bytes, with one wait.
pub(crate) fn pack(source: &GpuBuffer, jobs: &mut [(&CopyList, &mut [u8])]) -> Result<()> {
    let copies = prepare_all(&source.gpu, &mut jobs.iter().map(|(list, _)| *list))?;
    let bytes =
        jobs.iter().map(|(_, packed)| packed.len()).sum::<usize>().next_multiple_of(WORD_BYTES);
    if bytes == 0 {
        return Ok(());
    }
    let mut queue = lock(&source.gpu.queue);
    let staging = queue.workspace(GpuWorkspace::Staging, bytes)?;
    for (copy, start) in copies {
        copy.record(&mut queue, &[&staging, &source.memory], [0, start])?;
    }
    queue.read(&staging, bytes, &mut |mut staged| {
        for (_, packed) in &mut *jobs {
            packed.copy_from_slice(staged.split_off(..packed.len()).unwrap_or_default());
        }
    })
}

pub(crate) fn unpack(target: &GpuBuffer, jobs: &[(&CopyList, &[u8])]) -> Result<()> {
    let copies = prepare_all(&target.gpu, &mut jobs.iter().map(|(list, _)| *list))?;
    if copies.is_empty() {
        return Ok(());
    }
    let mut parts: Vec<_> = jobs.iter().map(|(_, packed)| *packed).collect();
    let whole_words =
        parts.iter().map(|part| part.len()).sum::<usize>().next_multiple_of(WORD_BYTES);
    let mut joined;
    if parts.iter().any(|part| !part.len().is_multiple_of(WORD_BYTES)) {
        joined = parts.concat();
        joined.resize(whole_words, 0);
        parts = vec![&joined];
    }
    let mut queue = lock(&target.gpu.queue);
    let staging = queue.workspace(GpuWorkspace::Staging, whole_words)?;
    queue.write(&staging, &parts)?;
    for (copy, start) in copies {
        copy.record(&mut queue, &[&target.memory, &staging], [start, 0])?;
    }
    Ok(())
}

/// Runs `list` from `source`, or without one within `target`.
pub(crate) fn copy(target: &GpuBuffer, source: Option<&GpuBuffer>, list: &CopyList) -> Result<()> {
    let Some(copy) = PreparedCopy::new(&target.gpu, list, source.is_none())? else { return Ok(()) };
    let arrays = Vec::from_iter([target].into_iter().chain(source).map(|array| &array.memory));
    copy.record(&mut lock(&target.gpu.queue), &arrays, [0, 0])
}

/// The copies that are not empty, each with the unit at which it starts in the staging buffer.
fn prepare_all<'a>(
    gpu: &Arc<Gpu>,
    lists: &mut dyn Iterator<Item = &'a CopyList>,
) -> Result<Vec<(PreparedCopy<'a>, usize)>> {
    let mut copies = Vec::new();
    let mut start = 0;
    for list in lists {
        copies.extend(PreparedCopy::new(gpu, list, false)?.map(|copy| (copy, start / list.unit)));
        start += list.bytes();
    }
    Ok(copies)
}

struct PreparedCopy<'a> {
    pipeline: Arc<Pipeline>,
    /// The list in the form that `copy.wgsl` reads, and its number of blocks.
    table: &'a (GpuBuffer, usize),
    units: usize,
}

impl<'a> PreparedCopy<'a> {
    /// Gives nothing for an empty list.
    fn new(gpu: &Arc<Gpu>, list: &'a CopyList, within: bool) -> Result<Option<Self>> {
        if list.blocks.is_empty() {
            return Ok(None);
        }
        let (purpose, is_float) = match list.effect {
            Effect::Copy => ("copy", false),
            Effect::Add(scalar) => ("add", scalar.is_float()),
            Effect::Take(scalar) => ("take", scalar.is_float()),
            Effect::Clear => ("clear", false),
        };
        let settings = vec![list.unit, within.into(), is_float.into()];
        let variant = Variant { purpose, settings, ..Variant::default() };
        let pipeline = pipeline_for(gpu, "copy", None, variant, |shader| {
            wgsl::write_copy(shader, list, within);
            Ok(())
        })?;
        let table = match list.table.get() {
            Some(table) => table,
            None => {
                let blocks = list.paired_blocks();
                let words = GpuBuffer::holding(gpu, bytemuck::cast_slice(&table_words(&blocks)))?;
                list.table.get_or_init(|| (words, blocks.len()))
            }
        };
        Ok(Some(Self { pipeline, table, units: list.bytes() / list.unit }))
    }

    /// `arrays` is the target, then the source if that is another. `starts` are added to the
    /// offsets in the source and in the target.
    fn record(&self, queue: &mut Queue, arrays: &[&GpuMemory], starts: [usize; 2]) -> Result<()> {
        let Self { ref pipeline, table: (table, blocks), units } = *self;
        let arrays =
            Vec::from_iter([&table.memory].iter().chain(arrays).map(|&array| array.clone()));
        let words = [units, starts[0], starts[1], *blocks].map(|word| word as u64);
        pipeline.launch(queue, &arrays, &words, units.div_ceil(GROUP_THREADS), units)
    }
}

/// For each block its first unit and where its description starts; then the descriptions: the
/// offsets, the number of loops, and each loop from the innermost. Negative strides wrap.
fn table_words(blocks: &[BoxCopy]) -> Vec<u64> {
    let mut heads = Vec::new();
    let mut bodies = Vec::new();
    let mut units = 0;
    for block in blocks {
        heads.extend([units as u64, (2 * blocks.len() + bodies.len()) as u64]);
        bodies.extend([block.from as u64, block.to as u64, block.runs.len() as u64]);
        let runs = block.runs.iter().rev();
        bodies.extend(
            runs.flat_map(|run| [run.count as u64, run.from_stride as u64, run.to_stride as u64]),
        );
        units += block.units();
    }
    heads.extend(bodies);
    heads
}

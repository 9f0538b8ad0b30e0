//! Arrays in a GPU's memory, and strided copies between them and the host.

use std::sync::Arc;

use super::pipeline::{Pipeline, Variant};
use super::queue::{Queue, Workspace};
use super::stretch::Stretch;
use super::wgsl;
use super::{Gpu, Shared};
use crate::dispatch::copy::{Block, CopyList};
use crate::dispatch::frame::GROUP_THREADS;
use crate::error::{Result, lock};

pub(crate) struct GpuBuffer {
    pub(super) gpu: Shared,
    pub(super) stretch: Stretch,
}

/// A [`CopyList`] in the form that `copy.wgsl` reads.
pub(crate) struct CopyTable {
    words: GpuBuffer,
    blocks: usize,
}

impl GpuBuffer {
    pub(crate) fn zeroed(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        let stretch = lock(&gpu.queue).allocate_array(bytes)?;
        Ok(Self { gpu: Arc::clone(gpu), stretch })
    }

    pub(crate) fn pack(&self, jobs: &mut [(&CopyList, &mut [u8])]) -> Result<()> {
        let copies = self.prepare_all(jobs.iter().map(|(list, _)| *list))?;
        let bytes = jobs.iter().map(|(_, packed)| packed.len()).sum();
        if bytes == 0 {
            return Ok(());
        }
        let mut queue = lock(&self.gpu.queue);
        let staging = queue.workspace(Workspace::Staging, bytes)?;
        for (copy, start) in copies {
            copy.record(&mut queue, &[&staging, &self.stretch], [0, start])?;
        }
        queue.read(&staging, bytes, |mut staged| {
            for (_, packed) in jobs {
                packed.copy_from_slice(staged.split_off(..packed.len()).unwrap_or_default());
            }
        })
    }

    pub(crate) fn unpack(&self, jobs: &[(&CopyList, &[u8])]) -> Result<()> {
        let copies = self.prepare_all(jobs.iter().map(|(list, _)| *list))?;
        let parts: Vec<_> = jobs.iter().map(|(_, packed)| *packed).collect();
        if copies.is_empty() {
            return Ok(());
        }
        let mut queue = lock(&self.gpu.queue);
        let staging =
            queue.workspace(Workspace::Staging, parts.iter().map(|part| part.len()).sum())?;
        queue.write(&staging, &parts)?;
        for (copy, start) in copies {
            copy.record(&mut queue, &[&self.stretch, &staging], [start, 0])?;
        }
        Ok(())
    }

    /// Unlike a list of copies, this and the next need no table on the GPU.
    pub(crate) fn read_front(&self, bytes: &mut [u8]) -> Result<()> {
        lock(&self.gpu.queue).read(&self.stretch, bytes.len(), |read| bytes.copy_from_slice(read))
    }

    pub(crate) fn write_front(&self, bytes: &[u8]) -> Result<()> {
        lock(&self.gpu.queue).write(&self.stretch, &[bytes])
    }

    pub(crate) fn copy_within(&self, list: &CopyList) -> Result<()> {
        if let Some(copy) = self.prepare(list, true)? {
            copy.record(&mut lock(&self.gpu.queue), &[&self.stretch], [0, 0])?;
        }
        Ok(())
    }

    pub(crate) fn copy_from(&self, source: &Self, list: &CopyList) -> Result<()> {
        if let Some(copy) = self.prepare(list, false)? {
            copy.record(&mut lock(&self.gpu.queue), &[&self.stretch, &source.stretch], [0, 0])?;
        }
        Ok(())
    }

    /// The copies that are not empty, each with the unit at which it starts in the staging buffer.
    fn prepare_all<'a>(
        &self,
        lists: impl Iterator<Item = &'a CopyList>,
    ) -> Result<Vec<(Copy<'a>, usize)>> {
        let (mut copies, mut start) = (Vec::new(), 0);
        for list in lists {
            copies.extend(self.prepare(list, false)?.map(|copy| (copy, start)));
            start += list.bytes() / list.unit;
        }
        Ok(copies)
    }

    fn prepare<'a>(&self, list: &'a CopyList, within: bool) -> Result<Option<Copy<'a>>> {
        if list.blocks.is_empty() {
            return Ok(None);
        }
        let variant = Variant {
            purpose: "copy",
            settings: vec![list.unit, within.into()],
            ..Variant::default()
        };
        let pipeline = self.gpu.pipeline("copy", None, variant, |shader| {
            wgsl::write_copy(shader, list.unit, within);
            Ok(())
        })?;
        let table = match list.table.get() {
            Some(table) => table,
            None => {
                let blocks = list.paired_blocks();
                let words = table_words(&blocks);
                let table = Self::zeroed(&self.gpu, size_of_val(&words[..]))?;
                lock(&self.gpu.queue).write_unused(&table.stretch, &[bytemuck::cast_slice(&words)]);
                list.table.get_or_init(|| CopyTable { words: table, blocks: blocks.len() })
            }
        };
        Ok(Some(Copy { pipeline, table, list }))
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        lock(&self.gpu.queue).free(&self.stretch);
    }
}

struct Copy<'a> {
    pipeline: Arc<Pipeline>,
    table: &'a CopyTable,
    list: &'a CopyList,
}

impl Copy<'_> {
    /// `arrays` is the target, then the source if that is another. `starts` are added to the
    /// offsets in the source and in the target.
    fn record(&self, queue: &mut Queue, arrays: &[&Stretch], starts: [usize; 2]) -> Result<()> {
        let arrays: Vec<_> = std::iter::once(&self.table.words.stretch)
            .chain(arrays.iter().copied())
            .cloned()
            .collect();
        let units = self.list.bytes() / self.list.unit;
        let words = [units, self.table.blocks, starts[0], starts[1]].map(|word| word as u64);
        queue.dispatch(&self.pipeline, &arrays, &words, units.div_ceil(GROUP_THREADS), units)
    }
}

/// For each block its first unit and where its description starts; then the descriptions: the
/// offsets, the number of loops, and each loop from the innermost. Strides wrap modulo 2^32.
fn table_words(blocks: &[Block]) -> Vec<u32> {
    let (mut heads, mut bodies, mut units) = (Vec::new(), Vec::new(), 0);
    for block in blocks {
        heads.extend([units as u32, (2 * blocks.len() + bodies.len()) as u32]);
        bodies.extend([block.from as u32, block.to as u32, block.runs.len() as u32]);
        let runs = block.runs.iter().rev();
        bodies.extend(
            runs.flat_map(|run| [run.count as u32, run.from_stride as u32, run.to_stride as u32]),
        );
        units += block.units();
    }
    heads.extend(bodies);
    heads
}

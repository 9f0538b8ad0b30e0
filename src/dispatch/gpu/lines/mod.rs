//! Line transforms on a GPU.
//!
//! A line that fits in a group's memory and has only small factors takes one dispatch. The others
//! take several, through the workspaces: see [`Recipe`].

pub(super) mod factors;
mod recipe;

use std::sync::Arc;

use self::recipe::{LineSweep, Recipe};
use super::pipeline::{Pipeline, Variant, pipeline_for};
use super::wgsl::{LineEnd, LineTile, LineWord, Word};
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::memory::gpu::queue::{GpuWorkspace, Queue};
use crate::dispatch::memory::gpu::{Gpu, GpuBuffer};
use crate::dispatch::plan::lines::{Batch, LineSpec, Lines};
use crate::dispatch::shape::parts::slabs_of_at_most;
use crate::error::{Result, lock};
use crate::kernel::scalar::ScalarType;
use crate::layout::{AXES, IndexBox};

/// Lines go through each workspace in portions of this size, which a GPU's cache can hold.
const PORTION_BYTES: usize = 16 << 20;

/// With more of its own memory, too few groups would share a processor.
const MOST_GROUP_BYTES: usize = 64 << 10;

pub(crate) struct GpuLines {
    spec: LineSpec,
    /// The length of the complex transforms.
    length: usize,
    sweeps: Vec<(LineSweep, LineTile, Arc<Pipeline>)>,
    table: GpuBuffer,
}

/// [`Lines`] in any buffer of the GPU.
#[derive(Clone)]
struct LineSide {
    memory: GpuMemory,
    first: usize,
    strides: [usize; 3],
    step: usize,
    stored: usize,
}

impl GpuLines {
    pub(crate) fn new(gpu: &Arc<Gpu>, spec: LineSpec) -> Result<Self> {
        let group_bytes = gpu.limits().group_bytes.min(MOST_GROUP_BYTES);
        let Recipe { length, sweeps, table } = Recipe::new(spec, group_bytes);
        let prepare = |sweep: LineSweep| {
            let tile = LineTile::new(sweep.pass, group_bytes, gpu.limits().largest_group);
            let settings = sweep.pass.settings();
            let variant = Variant { purpose: "lines", settings, ..Variant::default() };
            let pipeline = pipeline_for(gpu, "fft", None, variant, |shader| {
                tile.write(shader);
                Ok(())
            })?;
            Ok((sweep, tile, pipeline))
        };
        let sweeps = sweeps.into_iter().map(prepare).collect::<Result<_>>()?;
        let (doubles, singles): (&[f64], Vec<f32>);
        doubles = bytemuck::cast_slice(&table);
        let bytes: &[u8] = if spec.scalar == ScalarType::F32 {
            singles = doubles.iter().map(|&double| double as f32).collect();
            bytemuck::cast_slice(&singles)
        } else {
            bytemuck::cast_slice(doubles)
        };
        let table = GpuBuffer::holding(gpu, bytes)?;
        Ok(Self { spec, length, sweeps, table })
    }

    /// Records the transforms of a batch that has lines.
    pub(crate) fn record(&self, batch: &Batch) -> Result<()> {
        let gpu = &self.table.gpu;
        let last = self.sweeps.len() - 1;
        if last == 0 {
            let mut queue = lock(&gpu.queue);
            let planes = self.planes_in_a_window(batch);
            return (0..batch.counts[0]).step_by(planes).try_for_each(|first| {
                let part = batch.planes(first..batch.counts[0].min(first + planes));
                let sides = [&part.from, &part.to].map(|lines| LineSide::of(lines, [0; 3]));
                self.dispatch(&mut queue, 0, part.counts, sides, batch.scale)
            });
        }
        let line_bytes = self.length * self.spec.scalar.bits() as usize / 4;
        let room = (PORTION_BYTES / line_bytes).clamp(1, batch.lines());
        // These two locks keep the workspaces from other threads.
        let _turn = lock(&gpu.workspace_turn);
        let mut queue = lock(&gpu.queue);
        let workspaces = [
            queue.workspace(GpuWorkspace::Partials, room * line_bytes)?,
            queue.workspace(GpuWorkspace::Staging, room * line_bytes)?,
        ];
        for portion in slabs_of_at_most(IndexBox::from_shape(batch.counts)?.widen(), room) {
            let first = portion.begin().narrow::<3>().0.map(|index| index as usize);
            let counts = [3, 2, 1].map(|from_end| portion.shape()[AXES - from_end]);
            let mut from = LineSide::of(&batch.from, first);
            for number in 0..last {
                let to = self.packed(&workspaces[number % 2], counts);
                self.dispatch(&mut queue, number, counts, [from, to.clone()], 1.0)?;
                from = to;
            }
            self.dispatch(
                &mut queue,
                last,
                counts,
                [from, LineSide::of(&batch.to, first)],
                batch.scale,
            )?;
        }
        Ok(())
    }

    /// The size of the numbers that a sweep reads, and of those that it writes.
    fn number_bytes(&self, sweep: usize) -> [u64; 2] {
        let real = u64::from(self.spec.scalar.bits()) / 8;
        self.sweeps[sweep].0.pass.ends.map(|end| match end {
            LineEnd::Real | LineEnd::Pairs => real,
            LineEnd::Complex | LineEnd::Modes => 2 * real,
        })
    }

    /// The outer indices that one sweep takes at once: all, unless fewer spare it the pages.
    fn planes_in_a_window(&self, batch: &Batch) -> usize {
        let [outer, middle, inner] = batch.counts;
        let sides = [&batch.from, &batch.to].map(|lines| LineSide::of(lines, [0; 3]));
        let large =
            sides.iter().zip(self.number_bytes(0)).filter(|(side, _)| side.memory.has_windows());
        let planes = large.filter_map(|(side, bytes)| {
            let room = (side.memory.binding() / 2 / bytes) as usize;
            Some(room.checked_sub(side.extent([1, middle, inner]))? / side.strides[0].max(1) + 1)
        });
        planes.min().unwrap_or(outer)
    }

    /// Whole lines with no gaps, in the order of the arrays that they come from.
    fn packed(&self, memory: &GpuMemory, [_, middles, inners]: [usize; 3]) -> LineSide {
        let (stride, step) = if self.spec.is_along_rows { (self.length, 1) } else { (1, inners) };
        let strides = [middles * inners * self.length, inners * self.length, stride];
        LineSide { memory: memory.clone(), first: 0, strides, step, stored: self.length }
    }

    fn dispatch(
        &self,
        queue: &mut Queue,
        number: usize,
        counts: [usize; 3],
        mut sides: [LineSide; 2],
        scale: f64,
    ) -> Result<()> {
        let (sweep, tile, pipeline) = &self.sweeps[number];
        let is_in_place = sides[0].memory.shares_memory_with(&sides[1].memory);
        let inners = tile.padded(counts[2]);
        let mut used = sides.each_ref().map(|side| side.first..side.first + side.extent(counts));
        if is_in_place {
            let both = used[0].start.min(used[1].start)..used[0].end.max(used[1].end);
            used = [both.clone(), both];
        }
        for ((side, used), bytes) in sides.iter_mut().zip(used).zip(self.number_bytes(number)) {
            let (window, skipped) =
                side.memory.window(used.start as u64 * bytes..used.end as u64 * bytes, bytes);
            (side.memory, side.first) = (window, side.first - skipped as usize);
        }
        let float = |number| self.spec.scalar.float(number) as usize;
        let value = |word: &Word| {
            let Word::Extra(number) = *word else { unreachable!("the shader asks for no other") };
            (match LineWord::ALL[number] {
                LineWord::Count(axis) => counts[axis],
                LineWord::PaddedCount => inners,
                LineWord::First(side) => sides[side].first,
                LineWord::Stride(side, axis) => sides[side].strides[axis],
                LineWord::Step(side) => sides[side].step,
                LineWord::Stored(side) => sides[side].stored,
                LineWord::Factors(side) => sweep.factors[side],
                LineWord::Sign(side) => float(if sweep.conjugates[side] { -1.0 } else { 1.0 }),
                LineWord::Scale => float(scale),
                LineWord::IsInPlace => is_in_place.into(),
            }) as u64
        };
        let words: Vec<_> = pipeline.words.iter().map(value).collect();
        let [from, to] = sides.map(|side| side.memory);
        // A buffer that is written cannot be bound twice, so the table stands in for the source.
        let from = if is_in_place { self.table.memory.clone() } else { from };
        let lines = counts[0] * counts[1] * inners;
        let arrays = [self.table.memory.clone(), from, to];
        pipeline.launch(queue, &arrays, &words, tile.groups(lines), lines * self.length)
    }
}

impl LineSide {
    /// The lines from `first` on.
    fn of(lines: &Lines, first: [usize; 3]) -> Self {
        let Lines { buffer, strides, step, stored, .. } = *lines;

        Self {
            memory: buffer.on_gpu().memory.clone(),
            first: lines.start_of(first),
            strides,
            step,
            stored,
        }
    }

    /// The numbers from the first to the last that so many lines store.
    fn extent(&self, counts: [usize; 3]) -> usize {
        let between_lines: usize = (0..3).map(|axis| (counts[axis] - 1) * self.strides[axis]).sum();
        between_lines + self.stored.saturating_sub(1) * self.step + 1
    }
}

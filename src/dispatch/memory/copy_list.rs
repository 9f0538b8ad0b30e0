//! Lists of strided copies: packing messages, periodic images, and moving boxes to the host.

use std::ops::Range;
use std::sync::OnceLock;

use super::gpu::GpuBuffer;
use crate::dispatch::shape::geometry::{Geometry, Split};
use crate::kernel::scalar::ScalarType;
use crate::layout::{AXES, Cells};

/// One loop of a copy, in units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CopyLoop {
    pub(crate) count: usize,
    pub(crate) from_stride: isize,
    pub(crate) to_stride: isize,
}

impl CopyLoop {
    fn row(count: usize) -> Self {
        Self { count, from_stride: 1, to_stride: 1 }
    }

    /// Whether its units follow each other on both sides.
    pub(super) fn is_row(&self) -> bool {
        (self.from_stride, self.to_stride) == (1, 1)
    }
}

/// The copy of one box, as nested loops with the outermost first. There is at least one.
#[derive(Clone, Debug)]
pub(crate) struct BoxCopy {
    pub(crate) from: isize,
    pub(crate) to: isize,
    pub(crate) runs: Vec<CopyLoop>,
}

impl BoxCopy {
    pub(crate) fn units(&self) -> usize {
        self.runs.iter().map(|run| run.count).product()
    }

    /// The units that follow each other on both sides, as the last of the loops if there are several.
    fn row(&self) -> Option<CopyLoop> {
        self.runs.last().copied().filter(CopyLoop::is_row)
    }

    /// Counts in units of which so many make a present one.
    fn divide_units(&mut self, parts: usize) {
        if parts > 1 {
            let scale = parts as isize;
            (self.from, self.to) = (self.from * scale, self.to * scale);
            for run in &mut self.runs {
                (run.from_stride, run.to_stride) = (run.from_stride * scale, run.to_stride * scale);
            }
            self.runs.push(CopyLoop::row(parts));
            self.runs = merged(&self.runs);
        }
    }
}

/// What a list does with each unit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Copy,
    /// Adds it to the target, as a number of this type.
    Add(ScalarType),
    /// The same, and leaves a zero at the source.
    Take(ScalarType),
    /// Sets the target to zero.
    Clear,
}

/// Copies whose targets overlap neither each other nor a source, so they can run at once.
pub(crate) struct CopyList {
    pub(crate) effect: Effect,
    /// The bytes that move as one: a number that is added, or else the widest power of two that fits.
    pub(crate) unit: usize,
    element_bytes: usize,
    pub(crate) blocks: Vec<BoxCopy>,
    bytes: usize,
    /// The blocks in a GPU's memory and their number, from their first use there.
    pub(in crate::dispatch) table: OnceLock<(GpuBuffer, usize)>,
}

impl CopyList {
    /// The most bytes of a unit. A list's place in a message is a multiple of it.
    pub(crate) const WIDEST_UNIT: usize = 16;

    pub(crate) fn new(element_bytes: usize) -> Self {
        Self::with_effect(element_bytes, Effect::Copy)
    }

    pub(crate) fn with_effect(element_bytes: usize, effect: Effect) -> Self {
        let unit = match effect {
            Effect::Add(scalar) | Effect::Take(scalar) => (scalar.bits() as usize / 8).max(4),
            _ => 1 << (element_bytes | Self::WIDEST_UNIT).trailing_zeros(),
        };
        let (blocks, bytes, table) = Default::default();
        Self { effect, unit, element_bytes, blocks, bytes, table }
    }

    /// One list that does what these do, with their sources and their targets so many bytes further on.
    pub(crate) fn joined<'a>(lists: impl IntoIterator<Item = (&'a Self, [usize; 2])>) -> Self {
        let mut joined = Self::new(Self::WIDEST_UNIT);
        for (list, shifts) in lists {
            joined.narrow_to(list.unit);
            let [from, to] = shifts.map(|bytes| (bytes / list.unit) as isize);
            for block in &list.blocks {
                let runs = block.runs.clone();
                let mut shifted = BoxCopy { from: block.from + from, to: block.to + to, runs };
                shifted.divide_units(list.unit / joined.unit);
                joined.blocks.push(shifted);
            }
            joined.bytes += list.bytes;
        }
        joined
    }

    /// Makes the unit one that divides so many `bytes`.
    fn narrow_to(&mut self, bytes: usize) {
        let unit = 1 << (bytes | self.unit).trailing_zeros();
        self.blocks.iter_mut().for_each(|block| block.divide_units(self.unit / unit));
        self.unit = unit;
    }

    /// The list that packs `boxes` of an array, one after another and each row-major.
    pub(crate) fn packing(element_bytes: usize, array: &Geometry, boxes: &[Cells]) -> Self {
        let mut list = Self::new(element_bytes);
        for &cells in boxes {
            list.push(&array.part(cells), &list.next_packed(cells));
        }
        list
    }

    /// The reverse of [`Self::packing`].
    pub(crate) fn unpacking(element_bytes: usize, array: &Geometry, boxes: &[Cells]) -> Self {
        let mut list = Self::new(element_bytes);
        for &cells in boxes {
            list.push(&list.next_packed(cells), &array.part(cells));
        }
        list
    }

    /// Adds the copy of some of the `count` components of a box to the message's end, or from there
    /// unless it `packs`.
    pub(crate) fn push_components(
        &mut self,
        cells: &Geometry,
        components: Range<usize>,
        count: usize,
        packs: bool,
    ) {
        let number_bytes = self.element_bytes / count;
        let packed =
            Geometry::packed(cells.cells).components(0..components.len(), components.len());
        let packed = Geometry { first: (self.bytes / number_bytes) as isize, ..packed };
        let stored = cells.components(components, count);
        let [from, to] = if packs { [stored, packed] } else { [packed, stored] };
        self.push_parts(&from, &to, number_bytes);
    }

    /// Where `cells` lie in a message that has had all boxes so far.
    pub(crate) fn next_packed(&self, cells: Cells) -> Geometry {
        let first = self.bytes.checked_div(self.element_bytes).unwrap_or(0) as isize;
        Geometry { first, ..Geometry::packed(cells) }
    }

    /// Adds the copy between two boxes of one shape.
    pub(crate) fn push(&mut self, from: &Geometry, to: &Geometry) {
        let count = from.split.count.max(to.split.count);
        self.push_some(from, to, 0..count, count);
    }

    /// The same for some of their `count` components.
    pub(crate) fn push_some(
        &mut self,
        from: &Geometry,
        to: &Geometry,
        components: Range<usize>,
        count: usize,
    ) {
        let [from, to] = [from, to].map(|side| side.components(components.clone(), count));
        self.push_parts(&from, &to, self.element_bytes / count);
    }

    /// For two boxes whose cells are split alike, into parts of so many bytes.
    fn push_parts(&mut self, from: &Geometry, to: &Geometry, part_bytes: usize) {
        let shape = from.cells.shape();
        assert_eq!(shape, to.cells.shape());
        if from.cells.is_empty() || part_bytes == 0 {
            return;
        }
        self.narrow_to(part_bytes);
        let along = |axis: usize| CopyLoop {
            count: shape[axis],
            from_stride: from.strides[axis],
            to_stride: to.strides[axis],
        };
        let mut loops = Vec::from_iter((0..AXES).filter(|&axis| shape[axis] > 1).map(along));
        let Split { count, stride } = from.split;
        let parts = CopyLoop { count, from_stride: stride, to_stride: to.split.stride };
        // Components that lie apart go a row at a time.
        loops.insert(loops.len().saturating_sub(usize::from(!parts.is_row())), parts);
        let mut block = BoxCopy { from: from.first, to: to.first, runs: merged(&loops) };
        block.divide_units(part_bytes / self.unit);
        self.blocks.push(block);
        self.bytes += from.cells.len() * count * part_bytes;
    }

    /// The blocks, with those of one shape and rows under a cache line joined in pairs. The two
    /// faces across the last axis share their cache lines, which are then fetched once.
    pub(crate) fn paired_blocks(&self) -> Vec<BoxCopy> {
        let mut blocks = Vec::new();
        let mut singles = Vec::<&BoxCopy>::new();
        for block in &self.blocks {
            if block.row().is_some_and(|row| row.count * self.unit >= 64) {
                blocks.push(block.clone());
            } else if let Some(place) = singles.iter().position(|other| other.runs == block.runs) {
                let mut pair = singles.swap_remove(place).clone();
                let from_stride = block.from - pair.from;
                let to_stride = block.to - pair.to;
                let level = pair.runs.len() - usize::from(pair.row().is_some());
                pair.runs.insert(level, CopyLoop { count: 2, from_stride, to_stride });
                blocks.push(pair);
            } else {
                singles.push(block);
            }
        }
        blocks.extend(singles.into_iter().cloned());
        blocks
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }
}

/// The same loops, with those that continue each other as one, and those of one turn left out.
fn merged(loops: &[CopyLoop]) -> Vec<CopyLoop> {
    let mut runs = vec![CopyLoop::row(1)];
    for &run in loops.iter().rev().filter(|run| run.count > 1) {
        let inner = &mut runs[0];
        let count = inner.count as isize;
        if count == 1 {
            *inner = run;
        } else if (run.from_stride, run.to_stride)
            == (inner.from_stride * count, inner.to_stride * count)
        {
            inner.count *= run.count;
        } else {
            runs.insert(0, run);
        }
    }
    runs
}

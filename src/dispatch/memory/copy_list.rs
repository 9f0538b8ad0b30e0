//! Lists of strided copies: packing messages, periodic images, and moving boxes to the host.

use std::ops::Range;
use std::sync::OnceLock;

use super::gpu::GpuBuffer;
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::scalar::ScalarType;
use crate::layout::{AXES, Cells};

/// One loop of a copy, in units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CopyLoop {
    pub(crate) count: usize,
    pub(crate) from_stride: isize,
    pub(crate) to_stride: isize,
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
        self.runs.last().copied().filter(|run| (run.from_stride, run.to_stride) == (1, 1))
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
    /// The bytes that move as one: a number that is added, or else 16, 8 or 4 as the element allows.
    pub(crate) unit: usize,
    units_per_element: usize,
    pub(crate) blocks: Vec<BoxCopy>,
    elements: usize,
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
        let units_per_element = element_bytes / unit;
        let (blocks, elements, table) = Default::default();
        Self { effect, unit, units_per_element, blocks, elements, table }
    }

    /// One list that does what these do, with their sources and their targets so many bytes further on.
    pub(crate) fn joined<'a>(lists: impl IntoIterator<Item = (&'a Self, [usize; 2])>) -> Self {
        let mut lists = lists.into_iter().peekable();
        let element_bytes = lists.peek().map_or(4, |(list, _)| list.unit * list.units_per_element);
        let mut joined = Self::new(element_bytes);
        for (list, shifts) in lists {
            let [from, to] = shifts.map(|bytes| (bytes / list.unit) as isize);
            let shifted = |block: &BoxCopy| BoxCopy {
                from: block.from + from,
                to: block.to + to,
                runs: block.runs.clone(),
            };
            joined.blocks.extend(list.blocks.iter().map(shifted));
            joined.elements += list.elements;
        }
        joined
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

    /// Adds the copy of some `components` of a box to the message's end, or from there unless it
    /// `packs`. Each cell has `count` of this list's elements.
    pub(crate) fn push_components(
        &mut self,
        cells: &Geometry,
        components: Range<usize>,
        count: usize,
        packs: bool,
    ) {
        let spread = |Geometry { cells, strides, .. }, width: usize, first| Geometry {
            cells,
            strides: strides.map(|stride: isize| stride * width as isize),
            first,
        };
        let stored =
            spread(*cells, count, cells.first * count as isize + components.start as isize);
        let packed =
            spread(Geometry::packed(cells.cells), components.len(), self.elements as isize);
        let [from, to] = if packs { [stored, packed] } else { [packed, stored] };
        self.push_runs(&from, &to, components.len());
    }

    /// Where `cells` lie in a message that has had all boxes so far.
    pub(crate) fn next_packed(&self, cells: Cells) -> Geometry {
        Geometry { first: self.elements as isize, ..Geometry::packed(cells) }
    }

    /// Adds the copy between two boxes of one shape.
    pub(crate) fn push(&mut self, from: &Geometry, to: &Geometry) {
        self.push_runs(from, to, 1);
    }

    /// The same for so many elements in a row at each index.
    fn push_runs(&mut self, from: &Geometry, to: &Geometry, width: usize) {
        let shape = from.cells.shape();
        let scale = self.units_per_element as isize;
        assert_eq!(shape, to.cells.shape());
        if from.cells.is_empty() || scale == 0 {
            return;
        }
        // Loops that continue each other are merged, and those of one turn left out.
        let mut runs =
            vec![CopyLoop { count: width * scale as usize, from_stride: 1, to_stride: 1 }];
        for axis in (0..AXES).rev().filter(|&axis| shape[axis] > 1) {
            let [from_stride, to_stride] = [from, to].map(|side| side.strides[axis] * scale);
            let run = CopyLoop { count: shape[axis], from_stride, to_stride };
            let inner = &mut runs[0];
            let count = inner.count as isize;
            if count == 1 {
                *inner = run;
            } else if (from_stride, to_stride)
                == (inner.from_stride * count, inner.to_stride * count)
            {
                inner.count *= run.count;
            } else {
                runs.insert(0, run);
            }
        }
        self.blocks.push(BoxCopy { from: from.first * scale, to: to.first * scale, runs });
        self.elements += from.cells.len() * width;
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
        self.elements * self.units_per_element * self.unit
    }
}

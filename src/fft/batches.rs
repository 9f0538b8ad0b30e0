//! The transforms of lines between two moves.

use std::ops::Range;

use super::route::{RoutePlace, RouteStep};
use super::run::{StepWork, number_bytes};
use crate::dispatch::launch::backend::lines::{LineTransform, transform_lines};
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::device::Device;
use crate::dispatch::plan::lines::{Batch, Lines, SplitLines};
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::field::memory::FieldMemory;
use crate::kernel::scalar::ScalarType;
use crate::layout::{AXES, Cells};

/// Some steps within planes, or a single other one.
pub(super) struct Batches<'a> {
    device: &'a Device,
    all: Vec<(&'a LineTransform, Batch<'a>)>,
    /// What the first reads, and what the last writes.
    ends: Option<[LineBox; 2]>,
    /// Lines that are not along the first of three axes lie within its planes. Such steps can go
    /// plane by plane, and a move between them with them.
    pub(super) are_in_planes: bool,
}

/// This rank's lines in an array.
#[derive(Clone, Copy)]
struct LineBox {
    cells: Cells,
    along: usize,
    /// Those of one element.
    numbers: usize,
}

/// Some planes, and where their lines are.
pub(super) type SplitPlanes<'a> = (Range<usize>, SplitLines<'a>);

impl<'a> Batches<'a> {
    /// Takes the first of the `steps`, or none if they begin with a move. `ends` gives what a step reads
    /// and writes. The transform of the last axis is scaled.
    pub(super) fn take(
        steps: &mut &'a mut [(RouteStep, StepWork)],
        ends: &mut dyn FnMut(&RouteStep) -> [FieldMemory<'a>; 2],
        (device, axes): (&'a Device, Range<usize>),
        (scalar, scale): (ScalarType, f64),
    ) -> Self {
        let is_in_planes = |axis: &usize| axes.len() == 3 && *axis > axes.start;
        let line_axes = || steps.iter().map_while(|(step, _)| step.axis);
        let in_planes = line_axes().take_while(is_in_planes).count();
        let count = in_planes.max(line_axes().take(1).count());
        let are_in_planes = count == in_planes;
        let mut batches = Self { device, all: Vec::new(), ends: None, are_in_planes };
        for (step, work) in &*steps.split_off_mut(..count).expect("there are so many") {
            let (StepWork::Lines(kind, transform), Some(along)) = (work, step.axis) else {
                unreachable!("lines run along an axis")
            };
            let side = |values: FieldMemory<'a>, place: RoutePlace, is_complex| {
                let cells = place.cells.intersection(&values.layout.owned());
                let numbers = values.element_bytes / number_bytes(scalar, is_complex);
                let own = LineBox { cells, along, numbers };
                (own, own.lines(values.buffer, &values.geometry, cells))
            };
            let [from, to] = ends(step);
            let (read, from) = side(from, step.from, kind.is_complex()[0]);
            let (written, to) = side(to, step.to, kind.is_complex()[1]);
            assert_eq!(read.counts(), written.counts());
            let scale = if along + 1 == AXES { scale } else { 1.0 };
            batches.all.push((transform, Batch { counts: read.counts(), from, to, scale }));
            batches.ends = Some([batches.ends.map_or(read, |[first, _]| first), written]);
        }
        batches
    }

    /// # Safety
    /// No one else may write what they read, or use what they write.
    pub(super) unsafe fn run(&self) -> Result<()> {
        match self.ends {
            None => Ok(()),
            // SAFETY: the lines are owned cells of the arrays, for which the caller vouches. Within one
            // array, both places of a step begin at the same cell.
            Some(_) => unsafe { transform_lines(self.device, &self.all, None) },
        }
    }

    /// Runs some planes, if the lines are in planes. They have the indices of the first that `are_read`, or
    /// else of the last that are written.
    ///
    /// # Safety
    /// As for [`Self::run`].
    pub(super) unsafe fn run_planes(&self, are_read: bool, at: Range<i64>) -> Result<()> {
        match self.ends.filter(|_| self.are_in_planes) {
            None => Ok(()),
            // SAFETY: passed on to the caller.
            Some(ends) => unsafe { self.run_some(ends[usize::from(!are_read)].planes(at), None) },
        }
    }

    /// # Safety
    /// As for [`Self::run`], also for the `split` lines.
    pub(super) unsafe fn run_some(
        &self,
        planes: Range<usize>,
        split: Option<SplitLines>,
    ) -> Result<()> {
        let parts = self.all.iter().map(|(with, all)| (*with, all.planes(planes.clone())));
        // SAFETY: as for the whole batches.
        unsafe { transform_lines(self.device, &Vec::from_iter(parts), split) }
    }

    /// The lines that `are_read` first or else written last, in the `pieces` that make up their box.
    /// There are none if the pieces of a plane do not all have the same lines.
    pub(super) fn split<'p>(
        &self,
        are_read: bool,
        pieces: &[(&'p Buffer, Geometry)],
    ) -> Option<Vec<SplitPlanes<'p>>> {
        let own = self.ends?[usize::from(!are_read)];
        let [outer, middle] = own.across();
        let range = |cells: &Cells, axis: usize| cells.begin()[axis]..cells.end()[axis];
        if pieces.iter().any(|(_, piece)| range(&piece.cells, middle) != range(&own.cells, middle))
        {
            return None;
        }
        let edges = pieces.iter().map(|(_, piece)| range(&piece.cells, outer));
        let mut edges = Vec::from_iter(edges.flat_map(|planes| [planes.start, planes.end]));
        edges.sort_unstable();
        edges.dedup();
        let between = |ends: &[i64]| {
            let slab = own.cells.with_axis(outer, ends[0], ends[1]);
            let parts = pieces.iter().map(|piece| (piece, piece.1.cells.intersection(&slab)));
            let mut parts = Vec::from_iter(parts.filter(|(_, cells)| !cells.is_empty()));
            parts.sort_unstable_by_key(|(_, cells)| cells.begin()[own.along]);
            let lines = parts.into_iter().map(|((buffer, at), cells)| own.lines(buffer, at, cells));
            (own.planes(ends[0]..ends[1]), SplitLines { pieces: lines.collect(), are_read })
        };
        Some(edges.windows(2).map(between).collect())
    }
}

impl LineBox {
    /// The other two axes.
    fn across(&self) -> [usize; 2] {
        match AXES - self.along {
            1 => [AXES - 3, AXES - 2],
            2 => [AXES - 3, AXES - 1],
            _ => [AXES - 2, AXES - 1],
        }
    }

    /// Those of the lines on the other axes, and within an element.
    fn counts(&self) -> [usize; 3] {
        let [outer, middle] = self.across().map(|axis| self.cells.shape()[axis]);
        if self.cells.is_empty() { [0; 3] } else { [outer, middle, self.numbers] }
    }

    /// Indices of the outer axis, counted from the box's first.
    fn planes(&self, at: Range<i64>) -> Range<usize> {
        let first = self.cells.begin()[self.across()[0]];
        (at.start - first) as usize..(at.end - first) as usize
    }

    /// Those through some `cells` of an array.
    fn lines<'a>(&self, buffer: &'a Buffer, geometry: &Geometry, cells: Cells) -> Lines<'a> {
        assert!(!geometry.is_split(), "lines are of whole cells");
        let stride = |axis: usize| geometry.strides[axis] as usize * self.numbers;
        let [outer, middle] = self.across().map(stride);
        Lines {
            buffer,
            first: (geometry.offset(cells.begin()) as usize).wrapping_mul(self.numbers),
            strides: [outer, middle, 1],
            step: stride(self.along),
            stored: cells.shape()[self.along],
        }
    }
}

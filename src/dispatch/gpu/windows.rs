//! Cuts a launch into parts that each see a large array through one binding.
//!
//! Those parts run the very shader that a small array gets, and so have its speed and its rounding.
//! An array of which one index may use more than a binding stays whole, and the shader gets its pages.

use std::ops::Range;

use super::bind::GpuLaunch;
use super::grid::GroupGrid;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::shape::frame;
use crate::dispatch::shape::geometry::{Geometry, Split};
use crate::kernel::program::Access;
use crate::layout::{AXES, Cells, Index};

/// The bytes from the first to the last of these `cells`, of which there is at least one.
fn bytes_of(cells: Cells, geometry: &Geometry, element_bytes: usize) -> Range<u64> {
    let mut low = geometry.offset(cells.begin());
    let shape = cells.shape();
    let Split { count, stride } = geometry.split;
    let mut high = low + (count as isize - 1) * stride + 1;
    for (extent, stride) in shape.into_iter().zip(geometry.strides) {
        let distance = (extent as isize - 1) * stride;
        *(if distance < 0 { &mut low } else { &mut high }) += distance;
    }
    let part_bytes = (element_bytes / count) as u64;
    low as u64 * part_bytes..high as u64 * part_bytes
}

impl GpuLaunch<'_> {
    pub(super) fn memory(&self, array: usize) -> &GpuMemory {
        self.arrays[array].0.as_ref().expect("scratch is not bound")
    }

    /// The arrays that are reached through the binding of `array`, itself included.
    fn sharers(&self, array: usize) -> impl Iterator<Item = usize> {
        let aliases = self.aliases().enumerate();
        aliases
            .filter(move |&(other, alias)| alias.unwrap_or(other) == array)
            .map(|(other, _)| other)
    }

    /// The bytes of a binding that the indices of `hull` may use.
    fn footprint(&self, array: usize, hull: &Cells) -> Range<u64> {
        let launch = self.launch;
        let last = hull.end() - Index::splat(1);
        let hull = &Cells::between(hull.begin() + self.stretch.begin(), last + self.stretch.end());
        let mut ranges = Vec::new();
        for array in self.sharers(array) {
            let ty = launch.arrays()[array].ty;
            let geometry = &self.arrays[array].1;
            let reads = launch.reads(array).unwrap_or_default().iter();
            let read =
                reads.map(|read| launch.guards[array].cells_used(read, hull, launch.dimensions));
            let used = read.chain((ty.access == Access::Own).then_some(*hull));
            let [begin, end] =
                [geometry.cells.begin(), geometry.cells.end()].map(|at| at[AXES - 1]);
            let wraps = launch.guards[array].wraps_rows;
            let used =
                used.map(|cells| if wraps { cells.with_axis(AXES - 1, begin, end) } else { cells });
            let stored = used.map(|cells| cells.intersection(&geometry.cells));
            ranges.extend(
                stored
                    .filter(|cells| !cells.is_empty())
                    .map(|cells| bytes_of(cells, geometry, ty.element.bytes())),
            );
        }
        ranges.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    fn width(&self, array: usize, hull: &Cells) -> u64 {
        let bytes = self.footprint(array, hull);
        bytes.end - bytes.start
    }

    /// What is bound for `array` while the indices of `hull` run, and the offset at which that begins.
    pub(super) fn window(&self, array: usize, hull: &Cells) -> (GpuMemory, u64) {
        let part_bytes =
            self.launch.arrays()[array].ty.element.bytes() / self.arrays[array].1.split.count;
        match self.windowed.contains(&array) {
            true => self.memory(array).window(self.footprint(array, hull), part_bytes as u64),
            false => (self.memory(array).clone(), 0),
        }
    }

    /// An array that does not fit a window for all of `hull`, but would for parts that are not tiny.
    fn needing_a_cut(&self, hull: &Cells) -> Option<usize> {
        let first = || Cells::between(hull.begin(), hull.begin() + Index::splat(1));
        self.windowed.iter().copied().find(|&array| {
            self.window(array, hull).0.paging().is_some()
                && self.width(array, &first()) <= self.memory(array).binding() / 2
        })
    }

    /// Grids of at most `most_groups` that together cover `range`, in windows where they can.
    pub(super) fn cover(
        &self,
        range: &frame::Range,
        most_groups: usize,
        marching: Option<usize>,
    ) -> Vec<GroupGrid> {
        let mut pending = GroupGrid::cover(range, self.mapping, most_groups, marching);
        if self.windowed.is_empty() {
            return pending;
        }
        pending.reverse();
        let mut grids = Vec::new();
        while let Some(grid) = pending.pop() {
            let halves = self.needing_a_cut(&grid.hull).and_then(|array| {
                let ways = grid.halvings(self.mapping).into_iter();
                ways.min_by_key(|[low, high]| {
                    self.width(array, &low.hull) + self.width(array, &high.hull)
                })
            });
            match halves {
                Some([low, high]) => pending.extend([high, low]),
                None => grids.push(grid),
            }
        }
        grids
    }

    /// How many consecutive indices of a 1-D launch surely fit the windows of its own cells.
    pub(super) fn longest_run(&self) -> usize {
        let run = |&array: &usize| {
            // Half, which leaves room for aligning the window.
            self.memory(array).binding() as usize
                / 2
                / self.launch.arrays()[array].ty.element.bytes()
        };
        self.windowed.iter().map(run).min().unwrap_or(usize::MAX)
    }
}

//! How the weight of some boxes is spread along each of their axes.

use std::ops::Range;

use super::wide::{AXES, Cells};

/// On a longer axis neighbouring planes share a sum, or the sums of a line would be all its cells.
const MOST_SUMS_PER_AXIS: usize = 1 << 14;

/// For each of some boxes, the weight in each plane normal to each axis.
pub(crate) struct PlaneSums {
    boxes: Vec<(Cells, [Bins; AXES])>,
    /// Those of disjoint sets of cells add up, number by number.
    pub(crate) sums: Vec<u64>,
}

/// The sums of one box along one axis.
struct Bins {
    positions: Range<usize>,
    planes_each: usize,
}

impl PlaneSums {
    /// All zero. An axis that is not `splittable` gets a single sum.
    pub(super) fn new(boxes: impl Iterator<Item = Cells>, splittable: [bool; AXES]) -> Self {
        let mut length = 0;
        let mut bins = |extent: usize, splittable: bool| {
            let planes_each = if splittable { extent.div_ceil(MOST_SUMS_PER_AXIS) } else { extent };
            let start = length;
            length += extent.div_ceil(planes_each);
            Bins { positions: start..length, planes_each }
        };
        let with_bins = |cells: Cells| {
            (cells, std::array::from_fn(|axis| bins(cells.shape()[axis], splittable[axis])))
        };
        let boxes = boxes.map(with_bins).collect();
        Self { boxes, sums: vec![0; length] }
    }

    /// Adds the `weights` of `cells`, which are in row-major order.
    pub(crate) fn add(&mut self, cells: Cells, weights: &[u32]) {
        let shape = cells.shape();
        for (whole, bins) in &self.boxes {
            let part = whole.intersection(&cells);
            if part.is_empty() {
                continue;
            }
            let row_begin = part.begin()[AXES - 1];
            for first in part.with_axis(AXES - 1, row_begin, row_begin + 1).iter() {
                let in_cells = first - cells.begin();
                let in_whole = first - whole.begin();
                let start = (0..AXES).fold(0, |start, a| start * shape[a] + in_cells[a] as usize);
                let row = &weights[start..][..part.shape()[AXES - 1]];
                let total: u64 = row.iter().copied().map(u64::from).sum();
                for axis in 0..AXES - 1 {
                    self.sums[bins[axis].position(in_whole[axis] as usize)] += total;
                }
                for (plane, &weight) in (in_whole[AXES - 1] as usize..).zip(row) {
                    self.sums[bins[AXES - 1].position(plane)] += u64::from(weight);
                }
            }
        }
    }

    /// How the weight of the box with this `number` grows along `axis`.
    pub(super) fn profile(&self, number: usize, axis: usize) -> RunningWeight {
        let (cells, bins) = &self.boxes[number];
        let mut below = vec![0];
        for sum in &self.sums[bins[axis].positions.clone()] {
            below.push(below[below.len() - 1] + sum);
        }
        RunningWeight { below, planes_each: bins[axis].planes_each, planes: cells.shape()[axis] }
    }
}

impl Bins {
    fn position(&self, plane: usize) -> usize {
        // Nearly always so, and a division for each cell would be most of the work.
        self.positions.start + if self.planes_each == 1 { plane } else { plane / self.planes_each }
    }
}

/// The running sum of a box's weight along one axis.
pub(super) struct RunningWeight {
    below: Vec<u64>,
    planes_each: usize,
    planes: usize,
}

impl RunningWeight {
    pub(super) fn total(&self) -> u64 {
        self.below[self.below.len() - 1]
    }

    /// The weight of the first `planes`, which are not all. Those that share a sum count alike.
    pub(super) fn below(&self, planes: usize) -> u64 {
        let bin = planes / self.planes_each;
        let into = planes % self.planes_each;
        let width = self.planes_each.min(self.planes - bin * self.planes_each);
        let in_bin = self.below[bin + 1] - self.below[bin];
        self.below[bin] + (u128::from(in_bin) * into as u128 / width as u128) as u64
    }
}

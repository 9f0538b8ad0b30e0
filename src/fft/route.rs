//! The arrays that a transform passes through, and the steps between them. Pure geometry.
//!
//! Axes are transformed from the last to the first, whatever the cuts. The values move to new cuts
//! only when the next axis is cut, and they stay in one array for as long as they can.

use std::array::from_fn;

use super::transform::Axis;
use crate::dispatch::lines::LineKind;
use crate::error::Result;
use crate::layout::{Index, IndexBox, Partition};

/// Slabs save an exchange, so they may give the fullest rank so much more than the mean.
const WORST_IMBALANCE_OF_SLABS: f64 = 1.34;

/// The first array is the field, and the last the spectrum.
pub(super) struct Route<const D: usize> {
    pub(super) arrays: Vec<Array<D>>,
    pub(super) steps: Vec<Step<D>>,
}

pub(super) struct Array<const D: usize> {
    pub(super) partition: Partition<D>,
    pub(super) is_complex: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Step<const D: usize> {
    /// The axis that is transformed, or none for a move to other cuts.
    pub(super) axis: Option<usize>,
    pub(super) from: Place<D>,
    pub(super) to: Place<D>,
}

/// The cells of an array that hold values.
#[derive(Clone, Copy)]
pub(super) struct Place<const D: usize> {
    pub(super) array: usize,
    pub(super) cells: IndexBox<D>,
}

impl<const D: usize> Route<D> {
    pub(super) fn new(field: &Partition<D>, axes: &[Axis; D], is_complex: bool) -> Result<Self> {
        let field = Array { partition: field.extended(Index::splat(0)), is_complex };
        let mut route = Self { arrays: vec![field], steps: Vec::new() };
        let [begin, end] = [from_fn(|a| axes[a].points.start), from_fn(|a| axes[a].points.end)];
        let mut place = Place { array: 0, cells: IndexBox::new(begin, end)? };
        for axis in (0..D).rev() {
            if !whole_axes(&route.arrays[place.array].partition)[axis] {
                place = route.move_for(axis, place)?;
            }
            place = route.transform(axis, &axes[axis], place)?;
        }
        Ok(route)
    }

    /// Moves the values to cuts that leave `axis` whole.
    fn move_for(&mut self, axis: usize, from: Place<D>) -> Result<Place<D>> {
        let Array { ref partition, is_complex } = self.arrays[from.array];
        let (shape, ranks) = (from.cells.shape(), partition.ranks());
        // Slabs across an axis that is done, or else across the one that comes last.
        let across = if axis + 1 < D { axis + 1 } else { 0 };
        let imbalance = shape[across].next_multiple_of(ranks) as f64 / shape[across] as f64;
        let may_cut = |a| a != axis && (a == across || imbalance > WORST_IMBALANCE_OF_SLABS);
        let cells = IndexBox::from_shape(shape)?;
        let partition = Partition::new(cells, ranks, [false; D], from_fn(may_cut))?;
        let to = Place { array: self.arrays.len(), cells };
        self.arrays.push(Array { partition, is_complex });
        self.steps.push(Step { axis: None, from, to });
        Ok(to)
    }

    /// Transforms in place, unless that would change the field or the type of the numbers.
    fn transform(&mut self, number: usize, axis: &Axis, from: Place<D>) -> Result<Place<D>> {
        let Array { ref partition, is_complex } = self.arrays[from.array];
        let (whole, mut cells) = (whole_axes(partition), from.cells);
        // Axes that are cut keep their indices, so that each rank keeps its lines.
        let mut domain = partition.domain();
        for a in (0..D).filter(|&a| whole[a]) {
            let end = (if a == number { axis.modes() } else { from.cells.shape()[a] }) as i64;
            (cells, domain) = (cells.with_axis(a, 0, end), domain.with_axis(a, 0, end));
        }
        // Padding may have made it absurd.
        let domain = IndexBox::from_shape(domain.shape())?;
        let partition = match whole == [true; D] {
            true => Partition::new(domain, partition.ranks(), [false; D], [false; D])?,
            false => partition.extended(domain.end() - partition.domain().end()),
        };
        let becomes_complex = axis.kind == LineKind::FromReal;
        if from.array > 0 && !becomes_complex {
            self.arrays.pop();
        }
        let to = Place { array: self.arrays.len(), cells };
        self.arrays.push(Array { partition, is_complex: is_complex || becomes_complex });
        self.steps.push(Step { axis: Some(number), from, to });
        Ok(to)
    }
}

impl<const D: usize> Step<D> {
    pub(super) fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

/// The axes that are not cut.
pub(super) fn whole_axes<const D: usize>(partition: &Partition<D>) -> [bool; D] {
    let (domain, boxes) = (partition.domain(), partition.overlaps(&partition.domain()));
    from_fn(|axis| boxes.iter().all(|(_, cells)| cells.shape()[axis] == domain.shape()[axis]))
}

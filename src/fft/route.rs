//! The arrays that a transform passes through, and the steps between them. Pure geometry.
//!
//! Axes are transformed from the last to the first, whatever the cuts. The values move to new cuts
//! only when the next axis is cut, and they stay in one array for as long as they can.

use std::array::from_fn;

use super::cuts::Model;
use super::transform::FftAxis;
use crate::dispatch::plan::lines::LineKind;
use crate::error::Result;
use crate::layout::{AXES, Cells, Index, WidePartition, real_axes};

/// The first array is the field, and the last the spectrum.
pub(super) struct Route {
    dimensions: usize,
    pub(super) arrays: Vec<RouteArray>,
    pub(super) steps: Vec<RouteStep>,
}

pub(super) struct RouteArray {
    pub(super) partition: WidePartition,
    pub(super) is_complex: bool,
}

#[derive(Clone, Copy)]
pub(super) struct RouteStep {
    /// The axis that is transformed, or none for a move to other cuts.
    pub(super) axis: Option<usize>,
    pub(super) from: RoutePlace,
    pub(super) to: RoutePlace,
}

/// The cells of an array that hold values.
#[derive(Clone, Copy)]
pub(super) struct RoutePlace {
    pub(super) array: usize,
    pub(super) cells: Cells,
}

impl Route {
    pub(super) fn new(field: &WidePartition, axes: &[FftAxis], is_complex: bool) -> Result<Self> {
        let field = RouteArray { partition: field.extended(Index::splat(0)), is_complex };
        let mut route = Self { dimensions: axes.len(), arrays: vec![field], steps: Vec::new() };
        let real = real_axes(axes.len()).zip(axes);
        let cells = real
            .clone()
            .fold(route.arrays[0].partition.domain(), |cells, (axis, FftAxis { points, .. })| {
                cells.with_axis(axis, points.start, points.end)
            });
        let mut place = RoutePlace { array: 0, cells };
        for (axis, along) in real.rev() {
            if !whole_axes(&route.arrays[place.array].partition)[axis] {
                place = route.move_for(axis, axes, place)?;
            }
            place = route.transform(axis, along, place)?;
        }
        Ok(route)
    }

    /// Moves the values to cuts that leave `axis` whole.
    fn move_for(&mut self, axis: usize, axes: &[FftAxis], from: RoutePlace) -> Result<RoutePlace> {
        let RouteArray { ref partition, is_complex } = self.arrays[from.array];
        let shape = from.cells.shape();
        let ranks = partition.ranks();
        let first = AXES - self.dimensions;
        let shape_before =
            &|next| from_fn(|a| if a > next { axes[a - first].modes() } else { shape[a] });
        let model = Model { ranks, axes: first..AXES, shape_before };
        let cells = Cells::from_shape(shape)?;
        let partition = match model.best_grid(partition, axis) {
            Some(slabs) => WidePartition::grid(self.dimensions, cells, slabs),
            None => {
                let may_cut = from_fn(|a| a != axis);
                WidePartition::new(self.dimensions, cells, ranks, [false; AXES], may_cut)?
            }
        };
        let to = RoutePlace { array: self.arrays.len(), cells };
        self.arrays.push(RouteArray { partition, is_complex });
        self.steps.push(RouteStep { axis: None, from, to });
        Ok(to)
    }

    /// Transforms in place, unless that would change the field or the type of the numbers.
    fn transform(&mut self, number: usize, axis: &FftAxis, from: RoutePlace) -> Result<RoutePlace> {
        let RouteArray { ref partition, is_complex } = self.arrays[from.array];
        let whole = whole_axes(partition);
        let mut cells = from.cells;
        // Axes that are cut keep their indices, so that each rank keeps its lines.
        let mut domain = partition.domain();
        for a in (0..AXES).filter(|&a| whole[a]) {
            let end = (if a == number { axis.modes() } else { from.cells.shape()[a] }) as i64;
            (cells, domain) = (cells.with_axis(a, 0, end), domain.with_axis(a, 0, end));
        }
        // Padding may have made it absurd.
        let domain = Cells::from_shape(domain.shape())?;
        let partition = match whole == [true; AXES] {
            true => WidePartition::new(
                self.dimensions,
                domain,
                partition.ranks(),
                [false; AXES],
                [false; AXES],
            )?,
            false => partition.extended(domain.end() - partition.domain().end()),
        };
        let becomes_complex = axis.kind == LineKind::FromReal;
        if from.array > 0 && !becomes_complex {
            self.arrays.pop();
        }
        let to = RoutePlace { array: self.arrays.len(), cells };
        self.arrays.push(RouteArray { partition, is_complex: is_complex || becomes_complex });
        self.steps.push(RouteStep { axis: Some(number), from, to });
        Ok(to)
    }
}

impl RouteStep {
    pub(super) fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

/// The axes that are not cut.
pub(super) fn whole_axes(partition: &WidePartition) -> [bool; AXES] {
    let domain = partition.domain();
    let boxes = partition.overlaps(&partition.domain());
    from_fn(|axis| boxes.iter().all(|(_, cells)| cells.shape()[axis] == domain.shape()[axis]))
}

//! Which of a rank's ghosts each wall fills, from which cells, and in which order.

use super::condition::{Condition, Kind};
use super::faces::{Walls, faces_with_walls, normal};
use crate::field::wide_layout::WideLayout;
use crate::layout::{Cells, Layers, Side};

/// One plane of cells at a wall, as a weighted sum of the wall's data and of other planes.
pub(in crate::field) struct Layer {
    pub(in crate::field) axis: usize,
    pub(super) side: Side,
    pub(in crate::field) cells: Cells,
    pub(super) data_weight: f64,
    pub(in crate::field) terms: Vec<(Cells, f64)>,
}

impl Layer {
    /// Whether it is no further beyond its wall than `bounds`.
    pub(in crate::field) fn is_within(&self, bounds: Cells) -> bool {
        (bounds.begin()[self.axis]..bounds.end()[self.axis])
            .contains(&self.cells.begin()[self.axis])
    }

    /// Its parts that are not in `hole`.
    pub(in crate::field) fn outside(&self, hole: Cells) -> impl Iterator<Item = Self> {
        self.cells.without(&hole).into_iter().map(|cells| {
            let narrowed = |&(source, weight): &(Cells, f64)| {
                (plane(cells, self.axis, source.begin()[self.axis]), weight)
            };
            Self { cells, terms: self.terms.iter().map(narrowed).collect(), ..*self }
        })
    }
}

impl Walls {
    /// The points that no wall sets, and that none reads but by reflection.
    pub(in crate::field) fn clear_points(&self, layout: &WideLayout) -> Cells {
        let mut begin = layout.domain().begin();
        let mut end = layout.domain().end();
        for (axis, side) in faces_with_walls(layout) {
            let condition = self.condition(axis, side);
            let normal = normal(layout, axis);
            let pinned = usize::from(condition.pinned_weight(normal).is_some());
            let points = condition.support(normal).max(pinned) as i64;
            match side {
                Side::Lower => begin[axis] += points,
                Side::Upper => end[axis] -= points,
            }
        }
        Cells::between(begin, end)
    }

    /// The layers of a fill, each after those that it reads. Ghosts that are wider than the grid
    /// reflect those beyond the opposite wall, so the two sides of an axis take turns.
    pub(in crate::field) fn layers(&self, layout: &WideLayout, shape: Layers) -> Vec<Layer> {
        let domain = layout.domain();
        let mut layers = Vec::new();
        for axis in layout.axes() {
            let span = self.span(layout, shape, axis);
            let normal = normal(layout, axis);
            for layer in 1..=shape.depth[axis] {
                for side in Side::BOTH {
                    let condition = self.condition(axis, side);
                    if condition.kind == Kind::Untouched
                        || layer > side.layers_beyond(domain, axis, span)
                    {
                        continue;
                    }
                    let plane = |point| plane(span, axis, side.inwards(domain, axis, point));
                    let formula = condition.formula(normal, layer);
                    let terms = formula.terms.iter().map(|&(point, weight)| (plane(point), weight));
                    let cells = plane(-layer);
                    let data_weight = formula.data_weight;
                    layers.push(Layer { axis, side, cells, data_weight, terms: terms.collect() });
                }
            }
        }
        layers
    }

    /// The cells within which the walls of `axis` work: across it, those that the exchange and the
    /// walls of earlier axes fill.
    pub(super) fn span(&self, layout: &WideLayout, shape: Layers, axis: usize) -> Cells {
        let reach = shape.reach_along(axis, layout.owned());
        let reach = self.support(layout).extend(layout.partition(), reach);
        self.cut_off(layout, reach, |other, condition| {
            other > axis || (other < axis && condition.kind == Kind::Untouched)
        })
    }

    /// The owned cells, and all that a whole fill derives from owned cells.
    pub(in crate::field) fn dependent_cells(&self, layout: &WideLayout) -> Cells {
        let reach = self.support(layout).extend(layout.partition(), layout.with_ghosts());
        self.cut_off(layout, reach, |_, condition| !condition.reads_points())
    }

    /// `cells` without what lies beyond the walls that are `chosen` by their axis and condition.
    fn cut_off(
        &self,
        layout: &WideLayout,
        cells: Cells,
        chosen: impl Fn(usize, Condition) -> bool,
    ) -> Cells {
        let domain = layout.domain();
        let mut begin = cells.begin();
        let mut end = cells.end();
        for (axis, side) in faces_with_walls(layout) {
            match side {
                _ if !chosen(axis, self.condition(axis, side)) => {}
                Side::Lower => begin[axis] = begin[axis].max(domain.begin()[axis]),
                Side::Upper => end[axis] = end[axis].min(domain.end()[axis]),
            }
        }
        Cells::between(begin, end)
    }
}

pub(super) fn plane(cells: Cells, axis: usize, at: i64) -> Cells {
    cells.with_axis(axis, at, at + 1)
}

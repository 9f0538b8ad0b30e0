//! Fills the ghosts at the ends of whole rows, on the thread that has just written the rows.

use super::condition::Kind;
use super::faces::normal;
use super::layers::Layer;
use crate::dispatch::driver::host::threads::Shared;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::field::storage::Storage;
use crate::kernel::scalar::Scalar;
use crate::layout::{AXES, Cells, Layers, Side};

const LAST: usize = AXES - 1;
const ROWS: usize = AXES - 2;

/// How the ghost in one column follows from the cells in others.
enum GhostRule {
    Copy { from: i64 },
    Sum { data: Shared<u8>, places: Box<Geometry>, data_weight: f64, terms: Vec<(i64, f64)> },
}

pub(in crate::field) struct RowEnds<'a> {
    storage: &'a Storage,
    /// Each column after those that it reads.
    rules: Vec<(i64, GhostRule)>,
    /// The size of the numbers in which the elements are handled.
    unit: usize,
}

impl<'a> RowEnds<'a> {
    /// Whether a row's ghosts follow from it, as soon as the kernel has written it.
    pub(in crate::field) fn are_possible(storage: &Storage) -> bool {
        let Storage { layout, walls, .. } = storage;
        let is_pinned =
            |side| walls.condition(LAST, side).pinned_weight(normal(layout, LAST)).is_some();
        layout.owned().shape()[LAST] == layout.domain().shape()[LAST]
            && storage.element_bytes.is_multiple_of(size_of::<f32>())
            && !Side::BOTH.into_iter().any(is_pinned)
    }

    /// The walls and the time of `storage` must not change while this lives.
    pub(in crate::field) fn new(storage: &'a Storage, shape: Layers) -> Result<Self> {
        let Storage { layout, walls, element_bytes, .. } = storage;
        let mut rules = Vec::new();
        let mut unit = if element_bytes % 8 == 0 { 8 } else { 4 };
        if layout.partition().periodic()[LAST] {
            let length = layout.domain().end()[LAST];
            let depth = shape.depth[LAST];
            let ghosts = (-depth..0).chain(length..length + depth);
            rules.extend(ghosts.map(|to| (to, GhostRule::Copy { from: to.rem_euclid(length) })));
        }
        for layer in walls.layers(layout, shape).iter().filter(|layer| layer.axis == LAST) {
            let &Layer { axis, side, cells, data_weight, ref terms } = layer;
            let terms: Vec<_> =
                terms.iter().map(|(source, weight)| (source.begin()[axis], *weight)).collect();
            let rule = if walls.condition(axis, side).kind == Kind::Mirror {
                GhostRule::Copy { from: terms[0].0 }
            } else {
                storage.with_wall_data(axis, side, |data, values| {
                    unit = data.scalar().bits() as usize / 8;
                    let values = values.region(cells);
                    let data = Shared(values.buffer.host_pointer().unwrap_or_default());
                    Ok(GhostRule::Sum { data, places: values.geometry.into(), data_weight, terms })
                })?
            };
            rules.push((cells.begin()[axis], rule));
        }
        Ok(Self { storage, rules, unit })
    }

    /// # Safety
    /// The field must be on the host, and `rows` owned. Nothing else may use their ghosts or write
    /// their cells meanwhile.
    pub(in crate::field) unsafe fn fill(&self, rows: Cells) {
        let fill = if self.unit == 8 { Self::fill_as::<f64> } else { Self::fill_as::<f32> };
        // SAFETY: passed on to the caller.
        unsafe { fill(self, rows) }
    }

    unsafe fn fill_as<S: Scalar>(&self, rows: Cells) {
        let Storage { buffer, stored, element_bytes, .. } = self.storage;
        let field = buffer.host_pointer().unwrap_or_default().cast::<S>();
        let parts = (element_bytes / size_of::<S>()) as isize;
        let count = rows.shape()[ROWS] as isize;
        let pitch = stored.strides[ROWS] * parts;
        for corner in rows.with_axis(LAST, 0, 1).sheet_corners() {
            let start = stored.offset(corner) * parts;
            for (to, rule, part) in self
                .rules
                .iter()
                .flat_map(|(to, rule)| (0..parts).map(move |part| (*to, rule, part)))
            {
                let cell = |row: isize, column: i64| {
                    field.wrapping_offset(start + row * pitch + column as isize * parts + part)
                };
                match rule {
                    // SAFETY: both are stored cells of a row for which the caller vouches.
                    GhostRule::Copy { from } => (0..count).for_each(|row| unsafe {
                        cell(row, to).copy_from_nonoverlapping(cell(row, *from), 1)
                    }),
                    GhostRule::Sum { data, places, data_weight, terms } => {
                        let first = places.offset(corner.shifted(LAST, to));
                        // SAFETY: as above, and the wall has data for every owned row.
                        (0..count).for_each(|row| unsafe {
                            let place = (first + row * places.strides[ROWS]) * parts + part;
                            // In the order of `weighted_sum`, which gives its bits.
                            let mut sum =
                                S::of(*data_weight) * *data.get().cast::<S>().offset(place);
                            for &(from, weight) in terms {
                                sum += S::of(weight) * *cell(row, from);
                            }
                            *cell(row, to) = sum;
                        });
                    }
                }
            }
        }
    }
}

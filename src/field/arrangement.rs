//! Where a rank's cells of a field lie in its memory.

use super::wall::MOST_POINTS;
use super::wide_layout::WideLayout;
use crate::dispatch::memory::capabilities::Capabilities;
use crate::dispatch::shape::geometry::{Geometry, may_split};
use crate::kernel::value::{Shape, Type};
use crate::layout::{AXES, Cells, WallSupport};

/// Rows are padded for alignment only while that adds less than this fraction.
const MOST_PADDING: f64 = 0.125;

/// The parts in which a cell may be stored. A few complex numbers stay whole, as transforms need them.
pub(super) fn separable_parts(cell: Type) -> usize {
    match cell {
        Type::Repeated(_, Type::Repeated(Shape::Complex, ..), count)
            if !may_split(count, usize::MAX) =>
        {
            1
        }
        _ => cell.scalar_count(),
    }
}

/// That of the rank that has the `owned` cells, with their ghosts and all that walls may be computed from.
pub(super) fn arrange(
    layout: &WideLayout,
    owned: Cells,
    element_bytes: usize,
    components: usize,
) -> Geometry {
    let Capabilities { row_alignment, has_cache_conflicts, splits_unasked, most_split, .. } =
        layout.context().device().capabilities();
    let any_wall = WallSupport([[MOST_POINTS; 2]; AXES]);
    let cells = any_wall.extend(layout.partition(), owned.grown_by_axis(layout.whole_halo().depth));
    if may_split(components, most_split) && (splits_unasked || layout.is_by_component()) {
        let number_bytes = element_bytes / components;
        let geometry = aligned(cells, owned, number_bytes, row_alignment);
        let axis = layout.axes().start.min(AXES - 2);
        // An odd number of lines apart, the components fall into different sets of a cache.
        let layer_bytes = (geometry.strides[axis] as usize).saturating_mul(number_bytes);
        let is_crowded = has_cache_conflicts && layer_bytes.is_multiple_of(2 * row_alignment);
        let gap = if is_crowded { row_alignment / number_bytes } else { 0 };
        return geometry.split_within(axis, components, gap);
    }
    let geometry = aligned(cells, owned, element_bytes, row_alignment);
    if has_cache_conflicts { with_staggered_planes(geometry, element_bytes) } else { geometry }
}

/// Cells that are a large power of two apart share a few sets of a cache, so that a line of them
/// does not fit. Such planes get a gap.
fn with_staggered_planes(mut geometry: Geometry, element_bytes: usize) -> Geometry {
    const PLANES: usize = AXES - 3;
    const CROWDING_BYTES: usize = 8 << 10;
    const GAP_BYTES: usize = 256;
    let shape = geometry.cells.shape();
    let strides = &mut geometry.strides;
    let bytes = (strides[PLANES] as usize).saturating_mul(element_bytes);
    if shape[PLANES] > 1 && bytes > 0 && bytes.is_multiple_of(CROWDING_BYTES) {
        strides[PLANES] += (GAP_BYTES >> element_bytes.trailing_zeros().min(8)) as isize;
        for axis in (0..PLANES).rev() {
            strides[axis] = strides[axis + 1].saturating_mul(shape[axis + 1] as isize);
        }
    }
    geometry
}

/// The geometry of `cells` in which each row's first owned cell starts a cache line, if that is cheap.
fn aligned(cells: Cells, owned: Cells, element_bytes: usize, alignment: usize) -> Geometry {
    let ghosts_before = (owned.begin() - cells.begin())[AXES - 1] as usize;
    let row = cells.shape()[AXES - 1];
    let elements_per_line = (alignment >> element_bytes.trailing_zeros().min(6)).max(1);
    let pitch = row.next_multiple_of(elements_per_line);
    if (pitch - row) as f64 > MOST_PADDING * row as f64 {
        return Geometry::packed(cells);
    }
    Geometry::with_pitch(
        cells,
        pitch,
        ghosts_before.next_multiple_of(elements_per_line) - ghosts_before,
    )
}

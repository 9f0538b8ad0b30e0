//! Which coordinates are in which cell, and so on which rank.
//!
//! A coordinate's cell is the floor of `(x - origin) * scale`, rounded as the loops round it. The
//! bounds between cells are the least coordinates for which that holds, so ownership is decided by
//! comparisons alone, and alike everywhere.

use super::container::Boundary;
use super::schema::Schema;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleAxis, Tuning, confine};
use crate::error::{Result, bail};
use crate::field::wide_layout::WideLayout;
use crate::kernel::scalar::ScalarType;
use crate::layout::{AXES, Cells, Index};

/// Shaders count cells in 32 bits, with room for some periods on both sides.
const MOST_CELLS: usize = 1 << 27;

/// Floats of either type, held as `f64`.
#[derive(Clone, Copy)]
struct FloatType(ScalarType);

impl FloatType {
    fn rounded(self, x: f64) -> f64 {
        if self.0 == ScalarType::F32 { (x as f32).into() } else { x }
    }

    fn next(self, x: f64, up: bool) -> f64 {
        match (self.0, up) {
            (ScalarType::F32, true) => (x as f32).next_up().into(),
            (ScalarType::F32, false) => (x as f32).next_down().into(),
            (_, true) => x.next_up(),
            (_, false) => x.next_down(),
        }
    }

    /// An `f64` holds enough digits that rounding twice gives what `f32` arithmetic gives.
    fn in_cells(self, x: f64, origin: f64, scale: f64) -> f64 {
        self.rounded(self.rounded(x - origin) * scale)
    }

    /// The least coordinate up to `end` that is at least so many `cells` from the origin.
    fn bound(self, cells: i64, [origin, end]: [f64; 2], scale: f64) -> f64 {
        let mut below = origin;
        let mut at = if cells == 0 { origin } else { end };
        loop {
            let middle = self.rounded(below.midpoint(at));
            if middle <= below || middle >= at {
                return at;
            }
            *(if self.in_cells(middle, origin, scale) >= cells as f64 {
                &mut at
            } else {
                &mut below
            }) = middle;
        }
    }
}

/// The axes of `layout` for coordinates of type `real`.
pub(super) fn axes_of(
    layout: &WideLayout,
    real: ScalarType,
    boundaries: &[[Boundary; 2]],
) -> Result<Vec<ParticleAxis>> {
    let precision = FloatType(real);
    let mesh = layout.mesh();
    let owned = layout.owned();
    let tile = Tuning::of(layout.context().device(), layout.dimensions()).tile;
    let mut axes = Vec::new();
    for (number, wide) in layout.axes().enumerate() {
        let origin = mesh.origin[wide];
        let size = mesh.size()[wide];
        let cells = mesh.shape[wide];
        let [low, end, length] = [origin, origin + size, size].map(|x| precision.rounded(x));
        let mut scale = precision.rounded(cells as f64 / (end - low));
        let farthest = low.abs().max(end.abs());
        let resolution = precision.next(farthest, true) - farthest;
        if cells > MOST_CELLS
            || !(precision.rounded(4.0 * farthest).is_finite()
                && scale.is_finite()
                && 4.0 * resolution * scale <= 1.0)
        {
            bail!(
                InvalidInput,
                "particles with coordinates of {} bits cannot tell apart the {cells} cells of axis \
                 {number}, from {origin} to {}; use f64, move the origin nearer to 0, or use at \
                 most {MOST_CELLS} cells",
                real.bits(),
                origin + size
            );
        }
        // So that the upper end itself is outside.
        while precision.in_cells(end, low, scale) < cells as f64 {
            scale = precision.next(scale, true);
        }
        let bound = |cell| precision.bound(cell, [low, end], scale);
        let high = bound(cells as i64);
        let own = [owned.begin()[wide], owned.end()[wide]];
        let is_periodic = layout.partition().periodic()[wide];
        axes.push(ParticleAxis {
            ends: [low, high, precision.next(high, false), length],
            faces: boundaries[number]
                .map(|boundary| if is_periodic { confine::PERIODIC } else { boundary.code() }),
            scale,
            cells: cells as i64,
            own: own.map(bound),
            is_at_end: [own[0] == 0, own[1] == cells as i64]
                .map(|is_at_end| is_at_end && !owned.is_empty()),
            first_cell: own[0],
            tile,
            tiles: owned.shape()[wide].div_ceil(tile as usize).max(1),
        });
    }
    Ok(axes)
}

/// The cell of the particle whose columns hold the words `row`, or the nearest one. Its real axes
/// come last.
#[inline]
pub(super) fn cell_of(axes: &[ParticleAxis], schema: &Schema, row: &[u64]) -> Index<MOST_AXES> {
    let mut cell = Index::splat(0);
    for (number, axis) in axes.iter().enumerate() {
        let x = FloatType(schema.real()).in_cells(
            schema.coordinate(row, number),
            axis.ends[0],
            axis.scale,
        );
        cell[MOST_AXES - axes.len() + number] = (x as i64).clamp(0, axis.cells - 1);
    }
    cell
}

pub(super) fn owner_of(layout: &WideLayout, cell: Index<MOST_AXES>) -> usize {
    layout.partition().owner(cell.widen()).expect("the cell is in the domain")
}

/// For each axis the first and the last coordinate of the particles that belong to these `cells`. Beyond
/// a face that does not absorb, they belong to the nearest. Missing axes hold all.
pub(super) fn bounds_of(
    axes: &[ParticleAxis],
    real: ScalarType,
    cells: Cells,
) -> [f64; 2 * MOST_AXES] {
    let precision = FloatType(real);
    let farthest = precision.next(f64::INFINITY, false);
    std::array::from_fn(|number| {
        let is_upper = number % 2 == 1;
        let everything = if is_upper { farthest } else { -farthest };
        let Some(axis) = axes.get(number / 2) else { return everything };
        let cell =
            if is_upper { cells.end() } else { cells.begin() }[AXES - axes.len() + number / 2];
        if (cell == 0 || cell == axis.cells) && axis.faces[number % 2] != confine::ABSORBING {
            return everything;
        }
        let bound = precision.bound(cell, [axis.ends[0], axis.ends[1]], axis.scale);
        if is_upper { precision.next(bound, false) } else { bound }
    })
}
